"""Refusing model outputs that are not what the caller says they are.

Each check takes a matrix and the number of its first row, and costs a pass or two over valid input.
"""

import numpy as np

from plausibly._arrays.libraries import Array, namespace, to_numpy
from plausibly._arrays.rows import has_unit_sums, row_sums
from plausibly._inputs.errors import InputError, Option, Row
from plausibly._inputs.numbers import as_floats, require

LEAST_PROBABILITY = -1e-3
"""One minus a probability of 1.00001 is still a probability."""
_SUM_TOLERANCE = 0.01 + 1e-6
_IF_LOGITS = ("If these are logits, pass ", Option("logits", True), ".")


def _check_entries(values: Array, first_row: int) -> None:
    finite = namespace(values).isfinite(values)
    require(finite, values, "probs", "Probabilities must be finite.", first_row=first_row)
    remedy = "Probabilities cannot be negative. "
    require(values >= LEAST_PROBABILITY, values, "probs", remedy, *_IF_LOGITS, first_row=first_row)


def sums_to_one(values: Array, sums: Array) -> np.ndarray:
    """Whether rounding explains each sum: within 0.01 of 1, or 0.005 for each two-decimal value."""
    error = abs(to_numpy(sums) - 1)
    if (valid := error <= _SUM_TOLERANCE).all():
        return valid
    values = to_numpy(values).clip(0, 2)
    # Half precision stores a two-decimal number to within a 2,000th of itself.
    two_decimals = (abs(values - values.round(2)) <= 1e-7 + values * 2.0**-11).all(axis=-1)
    return valid | (two_decimals & (error <= min(0.3, 0.005 * values.shape[-1]) + 1e-3))


def check_probabilities(values: Array, first_row: int) -> None:
    """Refuse rows that miss a sum of 1 by more than rounding explains."""
    if has_unit_sums(values, _SUM_TOLERANCE, LEAST_PROBABILITY):
        return
    _check_entries(values, first_row)
    sums = to_numpy(row_sums(values))
    if not (valid := sums_to_one(values, sums)).all():
        row = int(np.argmin(valid))
        raise InputError(
            Row(first_row + row, "probs"),
            f" sums to {sums[row]:.4g}, not 1. ",
            *_IF_LOGITS,
            " To divide each row by its sum, pass ",
            Option("normalize", True),
            ".",
        )


def check_masses(values: Array, first_row: int) -> None:
    """Refuse rows that cannot be divided by their sum."""
    xp, sums = namespace(values), row_sums(values)
    if xp.all((sums > 0) & (sums < np.inf)) & (values.min() >= LEAST_PROBABILITY):
        return
    _check_entries(values, first_row)
    remedy = ("That is its sum, which ", Option("normalize", True), " cannot divide by.")
    require((sums > 0) & (sums < np.inf), sums, "probs", *remedy, first_row=first_row)


def check_positive_class(values: Array, first_row: int) -> None:
    """Refuse a single column that is not a probability."""
    valid = (values >= LEAST_PROBABILITY) & (values <= 1 - LEAST_PROBABILITY)
    remedy = "The positive class's probability must be between 0 and 1. "
    require(valid, values, "probs", remedy, *_IF_LOGITS, first_row=first_row)


def check_logits(
    values: Array, first_row: int, *, binary: bool = False, or_probabilities: bool = False
) -> None:
    """Refuse NaN, infinity, and rows that rule out every class.

    A device holds the whole input, and is read once: there `refuse_probabilities` may come too.
    """
    if type(values) is np.ndarray:
        if -np.inf < values.min() <= values.max() < np.inf:
            return
    else:
        xp = namespace(values)
        largest = xp.max(values, axis=1)
        valid = xp.all(largest < np.inf if binary else xp.isfinite(largest))
        if or_probabilities and not binary:
            first = values[:4]
            valid = valid & xp.any(
                (first < 0) | (abs(row_sums(first)[:, None] - 1) > _SUM_TOLERANCE)
            )
        if valid:
            return
        if or_probabilities:
            refuse_probabilities(values)
    remedy = "A logit must be a finite number or -inf."
    require(values < np.inf, values, "logits", remedy, first_row=first_row)
    if binary:  # The other class has the logit 0.
        return
    largest = namespace(values).max(values, axis=1)
    remedy = "Some class must have a finite logit."
    require(largest > -np.inf, largest, "logits", remedy, first_row=first_row)


def check_scores(values: Array, first_row: int) -> None:
    """Refuse NaN, the one score that has no rank."""
    require(values == values, values, "scores", "A score cannot be NaN.", first_row=first_row)


def refuse_probabilities(logits: Array) -> None:
    """Refuse a matrix of logits whose rows are evidently probabilities.

    One row of real logits sums to about 1 now and then, so fewer than four must do so exactly.
    """
    tolerance = _SUM_TOLERANCE if len(logits) >= 4 else 1e-6
    if not (len(logits) and logits.shape[1] > 1 and 0 <= logits[0, 0] <= 1):
        return
    if all(has_unit_sums(as_floats(rows, "logits"), tolerance, 0) for rows in (logits[:4], logits)):
        raise InputError(
            "Every row sums to 1, so these are probabilities, but ",
            Option("logits", True),
            " takes logits. Pass their logarithms, or calibrate on probabilities.",
        )
