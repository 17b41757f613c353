"""The evidence that a classifier's outputs give for one class."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple, Self

import numpy as np

from plausibly._arrays.libraries import Array, is_traced, namespace, to_numpy, widest_float
from plausibly._arrays.precision import precision_of
from plausibly._inputs import output_checks as checks
from plausibly._inputs.class_columns import ClassColumns
from plausibly._inputs.dask_collections import gathered
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import factorize, positions, preview
from plausibly._inputs.numbers import as_floats
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import check_ignore, counting_among, without_truth


class Cases(NamedTuple):
    """Labelled rows, flattened: the evidence for the class, and whether each row is of it."""

    evidence: np.ndarray
    positive: np.ndarray
    precision: str


@dataclass(frozen=True, kw_only=True)
class PositiveClass(ClassColumns):
    """Where a model's outputs hold the class to be found.

    Attributes
    ----------
    column
        Its position among the classes.
    """

    column: int = 1
    logits: bool = False
    ignore: Hashable | None = None

    @classmethod
    def infer(
        cls,
        probs: Data,
        labels: Names,
        *,
        classes: Iterable[Hashable] | None,
        positive: Hashable | None,
        logits: bool,
        ignore: Hashable | None,
    ) -> Self:
        """Take the class that is named, or else the second of two."""
        columns, ignore = ClassColumns.of(probs, classes), check_ignore(ignore)
        if columns.binary and classes is None and positive is not None:
            known, absent = without_truth(labels, ignore)
            with counting_among(None if absent is None else np.flatnonzero(~absent)):
                names = factorize(known if absent is None else known[~absent], "labels")[0]
            others = [name for name in names if positions([name], [positive])[0] < 0]
            columns = replace(columns, classes=(*(others[:1] or [None]), positive))
        if positive is None and len(columns.known) != 2:
            raise InputError(
                f"probs has {len(columns.known)} classes. Name the one to find with ",
                Option("positive"),
                ".",
            )
        column = 1 if positive is None else int(positions([positive], columns.known)[0])
        if column < 0 or (columns.binary and column == 0):
            held = columns.known[1:] if columns.binary else columns.known
            raise InputError(
                Option("positive", positive),
                f" is not among the classes that probs holds, {preview(held)}. Name them with ",
                Option("classes"),
                ".",
            )
        return cls(**vars(columns), column=column, logits=bool(logits), ignore=ignore)

    def evidence(self, probs: Data) -> tuple[Array, str]:
        """Return the class's probability or log odds in each row, and the outputs' precision."""
        outputs = self.numbers(probs)
        return self._evidence(as_floats(outputs, "probs")), precision_of(outputs)

    def cases(self, probs: Data, labels: Names) -> Cases:
        """Check labelled rows, leaving out those whose label is masked or ignored."""
        probs, labels = gathered({"probs": probs, "labels": labels}).values()
        require_same_order(index_of(probs), "probs", labels=labels)
        outputs = self.numbers(probs)
        values = to_numpy(as_floats(outputs, "probs"))
        shape = values.shape[: values.ndim - len(self.row_shape)]
        if prod(shape[1:]) > 1:
            raise InputError(
                f"probs has shape {values.shape}, and a threshold needs independent rows, which "
                "the pixels of an image or the tokens of a sentence are not. Use calibrate_risk."
            )
        columns, rows = self.labelled(labels, shape, self.ignore)
        values = values if rows is None else values.reshape(-1, *self.row_shape)[rows]
        with counting_among(rows):
            evidence = self._evidence(values)
        return Cases(evidence.ravel(), columns == self.column, precision_of(outputs))

    def _evidence(self, values: Array) -> Array:
        matrix = values.reshape(-1, *(self.row_shape or (1,)))
        if len(matrix) and not is_traced(matrix):
            self._check(matrix)
        if self.binary:
            return values
        if not self.logits:
            return values[..., self.column]
        xp = namespace(values)
        values = xp.astype(values, widest_float(xp))
        rivals = xp.concat([values[..., : self.column], values[..., self.column + 1 :]], axis=-1)
        best = xp.max(rivals, axis=-1).clip(-1e30, None)
        total = xp.sum(xp.exp(rivals - best[..., None]), axis=-1).clip(1, None)
        return values[..., self.column] - best - xp.log(total)

    def _check(self, matrix: Array) -> None:
        if self.logits:
            checks.refuse_probabilities(matrix)
            checks.check_logits(matrix, 0, binary=self.binary)
        elif self.binary:
            checks.check_positive_class(matrix, 0)
        else:
            checks.check_probabilities(matrix, 0)
