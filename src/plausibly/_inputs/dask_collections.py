"""Telling Dask arrays and frames from the rest, without importing Dask."""

from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError


def is_dask(values: object) -> bool:
    """Whether the values are a Dask collection."""
    if values is None or type(values) is np.ndarray:
        return False
    return type(values).__module__.startswith("dask.")


def gathered(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments in memory. Dask's are computed together, to share their work."""
    if not any(map(is_dask, arguments.values())):
        return arguments
    import dask

    return dict(zip(arguments, dask.compute(*arguments.values(), traverse=False), strict=True))


def no_rows(values: Any) -> Any:
    """Return an empty NumPy array or pandas frame in place of a Dask one, and all else as it is."""
    if not is_dask(values):
        return values
    if hasattr(type(values), "chunks"):
        return np.empty((0, *values.shape[1:]), values.dtype)
    if not hasattr(type(values), "divisions"):
        raise InputError(f"Pass a Dask array or frame, not a {type(values).__name__}.")
    from dask.dataframe.utils import make_meta

    return make_meta(values)
