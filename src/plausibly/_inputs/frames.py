"""Data frames of any library, in and out."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np

from plausibly._inputs.dask_collections import is_dask
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import index_of
from plausibly._inputs.names import UNSEEN, as_objects, preview
from plausibly._inputs.parameters import check_choice
from plausibly._inputs.types import Backend

_MANY_LISTS = 10_000


def row_count(X: Any) -> int:
    """Return the number of rows of an array, a sparse matrix, a frame or a list."""
    if hasattr(X, "shape"):
        return X.shape[0]
    return len(X if hasattr(X, "__len__") else np.asarray(X))


def column_names(values: Any) -> list[Any] | None:
    """Return the column names of a data frame, or None for anything else."""
    if type(values) is np.ndarray or not hasattr(type(values), "columns"):
        return None
    if getattr(values, "ndim", 2) == 1:  # Dask gives its Series columns too.
        return None
    if is_dask(values):  # Narwhals is handing Dask over to a separate package.
        return list(values.columns)
    import narwhals

    try:
        return list(narwhals.from_native(values).collect_schema())
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(f"Every column needs a name of its own. {error}") from None


def several_columns(frame: Any) -> tuple[Any, ...] | None:
    """Return the names of a frame's columns, if there are several."""
    names = column_names(frame)
    return tuple(names) if names is not None and len(names) > 1 else None


def has_float32(frame: Any) -> bool:
    """Whether some column of a data frame is in single precision."""
    import narwhals

    return narwhals.Float32 in narwhals.from_native(frame).collect_schema().values()


def row_names(values: Any) -> list[Any] | None:
    """Return the labels of a pandas Series that stands for one row of a frame, or else None."""
    index = index_of(values)
    return None if index is None or values.ndim != 1 else list(index)


def select_columns(frame: Any, names: Sequence[Any], name: str) -> Any:
    """Return the named columns of a frame, or of one of its rows, in that order."""
    import narwhals

    if row_names(frame):
        return select_columns(frame.to_frame().T.infer_objects(), names, name).iloc[0]
    table = narwhals.from_native(frame.compute() if is_dask(frame) else frame)
    table = table.collect() if isinstance(table, narwhals.LazyFrame) else table
    position = {column: index for index, column in enumerate(table.columns)}
    if missing := [column for column in names if column not in position]:
        raise InputError(
            f"{name} has no column {preview(missing)}. Pass the columns {preview(names)}."
        )
    order = [position[column] for column in names]
    return (table if order == list(range(len(position))) else table[:, order]).to_native()


def in_order(values: Any, names: Sequence[Any] | None, name: str) -> Any:
    """`select_columns` of a frame that has some of the names. Anything else passes through."""
    if names is None or set(names).isdisjoint(column_names(values) or row_names(values) or ()):
        return values
    return select_columns(values, names, name)


def make_frame(columns: dict[str, Any], backend: Backend, index: object = None) -> Any:
    """Return a Polars frame of the columns, or a pandas frame with this index."""
    check_choice(backend, "backend", ("polars", "pandas"))
    import narwhals

    frame = narwhals.from_dict(columns, backend=backend).to_native()
    if backend == "pandas" and index is not None:
        frame.index = index
    return frame


def split_into_lists(items: np.ndarray, sizes: np.ndarray) -> list[list[Any]]:
    """Cut the items into consecutive lists of the given sizes."""
    if len(sizes) < _MANY_LISTS:
        flat, ends = items.tolist(), np.cumsum(sizes).tolist()
        return [flat[start:end] for start, end in pairwise([0, *ends])]
    starts = np.cumsum(sizes) - sizes
    lists: list[list[Any]] = []
    with _collector_paused():
        for first in range(0, len(sizes), _MANY_LISTS):
            rows = slice(first, first + _MANY_LISTS)
            lists += _lists_by_length(items, starts[rows], sizes[rows])
    return lists


def _lists_by_length(items: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> list[list[Any]]:
    """Lists of one length are the rows of a matrix, which NumPy converts with no Python loop."""
    lists = np.empty(len(sizes), object)
    order = np.argsort(sizes.astype(np.min_scalar_type(sizes.max())), kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        matrix = items.take(starts[rows, None] + np.arange(sizes[rows[0]]))
        lists[rows] = as_objects(matrix.tolist())
    return lists.tolist()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Python would search the new lists for cycles over and over, for most of the time taken."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def name_column(names: np.ndarray, members: np.ndarray, backend: Backend) -> Any:
    """Return ``names[members]`` as a column for `make_frame`."""
    if backend != "polars":
        return names[members]
    import polars as pl

    items = names.tolist()
    if items[-1:] == [UNSEEN]:  # Polars has no column of numbers and names.
        items = list(map(str, items))
    return pl.Series(items, strict=False).gather(members)


def list_column(names: np.ndarray, members: np.ndarray, sizes: np.ndarray, backend: Backend) -> Any:
    """Return a column for `make_frame` whose cells are consecutive lists of ``names[members]``."""
    if backend != "polars":
        return as_objects(split_into_lists(names[members], sizes))
    import polars as pl

    items = name_column(names, members, backend)
    rows = pl.Series(np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)).set_sorted()
    pairs = pl.DataFrame({"row": rows, "item": items})
    lists = pairs.group_by("row", maintain_order=True).agg("item")["item"]
    if (filled := sizes > 0).all():
        return lists
    with_empty = lists.append(items.clear().implode())
    return with_empty.gather(np.where(filled, np.cumsum(filled) - 1, filled.sum()))
