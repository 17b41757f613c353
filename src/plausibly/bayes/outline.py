"""A predictive density known only through its logarithm: its shape, and its densest region."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plausibly._arrays.bisection import bisect
from plausibly._inputs.errors import InputError, Option, Row
from plausibly.full.trace import Evaluate, Trace
from plausibly.prediction.region import Region

PRECISION = 1e-4
"""Ends are found to this share of a density's width, which is its mass over its height."""

TOLERANCE = 2e-3
"""The share of its mass that an outline may misstate in one cell."""

MOST_NODES = 400
CHUNK_ROWS = 512


def row_chunks(rows: int) -> list[slice]:
    """Return one or more slices of the rows, for the calling thread to work through in turn."""
    return [slice(start, start + CHUNK_ROWS) for start in range(0, max(rows, 1), CHUNK_ROWS)]


def _cell_bounds(trace: Trace) -> np.ndarray:
    """Return each cell's width times its larger density, as a share of the row's sum of those."""
    height = np.exp(trace.value - trace.top[trace.row])
    bounds = np.diff(trace.y) * np.maximum(height[:-1], height[1:]) * trace.linked
    return bounds / np.bincount(trace.row[1:], bounds)[trace.row[1:]]


def _cell_errors(trace: Trace) -> np.ndarray:
    """Estimate the share of mass that is lost by joining log densities with straight lines."""
    y, value = trace.y, trace.value
    with np.errstate(invalid="ignore", divide="ignore"):
        chord = value[:-2] + (value[2:] - value[:-2]) * (y[1:-1] - y[:-2]) / (y[2:] - y[:-2])
        bend = np.fmin(abs(value[1:-1] - chord), 1)
    bend = np.pad(np.where(trace.row[:-2] == trace.row[2:], bend, 0), 1)[: len(y)]
    # Heavy whole numbers are listed one by one, however straight their logarithm is.
    least = 0.1 if trace.whole else 0
    return _cell_bounds(trace) * np.maximum(bend[:-1], bend[1:]).clip(least)


def resolve(trace: Trace, tolerance: float) -> Trace:
    """Add nodes until they span the mass and no cell misstates more than ``tolerance`` of it."""

    def has_mass_beyond(trace: Trace) -> np.ndarray:
        depth = trace.value - trace.top[trace.row]
        distance = abs(trace.y - trace.y[trace.summit()][trace.row])
        width = np.bincount(trace.row, np.exp(depth) * _spacing(trace))
        with np.errstate(invalid="ignore"):
            rise = np.diff(trace.value)
        rising = np.zeros(len(depth), bool)
        rising[trace.first], rising[trace.last] = rise[trace.first] < 0, rise[trace.last - 1] > 0
        return (
            rising | (depth > -5) | (np.exp(depth) * distance > tolerance / 10 * width[trace.row])
        )

    def is_rough(trace: Trace) -> np.ndarray:
        return trace.next_to_peaks(tolerance) | (_cell_errors(trace) > tolerance)

    return trace.grow(has_mass_beyond).split(is_rough).grow(has_mass_beyond).split(is_rough)


def _spacing(trace: Trace) -> np.ndarray:
    """Return the length of line that is nearest to each node."""
    halves = np.pad(np.diff(trace.y) * trace.linked / 2, 1)[: len(trace.y) + 1]
    return halves[:-1] + halves[1:]


def mass_above(trace: Trace, level: np.ndarray) -> np.ndarray:
    """Return each row's mass where the log density reaches its level, in units of its height."""
    row = trace.row[1:]
    depth = np.maximum(trace.value - trace.top[trace.row], -700)
    cut = (level - trace.top)[row]
    high, low = np.maximum(depth[:-1], depth[1:]), np.minimum(depth[:-1], depth[1:])
    drop, width = np.maximum(high - low, 1e-12), np.diff(trace.y) * trace.linked
    mass = -width * np.exp(high) * np.expm1(-np.clip(high - cut, 0, drop)) / drop
    if trace.whole:
        halves = (np.exp(high) * (high >= cut) + np.exp(low) * (low >= cut)) / 2
        mass = np.where(width == 1, halves, mass)
    return np.bincount(row, mass)


def _start(log_density: Evaluate, rows: np.ndarray, grid: np.ndarray, whole: bool) -> Trace:
    return Trace.on(lambda row, y: log_density(rows[row], y), grid, whole)


