"""Comparing new outputs with a threshold or a reference, in their own library and precision."""

import sys
from math import isfinite

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._arrays.precision import HALF, coarser, round_down, spacing_at
from plausibly._inputs.index import index_of
from plausibly.reference import Reference


def just_above(value: float, precision: str) -> float:
    """Return the next number of this precision, so that ``>=`` leaves the value itself out."""
    if precision in HALF and isfinite(value):
        return value + float(spacing_at(np.array(value), precision))
    kind = np.float64 if precision == "float64" else np.float32
    return float(np.nextafter(kind(value), kind(np.inf)))


def _allowance(values: Array, first: str, second: str) -> Array:
    """Return how far apart two precisions can put the same number."""
    return spacing_at(values, coarser(first, second)) / 2


def at_least(
    values: Array, threshold: float, precisions: tuple[str, str], *, in_doubt: bool
) -> Array:
    """Return ``values >= threshold``, and ``in_doubt`` where only rounding could decide it.

    There is doubt only if the two ``precisions``, of calibration and of the values, differ.
    """
    if precisions[0] != precisions[1] and isfinite(threshold):
        allowance = float(_allowance(np.array(threshold), *precisions))
        threshold = threshold - allowance if in_doubt else threshold + allowance
    if values.dtype.itemsize == 4:
        threshold = -float(round_down(np.array(-threshold), np.float32))
    return values >= threshold


def rank(reference: Reference, scores: Array, precisions: tuple[str, str]) -> Array:
    """Return p-values. Where the ``precisions`` differ, what only rounding parts is tied."""
    slack = () if precisions[0] == precisions[1] else (_allowance, *precisions)
    return reference.beside(scores, *slack).p_values(scores)


def with_index_of(given: object, values: Array) -> Array:
    """Return one value for each row, as a Series if the rows came from pandas."""
    index = index_of(given)
    if index is None or tuple(values.shape) != (len(index),):
        return values
    return sys.modules["pandas"].Series(values, index=index)
