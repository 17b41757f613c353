"""One number or one verdict for each row, checked and flattened."""

from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_floats, require, require_shape


def require_rows(values: np.ndarray) -> None:
    """Refuse to average over nothing."""
    if values.size == 0:
        raise InputError("There are no rows to evaluate. Pass at least one labelled row.")


def as_flags(values: Any, name: str) -> np.ndarray:
    """Return booleans, given as such or as 0 and 1."""
    flags = to_numpy(values)
    if flags.dtype == bool:
        return flags
    numbers = to_numpy(as_floats(values, name))
    require((numbers == 0) | (numbers == 1), numbers, name, "It must be true or false.")
    return numbers == 1


def ranked_rows(uncertainty: Any, correct: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted uncertainties of all rows, and of the wrong ones.

    Two plain sorts are several times faster than one that carries the verdicts along.
    """
    values = to_numpy(as_floats(uncertainty, "uncertainty"))
    right = as_flags(correct, "correct")
    require_shape(right, values.shape, "correct")
    require_rows(values)
    require(values == values, values, "uncertainty", "Every row needs a number to be ranked by.")
    return np.sort(values, axis=None), np.sort(values[~right])
