"""Telling Dask arrays and frames from the rest, without importing Dask."""

from collections.abc import Callable
from math import isnan
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError


def is_dask(values: object) -> bool:
    """Whether the values are a Dask collection."""
    return type(values) is not np.ndarray and type(values).__module__.startswith("dask.")


def gathered(*values: Any) -> tuple[Any, ...]:
    """Return the values in memory. Dask's are computed together, so that they share their work."""
    if not any(map(is_dask, values)):
        return values
    import dask

    return dask.compute(*values, traverse=False)


def no_rows(values: Any) -> Any:
    """Return an empty NumPy array or pandas frame with the columns of a Dask one."""
    if hasattr(type(values), "chunks"):
        return np.empty((0, *values.shape[1:]), values.dtype)
    if not hasattr(type(values), "divisions"):
        raise InputError(f"Pass a Dask array or frame, not a {type(values).__name__}.")
    from dask.dataframe.utils import make_meta

    return make_meta(values)


def as_array(values: Any, read: Callable[[Any], Any]) -> Any:
    """Return a Dask array, or else a NumPy one. ``read`` turns a frame or a list into an array."""
    if not is_dask(values):
        return to_numpy(read(values))
    if not hasattr(type(values), "chunks"):
        return values.map_partitions(read, meta=read(no_rows(values)))
    if any(map(isnan, values.shape[1:])):
        return measured(values)
    return values


def measured(array: Any) -> Any:
    """Learn the size of each block, if need be by computing them all once."""
    return array.copy().compute_chunk_sizes() if any(map(isnan, array.shape)) else array
