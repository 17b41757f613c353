"""What ``predict`` and ``evaluate`` ask of a saved promise other than coverage."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

import plausibly
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth
from plausibly.cli.options import USUAL_ALPHA, given, refuse
from plausibly.cli.saved_model import Model
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Rows


@dataclass(frozen=True)
class Promised(Model, ABC):
    """Something that `plausibly.risk` calibrated, with the levels that a command was given."""

    noun: ClassVar[str]
    options: ClassVar[tuple[str, ...]]
    """Those of a command's options for levels and columns that it has a use for."""
    needs_all_rows: ClassVar[bool] = False

    calibration: Any
    alpha: float = USUAL_ALPHA
    delta: float | None = None

    def at(self, alpha: float, delta: float | None, columns: Columns, **others: object) -> Self:
        """Return the promise at these levels, refusing the options that would have no effect."""
        others |= {"alpha": alpha != USUAL_ALPHA, "delta": delta is not None, **given(columns)}
        used = [name for name, value in others.items() if value]
        refuse([name for name in used if name not in self.options], self.noun)
        return replace(self, alpha=alpha, delta=delta)

    def draws(self, path: Path, layout: Layout, rows: Rows) -> dict[str, Any]:
        return {}

    def read(
        self, path: Path, reading: Reading, truth: Truth, columns: Columns
    ) -> tuple[Labelled, dict[str, Any]]:
        with open_table(path, reading) as table:
            return Labelled.of(self.layout(table, columns, truth)), {}

    @abstractmethod
    def results(self, outputs: np.ndarray) -> pl.DataFrame:
        """Return the columns that ``predict`` adds."""

    @abstractmethod
    def rates(self, data: Labelled) -> plausibly.evaluate.Rates:
        """Check the promise on labelled rows."""


def at_levels(
    saved: Model, alpha: float, delta: float | None, columns: Columns, **others: object
) -> Model:
    """Give a promise its levels. Any other calibration takes alpha later, and no delta."""
    if isinstance(saved, Promised):
        return saved.at(alpha, delta, columns, **others)
    refuse([] if delta is None else ["delta"], "a promise of coverage")
    return saved
