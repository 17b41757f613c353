"""Many searches at once, for where a condition stops holding."""

from collections.abc import Callable

import numpy as np

Condition = Callable[[np.ndarray], np.ndarray]


def bisect(
    holds: Condition, inside: np.ndarray, outside: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Halve the brackets around many boundaries at once, and return their inner and outer ends.

    >>> bisect(lambda y: y * y < 2, np.array([1.0]), np.array([2.0]), 10)
    (array([1.4140625]), array([1.41503906]))
    """
    for _ in range(steps):
        middle = inside + (outside - inside) / 2
        held = holds(middle)
        inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
    return inside, outside


def first_failure(
    holds: Condition, start: np.ndarray, stop: np.ndarray | int, longest: int
) -> np.ndarray:
    """Return the first position of each run at which the condition fails, or else its ``stop``.

    No run has more than ``longest`` positions. For an empty run, the condition is asked about
    ``start - 1``, and its answer is ignored.

    >>> runs = np.array([1, 2, 7, 0, 3])
    >>> first_failure(lambda at: runs[at] < 5, np.array([0, 3]), np.array([3, 5]), 3)
    array([2, 5])
    """
    found = np.array(start, np.intp)
    for bit in reversed(range(longest.bit_length())):
        step = np.minimum(stop - found, 1 << bit)
        step *= holds(found + step - 1)  # A product, since `where` mispredicts half its branches.
        found += step
    return found
