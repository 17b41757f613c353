"""The exact p-value functions of a model whose fitted values are linear in the targets."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from plausibly.full.counted import CountedFunctions
from plausibly.full.roots import Residuals
from plausibly.full.smoother_atoms import SmootherAtoms
from plausibly.prediction.real_steps import Steps
from plausibly.prediction.region import Region

SIDES = np.array([-1.0, 1.0])[:, None, None]


@dataclass(frozen=True, eq=False)
class SmootherFunctions(CountedFunctions):
    """A training row counts where its residual is at least the new row's; see `roots`.

    Attributes
    ----------
    padding
        A bound on the rounding error of each prediction.
    features
        What `update` needs to know of each new row.
    residuals
        The training rows, or those of them that are still in doubt.
    """

    padding: np.ndarray
    features: np.ndarray
    residuals: Residuals

    per_row: ClassVar[tuple[str, ...]] = ("point", "padding", "features")

    @abstractmethod
    def update(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the new rows' influence on each training row, and their inflation."""

    @property
    def row_cells(self) -> int:
        return 4 * len(self.residuals.values)

    def _targets(self, reach: np.ndarray, inflation: np.ndarray, outwards: int = 1) -> np.ndarray:
        """Turn values of |u| on both sides into values of y."""
        distances = np.maximum(reach * inflation[:, None] + outwards * self.padding[:, None], 0)
        return self.point[:, None] + SIDES * distances

    def _between_roots(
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

    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        return self._between_roots(*self._roots())

    def _chunk_above(self, alpha: float) -> Region:
        near, far, inflation = self._roots()
        if far is not None:
            return self._as_steps(*self._between_roots(near, far, inflation)).above(alpha)
        # Intervals around one point: an order statistic on each side is all there is to find.
        rank = near.shape[-1] - self.needed(alpha)
        near.partition(rank)
        lower, upper = self._targets(near[..., rank, None], inflation)[..., 0]
        return Region(lower, upper)

    @property
    def unimodal(self) -> bool:
        return self.residuals.unimodal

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

    def atoms(self) -> SmootherAtoms:
        return SmootherAtoms(self.point, self.padding, self.residuals, self, type(self).update)

    def mode(self) -> np.ndarray:
        return self.point

    def peak(self) -> np.ndarray:
        return np.ones_like(self.point)
