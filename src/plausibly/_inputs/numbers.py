"""Turning what users pass into arrays of numbers, and refusing what cannot be used."""

from math import prod
from numbers import Real
from typing import Any

import numpy as np

from plausibly._arrays.chunks import CHUNK_CELLS, for_chunks
from plausibly._arrays.libraries import (
    Array,
    is_traced,
    library_of,
    like,
    namespace,
    to_numpy,
    widest_float,
)
from plausibly._inputs.errors import InputError, Option, Part, Row

LEVEL_TOLERANCE = 1e-12
"""Added to alpha before any comparison, so that ``1 - 0.9`` acts as 0.1."""

_A_SHARE = "Pass a share above 0 and below 1."


def check_alpha(alpha: Any, name: str = "alpha") -> float:
    """Return a level strictly between 0 and 1 as a float."""
    if type(alpha) is not float:
        if getattr(alpha, "shape", None) == () and not is_traced(alpha):
            # Through its shortest decimal form, float32's 0.7 stays 0.7 and not 0.69999999.
            value = to_numpy(alpha)[()]
            alpha = float(str(value)) if isinstance(value, Real) else value
        if not isinstance(alpha, Real):
            raise InputError(f"{name} must be one number between 0 and 1, not {alpha!r}.")
    level = float(alpha)
    if not 0 < level < 1:
        remedy = "It is an error rate: 0.1 stands for 90%." if name == "alpha" else _A_SHARE
        raise InputError(Option(name, alpha), f" is not between 0 and 1. {remedy}")
    return level


def level_tolerance(values: Array) -> float:
    """Return the margin by which a probability in this precision must exceed alpha."""
    xp = namespace(values)
    return LEVEL_TOLERANCE if values.dtype == xp.float64 else 1.2e-7


def exceeds(probabilities: Array, alpha: float) -> Array:
    """Decide ``probabilities > alpha`` where there are no counts to decide it on."""
    if probabilities.dtype.itemsize == 8:
        return probabilities > alpha + LEVEL_TOLERANCE
    return probabilities > alpha * (1 + 2 * level_tolerance(probabilities))


def as_numbers(values: Any, name: str) -> Array:
    """Return a floating-point array, in the precision and the library that it came in."""
    if type(values) is np.ndarray and values.dtype.char in "efd" and values.dtype.isnative:
        return values
    library = library_of(values)
    if library == "torch" and values.is_floating_point():
        return values
    if library != "numpy":
        xp = namespace(values)
        if xp.isdtype(values.dtype, "complex floating"):
            raise InputError(f"{name} must hold real numbers, not {values.dtype}.")
        return values if xp.isdtype(values.dtype, "real floating") else values * 1.0
    try:
        if isinstance(values, list | tuple) and np.ma.isMaskedArray(next(iter(values), None)):
            values = np.ma.asarray(values)
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values if values.dtype.kind == "f" else values * 1.0, np.nan)
        array = values if type(values) is np.ndarray else np.asarray(_without_extensions(values))
        if array.dtype.char in "efd" and array.dtype.isnative:
            return array
        if array.dtype.kind in "cmM":
            raise TypeError(f"it holds {array.dtype}")
        if array.dtype == object and hasattr(values, "isna"):
            array = np.where(values.isna(), np.nan, array)
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}.") from None


def _without_extensions(values: Any) -> Any:
    """Read a pandas frame of nullable or Arrow floats in their own precision, not as objects."""
    if not (hasattr(values, "isna") and getattr(values, "ndim", 0) == 2):
        return values
    types = {getattr(dtype, "numpy_dtype", dtype) for dtype in values.dtypes}
    if not types or any(dtype not in (np.float16, np.float32, np.float64) for dtype in types):
        return values
    return values.to_numpy(np.result_type(*types), na_value=np.nan)


def as_floats(values: Any, name: str) -> Array:
    """Return `as_numbers` in at least float32."""
    array = as_numbers(values, name)
    xp = namespace(array)
    return array if array.dtype in (xp.float32, xp.float64) else xp.astype(array, xp.float32)


