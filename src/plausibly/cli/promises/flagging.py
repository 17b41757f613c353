"""A threshold or a review queue, on a classifier's columns."""

from __future__ import annotations

import numpy as np
import polars as pl

import plausibly
from plausibly.cli.columns.classes import spelled
from plausibly.cli.columns.known import with_known_classes
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import ClassLayout, WholeClassLayout
from plausibly.cli.columns.options import Columns, Truth
from plausibly.cli.promises.base import Promised
from plausibly.cli.tables.table import Table
from plausibly.cli.tasks.classification import Classification


class FlagTask(Classification):
    def read(self, table: Table) -> tuple[Labelled, ClassLayout]:
        """Read a labelled table, whose outputs are found as for ``calibrate``."""
        layout = ClassLayout(table, truth=self.truth_in(table), logits=self.scoring.logits)
        layout, rows, labels = self._by_labels(layout)
        layout = spelled(layout, labels)
        return Labelled.of(layout, rows), layout


class Flagging(Promised):
    noun, options = "a threshold, whose promise is settled", ("classes", "probability")

    def layout(
        self, table: Table, columns: Columns, truth: Truth | None = None
    ) -> WholeClassLayout:
        reader = getattr(self.calibration, "flagging", self.calibration).reader
        labels = FlagTask(truth, columns).truth_in(table, self.saved.get("truth", ()))
        layout = ClassLayout(table, truth=labels, logits=reader.logits)
        outputs = self.saved.get("outputs", ())
        found = with_known_classes(layout, columns, reader.known, reader.binary, outputs)
        return WholeClassLayout(
            table, found.outputs, labels, classes=found.classes, listed=found.listed
        )

    def results(self, outputs: np.ndarray) -> pl.DataFrame:
        decided = self.calibration.predict(outputs)
        if isinstance(decided, plausibly.risk.Triage):
            return decided.to_frame()
        return pl.DataFrame({"flag": decided})

    def rates(self, data: Labelled) -> plausibly.evaluate.Rates:
        return plausibly.evaluate.threshold_rates(self.calibration, data.outputs, data.truth)
