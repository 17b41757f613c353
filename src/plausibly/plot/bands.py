"""Regions of the real line: one row's p-value function, and the band over many rows."""

import warnings
from collections.abc import Sequence
from datetime import date, tzinfo
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import library_of, to_numpy
from plausibly._inputs.errors import InputError, PlausiblyWarning, Row
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import as_finite, check_alpha, one_for_each_row
from plausibly.evaluate.arguments import require_prediction, require_rows
from plausibly.plot.canvas import BLUE, INK, RED, Axes, canvas, legend, one_row, window
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.region import Region


def require_one_target(prediction: RealPrediction) -> None:
    """Refuse a prediction of classes or of several targets."""
    require_prediction(prediction)
    if getattr(prediction, "target_shape", None) != ():
        raise InputError(
            "This figure needs a prediction of one real target. For classes, see profile."
        )


def contour(
    prediction: RealPrediction,
    row: int | tuple[int, ...] = 0,
    alpha: float = 0.1,
    *,
    truth: float | None = None,
    limits: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one row's p-value against y, and shade its region. An arrow marks an unbounded end.

    ``truth`` is this row's target, and ``limits`` the range of y to show.

    >>> prediction = plausibly.calibrate_regression(np.zeros(19), np.arange(1, 20)).predict([0.0])
    >>> contour(prediction, truth=5).get_ylabel()
    'p-value'
    """
    require_one_target(prediction)
    one = one_row(prediction, row)
    pieces = np.array(one.region(alpha).pieces())
    true: Any = [] if truth is None else to_numpy(as_finite(truth, "truth")).reshape(1)
    if limits is None:
        with warnings.catch_warnings(action="ignore", category=PlausiblyWarning):
            others = [one.region(level) for level in (alpha / 2, 0.25, 0.5, 0.75)]
        ends = [to_numpy(end) for region in others for end in (region.lower, region.upper)]
        limits = window(pieces, true, to_numpy(one.point), *ends, margin=0.2)
    visible = np.clip(pieces, *limits)
    grid = np.union1d(np.linspace(*limits, 1001), np.append(visible, to_numpy(one.point)))
    p_values = to_numpy(one.p_value(grid))

    ax = canvas(ax, xlabel="y", ylabel="p-value")
    ax.plot(grid, p_values, color=BLUE)
    for start, stop in visible:
        within = (start <= grid) & (grid <= stop)
        shade = ax.fill_between(grid[within], p_values[within], color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(
            [start, stop],
            [0, 0],
            "|-",
            color=BLUE,
            linewidth=4,
            solid_capstyle="butt",
            clip_on=False,
        )
    for end, limit, arrow in zip(pieces.flat[[0, -1]], limits, "<>", strict=True):
        if np.isinf(end):
            ax.plot(limit, 0, arrow, color=BLUE, markersize=10, clip_on=False)
    level = ax.axhline(alpha, color=RED, linestyle="--", linewidth=1.2)
    entries = [(shade, "region"), (level, f"α = {alpha:g}")]  # noqa: RUF001
    entries += [(ax.axvline(y, color=INK, linestyle=":"), "truth") for y in true]
    ax.set(xlim=limits, ylim=(0, 1.04))
    legend(ax, entries, loc="upper right")
    return ax


def _is_date(value: object) -> bool:
    return isinstance(value, date | np.datetime64) and value == value


def _as_dates(x: Any) -> tuple[np.ndarray, tzinfo | None] | None:
    """Return dates as Matplotlib's numbers, with their time zone; None if x holds no dates."""
    from matplotlib.dates import date2num

    if x is None or library_of(x) != "numpy":
        return None
    # NumPy would read the times of Polars in UTC.
    column = x.to_series() if hasattr(x, "to_series") and x.shape[1:] == (1,) else x
    is_zoned = getattr(getattr(column, "dtype", None), "time_zone", None)
    dates = np.asarray(column.to_list() if is_zoned else column)
    if dates.dtype.kind not in "MO" or not any(known := list(map(_is_date, dates.flat))):
        return None
    if (missing := ~np.reshape(known, dates.shape) | np.ma.getmask(x)).any():
        raise InputError(Row(int(np.argwhere(missing)[0, 0]), "x"), " is no date. Drop the row.")
    return date2num(dates.ravel()).reshape(dates.shape), getattr(dates.flat[0], "tzinfo", None)


def band(
    prediction: RealPrediction,
    x: ArrayLike | Sequence[date] | None = None,
    alpha: float | Sequence[float] | np.ndarray = 0.1,
    *,
    truth: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the regions of all rows against numbers or dates, by default against the prediction.

    ``alpha`` may be several levels, which nest. Targets given as ``truth`` are drawn as dots, in
    red where the widest region misses them. An unbounded region runs off the figure.

    >>> x = np.linspace(0, 1, 50)
    >>> prediction = plausibly.calibrate_regression(np.zeros(19), np.arange(1, 20)).predict(x)
    >>> [text.get_text() for text in band(prediction, x, [0.1, 0.5]).get_legend().get_texts()]
    ['prediction', '90% region', '50% region']
    """
    require_one_target(prediction)
    levels = sorted(check_alpha(level) for level in np.ravel(alpha))
    regions = [prediction.region(level) for level in levels]
    return draw_bands(prediction, x, ("prediction", prediction.point), levels, regions, truth, ax)


def draw_bands(
    prediction: RealPrediction,
    x: ArrayLike | Sequence[date] | None,
    line: tuple[str, ArrayLike],
    levels: Sequence[float],
    regions: Sequence[Region],
    truth: ArrayLike | None,
    ax: Axes | None,
) -> Axes:
    """Draw a named line through nested regions, whose levels ascend."""
    from matplotlib.colors import to_rgb
    from matplotlib.dates import ConciseDateFormatter

    point = to_numpy(prediction.point)
    require_rows(point)
    require_same_order(prediction.index, "prediction", x=x)
    require_same_order(index_of(x), "x", truth=truth)
    dates = _as_dates(x)
    places = point if x is None else dates[0] if dates else to_numpy(as_finite(x, "x"))
    places = one_for_each_row(places, point.shape, "x")
    order = np.argsort(places, axis=None)

    def along(values: ArrayLike) -> np.ndarray:
        return to_numpy(values).reshape(-1)[order]

    targets = np.empty(0) if truth is None else prediction.read_truth(truth)
    ends = [along(end) for region in regions for end in (region.lower, region.upper)]
    bottom, top = window(point, targets, *ends, margin=0.08)
    places = along(places)
    dense = point.size > 2000  # A vector file would otherwise hold every row.

    ax = canvas(ax, xlabel="prediction" if x is None else "x", ylabel="y")
    if dates:
        ax.xaxis_date(dates[1])
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator(), dates[1]))
    entries: list[Any] = [(ax.plot(places, along(line[1]), color=BLUE)[0], line[0])]
    for depth, (level, region) in enumerate(zip(levels, regions, strict=True)):
        edges = [along(region.lower), along(region.upper)]
        if region.gaps is not None:
            gaps = to_numpy(region.gaps).reshape(point.size, -1)[order]
            # Padding becomes pieces of no length at the upper end.
            used = np.repeat(gaps[:, ::2] < gaps[:, 1::2], 2, axis=1)
            edges[1:1] = np.where(used, gaps, edges[1][:, None]).T
        # Opaque, so that the legend shows each nested band as it appears.
        color = 1 - (0.18 + 0.4 * depth / len(levels)) * (1 - np.array(to_rgb(BLUE)))
        tint = {"facecolor": color, "linewidth": 0, "rasterized": dense}
        for lower, upper in np.clip(edges, bottom, top).reshape(-1, 2, point.size):
            shade = ax.fill_between(
                places, lower, upper, step="mid" if len(edges) > 2 else None, **tint
            )
        entries.append((shade, f"{100 * (1 - level):g}% region"))
    if truth is not None:
        covered, targets = along(regions[0].contains(targets)), along(targets)
        dots: dict[str, Any] = {
            "markersize": 1.5 if dense else 3.5,
            "markeredgewidth": 0,
            "rasterized": dense,
        }
        for chosen, color, name in [(covered, INK, "covered"), (~covered, RED, "missed")]:
            drawn = ax.plot(places[chosen], targets[chosen], "o", color=color, **dots)
            entries.append((drawn[0], name))
    ax.set_ylim(bottom, top)
    legend(
        ax,
        entries,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=6,
        borderaxespad=0,
        columnspacing=1,
        handlelength=1.2,
    )
    return ax
