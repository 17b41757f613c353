"""Outputs and truths with many labels to a row: a table of labels, or a mask of pixels."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from plausibly._arrays.libraries import Array, is_traced, to_numpy
from plausibly._arrays.precision import precision_of
from plausibly._inputs.class_columns import ClassColumns, match_columns, missing_columns
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.flags import as_flags
from plausibly._inputs.frames import column_names, select_columns
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import as_names, encode_labels, positions
from plausibly._inputs.numbers import as_floats, as_numbers, require, require_shape
from plausibly._inputs.output_checks import LEAST_PROBABILITY
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import check_ignore, counting_among, without_truth


class Truth(NamedTuple):
    """Which labels are true, and which are not known: None if all are."""

    true: np.ndarray
    unknown: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class LabelReader:
    """How to read a probability for each label of each row.

    Attributes
    ----------
    table
        The labels and their columns, or None for masks, which may differ in size.
    """

    table: ClassColumns | None
    logits: bool = False
    ignore: Hashable | None = None

    @classmethod
    def infer(
        cls, probs: Data, classes: Iterable[Hashable] | None, logits: bool, ignore: Hashable | None
    ) -> Self:
        """Take outputs with two axes for a table, and with more for masks."""
        probs = _positive_columns(probs)
        axes = 2 if column_names(probs) else as_numbers(probs, "probs").ndim
        if axes < 2:
            raise InputError(
                "probs has one value for each row. Pass (rows, labels) or (rows, height, width); "
                "for a binary model, use calibrate_threshold."
            )
        if axes > 2 and classes is not None:
            raise InputError(Option("classes"), " names the columns of (rows, labels), not masks.")
        table = ClassColumns.of(probs, classes, may_be_binary=False) if axes == 2 else None
        return cls(table=table, logits=bool(logits), ignore=check_ignore(ignore))

    def outputs(self, probs: Data) -> tuple[Array, str]:
        """Return the checked outputs in at least float32, and the precision that they came in."""
        if self.table is None:
            given = as_numbers(probs, "probs")
        else:
            given = self.table.numbers(_positive_columns(probs))
        values = as_floats(given, "probs")
        if is_traced(values) or 0 in values.shape:
            return values, precision_of(given)
        if self.logits:
            require(values < np.inf, values, "probs", "A logit must be a finite number or -inf.")
        elif not LEAST_PROBABILITY <= values.min() <= values.max() <= 1 - LEAST_PROBABILITY:
            valid = (values >= LEAST_PROBABILITY) & (values <= 1 - LEAST_PROBABILITY)
            remedy = "A probability lies between 0 and 1. For logits or other scores, pass "
            require(valid, values, "probs", remedy, Option("logits", True), ".")
        return values, precision_of(given)

    def truth(self, labels: Names, shape: tuple[int, ...]) -> Truth:
        """Read a mask of this shape, a frame with a column for each label, or lists of names."""
        given: Any = labels.toarray() if hasattr(labels, "toarray") else labels
        if self.table is not None and _lists_names(given, shape):
            mask = _mask_of(list(given), self.table)
            require_shape(mask[:, 0], shape[:1], "labels")
            return Truth(mask, None)
        if self.table is not None and (columns := column_names(given)):
            given = _in_order(given, columns, self.table)
        values, unknown = without_truth(given, self.ignore)
        found = as_names(values, "labels", allow_missing=True).shape
        if [size for size in found if size != 1] != [size for size in shape if size != 1]:
            raise InputError(
                f"labels has shape {found}, not {shape}. Pass true or false for each "
                "probability, or each row's list of labels."
            )
        values = values if unknown is None else np.where(unknown, 0, values)
        true = as_flags(
            values, "labels", " If it means unknown, pass it as ", Option("ignore"), "."
        )
        return Truth(true.reshape(shape), None if unknown is None else unknown.reshape(shape))

    def labelled(self, probs: Data, labels: Names) -> tuple[np.ndarray, Truth, str]:
        """Return the outputs, truth and precision of the rows of which anything is known."""
        require_same_order(index_of(probs), "probs", labels=labels)
        outputs, precision = self.outputs(probs)
        if outputs.ndim < 2:
            raise InputError(f"probs has shape {tuple(outputs.shape)}. Its first axis is the rows.")
        values, truth = known_rows(to_numpy(outputs), self.truth(labels, tuple(outputs.shape)))
        return values, truth, precision


def known_rows(values: np.ndarray, truth: Truth) -> tuple[np.ndarray, Truth]:
    """Leave out the rows whose every label is unknown."""
    if truth.unknown is None:
        return values, truth
    known = ~flat_rows(truth.unknown).all(axis=1)
    return values[known], Truth(truth.true[known], truth.unknown[known])


def flat_rows(values: np.ndarray) -> np.ndarray:
    """Return a matrix with the labels or pixels of each row side by side."""
    return values.reshape(len(values), prod(values.shape[1:]))


def _positive_columns(probs: Any) -> Any:
    """Read scikit-learn's list with a (rows, 2) array for each label as (rows, labels)."""
    if not (isinstance(probs, list) and probs and all(type(one) is np.ndarray for one in probs)):
        return probs
    pairs = all(one.shape == (*probs[0].shape[:1], 2) for one in probs)
    if pairs and np.allclose(np.sum(probs, axis=2), 1, atol=1e-3):
        return np.stack([one[:, 1] for one in probs], axis=1)
    return probs


def _lists_names(labels: Any, shape: tuple[int, ...]) -> bool:
    """Whether each row is a collection of names, rather than a flag for every label."""
    if len(getattr(labels, "shape", [0])) != 1 or len(shape) != 2 or column_names(labels):
        return False
    rows = list(labels)
    if not all(isinstance(row, Iterable) and not isinstance(row, str) for row in rows):
        return False
    return any(
        isinstance(row, set | frozenset)
        or len(row) != shape[1]
        or any(isinstance(item, str) for item in row)
        for row in rows
    )


def _mask_of(rows: list[Any], table: ClassColumns) -> np.ndarray:
    owners = np.repeat(np.arange(len(rows)), [len(row) for row in rows])
    names = [name for row in rows for name in row]
    mask = np.zeros((len(rows), len(table.classes)), bool)
    with counting_among(owners):
        mask[owners, encode_labels(names, table.classes, numbered=table.numbered)] = True
    return mask


def _in_order(frame: Any, columns: list[Hashable], table: ClassColumns) -> Any:
    """Match a frame's columns by name, or by position if none of them names a label."""
    for names in (table.classes, table.columns or ()):
        if found := match_columns(names, columns):
            return select_columns(frame, found, "labels")
        if (positions(names, columns) >= 0).any():
            raise missing_columns(names, columns)
    return frame
