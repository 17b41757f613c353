"""p-value functions that can be evaluated anywhere but have no known breakpoints."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from plausibly.full.trace import Trace
from plausibly.prediction.level import warn_if_too_few
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps


@dataclass(frozen=True, eq=False)
class SearchedFunctions(PValueFunctions):
    """Exact p-values, with a grid for each row from which searches start.

    Attributes
    ----------
    rows
        The position of each row in the batch that was first predicted.
    grid, table
        Ascending values of y for each row, and their p-values: NaN until they are first needed.
    size
        The number of training rows.
    whole
        Whether y is a count.
    """

    point: np.ndarray
    rows: np.ndarray
    grid: np.ndarray
    table: np.ndarray
    size: int
    whole: bool

    per_row: ClassVar[tuple[str, ...]] = ("point", "rows", "grid", "table")

    @abstractmethod
    def evaluate(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the p-value of each pair of a row and a finite y."""

    @property
    def calibration_size(self) -> int:
        return self.size

    @property
    def row_cells(self) -> int:
        # `evaluate` has its own parallelism and progress bar, so it gets large batches.
        return 1

    def _on_grid(self) -> np.ndarray:
        row, place = np.nonzero(np.isnan(self.table))
        if row.size:
            self.table[row, place] = self.evaluate(row, self.grid[row, place])
        return self.table

    def _trace(self) -> Trace:
        """Return p on the grid."""
        return Trace.through(self.evaluate, self.grid, self._on_grid(), self.whole)

    def steps(self) -> Steps:
        return Steps.from_grid(self.grid, self._on_grid(), point=self.point)

    def _spikes(self) -> Steps:
        """Return p at the grid points, 0 between them, and the end values beyond them."""
        table = self._on_grid()
        values = np.zeros((len(table), 2 * table.shape[1] + 1))
        values[:, 1::2], values[:, [0, -1]] = table, table[:, [0, -1]]
        return Steps(np.repeat(self.grid, 2, axis=1), values, self.point)

    def _at_finite(self, y: np.ndarray) -> np.ndarray:
        p_values, (row, place) = np.zeros(y.shape), np.nonzero(np.isfinite(y))
        if row.size:
            p_values[row, place] = self.evaluate(row, y[row, place].astype(np.float64))
        return p_values

    def _at_ends(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.maximum(self._at_finite(low), self._at_finite(np.where(high > low, high, np.inf)))

    def at(self, y: np.ndarray) -> np.ndarray:
        p_values = self._at_finite(y)
        return (
            np.where(np.isinf(y), self._spikes().at(y), p_values) if np.isinf(y).any() else p_values
        )

    def inside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.maximum(self._spikes().inside(low, high), self._at_ends(low, high))

    def outside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.maximum(self._spikes().outside(low, high), self._at_ends(low, high))

    def mode(self) -> np.ndarray:
        return self._spikes().mode()

    def center(self) -> np.ndarray:
        return self.point

    def warn_if_vacuous(self, alpha: float) -> None:
        warn_if_too_few(self.size, alpha, "training rows")
