"""The p-value functions of split conformal regression, in closed form and in any array library."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from math import nan, prod
from typing import Any, Self

import numpy as np

from plausibly._arrays.chunks import CHUNK_CELLS, for_chunks, map_rows
from plausibly._arrays.indexing import as_columns
from plausibly._arrays.libraries import Array, like, namespace, to_numpy
from plausibly._arrays.precision import raised
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import LEVEL_TOLERANCE
from plausibly.prediction.basis import Basis
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.region import Region
from plausibly.reference import Reference
from plausibly.reference.level_gaps import gap_sums
from plausibly.scores.real import Band, RealScore, Residual, Signed
from plausibly.scores.real_scorer import RealScorer, over_targets
from plausibly.split.regression_atoms import Residuals, SortedResiduals, SplitAtoms


@pytree("low", "high", "scale", "groups", "weights", "noise", "reference")
@dataclass(frozen=True, eq=False)
class SplitFunctions(PValueFunctions):
    """``p(y)`` is the rank of y's score, the largest over the targets.

    A score with two tails ranks each in a part of its own: ``p = min(1, 2 min(p_left, p_right))``.

    Attributes
    ----------
    low, high, scale
        The `Band` of each row. ``high`` is None where it equals ``low``.
    groups, weights, noise
        None, or one for each row.
    reference
        The calibration's, in the library and precision of these rows.
    rounding
        The relative error to allow in ``low`` and ``high``.
    residuals
        The calibration's, if it has them.
    """

    low: Array
    high: Array | None
    scale: Array | None
    groups: Array | None
    weights: Array | None
    noise: Array | None
    reference: Reference
    scorer: RealScorer
    rounding: float
    residuals: Residuals | None

    per_row = ("low", "high", "scale", "groups", "weights", "noise")
    unimodal = True

    @property
    def target_shape(self) -> tuple[int, ...]:
        return self.scorer.target_shape

    @property
    def basis(self) -> Basis:
        return self.reference.basis

    @property
    def group_codes(self) -> Array | None:
        return self.groups

    def center(self) -> Array:
        return self.scorer.score.center(self._as_read)

    def atoms(self) -> SplitAtoms:
        arrays = self.scorer.score.landmarks(self._as_read), self.scale, self.groups, self.weights
        on_host: list[Any] = [x if x is None else to_numpy(x) for x in arrays]
        return SplitAtoms.of(*on_host, self._sorted_residuals(), self.rounding, self.scorer.support)

    def _sorted_residuals(self) -> SortedResiduals:
        if self.residuals is not None:
            return self.residuals.sorted
        reference = self.reference
        counted = reference.mass is None or reference.weight_unit is not None
        if not (counted and isinstance(self.scorer.score, Signed)):
            raise InputError(
                "A distribution or a one-sided region needs the signs of the residuals. A file of "
                "format 1 or of over 20 million rows lacks them, as does what was merged from "
                "summaries or passed through JAX as a pytree. Calibrate again."
            )
        mass = None if reference.mass is None else to_numpy(reference.mass)
        knots = to_numpy(reference.knots).astype(np.float64)
        return SortedResiduals(replace(reference, knots=knots, mass=mass))

    def _as_pytree(self) -> Self:
        return replace(self, residuals=None)

    @property
    def _as_read(self) -> Band:
        return Band(self.low, self.low if self.high is None else self.high)

    def mode(self) -> Array:
        center = self.center()
        if self.reference.parts == 1:
            return center
        xp, (lower, upper) = namespace(center), self._ends(0.5 - 2 * LEVEL_TOLERANCE)
        holds = (lower <= center) & (center <= upper)
        mode = xp.where(holds, center, xp.where(holds, 0.0, lower) / 2 + upper / 2)
        if self.noise is None:
            return mode
        # Smoothed tails pass a half in one step, and the best y lies on one side of it.
        p_values = self.at(xp.stack([lower, upper], axis=1))
        better = xp.where(self._by_target(p_values[:, 0] > p_values[:, 1]), lower, upper)
        return xp.where(lower > upper, xp.where(xp.isfinite(better), better, center), mode)

    def peak(self) -> Array:
        if self.reference.parts == 1 or self.noise is not None:
            return super().peak()
        p_values = self.at(self.center()[:, None])[:, 0]
        return namespace(p_values).ones_like(p_values)  # Both tails reach a half at the median.

    def above(self, alpha: float) -> Region:
        return self._region(alpha, allow_empty=True)

    def nonempty_above(self, alpha: float) -> Region:
        return self._region(alpha, allow_empty=False)

    def at(self, y: Array) -> Array:
        return self._by_rows(SplitFunctions._p_values, y)

    def outside(self, low: Array, high: Array) -> Array:
        if not self.target_shape:
            return super().outside(low, high)
        return self._by_rows(SplitFunctions._outside_box, low, high)

    def imprecision(self) -> Array:
        """Computed on the CPU, from the levels up to the second largest."""
        mode = self.mode()[:, None]
        second = to_numpy(self.outside(mode, mode))[:, 0]
        context = [x if x is None else to_numpy(x) for x in (self.groups, self.weights, self.noise)]
        mmi_pi = gap_sums(self.reference, second, *context)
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

    def _by_target(self, values: Array) -> Array:
        """Let one value for each row, or one for all, broadcast against (rows, *targets)."""
        return values[:, None] if self.target_shape and values.ndim else values

    def _context(self, side: int) -> tuple[Array | None, Array | None, Array | None]:
        """Return the groups, weights and noise with which the left (0) or right (1) end ranks."""
        if self.noise is None or side == 0 or self.reference.parts == 1:
            return self.groups, self.weights, self.noise
        # With opposite draws the two tails add up to 1, which makes their minimum uniform.
        return self.groups, self.weights, 1 - self.noise

    def _band(self, *, grid: bool = False) -> Band:
        """Return the band, widened by its rounding error, and with an axis for a grid if asked."""
        low: Array = self.low
        high, scale = self.high, self.scale
        if grid:
            low, high, scale = (None if x is None else x[:, None] for x in (low, high, scale))
        high = low if high is None else high
        if self.rounding:
            down, up = (self.scorer.support.error(end, self.rounding) for end in (low, high))
            return Band(low - down, high + up, scale)
        return Band(low, high, scale)

    def _thresholds(self, level: float) -> tuple[Array, Array]:
        left = right = self._by_target(self.reference.threshold(level, *self._context(0), part=0))
        if self.reference.parts == 2:
            right = self._by_target(self.reference.threshold(level, *self._context(1), part=1))
        return left, right

    def _ends(self, level: float) -> tuple[Array, Array]:
        """Return where the p-value of each side falls to the level."""
        band, tails, (left, right) = self._band(), self.scorer.score.tails, self._thresholds(level)
        if len(tails) == 1:
            lower, upper = tails[0].below(band, left)
        else:
            lower, upper = tails[0].end(band, left, -1), tails[1].end(band, right, 1)
        if self.noise is None:
            return lower, upper
        # An end that ties with a knot which smoothing left out is no part of the region.
        with np.errstate(invalid="ignore"):
            past = tails[0].observed(band, lower) > left, tails[-1].observed(band, upper) > right
        return raised(lower, past[0]), -raised(-upper, past[1])

    def _region(self, alpha: float, allow_empty: bool) -> Region:
        level, joint = alpha / self.reference.parts, bool(self.scorer.target_shape)
        shifts = (
            self.high is None and self.noise is None and isinstance(self.scorer.score, Residual)
        )

        alike = self.scale is self.groups is self.weights is None
        if shifts and alike and type(self.low) is np.ndarray and not self.rounding:
            return Region(*_shifted(self.low, *self._thresholds(level)), None, joint)

        def ends(part: Self) -> tuple[Array, Array]:
            lower, upper = part._ends(level)
            if shifts:  # A prediction plus and minus its thresholds is never empty.
                return lower, upper
            xp, empty = namespace(lower), over_targets(lower > upper, "max", part.target_shape)
            if xp is np and not empty.any():
                return lower, upper
            empty, filler = part._by_target(empty), nan if allow_empty else part.mode()
            return xp.where(empty, filler, lower), xp.where(empty, filler, upper)

        lower, upper = self._by_rows(ends)
        return Region(lower, upper, joint=joint)

    def _rank(self, side: int, score: RealScore, y: Array, extreme: str = "max") -> Array:
        y = namespace(y).astype(y, self.low.dtype, copy=False)
        scores = over_targets(score.observed(self._band(grid=True), y), extreme, self.target_shape)
        groups, weights, noise = as_columns(*self._context(side))
        p_values = self.reference.p_values(scores, groups, weights, noise, side)
        return p_values if self.reference.parts == 1 else (2 * p_values).clip(0, 1)

    def _p_values(self, y: Array) -> Array:
        tails = enumerate(self.scorer.score.tails)
        return reduce(namespace(y).minimum, [self._rank(side, tail, y) for side, tail in tails])

    def _outside_box(self, a: Array, b: Array) -> Array:
        """The best y outside a box differs from the mode in one target, just past one side."""
        xp, tails = namespace(a), self.scorer.score.tails
        a, b = xp.astype(a, self.low.dtype), xp.astype(b, self.low.dtype)
        sides = [(-raised(-a), a > -xp.inf, tails[0]), (raised(b), b < xp.inf, tails[-1])]
        largest = [
            self._rank(side, tail, y, "min") * over_targets(exists, "max", self.target_shape)
            for side, (y, exists, tail) in enumerate(sides)
        ]
        return xp.minimum(xp.maximum(*largest), self.peak()[:, None])


def _shifted(center: np.ndarray, left: Array, right: Array) -> tuple[Array, Array]:
    """Return the ends where all rows share their thresholds, written straight into the result."""
    if center.size <= CHUNK_CELLS:
        return center - left, center + right
    lower, upper = np.empty_like(center), np.empty_like(center)

    def fill(rows: slice) -> None:
        np.subtract(center[rows], left, out=lower[rows])
        np.add(center[rows], right, out=upper[rows])

    for_chunks(fill, len(center), prod(center.shape[1:]))
    return lower, upper
