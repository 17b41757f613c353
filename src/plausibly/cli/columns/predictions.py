"""Finding a regression model's predictions by their usual names."""

from collections.abc import Sequence

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.tables.table import Table

POINT = ("prediction", "predicted", "predict", "pred", ".pred", "forecast", "estimate", "hat")
LOW, HIGH = ("lower", "low", ".pred lower"), ("upper", "high", ".pred upper")
REMEDY = "Name the predictions with --prediction. For classification, pass --label, not --target."


def prediction_columns(table: Table, targets: Sequence[str], *, quantiles: bool) -> list[int]:
    """Return for each target a column such as ``predicted_price``, or its two quantiles.

    A single target's may also go without its name, as ``prediction`` or ``y_pred``.
    """
    columns = []
    for target in targets:
        subjects = [target, "", "y"] if len(targets) == 1 else [target]
        for words in [LOW, HIGH] if quantiles else [POINT]:
            names = [
                name
                for word in words
                for subject in subjects
                for name in (f"{word} {subject}", f"{subject} {word}", subject + word)
            ]
            found = sorted({column for name in names for column in table.names.find(name)})
            if not found:
                raise table.lacks(f"column such as {words[0]!r}", REMEDY)
            if len(found) > 1:
                rivals = preview([table.header[column] for column in found])
                raise InputError(
                    f"The predictions in {table.name} may be any of {rivals}. {REMEDY}"
                )
            columns += found
    return columns
