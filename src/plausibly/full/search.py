"""p-value functions that can be evaluated anywhere but have no known breakpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plausibly._inputs.errors import InputError, warn
from plausibly._inputs.numbers import exceeds
from plausibly._inputs.parameters import check_count
from plausibly.full.features import as_doubles
from plausibly.prediction.level import allowed_misses, warn_if_too_few
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps
from plausibly.prediction.region import Region

Evaluate = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes flat arrays of rows and of finite values of y, and returns the p-value of each pair."""


def read_grid(grid: Any) -> int | np.ndarray:
    """Return a number of points, or distinct points in ascending order."""
    if np.ndim(grid) == 0:
        return check_count(grid, "grid", 3)
    points = np.unique(as_doubles(grid, "grid"))
    if np.ndim(grid) > 1 or len(points) < 2:
        raise InputError("grid must be a number of points, or a flat list of two or more targets.")
    return points


def grid_around(point: np.ndarray, spread: Any, grid: int | np.ndarray, reach: float) -> np.ndarray:
    """Return an ascending grid for each row that holds its point, if the given grid spans that.

    A number of points are spaced evenly near the point and geometrically out to ``reach`` spreads.

    >>> grid_around(np.array([10.0]), 1.0, 5, reach=100).round(1)
    array([[-90. ,   6.5,  10. ,  13.5, 110. ]])
    """
    if isinstance(grid, int):
        places = np.arange(-(grid // 2), grid // 2 + 1) / (grid // 2)
        offsets = np.sinh(places * np.arcsinh(4 * reach)) / 4
        return point[:, None] + np.reshape(spread, (-1, 1)) * offsets
    shared = np.broadcast_to(grid, (len(point), len(grid)))
    return np.sort(np.column_stack([shared, np.clip(point, grid[0], grid[-1])]))


def bisect(
    holds: Callable[[np.ndarray], np.ndarray], inside: np.ndarray, outside: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Halve the brackets around many boundaries at once, and return their inner and outer ends.

    >>> bisect(lambda y: y * y < 2, np.array([1.0]), np.array([2.0]), 10)
    (array([1.4140625]), array([1.41503906]))
    """
    for _ in range(steps):
        middle = inside + (outside - inside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside, outside


@dataclass(frozen=True, eq=False)
class SearchedFunctions(PValueFunctions):
    """Exact p-values, and regions found by a grid and bisection.

    Ends are rounded outwards, and a region that reaches an end of the grid is unbounded. A piece or
    a gap that lies wholly between two grid points is missed. The grid is evaluated once, into
    ``table``, when it is first needed; imprecision is that of the levels seen on it.
    """

    rows: np.ndarray
    point: np.ndarray
    grid: np.ndarray
    table: np.ndarray
    evaluate: Evaluate
    size: int
    refinements: int

    per_row = ("point", "rows", "grid", "table")

    @classmethod
    def on(
        cls, grid: np.ndarray, evaluate: Evaluate, *, point: np.ndarray, size: int, refinements: int
    ) -> Self:
        """Search a grid of shape (rows, points); ``size`` is the number of training rows."""
        table = np.full(grid.shape, np.nan)
        return cls(np.arange(len(grid)), point, grid, table, evaluate, size, refinements)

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
            self.table[row, place] = self.evaluate(self.rows[row], self.grid[row, place])
        return self.table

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
            p_values[row, place] = self.evaluate(self.rows[row], y[row, place].astype(np.float64))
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

    def above(self, alpha: float) -> Region:
        count = len(self.rows)
        if allowed_misses(self.size, alpha) == 0:
            return Region(np.full(count, -np.inf), np.full(count, np.inf))
        kept = np.pad(exceeds(self._on_grid(), alpha), ((0, 0), (1, 1)))
        edges = np.pad(self.grid, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
        row, place = np.nonzero(kept[:, 1:] != kept[:, :-1])
        leaves = kept[row, place]
        inside, ends = edges[row, place + ~leaves], edges[row, place + leaves]
        bounded = np.isfinite(ends)
        if bounded.any():
            rows = self.rows[row[bounded]]
            _, ends[bounded] = bisect(
                lambda y: exceeds(self.evaluate(rows, y), alpha),
                inside[bounded],
                ends[bounded],
                self.refinements,
            )
        if not bounded.all():
            warn(
                f"At alpha={alpha:g} the regions of {len(np.unique(row[~bounded])):,} of {count:,} "
                "rows reach an end of the grid, so they are unbounded. Widen the grid, or use a "
                "model that does not follow a single outlying target."
            )
        return Region.from_pieces(row[::2], ends[::2], ends[1::2], rows=count)

    def warn_if_vacuous(self, alpha: float) -> None:
        warn_if_too_few(self.size, alpha, "training rows")
