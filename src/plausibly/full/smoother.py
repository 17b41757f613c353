"""The exact p-value functions of a model whose fitted values are linear in the targets."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from plausibly.full.roots import Residuals
from plausibly.prediction.level import allowed_misses, warn_if_too_few
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps
from plausibly.prediction.region import Region

SIDES = np.array([-1.0, 1.0])[:, None, None]
FEW_POINTS = 8
"""Up to this many values of y are compared with every root; more are worth sorting the roots."""


@dataclass(frozen=True, eq=False)
class SmootherFunctions(PValueFunctions):
    """``p(y) = (base + #{training rows that count at y}) / (size + 1)``; see `roots`.

    Attributes
    ----------
    point, padding
        The prediction for each new row, and a bound on its rounding error.
    features
        What `update` needs to know of each new row.
    residuals
        The training rows, or those of them that are still in doubt.
    size
        The number of all training rows.
    base
        The new row itself, and the training rows that are known to count.
    """

    point: np.ndarray
    padding: np.ndarray
    features: np.ndarray
    residuals: Residuals
    size: int
    base: int

    per_row: ClassVar[tuple[str, ...]] = ("point", "padding", "features")

    @abstractmethod
    def update(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the new rows' influence on each training row, and their inflation."""

    @property
    def calibration_size(self) -> int:
        return self.size

    @property
    def row_cells(self) -> int:
        return 4 * len(self.residuals.values)

    def _targets(self, reach: np.ndarray, inflation: np.ndarray, outwards: int = 1) -> np.ndarray:
        """Turn values of |u| on both sides into values of y."""
        distances = np.maximum(reach * inflation[:, None] + outwards * self.padding[:, None], 0)
        return self.point[:, None] + SIDES * distances

    def _intervals(
        self, near: np.ndarray, far: np.ndarray | None, inflation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of the disjoint intervals of y on which each training row counts."""
        lower, upper = self._targets(near, inflation)
        if far is None:
            return lower, upper
        columns = np.isfinite(far).any(axis=(0, 1))
        left, right = self._targets(far[..., columns], inflation, outwards=-1)
        # The padding must not make a row count twice, and (inf, inf) stands for no interval.
        left = np.minimum(left, np.nextafter(lower[:, columns], -np.inf))
        right = np.maximum(right, np.nextafter(upper[:, columns], np.inf))
        absent, infinity = left == -np.inf, np.full_like(right, np.inf)
        return (
            np.hstack([lower, np.where(absent, np.inf, -np.inf), right]),
            np.hstack([upper, np.where(absent, np.inf, left), infinity]),
        )

    def _roots(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        influence, inflation = self.update()
        return *self.residuals.tie_points(influence, inflation), inflation

    def _as_steps(self, lower: np.ndarray, upper: np.ndarray) -> Steps:
        total = self.size + 1
        return Steps.from_intervals(lower, upper, base=self.base, total=total, point=self.point)

    def steps(self) -> Steps:
        return self._as_steps(*self._intervals(*self._roots()))

    def _count_at(self, y: np.ndarray) -> np.ndarray:
        lower, upper = self._intervals(*self._roots())
        points = np.nan_to_num(y.astype(np.float64))[..., None]
        inside = (lower[:, None] <= points) & (points <= upper[:, None])
        return self.base + np.count_nonzero(inside, axis=-1)

    def at(self, y: np.ndarray) -> np.ndarray:
        if y.shape[1] > FEW_POINTS:
            return super().at(y)
        return np.concatenate(self.in_chunks(SmootherFunctions._count_at, y)) / (self.size + 1)

    def needed(self, alpha: float) -> int:
        """Return how many of the rows in doubt must count for p to exceed alpha."""
        return int(allowed_misses(self.size, alpha)) + 1 - self.base

    def _chunk_above(self, alpha: float) -> Region:
        near, far, inflation = self._roots()
        if far is not None:
            return self._as_steps(*self._intervals(near, far, inflation)).above(alpha)
        # Intervals around one point: an order statistic on each side is all there is to find.
        rank = near.shape[-1] - self.needed(alpha)
        near.partition(rank)
        lower, upper = self._targets(near[..., rank, None], inflation)[..., 0]
        return Region(lower, upper)

    def above(self, alpha: float) -> Region:
        rows, needed = len(self.point), self.needed(alpha)
        if needed <= 0:
            return Region(np.full(rows, -np.inf), np.full(rows, np.inf))
        return Region.concatenate(self.in_chunks(lambda part: part._chunk_above(alpha)))

    def inside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        if not self.residuals.unimodal:
            return super().inside(low, high)
        return self.at(np.clip(self.point[:, None], low, high))

    def outside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        if not self.residuals.unimodal:
            return super().outside(low, high)
        point, low, high = self.point[:, None], low.astype(np.float64), high.astype(np.float64)
        below = self.at(np.minimum(point, np.nextafter(low, -np.inf)))
        beyond = self.at(np.maximum(point, np.nextafter(high, np.inf)))
        return np.maximum(below * (low > -np.inf), beyond * (high < np.inf))

    def _chunk_imprecision(self) -> np.ndarray:
        # Equal roots that rounding has parted would add a level that p never takes.
        steps = self.steps()
        offsets = np.clip(steps.breaks - self.point[:, None], -1e300, 1e300)
        noise = 16 * (self.padding[:, None] + self.residuals.tolerance * np.abs(offsets))
        distinct = np.diff(offsets, prepend=-np.inf) > noise
        breaks = np.maximum.accumulate(np.where(distinct, steps.breaks, -np.inf), axis=1)
        return Steps(breaks, steps.values, self.point).imprecision()

    def imprecision(self) -> np.ndarray:
        return np.concatenate(self.in_chunks(SmootherFunctions._chunk_imprecision))

    def mode(self) -> np.ndarray:
        return self.point

    def peak(self) -> np.ndarray:
        return np.ones_like(self.point)

    def warn_if_vacuous(self, alpha: float) -> None:
        warn_if_too_few(self.size, alpha, "training rows")
