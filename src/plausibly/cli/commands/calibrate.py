"""``plausibly calibrate``."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import plausibly
from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.options import (
    METHOD,
    USUAL_RANKING,
    USUAL_SCORING,
    Output,
    Ranking,
    Scoring,
    Seed,
    TablePath,
    given,
    refuse,
)
from plausibly.cli.paths import check_output
from plausibly.cli.real_options import ANY_TARGET, Target
from plausibly.cli.saved_model import save_model
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.tasks import task_of
from plausibly.cli.tasks.classification import Classification
from plausibly.cli.tasks.regression import Regression
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines


def calibrate(
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    scoring: Scoring = USUAL_SCORING,
    ranking: Ranking = USUAL_RANKING,
    with_probabilities: Annotated[bool, Parameter(group=METHOD)] = False,
    joint: Annotated[str | None, Parameter(group=METHOD)] = None,
    real_target: Target = ANY_TARGET,
    seed: Seed = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Calibrate on a model's outputs for labelled rows that it was not trained on.

    Pass --label for classification, or --target for regression.

    Parameters
    ----------
    output
        The calibration file to write.
    with_probabilities
        Also calibrate the chance of each class, and rank uncertain rows by a fit to these.
    joint
        The column that names each row's unit, such as its sentence, to cover whole units at once.
    """
    check_output(output, [table])
    task = task_of(truth, columns, scoring, seed)
    if with_probabilities and task.kind != "classification":
        refuse(["with_probabilities"], task.kind)
    if isinstance(task, Classification):
        task = replace(task, joint=joint)
    elif joint is not None:
        refuse(["joint"], task.kind)
    calibration: Any
    if isinstance(task, Regression):
        task = replace(task, target=real_target)
    else:
        refuse(given(real_target), task.kind)
    with open_table(table, reading) as source:
        calibration, data = task.calibrate(source, ranking)
    if with_probabilities:
        with naming_lines(data.rows.place):
            calibration = plausibly.probabilities.with_probabilities(
                calibration, data.outputs, data.truth, groups=data.conditions.get("groups")
            )
    save_model(calibration, data, output)
    counted = count(calibration.size, "row" if joint is None else "unit")
    say(f"Calibrated on {counted}. Wrote {output}.")
