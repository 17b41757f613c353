"""Venn-Abers: isotonic regression with the new row added under each label in turn."""

from math import prod

import numpy as np

from plausibly._arrays.libraries import home_of, to_numpy
from plausibly._inputs.errors import InputError, renaming
from plausibly._inputs.flags import as_flags
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import as_numbers, require, require_shape
from plausibly._inputs.per_row import as_weights
from plausibly._inputs.types import Data
from plausibly.credal.bounds import Bounds
from plausibly.probabilities.steps import Pieces, Steps, finite


def venn_abers(scores: Data, labels: Data, new_scores: Data, weights: Data | None = None) -> Bounds:
    """Return ``(p0, p1)``, the two chances of label 1 that Venn-Abers gives each new score.

    ``p_v`` is the isotonic regression of the labels on the scores, at the new score, once that has
    been added with label v and weight 1. Equal scores are pooled. For exchangeable rows and a score
    fixed beforehand, the end that the true label t selects is calibrated: ``E[t | p_t] = p_t``, on
    average over calibration sets too. The pair is no confidence interval for a row's true chance.

    Parameters
    ----------
    scores, labels
        For each calibration row, a number that rises with the chance of label 1, and 0 or 1.
    new_scores
        Of any shape. The result has that shape, and their library and device.
    weights
        How many rows each calibration row stands for.

    Examples
    --------
    >>> venn_abers([1, 2, 2, 3, 4, 4, 5], [0, 1, 0, 0, 1, 1, 1], [1, 2, 3.5, 6])
    Bounds(lower=array([0.  , 0.25, 0.25, 0.75]), upper=array([0.4, 0.5, 1. , 1. ]))
    """
    require_same_order(index_of(scores), "scores", labels=labels, weights=weights)
    known, new = _as_scores(scores, "scores"), _as_scores(new_scores, "new_scores")
    hits = as_flags(labels, "labels")
    require_shape(hits, known.shape, "labels")
    counts = as_counts(weights, known.shape, "weights")
    steps = Steps.of([isotonic_pieces(known.ravel(), hits.ravel(), counts)])
    positions, home = steps.positions(new), home_of(new_scores)
    return Bounds(*(home.put(ends.take(positions)) for ends in steps.pairs.T))


def as_counts(weights: Data | None, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Return how many rows each row of a flattened batch stands for."""
    if weights is None:
        return np.ones(prod(shape))
    with renaming(weights=name):
        counts = to_numpy(as_weights(weights, shape)).astype(np.float64).ravel()
    if not counts.sum() < 2**53:
        raise InputError(
            f"The sum of {name} is {counts.sum():.3g}, beside which a new row's 1 is lost to "
            "rounding. Each is the number of rows that one stands for; keep the sum below 9e15."
        )
    return counts


def _as_scores(values: Data, name: str) -> np.ndarray:
    scores = to_numpy(as_numbers(values, name))
    require(scores == scores, scores, name, "A score cannot be NaN.")
    return finite(scores)


def point(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Return the one chance between the two that has the least worst regret in log loss."""
    return upper / (1 - lower + upper)


def isotonic_pieces(scores: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> Pieces:
    """Return the scores at which ``(p0, p1)`` changes, and its values."""
    distinct, codes = np.unique(scores[weights > 0], return_inverse=True)
    ones, zeros = (
        np.bincount(codes, (weights * side)[weights > 0], len(distinct)) for side in (hits, ~hits)
    )
    # By the number of distinct scores below the new one, and by the number at or below it.
    upper = _upper_ends(ones, zeros)
    lower = 1 - _upper_ends(zeros[::-1], ones[::-1])[::-1]
    just_below = np.nextafter(distinct, -np.inf)
    knots = np.union1d(distinct[np.diff(upper) > 0], just_below[np.diff(lower) > 0])
    at = np.append(knots, np.inf)
    ends = lower[distinct.searchsorted(at, "right")], upper[distinct.searchsorted(at)]
    return knots, np.stack(ends, axis=1)


def _upper_ends(ones: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    """Return ``p1[i] = max over a <= i of min over b > i of (S_b - S_a + 1) / (W_b - W_a + 1)``.

    The best b is always a corner of the lower hull of all the points (W, S), and letting b range
    from a on changes no maximum. So p1 is the running maximum of one tangent for each a.
    """
    weight, total = np.append(0, np.cumsum(ones + zeros)), np.append(0, np.cumsum(ones))
    corners = _lower_hull(weight, total)
    corner_weight, corner_total = weight[corners], total[corners]

    def slope(corner: np.ndarray) -> np.ndarray:
        return (corner_total[corner] - total + 1) / (corner_weight[corner] - weight + 1)

    # The slope to a corner falls for as long as the hull's next edge is less steep than it.
    with np.errstate(invalid="ignore"):  # A weight may be too small to move the running sum.
        edges = np.append(np.diff(corner_total) / np.diff(corner_weight), np.inf)
    low = corners.searchsorted(np.arange(len(weight)))
    high = np.full_like(low, len(corners) - 1)
    for _ in range(len(corners).bit_length()):
        middle = (low + high) // 2
        falling = ~(edges[middle] >= slope(middle))
        low, high = np.where(falling, middle + 1, low), np.where(falling, high, middle)
    return np.maximum.accumulate(slope(low).clip(0, 1))


def _lower_hull(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return the positions of the corners of the greatest convex minorant."""
    kept, before = np.arange(len(x)), np.inf
    # Dropping every concave point at once leaves few for the loop, which is linear at worst.
    while 2 < len(kept) < 0.8 * before:
        run, rise, before = np.diff(x[kept]), np.diff(y[kept]), len(kept)
        concave = rise[:-1] * run[1:] >= rise[1:] * run[:-1]
        kept = np.delete(kept, 1 + np.flatnonzero(concave & (run[:-1] > 0) & (run[1:] > 0)))
    hull: list[tuple[int, float, float]] = []
    for position, x2, y2 in zip(kept.tolist(), x[kept].tolist(), y[kept].tolist(), strict=True):
        while len(hull) > 1:
            (_, x0, y0), (_, x1, y1) = hull[-2:]
            if (y1 - y0) * (x2 - x1) < (y2 - y1) * (x1 - x0):
                break
            hull.pop()
        hull.append((position, x2, y2))
    return np.array([corner[0] for corner in hull])
