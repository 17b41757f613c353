"""Reading a whole labelled table, for the commands that calibrate on it or judge by it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly.cli.columns.classes import by_options
from plausibly.cli.columns.discovery import by_labels
from plausibly.cli.columns.fresh import is_regression, labelled_layout, regression_layout, spelled
from plausibly.cli.columns.known import known_layout
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth
from plausibly.cli.commands.options import Scoring
from plausibly.cli.model import Model
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Rows, Table


@dataclass(frozen=True)
class Labelled:
    """A table's rows, and the arrays that the library takes."""

    rows: Rows
    layout: Layout
    outputs: np.ndarray
    truth: np.ndarray
    conditions: dict[str, np.ndarray]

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
        numbers = [self.outputs, self.truth] if self.layout.classes is None else [self.outputs]
        with np.errstate(over="ignore"):
            values = np.sort(np.concatenate(numbers, axis=None).astype("<f4"))
        return hashlib.sha256(values.tobytes()).hexdigest()[:16]


def read_fresh(table: Table, truth: Truth, columns: Columns, scoring: Scoring) -> Labelled:
    """Read a table whose columns are found from the options and its own labels."""
    layout = labelled_layout(table, truth, columns)
    if is_regression(truth, columns):
        quantiles = scoring.for_regression() == "quantile"
        return Labelled.of(regression_layout(layout, columns, quantiles=quantiles))
    layout, rows, labels = with_labelled_classes(layout, columns, scoring)
    return Labelled.of(spelled(layout, labels), rows)


def with_labelled_classes(
    layout: Layout, columns: Columns, scoring: Scoring
) -> tuple[Layout, Rows, list[str]]:
    """Find a classifier's outputs with the help of the labels. Also return the rows and labels."""
    scoring.for_classes()
    rows = layout.table.whole()
    filled = rows.with_text_in(layout.truth[0])
    labels = filled.distinct(layout.truth[0])[0]
    if columns.names_classes:
        layout = by_options(layout, columns, labels, logits=scoring.logits)
    else:
        layout = by_labels(layout, filled, labels, logits=scoring.logits, summing=scoring.summing)
    if len(layout.classes or ()) == 1 and not scoring.summing:
        raise InputError(f"{layout.table.name} shows only one class. Name both with --classes.")
    return layout, rows, labels


def read_known(
    path: Path, reading: Reading, truth: Truth, columns: Columns, model: Model
) -> Labelled:
    """Read a table that has the columns of a calibration."""
    with open_table(path, reading) as table:
        return Labelled.of(known_layout(table, model, columns, truth))
