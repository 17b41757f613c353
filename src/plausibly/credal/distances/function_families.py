"""Families of test functions, over which distances and imprecision are maximised."""

from collections.abc import Callable
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import row_maxima, row_sums
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import as_finite
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import cumulative, shifted, take
from plausibly.credal.basics.named_outcomes import Outcomes, require_outcome_axis
from plausibly.credal.basics.validation import require_few
from plausibly.credal.sets.credal_set import CredalSet
from plausibly.credal.solvers import events

if TYPE_CHECKING:
    from pandas import Index

MOST_OUTCOMES_FOR_ORDERS = 8


class Family:
    """Test functions on the outcomes."""

    count: int | None = None
    """The number of outcomes, if the family fixes it."""

    _index: "Index | None" = None
    """What pandas called the outcomes, if the family was given a frame or a Series."""

    def _require_outcomes(self, outcomes: Outcomes) -> None:
        if self.count not in (None, len(outcomes)):
            raise InputError(
                f"functions is defined on {self.count} outcomes, but the set has {len(outcomes)}."
            )
        labels = list(outcomes if self._index is None else self._index)
        if outcomes != range(len(labels)) and labels != list(outcomes) and {*labels} == {*outcomes}:
            raise InputError(
                f"functions has the outcomes in the order {preview(labels)}, and the set in the "
                f"order {preview(outcomes)}. Build it from points.loc[list(s.outcomes)]."
            )

    def _distance(self, s: CredalSet, t: CredalSet) -> Array:
        raise NotImplementedError

    def _imprecision(self, s: CredalSet) -> Array:
        raise NotImplementedError


def contamination_gap(s: CredalSet, t: CredalSet) -> tuple[Array, Array] | None:
    """Return ``(1 - e) P - (1 - d) Q`` and ``e - d`` if both sets are contaminations.

    Their distance is then the greatest ordinary norm of the first with the second added to it at
    one outcome.
    """
    first, second = s._as_contamination(), t._as_contamination()
    if first is None or second is None:
        return None
    (p, e), (q, d) = first, second
    return (1 - e)[:, None] * p - (1 - d)[:, None] * q, e - d


class TotalVariation(Family):
    """The indicators of all events."""

    def _distance(self, s: CredalSet, t: CredalSet) -> Array:
        def distance(s: CredalSet, t: CredalSet) -> Array:
            if (gap := contamination_gap(s, t)) is not None:
                signed, extra = gap
                added = row_maxima(abs(signed + extra[:, None]) - abs(signed))
                return (row_sums(abs(signed)) + added) / 2
            for first, second in (s, t), (t, s):
                if (closed_form := first._total_variation(second)) is not None:
                    return closed_form
            return events.from_tables(
                lambda ours, theirs: row_maxima(abs(ours - theirs)),
                s,
                t,
                work="iipm between these kinds of set",
                instead="iipm with functions=numpy.eye(K), or any other events, is a lower bound.",
            )

        return by_rows(distance, s, t)

    def _imprecision(self, s: CredalSet) -> Array:
        return by_rows(lambda rows: rows._mmi(), s)


class Finite(Family):
    """The rows of a matrix (functions, outcomes)."""

    def __init__(self, functions: ArrayLike) -> None:
        values = require_outcome_axis(as_finite(functions, "functions"), "functions")
        self.functions = values[None] if values.ndim == 1 else values
        if self.functions.ndim > 2 or self.functions.shape[0] == 0:
            raise InputError(
                f"functions has shape {tuple(values.shape)}, not (functions, outcomes). For one "
                "function in each row, subtract two calls of choquet."
            )
        self.count = values.shape[-1]

    def _widest(self, gap: Callable[..., Array], *sets: CredalSet) -> Array:
        widest = None
        for position in range(self.functions.shape[0]):
            gaps = abs(by_rows(gap, *sets, self.functions[position]))
            widest = gaps if widest is None else namespace(gaps).maximum(widest, gaps)
        return widest

    def _distance(self, s: CredalSet, t: CredalSet) -> Array:
        return self._widest(lambda s, t, f: s._upper_choquet(-f) - t._upper_choquet(-f), s, t)

    def _imprecision(self, s: CredalSet) -> Array:
        return self._widest(lambda s, f: s._upper_choquet(f) + s._upper_choquet(-f), s)


class Ball(Family):
    """The unit ball of a norm on functions. Computed on the CPU.

    The Choquet integral is linear in the functions that share an order, so each order is a convex
    program. Orders are tried from the highest bound down, until no bound beats the best so far.
    """

    count: int

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.count} outcomes)"

    def _spans(self) -> np.ndarray:
        """Return the greatest ``f(x) - f(y)`` for each pair of outcomes."""
        raise NotImplementedError

    def _farthest(self, signed: np.ndarray, extra: np.ndarray) -> np.ndarray:
        """Return each row's greatest ``signed @ f + extra * f(x)`` over all f and outcomes x."""
        raise NotImplementedError

    def _best_of_orders(self, orders: np.ndarray, gains: np.ndarray) -> float:
        """Return the greatest ``gains @ (steps of f down the order)`` over orders and functions."""
        raise NotImplementedError

    def _distance(self, s: CredalSet, t: CredalSet) -> Array:
        def distance(s: CredalSet, t: CredalSet) -> np.ndarray:
            if (gap := contamination_gap(s, t)) is not None:
                return self._farthest(*gap)
            return self._search(lambda first, second: [first - second, second - first], s, t)

        return by_rows(distance, s, t, cpu=True)

    def _imprecision(self, s: CredalSet) -> Array:
        def imprecision(s: CredalSet) -> np.ndarray:
            if (contamination := s._as_contamination()) is not None:
                return contamination[1] * self._spans().max()
            return self._search(lambda table: [events.conjugate(table) - table], s)

        return by_rows(imprecision, s, cpu=True)

    def _search(self, differences: Callable[..., list[np.ndarray]], *sets: CredalSet) -> np.ndarray:
        """Return the greatest Choquet integral against any of the tables that are differences."""
        require_few(
            self.count,
            MOST_OUTCOMES_FOR_ORDERS,
            f"The {type(self).__name__} family, on sets other than contaminations,",
            "functions='total_variation', or a matrix of chosen functions, works at larger sizes.",
        )
        orders = np.array(list(permutations(range(self.count))))
        chains = np.cumsum(1 << orders, axis=1)[:, :-1]
        spans, inside = self._spans(), events.all_events(self.count)
        across = np.where(inside[:, :, None] & ~inside[:, None, :], spans, np.inf).min(axis=(1, 2))
        steps, height = across[chains], spans[orders[:, :1], orders[:, -1:]]
        best, rounding = np.zeros(len(sets[0])), 1e-15 * spans.max()
        for row, tables in enumerate(zip(*[s._lower_table() for s in sets], strict=True)):
            for table in differences(*tables):
                gains = table[chains]
                bounds = _knapsack(gains, steps, height)
                queue = np.argsort(-bounds)
                while len(queue := queue[bounds[queue] > best[row] * (1 + 1e-12) + rounding]):
                    block, queue = queue[:32], queue[32:]
                    best[row] = max(best[row], self._best_of_orders(orders[block], gains[block]))
        return best


def _knapsack(gains: np.ndarray, steps: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Bound an order's program by limiting only each step of f and the sum of all steps."""
    order = np.argsort(-gains, axis=1)
    taken = np.minimum(cumulative(steps, order), height)
    return row_sums(np.maximum(take(gains, order), 0) * (taken - shifted(taken)))
