"""Step functions on the real line, one for each row. They are computed on the CPU."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plausibly._inputs.numbers import exceeds
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.region import Region


def merge_ends(lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's ends in order, and how many lower and upper ends precede each cell."""
    # A stable sort merges the two sorted runs, and opens before it closes at a tie.
    ends = np.concatenate([np.sort(lower, axis=1), np.sort(upper, axis=1)], axis=1)
    order = np.argsort(ends, axis=1, kind="stable")
    opened = np.zeros((len(ends), ends.shape[1] + 1), np.intp)
    np.cumsum(order < lower.shape[1], axis=1, out=opened[:, 1:])
    return np.take_along_axis(ends, order, axis=1), opened, np.arange(opened.shape[1]) - opened


@dataclass(frozen=True, eq=False)
class Steps(PValueFunctions):
    """p-value functions that are constant between breakpoints.

    The breaks cut the line into closed cells, and p(y) is the largest value among the cells that
    hold y. So a repeated break gives a single point a value of its own, and rows with fewer
    breaks are padded with infinity.

    Attributes
    ----------
    breaks
        (rows, m), ascending along each row.
    values
        (rows, m + 1) in float64, from the ray on the left to the ray on the right.
    point
        None, or the model's prediction for each row. The mode is the best y nearest to it.

    Examples
    --------
    >>> steps = Steps(np.array([[1.0, 2.0, 5.0]]), np.array([[0.1, 1.0, 0.5, 0.1]]))
    >>> steps.above(0.2)
    Region([1, 5])
    """

    breaks: np.ndarray
    values: np.ndarray
    point: np.ndarray | None = None

    per_row = ("values", "breaks", "point")

    @classmethod
    def from_intervals(
        cls, lower: np.ndarray, upper: np.ndarray, *, base: Any, total: Any, point: Any = None
    ) -> Self:
        """Return ``p(y) = (base + #{i : lower[i] <= y <= upper[i]}) / total``.

        The ends have shape (rows, intervals) and may be infinite, with ``lower <= upper``;
        (inf, inf) is padding. ``base`` and ``total`` are numbers or have shape (rows, 1).
        """
        breaks, opened, closed = merge_ends(lower, upper)
        return cls(breaks, (base + opened - closed) / total, point)

    @property
    def row_cells(self) -> int:
        return self.values.shape[1]

    def steps(self) -> "Steps":
        return self

    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the left end, right end and value of each cell; cells at infinity get 0."""
        infinity = np.full((len(self.values), 1), np.inf)
        edges = np.concatenate([-infinity, self.breaks, infinity], axis=1)
        left, right = edges[:, :-1], edges[:, 1:]
        return left, right, np.where((left < np.inf) & (right > -np.inf), self.values, 0.0)

    def _locate(self, y: np.ndarray, side: Any) -> np.ndarray:
        """Return the first cell that holds each y for side "left", and the last for "right"."""
        largest = np.finfo(np.float64).max
        y = np.clip(y.astype(np.float64), -largest, largest)
        if y.shape[1] <= 4:
            before = np.less if side == "left" else np.less_equal
            return np.count_nonzero(before(self.breaks[:, None, :], y[:, :, None]), axis=2)
        found = [row.searchsorted(points, side) for row, points in zip(self.breaks, y, strict=True)]
        return np.array(found, np.intp).reshape(y.shape)

    def _largest(self, first: np.ndarray, last: np.ndarray) -> np.ndarray:
        """Return the largest value from cell ``first`` to cell ``last``."""
        offsets = self.row_cells * np.arange(len(self.values))[:, None, None]
        spans = (np.stack([first, last + 1], axis=-1) + offsets).reshape(-1)
        return np.maximum.reduceat(np.append(self.values, 0.0), spans)[::2].reshape(first.shape)

    def at(self, y: np.ndarray) -> np.ndarray:
        return self.inside(y, y)

    def inside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self._largest(self._locate(low, "left"), self._locate(high, "right"))

    def outside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        values = self._cells()[2]
        rising = np.maximum.accumulate(values, axis=1)
        falling = np.maximum.accumulate(values[:, ::-1], axis=1)[:, ::-1]
        below = np.take_along_axis(rising, self._locate(low, "left"), axis=1)
        beyond = np.take_along_axis(falling, self._locate(high, "right"), axis=1)
        return np.maximum(below * (low > -np.inf), beyond * (high < np.inf))

    def above(self, alpha: float) -> Region:
        left, right, values = self._cells()
        kept = np.pad(exceeds(values, alpha), ((0, 0), (1, 1)))
        row, change = np.nonzero(kept[:, 1:] != kept[:, :-1])
        row = row[::2]
        lower, upper = left[row, change[::2]], right[row, change[1::2] - 1]
        touching = np.flatnonzero((row[1:] == row[:-1]) & (lower[1:] == upper[:-1]))
        return Region.from_pieces(
            np.delete(row, touching),
            np.delete(lower, touching + 1),
            np.delete(upper, touching),
            rows=len(values),
        )

    def peak(self) -> np.ndarray:
        return self._cells()[2].max(axis=1)

    def mode(self) -> np.ndarray:
        left, right, values = self._cells()
        best = values == values.max(axis=1, keepdims=True)
        point = self.point
        if point is None:
            ends = np.concatenate([left, right], axis=1)
            known = np.tile(best, 2) & np.isfinite(ends)
            point = np.sum(ends, axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
        nearest = np.clip(point[:, None], left, right)
        cell = np.argmin(np.where(best, np.abs(nearest - point[:, None]), np.inf), axis=1)
        return nearest[np.arange(len(cell)), cell]

    def center(self) -> np.ndarray:
        return self.mode() if self.point is None else self.point

    def imprecision(self) -> np.ndarray:
        left, right, values = self._cells()
        # A cell that is one point shows only if no other cell there has a larger value.
        points = (left == right) & np.isfinite(left)
        if points.any():
            row, cell = np.nonzero(points)
            starts = np.diff(row * (self.row_cells + 1) + cell, prepend=-2) > 1
            around = np.maximum(values[row, cell - 1], values[row, cell + 1])
            tops = np.maximum.reduceat(np.maximum(values[points], around), np.flatnonzero(starts))
            stretched = left[points] == self.mode()[row]
            values[points] = np.where(stretched, 0.0, tops[np.cumsum(starts) - 1])
        levels = np.sort(values, axis=1)
        mmi_pi = np.sum(np.diff(levels, axis=1, append=1.0) * levels, axis=1)
        return np.stack([levels[:, -1], mmi_pi], axis=-1)
