"""Outcomes by name, and events and functions on them."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from plausibly._arrays.libraries import Array, library_of, namespace, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import column_names, in_order, row_names
from plausibly._inputs.names import positions, preview
from plausibly._inputs.numbers import as_finite

Outcomes: TypeAlias = tuple[Any, ...] | range


def as_list(names: Any) -> list[Any]:
    """Return some names, or one, as a list."""
    names = names.tolist() if hasattr(names, "tolist") else names
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def traceable(values: Any) -> Any:
    """Return the values, as a tensor inside ``torch.compile``, which cannot inspect NumPy's."""
    if "torch" in sys.modules and sys.modules["torch"].compiler.is_compiling():
        return (
            values
            if library_of(values) == "torch"
            else sys.modules["torch"].as_tensor(np.asarray(values))
        )
    return values


def as_outcomes(outcomes: Any, count: int) -> Outcomes:
    """Return the names of ``count`` outcomes, which are 0, 1, ... unless given."""
    if outcomes is None:
        return range(count)
    if isinstance(outcomes, (set, frozenset)):
        raise InputError("outcomes is a set, which has no order. Pass a list.")
    names = outcomes if isinstance(outcomes, range) else tuple(as_list(outcomes))
    if len(names) != count or len(set(names)) != count:
        raise InputError(
            f"outcomes ({preview(names)}) must be {count} distinct names, one for each position "
            "of the last axis."
        )
    return names


def by_name(values: Any, outcomes: Any, name: str) -> Any:
    """Put a frame or a Series that names the outcomes in their order. All else passes through."""
    if outcomes is None or isinstance(outcomes, range):
        return values
    return in_order(values, as_list(outcomes), name)


def aligned(parts: Sequence[Any], outcomes: Any, name: str) -> list[Any]:
    """Put frames in the order of the outcomes or, if those have no names, of the first frame."""
    names = (column_names(parts[0]) or row_names(parts[0])) if outcomes is None else outcomes
    return [by_name(part, names, name) for part in parts]


def require_outcome_axis(values: Array, name: str, count: int | None = None) -> Array:
    """Refuse an array whose last axis cannot be the outcomes."""
    if values.ndim == 0 or values.shape[-1] == 0 or count not in (None, values.shape[-1]):
        raise InputError(
            f"{name} has shape {tuple(values.shape)}, but its last axis must hold "
            f"{'at least 1' if count is None else count} values, one for each outcome."
        )
    return values


def _columns(names: list[Any], outcomes: Outcomes) -> np.ndarray:
    columns = positions(names, outcomes)
    if (columns < 0).any():
        raise InputError(
            f"{names[int(np.argmax(columns < 0))]!r} is not among the outcomes "
            f"{preview(outcomes)}. Correct it, or name the outcomes with outcomes=."
        )
    return columns


def _as_mask(event: Any) -> Array | None:
    first = event[0] if isinstance(event, (list, tuple)) and event else None
    if not (getattr(event, "ndim", 0) or isinstance(first, (bool, np.bool_, list, np.ndarray))):
        return None
    try:
        mask = traceable(event)
        mask = to_numpy(mask) if library_of(mask) == "numpy" else mask
    except ValueError:  # The lists are ragged.
        return None
    return mask if mask.dtype == namespace(mask).bool else None


def as_event(event: Any, outcomes: Outcomes) -> Array:
    """Return an event, given as a boolean mask, as names or as one name, as a mask.

    >>> as_event({"dog"}, ("cat", "dog"))
    array([False,  True])
    """
    if _as_mask(event) is not None:
        mask = _as_mask(by_name(event, outcomes, "event"))
        return require_outcome_axis(mask, "event", len(outcomes))
    names = as_list(event)
    if any(isinstance(name, (list, set, np.ndarray)) for name in names) or len(set(names)) < len(
        names
    ):
        raise InputError(
            f"The event {preview(names)} is neither a list of distinct outcomes nor a boolean "
            "mask. Convert a mask of 0 and 1 to bool; one event for each row must be a mask."
        )
    # Exact names need only plain Python, which torch.compile can follow.
    chosen = set(names)
    if not chosen <= set(outcomes):
        chosen = {outcomes[column] for column in _columns(names, outcomes)}
    return np.array([outcome in chosen for outcome in outcomes])


def as_function(values: Any, outcomes: Outcomes, name: str = "f") -> Array:
    """Return a function on the outcomes, given as an array or as a mapping from their names."""
    if isinstance(values, Mapping):
        columns = _columns(list(values), outcomes)
        values = np.moveaxis(as_finite(list(values.values()), name)[np.argsort(columns)], 0, -1)
    values = traceable(by_name(values, outcomes, name))
    return require_outcome_axis(as_finite(values, name), name, len(outcomes))


def common_outcomes(first: Outcomes, second: Outcomes) -> Outcomes:
    """Return the outcomes of two sets, refusing sets over different ones."""
    unnamed = range(len(first))
    if len(first) != len(second) or not (
        unnamed in (first, second) or tuple(first) == tuple(second)
    ):
        raise InputError(
            f"One set is over the outcomes {preview(first)} and the other over {preview(second)}. "
            "Build both with the same outcomes in the same order."
        )
    return second if first == unnamed else first
