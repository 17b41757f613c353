"""Values as JSON holds them, with a tag on each type that it would lose."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import Unseen

_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "$tuple": (tuple, list, tuple),
    "$bytes": (bytes, bytes.hex, bytes.fromhex),
    "$datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "$date": (date, date.isoformat, date.fromisoformat),
    "$unseen": (Unseen, str, Unseen),
}


def to_plain(value: Any, arrays: dict[str, np.ndarray] | None = None, name: str = "") -> Any:
    """Return the value for JSON. Arrays of numbers go into ``arrays``, named by their place."""
    value = value.item() if isinstance(value, np.generic) else value
    for tag, (kind, encode, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: to_plain(encode(value), arrays, name)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: to_plain(item, arrays, f"{name}.{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [to_plain(item, arrays, f"{name}.{at}") for at, item in enumerate(value)]
    if value is None or isinstance(value, str | int | float):
        return value
    if arrays is not None and isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        array = arrays[name[1:]] = value.astype(value.dtype.newbyteorder("<"), copy=False)
        return {"$array": name[1:], "dtype": array.dtype.str, "shape": list(array.shape)}
    raise InputError(
        f"{value!r} cannot be saved. Name classes and groups with text, numbers, dates or tuples."
    )


def from_plain(mapping: dict[str, Any]) -> Any:
    """Undo a tag, as the ``object_hook`` of a JSON reader."""
    if len(mapping) == 1 and (tag := next(iter(mapping))) in _TAGS:
        return _TAGS[tag][2](mapping[tag])
    return mapping


def can_be_saved(value: Any) -> bool:
    """Whether `to_plain` takes the value."""
    try:
        to_plain(value, {})
    except InputError:
        return False
    return True
