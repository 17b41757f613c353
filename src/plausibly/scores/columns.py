"""Which column of a model's outputs is which class."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import as_names, positions, preview


def as_classes(classes: Iterable[Any]) -> tuple[Any, ...]:
    """Return class names as a tuple of plain Python values, refusing repeats."""
    if isinstance(classes, str | set | frozenset):
        raise InputError(
            Option("classes", classes), " must be a list, in the order of the columns."
        )
    array = as_names(classes if hasattr(classes, "dtype") else list(classes), "classes")
    items = (array.astype("M8[us]") if array.dtype.kind == "M" else array).tolist()
    names = tuple(item.item() if isinstance(item, np.generic) else item for item in items)
    if array.ndim != 1 or len(set(names)) < len(names):
        raise InputError(f"classes must name each column once, but is {preview(names)}.")
    return names


def is_unnamed(columns: Sequence[Any]) -> bool:
    """Whether these are the names that pandas or Polars gives to the columns of a bare array."""
    return all(name in (index, f"column_{index}") for index, name in enumerate(columns))


def match_columns(wanted: Sequence[Any], columns: Sequence[Any]) -> list[Any] | None:
    """Return the columns that bear the wanted names, or None if one is missing."""
    found = positions(wanted, columns)
    return None if (found < 0).any() else [columns[index] for index in found]


def missing_columns(wanted: Sequence[Any], columns: Sequence[Any]) -> InputError:
    """Return the error for a frame that lacks some class."""
    missing = [name for name, at in zip(wanted, positions(wanted, columns), strict=True) if at < 0]
    return InputError(
        f"The frame has no column for {preview(missing)}; it has {preview(columns)}. "
        "Name the columns after the classes, or pass an array with columns in their order."
    )
