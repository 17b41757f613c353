"""``plausibly monitor``."""

import hashlib
from datetime import date
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from cyclopts import Parameter

import plausibly
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.unlabelled import counting_among
from plausibly.cli.columns.options import COLUMNS, NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.options import METHOD, USUAL_ALPHA, ModelPath, Seed, TablePath, refuse
from plausibly.cli.saved_model import Model, load_model
from plausibly.cli.streams.forecasts import times_in
from plausibly.cli.streams.repeats import rows_seen
from plausibly.cli.streams.state import check_outputs, finish, load_state, require_same
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import count, say, show
from plausibly.cli.wording import naming_lines
from plausibly.online import DriftMonitor, MissMonitor
from plausibly.online.calibrated import as_calibration
from plausibly.online.monitor import Monitor

ALARM = 3


def monitor(
    model: ModelPath,
    table: TablePath = Path("-"),
    /,
    *,
    state: Path | None = None,
    alpha: float | None = None,
    json: bool = False,
    report: Path | None = None,
    false_alarm: Annotated[float | None, Parameter(group=METHOD)] = None,
    baseline: Annotated[Path | None, Parameter(group=METHOD)] = None,
    tolerated: Annotated[float | None, Parameter(group=METHOD)] = None,
    seed: Seed = None,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    time: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    reading: Reading = AS_FOUND,
) -> int:
    """Watch new rows for a change since calibration, and exit with status 3 on an alarm.

    Parameters
    ----------
    state
        A file that carries the evidence from one run to the next. A table that was read before
        is skipped, and of one that has grown only the new rows count.
    alpha
        The level of the regions, for --tolerated and the report (default: 0.1).
    json
        Write the result as JSON.
    report
        Also write a self-contained HTML page to this file.
    false_alarm
        The chance of ever raising an alarm while nothing changes (default: 0.01).
    baseline
        Watch the outputs alone, without labels, against this table of them from good times.
    tolerated
        Watch only for a share of misses above this one, which should exceed --alpha. Use it for
        time series.
    time
        A column of whole numbers or ISO dates that orders the rows. Those with a time that an
        earlier run had are skipped.
    """
    check_outputs({"--state": state, "--report": report, "-o": None}, [model, table, baseline])
    saved, watcher = load_model(model, seed), load_state(state, Monitor, "monitor")
    as_calibration(saved.calibration)
    if watcher is None:
        outputs = baseline and _baseline(saved, baseline, reading, columns)
        watcher = _start(saved, outputs, tolerated, 0.01 if false_alarm is None else false_alarm)
    misses, blind = isinstance(watcher, MissMonitor), not getattr(watcher, "labelled", True)
    memory, digest = watcher.provenance, hashlib.sha256(model.read_bytes()).hexdigest()
    if memory.setdefault("calibration", digest) != digest:
        raise InputError(f"{state} watches another calibration. Give --state a new name.")
    if alpha is None:
        alpha = memory.get("alpha", USUAL_ALPHA)
    check_alpha(alpha)
    require_same(
        state,
        false_alarm=(false_alarm, watcher.false_alarm),
        tolerated=(tolerated, watcher.tolerated if misses else None),
        baseline=(baseline and True, blind),
        alpha=(alpha, memory.setdefault("alpha", alpha) if misses else alpha),
    )
    with open_table(table, reading) as source:
        layout = saved.layout(source, columns, None if blind else truth)
        rows = source.whole(layout.plain_numbers)
    layout.announce()
    outputs, conditions = layout.read_outputs(rows), layout.read_conditions(rows)
    truths = None if blind else layout.read_truth(rows)
    times = None if time is None else times_in(rows, source.column(time, "--time"), "time")
    covered: Any = None
    if saved.calibration.group_names is None:
        conditions.pop("groups", None)
    if misses or report:
        with naming_lines(rows.place, calibrated=True):
            draws = saved.draws(table, layout, rows)
            prediction = saved.calibration.predict(outputs, **conditions, **draws)
            covered = None if truths is None else prediction.covers(truths, alpha)
    before, new = watcher.rows, np.arange(rows_seen(memory, rows), len(outputs))
    if times is not None:
        new = new[np.argsort(times[new], kind="stable")]
    given = {"missed": ~covered} if misses else {"outputs": outputs}
    if not (misses or blind):
        given |= {"truth": truths, "scale": conditions.get("scale")}
    given = {name: x[new] for name, x in (given | {"time": times}).items() if x is not None}
    if len(new):
        with naming_lines(rows.place, calibrated=True), counting_among(new):
            watcher.update(**given)
    if skipped := len(outputs) - (watcher.rows - before):
        say(f"Skipped {count(skipped, 'row')} that {state} has seen.")
    page = None
    if report is not None:
        sizes = prediction.size(alpha)
        page = plausibly.plot.stream_report(covered, sizes, alpha, time=times, monitor=watcher)
    finish(watcher, state, page, report)
    show(dumps(_figures(watcher), indent=2) if json else _verdict(watcher))
    return ALARM if watcher.alarm else 0


def _baseline(saved: Model, path: Path, reading: Reading, columns: Columns) -> np.ndarray:
    with open_table(path, reading) as source:
        layout = saved.layout(source, columns)
        return layout.read_outputs(source.whole(layout.plain_numbers))


def _start(saved: Model, outputs: Any, tolerated: float | None, false_alarm: float) -> Monitor:
    if tolerated is None:
        options: dict[str, Any] = {"false_alarm": false_alarm, "rng": saved.seed or 0}
        return DriftMonitor(saved.calibration, outputs=outputs, **options)
    refuse([] if outputs is None else ["baseline"], "--tolerated")
    return MissMonitor(tolerated, false_alarm=false_alarm)


def _figures(watcher: Monitor) -> dict[str, object]:
    names = ["rows", "alarm", "alarm_row", "change_row", "direction", "log_evidence"]
    figures, times = {name: getattr(watcher, name) for name in names}, watcher.times
    for event, row in [("alarm", watcher.alarm_row), ("change", watcher.change_row)]:
        time = None if times is None or row is None else times[row].item()
        figures[f"{event}_time"] = time.isoformat() if isinstance(time, date) else time
    return figures


def _verdict(watcher: Monitor) -> str:
    if watcher.alarm_row is None or watcher.change_row is None:
        return (
            f"No alarm in {count(watcher.rows, 'row')}. The log evidence is "
            f"{watcher.log_evidence:.2f}, and an alarm takes {-np.log(watcher.false_alarm):.2f}."
        )
    return (
        f"Alarm at {watcher.place(watcher.alarm_row)}: {watcher.direction} since about "
        f"{watcher.place(watcher.change_row)}. {count(watcher.rows, 'row')} monitored."
    )
