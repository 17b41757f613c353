"""Checks on the numbers that describe a set or its outcomes, and the limits on exponential work."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import Array, is_traced, namespace, to_numpy
from plausibly._arrays.rows import row_maxima, row_sums
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_finite, as_floats, as_numbers, require
from plausibly._inputs.output_checks import LEAST_PROBABILITY, sums_to_one
from plausibly.credal.basics.named_outcomes import (
    by_name,
    readable,
    require_outcome_axis,
    row_index,
)

_NOT_NEGATIVE = "Every value must be a probability; apply a softmax to logits."


def require_few(count: int, most: int, work: str, instead: str) -> None:
    """Refuse exponential work on more outcomes than its limit."""
    if count > most:
        raise InputError(
            f"{work} takes exponential time and is limited to {most} outcomes, not {count}. "
            f"{instead}"
        )


def comparison_tolerance(*arrays: Array) -> float:
    """Return the amount by which probabilities in these precisions may differ and be equal."""
    return 1e-9 if all(array.dtype.itemsize == 8 for array in arrays) else 2e-6


def as_probabilities(values: ArrayLike, name: str) -> tuple[Array, float]:
    """Return numbers from 0 to 1, and the rounding error to forgive in their sums and order."""
    given = as_numbers(readable(values), name)
    xp = namespace(given)
    slack = max(2e-6, 2 * float(xp.finfo(given.dtype).eps))
    array = as_floats(given, name)
    require((array >= -slack) & (array <= 1 + slack), array, name, "It must be from 0 to 1.")
    return array.clip(0, 1), slack


def _reduce_checked(
    values: Array, reduce: Callable[[Array], Array], name: str
) -> tuple[Array, Array]:
    """Return a copy that is not negative and its reduction, in one pass if the values are valid."""

    def checked(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return part, reduce(part) if part.min(initial=0) >= 0 else np.nan * part[..., 0]

    if type(values) is np.ndarray and values.ndim > 1:
        # Chunks are gathered into a new array, but a small job is handed back as it came.
        gathered, reduced = map_rows(checked, values)
        if not np.isnan(reduced).any():
            return values.copy() if gathered is values else gathered, reduced
    require(values >= LEAST_PROBABILITY, values, name, _NOT_NEGATIVE)
    values = namespace(values).where(values < 0, 0.0, values)
    return values, reduce(values)


def _divided(values: Array, divisors: Array, needed: Array) -> Array:
    """Divide the rows that need it, with no copy if none does."""
    xp = namespace(values)
    if not is_traced(needed) and not xp.any(needed):
        return values
    return values / xp.where(needed, divisors, 1.0)[..., None]


def as_distributions(values: ArrayLike, name: str) -> Array:
    """Return new rows that sum to 1, rescaling those that rounding has left slightly off."""
    array = require_outcome_axis(as_floats(readable(values), name), name)
    array, totals = _reduce_checked(array, row_sums, name)
    xp = namespace(array)
    is_off = xp.abs(totals - 1) > 8 * xp.finfo(array.dtype).eps
    if not is_traced(is_off):
        if not is_off.any():
            return array
        remedy = "They must be 1. Divide by the sums, and see that the outcomes are the last axis."
        require(sums_to_one(array, totals), totals, f"the sums of {name}", remedy)
    return _divided(array, totals, is_off)


def as_contour(values: ArrayLike) -> Array:
    """Return new rows whose maximum is exactly 1."""
    contour = require_outcome_axis(as_floats(values, "contour"), "contour")
    contour, peaks = _reduce_checked(contour, row_maxima, "contour")
    remedy = "They must be 1: divide each row by its maximum, or raise its largest value to 1."
    require(abs(peaks - 1) <= 2e-6, peaks, "the maxima of contour", remedy)
    return _divided(contour, peaks, peaks != 1)


def as_share(value: object, name: str, *, zero: bool) -> float:
    """Return one number from 0, or from just above it, to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1 or not (zero or value):
        least = "from 0 to" if zero else "above 0 and at most"
        raise InputError(f"{name} must be one number {least} 1, not {value!r}.")
    return float(value)


def as_points(values: ArrayLike | None, name: str, dimensions: int | None = None) -> np.ndarray:
    """Return numbers or rows of coordinates as a matrix (points, dimensions)."""
    given = to_numpy(as_finite(readable(values), name)).astype(float)
    points = given[:, None] if given.ndim == 1 else given
    if points.ndim != 2 or points.size == 0 or dimensions not in (None, points.shape[1]):
        raise InputError(
            f"{name} has shape {given.shape}, but must be (points, {dimensions or 'dimensions'}) "
            "with at least one point, or (points,) on a line."
        )
    return points


def as_symmetric(values: ArrayLike | None, name: str) -> np.ndarray:
    """Return a symmetric matrix with a row for each outcome."""
    values = by_name(values, row_index(values), name)
    matrix = to_numpy(as_finite(values, name)).astype(float)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(f"{name} has shape {matrix.shape}, not (outcomes, outcomes).")
    is_equal = np.abs(matrix - matrix.T) <= 1e-6 * np.abs(matrix).max()
    require(is_equal, matrix, name, "The matrix must equal its transpose.")
    return (matrix + matrix.T) / 2
