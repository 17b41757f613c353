"""Coverage, size and evidence over time."""

from collections.abc import Hashable, Mapping

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_numbers, check_alpha
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Data, Names
from plausibly.online.monitor import Monitor
from plausibly.online.times import read_times, spread
from plausibly.plot.canvas import (
    BLUE,
    INK,
    RED,
    Axes,
    as_text,
    canvas,
    in_percent,
    legend,
    line_styles,
)

_MOST_POINTS, _MOST_LINES = 1000, 7


def default_window(rows: int) -> int:
    """Return how many rows a rolling mean takes: a twentieth of all, but 100 if there are 200."""
    return max(rows // 20, min(100, rows // 2), 1)


def _rolling(values: Data, time: Names | None, window: int | None, ax: Axes) -> None:
    """Draw the mean of the finite ones among the last values, in the order of time."""
    y = to_numpy(as_numbers(values, "values")).astype(np.float64).reshape(-1)
    x = np.arange(len(y))
    if time is not None:
        times, clock = read_times(time, "time", None)
        order = np.argsort(times := spread(times, y.shape, "time"), kind="stable")
        x, y = times[order].astype("M8[us]" if clock == "dates" else np.int64), y[order]
    window = default_window(len(y)) if window is None else check_count(window, "window", 1)
    finite = np.isfinite(y)
    sums, counts = (np.append(0, np.cumsum(part)) for part in (np.where(finite, y, 0), finite))
    ends = np.arange(len(y), window - 1, -(len(y) // _MOST_POINTS + 1))[::-1]
    rows = counts[ends] - counts[ends - window]
    means = np.where(rows > 0, (sums[ends] - sums[ends - window]) / rows.clip(1), np.nan)
    ax.plot(x[ends - 1], means, color=BLUE, linewidth=1.2)
    _label_time(ax, x, time is not None)


def _label_time(ax: Axes, x: np.ndarray, timed: bool) -> None:
    ax.set_xlabel("time" if timed else "row")
    if x.dtype.kind == "M":
        from matplotlib.dates import ConciseDateFormatter

        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))


def rolling_coverage(
    covered: Data,
    alpha: float,
    *,
    time: Names | None = None,
    window: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of the last ``window`` rows that were covered. NaN is an unknown truth."""
    promise, ax = 1 - check_alpha(alpha), canvas(ax, ylabel="coverage")
    _rolling(covered, time, window, ax)
    legend(ax, [(ax.axhline(promise, color=INK, linestyle="--", linewidth=1), "promised")])
    in_percent(ax.yaxis)
    return ax


def rolling_size(
    sizes: Data, *, time: Names | None = None, window: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean size of the bounded regions among the last ``window`` rows."""
    ax = canvas(ax, ylabel="size of the region")
    _rolling(sizes, time, window, ax)
    ax.set_ylim(bottom=0)
    return ax


def evidence(monitor: Monitor | Mapping[Hashable, Monitor], *, ax: Axes | None = None) -> Axes:
    """Draw a monitor's log evidence, its alarm and the likely start of the change.

    Of several named monitors, the seven that came nearest to an alarm are drawn.
    """
    named = monitor if isinstance(monitor, Mapping) else {"evidence": monitor}
    if not named:
        raise InputError("There is no monitor to draw. Pass at least one.")
    ax, entries = canvas(ax, ylabel="log evidence of a change"), []
    ranked = sorted(named.items(), key=lambda item: -item[1].history.max(initial=0))
    for (name, one), style in zip(ranked[:_MOST_LINES], line_styles(), strict=False):
        history, times = one.history, one.times
        x = np.arange(one.rows) if times is None else times
        # The highest row of each stretch, so that no crossing of the threshold is hidden.
        stretches = np.array_split(np.arange(one.rows), min(max(one.rows, 1), _MOST_POINTS))
        rows = [rows[history[rows].argmax()] for rows in stretches if len(rows)]
        entries.append((ax.plot(x[rows], history[rows], linewidth=1.2, **style)[0], as_text(name)))
    threshold = -np.log(one.false_alarm)
    entries.append((ax.axhline(threshold, color=INK, linestyle="--", linewidth=1), "alarm"))
    if len(named) == 1 and one.change_row is not None:
        entries.append((ax.axvline(x[one.change_row], color=RED, linewidth=1), "likely start"))
    ax.set_yscale("symlog", linthresh=2 * threshold, linscale=2)
    ax.yaxis.set_major_formatter("{x:g}")
    _label_time(ax, x, times is not None)
    legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
