"""Any model's features as plain columns, for the methods that look at them on their own."""

from collections.abc import Hashable
from decimal import Decimal
from math import prod
from numbers import Real
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.frames import column_names
from plausibly._inputs.names import as_objects, is_missing


def feature_columns(X: Any) -> dict[Hashable, np.ndarray]:
    """Return each column of a frame, an array or a list of rows, by name or position.

    A column comes as floats with NaN for what is missing, as dates, or as Python strings.

    >>> feature_columns([[1, "a"], [None, None]])
    {0: array([ 1., nan]), 1: array(['a', 'missing'], dtype=object)}
    """
    if column_names(X) is not None:
        import narwhals

        frame = narwhals.from_native(X, eager_only=True)
        return {column.name: _plain(column.to_numpy()) for column in frame.iter_columns()}
    if isinstance(X, list | tuple) and X and isinstance(X[0], dict):
        names = dict.fromkeys(name for row in X for name in row)
        return {name: _plain(as_objects([row.get(name) for row in X])) for name in names}
    table = X.toarray() if hasattr(X, "toarray") else X
    table = to_numpy(table) if hasattr(table, "shape") else np.array(table, object)
    return dict(enumerate(map(_plain, table.reshape(len(table), prod(table.shape[1:])).T)))


def _plain(column: np.ndarray) -> np.ndarray:
    if column.ndim > 1:  # A column of arrays.
        column = as_objects(column.tolist())
    if column.dtype.kind == "M":
        return column
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    if column.dtype.kind in "biuf":
        return column.astype(np.float64)
    values = [None if is_missing(value) else value for value in column.tolist()]
    if all(value is None or isinstance(value, Real | Decimal | np.bool_) for value in values):
        return np.array(values, np.float64)
    return as_objects(["missing" if value is None else str(value) for value in values])
