"""Small operations along the last axis, for arrays of any library."""

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, like, namespace
from plausibly._arrays.rows import row_sums


def constant(values: ArrayLike, reference: Array) -> Array:
    """Return NumPy values in the library, on the device and in the type of the reference."""
    return namespace(reference).astype(like(values, reference), reference.dtype, copy=False)


def copied(mask: Array) -> Array:
    """Return a mask that later changes to the given one do not reach."""
    return mask | False


def for_kernel(values: np.ndarray) -> np.ndarray:
    """Return the values in the one layout for which the kernels are compiled."""
    return np.require(values, np.float64, ["C", "W"])


def row_dot(first: Array, second: Array) -> Array:
    """Sum products along the last axis."""
    if type(first) is np.ndarray and first.dtype == second.dtype:
        return np.einsum("...k,...k->...", first, second)
    return row_sums(first * second)


def shifted(values: Array, first: float = 0) -> Array:
    """Return the previous value at each position."""
    xp = namespace(values)
    return xp.concat([xp.full_like(values[..., :1], first), values[..., :-1]], axis=-1)


def increments(chain: Array) -> Array:
    """Undo a cumulative sum."""
    return chain - shifted(chain)


def take(values: Array, order: Array) -> Array:
    """Reorder each row."""
    return namespace(values).take_along_axis(values, order, axis=-1)


def cumulative(values: Array, order: Array) -> Array:
    """Return the sums over the first 1, 2, ... outcomes of an order."""
    return take(values, order).cumsum(-1)


def descending_order(values: Array) -> Array:
    """Return the order that sorts each row downwards. A row shared by all is sorted once."""
    if type(values) is np.ndarray and values.strides[0] == 0:
        return np.broadcast_to(np.argsort(-values[:1]), values.shape)
    return namespace(values).argsort(-values, axis=-1, stable=False)


def envelope(low: Array, high: Array, other_low: Array, other_high: Array) -> tuple[Array, Array]:
    """Return the least bounds that include two pairs of bounds."""
    return namespace(low).minimum(low, other_low), namespace(low).maximum(high, other_high)


def information(masses: Array) -> Array:
    """Return ``-p log2 p``, which is 0, with a finite gradient, at ``p <= 0``."""
    xp = namespace(masses)
    return 0 - masses * xp.log2(xp.where(masses > 0, masses, 1.0))


def entropy(distributions: Array) -> Array:
    """Return Shannon's entropy in bits."""
    return row_sums(information(distributions))


def round_up(probabilities: Array, step: float) -> Array:
    """Return the least multiples of the step that are no smaller, but at most 1."""
    xp = namespace(probabilities)
    # In floats .7 / .1 and its like may land just past a whole number.
    steps = xp.ceil(probabilities / step * (1 - 4 * xp.finfo(probabilities.dtype).eps))
    return xp.maximum(steps * step, probabilities).clip(max=1)


def round_down(probabilities: Array, step: float) -> Array:
    """Return the greatest multiples of the step that are no larger."""
    xp = namespace(probabilities)
    steps = xp.floor(probabilities / step * (1 + 4 * xp.finfo(probabilities.dtype).eps))
    return xp.minimum(steps * step, probabilities)
