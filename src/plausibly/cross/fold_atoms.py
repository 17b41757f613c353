"""The atoms of CV+: each held-out residual, added to what its own model says of the new row."""

from dataclasses import dataclass

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly.cross.ends import Ends
from plausibly.prediction.atoms import TIE, Atoms, Table
from plausibly.reference import Reference
from plausibly.scores.real_residuals import Misses


@dataclass(frozen=True, eq=False)
class FoldResiduals:
    """Held-out rows with their ``strata``, of which there are ``count``, as `Ends` expects."""

    misses: Misses
    strata: np.ndarray
    count: int

    @lazy
    def sides(self) -> list[Reference]:
        """The residuals, and their negatives, both rounded down."""
        tails = self.misses.tails().T
        return [Reference.of(-tail, part=self.strata, parts=self.count) for tail in tails]

    def sizes(self, folds: int) -> np.ndarray:
        """Return how many residuals each group has."""
        return self.sides[0].sizes.reshape(-1, folds).sum(axis=1)


@dataclass(frozen=True, eq=False)
class FoldAtoms(Atoms):
    """``C_i = center[fold of i] + scale[fold of i] * r_i``, for arrays of shape (rows, folds).

    The new row weighs as much as a row that is held out ``repeats`` times.
    """

    centers: np.ndarray
    scale: np.ndarray | None
    groups: np.ndarray
    residuals: FoldResiduals
    repeats: int

    per_row = ("centers", "scale", "groups")

    @property
    def row_cells(self) -> int:
        return 4 * self._from(-1).width

    @property
    def masses(self) -> tuple[np.ndarray, int]:
        return self.residuals.sizes(self.centers.shape[1])[self.groups, None], self.repeats

    @property
    def doubt(self) -> np.ndarray:
        return TIE * abs(self.centers).max(axis=1, keepdims=True)

    def table(self) -> Table:
        values = np.sort(self._from(-1).table(), axis=1)
        return Table(values, (values < np.inf).astype(np.float64))

    def _count(self, y: np.ndarray) -> np.ndarray:
        return self._from(-1).count(y)

    def ends(self, alphas: np.ndarray, direction: int) -> np.ndarray:
        ranks, ends = self.ranks(alphas), self._from(direction)
        found = np.stack([ends.smallest(np.maximum(rank, 1)) for rank in ranks.T], axis=1)
        return -direction * np.where(ranks > 0, found, -np.inf)

    def _from(self, direction: int) -> Ends:
        """Return the atoms from below for the direction -1, or their negatives from above."""
        reference = self.residuals.sides[1 if direction > 0 else 0]
        return Ends(reference, -direction * self.centers, self.scale, self.groups)
