"""Points in Euclidean space, and the Gaussian kernel on them."""

from typing import Any

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_finite
from plausibly.credal.basics.named_outcomes import readable


def as_points(values: Any, name: str, dimensions: int | None = None) -> np.ndarray:
    """Return numbers or rows of coordinates as a matrix (points, dimensions)."""
    given = to_numpy(as_finite(readable(values), name)).astype(float)
    points = given[:, None] if given.ndim == 1 else given
    if points.ndim != 2 or points.size == 0 or dimensions not in (None, points.shape[1]):
        raise InputError(
            f"{name} has shape {given.shape}, but must be (points, {dimensions or 'dimensions'}) "
            "with at least one point, or (points,) on a line."
        )
    return points


def choose_bandwidth(points: np.ndarray, bandwidth: float | None) -> float:
    """Return the bandwidth; by default the median distance between distinct points.

    The median is taken over at most 1,000 points, evenly spaced in the order given.
    """
    if bandwidth is not None:
        if not 0 < bandwidth < np.inf:
            raise InputError(f"bandwidth={bandwidth} must be a positive, finite distance.")
        return float(bandwidth)
    from scipy.spatial.distance import pdist

    distances = pdist(points[:: -(-len(points) // 1000)])
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def gram(first: np.ndarray, second: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return ``exp(-|x - y|^2 / (2 bandwidth^2))`` for all pairs."""
    from scipy.spatial.distance import cdist

    return np.exp(cdist(first, second, "sqeuclidean") / (-2 * bandwidth**2))


def embedding(at: np.ndarray, points: np.ndarray, weights: Any, bandwidth: float) -> np.ndarray:
    """Return ``gram(at, points) @ weights`` without holding the whole matrix."""
    return map_rows(lambda part: gram(part, points, bandwidth) @ weights, at, row_cells=len(points))
