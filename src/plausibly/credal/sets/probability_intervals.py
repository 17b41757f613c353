"""Probability intervals."""

from typing import ClassVar

import numpy as np

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import row_sums
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import (
    constant,
    cumulative,
    entropy,
    increments,
    row_dot,
    shifted,
    take,
)
from plausibly.credal.sets.formulas import Formulas, TwoMonotone
from plausibly.credal.solvers import events, interval_searches


class IntervalFormulas(TwoMonotone):
    """The formulas of `ProbabilityIntervals`."""

    _batched: ClassVar = {"_low": 1, "_high": 1}
    _low: Array
    _high: Array

    def _bounds(self) -> tuple[Array, Array]:
        return self._low, self._high

    def _lower_bounds(self) -> Array:
        return self._bounds()[0] * 1

    def _upper_bounds(self) -> Array:
        return self._bounds()[1] * 1

    def _upper(self, event: Array) -> Array:
        low, high = self._bounds()
        return namespace(low).minimum(row_dot(high, event), 1 - row_dot(low, ~event))

    def _lower(self, event: Array) -> Array:
        low, high = self._bounds()
        return namespace(low).maximum(row_dot(low, event), 1 - row_dot(high, ~event))

    def _upper_chain(self, order: Array) -> Array:
        low, high = self._bounds()
        return namespace(low).minimum(cumulative(high, order), cumulative(low, order) + _spare(low))

    def _lower_table(self) -> Array:
        low, high = map(events.subset_sums, self._bounds())
        return namespace(low).maximum(low, events.conjugate(high))

    def _includes(self, other: Formulas, tolerance: float) -> np.ndarray:
        low, high = self._bounds()
        excess = np.maximum(low - other._lower_bounds(), other._upper_bounds() - high)
        return excess.max(axis=1) <= tolerance

    def _region(self, level: float) -> np.ndarray:
        """The likeliest event of a size is the top by the lower or else by the upper bounds."""
        low, high = self._bounds()
        by_low, by_high = (np.argsort(-bound, axis=1, kind="stable") for bound in (low, high))
        inside, outside = cumulative(low, by_low), cumulative(high, by_high)
        outside += 1 - outside[:, -1:]
        last = (np.maximum(inside, outside)[:, :-1] < level).sum(axis=1, keepdims=True)
        order = np.where(take(inside, last) >= take(outside, last), by_low, by_high)
        return np.argsort(order, axis=1) <= last

    def _mmi(self) -> Array:
        return by_rows(interval_searches.widest_event, *self._bounds(), cpu=True)

    def _upper_entropy(self) -> Array:
        """The maximiser is ``clip(t, lower, upper)`` at the water level t where it sums to 1."""
        low, high = self._bounds()
        xp, spare = namespace(low), _spare(low)
        bounds = xp.concat([low, high], axis=-1)
        order = xp.argsort(bounds, axis=-1)
        levels = take(bounds, order)
        rising = (2 * constant(order < low.shape[1], low) - 1).cumsum(-1)
        filled = (shifted(rising) * increments(levels)).cumsum(-1)
        last = xp.sum(filled <= spare, axis=-1, keepdims=True) - 1
        rest = (spare - take(filled, last)) / take(rising, last).clip(min=1)
        return entropy(xp.minimum(xp.maximum(take(levels, last) + rest, low), high))

    def _lower_entropy(self) -> Array:
        return by_rows(interval_searches.least_entropy, *self._bounds(), cpu=True)


def _spare(low: Array) -> Array:
    """Return the mass that the lower bounds leave to be shared out, as a column."""
    return (1 - row_sums(low)).clip(min=0)[:, None]


def tighten(low: Array, high: Array) -> tuple[Array, Array]:
    """Return the bounds that the distributions between these reach."""
    xp = namespace(low)
    # Rounding may have left the sums just on the wrong side of 1.
    low = low / row_sums(low).clip(min=1)[:, None]
    high = xp.maximum(low, high / row_sums(high).clip(max=1)[:, None])
    excess = (row_sums(high) - 1).clip(min=0)[:, None]
    reached = xp.minimum(high, low + _spare(low))
    return xp.minimum(xp.maximum(low, high - excess), reached), reached
