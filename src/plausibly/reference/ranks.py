"""The calibration scores that a new score is ranked against."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import (
    Array,
    home_of,
    is_traced,
    like,
    namespace,
    positions_beside,
    to_numpy,
    widest_float,
)
from plausibly._arrays.lookup import Lookup, gather
from plausibly._arrays.precision import next_below, round_down
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.errors import InputError
from plausibly._inputs.groups import Groups, codes_among
from plausibly._inputs.numbers import LEVEL_TOLERANCE, exceeds, level_tolerance
from plausibly._inputs.per_row import relative_weights, require_alike
from plausibly._inputs.types import Data, Names
from plausibly.prediction.basis import Basis
from plausibly.prediction.class_functions import Transducer
from plausibly.prediction.level import threshold_rank

MOST_STRATA = 20_000_000
_KEPT_RESULTS = 64


@pytree("knots", "mass", "tie_floor")
@dataclass(frozen=True, eq=False, kw_only=True)
class Reference(Transducer):
    """Calibration scores with their strata and weights. It knows nothing of classes or intervals.

    With ``i`` the first knot at or above a score, and ``w`` the new row's weight (1 by default),
    ``p = (w + mass[i]) / (w + mass[0])``. The strata run through the groups, then one empty group
    for names never seen, and each group is cut into the same ``parts``.

    Attributes
    ----------
    knots
        The strata end to end. Each ascends to a final infinity.
    starts
        Where each stratum begins, then the number of knots. Always a NumPy array.
    size
        The number of calibration rows.
    mass
        Sums of weights, or noisy counts with the deviation ``count_noise``. None where each finite
        knot is one row: then the mass is a count, and every decision is made on integers.
    tie_floor
        The least score that ties with each knot, where rounding makes that differ from the knot.
    part_names
        The names of parts that divide the rows, or None if each part ranks them all at a share of
        alpha, as the two sides of an interval do.
    weight_unit
        The largest calibration weight, or None. Dividing by it makes equal weights exact.
    smooth
        Whether new rows come with noise that breaks their ties.

    >>> reference = Reference.of(np.arange(1.0, 10.0)).updated(np.arange(10.0, 20.0))
    >>> reference.p_values(np.array([18.0, 18.5])), reference.threshold(0.1)
    (array([0.15, 0.1 ]), np.float64(18.0))
    """

    knots: Array
    starts: np.ndarray
    size: int
    mass: Array | None = None
    tie_floor: Array | None = None
    parts: int = 1
    part_names: tuple[Hashable, ...] | None = None
    group_names: tuple[Hashable, ...] | None = None
    weight_unit: float | None = None
    count_noise: float = 0.0
    smooth: bool = False

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        groups: Groups | None = None,
        weights: np.ndarray | None = None,
        part: np.ndarray | None = None,
        parts: int = 1,
        **settings: Any,
    ) -> Self:
        """Take a score for each row and the ``part`` that it is in, or a column for each part.

        A stratum may be empty; its p-values are 1.
        """
        if len(scores) == 0:
            raise InputError("There are no calibration rows. Pass at least one.")
        if scores.ndim == 2:
            parts, part = scores.shape[1], np.arange(scores.shape[1])
        strata, count, each = part, parts, (len(scores), 1)[: scores.ndim]
        if groups is not None:
            strata = groups.codes.reshape(each) * parts + (0 if part is None else part)
            count, settings["group_names"] = count * (len(groups.names) + 1), groups.names
        if count > MOST_STRATA:
            raise InputError(
                f"Groups times classes make {count:,} strata, over the limit of {MOST_STRATA:,}. "
                "Calibrate by group or by class, not both."
            )
        if weights is not None:
            if not weights.any():
                raise InputError("Every weight is 0. Some calibration row must have weight.")
            settings["weight_unit"] = float(weights.max())
            weights = weights.reshape(each) / settings["weight_unit"]
        flat = [
            x if x is None else np.broadcast_to(x, scores.shape).ravel() for x in (strata, weights)
        ]
        knots, starts, mass = _sorted(np.ravel(scores).astype(np.float64, copy=False), count, *flat)
        return cls(knots=knots, starts=starts, mass=mass, size=len(scores), parts=parts, **settings)

    def updated(
        self,
        scores: np.ndarray,
        groups: Groups | None = None,
        weights: np.ndarray | None = None,
        part: np.ndarray | None = None,
    ) -> Self:
        """Return a copy that holds further rows, given as to `of`."""
        if self.mass is not None and self.weight_unit is None:
            raise InputError("Noisy counts hold no rows to add to. Merge a further summary.")
        require_alike("groups", groups, self.group_names is not None)
        require_alike("weights", weights, self.weight_unit is not None)
        more = self.of(scores, groups, weights, part, self.parts)
        knots, named, masses, strata = zip(self._rows(), more._rows(), strict=True)
        whole = self.of(
            np.concatenate(knots),
            None if groups is None else Groups.concatenate(list(named)),
            None if weights is None else np.concatenate(masses),
            np.concatenate(strata) % self.parts,
            self.parts,
        )
        return replace(
            whole, size=self.size + more.size, part_names=self.part_names, smooth=self.smooth
        )

    def _rows(self) -> tuple[Any, ...]:
        """Return the score, group, weight and stratum of each knot that is a row."""
        rows, mass = np.flatnonzero(self._counts), to_numpy(self.tail_mass)
        strata = self.stratum_of_knot[rows]
        weights = (mass[rows] - mass[rows + 1]) * (self.weight_unit or 1)
        groups = Groups(self.group_names or (), strata // self.parts)
        return to_numpy(self.knots)[rows], groups, weights, strata

    def place(
        self, shape: tuple[int, ...], beside: Array, groups: Names | None, weights: Data | None
    ) -> tuple[Array | None, Array | None]:
        """Return new rows' group codes and relative weights, in the library of ``beside``."""
        require_alike("groups", groups, self.group_names is not None)
        require_alike("weights", weights, self.weight_unit is not None)
        return (
            None if groups is None else codes_among(self.group_names, groups, shape, beside),
            None if weights is None else relative_weights(weights, self.weight_unit, shape, beside),
        )

    def beside(
        self, scores: Array, slack: Callable[..., Array] | None = None, *settings: Any
    ) -> Self:
        """Return a copy with the library, device and type of the scores, ready to rank them.

        A score within ``slack(knots, *settings)`` of a knot then ties with it. Copies are kept.
        """
        key = None if is_traced(scores) else (scores.dtype, scores.device, *settings)
        if key is not None and key in self._kept:
            return self._kept[key]
        home, xp = home_of(scores), namespace(scores)
        knots, floor = home.put(self.knots), None
        mass = None if self.mass is None else xp.astype(home.put(self.mass), widest_float(xp))
        if slack is not None:
            margin = xp.where(xp.isinf(knots), 0.0, slack(knots, *settings))
            knots, floor = knots + margin, -round_down(margin - knots, scores.dtype)
        copy = replace(self, knots=round_down(knots, scores.dtype), mass=mass, tie_floor=floor)
        if key is not None:
            self._kept[key] = copy
        return copy

    @lazy
    def basis(self) -> Basis:
        """How many rows each stratum has, and so when it is too small."""
        sides = self.parts if self.part_names is None else 1
        sizes, first, last = self.sizes, self.starts[:-1], self.starts[1:] - 1
        least = 1 / (sizes + 1)
        if self.mass is not None:
            mass = to_numpy(self.mass)
            least, sizes = (1 + mass[last]) / (1 + mass[first]), np.full(len(sizes), self.size)
        if self.weight_unit is not None:  # The effective size is (sum w)^2 / sum w^2.
            squares = np.add.reduceat(np.maximum(-np.diff(mass, append=0), 0) ** 2, first)
            sizes = mass[first] ** 2 / np.where(squares > 0, squares, 1)
        if self.smooth or self.weight_unit is not None:
            least = np.zeros(len(sizes))
        return Basis(
            self.size,
            sizes.reshape(-1, self.parts)[:, ::sides],
            sides * least.reshape(-1, self.parts // sides, sides).max(axis=2),
            self.group_names,
            self.part_names,
            self.mass is None and not self.smooth,
            sides,
            self.count_noise,
        )

    def strata(self, beside: Array, groups: Array | None, part: int | None = None) -> Array | None:
        """Return the strata of these groups: in one part, or with a last axis for every part."""
        if self.parts == 1:
            return groups
        parts = positions_beside(self.parts, beside)
        parts = parts if part is None else parts[part : part + 1]
        return parts if groups is None else groups * self.parts + parts

    def p_values(
        self,
        scores: Array,
        groups: Array | None = None,
        weights: Array | None = None,
        noise: Array | None = None,
        part: int | None = None,
    ) -> Array:
        """Return the p-values of scores. The other arrays broadcast against them.

        A uniform ``noise`` smooths: the ties, the new row among them, count for that share only.
        """
        return self._p_values(scores, self.strata(scores, groups, part), weights, noise)

    def exceeds(self, alpha: float, scores: Array, *context: Array) -> Array:
        groups, weights, noise = context
        if noise is not None or (weights is not None and self.parts > 1):
            return exceeds(self.p_values(scores, *context), alpha)
        return scores <= self.threshold(alpha, groups, weights)

    def threshold(
        self,
        alpha: float | Array,
        groups: Array | None = None,
        weights: Array | None = None,
        noise: Array | None = None,
        part: int | None = None,
    ) -> Array:
        """Return the largest score whose p-value exceeds alpha; it may be infinite."""
        strata = self.strata(self.knots, groups, part)
        if weights is not None or noise is not None:
            return self._threshold_by_mass(alpha, strata, weights, noise)
        thresholds = self._kept.get(alpha)
        if thresholds is None:
            if self.mass is None:
                ranks = self.starts[:-1] + threshold_rank(self.sizes, alpha) - 1
                thresholds = gather(self.knots, like(ranks, self.knots))
            else:
                every = like(np.arange(len(self.starts) - 1), self.knots)
                thresholds = self._threshold_by_mass(alpha, every, None, None)
            if len(self._kept) < _KEPT_RESULTS and not is_traced(thresholds):
                self._kept[alpha] = thresholds
        return thresholds[0] if strata is None else gather(thresholds, strata)

    @lazy
    def ordered(self) -> bool:
        return self.parts == 1

    @lazy
    def denominator(self) -> int | None:
        counted = self.mass is None and len(self.starts) == 2 and not self.smooth
        # Up to that size, sums of products of counts are exact in float64.
        return self.size + 1 if counted and self.size < 2**26 else None

    @lazy
    def sizes(self) -> np.ndarray:
        """The number of calibration scores in each stratum."""
        return self.starts[1:] - self.starts[:-1] - 1

    def _p_values(self, scores: Array, strata: Array, weights: Array, noise: Array) -> Array:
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

    def _threshold_by_mass(
        self, alpha: float, strata: Array | None, weights: Array | None, noise: Array | None
    ) -> Array:
        total, own = self._total(strata), 1.0 if weights is None else weights
        wide = total.dtype.itemsize == 8
        level = alpha + (LEVEL_TOLERANCE if wide else 2 * alpha * level_tolerance(total))
        shortfall = (own if noise is None else own * noise) - level * (own + total)
        knot = self._knot_by_mass(shortfall, strata)
        if noise is None:
            return knot
        # Smoothing may leave out the knot itself, or even every score.
        xp, holds = namespace(knot), exceeds(self._p_values(knot, strata, weights, noise), alpha)
        return xp.where(holds, knot, xp.where(total + shortfall > 0, next_below(knot), -xp.inf))

    @lazy
    def _kept(self) -> dict[Hashable, Any]:
        return {}

    def __getstate__(self) -> dict[str, Array]:
        # What is cached can be large, or tied to a device.
        return {field.name: getattr(self, field.name) for field in fields(self)}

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


def _sorted(
    scores: np.ndarray, count: int, strata: np.ndarray | None, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return the knots, starts and mass of scores in this many strata."""
    if strata is None and weights is None and count == 1:
        knots = np.empty(len(scores) + 1)
        knots[:-1], knots[-1] = scores, np.inf
        knots[:-1].sort()
        return knots, np.array([0, len(scores) + 1]), None
    order = np.argsort(scores)
    if weights is not None:
        order = order[weights[order] > 0]
    strata = np.zeros(len(scores), np.uint8) if strata is None else strata
    # NumPy sorts integers of up to 16 bits in linear time.
    strata = strata.astype(np.min_scalar_type(count))[order]
    order = order[np.argsort(strata, kind="stable")]
    ends = np.cumsum(np.bincount(strata, minlength=count))
    starts = np.append(0, ends + np.arange(1, count + 1))
    knots = np.insert(scores[order], ends, np.inf)
    if weights is None:
        return knots, starts, None
    mass = np.insert(weights[order].astype(np.float64), ends, 0)
    for stratum in np.flatnonzero(np.diff(starts) > 2):
        downwards = mass[starts[stratum] : starts[stratum + 1]][::-1]
        np.cumsum(downwards, out=downwards)
    return knots, starts, mass
