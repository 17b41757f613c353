"""Tests of "the risk exceeds alpha" on independent rows, and the way to combine several."""

from bisect import bisect_left
from itertools import pairwise
from math import ceil, log, log1p

import numpy as np
from numpy.typing import ArrayLike

from plausibly._inputs.numbers import LEVEL_TOLERANCE


def binomial_p_values(errors: ArrayLike, rows: ArrayLike, alpha: float) -> np.ndarray:
    """Return the chance of so few errors among so many rows, were the risk alpha.

    >>> binomial_p_values(5, 100, 0.1).round(6)
    np.float64(0.057577)
    """
    from scipy.special import bdtr

    return bdtr(errors, rows, alpha)


def allowed_errors(rows: int, alpha: float, delta: float) -> int:
    """Return the most errors with which the binomial test passes, or -1 if it cannot.

    >>> allowed_errors(21, 0.1, 0.1), allowed_errors(22, 0.1, 0.1)
    (-1, 0)
    """

    def fails(errors: int) -> bool:
        return bool(binomial_p_values(errors, rows, alpha) > delta * (1 + LEVEL_TOLERANCE))

    return bisect_left(range(rows), True, key=fails) - 1


def flawless_rows_needed(alpha: float, delta: float) -> int:
    """Return the fewest rows with which the binomial test passes, if none is an error."""
    return ceil(log(delta) / log1p(-alpha) - LEVEL_TOLERANCE)


def bets(losses: np.ndarray, alpha: float, delta: float, known_from: int = 0) -> np.ndarray:
    """Return the stake on each row: ``min(1, sqrt(2 ln(1 / delta) / (n v)))``.

    v is the variance of the earlier rows' losses. It starts from ``alpha (1 - alpha)``, the most
    that a loss of mean alpha can have, and stays there until row ``known_from``.
    """
    rows, widest = len(losses), alpha * (1 - alpha)
    counts = np.arange(1, rows + 1)
    means = (alpha + np.cumsum(losses)) / (counts + 1)
    squares = np.append(widest, (losses - means)[:-1] ** 2)[:rows]
    variances = np.where(counts > known_from, np.cumsum(squares) / counts, widest)
    return np.minimum(1, np.sqrt(2 * log(1 / delta) / (rows * variances)))


def betting_p_value(losses: np.ndarray, alpha: float, stakes: np.ndarray) -> float:
    """Return ``1 / max_k prod_(i <= k) (1 + b_i (alpha - L_i))``, for losses between 0 and 1.

    Were the risk alpha or more, the product would be a supermartingale, so this is a p-value by
    Ville's inequality. A stake may depend on earlier rows only, and the order must be random.

    >>> round(betting_p_value(np.array([0, 0, 0.5, 0]), 0.5, np.ones(4)) * 27)
    8
    """
    return float(np.exp(-np.cumsum(np.log1p(stakes * (alpha - losses))).max(initial=0)))


def shuffled(rows: int) -> np.ndarray:
    """Return an order that is the same every time, and owes nothing to how rows were sorted."""
    return np.random.default_rng(0).permutation(rows)


def fallback(p_values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return which tests pass, each at its share of delta plus the level of a pass just before.

    The chance of any false pass is at most the sum of the shares.

    >>> fallback(np.array([0.01, 0.03, 0.5, 0.03]), np.full(4, 0.02))
    array([ True,  True, False, False])
    """
    passed, level = np.zeros(len(p_values), bool), 0.0
    for start, end in pairwise([*np.flatnonzero(shares).tolist(), len(shares)]):
        level += shares[start]
        passed[start:end] = np.logical_and.accumulate(p_values[start:end] <= level)
        if not passed[end - 1]:
            level = 0.0
    return passed
