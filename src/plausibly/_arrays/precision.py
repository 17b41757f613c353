"""Floating-point precisions, by name, and the rounding that each brings."""

from plausibly._arrays.libraries import Array, namespace

PRECISIONS = {
    # name: (the spacing at 1, the least value that survives)
    "bfloat16": (2.0**-7, 2.0**-126),
    "float16": (2.0**-10, 2.0**-24),
    "float32": (2.0**-23, 2.0**-126),
    "float64": (2.0**-52, 2.0**-1022),
}
HALF = ("bfloat16", "float16")
_BY_SIZE = {2: "float16", 4: "float32", 8: "float64"}


def precision_of(values: Array) -> str:
    """Return the name of a floating-point array's precision."""
    size = values.dtype.itemsize
    return "bfloat16" if size <= 2 and "bfloat" in str(values.dtype) else _BY_SIZE[max(2, size)]


def coarser(first: str, second: str) -> str:
    """Return the precision that rounds more."""
    return first if PRECISIONS[first] > PRECISIONS[second] else second


def next_below(values: Array) -> Array:
    """Return the largest floats less than the values."""
    xp = namespace(values)
    lowest = values == float(xp.finfo(values.dtype).min)  # Stepping past it would warn.
    return xp.nextafter(xp.where(lowest, -xp.inf, values), xp.full_like(values, -xp.inf))


def round_down(values: Array, dtype: object) -> Array:
    """Cast without raising any value, which keeps ``x <= value`` exact for every x of that type."""
    xp = namespace(values)
    if values.dtype == dtype:
        return values
    largest = float(xp.finfo(dtype).max)
    bounded = xp.where(xp.isinf(values), values, values.clip(-largest, largest))
    cast = xp.astype(bounded, dtype)
    return xp.where(cast > values, next_below(cast), cast)


def raised(values: Array, short: Array = True) -> Array:
    """Step to the next float where ``short``. Unlike nextafter, this is quick and has gradients."""
    xp = namespace(values)
    limits = xp.finfo(values.dtype)
    eps = float(limits.eps)
    step = xp.abs(values) * (eps / 2 * (1 + eps))
    return values + short * step.clip(float(limits.smallest_normal), float(limits.max))


def spacing_at(values: Array, precision: str) -> Array:
    """Return the distance between the neighbouring floats of a precision at each value."""
    spacing, least = PRECISIONS[precision]
    xp = namespace(values)
    # The margin keeps a power of 2 on the right side, however the logarithm rounds.
    exponent = xp.floor(xp.log2(xp.abs(values).clip(least, 2.0**127)) + 2e-5)
    return (spacing * 2.0**exponent).clip(least, None)


def rounded(values: Array, precision: str) -> Array:
    """Round as a cast to this precision does, but keep the type. NumPy has no bfloat16.

    >>> rounded(np.array([0.7, 9.1, -np.inf]), "bfloat16")
    array([0.69921875, 9.125     ,       -inf])
    """
    step = spacing_at(values, precision)
    return namespace(values).round(values / step) * step
