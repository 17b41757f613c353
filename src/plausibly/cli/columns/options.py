"""The options that name columns."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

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
        The only output of a binary model. It belongs to the second of --classes.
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


NO_TRUTH, NO_COLUMNS = Truth(), Columns()
