"""Functions of y that are costly to evaluate, sampled only where a question needs it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plausibly.prediction.region import Region

Evaluate = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes flat arrays of rows and of finite values of y, and returns a value for each pair."""

MOST_HALVINGS = 60
MOST_GROWTH = 32
"""The step outwards triples each time, so the last is 1e15 times the first."""


@dataclass(frozen=True, eq=False)
class Trace:
    """Two or more nodes ``(y, function(row, y))`` for each row, sorted by row and then by y.

    A cell lies between a node and the next, and is real only where `linked` says so. With
    ``whole``, every y is a whole number.
    """

    function: Evaluate
    row: np.ndarray
    y: np.ndarray
    value: np.ndarray
    whole: bool

    @classmethod
    def on(
        cls,
        function: Evaluate,
        grid: np.ndarray,
        whole: bool,
        chosen: np.ndarray | bool = True,
        known: np.ndarray | None = None,
    ) -> Self:
        """Evaluate the chosen points of a grid of shape (rows, points) once, unless known."""
        row, column = np.nonzero(np.broadcast_to(chosen, grid.shape))
        new = (np.diff(row, prepend=-1) > 0) | (np.diff(grid[row, column], prepend=-np.inf) > 0)
        row, column, y = row[new], column[new], grid[row[new], column[new]]
        values = function(row, y) if known is None else known[row, column]
        return cls(function, row, y, values, whole)

    @property
    def linked(self) -> np.ndarray:
        """Whether each node and the next belong to one row."""
        return self.row[1:] == self.row[:-1]

    @property
    def first(self) -> np.ndarray:
        """The position of each row's first node."""
        return np.flatnonzero(np.diff(self.row, prepend=-1))

    @property
    def last(self) -> np.ndarray:
        """The position of each row's last node."""
        return np.flatnonzero(np.diff(self.row, append=-1))

    @property
    def top(self) -> np.ndarray:
        """The largest value of each row."""
        return np.maximum.reduceat(self.value, self.first)

    def summit(self, near: np.ndarray | None = None) -> np.ndarray:
        """Return the position of each row's largest value: the first, or the nearest to a y."""
        best = np.flatnonzero(self.value == self.top[self.row])
        if near is not None:
            best = best[np.lexsort((abs(self.y[best] - near[self.row[best]]), self.row[best]))]
        return best[np.diff(self.row[best], prepend=-1) > 0]

    def next_to_peaks(self, flat: float, *, above: float | np.ndarray = -np.inf) -> np.ndarray:
        """Mark the cells next to each local maximum, until neither drops by more than ``flat``."""
        with np.errstate(invalid="ignore"):
            left, right = np.diff(self.value, prepend=0), -np.diff(self.value, append=0)
        left[self.first] = right[self.last] = 0
        peak = (np.minimum(left, right) >= 0) & (np.maximum(left, right) > flat)
        peak &= self.value > above
        return peak[:-1] | peak[1:]

    def _insert(self, place: np.ndarray, row: np.ndarray, y: np.ndarray) -> Self:
        return replace(
            self,
            row=np.insert(self.row, place, row),
            y=np.insert(self.y, place, y),
            value=np.insert(self.value, place, self.function(row, y)),
        )

    def _round(self, y: np.ndarray) -> np.ndarray:
        return np.round(y) if self.whole else y

    def split(self, select: Callable[[Self], np.ndarray], rounds: int = MOST_HALVINGS) -> Self:
        """Halve the cells that ``select`` marks, until it marks none that can be halved."""
        trace = self
        for _ in range(rounds):
            left, right = trace.y[:-1], trace.y[1:]
            middle = self._round((left + right) / 2)
            cell = np.flatnonzero(select(trace) & trace.linked & (left < middle) & (middle < right))
            if not cell.size:
                break
            trace = trace._insert(cell + 1, trace.row[cell], middle[cell])
        return trace

    def grow(self, select: Callable[[Self], np.ndarray]) -> Self:
        """Step outwards from each end of each row for as long as ``select`` marks that node."""
        trace = self
        for _ in range(MOST_GROWTH):
            marked, first, last = select(trace), trace.first, trace.last
            first, last = first[marked[first]], last[marked[last]]
            end, inner = np.append(last, first), np.append(last - 1, first + 1)
            if not end.size:
                break
            y = trace.y[end] + 3 * (trace.y[end] - trace.y[inner])
            trace = trace._insert(np.append(last + 1, first), trace.row[end], y)
        return trace

    def region(self, level: np.ndarray, precision: np.ndarray) -> Region:
        """Return ``{y : function(row, y) >= level[row]}``, if no cell holds two of its ends.

        Ends are rounded outwards by at most the row's precision, or are exact whole numbers. Where
        the outermost node is inside, that side is unbounded.
        """
        inside = self.value >= level[self.row]
        cell = np.flatnonzero(self.linked & (inside[:-1] != inside[1:]))
        leaves = inside[cell]
        inner, outer = np.where(leaves, [cell, cell + 1], [cell + 1, cell])
        ends = self._solve(inner, outer, level, precision)
        first, last = self.first, self.last
        lower, upper = np.full((2, len(inside)), np.nan)
        lower[first[inside[first]]], upper[last[inside[last]]] = -np.inf, np.inf
        lower[cell[~leaves] + 1], upper[cell[leaves]] = ends[~leaves], ends[leaves]
        opens, closes = ~np.isnan(lower), ~np.isnan(upper)
        return Region.from_pieces(self.row[opens], lower[opens], upper[closes], rows=len(level))

    def _solve(
        self, inner: np.ndarray, outer: np.ndarray, level: np.ndarray, precision: np.ndarray
    ) -> np.ndarray:
        """Close each bracket by the Illinois rule, which needs a third of bisection's steps."""
        row = self.row[inner]
        nodes = np.stack([inner, outer])
        y, gap = self.y[nodes], self.value[nodes] - level[row]
        precision = np.maximum(1 if self.whole else precision[row], 4 * np.spacing(abs(y).max(0)))
        moved = np.full(len(row), -1)
        for step in range(2 * MOST_HALVINGS):
            live = np.flatnonzero(abs(y[1] - y[0]) > precision)
            if not live.size:
                break
            width = y[1, live] - y[0, live]
            with np.errstate(invalid="ignore", divide="ignore"):
                share = gap[0, live] / (gap[0, live] - gap[1, live])
            # Jumps and plateaus defeat a secant, so a slow search bisects at every other step.
            secant = np.isfinite(gap[:, live]).all(0) & (step < 6 or step % 2 == 0)
            least = np.minimum(0.9 * precision[live] / abs(width), 0.5)
            share = np.clip(np.where(secant, share, 0.5), least, 1 - least)
            trial = self._round(y[0, live] + share * width)
            found = self.function(row[live], trial) - level[row[live]]
            side = (found < 0).astype(np.intp)
            gap[1 - side, live] /= np.where(moved[live] == side, 2, 1)
            y[side, live], gap[side, live], moved[live] = trial, found, side
        return y[0] if self.whole else y[1]
