"""Regions of a refitted regressor, found by a grid and bisection."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from plausibly._inputs.errors import InputError, warn
from plausibly._inputs.parameters import check_count
from plausibly.full.features import as_doubles
from plausibly.full.search import SearchedFunctions
from plausibly.full.trace import Evaluate
from plausibly.prediction.level import allowed_misses
from plausibly.prediction.region import Region

GRID_REACH = 10_000
"""The default grid ends this many standard deviations of the targets from the prediction."""


def read_grid(grid: ArrayLike) -> int | np.ndarray:
    """Return a number of points, or distinct points in ascending order."""
    if np.ndim(grid) == 0:
        return check_count(grid, "grid", 3)
    points = np.unique(as_doubles(grid, "grid"))
    if np.ndim(grid) > 1 or len(points) < 2:
        raise InputError("grid must be a number of points, or a flat list of two or more targets.")
    return points


def grid_around(point: np.ndarray, spread: float, grid: int | np.ndarray) -> np.ndarray:
    """Return an ascending grid for each row that holds its point.

    A number of points are spaced evenly near the point and geometrically out to `GRID_REACH`.

    >>> grid_around(np.array([10.0]), 1.0, 5).round().tolist()
    [[-9990.0, -25.0, 10.0, 45.0, 10010.0]]
    """
    if isinstance(grid, int):
        places = np.arange(-(grid // 2), grid // 2 + 1) / (grid // 2)
        offsets = np.sinh(places * np.arcsinh(4 * GRID_REACH)) / 4
        return point[:, None] + spread * offsets
    shared = np.broadcast_to(grid, (len(point), len(grid)))
    return np.sort(np.column_stack([shared, point]))


@dataclass(frozen=True, eq=False)
class RefitFunctions(SearchedFunctions):
    """Ends are rounded outwards, and a region that may go on past the grid is unbounded."""

    refit: Evaluate
    refinements: int

    def evaluate(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.refit(self.rows[row], y)

    def above(self, alpha: float) -> Region:
        infinity, misses = np.full(len(self.rows), np.inf), allowed_misses(self.size, alpha)
        if misses == 0:
            return Region(-infinity, infinity)
        level = (misses + 0.5) / (self.size + 1)
        trace = self._climb(self._trace(), enough=level)
        # Where p is largest at an end of the grid, nothing rules out what lies beyond.
        highest = trace.value == trace.top[trace.row]
        at_an_end = highest[trace.first] | highest[trace.last]
        trace = replace(trace, value=np.where(highest & at_an_end[trace.row], 1, trace.value))
        trace = trace.split(lambda trace: np.diff(trace.value > level), self.refinements)
        region = trace.region(np.full_like(infinity, level), precision=infinity)
        if unbounded := np.count_nonzero(np.isinf(region.size)):
            warn(
                f"At alpha={alpha:g} the regions of {unbounded:,} of {len(region):,} rows reach an "
                "end of the grid, so they are unbounded. Widen the grid, or use a model that does "
                "not follow a single outlying target."
            )
        return region
