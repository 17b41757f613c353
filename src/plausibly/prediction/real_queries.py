"""Reading the values of y at which a prediction or a region is asked something."""

from collections.abc import Hashable
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from plausibly._arrays.libraries import Array, Home, namespace, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import in_order
from plausibly._inputs.index import Index, require_same_order
from plausibly._inputs.numbers import as_finite, as_floats, numbers_beside, require
from plausibly._inputs.types import Data


class Layout(NamedTuple):
    """How the user holds a batch whose rows are computed one after another.

    Attributes
    ----------
    labels
        The index of the pandas rows, or None.
    beside
        An array in the library that the rows are computed in.
    home
        Where results go, if that is elsewhere.
    """

    shape: tuple[int, ...]
    target_shape: tuple[int, ...]
    target_names: tuple[Hashable, ...] | None
    labels: Index | None
    beside: Array
    home: Home | None = None

    def queries(self, values: Data, name: str) -> tuple[Array, bool]:
        """Return values as ``(rows, points, *target_shape)``, and whether they were a grid.

        One value for all rows, one per row and a grid per row are accepted. Infinity is a value.
        """
        require_same_order(self.labels, "prediction", **{name: values})
        values = in_order(values, self.target_names, name)
        array = as_floats(numbers_beside(values, name, self.beside), name)
        xp, shape, targets = namespace(array), self.shape, self.target_shape
        require(~xp.isnan(array), array, name, "Every value must be a number.")
        given, each = tuple(array.shape), (*shape, *targets)
        if given in ((), targets, each):
            return xp.broadcast_to(array, each).reshape(prod(shape), 1, *targets), False
        if len(given) == len(each) + 1:
            grid = (given[len(shape)], *targets)
            if given in (shape + grid, (1,) * len(shape) + grid):
                return xp.broadcast_to(array, shape + grid).reshape(prod(shape), *grid), True
        raise InputError(
            f"{name} has shape {given}. Pass one value for each row, in shape {each}, or a grid "
            "for each row along a further axis. To share one grid between rows, pass grid[None]."
        )

    def answer(self, values: Array, is_grid: bool) -> Array:
        """Return the `result` of (rows, points), without the axis that `queries` may have added."""
        return self.result(values if is_grid else values[:, 0])

    def result(self, values: Array) -> Array:
        """Return an array with an entry for each row in the shape and the library of the batch."""
        if len(self.shape) != 1:
            values = values.reshape(*self.shape, *values.shape[1:]) if self.shape else values[0]
        return values if self.home is None else self.home.put(values)


def as_edges(edges: Data, dtype: DTypeLike = np.float64) -> np.ndarray:
    """Return the edges between bins, which must ascend in this precision."""
    inner = to_numpy(as_finite(edges, "edges")).astype(dtype)
    if inner.ndim != 1 or (inner[:-1] >= inner[1:]).any():
        raise InputError("coarsen takes a list of ascending edges.")
    return inner
