"""Kernel density: a new row adds one term to each sum of its class."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from plausibly._arrays.chunks import map_rows
from plausibly._inputs.parameters import check_positive
from plausibly.full.distance_classifier import Bag, DistanceClassifier, count_at_least
from plausibly.full.ties import TOLERANCE

NEGLIGIBLE = -700.0
"""Exponents stop here, above the subnormal numbers on which ``exp`` is slow."""


def log_kernel(points: np.ndarray, members: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return ``-|x - x'|² / (2 bandwidth²)`` for every pair."""
    exponents = cdist(points, members, "sqeuclidean")
    exponents *= -0.5 / bandwidth**2
    return exponents


def _log_sum(exponents: np.ndarray) -> np.ndarray:
    """Return each row's log of the sum of exponentials, overwriting the table."""
    largest = exponents.max(axis=1)
    exponents -= np.where(largest > -np.inf, largest, 0)[:, None]
    np.exp(np.maximum(exponents, NEGLIGIBLE, out=exponents), out=exponents)
    return largest + np.log(exponents.sum(axis=1))


def _scores_alone(members: np.ndarray, bandwidth: float) -> np.ndarray:
    def scores(rows: np.ndarray) -> np.ndarray:
        exponents = log_kernel(members[rows], members, bandwidth)
        exponents[np.arange(len(rows)), rows] = -np.inf
        return -_log_sum(exponents)

    return map_rows(scores, np.arange(len(members)), row_cells=len(members))


def _join_class(
    members: np.ndarray, alone: np.ndarray, bandwidth: float, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's score, and how many members reach it only while the point is away."""
    exponents = log_kernel(points, members, bandwidth)
    scores = -_log_sum(exponents.copy())
    bars = _threshold(scores)
    # A member keeps its place if exp(-alone) + exp(exponent) <= exp(-bar). That holds for sure
    # where both terms are below half of the bound, which leaves few sums to form.
    half = bars[:, None] + np.log(2)
    doubtful = (alone >= bars[:, None]) & ((alone < half) | (exponents > -half))
    new, old = np.divmod(np.flatnonzero(doubtful), len(members))
    falls = np.exp(bars[new] - alone[old]) + np.exp(bars[new] + exponents[new, old]) > 1
    return scores, np.bincount(new[falls], minlength=len(points))


def _threshold(scores: np.ndarray) -> np.ndarray:
    return scores - TOLERANCE * (1 + np.abs(scores))


@dataclass(eq=False, repr=False)
class KernelDensity(DistanceClassifier):
    """Exact full conformal prediction by a Gaussian kernel density estimate.

    The score is ``-log sum exp(-|x - x'|² / (2 bandwidth²))`` over the other rows x' of the class.
    Without labels, `p_values` detects novelty in data of any shape: for a row exchangeable with the
    training rows, ``P(p <= alpha) <= alpha``. `fit` measures n² distances, each new row n more.

    Parameters
    ----------
    bandwidth
        In the units of the features. Choosing it from these rows voids the guarantee.
    embedding
        A function from a batch of rows to their vectors, not fitted on these rows.
    classes
        Every label that can occur. By default those seen and, if one is seen only once, `UNSEEN`.

    Examples
    --------
    >>> KernelDensity(1.0).fit([-5.2, -4.8, 4.8, 5.2]).p_values([-5, 0, 5])
    array([1. , 0.2, 1. ])
    """

    bandwidth: float = 1.0

    def _fit(self, bag: Bag) -> None:
        self._bandwidth = check_positive(self.bandwidth, "bandwidth")
        self._members = [bag.points[members] for members in bag.members]
        self._alone = [_scores_alone(members, self._bandwidth) for members in self._members]
        self._sorted_scores = np.sort(np.concatenate(self._alone))

    def _compare(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        by_class = [
            map_rows(
                partial(_join_class, members, alone, self._bandwidth),
                points,
                row_cells=len(alone),
            )
            for members, alone in zip(self._members, self._alone, strict=True)
        ]
        scores, fallen = map(np.column_stack, zip(*by_class, strict=True))
        return count_at_least(self._sorted_scores, _threshold(scores)) - fallen, scores
