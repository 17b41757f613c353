"""``plausibly screen``."""

from dataclasses import replace
from pathlib import Path

from plausibly import risk
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.options import Output, TablePath
from plausibly.cli.paths import check_output
from plausibly.cli.promises.screening import ScoreLayout
from plausibly.cli.saved_model import save_model
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines


def screen(
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    prediction: str = "score",
    label: str | None = None,
    reverse: bool = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Calibrate a search for outliers, or for good rows, with few false discoveries.

    The table holds clean rows that the detector never saw or, with --label, rows of known outcome.
    With the file that this writes, predict adds `p_value` and `discovery`, and its --alpha is the
    false discovery rate.

    Parameters
    ----------
    output
        The file to write.
    prediction
        The column of scores, which are larger for the rows that are sought.
    label
        The column that says whether each row turned out good: 1 or 0, true or false, yes or no.
    reverse
        The scores are smaller for the rows that are sought, as scikit-learn's are for outliers.
    """
    check_output(output, [table])
    with open_table(table, reading) as source:
        data = Labelled.of(ScoreLayout.of(source, [prediction], [label] if label else [], reverse))
    with naming_lines(data.rows.place):
        if label:
            result = risk.calibrate_selection(data.outputs, data.truth)
        else:
            result = risk.calibrate_outliers(data.outputs)
    save_model(replace(result, provenance={"reverse": reverse}), data, output)
    say(f"Calibrated on {count(result.size, 'row')}, to find {result.seeks}. Wrote {output}.")
