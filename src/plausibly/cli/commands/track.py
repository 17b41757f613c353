"""``plausibly track``."""

import warnings
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from cyclopts import Parameter

import plausibly
from plausibly._inputs.errors import InputError, PlausiblyWarning, warn
from plausibly._inputs.names import encode_labels, name_array
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.unlabelled import counting_among
from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.options import METHOD, USUAL_ALPHA, Alpha, TableOutput, TablePath, given, refuse
from plausibly.cli.real_options import ANY_TARGET, Target
from plausibly.cli.saved_model import Model, load_model
from plausibly.cli.streams.forecasts import USUAL_KEYS, Forecasts, Keys
from plausibly.cli.streams.repeats import recall_regions
from plausibly.cli.streams.state import check_outputs, finish, load_state, require_same
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.tables.writing import is_parquet, write_table
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines
from plausibly.online import Classification, MissMonitor, Regression
from plausibly.online.calibrated import as_calibration
from plausibly.online.ordering import order_by
from plausibly.online.tracker import LEAST_ALPHA, Tracker
from plausibly.prediction.class_tables import set_columns

_BATCH_ROWS = 20_000


def track(
    table: TablePath = Path("-"),
    /,
    *,
    output: TableOutput = None,
    state: Path | None = None,
    alpha: Alpha = USUAL_ALPHA,
    report: Path | None = None,
    period: Annotated[int | None, Parameter(group=METHOD)] = None,
    calibration: Annotated[Path | None, Parameter(group=METHOD)] = None,
    target: Target = ANY_TARGET,
    keys: Keys = USUAL_KEYS,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    reading: Reading = AS_FOUND,
) -> None:
    """Add to a table of forecasts intervals that keep their rate however the data drift.

    Leave a target empty until it is known, and give it in any later table.

    Parameters
    ----------
    state
        A file that carries what was learned from one run to the next.
    report
        Also write a self-contained HTML page to this file.
    period
        The steps after which the size of the errors repeats, such as 24 for hourly data.
    calibration
        A calibration for new series to start from. A classifier's makes sets of classes.
    """
    output, alpha = None if str(output) == "-" else output, check_alpha(alpha)
    check_outputs({"--state": state, "--report": report, "-o": output}, [table, calibration])
    is_parquet(output)
    model = None if calibration is None else load_model(calibration, seed=None)
    refuse(given(target, "levels"), "track")
    tracker = _tracker(state, model, alpha, {"period": period} | target.support)
    with open_table(table, reading) as source:
        data = Forecasts.read(source, keys, truth, columns, model, tracker.provenance)
    regions = _regions(tracker, data, alpha)
    recall_regions(tracker.provenance, data, alpha, regions)
    if (lacking := data.forecast & np.isnan(regions[:, 0])).any():
        problem = f"{state} has learned from later targets than"
        if lacking.sum() == data.forecast.sum():
            raise InputError(
                f"{problem} any in {source.name}. Only the last table can be given again, and with "
                "the same --alpha."
            )
        place = data.rows.place(int(lacking.argmax()))
        warn(f"{problem} {count(int(lacking.sum()), 'row')}, left without a region: see {place}.")
    results, covered, sizes = _results(tracker, data, regions)
    frame = data.rows.frame[:, data.layout.kept].hstack(results)
    write_table(data.layout.header_of(frame), [frame], output)
    finish(tracker, state, None if report is None else _page(data, covered, sizes, alpha), report)
    judged = covered[~np.isnan(covered)]
    summary = f"Covered {judged.mean():.1%} of {count(len(judged), 'row')}. " if len(judged) else ""
    say(summary + (f"Wrote {count(len(regions), 'row')} to {output}." if output else "Done."))


