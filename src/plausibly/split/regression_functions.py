"""The p-value functions of split conformal regression, in closed form and in any array library."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan, prod
from typing import Any, Self

import numpy as np

from plausibly._arrays.chunks import for_chunks, map_rows
from plausibly._arrays.libraries import Array, is_traced, like, namespace, to_numpy
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.numbers import LEVEL_TOLERANCE
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.region import Region
from plausibly.reference.table import Reference
from plausibly.split.calibration import Calibration
from plausibly.split.regression_scores import (
    distance_score,
    over_targets,
    raised,
    reach,
    side_scores,
)

LEFT, RIGHT = 0, 1


@pytree("low", "high", "scale", "groups", "weights", "reference", "calibration")
@dataclass(frozen=True, eq=False)
class SplitFunctions(PValueFunctions):
    """``p(y)`` is the rank of ``max(low - y, y - high) / scale``, the largest over the targets.

    Each function rises to its mode and falls again, so every supremum is one evaluation.

    Attributes
    ----------
    low, high
        (rows,) or (rows, targets). ``high`` is None where it equals ``low``.
    scale, groups, weights
        None, or one for each row.
    reference
        The calibration's, in the library and precision of these rows.
    sides
        2 if each side is ranked in a stratum of its own: ``p = min(1, 2 min(p_left, p_right))``.
    rounding
        The relative error to allow in ``low`` and ``high``.
    """

    low: Array
    high: Array | None
    scale: Array | None
    groups: Array | None
    weights: Array | None
    reference: Reference
    calibration: Calibration
    sides: int
    rounding: float

    per_row = ("low", "high", "scale", "groups", "weights")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.low.shape[:1])

    @property
    def target_shape(self) -> tuple[int, ...]:
        return tuple(self.low.shape[1:])

    @property
    def calibration_size(self) -> int:
        return self.calibration.size

    def warn_if_vacuous(self, alpha: float) -> None:
        if not is_traced(self.low):
            self.calibration.warn_if_vacuous(alpha, self.groups)

    def center(self) -> Array:
        return self.low if self.high is None else self.low / 2 + self.high / 2

    def mode(self) -> Array:
        if self.sides == 1:
            return self.center()
        xp = namespace(self.low)
        lower, upper = self._ends(0.5 - 2 * LEVEL_TOLERANCE)
        holds = (lower <= self.low) & (self.low <= upper)
        return xp.where(holds, self.low, xp.where(holds, 0.0, lower) / 2 + upper / 2)

    def above(self, alpha: float) -> Region:
        return self._region(alpha, allow_empty=True)

    def nonempty_above(self, alpha: float) -> Region:
        return self._region(alpha, allow_empty=False)

    def at(self, y: Array) -> Array:
        return self._by_rows(SplitFunctions._p_values, y)

    def inside(self, low: Array, high: Array) -> Array:
        def largest(part: Self, low: Array, high: Array) -> Array:
            xp = namespace(low)
            return part._p_values(xp.minimum(xp.maximum(part.mode()[:, None], low), high))

        return self._by_rows(largest, low, high)

    def outside(self, low: Array, high: Array) -> Array:
        return self._by_rows(SplitFunctions._outside, low, high)

    def peak(self) -> Array:
        p_values = self.at(self.center()[:, None])[:, 0]
        return p_values if self.sides == 1 else namespace(p_values).ones_like(p_values)

    def imprecision(self) -> Array:
        """Computed on the CPU, group by group, from the levels up to the second largest."""
        mode = self.mode()[:, None]
        second = to_numpy(self.outside(mode, mode))[:, 0]
        ceiling = second.astype(np.float64) * (1 + 4 * float(np.finfo(second.dtype).eps))
        weights = np.ones(len(second)) if self.weights is None else to_numpy(self.weights)
        groups = np.zeros(len(second), np.intp) if self.groups is None else to_numpy(self.groups)
        order = np.argsort(groups, kind="stable")
        mass, starts = to_numpy(self.reference.tail_mass), self.reference.starts[:: self.sides]
        knots = to_numpy(self.reference.knots)
        first_of_ties = np.append(True, knots[1:] != knots[:-1])
        mmi_pi = np.empty(len(second))
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order], prepend=-1)))[1:]:
            own = slice(*starts[groups[rows[0]] :][:2])
            masses = mass[own][first_of_ties[own]]
            mmi_pi[rows] = _mmi_pi(masses, self.sides, weights[rows], ceiling[rows])
        return like(np.stack([second, mmi_pi], axis=-1), self.low)

    def _by_rows(self, compute: Callable[..., Any], *arrays: Array) -> Any:
        """Return ``compute(self, *arrays)``, in chunks and threads where that helps."""
        if type(self.low) is not np.ndarray:
            return compute(self, *arrays)

        def on_chunk(_: Array, rows: range, *arrays: Array) -> Any:
            whole = len(rows) == len(self.low)
            return compute(self if whole else self.take(slice(rows.start, rows.stop)), *arrays)

        cells = 4 * prod((*arrays, self.low)[0].shape[1:])
        return map_rows(on_chunk, self.low, range(len(self.low)), *arrays, row_cells=cells)

    def _strata(self, side: int) -> Array | None:
        if self.sides == 1:
            return self.groups
        return like(np.array([side]), self.low) if self.groups is None else 2 * self.groups + side

    def _band(self) -> tuple[Array, Array]:
        low, high = self.low, self.low if self.high is None else self.high
        if self.rounding:
            return low - self.rounding * abs(low), high + self.rounding * abs(high)
        return low, high

    def _thresholds(self, level: float) -> tuple[Array, Array]:
        below = beyond = self.reference.threshold(level, self._strata(LEFT), self.weights)
        if self.sides == 2:
            beyond = self.reference.threshold(level, self._strata(RIGHT), self.weights)
        if self.target_shape and below.ndim:
            return below[:, None], beyond[:, None]
        return below, beyond

    def _ends(self, level: float) -> tuple[Array, Array]:
        """Return where the p-value of each side falls to the level."""
        (low, high), (below, beyond) = self._band(), self._thresholds(level)
        return reach(low, -below, self.scale), reach(high, beyond, self.scale)

    def _region(self, alpha: float, allow_empty: bool) -> Region:
        def ends(part: Self) -> tuple[Array, Array]:
            lower, upper = part._ends(alpha / part.sides)
            if part.high is None:
                return lower, upper
            xp, empty = namespace(lower), over_targets(lower > upper, "max", part.target_shape)
            if xp is np and not empty.any():
                return lower, upper
            empty = empty[:, None] if part.target_shape else empty
            filler = nan if allow_empty else part.center()
            return xp.where(empty, filler, lower), xp.where(empty, filler, upper)

        alike = all(getattr(self, name) is None for name in self.per_row[1:])
        if alike and type(self.low) is np.ndarray and not self.rounding:
            lower, upper = _shifted(self.low, self._thresholds(alpha / self.sides))
        else:
            lower, upper = self._by_rows(ends)
        return Region(lower, upper, joint=bool(self.target_shape))

    def _beside(self, y: Array) -> tuple[Array, Array, Array, Array | None]:
        """Return y in the precision of the scores, then low, high and scale with a grid axis."""
        low, high = self._band()
        column = low[:, None]
        y = namespace(y).astype(y, low.dtype, copy=False)
        scale = None if self.scale is None else self.scale[:, None]
        return y, column, column if high is low else high[:, None], scale

    def _tail(self, side: int, scores: Array, extreme: str = "max") -> Array:
        scores, strata = over_targets(scores, extreme, self.target_shape), self._strata(side)
        p_values = self.reference.p_values(
            scores,
            None if strata is None else strata[:, None],
            None if self.weights is None else self.weights[:, None],
        )
        return p_values if self.sides == 1 else (2 * p_values).clip(0, 1)

    def _p_values(self, y: Array) -> Array:
        if self.sides == 1:
            return self._tail(LEFT, distance_score(*self._beside(y)))
        below, beyond = side_scores(*self._beside(y))
        return namespace(y).minimum(self._tail(LEFT, below), self._tail(RIGHT, beyond))

    def _outside(self, a: Array, b: Array) -> Array:
        """The best y outside a box differs from the mode in one target, just past one side."""
        xp = namespace(a)
        (a, *band), b = self._beside(a), self._beside(b)[0]
        scores = side_scores(-raised(-a), *band)[LEFT], side_scores(raised(b), *band)[RIGHT]
        tails = [
            self._tail(side, scores[side], "min") * over_targets(exists, "max", self.target_shape)
            for side, exists in enumerate([a > -xp.inf, b < xp.inf])
        ]
        return xp.minimum(xp.maximum(*tails), self.peak()[:, None])


def _shifted(center: np.ndarray, thresholds: tuple[Array, Array]) -> tuple[Array, Array]:
    """Return the ends where all rows share their thresholds, written straight into the result."""
    lower, upper = np.empty_like(center), np.empty_like(center)

    def fill(rows: slice) -> None:
        np.subtract(center[rows], thresholds[LEFT], out=lower[rows])
        np.add(center[rows], thresholds[RIGHT], out=upper[rows])

    for_chunks(fill, len(center), prod(center.shape[1:]))
    return lower, upper


def _mmi_pi(masses: np.ndarray, sides: int, weights: np.ndarray, ceiling: np.ndarray) -> np.ndarray:
    """Return the sum of ``gap * lower level`` over 1 and the levels up to the ceiling.

    The levels are ``sides * (weight + mass) / (weight + total)``, so their gaps are those of the
    masses, to one factor for each row.
    """
    mass = np.unique(masses).astype(np.float64)
    if not mass.any():
        return np.zeros(len(ceiling))
    squared_gaps = np.cumsum(np.diff(mass, prepend=mass[0]) ** 2)
    factor = sides / (weights + mass[-1])
    top = np.searchsorted(mass, ceiling / factor - weights, side="right") - 1
    highest, lowest = factor * (weights + mass[top]), factor * (weights + mass[0])
    below = (highest**2 - lowest**2 - factor**2 * squared_gaps[top]) / 2
    return np.where(top < 0, 0.0, np.maximum((1 - highest) * highest + below, 0))
