"""Capacities: a value for each of the 2^K events."""

from typing import ClassVar

import numpy as np

from plausibly._arrays.libraries import Array, like, namespace
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import take
from plausibly.credal.basics.validation import comparison_tolerance, require_few
from plausibly.credal.sets.formulas import Formulas
from plausibly.credal.solvers import events
from plausibly.credal.solvers.programs import maximize
from plausibly.credal.solvers.vertices import core_vertices

MOST_OUTCOMES_FOR_COHERENCE = 10
MOST_OUTCOMES_FOR_VERTICES = 7


class CapacityFormulas(Formulas):
    """The formulas of `Capacity`."""

    _batched: ClassVar = {"values": 1}
    values: Array
    _is_coherent = False

    def mobius(self) -> Array:
        """Return the masses m with ``v(A) = sum of m(B) over the subsets B of A``."""
        return by_rows(lambda table: events.subset_transform(table, -1), self.values)

    def is_two_monotone(self) -> Array:
        """Return whether ``v(A or B) + v(A and B) >= v(A) + v(B)`` for all events A and B."""
        return by_rows(_greatest_fall_of_gains, self.values) <= self._tolerance()

    def is_coherent(self) -> Array:
        """Return whether each ``v(A)`` is the least probability of A over the set. On the CPU.

        Unless the capacity is 2-monotone this takes linear programs, for up to 10 outcomes.
        """
        reached = self._envelope() - self.values <= self._tolerance()
        return namespace(reached).all(reached, axis=-1)

    def _tolerance(self) -> float:
        return comparison_tolerance(self.values)

    def _envelope(self) -> Array:
        def envelope(tables: np.ndarray, is_settled: np.ndarray) -> np.ndarray:
            tables = tables.copy()
            for row in np.flatnonzero(~is_settled[:, 0]):
                tables[row] = _lower_envelope(tables[row])
            return tables

        return by_rows(envelope, self.values, self.is_two_monotone()[..., None], cpu=True)

    def _lower(self, event: Array) -> Array:
        bits = like(2 ** np.arange(len(self.outcomes)), event)
        return take(self.values, namespace(event).sum(event * bits, axis=-1, keepdims=True))[:, 0]

    def _upper(self, event: Array) -> Array:
        return 1 - self._lower(~event)

    def _upper_bounds(self) -> Array:
        return 1 - self.values[:, like(-1 - 2 ** np.arange(len(self.outcomes)), self.values)]

    def _lower_bounds(self) -> Array:
        return self.values[:, like(2 ** np.arange(len(self.outcomes)), self.values)]

    def _upper_chain(self, order: Array) -> Array:
        chain = (2**order).cumsum(-1)
        return 1 - take(self.values, self.values.shape[-1] - 1 - chain)

    def _lower_table(self) -> Array:
        return self.values

    def _maximizer(self, f: Array) -> Array:
        def solve(tables: np.ndarray, f: np.ndarray) -> np.ndarray:
            rows = zip(tables, f - f.min(axis=1, keepdims=True), strict=True)
            return np.reshape([_core_maximizer(*row) for row in rows], f.shape)

        return by_rows(solve, self.values, f, cpu=True)

    def _generators(self) -> list[np.ndarray]:
        require_few(
            len(self.outcomes),
            MOST_OUTCOMES_FOR_VERTICES,
            "Listing the extreme points of a capacity that is not 2-monotone",
            "Expectations, decisions and lower_entropy_bounds need none.",
        )
        return [core_vertices(table) for table in self.values]

    def _vertices(self) -> list[np.ndarray]:
        return self._generators()

    def _includes(self, other: Formulas, tolerance: float) -> np.ndarray:
        return events.dominates(other, self, tolerance)


def _gains(table: Array, outcome: int) -> Array:
    """Return the table, over the other outcomes, of what adding this one gains."""
    without, added = events.without_and_with(table, outcome)
    return namespace(table).reshape(added - without, (table.shape[0], table.shape[1] // 2))


def greatest_fall(table: Array) -> Array:
    """Return the most that a value falls when an outcome joins its event."""
    xp, fall = namespace(table), 0 * table[:, 0]
    for outcome in range(events.outcome_count(table)):
        fall = xp.maximum(fall, -xp.min(_gains(table, outcome), axis=-1))
    return fall


def _greatest_fall_of_gains(table: Array) -> Array:
    """A capacity is 2-monotone when what each outcome gains is itself monotone."""
    xp = namespace(table)
    falls = [greatest_fall(_gains(table, y)) for y in range(events.outcome_count(table))]
    return xp.max(xp.stack(falls), axis=0)


def _core_maximizer(table: np.ndarray, f: np.ndarray) -> np.ndarray | None:
    """Return a maximiser of f over ``{p : p(A) >= table[A]}``, or None if that set is empty."""
    masks = events.all_events(len(f)) * 1.0
    # Rounding to float32 can empty a thin set, which the least relaxation then restores.
    for slack in (0, 1e-9, 2e-7):
        point = maximize(f, -masks, slack - table, A_eq=masks[-1:], b_eq=[1])
        if point is not None:
            return point
    return None


def _lower_envelope(table: np.ndarray) -> np.ndarray:
    """Return the least probability of each event over the set; NaN if the set is empty."""
    count = events.outcome_count(table)
    require_few(
        count,
        MOST_OUTCOMES_FOR_COHERENCE,
        "Deciding the coherence of a capacity that is not 2-monotone",
        "choquet and iipm take any capacity, and a Hull is coherent at any size.",
    )
    masks = events.all_events(count) * 1.0
    least = np.ones(len(table))
    for event, mask in enumerate(masks):
        # A point found for one event usually reaches the values of many more.
        if least[event] > table[event] + 1e-12:
            if (point := _core_maximizer(table, -mask)) is None:
                return np.full(len(table), np.nan)
            least = np.minimum(least, masks @ point)
    return np.maximum(least, table)
