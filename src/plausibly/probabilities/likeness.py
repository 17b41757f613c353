"""Whether a row's log-probabilities look like those of its top class, or of the runner-up.

A network that is right puts the other classes in an order typical of the true one: after "cat"
comes "dog", and "ship" comes last. When it is wrong, that order often still gives the truth away.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plausibly._arrays.rows import row_sums

MOST_CLASSES = 256
"""Profiles take the square of the number of classes in memory, so larger models have none."""
_PRIOR_ROWS = 2
_LEAST_DISTANCE = 1e-3


def directions(logs: np.ndarray) -> np.ndarray:
    """Return the rows, centred and of length 1; or 0, where all classes are equally likely."""
    centered = logs - (row_sums(logs) / logs.shape[1])[:, None]
    centered /= np.sqrt(np.einsum("rk,rk->r", centered, centered) + 1e-12)[:, None]
    return centered


def occur_once(rows: np.ndarray) -> np.ndarray:
    """Return which rows have no copy. One that repeats will come again, and must then tie."""
    digests = np.einsum("rk,k->r", rows, np.sin(np.arange(1.0, rows.shape[1] + 1) ** 2))
    _, codes, counts = np.unique(digests, return_inverse=True, return_counts=True)
    return counts[codes] == 1


@dataclass(frozen=True, eq=False)
class Profiles:
    """The mean of the `directions` of the rows with each top class, and their number.

    Labels play no part: a mean that left a row out only if it was right would give that away.
    """

    means: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray) -> Self:
        """Shrink each class's mean towards a row in which that class alone stands out."""
        width = rows.shape[1]
        own = rows[np.arange(len(rows)), columns].mean()
        sums = _PRIOR_ROWS * np.where(np.eye(width, dtype=bool), own, -own / (width - 1))
        cells = columns[:, None] * width + np.arange(width)
        sums += np.bincount(cells.ravel(), rows.ravel(), width**2).reshape(width, width)
        counts = np.bincount(columns, minlength=width) + _PRIOR_ROWS
        return cls(sums / counts[:, None], counts)

    def likeness(
        self, rows: np.ndarray, top: np.ndarray, rival: np.ndarray, left_out: np.ndarray | None
    ) -> np.ndarray:
        """Return the log of the squared distance to the rival's mean over that to the top class's.

        ``left_out`` marks rows behind the means to be judged as new ones, without themselves.
        """
        offsets = (rows - self.means.take(columns, axis=0) for columns in (top, rival))
        near, far = (np.einsum("rk,rk->r", offset, offset) for offset in offsets)
        if left_out is not None:
            near *= np.where(left_out, self.counts[top] / (self.counts[top] - 1), 1) ** 2
        return np.log((far + _LEAST_DISTANCE) / (near + _LEAST_DISTANCE))
