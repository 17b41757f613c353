"""The compiled forms of a possibility measure's integral and upper entropy."""

import numpy as np

from plausibly._arrays.compiler import kernel
from plausibly.credal.basics.last_axis import for_kernel


def integral(contour: np.ndarray, f: np.ndarray) -> np.ndarray:
    """Return the upper expectation of f."""
    f = for_kernel(f[:1] if f.strides[0] == 0 else f)
    return _integral(np.ascontiguousarray(contour), f, np.argsort(f))


@kernel
def _integral(contour: np.ndarray, f: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    totals = np.empty(len(contour))
    for row in range(len(contour)):
        own = min(row, len(f) - 1)
        total = reached = 0.0
        for place in range(contour.shape[1] - 1, -1, -1):
            outcome = np.uint64(ascending[own, place])
            level = max(reached, contour[row, outcome])
            total += (level - reached) * f[own, outcome]
            reached = level
            if reached == 1:
                break
        totals[row] = total
    return totals


@kernel
def minorant_entropy(ascending: np.ndarray) -> np.ndarray:
    """Return the entropy of the slopes of each row's greatest convex minorant."""
    rows, count = ascending.shape
    entropies = np.empty(rows)
    xs, ys = np.zeros(count + 1), np.zeros(count + 1)
    for row in range(rows):
        top = 0
        for place in range(count):
            x, y = place + 1.0, np.float64(ascending[row, place])
            while top and (ys[top] - ys[top - 1]) * (x - xs[top]) >= (y - ys[top]) * (
                xs[top] - xs[top - 1]
            ):
                top -= 1
            top += 1
            xs[top], ys[top] = x, y
        total = 0.0
        for corner in range(top):
            rise = ys[corner + 1] - ys[corner]
            if rise > 1e-300:
                total -= rise * np.log(rise / (xs[corner + 1] - xs[corner]))
        entropies[row] = total / np.log(2)
    return entropies
