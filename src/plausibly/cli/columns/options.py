"""The options that name columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from plausibly._inputs.errors import InputError
from plausibly.cli.tables.spelling import tidy
from plausibly.cli.tables.table import Table

COLUMNS = Group("Columns", sort_key=2)
Several = Annotated[tuple[str, ...], Parameter(consume_multiple=True, show_default=False)]


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Truth:
    """Where the true outcome stands.

    Parameters
    ----------
    label
        The column of true classes.
    target
        The column of true values, for regression. Several are covered jointly.
    """

    label: str | None = None
    target: Several = ()


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Columns:
    """Where a model's outputs stand, and what comes with them.

    Parameters
    ----------
    classes
        The class columns, if not found by name: a list (cat,dog), a pattern ('proba_*'), a range
        (cat..dog) or pairs of label and column (0=cat,1=dog).
    probability
        The only column of outputs: a binary model's, which belongs to the second of --classes, or
        one of lists in the order of --classes.
    prediction
        The column of predicted values: one for each target, or a low and a high quantile.
    scale
        The column that says how large an error to expect, for regression.
    group
        The column of groups, each of which gets its own guarantee.
    weight
        The column of density ratios of new to calibration inputs, for covariate shift.
    """

    classes: Several = ()
    probability: str | None = None
    prediction: Several = ()
    scale: Several = ()
    group: Annotated[str | None, Parameter(alias="--groups")] = None
    weight: Annotated[str | None, Parameter(alias="--weights")] = None

    @property
    def names_classes(self) -> bool:
        """Whether a classifier's outputs are named."""
        return bool(self.classes) or self.probability is not None


NO_TRUTH, NO_COLUMNS = Truth(), Columns()


def entries(table: Table, values: Sequence[str]) -> list[str]:
    """Split an option's values at commas, except those that are a column's whole name."""
    parts = ([value] if table.names.find(value) else value.split(",") for value in values)
    listed = [tidy(entry) for part in parts for entry in part if entry.strip()]
    return listed or list(values)


def positions(table: Table, names: Sequence[str] | str | None, option: str) -> list[int]:
    """Return the columns that an option names, which are none if it was left out."""
    listed = [names] if isinstance(names, str) else entries(table, names or ())
    found = [table.column(name, option) for name in listed]
    if len(set(found)) < len(found):
        raise InputError(f"{option} names a column of {table.name} twice.")
    return found
