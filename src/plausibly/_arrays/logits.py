"""The softmax's denominator for float32 logits, in one pass and with the same bits on every path.

A library's exponential and a floating-point sum both depend on how they are vectorised, which
would split ties between equal rows. So the exponential is a polynomial without fused operations,
and its terms are added as whole numbers, whose sum has no order.
"""

from functools import cache
from types import ModuleType

import numpy as np

from plausibly._arrays.compiler import worth_compiling
from plausibly._arrays.exponential import LARGEST, LEAST_EXPONENT, LOG2_E, POWER_OF_TWO

SUM_ERROR = 2.0**-18
"""A bound on the relative error of the sum behind `top_and_tail`."""
_BLOCK_CELLS = 2**14


@cache
def _kernels() -> ModuleType:
    from plausibly._arrays import logits_kernels

    return logits_kernels


def in_float32(values: np.ndarray) -> np.ndarray:
    """Return a contiguous matrix in float32. NumPy widens half precision one number at a time."""
    if values.dtype == np.float16 and worth_compiling("in_float32", values):
        return _kernels().widened(np.ascontiguousarray(values).view(np.uint16))
    return np.ascontiguousarray(values, np.float32)


def top_and_tail(
    logits: np.ndarray, negated: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return each row's largest logit and minus its log-probability, or None for invalid logits.

    The other classes are summed relative to the second largest, so a tail of 1e-100 keeps its
    digits. ``negated`` receives a copy of minus the logits.

    >>> top_and_tail(np.array([[0, 0], [3, -97]], np.float32))
    (array([0., 3.], dtype=float32), array([6.93147181e-01, 3.72007598e-44]))
    """
    # The binary places of a term: as many as leave room for a row's sum.
    places = min(51, 63 - logits.shape[1].bit_length())
    compiled = worth_compiling("top_and_tail", logits, negated is None, fewest=0)
    reduce = _kernels().sums_below_top if compiled else _sums_below_top
    valid, top, lead, others = reduce(logits, negated, places)
    if not valid:
        return None
    others *= np.exp(lead, out=lead)
    return top, np.log1p(others, out=others)


def _sums_below_top(
    logits: np.ndarray, negated: np.ndarray | None, places: int
) -> tuple[bool, np.ndarray, np.ndarray, np.ndarray]:
    """Return validity, the top, ``second - top``, and the sum of ``exp(other - second)``."""
    if negated is not None:
        np.negative(logits, out=negated)
    best = np.arange(len(logits)), logits.argmax(axis=1)
    top, gaps = logits[best], logits.copy()
    if not np.isfinite(top).all():  # The maximum of a row with a NaN is NaN.
        return False, top, top, top
    gaps[best] = -np.inf
    second = np.maximum(gaps[best[0], gaps.argmax(axis=1)], -LARGEST)
    totals, step = np.empty(len(gaps), np.int64), max(1, _BLOCK_CELLS // gaps.shape[1])
    with np.errstate(over="ignore"):
        gaps -= second[:, None]
        gaps *= LOG2_E
    for start in range(0, len(gaps), step):
        np.einsum(
            "ij->i", _terms(gaps[start : start + step], places), out=totals[start : start + step]
        )
    others = totals * 2.0**-places
    return True, top, second.astype(np.float64) - top, others


def _terms(exponents: np.ndarray, places: int) -> np.ndarray:
    """Return ``2 ** (exponents + places)`` as whole numbers. Overwrites the exponents."""
    whole = np.rint(np.maximum(exponents, LEAST_EXPONENT, out=exponents))
    exponents -= whole
    power = exponents * POWER_OF_TWO[0]
    for coefficient in POWER_OF_TWO[1:-1]:
        power += coefficient
        power *= exponents
    power += POWER_OF_TWO[-1]
    power *= ((whole.astype(np.int32) + (127 + places)) << 23).view(np.float32)
    return np.rint(power, out=power).astype(np.int64)


def surprisals(negated: np.ndarray, top: np.ndarray, tail: np.ndarray) -> np.ndarray:
    """Return minus the log-probabilities in float64, given what `top_and_tail` found."""
    scores = np.add(negated, top, dtype=np.float64)
    scores += tail
    return scores


def surprisals_at_most(
    negated: np.ndarray, top: np.ndarray, tail: np.ndarray, threshold: np.ndarray, or_top: bool
) -> np.ndarray:
    """Return ``surprisals <= threshold``, and with ``or_top`` each row's first top class too.

    The threshold is one number or a column.
    """
    if worth_compiling("surprisals_at_most", negated, threshold.ndim, fewest=0):
        rows = map(np.ascontiguousarray, (negated, top, tail))
        return _kernels().surprisals_at_most(*rows, threshold.ravel(), or_top)
    mask = surprisals(negated, top, tail) <= threshold
    if or_top:
        mask[np.arange(len(mask)), negated.argmin(axis=1)] = True
    return mask
