"""All that differs between classification and regression. The commands ask a `Task`."""

from plausibly._inputs.errors import InputError
from plausibly.cli.columns.options import Columns, Truth
from plausibly.cli.options import Scoring
from plausibly.cli.tasks.base import Task
from plausibly.cli.tasks.classification import Classification
from plausibly.cli.tasks.regression import Regression

TASKS: dict[str, type[Task]] = {task.kind: task for task in (Classification, Regression)}
TASKS["probabilities"] = Classification


def task_of(truth: Truth, columns: Columns, scoring: Scoring, seed: int | None) -> Task:
    """Return the task that the options speak of. They must not speak of both."""
    if truth.label is not None and truth.target:
        raise InputError("Pass --label for classification or --target for regression, not both.")
    if not (truth.target or columns.prediction or columns.scale):
        return Classification(truth, columns, scoring, seed)
    if columns.names_classes:
        raise InputError(
            "--classes and --probability go with --label, for classification; --prediction and "
            "--scale go with --target, for regression."
        )
    return Regression(truth, columns, scoring, seed)
