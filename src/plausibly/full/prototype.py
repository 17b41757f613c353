"""The distance to a prototype under an embedding: Example 1 of Caprio's paper."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.chunks import CHUNK_CELLS, for_chunks, map_rows
from plausibly._arrays.libraries import Array, home_of
from plausibly.full.distance_classifier import Bag, DistanceClassifier, count_at_least
from plausibly.full.features import Embedding
from plausibly.full.ties import TOLERANCE, magnitude


@dataclass(frozen=True)
class Cluster:
    """The rows of one class, as offsets from their mean in order of length."""

    center: np.ndarray
    offsets: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> "Cluster":
        # Averaging offsets from one row keeps a large common part out of the sum.
        center = points[0] + (points - points[0]).mean(axis=0)
        lengths = np.linalg.norm(points - center, axis=1)
        order = np.argsort(lengths)
        return cls(center, points[order] - center, lengths[order])

    def distances_alone(self) -> np.ndarray:
        """Return each row's distance to the mean of the others, or infinity if there are none."""
        n = len(self.lengths)
        return self.lengths * (n / (n - 1)) if n > 1 else np.array([np.inf])

    def count_after_joining(
        self, points: np.ndarray, distances: np.ndarray, thresholds: np.ndarray
    ) -> np.ndarray:
        """Count the rows whose distance reaches the threshold once a point has joined them.

        With d the point's offset, that distance is ``|(n + 1) offset - d| / n``. The triangle
        inequality decides all rows but those whose length is within ``|d| / (n + 1)`` of a tie.
        """
        n = len(self.lengths)
        slack = distances * (1 + n * TOLERANCE)
        first = np.searchsorted(self.lengths, (n * thresholds - slack) / (n + 1))
        last = np.searchsorted(self.lengths, (n * thresholds + slack) / (n + 1))
        counts = n - last
        doubtful = np.flatnonzero(first < last)
        doubtful = doubtful[np.argsort(first[doubtful])]

        def settle(chunk: slice) -> None:
            rows = doubtful[chunk]
            window = slice(first[rows].min(), last[rows].max())
            # Near a tie all three terms are of the size of their sum, so nothing cancels.
            squares = (-2 * (n + 1) * (points[rows] - self.center)) @ self.offsets[window].T
            squares += ((n + 1) * self.lengths[window]) ** 2
            bars = (n * thresholds[rows]) ** 2 - distances[rows] ** 2
            reached = (squares >= bars[:, None]) | (thresholds[rows, None] <= 0)
            counts[rows] = n - window.stop + np.count_nonzero(reached, axis=1)

        if doubtful.size:
            for_chunks(settle, doubtful.size, min(n, CHUNK_CELLS // 64))
        return counts


@dataclass(eq=False, repr=False)
class Prototype(DistanceClassifier):
    """Exact full conformal prediction by the distance to a mean embedding.

    The score is ``|phi(x) - mean of phi over the other rows of its class|²``, and infinite for a
    row alone in its class. Without labels, `p_values` detects novelty: for a row exchangeable with
    the training rows, ``P(p <= alpha) <= alpha``. With labels it classifies from a few examples.

    Parameters
    ----------
    embedding
        phi: a function from a batch of rows to their vectors, not fitted on these rows.
    classes
        Every label that can occur. By default those seen and, if one is seen only once, `UNSEEN`.

    Examples
    --------
    >>> Prototype().fit([0.3, 0.4, 0.6, 0.7]).p_values([0, 0.35, 0.5, 1])
    array([0.2, 0.8, 1. , 0.2])
    """

    embedding: Embedding | None = None

    def _fit(self, bag: Bag) -> None:
        self._clusters = [Cluster.of(bag.points[members]) for members in bag.members]
        self._alone = [cluster.distances_alone() for cluster in self._clusters]
        self._sorted_scores = np.sort(np.concatenate(self._alone))
        self.prototypes_ = np.stack([cluster.center for cluster in self._clusters])
        lengths = np.concatenate([cluster.lengths for cluster in self._clusters])
        self._tolerance = TOLERANCE * magnitude(lengths, self.prototypes_)
        self._radius = float(np.sqrt(np.mean(lengths**2))) or 1.0

    def _distances(self, points: np.ndarray) -> np.ndarray:
        return map_rows(lambda rows: cdist(rows, self.prototypes_), points)

    def _compare(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances = self._distances(points)
        thresholds = distances * (1 - TOLERANCE) - self._tolerance
        counts = count_at_least(self._sorted_scores, thresholds)
        for label, (cluster, alone) in enumerate(zip(self._clusters, self._alone, strict=True)):
            bars = thresholds[:, label]
            counts[:, label] += cluster.count_after_joining(points, distances[:, label], bars)
            counts[:, label] -= count_at_least(alone, bars)
        return counts, distances**2

    def scale(self, X: ArrayLike) -> Array:
        """Return ``1 + distance to the nearest prototype / the training rows' RMS distance``.

        As the ``scale`` of `plausibly.calibrate_regression` it widens intervals away from the data.
        Fit the prototype on the model's training rows, not on the calibration rows.

        >>> Prototype().fit([-1, 1]).scale([0, 3])
        array([1., 4.])
        """
        check_is_fitted(self)
        nearest = self._distances(self._reader(X)).min(axis=1)
        return home_of(X).put(1 + nearest / self._radius)
