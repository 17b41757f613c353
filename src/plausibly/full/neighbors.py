"""Nearest-neighbour classification: a new row changes only the scores of rows that it is near."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from plausibly._arrays.chunks import CHUNK_CELLS, map_rows
from plausibly._inputs.parameters import check_count
from plausibly.full.distance_classifier import LARGE_CHUNKS, Bag, DistanceClassifier, count_at_least
from plausibly.full.ties import TOLERANCE


def neighbor_ratio(same: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the mean distance to the own class over the mean distance to the other classes.

    The last axis lists distances, with infinity for a neighbour that does not exist. A row alone
    in its class scores infinity, a row with no other class 0, and 0 / 0 counts as 1.

    >>> neighbor_ratio(np.array([1.0, np.inf]), np.array([1.0, 3.0]))
    array(0.5)
    """
    near, far = _mean_distance(same), _mean_distance(other)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(near == far, 1.0, near / far)


def _mean_distance(distances: np.ndarray) -> np.ndarray:
    if distances.shape[-1] == 1:
        return distances[..., 0]
    exists = distances < np.inf
    count = exists.sum(axis=-1)
    return np.where(count, distances.sum(axis=-1, where=exists) / np.maximum(count, 1), np.inf)


def nearest_by_class(distances: np.ndarray, bag: Bag, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the k smallest distances within and outside each class, as (rows, classes, k)."""
    rows, classes = len(distances), len(bag.edges) - 1
    if k == 1:
        within = np.minimum.reduceat(distances, bag.edges[:-1], axis=1)[..., None]
    else:
        within = np.full((rows, classes, k), np.inf)
        for label, members in enumerate(bag.members):
            block = distances[:, members]
            kept = min(k, block.shape[1])
            within[:, label, :kept] = np.sort(np.partition(block, kept - 1)[:, :kept])
    # Leaving a class out removes at most k of the 2k nearest.
    pooled = within.reshape(rows, classes * k)
    nearest = np.argsort(pooled)[:, None, : 2 * k]
    excluded = nearest // k == np.arange(classes)[:, None]
    outside = np.where(excluded, np.inf, np.take_along_axis(pooled[:, None], nearest, axis=-1))
    return within, np.sort(outside)[..., :k]


def _with_neighbor(nearest: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Let a new neighbour displace the farthest in each sorted list, if it is nearer."""
    return np.column_stack([nearest[:, :-1], np.minimum(nearest[:, -1], distances)])


@dataclass(eq=False, repr=False)
class NearestNeighbors(DistanceClassifier):
    """Exact full conformal classification by the k nearest neighbours.

    The score of a row is its mean Euclidean distance to the k nearest rows of its class, divided by
    that to the k nearest rows of other classes. Under exchangeability the region at alpha misses
    at most that share of rows. `fit` measures n² distances, and each new row n more.

    Parameters
    ----------
    k
        The number of neighbours. Where a class has fewer, all of them are used.
    embedding
        A function from a batch of rows to their vectors, not fitted on these rows.
    classes
        Every label that can occur. By default those seen and, if one is seen only once, `UNSEEN`.

    Examples
    --------
    >>> model = NearestNeighbors().fit([0, 1, 2, 10, 11, 12], list("aaabbb"))
    >>> model.predict_credal([1.5, 11.5]).sets(0.2)
    [['a'], ['b']]
    """

    k: int = 1

    _detects_novelty = False

    def _fit(self, bag: Bag) -> None:
        n = len(bag.points)
        k = min(check_count(self.k, "k", 1), n)

        def neighbors(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            distances, each = cdist(bag.points[rows], bag.points), np.arange(len(rows))
            distances[each, rows] = np.inf
            within, outside = nearest_by_class(distances, bag, k)
            return within[each, bag.labels[rows]], outside[each, bag.labels[rows]]

        self._bag, self._row_cells = bag, n // LARGE_CHUNKS + len(bag.edges) * k
        self._same, self._other = map_rows(neighbors, np.arange(n), row_cells=self._row_cells)
        self._scores = neighbor_ratio(self._same, self._other)
        self._sorted_scores = np.sort(self._scores)
        self._neighbor_radius = np.maximum(self._same[:, -1], self._other[:, -1])

    def _compare(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return map_rows(self._compare_chunk, points, row_cells=self._row_cells)

    def _compare_chunk(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        bag, k = self._bag, self._same.shape[1]
        distances = cdist(points, bag.points)
        scores = neighbor_ratio(*nearest_by_class(distances, bag, k))
        thresholds = scores * (1 - TOLERANCE)
        counts = count_at_least(self._sorted_scores, thresholds)

        # Correct the counts for the training rows that gain the new row as a neighbour.
        pairs = np.flatnonzero(distances < self._neighbor_radius)
        step = max(1, CHUNK_CELLS // (scores.shape[1] + k))
        for start in range(0, len(pairs), step):
            new, old = np.divmod(pairs[start : start + step], len(bag.points))
            same, other, distance = self._same[old], self._other[old], distances[new, old]
            as_friend = neighbor_ratio(_with_neighbor(same, distance), other)
            as_stranger = neighbor_ratio(same, _with_neighbor(other, distance))
            bars, own = thresholds[new], (np.arange(len(new)), bag.labels[old])
            after = as_stranger[:, None] >= bars
            after[own] = as_friend >= bars[own]
            change = after.view(np.int8) - (self._scores[old, None] >= bars)
            rows, firsts = np.unique(new, return_index=True)
            counts[rows] += np.add.reduceat(change, firsts, dtype=np.intp)
        return counts, scores