def overlooked(
    log_density: Evaluate, rows: np.ndarray, grid: np.ndarray, y: np.ndarray, whole: bool
) -> np.ndarray:
    """Return the rows whose y is clearly denser than the nodes that a search puts next to it."""
    trace, found = _start(log_density, rows, grid, whole), np.zeros(len(rows), bool)
    if not (visible := trace.top > -np.inf).all():
        trace = _start(log_density, rows[visible], grid[visible], whole)
    trace, y = resolve(trace, TOLERANCE), y[visible]
    following = trace.first + np.add.reduceat(trace.y < y[trace.row], trace.first)
    neighbors = trace.value[np.clip([following - 1, following], trace.first, trace.last)]
    found[visible] = log_density(rows[visible], y) <= neighbors.max(axis=0) + 0.25
    return rows[~found]


def _thinned(trace: Trace) -> np.ndarray:
    """Return a table of about `MOST_NODES` nodes of each row, with every peak and valley."""
    first, last = trace.first, trace.last
    place = np.arange(len(trace.row)) - first[trace.row]
    kept = place % ((last - first) // MOST_NODES + 1)[trace.row] == 0
    turns = 1 + np.flatnonzero(np.diff(trace.value[1:] > trace.value[:-1]))
    # The step from one row to the next can pass for a turn, so nodes there are always kept.
    kept[np.concatenate([turns - 1, turns, turns + 1, first + 1, last - 1, last])] = True
    counts = np.bincount(trace.row[kept])[:, None]
    columns = np.minimum(np.arange(counts.max(initial=2)), counts - 1)
    return np.flatnonzero(kept)[np.cumsum(counts, axis=0) - counts + columns]


@dataclass(frozen=True, eq=False)
class Outline:
    """A rough log density for each row on a grid of its own, padded by repeating the last node."""

    grid: np.ndarray
    height: np.ndarray
    width: np.ndarray

    @classmethod
    def of(cls, log_density: Evaluate, rows: np.ndarray, grid: np.ndarray, whole: bool) -> Self:
        """Search from ascending points for each row, finding every peak that they can see."""
        trace = _start(log_density, rows, grid, whole)
        if not np.isfinite(trace.top).all():
            row = np.argmin(trace.top)
            raise InputError(
                Row(int(rows[row]), "X"),
                f" has a likelihood of 0 at every y tried between {grid[row, 0]:.6g} and "
                f"{grid[row, -1]:.6g}. Return logarithms that do not underflow, or pass ",
                Option("candidates"),
                ".",
            )
        trace = resolve(trace, TOLERANCE)
        nodes = _thinned(trace)
        width = mass_above(trace, np.full(len(rows), -np.inf))
        return cls(trace.y[nodes], trace.value[nodes], width)

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        """Join the rows of several outlines."""
        columns = max(part.grid.shape[1] for part in parts)

        def join(tables: list[np.ndarray]) -> np.ndarray:
            return np.vstack(
                [np.pad(t, [(0, 0), (0, columns - t.shape[1])], "edge") for t in tables]
            )

        grid, height = join([part.grid for part in parts]), join([part.height for part in parts])
        return cls(grid, height, np.concatenate([part.width for part in parts]))

    @property
    def peak(self) -> np.ndarray:
        """The highest node of each row."""
        return self.grid[np.arange(len(self.grid)), self.height.argmax(axis=1)]

    def landmarks(self, *levels: np.ndarray) -> np.ndarray:
        """Mark the peaks, the valleys, and the nodes on both sides of where a level is crossed."""
        height = self.height
        marked = np.zeros(height.shape, bool)
        rises, falls = height[:, 1:] > height[:, :-1], height[:, 1:] < height[:, :-1]
        marked[:, 1:-1] = np.diff(rises) | (~falls[:, :-1] & falls[:, 1:])
        for level in levels:
            above = height >= level[:, None]
            crossed = np.diff(above)
            marked[:, 1:] |= crossed
            marked[:, :-1] |= crossed
            marked[:, [0, -1]] |= above[:, [0, -1]]
        return marked

    def trace(self, function: Evaluate, whole: bool, *depths: float) -> Trace:
        """Start a function of the same rough shape at the landmarks of depths below the peak."""
        top = self.height.max(axis=1)
        return Trace.on(function, self.grid, whole, self.landmarks(*(top - d for d in depths)))


def densest_region(outline: Outline, log_density: Evaluate, whole: bool, alpha: float) -> Region:
    """Return ``{y : density(y) >= c}`` for the largest c that leaves out at most alpha of the mass.

    The density is normalised here, so a log-likelihood may drop its constants.
    """
    trace = resolve(outline.trace(log_density, whole, 0.5, 3, 10), min(3e-4, alpha / 100))
    floor = trace.top - 700
    needed = (1 - alpha - 1e-12) * mass_above(trace, floor)
    level, _ = bisect(lambda level: mass_above(trace, level) >= needed, floor, trace.top, 45)
    return trace.region(level - 1e-9, PRECISION * outline.width)
