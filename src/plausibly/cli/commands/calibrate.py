"""``plausibly calibrate``."""

from pathlib import Path

from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.model import save_model
from plausibly.cli.options import (
    USUAL_RANKING,
    USUAL_SCORING,
    Output,
    Ranking,
    Scoring,
    Seed,
    TablePath,
)
from plausibly.cli.paths import check_output
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.tasks import task_of
from plausibly.cli.terminal import count, say


def calibrate(
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    scoring: Scoring = USUAL_SCORING,
    ranking: Ranking = USUAL_RANKING,
    seed: Seed = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Calibrate on a model's outputs for labelled rows that it was not trained on.

    Pass --label for classification, or --target for regression.

    Parameters
    ----------
    output
        The calibration file to write.
    """
    check_output(output, [table])
    task = task_of(truth, columns, scoring, seed)
    with open_table(table, reading) as source:
        calibration, data = task.calibrate(source, ranking)
    save_model(calibration, data, output)
    say(f"Calibrated on {count(calibration.size, 'row')}. Wrote {output}.")
