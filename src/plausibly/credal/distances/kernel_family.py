"""The Gaussian kernel, and the unit ball of any kernel as a family of test functions."""

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import index_of
from plausibly._inputs.parameters import check_positive
from plausibly.credal.basics.last_axis import row_dot
from plausibly.credal.basics.validation import as_points, as_symmetric
from plausibly.credal.distances.function_families import Ball
from plausibly.credal.solvers.programs import least_norm


def choose_bandwidth(points: np.ndarray, bandwidth: float | None) -> float:
    """Return the bandwidth; by default the median distance between distinct points.

    The median is taken over at most 1,000 points, evenly spaced in the order given.
    """
    if bandwidth is not None:
        return check_positive(bandwidth, "bandwidth")
    from scipy.spatial.distance import pdist

    distances = pdist(points[:: -(-len(points) // 1000)])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def gaussian(first: np.ndarray, second: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return ``exp(-|x - y|^2 / (2 bandwidth^2))`` for all pairs."""
    from scipy.spatial.distance import cdist

    return np.exp(cdist(first, second, "sqeuclidean") / (-2 * bandwidth**2))


def embedding(at: np.ndarray, points: np.ndarray, weights: Array, bandwidth: float) -> np.ndarray:
    """Return ``gaussian(at, points) @ weights`` without holding the whole matrix."""
    return map_rows(
        lambda part: gaussian(part, points, bandwidth) @ weights, at, row_cells=len(points)
    )


def features(gram: np.ndarray) -> np.ndarray:
    """Return rows whose inner products are the entries of a Gram matrix."""
    values, vectors = np.linalg.eigh(gram)
    return vectors * np.sqrt(np.maximum(values, 0))


class Kernel(Ball):
    """The functions of norm at most 1 under a kernel. Between two distributions this is the MMD.

    Parameters
    ----------
    points
        Where the outcomes lie, for the kernel ``exp(-|x - y|^2 / (2 bandwidth^2))``.
    bandwidth
        By default the median distance between the points.
    gram
        Instead of points, the positive semidefinite matrix of any kernel on the outcomes.

    Examples
    --------
    >>> print(plausibly.credal.iipm([1, 0], [0, 1], functions=Kernel(gram=2 * np.eye(2))))
    2.0
    """

    def __init__(
        self,
        points: ArrayLike | None = None,
        *,
        bandwidth: float | None = None,
        gram: ArrayLike | None = None,
    ) -> None:
        if (points is None) == (gram is None) or (gram is not None and bandwidth is not None):
            raise InputError("Pass either the outcomes' points and a bandwidth, or gram=.")
        self._index = index_of(points if gram is None else gram)
        if gram is None:
            self._points = as_points(points, "points")
            self.bandwidth = choose_bandwidth(self._points, bandwidth)
            self._diagonal = np.ones(len(self._points))
        else:
            self._gram = as_symmetric(gram, "gram")
            least, greatest = np.linalg.eigvalsh(self._gram)[[0, -1]]
            if least < -1e-6 * greatest:
                raise InputError(
                    f"gram has the eigenvalue {least:.6g}, so it is not the matrix of a kernel. "
                    "For distances, use Kantorovich or Dudley."
                )
            self._diagonal = np.diag(self._gram)
        self.count, self._is_gaussian = len(self._diagonal), gram is None

    @lazy
    def _gram(self) -> np.ndarray:
        return gaussian(self._points, self._points, self.bandwidth)

    @lazy
    def _features(self) -> np.ndarray:
        return features(self._gram)

    def _spans(self) -> np.ndarray:
        return np.sqrt(np.maximum(self._diagonal[:, None] + self._diagonal - 2 * self._gram, 0))

    def _farthest(self, signed: np.ndarray, extra: np.ndarray) -> np.ndarray:
        if self._is_gaussian and self.count > 2000:
            mean = embedding(self._points, self._points, signed.T, self.bandwidth).T
        else:
            mean = signed @ self._gram
        added = extra[:, None] * (2 * mean + extra[:, None] * self._diagonal)
        return np.sqrt(np.maximum(row_dot(signed, mean) + added.max(axis=1), 0))

    def _best_of_orders(self, orders: np.ndarray, gains: np.ndarray) -> float:
        """By duality, each order's value is the least norm once gains may be raised at will."""
        steps = -np.diff(self._features[orders], axis=1)
        scale = np.abs(steps).max()
        norms = [
            np.linalg.norm(least_norm((gain @ step)[None], step)[1])
            for gain, step in zip(gains, steps / scale, strict=True)
        ]
        return float(scale * max(norms))
