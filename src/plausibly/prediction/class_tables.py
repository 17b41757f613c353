"""A classification as people read it: lists of names, a table, a few lines of text."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from plausibly._arrays.chunks import transpose
from plausibly._arrays.libraries import Array, is_traced, to_numpy
from plausibly._inputs.frames import list_column, make_frame, name_column, split_into_lists
from plausibly._inputs.names import preview

if TYPE_CHECKING:
    from plausibly.prediction.classes import ClassPrediction

_MEASURES = ("uncertainty", "mmi_tv", "mmi_pi", "credibility")
_SHOWN_ROWS, _SHOWN_CLASSES = 5, 3


def _members(region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns in each set, end to end, and the size of each set."""
    rows, columns = np.divmod(np.flatnonzero(region), region.shape[-1])
    return columns, np.bincount(rows, minlength=prod(region.shape[:-1]))


def nested_sets(region: np.ndarray, classes: np.ndarray) -> list[Any]:
    """Return the names in each set, in lists nested like the batch."""
    columns, sizes = _members(region)
    sets = split_into_lists(classes[columns], sizes)
    if region.ndim == 2:
        return sets
    return np.fromiter(sets, object, len(sets)).reshape(region.shape[:-1]).tolist()


def frame(prediction: ClassPrediction, region: Array, backend: str) -> Any:
    """Return the label, set, measures and p-values of each row as a data frame."""
    classes = prediction.classes
    columns, sizes = _members(to_numpy(region))
    extras = _MEASURES if prediction.acceptance_threshold is None else (*_MEASURES, "accept")
    p_values = to_numpy(prediction.p_values).reshape(-1, len(classes))
    table = {
        "prediction": name_column(classes, to_numpy(prediction.label_index).reshape(-1), backend),
        "set": list_column(classes, columns, sizes, backend),
        "set_size": sizes,
        **{name: to_numpy(getattr(prediction, name)).flatten() for name in extras},
        **{f"p_value_{name}": row for name, row in zip(classes, transpose(p_values), strict=True)},
    }
    return make_frame(table, backend)


def summary(prediction: ClassPrediction) -> str:
    """Describe the batch and its first rows, computing nothing for the others."""
    rows = prod(prediction.shape)
    size = " x ".join(f"{length:,}" for length in prediction.shape or (1,))
    lines = [f"ClassPrediction(rows: {size}; classes: {preview(prediction.classes)})"]
    if is_traced(prediction.inputs[0]) or not rows:
        return lines[0]
    first = np.arange(min(rows, _SHOWN_ROWS))
    head = prediction[np.unravel_index(first, prediction.shape)] if prediction.shape else prediction
    labels = [str(name) for name in np.atleast_1d(to_numpy(head.label))]
    width = max(map(len, ["label", *labels]))
    lines.append(f"  {'label':{width}}  uncertainty  largest p-values")
    for label, doubt, p_values in zip(
        labels,
        np.atleast_1d(to_numpy(head.uncertainty)),
        np.atleast_2d(to_numpy(head.p_values)),
        strict=True,
    ):
        best = np.argsort(-p_values, kind="stable")[:_SHOWN_CLASSES]
        profile = ", ".join(f"{prediction.classes[k]}: {p_values[k]:.3f}" for k in best)
        lines.append(f"  {label:{width}}  {doubt:11.3f}  {profile}")
    return "\n".join([*lines, "  ..."] if rows > _SHOWN_ROWS else lines)
