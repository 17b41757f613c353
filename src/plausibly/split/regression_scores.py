"""Scores for real targets, and the interval ends that invert them.

In floating point ``0.2 + (0.9 - 0.2) < 0.9``, so a plain residual can leave an observed y outside
the very interval that it defines. Scores here are rounded up in just those cases, and ends need no
rounding of their own.
"""

from functools import reduce

from plausibly._arrays.libraries import Array, namespace


def reach(start: Array, score: Array, scale: Array | None) -> Array:
    """Return ``start + score * scale``."""
    return start + (score if scale is None else score * scale)


def excess(y: Array, start: Array, scale: Array | None = None) -> Array:
    """Return ``(y - start) / scale``, such that `reach` of it is at least y.

    >>> bool(0.2 + excess(np.array(0.9), np.array(0.2)) >= 0.9)
    True
    """
    distance = y - start
    distance = raised(distance, start + distance < y)
    if scale is None:
        return distance
    score = distance / scale
    return raised(score, score * scale < distance)


def raised(values: Array, short: Array = True) -> Array:
    """Step to the next float where ``short``. Unlike nextafter, this is quick and has gradients."""
    xp = namespace(values)
    limits = xp.finfo(values.dtype)
    eps = float(limits.eps)
    step = xp.abs(values) * (eps / 2 * (1 + eps))
    return values + short * step.clip(float(limits.smallest_normal), float(limits.max))


def side_scores(y: Array, low: Array, high: Array, scale: Array | None) -> tuple[Array, Array]:
    """Return ``(low - y) / scale`` and ``(y - high) / scale``."""
    return excess(-y, -low, scale), excess(y, high, scale)


def distance_score(y: Array, low: Array, high: Array, scale: Array | None) -> Array:
    """Return ``max(low - y, y - high) / scale``: the absolute residual where low is high."""
    xp = namespace(y)
    if low is high:
        side = xp.sign(y - low)
        return excess(side * y, side * low, scale)
    return xp.maximum(*side_scores(y, low, high, scale))


def over_targets(values: Array, extreme: str, target_shape: tuple[int, ...]) -> Array:
    """Return the "min" or "max" along the last axis, if there are several targets."""
    if not target_shape:
        return values
    xp = namespace(values)
    if values.shape[-1] <= 16:  # NumPy is slow to reduce a short axis.
        columns = [values[..., target] for target in range(values.shape[-1])]
        return reduce(getattr(xp, extreme + "imum"), columns)
    return getattr(xp, extreme)(values, axis=-1)


def observed_scores(
    y: Array, low: Array, high: Array | None, scale: Array | None, *, signed: bool = False
) -> Array:
    """Return each row's score, the largest over its targets; if signed, a left and a right one."""
    high, target_shape = low if high is None else high, tuple(y.shape[1:])
    if not signed:
        return over_targets(distance_score(y, low, high, scale), "max", target_shape)
    sides = [over_targets(side, "max", target_shape) for side in side_scores(y, low, high, scale)]
    return namespace(y).stack(sides, axis=-1)
