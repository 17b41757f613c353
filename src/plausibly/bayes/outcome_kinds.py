"""What kind of thing y is, and where to start looking for the next one."""

from dataclasses import replace

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import require
from plausibly.bayes.likelihood import WHOLE_LINE, Likelihood
from plausibly.bayes.model import Outcome
from plausibly.full.features import as_doubles


def guess_outcome(y: np.ndarray, likelihood: Likelihood) -> Outcome:
    """Tell classes, counts and real numbers apart.

    Whole numbers held as floats are counts only if the likelihood rules out a fraction, and
    integers are classes if the likelihood uses them as positions.
    """
    if y.dtype.kind not in "iuf" or np.isin(y, (0, 1)).all():
        return "class"
    if y.min() < 0 or (y != np.floor(y)).any():
        return "real"
    row = np.zeros(1, np.intp)
    if y.dtype.kind == "f":
        fraction = to_numpy(likelihood.call(row, y[:1] + 0.5))
        return "real" if np.isfinite(fraction).any() else "count"
    try:
        replace(likelihood, values=np.int64).call(row, np.array([int(y.max()) + 1000]))
    except IndexError:
        return "class"
    return "count"


def read_support(support: tuple[float, float] | None, whole: bool) -> tuple[float, float]:
    """Return the least and the greatest possible y."""
    if support is None:
        return (0.0, np.inf) if whole else WHOLE_LINE
    if np.shape(support) != (2,) or None in support or not support[0] < support[1]:
        raise InputError(f"support={support!r} must be an ascending pair, such as (0, inf).")
    low, high = map(float, support)
    return (np.ceil(low), np.floor(high)) if whole else (low, high)


def read_numbers(y: np.ndarray, support: tuple[float, float], whole: bool) -> np.ndarray:
    """Return the training targets, refusing one that the outcome cannot be."""
    targets, (low, high) = as_doubles(y, "y"), support
    inside = (low <= targets) & (targets <= high)
    require(inside, targets, "y", f"It lies outside support=({low:g}, {high:g}). Widen that.")
    if whole:
        require(targets % 1 == 0, targets, "y", "A count is whole; or pass outcome='real'.")
    return targets


def starting_candidates(
    y: np.ndarray, extra: np.ndarray, support: tuple[float, float], whole: bool
) -> np.ndarray:
    """Return observed values, even steps across their range, and both sides of the support."""
    spread = np.ptp(y) or max(abs(y[0]), 1.0)
    observed = np.quantile(y, np.linspace(0, 1, 17), method="inverted_cdf")
    even = np.linspace(y.min() - spread / 4, y.max() + spread / 4, 31)
    points = np.clip(np.concatenate([observed, even, extra]), *support)
    edges = np.add.outer(support, np.array([-1, 0, 1]) * (1 if whole else 1e-9 * spread))
    points = np.append(points, edges[np.isfinite(edges)])
    points = np.unique(np.append(np.floor(points), np.ceil(points)) if whole else points)
    # Two points that differ by rounding alone would make a false peak of that rounding.
    apart = np.diff(points, prepend=-np.inf) > 1e-11 * spread
    return points[apart | np.isin(points, y)]
