"""Tables with a value for each of the 2^K events. Bit y of a position says if y is in the event."""

from collections.abc import Callable
from decimal import Context, Decimal, localcontext
from functools import cache
from math import comb

import numpy as np

from plausibly._arrays.libraries import Array, namespace
from plausibly.credal.basics.batch import SetBatch, by_rows
from plausibly.credal.basics.last_axis import constant, information, row_dot
from plausibly.credal.basics.validation import require_few

MOST_OUTCOMES = 20
"""The most outcomes whose events are ever enumerated."""


def outcome_count(table: Array) -> int:
    """Return K for a table of 2^K values."""
    return int(table.shape[-1]).bit_length() - 1


def masks(events: np.ndarray, count: int) -> np.ndarray:
    """Return the boolean masks of events given by their positions."""
    return (events[..., None] >> np.arange(count)) & 1 == 1


def all_events(count: int) -> np.ndarray:
    """Return the masks of all events, in the order of a table."""
    return masks(np.arange(2**count), count)


def over_subsets(values: Array, combine: Callable[[Array, Array], Array]) -> Array:
    """Return the table of each event's values, combined starting from 0.

    >>> over_subsets(np.array([1, 10]), np.add)
    array([ 0,  1, 10, 11])
    """
    xp = namespace(values)
    table = xp.zeros_like(values[..., :1])
    for outcome in range(values.shape[-1]):
        table = xp.concat([table, combine(table, values[..., outcome : outcome + 1])], axis=-1)
    return table


def subset_sums(values: Array) -> Array:
    """Return the table of each event's sum."""
    return over_subsets(values, namespace(values).add)


def conjugate(table: Array) -> Array:
    """Return the table of ``1 - v(complement)``."""
    return 1 - namespace(table).flip(table, axis=-1)


def widest_gap(table: Array) -> Array:
    """Return the most by which an upper probability exceeds the lower."""
    return namespace(table).max(conjugate(table) - table, axis=-1)


def without_and_with(table: Array, outcome: int) -> tuple[Array, Array]:
    """Split rows of tables into the events that lack an outcome, and those with it added."""
    rows, size = table.shape
    pairs = namespace(table).reshape(table, (rows, size >> (outcome + 1), 2, 1 << outcome))
    return pairs[:, :, 0, :], pairs[:, :, 1, :]


def subset_transform(table: Array, sign: int) -> Array:
    """Sum over subsets (sign 1), or invert that by the fast Möbius transform (sign -1)."""
    xp = namespace(table)
    for outcome in range(outcome_count(table)):
        without, added = without_and_with(table, outcome)
        table = xp.reshape(xp.stack([without, added + sign * without], axis=2), table.shape)
    return table


def from_tables(function: Callable[..., Array], *sets: SetBatch, work: str, instead: str) -> Array:
    """Apply a function to the sets' tables of lower probabilities, a few rows at a time."""
    count = len(sets[0].outcomes)
    require_few(count, MOST_OUTCOMES, work, instead)
    return by_rows(
        lambda *parts: function(*[part._lower_table() for part in parts]), *sets, cells=4 << count
    )


@cache
def _hartley_weights(count: int) -> np.ndarray:
    """Return the weight of lo(A) for each size of A: an alternating sum that floats would ruin."""
    with localcontext(Context(prec=50)):
        logs = [Decimal(max(size, 1)).ln() / Decimal(2).ln() for size in range(count + 1)]
        weights = [
            sum((-1) ** j * comb(count - size, j) * logs[size + j] for j in range(count - size + 1))
            for size in range(count + 1)
        ]
    return np.array(weights, float)[np.bitwise_count(np.arange(2**count))]


def hartley(table: Array) -> Array:
    """Return ``sum m(A) log2 |A|`` over the Möbius masses m of the table.

    The transform is linear, so it is applied once to ``log2 |A|`` and not to every row.
    """
    count = outcome_count(table)
    if type(table) is np.ndarray:
        return row_dot(table.astype(float, copy=False), _hartley_weights(count))
    # Compilers trace the transform itself, but not decimal arithmetic.
    sizes = subset_sums(constant(np.ones(count), table))
    xp = namespace(table)
    return row_dot(subset_transform(table, -1), xp.log2(sizes.clip(min=1)))


def smallest_event(table: np.ndarray, level: float) -> np.ndarray:
    """Return the mask of the smallest event that reaches the level; then the likeliest."""
    count = outcome_count(table)
    sizes = np.bitwise_count(np.arange(2**count))
    reached = (table >= level) | (sizes == count)
    cost = np.where(reached & (sizes > 0), 2.0 * sizes - table, np.inf)
    return masks(cost.argmin(axis=1), count)


def least_chain_entropy(table: np.ndarray) -> np.ndarray:
    """Return the least entropy of a table's increments along any chain, as a shortest path."""
    count = outcome_count(table)
    sizes = np.bitwise_count(np.arange(2**count))
    least = np.full(table.shape, np.inf)
    least[:, 0] = 0
    for size in range(count):
        level = np.flatnonzero(sizes == size)
        for bit in 1 << np.arange(count):
            start = level[level & bit == 0]
            path = least[:, start] + information(table[:, start + bit] - table[:, start])
            least[:, start + bit] = np.minimum(least[:, start + bit], path)
    return least[:, -1]


def dominates(inner: SetBatch, outer: SetBatch, tolerance: float) -> np.ndarray:
    """Return whether no event has a smaller lower probability in the inner set."""
    return from_tables(
        lambda ours, theirs: (ours >= theirs - tolerance).all(axis=1),
        inner,
        outer,
        work="Comparing these sets",
        instead="Inclusion in to_intervals() is cheap, and necessary.",
    )
