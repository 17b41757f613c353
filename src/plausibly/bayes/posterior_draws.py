"""Posterior draws from any sampler, as NumPy arrays with the draws along the first axis."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_numbers, require

Draws: TypeAlias = Any
"""An array, or a dictionary of arrays and of constants, which have no axis."""


def unwrap(draws: Any) -> Draws:
    """Return the array or the dictionary that a sampler's result holds."""
    draws = getattr(draws, "posterior", draws)
    if hasattr(draws, "get_samples"):
        draws = draws.get_samples()
    draws = getattr(draws, "data_vars", draws)
    if isinstance(draws, Mapping):
        return {name: _pool_chains(values) for name, values in draws.items()}
    return _pool_chains(draws)


def _pool_chains(values: Any) -> Any:
    if hasattr(values, "data_vars"):
        raise InputError("The result has no group named posterior. Sample from the model first.")
    if not hasattr(values, "coords"):
        return values
    # Chains that were stacked under any name keep "draw" as a coordinate of that dimension.
    stacked = values["draw"].dims if "draw" in values.coords else ()
    names = dict.fromkeys(("chain", "draw", "sample", *stacked))
    leading = [name for name in names if name in values.dims]
    if not leading:
        return values
    array = values.transpose(*leading, ...).to_numpy()
    return array.reshape(-1, *array.shape[len(leading) :])


def arrays_of(draws: Draws) -> dict[str, Any]:
    """Return each array under the name that messages give it."""
    if isinstance(draws, dict):
        return {f"draws[{name!r}]": values for name, values in draws.items()}
    return {"draws": draws}


def map_draws(function: Callable[[Any], Any], draws: Draws) -> Draws:
    """Apply a function to each array."""
    if isinstance(draws, dict):
        return {name: function(values) for name, values in draws.items()}
    return function(draws)


def in_double_precision(values: np.ndarray) -> np.ndarray:
    """Widen floats, so that a row's likelihood does not depend on the rows evaluated with it."""
    return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values


def count_draws(draws: Draws) -> int:
    """Return the number of draws, refusing arrays that disagree on it or are not finite."""
    lengths = {}
    for name, values in arrays_of(draws).items():
        numbers = to_numpy(as_numbers(values, name))
        require(np.isfinite(numbers), numbers, name, "Every draw must be finite.")
        if numbers.ndim:
            lengths[name] = len(numbers)
    if len(set(lengths.values())) != 1 or 0 in lengths.values():
        raise InputError(
            f"The lengths of the draws are {lengths}. Pass one or more draws along the first axis "
            "of every array, with the chains joined."
        )
    return max(lengths.values())


def thin(draws: Draws, count: int, most: int) -> Draws:
    """Return evenly spaced draws, at most ``most`` of the ``count``."""
    kept = np.linspace(0, count - 1, min(count, most)).astype(np.intp)
    return map_draws(lambda values: values[kept] if values.ndim else values, draws)
