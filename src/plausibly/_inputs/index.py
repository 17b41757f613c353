"""The index of pandas rows: kept for results, and checked where arguments are paired."""

from typing import Any, TypeAlias

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError

Index: TypeAlias = Any
"""A pandas index. The library never imports pandas itself."""


def index_of(values: object) -> Index | None:
    """Return the index of a pandas frame or Series, or None for anything else."""
    if type(values) is np.ndarray or not hasattr(type(values), "iloc"):
        return None
    return getattr(values, "index", None)


def require_same_order(index: Index | None, source: str, /, **arguments: object) -> None:
    """Refuse an argument that has the rows of the ``source``'s index in another order.

    Rows are paired by position. An unrelated index says nothing against that, but this one does.
    """
    if index is None:
        return
    for name, values in arguments.items():
        other = index_of(values)
        if other is None or len(other) != len(index) or other.equals(index):
            continue
        if other.isin(index).all() and index.isin(other).all():
            raise InputError(
                f"{name} has the same index as {source}, but in another order, and rows are paired "
                f"by position. To pair them by index, pass {name}.reindex({source}.index); to pair "
                f"them as they stand, pass {name}.to_numpy()."
            )


def index_at(index: Index | None, rows: Any) -> Index | None:
    """Return the entries that NumPy's rules choose, refusing a mask that is in another order."""
    if index is None or isinstance(rows, slice):
        return None if index is None else index[rows]
    positions = to_numpy(rows) if hasattr(rows, "shape") else rows
    if getattr(positions, "dtype", None) == np.bool_:
        require_same_order(index, "prediction", mask=rows)
    return index[np.arange(len(index))[positions].reshape(-1)]
