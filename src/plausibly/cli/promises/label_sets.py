"""Sets of labels, from a column of probabilities for each."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

import plausibly
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.columns.classes import conformed
from plausibly.cli.columns.families import between
from plausibly.cli.columns.known import with_known_classes
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import ClassLayout, WholeClassLayout
from plausibly.cli.columns.options import Columns, Truth, positions
from plausibly.cli.promises.base import Promised
from plausibly.cli.promises.verdicts import read_verdicts
from plausibly.cli.tables.spelling import Names, tidy
from plausibly.cli.tables.table import Rows, Table


class LabelsLayout(WholeClassLayout):
    """The truth is one column that lists each row's labels, or a column of verdicts for each."""

    def with_truth(self, names: Sequence[str], label: str | None) -> LabelsLayout:
        """Return the layout with the columns that ``--label`` names, or else with these."""
        table = self.table
        if label is None or "*" not in label or table.names.find(label):
            return replace(self, truth=positions(table, label or names or "label", "--label"))
        prefix, _, suffix = label.partition("*")
        found = {at: between(tidy(table.header[at]), prefix, suffix) for at in self.free}
        named = {at: name for at, name in found.items() if name}
        verdicts = ClassLayout(table, outputs=list(named), classes=list(named.values()))
        return replace(self, truth=conformed(verdicts, self.classes).outputs)

    def read_truth(self, rows: Rows) -> np.ndarray:
        if len(self.truth) > 1:
            return np.column_stack([read_verdicts(rows, column) for column in self.truth])
        cells, known = rows.text(self.truth[0]), Names(self.classes)
        lists = cells.unique(maintain_order=True)
        codes = cells.cast(pl.Enum(lists)).to_physical().to_numpy()
        masks = np.zeros((len(lists), len(self.classes)), bool)
        for code, cell in enumerate(lists):
            for name in [cell] if known.find(cell) else _listed(cell):
                if len(found := known.find(name)) != 1:
                    fault = f"{name!r} is not among the labels {preview(self.classes)}. Correct it."
                    raise rows.refuse(int(np.argmax(codes == code)), self.truth[0], fault)
                masks[code, found[0]] = True
        return masks[codes]


def _listed(cell: str) -> list[str]:
    """Return the names in a list of JSON or Python, or between bars, semicolons or commas.

    >>> _listed('["a,b", 3]'), _listed("['a', 'b']"), _listed("a | b"), _listed("")
    (['a,b', '3'], ['a', 'b'], ['a', 'b'], [])
    """
    with suppress(ValueError, RecursionError):
        if isinstance(names := json.loads(cell), list):
            return list(map(str, names))
    parts = (part.strip(" '\"") for part in re.split("[|;,]", cell.strip().strip("[]")))
    return [part for part in parts if part]


class LabelSets(Promised):
    noun, options = "sets of labels", ("alpha", "delta", "classes", "probability")

    def layout(self, table: Table, columns: Columns, truth: Truth | None = None) -> LabelsLayout:
        if self.calibration.classes is None:
            raise InputError("This calibration is for masks, which no table holds. Use Python.")
        classes, outputs = self.calibration.classes.tolist(), self.saved.get("outputs", ())
        layout = ClassLayout(table, logits=self.calibration.reader.logits)
        found = with_known_classes(layout, columns, classes, False, outputs)
        layout = LabelsLayout(table, found.outputs, classes=classes, listed=found.listed)
        return (
            layout if truth is None else layout.with_truth(self.saved.get("truth", ()), truth.label)
        )

    def results(self, outputs: np.ndarray) -> pl.DataFrame:
        return self.calibration.predict(outputs).to_frame(self.alpha, delta=self.delta)

    def rates(self, data: Labelled) -> plausibly.evaluate.Rates:
        prediction = self.calibration.predict(data.outputs)
        return plausibly.evaluate.set_risk(prediction, data.truth, self.alpha, delta=self.delta)
