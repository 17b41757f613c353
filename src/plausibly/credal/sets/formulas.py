"""The formulas behind every kind of credal set, in the form that assumes least.

A kind must define `_maximizer` and `_generators`, or else be `TwoMonotone`, and then replaces
whichever formulas it has a closed form for. All of them see flat rows. Those that return NumPy
arrays are given float64 on the CPU; the others are array-API code.
"""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from plausibly._arrays.libraries import Array, like, namespace
from plausibly._arrays.rows import row_sums
from plausibly.credal.basics.batch import SetBatch, by_rows
from plausibly.credal.basics.last_axis import (
    constant,
    descending_order,
    entropy,
    increments,
    row_dot,
    take,
)
from plausibly.credal.basics.validation import require_few
from plausibly.credal.solvers import column_generation, events
from plausibly.credal.solvers.vertices import chain_vertices, extreme_among

MOST_OUTCOMES_FOR_VERTICES = 12


class Formulas(SetBatch):
    """The general formulas."""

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

    def _of_events(self, bound: Literal["_lower", "_upper"], masks: Array) -> Array:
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
        return np.linalg.norm(
            column_generation.nearest_members(self, points, 1e-14) - points, axis=1
        )

    def _from_table(self, formula: Callable[[Array], Array], call: str, instead: str) -> Array:
        return events.from_tables(
            formula, self, work=f"{call} of this kind of set", instead=instead
        )

    def _region(self, level: float) -> np.ndarray:
        """Return the smallest event whose lower probability is at least the level."""
        smallest = partial(events.smallest_event, level=level)
        instead = "to_intervals().highest_density_region(alpha) is cheap and as well covered."
        return self._from_table(smallest, "The highest density region", instead)

    def _mmi(self) -> Array:
        instead = "mmi_bound is an upper bound in linear time."
        return self._from_table(events.widest_gap, "mmi", instead)

    def _mmi_bound(self) -> Array:
        return (1 - row_sums(self._lower_bounds())).clip(min=0)

    def _hartley(self) -> Array:
        return self._from_table(events.hartley, "hartley", "mmi measures imprecision at any size.")

    def _upper_entropy(self) -> Array:
        return by_rows(column_generation.greatest_entropy, self, cpu=True)

    def _lower_entropy(self) -> Array:
        return by_rows(
            lambda rows: np.array([entropy(points).min() for points in rows._generators()]),
            self,
            cpu=True,
        )

    def _total_variation(self, other: "Formulas") -> Array | None:
        """Return ``max |lo(A) - other's lo(A)|``, if this kind has a closed form for it."""
        return None

    def _as_contamination(self) -> tuple[Array, Array] | None:
        """Return the centre and epsilon, if the sets are known to be contaminations."""
        return None


class TwoMonotone(Formulas):
    """A set whose extreme points are the increments of `_upper_chain` along the orders.

    Those are the sets with ``lo(A or B) + lo(A and B) >= lo(A) + lo(B)``. Their expectations are
    Choquet integrals (Shapley), and the member of least norm has the greatest entropy (Fujishige).
    """

    def _maximizer(self, f: Array) -> Array:
        order = descending_order(f)
        xp = namespace(f)
        masses = increments(self._upper_chain(order)).clip(min=0)
        return take(masses, xp.argsort(order, axis=-1))

    def _upper_expectation(self, f: Array) -> Array:
        return self._upper_choquet(f)

    def _generators(self) -> list[np.ndarray]:
        require_few(
            len(self.outcomes),
            MOST_OUTCOMES_FOR_VERTICES,
            "Listing the extreme points of this kind of set",
            "Expectations and decisions need none; to_intervals() is cheap to compare and unite.",
        )
        return [chain_vertices(table) for table in self._lower_table()]

    def _vertices(self) -> list[np.ndarray]:
        return self._generators()

    def _includes(self, other: Formulas, tolerance: float) -> np.ndarray:
        if len(self.outcomes) > events.MOST_OUTCOMES:
            return super()._includes(other, tolerance)
        return events.dominates(other, self, tolerance)

    def _upper_entropy(self) -> Array:
        def greatest(rows: TwoMonotone) -> np.ndarray:
            uniform = np.full((len(rows), len(rows.outcomes)), 1 / len(rows.outcomes))
            return entropy(column_generation.nearest_members(rows, uniform, 1e-15))

        return by_rows(greatest, self, cpu=True)

    def _lower_entropy(self) -> Array:
        least = events.least_chain_entropy
        instead = "lower_entropy_bounds encloses it at any size."
        return by_rows(
            lambda rows: rows._from_table(least, "lower_entropy", instead), self, cpu=True
        )
