"""Labels and groups of any type, matched by name to positions."""

from collections.abc import Iterable, Sequence
from datetime import date
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option, Row


class Unseen(Enum):
    """The name that stands for every class that a model never saw."""

    UNSEEN = "<unseen>"

    def __repr__(self) -> str:
        return self.value

    __str__ = __repr__


UNSEEN = Unseen.UNSEEN


def as_objects(items: Sequence[object]) -> np.ndarray:
    """Return a vector of the items as they are. NumPy would make rows of lists and tuples."""
    return np.fromiter(items, object, len(items))


def as_names(values: Any, name: str, *, allow_missing: bool = False) -> np.ndarray:
    """Return labels or groups as a NumPy array. A masked one is missing, as NaN is."""
    if hasattr(values, "recordmask") and np.ma.is_masked(values):
        if not allow_missing:
            _refuse_missing(np.ma.getmaskarray(values), name)
        values = np.where(values.mask, None, values.data.astype(object))
    if isinstance(values, list | tuple) and any(isinstance(value, str | tuple) for value in values):
        values = as_objects(values)  # NumPy would turn the 1 of [1, "a"] into text.
    try:
        array = to_numpy(values)
    except ValueError:
        raise InputError(
            f"{name} has rows of unequal lengths. Pad tokens with a label to ignore, such as -100; "
            "if a row can have several labels, use calibrate_risk."
        ) from None
    if array.dtype.kind in "fmM" and not allow_missing:
        _refuse_missing(array != array, name)
    return array


def _refuse_missing(missing: np.ndarray, name: str) -> None:
    if missing.any():
        row = int(np.argmax(missing))
        raise InputError(Row(row, name), " is missing. Fill it in or drop the row.")


def is_missing(value: Any) -> bool:
    """Whether this is None, or a NaN of any library."""
    # pandas' NA compares to NA, not to False.
    return value is None or not isinstance(same := value == value, bool | np.bool_) or not same


def factorize(
    values: Any, name: str, *, allow_missing: bool = False
) -> tuple[list[Any], np.ndarray]:
    """Return the distinct names, sorted where they can be, and each value's position among them.

    >>> factorize(["b", "a", "b"], "labels")
    (['a', 'b'], array([1, 0, 1]))
    """
    array = as_names(values, name, allow_missing=allow_missing)
    flat = array.reshape(-1)
    if flat.dtype.kind in "iu" and flat.size and 0 <= flat.min() <= flat.max() <= 4 * flat.size:
        flat = flat.astype(np.intp, copy=False)
        present = np.bincount(flat) > 0
        return np.flatnonzero(present).tolist(), (np.cumsum(present) - 1)[flat].reshape(array.shape)
    if flat.dtype.kind in "biuf":
        distinct, codes = np.unique(flat, return_inverse=True)
        return distinct.tolist(), codes.reshape(array.shape)
    items = (flat.astype("M8[us]") if flat.dtype.kind == "M" else flat).tolist()
    names = [_as_python(item) for item in dict.fromkeys(items)]
    if not allow_missing and any(map(is_missing, names)):
        _refuse_missing(np.array([is_missing(item) for item in items]), name)
    if len(set(map(type, names))) == 1 and isinstance(names[0], str | bytes | Real | date):
        names.sort()
    position = {item: code for code, item in enumerate(names)}
    codes = np.fromiter(map(position.__getitem__, items), np.intp, len(items))
    return names, codes.reshape(array.shape)


def _as_python(item: Any) -> Any:
    # A NaN is found in a dictionary by its identity alone.
    return item.item() if isinstance(item, np.generic) and item == item else item


def positions(distinct: Iterable[Any], known: Iterable[Any]) -> np.ndarray:
    """Return where each name stands among the known ones, or -1.

    Failing an equal name, a number matches its text, as a label 3 does the column "3" of a frame.
    """
    exact = {item: position for position, item in enumerate(known)}
    names = list(distinct)
    found = [exact.get(item, -1) for item in names]
    if -1 in found:
        spelled = {spelling(item): position for item, position in exact.items()}
        found = [exact.get(item, spelled.get(spelling(item), -1)) for item in names]
    return np.array(found, dtype=np.intp)


def spelling(item: Any) -> str:
    """Return a name as text, in which 3.0 is 3."""
    return str(int(item) if isinstance(item, float) and item.is_integer() else item)


def encode_labels(
    labels: Any, classes: Iterable[Any], name: str = "labels", *, numbered: bool = False
) -> np.ndarray:
    """Return the column of each label, refusing one that is no class unless `UNSEEN` is.

    Where the classes are ``numbered``, labels that are all whole numbers are their positions.

    >>> encode_labels(["dog", "cat"], ["cat", "dog"])
    array([1, 0])
    """
    classes = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
    labels = as_names(labels, name)
    are_columns = labels.dtype.kind in "iu" and labels.size and classes == [*range(len(classes))]
    if are_columns and 0 <= labels.min() <= labels.max() < len(classes):
        return labels.astype(np.intp)
    distinct, codes = factorize(labels, name)
    by_number = numbered and all(isinstance(label, int | float) for label in distinct)
    found = positions(distinct, range(len(classes)) if by_number else classes)
    if (found < 0).any() and UNSEEN in classes:
        found[found < 0] = classes.index(UNSEEN)
    columns = found[codes]
    if (found < 0).any():
        row = int(np.argmax(columns < 0))
        raise InputError(
            Row(row, name),
            f" is {distinct[codes.flat[row]]!r}, which is not among the classes "
            f"{preview(classes)}. Correct the label, or name every column with ",
            Option("classes"),
            ".",
        )
    return columns


def preview(names: Iterable[Any], most: int = 8) -> str:
    """List a few names for a message.

    >>> preview(range(100), 3)
    '0, 1, 2 and 97 more'
    """
    items = names.tolist() if isinstance(names, np.ndarray) else list(names)
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(repr, items[:most])) + rest


def name_array(names: Iterable[Any]) -> np.ndarray:
    """Return names as a read-only vector: of numbers or text if all are alike, else of objects."""
    items = to_numpy(names).tolist() if hasattr(names, "dtype") else list(names)
    plain = {type(item) for item in items} in ({int}, {float}, {bool}, {str})
    array = np.array(items) if plain else as_objects(items)
    array.flags.writeable = False
    return array
