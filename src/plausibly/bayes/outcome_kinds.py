"""What kind of thing y is."""

from dataclasses import replace

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import renaming
from plausibly._inputs.numbers import require
from plausibly.bayes.likelihood import WHOLE_LINE, Likelihood
from plausibly.bayes.model import Outcome
from plausibly.full.features import as_doubles
from plausibly.prediction.support import Support


def guess_outcome(y: np.ndarray, likelihood: Likelihood) -> Outcome:
    """Tell classes, counts and real numbers apart.

    Integers are classes if the likelihood uses them as positions. Whole numbers are counts if it
    rules out a fraction, or if they are held as integers and it rules out -1.
    """
    if y.dtype.kind not in "iuf" or np.isin(y, (0, 1)).all():
        return "class"
    if y.min() < 0 or (y != np.floor(y)).any():
        return "real"
    if y.dtype.kind == "f":
        return "real" if _allows(likelihood, y[0] + 0.5) else "count"
    try:
        replace(likelihood, values=np.int64).call(np.zeros(1, int), np.array([int(y.max()) + 1000]))
    except IndexError:
        return "class"
    return "real" if _allows(likelihood, y[0] + 0.5) and _allows(likelihood, -1) else "count"


def _allows(likelihood: Likelihood, y: float) -> bool:
    """Whether some draw gives the first row this y, as a float, without failing."""
    try:
        return bool(np.isfinite(to_numpy(likelihood.call(np.zeros(1, int), np.array([y])))).any())
    except (IndexError, RuntimeError, TypeError, ValueError):
        return False


def read_support(support: tuple[float, float] | None, whole: bool) -> tuple[float, float]:
    """Return the least and the greatest possible y."""
    if support is None:
        return (0.0, np.inf) if whole else WHOLE_LINE
    with renaming(bounds="support"):
        ends = Support.of(support, integer=whole)
    return ends.lower, ends.upper


def read_numbers(y: np.ndarray, support: tuple[float, float], whole: bool) -> np.ndarray:
    """Return the training targets, refusing one that the outcome cannot be."""
    targets, (low, high) = as_doubles(y, "y"), support
    inside = (low <= targets) & (targets <= high)
    require(inside, targets, "y", f"It lies outside support=({low:g}, {high:g}). Widen that.")
    if whole:
        require(targets % 1 == 0, targets, "y", "A count is whole; or pass outcome='real'.")
    return targets