def require(valid: Array, values: Array, name: str, *remedy: Part, first_row: int = 0) -> None:
    """Refuse the first value that is not valid, naming its row. Traced values are not checked."""
    if type(valid) is np.ndarray:
        if np.count_nonzero(valid) == valid.size:  # Far quicker to start than `all`.
            return
    elif is_traced(valid) or namespace(valid).all(valid):
        return
    flags = np.atleast_1d(to_numpy(valid))
    position = np.unravel_index(np.argmin(flags), flags.shape)
    value = np.atleast_1d(to_numpy(values))[position]
    row = first_row + int(position[0])
    raise InputError(Row(row, name), f" has the value {value:.6g}. ", *remedy)


def as_finite(values: Any, name: str) -> Array:
    """Return `as_floats`, refusing NaN and infinity."""
    array = as_floats(values, name)
    require(namespace(array).isfinite(array), array, name, "Every value must be a finite number.")
    return array


def as_logs(values: Any, name: str) -> np.ndarray:
    """Return the logarithms of probabilities or densities as a NumPy copy in float64."""
    logs = to_numpy(as_floats(values, name)).astype(np.float64)
    require(logs < np.inf, logs, name, "It must be a number, or -inf.")
    return logs


def without_single_column(values: Array) -> Array:
    """Return a table of one column as a vector, and any other array as it is."""
    return values[:, 0] if tuple(values.shape[1:]) == (1,) else values


def require_shape(values: Array, shape: tuple[int, ...], name: str) -> None:
    """Refuse an array that does not have one entry for each row."""
    if tuple(values.shape) != tuple(shape):
        raise InputError(
            f"{name} has shape {tuple(values.shape)}, not {tuple(shape)}. Pass one for each row."
        )


def one_for_each_row(values: Array, shape: tuple[int, ...], name: str) -> Array:
    """Return the values in the shape of the rows. They may come as a single column."""
    values = values[..., 0] if tuple(values.shape) == (*shape, 1) else values
    require_shape(values, shape, name)
    return values


def numbers_beside(values: Any, name: str, reference: Array) -> Array:
    """Return floats in the library of the reference, without NumPy if a compiler is tracing."""
    if is_traced(reference) and isinstance(values, int | float | list | tuple):
        xp = namespace(reference)
        values = xp.asarray(values, dtype=widest_float(xp))
    return like(as_numbers(values, name), reference)


def checked_copies(values: Array, scale: Array, precision: str) -> tuple[Array, Array]:
    """Return a `checked_copy` of predictions and of their scale, waiting for a device just once."""
    xp = namespace(values)
    if xp is not np:
        values, scale = (xp.astype(x, getattr(xp, precision), copy=True) for x in (values, scale))
        valid = xp.all(xp.isfinite(values)) & xp.all(xp.isfinite(scale) & (scale > 0))
        if is_traced(valid) or valid:
            return values, scale
    return checked_copy(values, precision, "predictions"), checked_copy(
        scale, precision, "scale", positive=True
    )


def checked_copy(values: Array, precision: str, name: str, *, positive: bool = False) -> Array:
    """Return a copy in this precision, refusing NaN and infinity."""
    xp = namespace(values)
    if xp is not np:
        return _checked(xp.astype(values, getattr(xp, precision), copy=True), name, positive)
    if values.size <= CHUNK_CELLS:
        return _checked(values.astype(precision, order="C"), name, positive)
    copy = np.empty(values.shape, precision)

    def fill(rows: slice) -> None:
        copy[rows] = values[rows]
        _checked(copy[rows], name, positive, rows.start)

    for_chunks(fill, len(values), prod(values.shape[1:]))
    return copy


def _checked(values: Array, name: str, positive: bool, first_row: int = 0) -> Array:
    valid, remedy = namespace(values).isfinite(values), "Every value must be a finite number."
    if positive:
        valid, remedy = valid & (values > 0), "Every value must be a finite number above 0."
    require(valid, values, name, remedy, first_row=first_row)
    return values