def _tracker(path: Path | None, model: Model | None, alpha: float, settings: dict[str, Any]) -> Any:
    """Open the state, or start one."""
    tracker = load_state(path, Tracker, "track")
    start = as_calibration(model.calibration) if model else None
    classes = start is not None and start.kind != "regression"
    if tracker is not None and isinstance(tracker, Classification) != classes:
        kind = "intervals" if classes else "classes, and needs their --calibration"
        raise InputError(f"{path} tracks {kind}.")
    options: dict[str, Any] = {"calibration": start, "least_alpha": min(alpha, LEAST_ALPHA)}
    if classes:
        refuse([name for name, value in settings.items() if value is not None], "classes")
        return tracker or Classification(**options)
    if tracker is None:
        return Regression(**settings, **options)
    support, asked = tracker.support, Regression(**settings).support
    require_same(
        path,
        period=(settings["period"], tracker.period or 1),
        bounds=(
            settings.get("bounds") and (asked.lower, asked.upper),
            (support.lower, support.upper),
        ),
        integer=(settings.get("integer"), support.integer),
        transform=(settings.get("transform"), support.transform),
    )
    return tracker


def _regions(tracker: Any, data: Forecasts, alpha: float) -> np.ndarray:
    """Return each row's two ends or its mask of classes, or NaN if it has none from this run."""
    classes, names = isinstance(tracker, Classification), data.names
    regions = np.full((len(names), len(tracker.classes) if classes else 2), np.nan)
    bare, made = np.flatnonzero(data.known & ~data.forecast), np.flatnonzero(data.forecast)

    def learn_bare_targets() -> None:
        if len(bare):
            with naming_lines(data.rows.place), counting_among(bare):
                tracker.update(data.truth[bare], time=data.time[bare], series=names[bare])

    if tracker.waiting:
        learn_bare_targets()
    order, _ = order_by(data.series.codes[made], data.horizon[made], data.time[made])
    for start in range(0, len(order), _BATCH_ROWS):
        part = order[start : start + _BATCH_ROWS]
        rows, extra = made[part], {"cutoff": data.cutoff, "scale": data.scale}
        keys = {"time": data.time[rows], "series": names[rows], "horizon": data.horizon[rows]}
        keys |= {name: values[part] for name, values in extra.items() if values is not None}
        with naming_lines(data.rows.place, calibrated=True), counting_among(rows):
            with warnings.catch_warnings(action="ignore", category=PlausiblyWarning):
                if data.layout.truth:
                    prediction = tracker.replay(data.outputs[part], data.truth[rows], **keys)
                else:
                    keys.pop("cutoff", None)
                    prediction = tracker.predict(data.outputs[part], **keys)
            region = prediction.region(alpha)
        regions[rows] = region if classes else np.stack([region.lower, region.upper], axis=1)
        regions[rows[tracker.too_late]] = np.nan
    learn_bare_targets()
    return regions


def _results(
    tracker: Any, data: Forecasts, regions: np.ndarray
) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """Return the columns to add, whether each row was covered, and its size, with NaN for none."""
    judged, covered = ~np.isnan(regions[:, 0]) & data.known, np.full(len(regions), np.nan)
    truth = data.truth[judged]
    if not isinstance(tracker, Classification):
        lower, upper = regions.T
        covered[judged] = (lower[judged] <= truth) & (truth <= upper[judged])
        return (
            pl.DataFrame({"lower": lower, "upper": upper}, nan_to_null=True),
            covered,
            upper - lower,
        )
    covered[judged] = regions[judged, encode_labels(truth, tracker.classes)]
    sets = set_columns(regions == 1, name_array(tracker.classes), "polars")
    sizes = regions.sum(axis=1)
    frame = pl.DataFrame(sets | {"set_size": sizes}, nan_to_null=True)
    return frame.cast({"set_size": pl.Int64}), covered, sizes


def _page(data: Forecasts, covered: np.ndarray, sizes: np.ndarray, alpha: float) -> str:
    """Each series gets a monitor of its shortest horizon, since longer ones miss in runs."""
    judged = np.flatnonzero(~np.isnan(covered))
    order, _ = order_by(data.series.codes[judged], data.horizon[judged], data.time[judged])
    rows, monitors = judged[order], {}
    for part in np.split(rows, np.flatnonzero(np.diff(data.series.codes[rows], prepend=-1)))[1:]:
        part = part[data.horizon[part] == data.horizon[part[0]]]
        monitor = MissMonitor(min(2 * alpha, (1 + alpha) / 2))
        name = data.series.names[data.series.codes[part[0]]] or "misses"
        monitors[name] = monitor.update(1 - covered[part], time=data.time[part])
    context: dict[str, Any] = {"time": data.time, "series": data.names}
    return plausibly.plot.stream_report(covered, sizes, alpha, monitor=monitors, **context)
