"""Outliers or good rows, from one column of scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

import plausibly
from plausibly._inputs.errors import InputError
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth, positions
from plausibly.cli.promises.base import Promised
from plausibly.cli.promises.verdicts import read_verdicts
from plausibly.cli.tables.table import Rows, Table
from plausibly.cli.tables.totals import Totals


@dataclass(frozen=True)
class ScoreLayout(Layout):
    """One column of scores, negated if ``reverse``, and perhaps one that says what is sought."""

    reverse: bool = False
    _captions = ("scores", "labels")

    @classmethod
    def of(cls, table: Table, scores: Sequence[str], labels: Sequence[str], reverse: bool) -> Self:
        """Find the columns of these names."""
        outputs = positions(table, scores, "--prediction")
        if len(outputs) != 1:
            raise InputError("Name one column of scores with --prediction.")
        return cls(table, outputs, positions(table, labels, "--label"), reverse=reverse)

    def read_outputs(self, rows: Rows, totals: Totals | None = None) -> np.ndarray:
        scores = super().read_outputs(rows, totals)[:, 0]
        return -scores if self.reverse else scores

    def read_truth(self, rows: Rows) -> np.ndarray:
        if not self.truth:
            return np.zeros(len(rows.lines), bool)
        return read_verdicts(rows, self.truth[0])


class Screening(Promised):
    noun, options, needs_all_rows = "a screen", ("alpha", "prediction"), True

    def layout(self, table: Table, columns: Columns, truth: Truth | None = None) -> ScoreLayout:
        scores = columns.prediction or self.saved.get("outputs") or ["score"]
        labels = [truth.label] if truth and truth.label else self.saved.get("truth") or ["label"]
        reverse = bool(self.calibration.provenance.get("reverse"))
        return ScoreLayout.of(table, scores, labels if truth else [], reverse)

    def results(self, outputs: np.ndarray) -> pl.DataFrame:
        found = self.calibration.predict(outputs, self.alpha)
        return pl.DataFrame({"p_value": self.calibration.p_values(outputs), "discovery": found})

    def rates(self, data: Labelled) -> plausibly.evaluate.Rates:
        screen = self.calibration
        return plausibly.evaluate.discovery_rates(screen, data.outputs, data.truth, self.alpha)
