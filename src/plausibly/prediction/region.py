"""Regions of the real line: a union of closed intervals for each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np

from plausibly._arrays.indexing import choose
from plausibly._arrays.libraries import Array, is_traced, namespace, to_numpy
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import Index, index_at
from plausibly._inputs.types import Data
from plausibly.prediction.real_queries import Layout


@pytree("lower", "upper", "gaps")
@dataclass(frozen=True, eq=False, repr=False)
class Region:
    """A union of closed intervals for each row, or a box where there are several targets.

    Attributes
    ----------
    lower, upper
        The ends of the smallest interval that holds the region: infinite where it is unbounded,
        and NaN where it is empty. With several targets the last axis holds the sides of the box.
    gaps
        None, or (rows, gaps, 2): ascending open intervals that are left out, padded with (0, 0).
    joint
        Whether there are several targets.
    target_names
        Their names, where they came as the columns of a frame.
    index
        That of the pandas rows that the regions are for, or None.

    Examples
    --------
    >>> region = Region.from_pieces([0, 0, 1], [-np.inf, 7, 2], [2.6, np.inf, 5], rows=3)
    >>> region.pieces(0)
    [(-inf, 2.6), (7.0, inf)]
    >>> region.size
    array([inf,  3.,  0.])
    >>> region.contains([4, 4, 4])
    array([False,  True, False])
    """

    lower: Array
    upper: Array
    gaps: Array | None = None
    joint: bool = False
    target_names: tuple[Any, ...] | None = None
    index: Index | None = None

    @classmethod
    def from_pieces(cls, row: Any, lower: Any, upper: Any, *, rows: int) -> Self:
        """Collect disjoint intervals ``[lower[i], upper[i]]``, sorted by row and then by place."""
        row, lower, upper = np.asarray(row, np.intp), np.asarray(lower), np.asarray(upper)
        first, last = np.diff(row, prepend=-1) > 0, np.diff(row, append=rows) > 0
        hull = np.full((2, rows), np.nan)
        hull[:, row[first]] = lower[first], upper[last]
        if first.all():
            return cls(hull[0], hull[1])
        later = np.flatnonzero(~first)
        place = later - np.searchsorted(row, row[later]) - 1
        gaps = np.zeros((rows, place.max() + 1, 2))
        gaps[row[later], place] = np.stack([upper[later - 1], lower[later]], axis=-1)
        return cls(hull[0], hull[1], gaps)

    @classmethod
    def concatenate(cls, regions: Sequence["Region"]) -> Self:
        """Join the rows of regions that are held in NumPy."""
        lower = np.concatenate([region.lower for region in regions])
        upper = np.concatenate([region.upper for region in regions])
        most = max(0 if region.gaps is None else region.gaps.shape[1] for region in regions)
        gaps, start = np.zeros((len(lower), most, 2)), 0
        for region in regions:
            if region.gaps is not None:
                gaps[start : start + len(region), : region.gaps.shape[1]] = region.gaps
            start += len(region)
        return cls(lower, upper, gaps if most else None, regions[0].joint)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return tuple(self.lower.shape[:-1] if self.joint else self.lower.shape)

    @property
    def empty(self) -> Array:
        """Whether each row's region holds nothing."""
        xp = namespace(self.lower)
        return xp.any(xp.isnan(self.lower), axis=-1) if self.joint else xp.isnan(self.lower)

    @property
    def size(self) -> Array:
        """The total length of each row's intervals, or the volume of its box."""
        xp = namespace(self.lower)
        lengths = xp.where(xp.isnan(self.lower), 0.0, self.upper - self.lower)
        if self.joint:
            flat = xp.any(lengths == 0, axis=-1, keepdims=True)  # Zero times infinity is zero here.
            return xp.prod(xp.where(flat, 0.0, lengths), axis=-1)
        if self.gaps is None:
            return lengths
        return lengths - xp.sum(self.gaps[..., 1] - self.gaps[..., 0], axis=-1)

    def contains(self, y: Data) -> Array:
        """Return whether each row's region holds its y, or each point of its grid."""
        xp, rows = namespace(self.lower), prod(self.shape)
        targets = tuple(self.lower.shape[len(self.shape) :])
        layout = Layout(self.shape, targets, self.target_names, self.index, self.lower)
        points, is_grid = layout.queries(y, "y")
        if points.dtype.itemsize > self.lower.dtype.itemsize >= 4:
            points = xp.astype(points, self.lower.dtype)  # The ends were rounded for such a y.
        lower, upper = (ends.reshape(rows, 1, *targets) for ends in (self.lower, self.upper))
        inside = (lower <= points) & (points <= upper)
        if self.gaps is not None:
            for gap in xp.unstack(self.gaps.reshape(rows, *self.gaps.shape[-2:]), axis=1):
                inside = inside & ~((gap[:, :1] < points) & (points < gap[:, 1:]))
        return layout.answer(xp.all(inside, axis=-1) if self.joint else inside, is_grid)

    def pieces(self, row: Any = ()) -> list[tuple[Any, Any]]:
        """Return one row's intervals in ascending order. A box is one pair of opposite corners."""
        one = self[row]
        if one.shape:
            raise InputError(f"pieces takes the position of one row, as in pieces(0), not {row!r}.")
        if one.empty:
            return []
        gaps = [] if one.gaps is None else to_numpy(one.gaps).tolist()
        inner = [end for start, stop in gaps if start < stop for end in (start, stop)]
        ends = [to_numpy(one.lower).tolist(), *inner, to_numpy(one.upper).tolist()]
        return list(zip(ends[::2], ends[1::2], strict=True))

    def _map(self, function: Callable[[Array], Array], **changes: Any) -> Self:
        gaps = None if self.gaps is None else function(self.gaps)
        lower, upper = function(self.lower), function(self.upper)
        return replace(self, lower=lower, upper=upper, gaps=gaps, **changes)

    def __getitem__(self, rows: Any) -> Self:
        batch, index = len(self.shape), index_at(self.index, rows)
        return self._map(lambda ends: choose(ends, rows, trailing=ends.ndim - batch), index=index)

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 1

    def __repr__(self) -> str:
        if is_traced(self.lower):
            return f"Region(shape={self.shape})"
        rows = prod(self.shape)
        shown = [self._text(np.unravel_index(row, self.shape)) for row in range(min(rows, 4))]
        if rows > 4:
            shown.append(f"{rows - 4:,} more rows")
        return f"Region({'; '.join(shown)})"

    def _text(self, row: tuple[Any, ...]) -> str:
        pieces = self.pieces(tuple(map(int, row)))
        if self.joint and pieces:
            pieces = list(zip(*pieces[0], strict=True))
        intervals = [f"[{lower:.4g}, {upper:.4g}]" for lower, upper in pieces]
        return (" x " if self.joint else " and ").join(intervals) or "empty"
