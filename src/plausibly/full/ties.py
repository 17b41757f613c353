"""Keeping ties that rounding or the order of the rows would break.

The guarantee of full conformal prediction rests on treating all n + 1 rows alike. A tie that is
lost because two sums ran in different orders lowers a p-value, and can do so every time.
"""

from collections.abc import Iterable

import numpy as np

from plausibly._inputs.errors import InputError

TOLERANCE = 1e-12
"""Scores are tied if they differ by this share of the magnitudes they are computed from."""


def content_ranks(rows: Iterable[object]) -> np.ndarray:
    """Rank rows by their content alone, so that a bag is listed in one order however it arrived.

    >>> content_ranks([("b", 1.0), ("a", None), ("b", 1.0)])
    array([1, 0, 1])
    """
    return np.unique(np.array(list(map(repr, rows)), dtype=object), return_inverse=True)[1]


def magnitude(deviations: np.ndarray, center: np.ndarray | float) -> float:
    """Return the size of centered data, of which `TOLERANCE` is a share.

    An offset common to all rows cancels, so it adds only its last few bits.
    """
    return float(np.abs(deviations).max(initial=0) + 1e-3 * np.abs(center).max(initial=0))


def solver_tolerance(condition: float, remedy: str) -> float:
    """Return `TOLERANCE`, or more where a linear system of this condition number rounds more."""
    if not condition < 1e12:
        raise InputError(
            f"The fit is not determined by the rows (condition number {condition:.2g}, above "
            f"1e+12). {remedy}, or drop features that are collinear with others."
        )
    return max(TOLERANCE, 1e-15 * float(condition))


def count_as_strange(scores: np.ndarray, own: int, tolerance: float | None = None) -> int:
    """Count the scores that reach ``scores[own] - tolerance``, that one included.

    The default tolerance is `TOLERANCE` times the own or the median score, whichever is larger.

    >>> count_as_strange(np.array([0.3, 0.0, 0.1 + 0.2]), 2)
    2
    """
    if not np.isfinite(scores[own]):
        tolerance = 0
    elif tolerance is None:
        typical = np.median(np.abs(scores[np.isfinite(scores)]))
        tolerance = TOLERANCE * max(abs(scores[own]), typical)
    return int(np.count_nonzero(scores >= scores[own] - tolerance))
