"""The one rule that turns the level alpha into a rank."""

from math import ceil

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._inputs.numbers import LEVEL_TOLERANCE


def allowed_misses(n: Array, alpha: float | np.ndarray) -> Array:
    """Return floor(alpha (n + 1)): an outcome is in the region if (n + 1) p exceeds it.

    >>> int(allowed_misses(19, 1 - 0.9))
    2
    """
    size = np.asarray(n, dtype=np.int64)
    misses = np.floor((alpha + LEVEL_TOLERANCE) * (size + 1).astype(np.float64))
    return np.minimum(misses.astype(np.int64), size)


def threshold_rank(n: Array, alpha: float) -> Array:
    """Return k = n + 1 - floor(alpha (n + 1)). Under exchangeability, P(S <= S_(k)) >= 1 - alpha.

    The rank n + 1 stands for infinity.

    >>> int(threshold_rank(19, 0.1))
    18
    """
    return n + 1 - allowed_misses(n, alpha)


def rows_needed(alpha: float) -> int:
    """Return the fewest calibration rows with which a region can leave anything out.

    >>> rows_needed(0.1)
    9
    """
    return ceil(1 / (alpha + LEVEL_TOLERANCE)) - 1
