"""The interval score, and sorting real widths into a few ranges."""

from typing import Any

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import Array, home_of, namespace
from plausibly._inputs.frames import column_names, in_order
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import as_finite, as_floats, check_alpha, require, require_shape
from plausibly._inputs.types import Data
from plausibly.evaluate.writing import number


def in_order_of(lower: Any, upper: Any, targets: Any) -> tuple[Any, Any]:
    """Return the upper bounds and the targets, with frames' columns ordered like the lower ones."""
    require_same_order(index_of(lower), "lower", upper=upper, targets=targets)
    names = column_names(lower) or column_names(upper)
    return in_order(upper, names, "upper"), in_order(targets, names, "targets")


def interval_score(lower: Data, upper: Data, targets: Data, alpha: float) -> Array:
    """Return each interval's width plus ``2 / alpha`` times the distance by which it misses.

    Lower is better. The central interval of the true distribution minimises the mean (Gneiting and
    Raftery, 2007). An unbounded interval scores infinity. Frames' columns are matched by name.

    Examples
    --------
    >>> interval_score([0, 0, -np.inf], [2, 2, 2], [1, 3, 1], 0.1)
    array([ 2., 22., inf])
    """
    upper, targets = in_order_of(lower, upper, targets)
    alpha, home = check_alpha(alpha), home_of(lower, upper, targets)
    lower, upper = home.put(as_floats(lower, "lower")), home.put(as_floats(upper, "upper"))
    targets = home.put(as_finite(targets, "targets"))
    require_shape(upper, lower.shape, "upper")
    require_shape(targets, lower.shape, "targets")
    xp = namespace(lower)
    require(lower < xp.inf, lower, "lower", "A lower bound is a number or minus infinity.")
    ordered = (upper >= lower) & (upper > -xp.inf)
    require(ordered, upper, "upper", "An upper bound is at least its lower bound.")

    def score(lower: Array, upper: Array, targets: Array) -> Array:
        miss = xp.abs(targets - xp.minimum(xp.maximum(targets, lower), upper))
        return upper - lower + (2 / alpha) * miss

    return map_rows(score, lower, upper, targets) if lower.ndim else score(lower, upper, targets)


def width_ranges(widths: np.ndarray, ranked: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Return the names of the quarters of the widths, and each row's quarter.

    ``ranked`` is the widths in order. Equal ones stay together, even if rounding has parted them.

    >>> widths = np.array([1.0, 1.0 + 1e-9, 1.0, 3.0, np.inf])
    >>> width_ranges(widths, np.sort(widths))
    (['1', '3', 'unbounded'], array([0, 0, 0, 1, 2]))
    """
    finite = ranked[: np.searchsorted(ranked, np.inf)]
    quartiles = finite[(finite.size * np.arange(1, 5) - 1) // 4] if finite.size else finite
    ends = np.unique(np.searchsorted(finite, quartiles * 1.001, side="right"))
    names = []
    for start, end in zip([0, *ends], ends, strict=False):
        narrowest, widest = number(finite[start], 4), number(finite[end - 1], 4)
        names.append(widest if narrowest == widest else f"{narrowest} to {widest}")
    codes = np.zeros(widths.shape, np.int8)
    for edge in finite[ends - 1]:
        codes += widths > edge
    if finite.size < widths.size:
        names.append("unbounded")
    return names, codes.astype(np.intp)
