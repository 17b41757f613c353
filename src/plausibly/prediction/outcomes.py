"""What became of each row: whether its region held the truth, and how large the region was."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._arrays.rows import row_counts
from plausibly._inputs.numbers import require_shape
from plausibly.prediction.region import Region


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Flat NumPy arrays with one entry for each row of a batch of this ``shape``.

    Attributes
    ----------
    sizes
        Whole numbers where a region is counted, and floats where it is measured.
    classes, columns
        The classes and each row's true one among them, where the truth is a class.
    hull
        The lower and upper end of each region and its target, where the truth is one number.
    """

    shape: tuple[int, ...]
    covered: np.ndarray
    sizes: np.ndarray
    classes: Sequence[Hashable] | None = None
    columns: np.ndarray | None = None
    hull: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    @classmethod
    def of_sets(cls, sets: np.ndarray, columns: np.ndarray, classes: Sequence[Hashable]) -> Self:
        """Judge a mask whose last axis is the classes."""
        require_shape(columns, sets.shape[:-1], "labels")
        flat, true = sets.reshape(columns.size, len(classes)), columns.reshape(-1)
        covered = flat.take(np.arange(0, flat.size, len(classes)) + true)
        return cls(columns.shape, covered, row_counts(flat), classes, true)

    @classmethod
    def of_region(cls, region: Region, targets: np.ndarray, hull: Region) -> Self:
        """Judge a region of the real line, or a box. The ``hull`` is never empty."""
        covered, sizes, lower, upper = (
            to_numpy(values).reshape(-1)
            for values in (region.contains(targets), region.size, hull.lower, hull.upper)
        )
        ends = None if region.joint else (lower, upper, targets.reshape(-1))
        return cls(region.shape, covered, sizes, hull=ends)
