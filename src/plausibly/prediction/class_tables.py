"""Sets of classes as people read them: lists of names, and a few lines of text."""

from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.rows import row_counts
from plausibly._inputs.frames import split_into_lists
from plausibly._inputs.names import as_objects

SHOWN_ROWS, _SHOWN_CLASSES = 5, 3


def members(region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns in each set, end to end, and the size of each set."""
    region = region.reshape(prod(region.shape[:-1]), region.shape[-1])
    sizes, columns = row_counts(region).astype(np.intp), np.flatnonzero(region)
    columns -= np.repeat(np.arange(0, region.size, region.shape[1]), sizes)
    return columns, sizes


def nested_sets(region: np.ndarray, classes: np.ndarray) -> list[Any]:
    """Return the names in each set, in lists nested like the batch."""
    columns, sizes = members(region)
    sets = split_into_lists(classes[columns], sizes)
    if region.ndim == 2:
        return sets
    return as_objects(sets).reshape(region.shape[:-1]).tolist()


def profiles(
    classes: np.ndarray, labels: np.ndarray, uncertainty: np.ndarray, p_values: np.ndarray
) -> list[str]:
    """Return a heading, and a line for each row with its largest p-values."""
    names = [str(name) for name in classes[labels]]
    width = max(map(len, ["label", *names]))
    lines = [f"  {'label':{width}}  uncertainty  largest p-values"]
    for name, doubt, row in zip(names, uncertainty, p_values, strict=True):
        best = np.argsort(-row, kind="stable")[:_SHOWN_CLASSES]
        profile = ", ".join(f"{classes[k]}: {row[k]:.3f}" for k in best)
        lines.append(f"  {name:{width}}  {doubt:11.3f}  {profile}")
    return lines
