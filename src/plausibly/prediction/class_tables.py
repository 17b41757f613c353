"""Sets of classes as people read them: lists of names, columns of a table, lines of text."""

from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.chunks import transpose
from plausibly._arrays.rows import row_counts
from plausibly._inputs.frames import list_column, split_into_lists
from plausibly._inputs.names import as_objects
from plausibly._inputs.types import Backend

_SHOWN_CLASSES = 3


def _members(region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns in each set, end to end, and the size of each set."""
    region = region.reshape(prod(region.shape[:-1]), region.shape[-1])
    sizes, columns = row_counts(region).astype(np.intp), np.flatnonzero(region)
    columns -= np.repeat(np.arange(0, region.size, region.shape[1]), sizes)
    return columns, sizes


def nested_sets(region: np.ndarray, classes: np.ndarray) -> list[Any]:
    """Return the names in each set, in lists nested like the batch."""
    columns, sizes = _members(region)
    sets = split_into_lists(classes[columns], sizes)
    if region.ndim == 2:
        return sets
    return as_objects(sets).reshape(region.shape[:-1]).tolist()


def set_columns(region: np.ndarray, classes: np.ndarray, backend: Backend) -> dict[str, Any]:
    """Return each row's set and its size, as columns for `make_frame`."""
    columns, sizes = _members(region)
    return {"set": list_column(classes, columns, sizes, backend), "set_size": sizes}


def by_class(prefix: str, values: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
    """Return a copy of each class's values, as a column such as ``p_value_cat``."""
    columns = transpose(values.reshape(-1, len(classes)))
    return {f"{prefix}_{name}": column for name, column in zip(classes, columns, strict=True)}


def profiles(classes: np.ndarray, uncertainty: np.ndarray, p_values: np.ndarray) -> list[str]:
    """Return a heading, and a line for each row with its largest p-values."""
    lines = ["uncertainty  largest p-values"]
    for doubt, row in zip(uncertainty, p_values, strict=True):
        best = np.argsort(-row, kind="stable")[:_SHOWN_CLASSES]
        lines.append(f"{doubt:11.3f}  " + ", ".join(f"{classes[k]}: {row[k]:.3f}" for k in best))
    return lines
