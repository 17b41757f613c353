"""The formulas behind every kind of credal set, in the form that assumes least.

A kind must define `_maximizer` and `_generators`, or else be `TwoMonotone`, and then replaces
whichever formulas it has a closed form for. All of them see flat rows. Those that return NumPy
arrays are given float64 on the CPU; the others are array-API code.
"""

from typing import Any

import numpy as np

from plausibly._arrays.libraries import Array, like, namespace
from plausibly.credal.basics.batch import Batch, by_rows
from plausibly.credal.basics.last_axis import (
    constant,
    descending_order,
    entropy,
    increments,
    row_dot,
    take,
)
from plausibly.credal.basics.named_outcomes import Outcomes
from plausibly.credal.solvers import column_generation, events
from plausibly.credal.solvers.vertices import extreme_among


class Formulas(Batch):
    """The general formulas."""

    outcomes: Outcomes

    def _maximizer(self, f: Array) -> Array:
        """Return a distribution of the set under which f has the greatest expectation."""
        raise NotImplementedError

    def _generators(self) -> list[np.ndarray]:
        """Return, for each row, distributions whose convex hull is the set."""
        raise NotImplementedError

    def _vertices(self) -> list[np.ndarray]:
        return [extreme_among(points) for points in self._generators()]

    def _upper_expectation(self, f: Array) -> Array:
        return row_dot(self._maximizer(f), f)

    def _upper(self, event: Array) -> Array:
        return self._upper_expectation(constant(event, self._arrays()[0]))

    def _lower(self, event: Array) -> Array:
        return 1 - self._upper(~event)

    def _of_events(self, bound: str, masks: Array) -> Array:
        return by_rows(lambda rows, event: getattr(rows, bound)(event), self[:, None], masks)

    def _upper_bounds(self) -> Array:
        return self._of_events("_upper", np.eye(len(self.outcomes), dtype=bool))

    def _lower_bounds(self) -> Array:
        return self._of_events("_lower", np.eye(len(self.outcomes), dtype=bool))

    def _upper_chain(self, order: Array) -> Array:
        """Return the upper probabilities of the first 1, 2, ... outcomes of an order."""
        ranks = namespace(order).argsort(order, axis=-1)
        sizes = like(np.arange(len(self.outcomes)), order)
        return self._of_events("_upper", ranks[:, None, :] <= sizes[:, None])

    def _lower_table(self) -> Array:
        """Return the lower probabilities of all events."""
        return self._of_events("_lower", events.all_events(len(self.outcomes)))

    def _upper_choquet(self, f: Array) -> Array:
        order = descending_order(f)
        return row_dot(take(f, order), increments(self._upper_chain(order)))

    def _includes(self, other: "Formulas", tolerance: float) -> np.ndarray:
        groups = other._generators()
        owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups]).astype(int)
        points = np.vstack([np.empty((0, len(self.outcomes))), *groups])
        outside = self[owners]._distance(points) > tolerance
        return np.bincount(owners[outside], minlength=len(groups)) == 0

    def _distance(self, points: np.ndarray) -> np.ndarray:
        return column_generation.distance_to(self, points)

    def _region(self, level: float) -> np.ndarray:
        """Return the smallest event whose lower probability is at least the level."""
        return events.from_tables(
            lambda table: events.smallest_event(table, level),
            self,
            work="The highest density region of this kind of set",
            instead="to_intervals().highest_density_region(alpha) is cheap and as well covered.",
        )

    def _mmi(self) -> Array:
        return events.from_tables(
            lambda table: namespace(table).max(events.conjugate(table) - table, axis=-1),
            self,
            work="mmi of this kind of set",
            instead="mmi_bound is an upper bound in linear time.",
        )

    def _hartley(self) -> Array:
        return events.from_tables(
            events.hartley,
            self,
            work="hartley of this kind of set",
            instead="mmi measures imprecision at any size.",
        )

    def _upper_entropy(self) -> Array:
        return by_rows(column_generation.greatest_entropy, self, cpu=True)

    def _lower_entropy(self) -> Array:
        return by_rows(
            lambda rows: np.array([entropy(points).min() for points in rows._generators()]),
            self,
            cpu=True,
        )

    def _total_variation(self, other: Any) -> Array | None:
        """Return ``max |lo(A) - other's lo(A)|``, if this kind has a closed form for it."""
        return None

    def _as_contamination(self) -> tuple[Array, Array] | None:
        """Return the centre and epsilon, if the sets are known to be contaminations."""
        return None
