"""``plausibly threshold``."""

from pathlib import Path
from typing import Any

import plausibly
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.columns.options import Columns, Several, Truth
from plausibly.cli.options import Output, Scoring, TablePath
from plausibly.cli.paths import check_output
from plausibly.cli.promises.flagging import FlagTask
from plausibly.cli.saved_model import save_model
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.tables.spelling import Names
from plausibly.cli.terminal import say
from plausibly.cli.wording import naming_lines


def threshold(
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    recall: float | None = None,
    precision: float | None = None,
    false_positive_rate: float | None = None,
    delta: float = 0.05,
    label: str = "label",
    positive: str | None = None,
    probability: str | None = None,
    classes: Several = (),
    logits: bool = False,
    reading: Reading = AS_FOUND,
) -> None:
    """Choose a threshold for flagging a class, with a guaranteed recall, precision or false rate.

    With --recall and one of the others it chooses two, and the rows between them go to a person.
    With the file that this writes, predict adds the column `flag`, or `action`.

    Parameters
    ----------
    output
        The file to write.
    recall
        The least share of positives to flag, or to flag or review.
    precision
        The least share of flagged rows that are positive.
    false_positive_rate
        The largest share of negatives to flag.
    delta
        The chance that the table was so unusual that a promise fails.
    label
        The column of true classes.
    positive
        The class to flag. It may be left out if the outputs are one column, or the classes 0 and 1.
    probability
        The only column of outputs, as for calibrate.
    classes
        The class columns, as for calibrate.
    logits
        The outputs are logits, or one column of any scores that are larger for positives.
    """
    check_output(output, [table])
    columns = Columns(classes=classes, probability=probability)
    with open_table(table, reading) as source:
        data, layout = FlagTask(Truth(label=label), columns, Scoring(logits=logits)).read(source)
    options: dict[str, Any] = {"classes": layout.classes, "logits": logits, "delta": delta}
    options |= {
        "recall": recall,
        "precision": precision,
        "false_positive_rate": false_positive_rate,
    }
    if not layout.is_binary and positive is None and sorted(map(str, layout.classes)) != ["0", "1"]:
        raise InputError(f"Say which of {preview(layout.classes)} to flag, with --positive.")
    if positive is not None or not layout.is_binary:
        found = Names(layout.classes).find(positive or "1")
        options["positive"] = layout.classes[found[0]] if found else positive
    queue = recall is not None and (precision, false_positive_rate) != (None, None)
    calibrate = plausibly.calibrate_review if queue else plausibly.calibrate_threshold
    with naming_lines(data.rows.place):
        rule = calibrate(data.outputs, data.truth, **options)
    save_model(rule, data, output)
    say(f"{rule!r}\nWrote {output}.")
