"""Extreme points of one credal set, from points that span it or from its lower probabilities."""

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly.credal.solvers.events import all_events, outcome_count
from plausibly.credal.solvers.programs import least_norm

MOST_CANDIDATES = 2**21
"""The most points held at once while the extreme points of one set are listed."""


def distinct(points: np.ndarray) -> np.ndarray:
    """Return the positions of the first of each group of points that differ only by rounding."""
    # The grid is offset so that round numbers lie inside its cells and not on their edges.
    cells = np.ascontiguousarray(np.floor(points * 1e11 + 0.381966), np.int64)
    keys = cells.view(np.dtype((np.void, cells.itemsize * cells.shape[1])))[:, 0]
    return np.sort(np.unique(keys, return_index=True)[1])


def extreme_among(points: np.ndarray) -> np.ndarray:
    """Drop every point that is a mixture of the others."""
    points = points[distinct(points)]
    kept = np.ones(len(points), bool)
    for position, point in enumerate(points):
        kept[position] = False
        others = points[kept] - point
        kept[position] = not len(others) or np.linalg.norm(least_norm(others)[1]) > 1e-10
    return points[kept]


def chain_vertices(table: np.ndarray) -> np.ndarray:
    """Return the distinct increments of a 2-monotone table along all chains of events.

    Chains that reach the same event with the same increments are merged as they grow.
    """
    count = outcome_count(table)
    events, points = np.zeros(1, int), np.zeros((1, count))
    for size in range(count):
        if len(events) * (count - size) > MOST_CANDIDATES:
            raise InputError(
                f"Listing this set's extreme points needs more than {MOST_CANDIDATES:,} points. "
                "Expectations and decisions need none, and to_intervals() is a cheap outer bound."
            )
        chain, outcome = np.nonzero((events[:, None] >> np.arange(count)) & 1 == 0)
        before, points = events[chain], points[chain]
        events = before + (1 << outcome)
        points[np.arange(len(points)), outcome] = np.maximum(table[events] - table[before], 0)
        kept = distinct(np.column_stack([points, events]))
        events, points = events[kept], points[kept]
    return points


def core_vertices(table: np.ndarray) -> np.ndarray:
    """Return the vertices of ``{p : p(A) >= table[A]}``, cutting the simplex event by event."""
    count = outcome_count(table)
    points, tight = np.eye(count), 1 - np.eye(count, dtype=np.float32)
    for event, bound in zip(all_events(count)[1:-1], table[1:-1], strict=True):
        margin = points @ event - bound
        inside, outside = np.flatnonzero(margin > 1e-12), np.flatnonzero(margin < -1e-12)
        first, second = np.nonzero(tight[inside] @ tight[outside].T >= count - 2)
        first, second = inside[first], outside[second]
        shared = tight[first] * tight[second]
        # Two vertices share an edge if no third lies on all the faces that they share.
        is_edge = (shared @ (1 - tight).T == 0).sum(axis=1) == 2
        first, second = first[is_edge], second[is_edge]
        along = (margin[first] / (margin[first] - margin[second]))[:, None]
        kept = margin >= -1e-12
        points = np.vstack([points[kept], (1 - along) * points[first] + along * points[second]])
        on_cut = np.concatenate([margin[kept] <= 1e-12, np.ones(len(first), bool)])
        tight = np.column_stack([np.vstack([tight[kept], shared[is_edge]]), on_cut])
    return points


def padded(groups: list[np.ndarray], count: int) -> np.ndarray:
    """Stack groups of points, repeating the last point of those that have fewer."""
    positions = np.arange(max(map(len, groups), default=1))
    stacked = [group[np.minimum(positions, len(group) - 1)] for group in groups]
    return np.reshape(stacked, (len(groups), len(positions), count))
