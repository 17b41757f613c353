"""What a row loses by the labels that are kept, and the steps by which that grows."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import LEVEL_TOLERANCE, as_floats, require, require_shape
from plausibly.risk.label_columns import Truth, flat_rows

LossFunction: TypeAlias = Callable[[np.ndarray, np.ndarray], ArrayLike]
"""From masks of the kept and of the true labels, to a loss between 0 and 1 for each row."""
LossName: TypeAlias = Literal["recall", "miss", "precision"]

MOST_EXACT_LABELS = 4096
"""A loss of the user's own is called once for each label, on all of them."""


def row_losses(loss: LossName | LossFunction, kept: np.ndarray, truth: Truth) -> np.ndarray:
    """Return each row's loss. A row that keeps nothing has no precision, and gets NaN."""
    kept = kept if truth.unknown is None else kept & ~truth.unknown
    if callable(loss):
        losses = to_numpy(as_floats(loss(kept, truth.true), "loss")).astype(np.float64)
        require_shape(losses, kept.shape[:1], "What the loss returned")
        require((losses >= 0) & (losses <= 1), losses, "loss", "Scale it to lie between 0 and 1.")
        return losses
    found = np.count_nonzero(flat_rows(kept & truth.true), axis=1)
    total = np.count_nonzero(flat_rows(kept if loss == "precision" else truth.true), axis=1)
    if loss == "miss":
        return np.where(found < total, 1.0, 0.0)
    shares = (total - found) / np.maximum(total, 1)
    return np.where(total > 0, shares, np.nan) if loss == "precision" else shares


class LossSteps(NamedTuple):
    """Where the loss of each row rises, with the rows end to end.

    Attributes
    ----------
    knots
        Ascending within a row. The loss rises once the threshold is above one.
    counts
        How many belong to each row.
    losses
        The loss after each, or None if a row's steps are equal and end at 1.
    """

    knots: np.ndarray
    counts: np.ndarray
    losses: np.ndarray | None = None


def recall_steps(probs: np.ndarray, truth: Truth) -> LossSteps:
    """Each true label that is dropped costs one over their number."""
    probs, true = flat_rows(probs), flat_rows(truth.true)
    counts = np.count_nonzero(true, axis=1)
    widest = int(counts.max(initial=0))

    def true_first(probs: np.ndarray, true: np.ndarray) -> np.ndarray:
        return np.sort(np.where(true, probs, np.inf), axis=1)[:, :widest]

    ranked = map_rows(true_first, probs, true)
    return LossSteps(ranked[ranked < np.inf], counts)


def miss_steps(probs: np.ndarray, truth: Truth) -> LossSteps:
    """The first true label that is dropped costs everything."""
    least = flat_rows(probs).min(axis=1, where=flat_rows(truth.true), initial=np.inf)
    return LossSteps(least[least < np.inf], np.where(least < np.inf, 1, 0))


def own_steps(
    loss: LossFunction, grid: np.ndarray | None, probs: np.ndarray, truth: Truth
) -> LossSteps:
    """Follow a loss as each row's labels are dropped in turn, or else along a grid of thresholds.

    Between two points of the grid it counts as at the higher, so that it is never understated.
    """
    rows, each = len(probs), (len(probs), *(1,) * (probs.ndim - 1))
    if grid is not None:
        knots = np.tile(np.append(-np.inf, grid).astype(probs.dtype), (rows, 1))
        regions = (probs >= point for point in [*knots[:1, 1:].ravel(), np.inf])
    elif (knots := np.sort(flat_rows(probs), axis=1)).shape[1] <= MOST_EXACT_LABELS:
        regions = (probs > column.reshape(each) for column in knots.T)
    else:
        raise InputError(
            f"A loss of your own is followed exactly for up to {MOST_EXACT_LABELS:,} labels a row, "
            f"and there are {knots.shape[1]:,}. Pass those to try as ",
            Option("thresholds"),
            ", such as np.linspace(0, 1, 201).",
        )
    at_first = row_losses(loss, np.ones(probs.shape, bool), truth)
    require(at_first <= LEVEL_TOLERANCE, at_first, "loss", "It must be 0 when every label is kept.")
    losses = np.stack([row_losses(loss, kept, truth) for kept in regions], axis=1)
    highest = np.maximum.accumulate(losses, axis=1)
    remedy = "It falls to that as labels are dropped, and a loss may only rise."
    require(losses >= highest - 1e-6, losses, "loss", remedy)
    rises = np.diff(highest, axis=1, prepend=0) > 0
    return LossSteps(knots[rises], np.count_nonzero(rises, axis=1), highest[rises])
