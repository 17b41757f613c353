"""Bins of rows with like scores, and the confidence interval of a share within one."""

import numpy as np

from plausibly._arrays.lookup import count_below
from plausibly.credal.bounds import Bounds
from plausibly.probabilities.steps import Pieces


def equal_bins(scores: np.ndarray, count: int | None = None) -> np.ndarray:
    """Return cuts between bins of equal count that split no ties: ``round(n^(1/3))`` by default.

    A score belongs to the first bin whose cut it does not exceed.

    >>> equal_bins(np.array([1.0, 2, 2, 2, 2, 4, 5, 6]))
    array([3.])
    """
    ranked = np.sort(scores)
    count = min(len(ranked), round(len(ranked) ** (1 / 3)) if count is None else count)
    last = ranked[len(ranked) * np.arange(1, count) // max(count, 1) - 1]
    # Ties that reach the end form the last bin, and leave the rows before them one of their own.
    ends = np.where(
        last < ranked[-1:], ranked.searchsorted(last, "right"), ranked.searchsorted(last)
    )
    ends = np.unique(ends[ends > 0])
    below, above = ranked[ends - 1], ranked[ends]
    return np.minimum(below + (above - below) / 2, np.nextafter(above, -np.inf))


def bin_pieces(scores: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> Pieces:
    """Return the cuts of `equal_bins`, and the number of hits and of misses in each bin.

    Weighted rows count as Kish's effective number of rows, or as their sum if that is less.
    """
    cuts = equal_bins(scores)
    bins = count_below(cuts, scores)
    parts = weights * hits, weights * ~hits, weights**2
    right, wrong, squares = (np.bincount(bins, part, len(cuts) + 1) for part in parts)
    deflation = np.divide(right + wrong, squares, np.ones(len(squares)), where=squares > 0)
    return cuts, np.stack([right, wrong], axis=1) * np.minimum(deflation, 1)[:, None]


def clopper_pearson(hits: np.ndarray, misses: np.ndarray, alpha: float) -> Bounds:
    """Return the interval that holds a binomial chance with probability at least ``1 - alpha``.

    >>> np.round(clopper_pearson(np.array(18), np.array(2), 0.1), 6)
    array([0.717381, 0.981935])
    """
    from scipy.special import betaincinv

    def least(hits: np.ndarray, misses: np.ndarray) -> np.ndarray:
        return np.where(
            hits > 0, betaincinv(np.where(hits > 0, hits, 1), misses + 1, alpha / 2), 0.0
        )

    return Bounds(least(hits, misses), 1 - least(misses, hits))
