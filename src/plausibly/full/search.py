"""p-value functions that can be evaluated anywhere but have no known breakpoints."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from plausibly._inputs.errors import InputError, Row
from plausibly.full.trace import Trace
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps

LEVEL_HALVINGS = 30
"""Roots that this many halvings of a cell do not part are taken for a tie, or for unknown."""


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
        return Trace.on(self.evaluate, self.grid, self.whole, known=self._on_grid())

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
        p_values, infinite = self._at_finite(y), np.isinf(y)
        return np.where(infinite, self._spikes().at(y), p_values) if infinite.any() else p_values

    def inside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.maximum(self._spikes().inside(low, high), self._at_ends(low, high))

    def outside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return np.maximum(self._spikes().outside(low, high), self._at_ends(low, high))

    def _near_the_top(self) -> Trace:
        """Return p at the points from which to look for its largest value."""
        return self._trace()

    def _climb(self, trace: Trace, enough: float = 1) -> Trace:
        """Close in on the highest peaks of each row, until one is high enough."""
        return trace.split(
            lambda t: t.next_to_peaks(0, above=t.top[t.row] - 0.2) & (t.top < enough)[t.row[1:]],
            rounds=10,
        )

    def mode(self) -> np.ndarray:
        trace = self._climb(self._near_the_top())
        return trace.y[trace.summit(near=self.point)]

    def peak(self) -> np.ndarray:
        return self._climb(self._near_the_top()).top

    def _counts(self, trace: Trace) -> np.ndarray:
        return np.rint(trace.value * (self.size + 1)).astype(np.intp)

    def _levels_seen(self, trace: Trace) -> np.ndarray:
        """Mark each count that p has somewhere besides its summit, which the contour raises."""
        others = np.delete(np.arange(len(trace.row)), trace.summit())
        seen = np.zeros((len(self.rows), self.size + 2), bool)
        seen[:, 0] = seen[trace.row[others], self._counts(trace)[others]] = True
        return seen

    def _search_levels(self) -> np.ndarray:
        """Return `_levels_seen`, after halving each cell whose ends span a level yet unseen."""

        def spans_an_unseen_level(trace: Trace) -> np.ndarray:
            unseen = np.cumsum(~self._levels_seen(trace), axis=1)
            counts, row = self._counts(trace), trace.row[1:]
            low, high = np.sort([counts[:-1], counts[1:]], axis=0)
            return unseen[row, high] > unseen[row, np.maximum(low - 1, 0)]

        trace = self._climb(self._trace()).split(spans_an_unseen_level, LEVEL_HALVINGS)
        return self._levels_seen(trace)

    def _imprecision_of(self, seen: np.ndarray) -> np.ndarray:
        levels = np.where(seen, np.linspace(0, 1, self.size + 2), 0)
        return Steps(np.tile(np.arange(self.size + 1.0), (len(seen), 1)), levels).imprecision()

    def least_imprecision(self) -> np.ndarray:
        """Return lower bounds on `imprecision`, to which every further level adds."""
        return self._imprecision_of(self._search_levels())

    def imprecision(self) -> np.ndarray:
        """Return it exactly, which a search can where it finds p to take all n + 1 levels."""
        seen = self._search_levels()
        for row in np.flatnonzero(~seen.all(axis=1))[:1]:
            raise InputError(
                Row(int(self.rows[row]), "X"),
                f" has no known mmi_tv or mmi_pi: a search found {seen[row, 1:].sum():,} of the "
                f"{self.size + 1:,} levels that p could take, and cannot rule out the others. "
                "plausibly.full.mmi_lower_bounds(prediction) gives those of the levels found.",
            )
        return self._imprecision_of(seen)

    def center(self) -> np.ndarray:
        return self.point
