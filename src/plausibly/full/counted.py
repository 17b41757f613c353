"""p-value functions that count the intervals of y on which each training row is as strange."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from plausibly.prediction.level import allowed_misses
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps
from plausibly.prediction.region import Region

FEW_POINTS = 8
"""Up to this many values of y are compared with every interval; more are worth sorting the ends."""


@dataclass(frozen=True, eq=False)
class CountedFunctions(PValueFunctions):
    """``p(y) = (base + #{intervals that hold y}) / (size + 1)``, for ``size`` training rows.

    ``base`` counts the new row itself, and the training rows that are known to count.
    """

    point: np.ndarray
    size: int
    base: int

    @abstractmethod
    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper ends by new row and interval, padded with (inf, inf)."""

    @property
    def calibration_size(self) -> int:
        return self.size

    def center(self) -> np.ndarray:
        return self.point

    def _as_steps(self, lower: np.ndarray, upper: np.ndarray) -> Steps:
        total = self.size + 1
        steps = Steps.from_intervals(lower, upper, base=self.base, total=total, point=self.point)
        # Rounding outwards can make the two rays of one row overlap.
        np.minimum(steps.values, 1, out=steps.values)
        return steps

    def steps(self) -> Steps:
        return self._as_steps(*self.intervals())

    def _count_at(self, y: np.ndarray) -> np.ndarray:
        lower, upper = self.intervals()
        points = np.nan_to_num(y.astype(np.float64))[..., None]
        inside = (lower[:, None] <= points) & (points <= upper[:, None])
        return np.minimum(self.base + np.count_nonzero(inside, axis=-1), self.size + 1)

    def at(self, y: np.ndarray) -> np.ndarray:
        if y.shape[1] > FEW_POINTS:
            return super().at(y)
        return np.concatenate(self.in_chunks(CountedFunctions._count_at, y)) / (self.size + 1)

    def needed(self, alpha: float) -> int:
        """Return how many of the rows in doubt must count for p to exceed alpha."""
        return int(allowed_misses(self.size, alpha)) + 1 - self.base

    @abstractmethod
    def _chunk_above(self, alpha: float) -> Region:
        """Return the regions of a few rows, where at least one interval is needed."""

    def above(self, alpha: float) -> Region:
        rows, needed = len(self.point), self.needed(alpha)
        if needed <= 0:
            return Region(np.full(rows, -np.inf), np.full(rows, np.inf))
        return Region.concatenate(self.in_chunks(lambda part: part._chunk_above(alpha)))
