"""From a noisy histogram to p-values that are valid at every level."""

import numpy as np


def noise_terms(bins: int) -> int:
    """Return the most counts that any of `tail_counts` adds up."""
    return bins // 2


def tail_counts(counts: np.ndarray, rows: int) -> np.ndarray:
    """Estimate the rows in each bin or above, from whichever end of the histogram is nearer.

    >>> tail_counts(np.array([52, 31, -2, 14]), 99)
    array([99, 47, 12, 14])
    """
    from_top = np.cumsum(counts[::-1])[::-1]
    from_bottom = rows - (np.cumsum(counts) - counts)
    middle = len(counts) - noise_terms(len(counts))
    return np.concatenate([from_bottom[:middle], from_top[middle:]])


def tail_bounds(counts: np.ndarray, rows: int, shortfall: float) -> np.ndarray:
    """Return ``min(N, max(0, T_j for j >= b) + shortfall)`` for each bin b, from the tail counts T.

    With c new rows, ``p = (c + bound) / (c + N)`` is valid on average over the noise. Of the N + c
    scores, the u-th strangest has at least u in its bin or above, and noise Z lowers that count. So
    at most ``t + sum_j P(Z <= -j)`` of them have ``c + T <= t``, and that sum is the shortfall.
    """
    largest = np.maximum.accumulate(tail_counts(counts, rows)[::-1])[::-1]
    return np.minimum(rows, np.maximum(largest, 0) + shortfall)
