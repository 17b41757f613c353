"""Arrays with an entry for each new row, worked through a few rows at a time."""

from collections.abc import Callable
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np

from plausibly._arrays.chunks import for_chunks
from plausibly._arrays.indexing import choose
from plausibly._arrays.libraries import Array


class RowBatch:
    """The base of frozen dataclasses that hold something for each row of a flat batch."""

    per_row: ClassVar[tuple[str, ...]]
    """The fields that hold one entry for each new row, or None. The first is never None."""

    @property
    def row_cells(self) -> int:
        """About how many numbers it takes to write one row out in full."""
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return (len(getattr(self, self.per_row[0])),)

    def take(self, rows: slice | np.ndarray) -> Self:
        """Return some rows."""
        part = copy(self)
        for name in self.per_row:
            if (values := getattr(self, name)) is not None:
                vars(part)[name] = choose(values, rows)
        return part

    def in_chunks(self, compute: Callable[..., Any], *arrays: Array) -> list[Any]:
        """Return ``compute(part, *arrays)`` for each chunk of the rows, in order."""
        results = {}

        def work(rows: slice) -> None:
            results[rows.start] = compute(self.take(rows), *(values[rows] for values in arrays))

        for_chunks(work, self.shape[0], self.row_cells)
        return [results[start] for start in sorted(results)]
