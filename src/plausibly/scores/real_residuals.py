"""Signed residuals, which a predictive distribution is made of, and the way back from them.

A residual is measured from a row's landmarks: its one prediction, or its quantiles. Below the
first and above the last it is the distance, over the scale. Between them it is the place among
them, shrunk so far that it sorts between those two kinds in any units.
"""

from typing import NamedTuple

import numpy as np

from plausibly.scores.real import excess, shifted
from plausibly.scores.real_quantiles import mirrored, place_of, value_at

_SHRUNK = 2.0**-900


class Misses(NamedTuple):
    """Labelled rows as they were read, so that their residuals cost nothing until they are needed.

    Attributes
    ----------
    landmarks
        (rows, landmarks), ascending along each row.
    """

    landmarks: np.ndarray
    targets: np.ndarray
    scale: np.ndarray | None

    def tails(self) -> np.ndarray:
        """Return each row's negated residual and its residual, both rounded up, as (rows, 2)."""
        landmarks, y = self.landmarks.astype(np.float64), self.targets.astype(np.float64)
        scale = None if self.scale is None else self.scale.astype(np.float64)
        left = residual(mirrored(landmarks), -y, scale)
        return np.stack([left, residual(landmarks, y, scale)], axis=1)


def residual(landmarks: np.ndarray, y: np.ndarray, scale: np.ndarray | None) -> np.ndarray:
    """Return the least residual whose `target` is at least y. The landmarks have one axis more.

    >>> residual(np.array([[10.0]]), np.array([4.0, 11.0]), np.array([2.0]))
    array([-3. ,  0.5])
    """
    first, last = landmarks[..., 0], landmarks[..., -1]
    if landmarks.shape[-1] == 1:
        return excess(y, first, scale)
    outside = excess(y, np.where(y > last, last, first), scale)
    return np.where((y > last) | (y < first), outside, _SHRUNK * place_of(landmarks, y))


def target(landmarks: np.ndarray, residuals: np.ndarray, scale: np.ndarray | None) -> np.ndarray:
    """Undo `residual`, for landmarks (rows, k), residuals (rows, points) and a scale column."""
    if landmarks.shape[1] == 1:
        return shifted(landmarks, residuals, scale)
    span = _SHRUNK * (landmarks.shape[1] - 1)
    inner = residuals.clip(0, span)
    return shifted(value_at(landmarks, inner / _SHRUNK), residuals - inner, scale)
