"""Primitives on the rows of a matrix. Each has an array form, and a kernel with the same result."""

from types import ModuleType

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.compiler import worth_compiling
from plausibly._arrays.libraries import Array, namespace, positions_beside, widest_float

_NETWORK_COLUMNS = 128
"""Up to this width, a sorting network run on many rows at once beats sorting row by row."""


def _kernels() -> ModuleType:
    from plausibly._arrays import rows_kernels

    return rows_kernels


def column_mask(columns: Array, width: int) -> Array:
    """Return a mask that is true in one given column of each row."""
    return columns[..., None] == positions_beside(width, columns)


def least_column(values: Array) -> Array:
    """Return the first column that holds each row's least value."""
    if values.shape[1] <= 32 and worth_compiling("least_column", values):
        return _kernels().least_column(np.ascontiguousarray(values))
    return namespace(values).argmin(values, axis=1)


def with_least_column(mask: Array, values: Array) -> Array:
    """Give each empty row of a mask the column of least value. May overwrite the mask."""
    if worth_compiling("with_least_column", values):
        return _kernels().with_least_column(
            np.ascontiguousarray(mask), np.ascontiguousarray(values)
        )
    if type(mask) is np.ndarray and len(mask) == 1 and np.count_nonzero(mask):
        return mask
    empty = ~namespace(mask).any(mask, axis=1, keepdims=True)
    return mask | (empty & column_mask(least_column(values), values.shape[1]))


def top_two(values: Array) -> tuple[Array, Array]:
    """Return each row's largest value and the largest of the rest (-inf if there is none)."""
    if worth_compiling("top_two", values):
        return _kernels().top_two(np.ascontiguousarray(values))
    xp = namespace(values)
    top = column_mask(xp.argmax(values, axis=1), values.shape[1])
    return xp.max(values, axis=1), xp.max(xp.where(top, -xp.inf, values), axis=1)


def row_maxima(values: Array) -> Array:
    """Return each row's largest value. NumPy's own maximum is quick only on long rows."""
    if type(values) is np.ndarray and values.ndim == 2 and values.shape[1] <= 32:
        return top_two(values)[0]
    return namespace(values).max(values, axis=-1)


def sort_rows(values: Array) -> Array:
    """Return a copy with each row in ascending order."""
    if type(values) is not np.ndarray:
        return namespace(values).sort(values, axis=1)
    if values.shape[1] <= _NETWORK_COLUMNS and worth_compiling("sort_rows", values):
        return _kernels().sort_rows(np.ascontiguousarray(values))
    return np.sort(values, axis=1)


def gap_sum(values: Array, total: int | None = None) -> Array:
    """Sum ``(next value - value) * value`` along each sorted row, whose last value counts as 1.

    Multiples of ``1 / total`` are summed exactly, as whole numbers, which also sort faster.
    """
    narrow = values.shape[1] <= _NETWORK_COLUMNS
    if worth_compiling("gap_sum", values, narrow, total and total < 2**15):
        return _kernels().gap_sum(np.ascontiguousarray(values), total, by_network=narrow)
    xp, top = namespace(values), total or 1
    ascending = sort_rows(values if total is None else (values * total).round())
    one = xp.ones_like(ascending[:, :1])
    levels = xp.concat([0 * one, ascending[:, :-1], top * one], axis=1)
    # A running sum adds in the kernel's order, so both forms round alike.
    return ((levels[:, 1:] - levels[:, :-1]) * levels[:, :-1]).cumsum(1)[:, -1] / float(top**2)


def mass_above(values: Array) -> tuple[Array, Array]:
    """Return, for each cell, the sum and the number of the strictly larger cells of its row.

    >>> mass_above(np.array([[0.25, 0.5, 0.25]]))
    (array([[0.5, 0. , 0.5]]), array([[1., 0., 1.]]))
    """
    if worth_compiling("mass_above", values):
        values = np.ascontiguousarray(values)
        return _kernels().mass_above(values, sort_rows(_kernels().tag_with_columns(values)))
    xp = namespace(values)
    order = xp.argsort(-values, axis=1)
    descending = xp.take_along_axis(values, order, axis=1)
    running = xp.astype(descending, widest_float(xp)).cumsum(1)
    before = xp.concat([xp.zeros_like(running[:, :1]), running[:, :-1]], axis=1)
    rank = xp.take_along_axis(_first_of_ties(descending), xp.argsort(order, axis=1), axis=1)
    mass = xp.take_along_axis(before, rank, axis=1)
    return xp.astype(mass, values.dtype), xp.astype(rank, values.dtype)


def _first_of_ties(ordered: Array) -> Array:
    """Return the column at which each cell's run of equal values begins."""
    xp = namespace(ordered)
    width = ordered.shape[1]
    previous = xp.concat([ordered[:, :1], ordered[:, :-1]], axis=1)
    return running_max(xp.where(ordered != previous, positions_beside(width, ordered), 0))


def running_max(values: Array) -> Array:
    """Return the maximum so far along the last axis."""
    xp = namespace(values)
    if xp is np:
        return np.maximum.accumulate(values, axis=-1)
    for step in range((values.shape[-1] - 1).bit_length()):
        done, rest = values[..., : 2**step], values[..., 2**step :]
        values = xp.concat([done, xp.maximum(rest, values[..., : -(2**step)])], axis=-1)
    return values


def row_sums(values: Array) -> Array:
    """Return the sums along the last axis."""
    if type(values) is np.ndarray:
        # Several times faster than `sum` on short rows. The layout fixes the order of adding.
        return np.einsum("...k->...", np.ascontiguousarray(values))
    return namespace(values).sum(values, axis=-1)


def has_unit_sums(values: Array, tolerance: float, least: float) -> bool:
    """Whether every row sums to about 1 and no value is below the least. NaN fails both."""
    if worth_compiling("has_unit_sums", values):
        return _kernels().has_unit_sums(values, tolerance, values.dtype.type(least))
    sums = row_sums(values)
    if type(values) is not np.ndarray:  # Reading one flag waits for the device once.
        return bool(
            ((sums >= 1 - tolerance) & (sums <= 1 + tolerance)).all() & (values.min() >= least)
        )
    low, high = (sums[0], sums[0]) if len(sums) == 1 else (sums.min(), sums.max())
    return 1 - tolerance <= low <= high <= 1 + tolerance and values.min() >= least


def row_counts(mask: Array) -> Array:
    """Return how many cells of each row are true, in the smallest type of NumPy that will do."""
    if type(mask) is not np.ndarray:
        return namespace(mask).sum(mask, axis=1)

    def count(rows: np.ndarray) -> np.ndarray:
        # Unlike sum, einsum is quick on short rows, and adds bytes without widening them.
        total = np.min_scalar_type(rows.shape[1])
        return np.einsum("ij->i", rows.view(np.uint8), dtype=total)

    return map_rows(count, mask)
