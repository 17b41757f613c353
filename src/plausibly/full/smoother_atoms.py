"""The least squares prediction machine (Vovk, Shen, Manokhin and Xie, 2019)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plausibly.full.roots import WEIGHTS, Residuals
from plausibly.prediction.atoms import Atoms, Table
from plausibly.prediction.row_batches import RowBatch


@dataclass(frozen=True, eq=False)
class SmootherAtoms(Atoms):
    """Where the studentized residuals of the new row and of row i are equal, signs included.

    In the terms of `roots` that is at ``u = e / (w + h)``. Only with studentized residuals does the
    new row's rank rise with y, so they serve whichever kind the regions use. A row of leverage 1
    can tie at every y, and so has no atom and counts with the new row.

    Attributes
    ----------
    functions, update
        The p-value functions of the same rows, and their method of that name.
    """

    point: np.ndarray
    padding: np.ndarray
    residuals: Residuals
    functions: RowBatch
    update: Callable[..., tuple[np.ndarray, np.ndarray]]

    per_row = ("point", "padding")

    def take(self, rows: slice | np.ndarray) -> Self:
        return replace(super().take(rows), functions=self.functions.take(rows))

    @property
    def row_cells(self) -> int:
        return self.functions.row_cells

    @property
    def masses(self) -> tuple[int, int]:
        total = int(np.count_nonzero(self.residuals.complements))
        return total, 1 + len(self.residuals.values) - total

    def table(self) -> Table:
        influence, inflation = self.update(self.functions)
        free, inflation = self.residuals.complements > 0, inflation[:, None]
        weights = WEIGHTS["studentized"](self.residuals.complements, influence, inflation)
        with np.errstate(divide="ignore", invalid="ignore"):
            offsets = np.where(free, self.residuals.values / (weights + influence), np.inf)
        offsets.sort(axis=1)
        ones = np.arange(len(free))[None] < self.masses[0]
        return Table(self.point[:, None] + inflation * offsets, ones.astype(np.float64))

    @property
    def doubt(self) -> np.ndarray:
        return 4 * self.padding[:, None]
