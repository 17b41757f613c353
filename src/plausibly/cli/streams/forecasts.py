"""Reading a long table of forecasts, in which a target or a forecast may be left empty."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from cyclopts import Parameter

from plausibly._inputs.errors import InputError
from plausibly._inputs.groups import Groups
from plausibly._inputs.names import preview
from plausibly.cli.columns.layout import Layout, RealLayout
from plausibly.cli.columns.options import COLUMNS, Columns, Truth, positions
from plausibly.cli.columns.predictions import prediction_columns
from plausibly.cli.saved_model import Model
from plausibly.cli.tables.spelling import tidy
from plausibly.cli.tables.table import Rows, Table
from plausibly.cli.terminal import say
from plausibly.cli.wording import naming_lines
from plausibly.online.long_frames import USUAL_NAMES, steps_ahead
from plausibly.online.times import read_times, whole_numbers

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None"]


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Keys:
    """What each row is a forecast of.

    Parameters
    ----------
    time
        The column of the targets' times, as whole numbers or ISO dates. By default time or ds.
    series
        The column that names the series. By default series or unique_id, if there is one.
    horizon
        The column of steps ahead. By default horizon, or else it follows from the cutoff.
    cutoff
        The column with the time of the last target that a forecast could know.
    """

    time: str | None = None
    series: str | None = None
    horizon: str | None = None
    cutoff: str | None = None


USUAL_KEYS = Keys()


def find(table: Table, role: str, given: str | None, usual: tuple[str, ...] = ()) -> int | None:
    """Return the column that an option names, or else the one with a usual name, or None."""
    if given is not None:
        return table.column(given, f"--{role}")
    found = sorted({at for name in usual or USUAL_NAMES[role] for at in table.names.find(name)})
    if len(found) > 1:
        rivals = preview(table.header[at] for at in found)
        raise InputError(f"The {role} in {table.name} may be any of {rivals}. Pass --{role}.")
    return found[0] if found else None


def times_in(rows: Rows, column: int, name: str) -> np.ndarray:
    """Return a column of whole numbers or dates."""
    texts, codes = rows.distinct(column)
    numbers = pl.Series(texts, dtype=pl.String).str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if not numbers.has_nulls():
        return numbers.to_numpy()[codes]
    if not numbers.is_null().all():
        row = int(numbers.is_null().to_numpy()[codes].argmax())
        raise rows.refuse(row, column, f"{texts[codes[row]]!r} is no whole number, as others are.")
    with naming_lines(rows.place):
        return read_times(np.array(texts, object)[codes], name, None)[0].astype("M8[us]")


def _filled(rows: Rows, columns: Any, blanks: list[str]) -> np.ndarray:
    filled = np.zeros(rows.frame.height, bool)
    for column in columns:
        filled |= ~rows.text(column).str.strip_chars().is_in(blanks).to_numpy()
    return filled


@dataclass(frozen=True)
class Forecasts:
    """The arrays of a table. ``outputs`` and ``scale`` are those of the rows that are ``forecast``.

    Attributes
    ----------
    truth
        NaN or None where it is not known.
    """

    rows: Rows
    layout: Layout
    series: Groups
    time: np.ndarray
    horizon: np.ndarray
    cutoff: np.ndarray | None
    truth: np.ndarray
    known: np.ndarray
    forecast: np.ndarray
    outputs: np.ndarray
    scale: np.ndarray | None

    @classmethod
    def read(
        cls,
        table: Table,
        keys: Keys,
        truth: Truth,
        columns: Columns,
        model: Model | None,
        memory: dict[str, Any],
    ) -> Self:
        """Read the whole table. A model's outputs are found as they were at its calibration.

        The ``memory`` keeps the name of the predictions. A later table without it holds targets.
        """
        at = {role: find(table, role, name) for role, name in vars(keys).items()}
        if at["time"] is None:
            raise table.lacks("column 'time'", "Name the right one with --time.")
        layout = _layout(table, truth, columns, model, at, memory)
        rows = table.whole()
        layout.announce()
        real = isinstance(layout, RealLayout)
        forecast = _filled(rows, layout.outputs, MISSING)
        known = _filled(rows, layout.truth, MISSING if real else ["", "NaN"])
        truths = np.full(len(known), np.nan) if real else np.full(len(known), None)
        if known.any():
            truths[known] = layout.read_truth(rows.where(known))
        series = Groups((None,), np.zeros(len(known), np.intp))
        if at["series"] is not None:
            names, codes = rows.distinct(at["series"])
            series = Groups._of([" ".join(name.split()) for name in names], codes)
        time, made = times_in(rows, at["time"], "time"), rows.where(forecast)
        cutoff = None if at["cutoff"] is None else times_in(made, at["cutoff"], "cutoff")
        horizon = np.ones(len(known), np.int64)
        if at["horizon"] is not None:
            with naming_lines(made.place):
                steps = made.numbers([at["horizon"]], layout.notation)[:, 0]
                horizon[forecast] = whole_numbers(steps, "horizon")
        elif cutoff is not None or not layout.truth:
            horizon[forecast] = steps_ahead(series.codes[forecast], time[forecast], cutoff)
        scale = made.numbers(layout.scale, layout.notation)[:, 0] if layout.scale else None
        outputs = layout.read_outputs(made) if forecast.any() else np.zeros(0)
        return cls(
            rows, layout, series, time, horizon, cutoff, truths, known, forecast, outputs, scale
        )

    @property
    def names(self) -> np.ndarray:
        """The series of each row."""
        return np.array(self.series.names, object)[self.series.codes]


def _layout(
    table: Table,
    truth: Truth,
    columns: Columns,
    model: Model | None,
    keys: dict[str, int | None],
    memory: dict[str, Any],
) -> Layout:
    if columns.group or columns.weight:
        raise InputError("track takes no groups or weights. Each --series has its own guarantee.")
    if max(map(len, (truth.target, columns.prediction, columns.scale))) > 1:
        raise InputError("track takes one --target, one --prediction and one --scale.")
    saved = {} if model is None else model.saved
    classes = model is not None and model.calibration.kind != "regression"
    if not classes and (truth.label or columns.names_classes):
        raise InputError("To track classes, pass --calibration with the classifier's.")
    role, given = ("label", truth.label) if classes else ("target", next(iter(truth.target), None))
    usual = tuple(saved.get("truth") or (["label"] if classes else USUAL_NAMES["target"]))
    found = [at for at in [find(table, role, given, usual)] if at is not None]
    if model is not None:
        return replace(model.layout(table, columns), truth=found)
    scale = positions(table, columns.scale, "--scale")
    outputs = positions(table, columns.prediction, "--prediction")
    others = sorted(set(range(len(table.header))) - {*keys.values(), *found, *scale})
    targets = [table.header[at] for at in found] or ["target"]
    if not outputs and "prediction" in memory:
        if found and not table.names.find(memory["prediction"]):
            say(f"{table.name} has no column {memory['prediction']!r}, so it gives targets alone.")
            return RealLayout(table, truth=found, targets=targets)
        outputs = [table.column(memory["prediction"], "--prediction")]
    elif not outputs:
        lone = len(others) == 1
        outputs = others if lone else prediction_columns(table, targets, quantiles=False)
    memory["prediction"] = tidy(table.header[outputs[0]])
    return RealLayout(table, outputs, found, scale, targets=targets)
