"""What comes with each row besides the model's outputs: a group, a weight, a random draw."""

from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.libraries import Array, is_traced, library_of, like, namespace, widest_float
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import as_numbers, require, require_shape
from plausibly._inputs.types import Data


def for_each_row(values: Array, shape: tuple[int, ...], name: str) -> Array:
    """Spread values over the batch: one for all rows, one for each image of pixels, or one each."""
    if tuple(values.shape) == (*shape, 1):
        values = values.reshape(shape)
    require_shape(values, shape[: values.ndim], name)
    padded = values.reshape((*values.shape, *(1,) * (len(shape) - values.ndim)))
    return padded if tuple(padded.shape) == shape else namespace(values).broadcast_to(padded, shape)


def as_weights(weights: Data, shape: tuple[int, ...]) -> Array:
    """Return a density ratio for each row, in the widest precision."""
    values = as_numbers(weights, "weights")
    xp = namespace(values)
    remedy = "A weight must be a finite number of at least 0."
    require((values >= 0) & (values < np.inf), values, "weights", remedy)
    return for_each_row(xp.astype(values, widest_float(xp), copy=False), shape, "weights")


def relative_weights(weights: Data, unit: Any, shape: tuple[int, ...], beside: Array) -> Array:
    """Return new rows' weights in the calibration's unit, and in the library of ``beside``."""
    given = as_weights(weights, shape)
    ratios = like(given, beside)
    if ratios is not given:  # Another library may have narrowed them.
        ratios = as_weights(ratios, shape)
    # Past this ratio every p-value rounds to 1, and an infinite one would make them NaN.
    most = min(unit * 2.0**100, float(namespace(ratios).finfo(ratios.dtype).max))
    return ratios.clip(None, most) / unit


def as_generator(rng: Any, stream: int) -> Any:
    """Return a source of randomness for `draw_pairs`.

    A seed gives calibration and prediction different streams, so that using it for both is safe.
    """
    if rng is None:
        raise InputError(
            "Smoothing and randomised scores draw random numbers. Pass ",
            Option("rng"),
            ", a seed or a numpy.random.Generator.",
        )
    if library_of(rng) != "numpy":
        return rng
    try:
        return np.random.default_rng(
            [int(rng), stream] if isinstance(rng, int | np.integer) else rng
        )
    except (TypeError, ValueError):
        raise InputError(
            Option("rng", rng), " is neither a seed nor a numpy.random.Generator."
        ) from None


def draw_pairs(generator: Any, batch: tuple[int, ...], beside: Array) -> Array:
    """Return two uniform draws for each row of a batch: the score's, then the smoothing's."""
    shape = (*batch, 2)
    if library_of(generator) == "jax":
        import jax

        return jax.random.uniform(generator, shape)
    if library_of(generator) == "torch":
        require_shape(generator, shape, "A tensor of draws passed as rng")
        remedy = "Draws are uniform between 0 and 1, as from torch.rand."
        require((generator >= 0) & (generator <= 1), generator, "rng", remedy)
        return generator
    if is_traced(beside):
        raise InputError(
            "A compiled function would reuse the same draws in every call. "
            f"Pass as rng a JAX key, or torch.rand{shape}."
        )
    return generator.random((prod(shape) // 2, 2)).reshape(shape)


def require_alike(name: str, given: object, calibrated: bool) -> None:
    """Refuse an argument of `predict` that calibration lacked, or the lack of one that it had."""
    if calibrated and given is None:
        raise InputError(
            f"Calibration had {name}, so the new rows need them too. Pass ", Option(name), "."
        )
    if not calibrated and given is not None:
        raise InputError(
            f"Calibration had no {name}. Calibrate with them, or leave ", Option(name), " out."
        )
