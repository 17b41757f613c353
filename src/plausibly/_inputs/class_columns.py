"""Which column of a model's outputs is which class."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names, has_float32, row_names, select_columns
from plausibly._inputs.names import UNSEEN, as_names, encode_labels, positions, preview
from plausibly._inputs.numbers import as_numbers
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import counting_among, labelled_rows

_SEVERAL_LABELS = (
    "labels must hold one class name for each row. If a row can have several labels, use "
    "calibrate_risk. If they are one-hot, pass labels.argmax(axis=-1)."
)


def as_classes(classes: Iterable[Any]) -> tuple[Any, ...]:
    """Return class names as a tuple of plain Python values, refusing repeats.

    >>> as_classes({1: "dog", 0: "cat"})  # A mapping names the columns by their numbers.
    ('cat', 'dog')
    """
    if isinstance(classes, range):
        return tuple(classes)
    if isinstance(classes, Mapping):
        numbers = positions(range(len(classes)), classes)
        if (numbers < 0).any():
            raise InputError(
                Option("classes"),
                f" maps {preview(classes)}. Map each column's number to its name, or pass a list.",
            )
        classes = np.fromiter(classes.values(), object)[numbers]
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


@dataclass(frozen=True, kw_only=True)
class ClassColumns:
    """The classes of a model, and where its outputs hold them.

    Attributes
    ----------
    binary
        Whether the outputs have no class axis, and belong to the second of two classes.
    columns
        The frame columns that held the classes at calibration, where their names differ.
    numbered
        Whether the user gave the classes words for names, so that a label may be a class's number.
    """

    classes: tuple[Hashable, ...]
    binary: bool = False
    columns: tuple[Hashable, ...] | None = None
    numbered: bool = False

    @staticmethod
    def of(
        outputs: Data, classes: Iterable[Hashable] | None, *, may_be_binary: bool = True
    ) -> "ClassColumns":
        """Take the classes that are given, or else a frame's columns, or else 0, 1, 2 and so on."""
        columns = column_names(outputs)
        shape = as_numbers(outputs, "probs").shape if columns is None else (0, len(columns))
        if not shape or (len(shape) > 1 and shape[-1] == 0):
            raise InputError(f"probs has shape {tuple(shape)}. Pass (rows, classes).")
        names = None if classes is None else as_classes(classes)
        unseen = (UNSEEN,) if names and names[-1] is UNSEEN else ()
        names = names[:-1] if names and unseen else names
        numbered = names is not None and all(map(_is_a_word, names))
        named = columns if columns is not None and not is_unnamed(columns) else None
        if len(shape) == 1 or (shape[-1] == 1 and may_be_binary and _is_sigmoid(outputs, names)):
            if named and names and positions(named, names)[0] == 0:
                raise missing_columns(names, named)
            shape, named, columns = (0,), None, None
        width = 2 if len(shape) == 1 else shape[-1]
        names = as_classes(named or range(width)) if names is None else names
        if columns is not None and match_columns(names, columns) is not None:
            named = None
        elif named and (positions(names, named) >= 0).any():
            raise missing_columns(names, named)
        elif len(names) != width:
            raise InputError(f"probs has {width} classes, but classes names {len(names)}.")
        renamed = as_classes(named) if named else None
        return ClassColumns(
            classes=names + unseen, binary=len(shape) == 1, columns=renamed, numbered=numbered
        )

    @property
    def known(self) -> tuple[Hashable, ...]:
        """The classes that the model has outputs for, which `UNSEEN` is not."""
        return self.classes[:-1] if self.classes[-1] is UNSEEN else self.classes

    @property
    def row_shape(self) -> tuple[int, ...]:
        """The shape of one row's outputs."""
        return () if self.binary else (len(self.known),)

    def numbers(self, outputs: Data) -> Array:
        """Return the outputs as an array whose last axis is the classes, unless they are binary."""
        columns = column_names(outputs)
        if columns is not None and not self.binary:
            outputs = select_columns(outputs, self._columns_among(columns), "probs")
        elif not self.binary and (labels := row_names(outputs)):
            outputs = select_columns(outputs, self._columns_among(labels), "probs")
        array, width = as_numbers(outputs, "probs"), len(self.known)
        if columns is not None and array.dtype == np.float64 and has_float32(outputs):
            array = array.astype(np.float32)  # Ties must allow for the coarsest column.
        if self.binary:
            if array.ndim == 2 and array.shape[1] > 1 and (columns or array.shape[1] == 2):
                raise InputError(
                    f"probs has {array.shape[1]} columns, but calibration took the positive class "
                    "alone. Pass its column, such as probs[:, 1]."
                )
            return array[..., 0] if array.ndim > 1 and array.shape[-1] == 1 else array
        if array.ndim == 1 and array.shape[0] == 0:
            return array.reshape(0, width)
        if array.ndim == 0 or array.shape[-1] != width:
            raise InputError(
                f"probs has shape {tuple(array.shape)}, but calibration had {width} classes. "
                "The last axis must hold one value for each."
            )
        return array

    def columns_of(self, truth: Names, shape: tuple[int, ...]) -> np.ndarray:
        """Return the column of each label of a batch, flattened, refusing any other number."""
        labels = as_names(truth.toarray() if hasattr(truth, "toarray") else truth, "labels")
        if labels.shape not in (shape, (*shape, 1)):
            problem = f"labels has shape {labels.shape}, not {shape}. "
            if labels.ndim > len(shape) and labels.shape[:-1] == shape:
                raise InputError(_SEVERAL_LABELS)
            raise InputError(problem + "Pass one class name for each row.")
        if labels.dtype == object and isinstance(next(labels.flat, None), list | set | np.ndarray):
            raise InputError(_SEVERAL_LABELS)
        return encode_labels(labels, self.classes, numbered=self.numbered).reshape(-1)

    def labelled(
        self, labels: Names, shape: tuple[int, ...], ignore: Hashable | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return `columns_of` the `labelled_rows`, and their flat positions or None for all."""
        known, rows = labelled_rows(labels, shape, ignore)
        with counting_among(rows):
            return self.columns_of(known, shape if rows is None else rows.shape), rows

    def _columns_among(self, columns: list[Hashable]) -> list[Hashable]:
        found = match_columns(self.columns, columns) if self.columns else None
        if found := found or match_columns(self.known, columns):
            return found
        anonymous = self.columns is None and is_unnamed(self.known)
        if is_unnamed(columns) or (anonymous and (positions(self.known, columns) < 0).all()):
            return columns
        raise missing_columns(self.columns or self.known, columns)


def _is_a_word(name: Hashable) -> bool:
    """Whether no label that is a number or a truth value could mean this class by its spelling."""
    if not isinstance(name, str) or name in ("True", "False"):
        return False
    return not name.lstrip("-").replace(".", "").isdigit()


def _is_sigmoid(outputs: Data, classes: tuple[Hashable, ...] | None) -> bool:
    """Whether a single column is the second of two classes. That of an only class is all ones."""
    if classes is not None:
        return len(classes) == 2
    values = to_numpy(as_numbers(outputs, "probs"))
    return not (values.size and (values == 1).all())
