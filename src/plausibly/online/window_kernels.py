"""Sorted windows: a value enters and the oldest leaves by moving only what lies between them."""

import numpy as np

from plausibly._arrays.compiler import kernel


@kernel(inline="always")
def count_below(values: np.ndarray, size: int, value: float) -> int:
    """Return how many of the first ``size`` ascending values are below this one."""
    first = 0
    while size > 1:
        half = size // 2
        first += half if values[first + half - 1] < value else 0
        size -= half
    return first + 1 if size and values[first] < value else first


@kernel
def places(values: np.ndarray, seen: int, oldest: float, value: float) -> tuple[int, int]:
    """Return the place that is freed in a window, and that of the new value, behind its equals."""
    size = min(seen, len(values))
    freed = size if seen < len(values) else count_below(values, size, oldest)
    place = min(count_below(values, size, np.nextafter(value, np.inf)), size)
    return freed, place - 1 if place > freed else place


@kernel
def replace_at(values: np.ndarray, freed: int, place: int, value: float) -> None:
    """Close the gap at ``freed``, and put the value at ``place``."""
    # Loops from zero over slices need no check for negative indices, and so are vectorised.
    between = values[min(freed, place) : max(freed, place) + 1]
    last = len(between) - 1
    if freed < place:
        for at in range(last):
            between[at] = between[at + 1]
    else:
        for at in range(last):
            between[np.uintp(last - at)] = between[np.uintp(last - at - 1)]
    values[place] = value
