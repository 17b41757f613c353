"""The options about a real target: what it can be, and what to say of its distribution."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from cyclopts import Group, Parameter

from plausibly._inputs.errors import InputError
from plausibly.cli.options import given
from plausibly.prediction.real import RealPrediction

REGRESSION = Group("Regression", sort_key=4)
Numbers = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def listed_numbers(text: str, option: str) -> dict[str, float]:
    """Return the numbers between an option's commas, each by its spelling.

    >>> listed_numbers("0.1, .5", "--quantiles")
    {'0.1': 0.1, '.5': 0.5}
    """
    try:
        return {entry.strip(): float(entry) for entry in text.split(",")}
    except ValueError:
        raise InputError(f"{option} takes numbers between commas, not {text!r}.") from None


def listed_levels(text: str, option: str) -> dict[str, float]:
    """Return `listed_numbers`, all of which lie between 0 and 1."""
    levels = listed_numbers(text, option)
    if not all(0 < level < 1 for level in levels.values()):
        raise InputError(f"{option} {text} is not between 0 and 1: 0.8 is the 80th percentile.")
    return levels


@Parameter(name="*", group=REGRESSION)
@dataclass(frozen=True, kw_only=True)
class Target:
    """What is known of the target and of its predictions.

    Parameters
    ----------
    bounds
        The least and the greatest possible target, such as 0,100 or 0,inf.
    integer
        The targets are whole numbers.
    transform
        Measure errors on this scale, so that they grow with the prediction.
    levels
        Those of three or more quantiles in --prediction, such as 0.05,0.5,0.8,0.95. By default the
        median is in the middle.
    """

    bounds: Numbers = None
    integer: bool = False
    transform: Literal["log", "log1p"] | None = None
    levels: str | None = None

    @property
    def support(self) -> dict[str, Any]:
        """The keyword arguments of a calibration."""
        options = given(self, "integer", "transform")
        if self.bounds is None:
            return options
        if len(ends := tuple(listed_numbers(self.bounds, "--bounds").values())) != 2:
            raise InputError(f"--bounds takes two numbers, such as 0,inf, not {self.bounds!r}.")
        return options | {"bounds": ends}


@Parameter(name="*", group=REGRESSION)
@dataclass(frozen=True, kw_only=True)
class Questions:
    """What to say of a real target beyond its two-sided interval.

    Parameters
    ----------
    side
        Spend all of alpha on an upper bound, or on a lower one.
    below
        For unequal tails: the part of alpha that is spent below the interval.
    quantiles
        Levels such as 0.1,0.5,0.9. At least that share of targets is at or below each new column.
    exceed
        Values such as 100,250. Adds the least and the greatest chance of a target above each.
    shortage
        The cost of each unit too few. With --excess, adds the quantity to order.
    excess
        The cost of each unit too many.
    """

    side: Literal["upper", "lower"] | None = None
    below: float | None = None
    quantiles: str | None = None
    exceed: Numbers = None
    shortage: float | None = None
    excess: float | None = None

    def __post_init__(self) -> None:
        if len(costs := given(self, "shortage", "excess")) == 1:
            raise InputError("--shortage and --excess go together. Pass both.")
        for name, cost in costs.items():
            if not 0 < cost < np.inf:
                raise InputError(f"--{name} {cost:g} must be a finite cost above 0.")
        if self.exceed and np.isnan([*listed_numbers(self.exceed, "--exceed").values()]).any():
            raise InputError(f"--exceed takes numbers between commas, not {self.exceed!r}.")

    def answers(self, prediction: RealPrediction, alpha: float, allow_empty: bool) -> pl.DataFrame:
        """Return the interval and the other columns that were asked for."""
        distribution = prediction.distribution
        region = prediction.region(alpha, allow_empty=allow_empty, **given(self, "side", "below"))
        columns = {"lower": region.lower, "upper": region.upper}
        if self.quantiles is not None:
            levels = listed_levels(self.quantiles, "--quantiles")
            found = distribution.quantile([list(levels.values())]).upper
            columns |= {f"quantile_{name}": x for name, x in zip(levels, found.T, strict=True)}
        if self.exceed is not None:
            for name, value in listed_numbers(self.exceed, "--exceed").items():
                ends = distribution.exceedance(value)._asdict()
                columns |= {f"exceeds_{name}_{end}": x for end, x in ends.items()}
        if self.shortage is not None and self.excess is not None:
            columns["order"] = distribution.order(shortage=self.shortage, excess=self.excess)
        return pl.DataFrame(columns, nan_to_null=True)


ANY_TARGET, NO_QUESTIONS = Target(), Questions()
