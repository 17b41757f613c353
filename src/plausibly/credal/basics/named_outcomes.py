"""Outcomes by name, and events and functions on them."""

import sys
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, library_of, namespace, to_numpy, torch_is_compiling
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import column_names, in_order
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import positions, preview
from plausibly._inputs.numbers import as_finite
from plausibly._inputs.pairing import require_paired

if TYPE_CHECKING:
    from pandas import Index

Outcomes: TypeAlias = tuple[Any, ...] | range
Names: TypeAlias = Collection[Hashable] | None
Event: TypeAlias = ArrayLike | Collection[Hashable] | Hashable
Function: TypeAlias = ArrayLike | Mapping[Any, ArrayLike]


class HasArray(Protocol):
    """An array, a tensor or a frame. Unlike ``ArrayLike`` it lets no misspelled string through."""

    def __array__(self) -> np.ndarray: ...


def as_list(names: Any) -> list[Any]:
    """Return some names, or one, as a list."""
    names = names.tolist() if hasattr(names, "tolist") else names
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def readable(values: Any) -> Any:
    """Return the values in a form that NumPy reads without losing a mask.

    Inside ``torch.compile``, which cannot inspect NumPy's arrays, that is a tensor.
    """
    if torch_is_compiling():
        is_tensor = library_of(values) == "torch"
        return values if is_tensor else sys.modules["torch"].as_tensor(np.asarray(values))
    if isinstance(values, list | tuple) and np.ma.MaskedArray in set(map(type, values)):
        return np.ma.asarray(values)
    return values


def require_unmasked(mask: object, name: str) -> None:
    """Refuse booleans of which some are hidden."""
    if isinstance(mask, np.ma.MaskedArray) and np.ma.is_masked(mask):
        raise InputError(f"{name} has masked values. Say what they stand for with .filled(False).")


def as_outcomes(outcomes: Names, count: int) -> Outcomes:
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


def _labels(values: Any) -> list[Any] | None:
    """Return the labels along the last axis of a frame or a Series."""
    index = index_of(values)
    return list(index) if index is not None and values.ndim == 1 else column_names(values)


def by_name(values: Any, outcomes: Names, name: str) -> Any:
    """Put a frame or a Series that names the outcomes in their order, or a list of such.

    Where the outcomes have no names, all in a list take the order of the first. Other values are
    only made `readable`.
    """
    if isinstance(values, list | tuple) and values and _labels(values[0]):
        rows = {f"{name}[{position}]": row for position, row in enumerate(values)}
        return aligned(outcomes, **rows)
    if outcomes is None or (isinstance(outcomes, range) and outcomes == range(len(outcomes))):
        return readable(values)
    if index_of(values) is None or values.ndim > 1:
        return readable(in_order(values, as_list(outcomes), name))
    names, labels = as_list(outcomes), list(values.index)
    # The index that pandas gives an unlabelled Series names nothing, unless it names everything.
    if labels == names or (labels == list(range(len(labels))) and set(labels) != set(names)):
        return readable(values)
    return readable(in_order(values.infer_objects().to_frame().T, names, name).iloc[0])


def aligned(outcomes: Names, **arguments: ArrayLike) -> list[ArrayLike]:
    """Return `by_name` of several arguments, refusing frames whose rows differ only in order."""
    source, first = next(iter(arguments.items()))
    frames = {name: part for name, part in arguments.items() if row_index(part) is not None}
    require_same_order(row_index(first), source, **frames)
    names = _labels(first) if outcomes is None else outcomes
    return [by_name(part, names, name) for name, part in arguments.items()]


def row_index(values: object) -> "Index | None":
    """Return the index of a pandas frame. That of a Series runs over the outcomes."""
    return index_of(values) if getattr(values, "ndim", 0) == 2 else None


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


def _as_mask(event: Event) -> Array | None:
    first = event[0] if isinstance(event, (list, tuple)) and event else None
    if not (getattr(event, "ndim", 0) or isinstance(first, (bool, np.bool_, list, np.ndarray))):
        return None
    try:
        given = readable(event)
        mask = to_numpy(given) if library_of(given) == "numpy" else given
    except ValueError:  # The lists are ragged.
        return None
    require_unmasked(given, "event")
    return mask if mask.dtype == namespace(mask).bool else None


def as_event(event: Event, outcomes: Outcomes) -> Array:
    """Return an event, given as a boolean mask, as names or as one name, as a mask.

    >>> as_event({"dog"}, ("cat", "dog"))
    array([False,  True])
    """
    if _as_mask(event) is not None:
        mask = _as_mask(by_name(event, outcomes, "event"))
        return require_outcome_axis(mask, "event", len(outcomes))
    names = as_list(event)
    is_nested = any(isinstance(name, (list, set, np.ndarray)) for name in names)
    if is_nested or len(set(names)) < len(names):
        raise InputError(
            f"The event {preview(names)} is neither a list of distinct outcomes nor a boolean "
            "mask. Convert a mask of 0 and 1 to bool; one event for each row must be a mask."
        )
    # Exact names need only plain Python, which torch.compile can follow.
    chosen = set(names)
    if not chosen <= set(outcomes):
        chosen = {outcomes[column] for column in _columns(names, outcomes)}
    return np.array([outcome in chosen for outcome in outcomes])


def as_function(values: Function, outcomes: Outcomes, name: str = "f") -> Array:
    """Return a function on the outcomes, given as an array or as a mapping from their names."""
    if isinstance(values, Mapping):
        columns = _columns(list(values), outcomes)
        require_paired(**{f"{name}[{outcome!r}]": part for outcome, part in values.items()})
        table = as_finite(readable(list(values.values())), name)
        values = np.moveaxis(table[np.argsort(columns)], 0, -1)
    values = by_name(values, outcomes, name)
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
