"""The calibration scores that a new score is ranked against: the one saved form."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, home_of, like, namespace, widest_float
from plausibly._arrays.lookup import Lookup, gather
from plausibly._arrays.precision import next_below, round_down
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.numbers import LEVEL_TOLERANCE, level_tolerance
from plausibly.prediction.level import threshold_rank


@pytree("knots", "mass", "tie_floor")
@dataclass(frozen=True, eq=False)
class Reference:
    """Sorted knots, and the mass of calibration rows at or above each, for every stratum.

    With ``i`` the first knot at or above a score, and ``w`` the new row's weight (1 by default),
    ``p = (w + mass[i]) / (w + mass[0])``. A stratum is a group, a class or a pair of them.

    Attributes
    ----------
    knots
        The strata end to end. Each ascends to a final infinity.
    starts
        Where each stratum begins, then the number of knots. Always a NumPy array.
    mass
        Sums of weights, or noisy counts. None where each finite knot is one row: then the mass is a
        count, and every decision is made on integers.
    tie_floor
        The least score that ties with each knot, where rounding makes that differ from the knot.

    >>> reference = Reference.of_scores(np.arange(1.0, 20.0))
    >>> reference.p_values(np.array([18.0, 18.5])), reference.threshold(0.1)
    (array([0.15, 0.1 ]), np.float64(18.0))
    """

    knots: Array
    starts: np.ndarray
    mass: Array | None = None
    tie_floor: Array | None = None

    @classmethod
    def of_scores(
        cls,
        scores: np.ndarray,
        strata: np.ndarray | None = None,
        stratum_count: int = 1,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Sort the scores of each stratum. A stratum may be empty; its p-values are 1."""
        scores = scores.astype(np.float64)
        if strata is None and weights is None and stratum_count == 1:
            return cls(np.append(np.sort(scores), np.inf), np.array([0, len(scores) + 1]))
        order = np.argsort(scores)
        if weights is not None:
            order = order[weights[order] > 0]
        strata = np.zeros(len(scores), np.uint8) if strata is None else strata
        # NumPy sorts integers of up to 16 bits in linear time.
        strata = strata.astype(np.min_scalar_type(stratum_count))[order]
        order = order[np.argsort(strata, kind="stable")]
        ends = np.cumsum(np.bincount(strata, minlength=stratum_count))
        starts = np.append(0, ends + np.arange(1, stratum_count + 1))
        knots = np.insert(scores[order], ends, np.inf)
        if weights is None:
            return cls(knots, starts)
        mass = np.insert(weights[order].astype(np.float64), ends, 0)
        for stratum in np.flatnonzero(np.diff(starts) > 2):
            downwards = mass[starts[stratum] : starts[stratum + 1]][::-1]
            np.cumsum(downwards, out=downwards)
        return cls(knots, starts, mass)

    @classmethod
    def of_bins(cls, edges: np.ndarray, mass: np.ndarray) -> Self:
        """Take B - 1 inner edges, each in the bin below it, and B masses that never increase."""
        return cls(np.append(edges, np.inf), np.array([0, len(mass)]), mass.astype(np.float64))

    @lazy
    def sizes(self) -> np.ndarray:
        """The number of calibration scores in each stratum."""
        return self.starts[1:] - self.starts[:-1] - 1

    def beside(self, scores: Array, slack: Array | None = None) -> Self:
        """Return a copy with the library, device and type of the scores, ready to rank them.

        A score within ``slack`` (one for each knot) of a knot then ties with it.
        """
        home, xp = home_of(scores), namespace(scores)
        knots = home.put(self.knots)
        mass = None if self.mass is None else xp.astype(home.put(self.mass), widest_float(xp))
        if slack is None:
            return replace(self, knots=round_down(knots, scores.dtype), mass=mass)
        slack = xp.where(xp.isinf(knots), 0.0, home.put(slack))
        floor = -round_down(slack - knots, scores.dtype)
        return replace(
            self, knots=round_down(knots + slack, scores.dtype), mass=mass, tie_floor=floor
        )

    def p_values(
        self,
        scores: Array,
        strata: Array | None = None,
        weights: Array | None = None,
        noise: Array | None = None,
    ) -> Array:
        """Return the p-values of scores. The other arguments broadcast against them.

        A uniform ``noise`` smooths: the ties, the new row among them, count for that share only.
        """
        if weights is None and noise is None:
            return self._p_value(scores, strata)
        xp = namespace(scores)
        weights = 1.0 if weights is None else weights
        total = self._total(strata)
        count = weights + self.at_least(scores, strata)
        if noise is not None:
            above = self._above(scores, strata)
            count = above + noise * (count - above)
        return xp.where(total > 0, count / xp.where(total > 0, weights + total, 1.0), 1.0)

    def threshold(
        self, alpha: float, strata: Array | None = None, weights: Array | None = None
    ) -> Array:
        """Return the largest score whose unsmoothed p-value exceeds alpha; it may be infinite."""
        if weights is not None:
            return self._weighted_threshold(alpha, strata, weights)
        if self.mass is not None:
            total = self._total(strata)
            one = namespace(total).ones_like(total.reshape(-1))
            flat = None if strata is None else strata.reshape(-1)
            return self._weighted_threshold(alpha, flat, one).reshape(total.shape)
        positions = self.starts[:-1] + threshold_rank(self.sizes, alpha) - 1
        thresholds = gather(self.knots, like(positions, self.knots))
        return thresholds[0] if strata is None else gather(thresholds, strata)

    def _weighted_threshold(self, alpha: float, strata: Array | None, weights: Array) -> Array:
        wide = weights.dtype.itemsize == 8
        level = alpha + (LEVEL_TOLERANCE if wide else 2 * alpha * level_tolerance(weights))
        return self._knot_by_mass(weights - level * (weights + self._total(strata)), strata)

    @lazy
    def stratum_of_knot(self) -> np.ndarray:
        """The stratum that each knot belongs to."""
        return np.searchsorted(self.starts, np.arange(self.knots.shape[0]), side="right") - 1

    @lazy
    def _is_last(self) -> Array:
        return like(self._counts == 0, self.knots)

    @lazy
    def _counts(self) -> np.ndarray:
        return self.starts[1:][self.stratum_of_knot] - 1 - np.arange(self.knots.shape[0])

    @lazy
    def tail_mass(self) -> Array:
        """`mass`, or the counts that it stands for."""
        if self.mass is not None:
            return self.mass
        return like(self._counts.astype(np.float64), self.knots)

    def _total(self, strata: Array | None) -> Array:
        return (
            self.tail_mass[0]
            if strata is None
            else gather(self.tail_mass, gather(self.starts, strata))
        )

    @lazy
    def _p_value(self) -> Lookup:
        total = self._total(like(self.stratum_of_knot, self.knots))
        return Lookup(self.knots, (1 + self.tail_mass) / (1 + total), self.starts)

    @lazy
    def at_least(self) -> Lookup:
        """The mass at or above a score, as a function of scores and strata."""
        return Lookup(self.knots, self.tail_mass, self.starts)

    @lazy
    def _above(self) -> Lookup:
        xp = namespace(self.knots)
        below = next_below(self.knots if self.tie_floor is None else self.tie_floor)
        return Lookup(xp.where(self._is_last, xp.inf, below), self.tail_mass, self.starts)

    @lazy
    def _knot_by_mass(self) -> Lookup:
        """The last knot whose mass exceeds -x."""
        xp = namespace(self.knots)
        following = xp.where(self._is_last, xp.inf, -xp.roll(self.tail_mass, -1))
        return Lookup(following, self.knots, self.starts)
