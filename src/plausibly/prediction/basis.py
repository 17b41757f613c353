"""The labelled rows behind a prediction: whether they suffice for a level, and their noise."""

from collections.abc import Hashable
from dataclasses import dataclass
from math import inf
from numbers import Real

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.errors import InputError, Option, warn
from plausibly._inputs.numbers import LEVEL_TOLERANCE
from plausibly.prediction.level import rows_needed
from plausibly.prediction.noise import Noise


@dataclass(frozen=True, eq=False)
class Basis:
    """How many labelled rows a new row is ranked against, in each group and class.

    Attributes
    ----------
    size
        The number of rows in all, or None if it is unknown.
    sizes, least_p_values
        (groups, classes), with an axis of length 1 where rows are not divided so: the effective
        number of rows, and the least p-value that they can give, or 0 if the new row decides that.
    group_names, class_names
        What the rows are divided by, or None. The last group is that of names never seen.
    ranked, sides, count_noise
        As in `Noise`.
    noun
        What to call the rows.
    """

    size: int | None
    sizes: np.ndarray
    least_p_values: np.ndarray
    group_names: tuple[Hashable, ...] | None = None
    class_names: tuple[Hashable, ...] | None = None
    ranked: bool = True
    sides: int = 1
    count_noise: float = 0.0
    noun: str = "calibration rows"

    @classmethod
    def of(cls, size: float | None, noun: str = "labelled rows") -> "Basis":
        """Return the basis of one pool of rows, whose size may be unknown."""
        rows = inf if size is None else size
        if not (isinstance(rows, Real) and rows >= 0):
            raise InputError(
                Option("calibration_size", rows), " must be the number of calibration rows."
            )
        sizes = np.array([[rows]], np.float64)
        return cls(None if rows == inf else round(rows), sizes, 1 / (sizes + 1), noun=noun)

    def warn_if_vacuous(self, alpha: float, groups: Array | None = None) -> None:
        """Warn if rows with these group codes meet a stratum that can rule out nothing at alpha."""
        level = alpha + self.sides * LEVEL_TOLERANCE
        if self._worst <= level:
            return
        vacuous = self.least_p_values > level
        if groups is not None:
            vacuous &= np.bincount(to_numpy(groups).ravel(), minlength=len(vacuous))[:, None] > 0
        if not vacuous.any():
            return
        group, part = np.argwhere(vacuous)[0]
        rows, effect = self.noun, "the region is everything"
        if self.class_names is not None:
            rows += f" of class {self.class_names[part]!r}"
            effect = "that class is in every region"
        if self.group_names is not None:
            known = group < len(self.group_names)
            rows += f" in group {self.group_names[group]!r}" if known else " in a group never seen"
        if (others := vacuous.sum() - 1) > 0:
            effect += f" (likewise in {others:,} more cases)"
        needed, present = rows_needed(alpha / self.sides), round(self.sizes[group, part])
        lack = f"at least {needed:,} {rows}, and there are {present:,}"
        lack = lack if present < needed else "more rows or less noise"
        warn(Option("alpha", float(f"{alpha:g}")), f" needs {lack}, so {effect}.")

    @lazy
    def _worst(self) -> float:
        return float(self.least_p_values.max())

    def noise(self, groups: Array | None = None, columns: np.ndarray | None = None) -> Noise:
        """Return the noise in the coverage of rows with these group codes and true classes."""
        sizes = self.sizes.astype(np.float64)
        strata = None if columns is None else columns.reshape(-1)
        if groups is None:
            sizes = sizes.sum(axis=0)
        else:
            codes = to_numpy(groups).reshape(-1).astype(np.intp)
            strata = codes if strata is None else codes * sizes.shape[1] + strata
        return Noise(sizes.ravel(), strata, self.size, self.ranked, self.sides, self.count_noise)
