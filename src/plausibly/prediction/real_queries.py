"""Reading the values of y at which a prediction or a region is asked something."""

from typing import Any

from plausibly._arrays.libraries import Array, is_traced, like, namespace, widest_float
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_floats, as_numbers, require


def numbers_beside(values: Any, name: str, reference: Array) -> Array:
    """Return floats in the library of the reference, without NumPy if a compiler is tracing."""
    if is_traced(reference) and isinstance(values, int | float | list | tuple):
        xp = namespace(reference)
        values = xp.asarray(values, dtype=widest_float(xp))
    return like(as_numbers(values, name), reference)


def as_queries(
    values: Any, name: str, shape: tuple[int, ...], target_shape: tuple[int, ...], beside: Array
) -> tuple[Array, bool]:
    """Return values as ``(*shape, points, *target_shape)``, and whether they were a grid.

    One value for all rows, one per row and a grid per row are accepted. Infinity is a value.
    """
    array = as_floats(numbers_beside(values, name, beside), name)
    xp = namespace(array)
    require(~xp.isnan(array), array, name, "Every value must be a number.")
    given, each = tuple(array.shape), (*shape, *target_shape)
    if given in ((), target_shape, each):
        array = xp.broadcast_to(array, each)
        return xp.reshape(array, (*shape, 1, *target_shape)), False
    if len(given) == len(each) + 1:
        grid = (*shape, given[len(shape)], *target_shape)
        if given in (grid, (1,) * len(shape) + grid[len(shape) :]):
            return xp.broadcast_to(array, grid), True
    raise InputError(
        f"{name} has shape {given}. Pass one value for each row, in shape {each}, or a grid for "
        "each row along a further axis. To share one grid between the rows, pass grid[None]."
    )


def drop_grid(values: Array, is_grid: bool) -> Array:
    """Undo the axis that `as_queries` added."""
    return values if is_grid else values[..., 0]
