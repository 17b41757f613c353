"""Choosing rows, by NumPy's rules in every library."""

from typing import Any

import numpy as np

from plausibly._arrays.libraries import (
    Array,
    explicit_sharding,
    is_traced,
    library_of,
    like,
    to_numpy,
)


def choose(values: Array, rows: Any, trailing: int = 0) -> Array:
    """Return ``values[rows]``, leaving the last ``trailing`` axes whole.

    Positions and masks may come from any library. A position past the end raises IndexError.

    >>> choose(np.eye(3), (..., 1), trailing=1)
    array([0., 1., 0.])
    """
    parts = (*(rows if isinstance(rows, tuple) else (rows,)), *(slice(None),) * trailing)
    library = library_of(values)
    if library == "jax" and not any(map(is_traced, parts)):
        # JAX would answer with the last row, so that a loop over the rows never ends.
        np.broadcast_to(False, values.shape)[_converted(parts, to_numpy)]
    if library == "torch" and isinstance(rows, slice) and (rows.step or 1) < 0:
        parts = (np.arange(len(values))[rows], *parts[1:])
    key = _converted(parts, lambda part: like(part, values))
    if (sharding := explicit_sharding(values)) is not None:
        return values.at[key].get(out_sharding=sharding.update(spec=type(sharding.spec)()))
    return values[key]


def _converted(parts: tuple[Any, ...], convert: Any) -> tuple[Any, ...]:
    return tuple(convert(part) if hasattr(part, "shape") else part for part in parts)


def as_columns(*arrays: Array | None) -> list[Array]:
    """Give each array a last axis of length 1. None stays None."""
    return [None if values is None else values[..., None] for values in arrays]
