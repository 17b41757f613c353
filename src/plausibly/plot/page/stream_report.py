"""One HTML page on how regions fared over time, and on whether anything changed."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.groups import Groups
from plausibly._inputs.numbers import as_numbers, check_alpha, require_shape
from plausibly._inputs.types import Data, Names
from plausibly.online.monitor import Monitor
from plausibly.plot import streams
from plausibly.plot.page.evidence import LISTED_ROWS, embedded
from plausibly.plot.page.report import environment


def stream_report(
    covered: Data | None,
    sizes: Data,
    alpha: float,
    *,
    time: Names | None = None,
    series: Names | None = None,
    monitor: Monitor | Mapping[Hashable, Monitor] | None = None,
    title: str = "Do the predictions still hold?",
) -> str:
    """Return a self-contained HTML page of coverage, sizes and evidence over time.

    Parameters
    ----------
    covered, sizes
        For each row, `Prediction.covers` and `Prediction.size`. An unknown truth is NaN, and
        ``covered`` is None if there are no truths.
    time, series
        By default the rows are in order. The series of least coverage are listed.
    monitor
        A monitor, or several by name.

    Examples
    --------
    >>> monitor = plausibly.online.MissMonitor(0.15).update([True] * 20)
    >>> "The alarm was raised" in stream_report([False] * 20, [1.0] * 20, 0.1, monitor=monitor)
    True
    """
    alpha, widths = check_alpha(alpha), to_numpy(as_numbers(sizes, "sizes")).reshape(-1)
    hits = np.full(len(widths), np.nan)
    if covered is not None:
        require_shape(
            hits := to_numpy(as_numbers(covered, "covered")).ravel(), widths.shape, "covered"
        )
    known, bounded = ~np.isnan(hits), np.isfinite(widths)
    named = monitor if isinstance(monitor, Mapping) else {} if monitor is None else {None: monitor}
    page: dict[str, Any] = {
        "alpha": alpha,
        "rows": len(widths),
        "judged": int(known.sum()),
        "coverage": hits[known].mean() if known.any() else None,
        "size": widths[bounded].mean() if bounded.any() else None,
        "unbounded": int(np.isinf(widths).sum()),
        "window": streams.default_window(len(widths)),
        "monitors": list(named.values()),
        "alarms": [(name, one) for name, one in named.items() if one.alarm],
        "lines": []
        if series is None
        else _by_series(Groups.read(series, hits.shape), hits, widths),
        "listed": LISTED_ROWS,
    }
    figures = {"size": embedded(lambda ax: streams.rolling_size(widths, time=time, ax=ax))}
    if known.any():
        figures["coverage"] = embedded(
            lambda ax: streams.rolling_coverage(hits, alpha, time=time, ax=ax)
        )
    if monitor is not None and named:
        figures["evidence"] = embedded(lambda ax: streams.evidence(monitor, ax=ax))
    return environment().get_template("stream.html").render(page, title=title, figures=figures)


def _by_series(series: Groups, hits: np.ndarray, widths: np.ndarray) -> list[tuple[Any, ...]]:
    """Return the name, rows, coverage and mean size of each series with truths, the worst first."""
    known, bounded = ~np.isnan(hits), np.isfinite(widths)
    parts = known, np.where(known, hits, 0), bounded, np.where(bounded, widths, 0)
    rows, covered, count, total = (np.bincount(series.codes, part) for part in parts)
    sizes = np.where(count > 0, total / count.clip(1), np.inf)
    lines = [
        (series.names[at], int(rows[at]), covered[at] / rows[at], sizes[at])
        for at in np.flatnonzero(rows)
    ]
    return sorted(lines, key=lambda line: line[2])
