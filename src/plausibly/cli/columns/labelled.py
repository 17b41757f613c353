"""Reading a whole labelled table, for the commands that calibrate on it or judge by it."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plausibly.cli.columns.layout import Layout
from plausibly.cli.tables.table import Rows


@dataclass(frozen=True)
class Labelled:
    """A table's rows, and the arrays that the library takes."""

    rows: Rows
    layout: Layout
    outputs: np.ndarray
    truth: np.ndarray
    conditions: dict[str, Any]

    @classmethod
    def of(cls, layout: Layout, rows: Rows | None = None) -> Self:
        """Take the arrays from the layout's table, or from its ``rows`` if they are read."""
        rows = rows or layout.table.whole(layout.plain_numbers)
        layout.announce()
        outputs = layout.read_outputs(rows)
        return cls(rows, layout, outputs, layout.read_truth(rows), layout.read_conditions(rows))

    @property
    def fingerprint(self) -> str:
        """A digest of the numbers that survives another order, file format or precision."""
        numbers = [self.outputs, self.truth] if self.layout.numeric_truth else [self.outputs]
        with np.errstate(over="ignore"):
            values = np.sort(np.concatenate(numbers, axis=None).astype("<f4"))
        return hashlib.sha256(values.tobytes()).hexdigest()[:16]
