"""Convex hulls of finitely many distributions, such as an ensemble's predictions."""

from math import prod
from typing import ClassVar, Self

import numpy as np

from plausibly._arrays.compiler import worth_compiling
from plausibly._arrays.libraries import Array, is_traced, namespace
from plausibly._arrays.rows import row_maxima, row_sums
from plausibly._inputs.errors import InputError
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import constant, cumulative, entropy, for_kernel, row_dot
from plausibly.credal.sets.formulas import Formulas
from plausibly.credal.solvers import events
from plausibly.credal.solvers.hull_region import smallest_events
from plausibly.credal.solvers.programs import least_norm

MOST_CONTAMINATED_CELLS = 2**27


class HullFormulas(Formulas):
    """The formulas of `Hull`."""

    _batched: ClassVar = {"members": 2}
    members: Array

    def _expectations(self, f: Array) -> Array:
        return row_dot(self.members, f[:, None, :])

    def _maximizer(self, f: Array) -> Array:
        xp = namespace(f)
        best = xp.argmax(self._expectations(f), axis=-1)[:, None, None]
        best = xp.broadcast_to(best, f[:, None].shape)
        return xp.take_along_axis(self.members, best, axis=1)[:, 0]

    def _upper_expectation(self, f: Array) -> Array:
        return row_maxima(self._expectations(f))

    def _lower(self, event: Array) -> Array:
        return 0 - self._upper_expectation(-constant(event, self.members))

    def _upper_bounds(self) -> Array:
        return namespace(self.members).max(self.members, axis=1)

    def _lower_bounds(self) -> Array:
        return namespace(self.members).min(self.members, axis=1)

    def _upper_chain(self, order: Array) -> Array:
        xp = namespace(order)
        orders = xp.broadcast_to(order[:, None, :], self.members.shape)
        return xp.max(cumulative(self.members, orders), axis=1)

    def _lower_table(self) -> Array:
        rows, size, count = self.members.shape
        if type(self.members) is np.ndarray:
            table = np.empty((rows, 2**count))
            if worth_compiling("lower_table", table):
                from plausibly.credal.solvers.hull_kernels import fill_lower_table

                return fill_lower_table(for_kernel(self.members), table)
        table = events.subset_sums(self.members[:, 0])
        for member in range(1, size):
            table = namespace(table).minimum(table, events.subset_sums(self.members[:, member]))
        return table

    def _generators(self) -> list[np.ndarray]:
        return list(self.members)

    def _distance(self, points: np.ndarray) -> np.ndarray:
        offsets = self.members - points[:, None, :]
        return np.array([np.linalg.norm(least_norm(row)[1]) for row in offsets])

    def _region(self, level: float) -> np.ndarray:
        if len(self.outcomes) <= 10:
            return super()._region(level)
        return smallest_events(self.members, level)

    def _farthest(self, p: Array) -> Array:
        """Return the greatest total variation between a member and p."""
        return row_maxima(row_sums(abs(self.members - p[:, None, :]))) / 2

    def _mmi(self) -> Array:
        if worth_compiling("diameter", self.members):
            from plausibly.credal.solvers.hull_kernels import diameter

            return diameter(for_kernel(self.members))
        distances = [self._farthest(self.members[:, m]) for m in range(self.members.shape[1])]
        return row_maxima(namespace(self.members).stack(distances, axis=-1))

    def _total_variation(self, other: Formulas) -> Array | None:
        if (contamination := other._as_contamination()) is None:
            return None
        center, epsilon = contamination
        is_precise = isinstance(other, HullFormulas) or not (is_traced(epsilon) or epsilon.any())
        return self._farthest(center) if is_precise else None

    def _as_contamination(self) -> tuple[Array, Array] | None:
        is_precise = self.members.shape[1] == 1
        return (self.members[:, 0], 0 * self.members[:, 0, 0]) if is_precise else None

    def _upper_entropy(self) -> Array:
        from plausibly.credal.solvers.hull_kernels import entropy_maximizers

        if self.members.shape[1] > max(128, 2 * len(self.outcomes)):
            # A Newton step is cubic in the members, and at most K of them matter.
            return super()._upper_entropy()

        def greatest(rows: HullFormulas) -> np.ndarray:
            return entropy_maximizers(for_kernel(rows.members))[1]

        # A row costs a dozen Newton steps, so that even a small batch is worth sharing out.
        return by_rows(greatest, self, cells=12 * self._row_cells(), cpu=True)

    def _lower_entropy(self) -> Array:
        return 0 - row_maxima(-entropy(self.members))

    def _contaminate(self, epsilon: float) -> Self:
        xp, (size, count) = namespace(self.members), self.members.shape[-2:]
        if prod(self.members.shape) * count > MOST_CONTAMINATED_CELLS:
            raise InputError(
                f"Contaminating gives each hull {size * count:,} members, and this batch more than "
                f"{MOST_CONTAMINATED_CELLS:,} numbers. Take fewer rows, or to_intervals() first."
            )
        points = constant(epsilon * np.eye(count), self.members)
        members = (1 - epsilon) * self.members[..., None, :] + points
        return self._with(xp.reshape(members, (*self.shape, size * count, count)))
