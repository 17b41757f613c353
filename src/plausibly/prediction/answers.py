"""What every result that answers with a class shares, whether it has p-values or chances."""

from abc import abstractmethod
from collections.abc import Hashable
from math import prod

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import require_same_order
from plausibly._inputs.names import encode_labels, name_array, preview
from plausibly._inputs.numbers import one_for_each_row
from plausibly._inputs.types import Names
from plausibly.prediction.acceptance import Acceptance
from plausibly.prediction.batch import Batch, shape_text

SHOWN_ROWS = 5


class Answers(Batch):
    """For each row, one of the classes of these ``names``, and how far to trust it."""

    names: tuple[Hashable, ...]
    numbered: bool
    ignore: Hashable | None
    acceptance: Acceptance | None

    @lazy
    def classes(self) -> np.ndarray:
        """The name of each column."""
        return name_array(self.names)

    @property
    @abstractmethod
    def label_index(self) -> Array:
        """The column of each row's answer."""

    @property
    @abstractmethod
    def uncertainty(self) -> Array:
        """The measure to rank rows by. Larger is less sure."""

    @property
    def acceptance_threshold(self) -> float | None:
        """The largest uncertainty that `accept` allows, if one was calibrated."""
        return None if self.acceptance is None else self.acceptance.threshold

    @property
    def accept(self) -> Array:
        """Whether each row's `uncertainty` is within the calibrated threshold."""
        if self.acceptance_threshold is None:
            raise InputError(
                "This calibration has no acceptance threshold. "
                "Choose one with plausibly.evaluate.calibrate_abstention."
            )
        return self.uncertainty <= self.acceptance_threshold

    def read_truth(self, truth: Names) -> np.ndarray:
        """Return the column of each row's label."""
        require_same_order(self.index, "prediction", labels=truth)
        columns = encode_labels(truth, self.names, numbered=self.numbered)
        return one_for_each_row(columns, self.shape, "labels")

    def _text(self, kind: str, *, with_rows: bool = True) -> str:
        """Return a repr, with the `_lines` of the first few rows."""
        lines = [f"{kind}(rows: {shape_text(self.shape)}; classes: {preview(self.classes)})"]
        if with_rows and (rows := prod(self.shape)):
            first = np.arange(min(rows, SHOWN_ROWS))
            head = self._take(np.unravel_index(first, self.shape) if self.shape else None)
            labels = ["label", *map(str, self.classes[to_numpy(head.label_index)])]
            width, cells = max(map(len, labels)), zip(labels, head._lines(), strict=True)
            lines += [f"  {label:{width}}  {figures}" for label, figures in cells]
            if rows > SHOWN_ROWS:
                lines.append("  ...")
        return "\n".join(lines)

    @abstractmethod
    def _lines(self) -> list[str]:
        """Return a heading, and then some figures for each row."""
