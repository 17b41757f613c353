"""Reading a whole labelled table, for the commands that calibrate on it or judge by it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plausibly.cli.columns.classes import in_order
from plausibly.cli.columns.fresh import class_layout, is_regression, regression_layout
from plausibly.cli.columns.known import known_layout
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth
from plausibly.cli.commands.options import Scoring
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Rows
from plausibly.cli.terminal import CommandError
from plausibly.split.per_row import as_generator


@dataclass(frozen=True)
class Labelled:
    """A table's rows, and the arrays that the library takes."""

    rows: Rows
    layout: Layout
    outputs: np.ndarray
    truth: np.ndarray
    conditions: dict[str, Any]

    @classmethod
    def of(cls, rows: Rows, layout: Layout) -> "Labelled":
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

    def options_for(self, calibration: Any) -> dict[str, Any]:
        """Return what ``predict`` needs, without groups that only serve to break results down."""
        unused = "groups" if calibration.group_names is None else None
        return {name: values for name, values in self.conditions.items() if name != unused}

    def calibrated(self, calibration: Any) -> bool:
        """Whether these are the very rows that the calibration was made from."""
        return calibration.provenance.get("fingerprint") == self.fingerprint


def read_fresh(
    path: Path,
    reading: Reading,
    truth: Truth,
    columns: Columns,
    scoring: Scoring,
    *,
    public: bool = False,
    classes: Sequence[Any] = (),
) -> Labelled:
    """Read a table whose columns are found from the options and its own labels.

    ``public`` is that of `class_layout`. Agreed ``classes`` fix their order and spelling.
    """
    regression = is_regression(truth, columns)
    with open_table(path, reading) as table:
        if regression:
            quantiles = scoring.for_regression() == "quantile"
            layout = regression_layout(table, truth, columns, quantiles=quantiles)
            return Labelled.of(table.whole([*layout.outputs, *layout.truth]), layout)
        scoring.for_classes()
        rows = table.whole()
    layout = class_layout(rows, truth, columns, summing=scoring.summing, public=public)
    if classes and len(layout.outputs) > 1:
        found = dict(zip(layout.outputs, map(str, layout.classes or ()), strict=True))
        outputs = list(in_order(table, found, list(map(str, classes))))
        layout = replace(layout, outputs=outputs, classes=classes)
    return Labelled.of(rows, layout)


def read_known(
    path: Path, reading: Reading, truth: Truth, columns: Columns, calibration: Any
) -> Labelled:
    """Read a table that has the columns of a calibration."""
    with open_table(path, reading) as table:
        layout = known_layout(table, calibration, columns, truth)
        return Labelled.of(table.whole(layout.outputs), layout)


def randomness(calibration: Any, seed: int | None) -> dict[str, Any]:
    """Return the ``rng`` argument of ``predict``: one generator for all batches, if needed."""
    if calibration.kind == "regression" or not calibration.randomized:
        return {}
    if seed is None:
        raise CommandError(
            "This calibration is smoothed or randomised. Pass --seed, as in --seed 0."
        )
    return {"rng": as_generator(seed, stream=1)}
