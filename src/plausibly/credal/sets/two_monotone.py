"""Sets whose lower probability satisfies ``lo(A or B) + lo(A and B) >= lo(A) + lo(B)``."""

import numpy as np

from plausibly._arrays.libraries import Array, namespace
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import descending_order, entropy, increments, take
from plausibly.credal.basics.validation import require_few
from plausibly.credal.sets.formulas import Formulas
from plausibly.credal.solvers import column_generation, events
from plausibly.credal.solvers.vertices import chain_vertices

MOST_OUTCOMES_FOR_VERTICES = 12


class TwoMonotone(Formulas):
    """A set whose extreme points are the increments of `_upper_chain` along the orders.

    Its expectations are therefore Choquet integrals (Shapley), and its member of least norm has
    the greatest entropy (Fujishige).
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
        return by_rows(
            lambda rows: entropy(column_generation.least_norm_member(rows)), self, cpu=True
        )

    def _lower_entropy(self) -> Array:
        def least(rows: TwoMonotone) -> np.ndarray:
            return events.from_tables(
                events.least_chain_entropy,
                rows,
                work="lower_entropy of this kind of set",
                instead="lower_entropy_bounds encloses it at any size.",
            )

        return by_rows(least, self, cpu=True)
