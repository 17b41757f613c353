"""Bounds on an expected loss over a p-box, from the loss at the ends of its horizontal slices."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError, Option
from plausibly.prediction.atoms import Atoms
from plausibly.prediction.support import Support

_GRID = np.linspace(0, 1, 17)
_ZOOMS = 26
"""Each narrows the search eightfold, so that these reach the last bit from afar."""


def loss_bounds(atoms: Atoms, support: Support, loss: Callable[..., np.ndarray]) -> np.ndarray:
    """Return the mean infimum and the mean supremum of the loss over the slices, as (rows, 2).

    The loss falls and then rises, so its supremum is at an end, and its infimum is at an end or at
    its one minimum.
    """
    values, weights = atoms.table()
    ends = np.pad(values, ((0, 0), (1, 1)), constant_values=np.inf)
    ends[:, 0] = -np.inf
    ends = support.nearest(ends)
    losses = _evaluated(loss, ends)
    best, least = _minimum(loss, ends, losses, support.integer)
    first, last, shares = _slices(weights, atoms.masses[1])
    low, high, at_low, at_high = (
        table[:, places] if isinstance(places, slice) else np.take_along_axis(table, places, 1)
        for table in (ends, losses)
        for places in (first, last)
    )
    infima = np.where((low <= best) & (best <= high), least, np.minimum(at_low, at_high))
    extremes = infima, np.maximum(at_low, at_high)
    return np.stack([np.vecdot(np.where(shares > 0, x, 0), shares) for x in extremes], axis=1)


def _slices(weights: np.ndarray, own: np.ndarray | float) -> tuple[Any, Any, np.ndarray]:
    """Return the two ends of each slice, as places among the bounds and atoms, and its mass."""
    if np.all(own == 1) and ((weights == 1) | (weights == 0)).all():
        places = np.arange(weights.shape[1] + 1)[None]
        size = weights.sum(axis=1, keepdims=True)
        return slice(-1), slice(1, None), (places <= size) / (size + 1)
    lower = np.pad(np.cumsum(weights, axis=1), ((0, 0), (1, 0)))
    vacuous = lower[:, -1:] == 0
    lower, upper = np.broadcast_arrays(lower, lower + np.where(vacuous, 1, own))
    levels = np.concatenate([lower, upper], axis=1)
    order = np.argsort(levels, axis=1, kind="stable")
    passed = np.cumsum(order < lower.shape[1], axis=1)[:, :-1]
    masses = np.diff(np.take_along_axis(levels, order, axis=1), axis=1)
    return np.arange(1, levels.shape[1]) - passed, passed, masses / upper[:, -1:]


def _evaluated(loss: Callable[..., np.ndarray], y: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        losses = np.asarray(loss(y), np.float64)
    if losses.shape != y.shape:
        raise InputError(f"The loss returned shape {losses.shape} for y of shape {y.shape}.")
    if (undefined := np.isnan(losses)).any():
        raise InputError(
            f"The loss is undefined at y = {y[undefined][0]:g}. Calibrate with ",
            Option("bounds"),
            " on the target, within which it is defined.",
        )
    return losses


def _minimum(
    loss: Callable[..., np.ndarray], y: np.ndarray, losses: np.ndarray, integer: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return where each row's loss is least, and its value there, as columns."""
    _require_one_minimum(losses)
    rows, best, least = np.arange(len(y))[:, None], y[:, :1], losses[:, :1]
    far = 1e6 * (1 + np.max(abs(y), axis=1, where=np.isfinite(y), initial=0, keepdims=True))
    for _ in range(_ZOOMS):
        first = losses.argmin(axis=1, keepdims=True)
        last = y.shape[1] - 1 - losses[:, ::-1].argmin(axis=1, keepdims=True)
        better = losses[rows, first] < least
        best = np.where(better, y[rows, first], best)
        least = np.where(better, losses[rows, first], least)
        low = y[rows, np.maximum(first - 1, 0)].clip(-far, far)
        high = y[rows, np.minimum(last + 1, y.shape[1] - 1)].clip(-far, far)
        y = np.minimum(low + (high - low) * _GRID, high)
        y = y.round() if integer else y
        losses = _evaluated(loss, y)
    return best, least


def _require_one_minimum(losses: np.ndarray) -> None:
    from_left = np.minimum.accumulate(losses, axis=1)
    from_right = np.minimum.accumulate(losses[:, ::-1], axis=1)[:, ::-1]
    valley = np.maximum(from_left, from_right)
    size = np.max(abs(losses), axis=1, where=np.isfinite(losses), initial=0, keepdims=True)
    if (losses - 1e-12 * size > valley).any():
        raise InputError(
            "The loss rises and then falls as y grows. It must fall and then rise, or do only one "
            "of them. For a gain, pass its negative."
        )
