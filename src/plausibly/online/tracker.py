"""What the trackers of real targets and of classes share."""

from collections.abc import Callable
from math import ceil, prod
from typing import Any, NamedTuple

import numpy as np

from plausibly._inputs.errors import InputError, Option, renaming, warn
from plausibly._inputs.groups import Groups
from plausibly._inputs.names import as_names, preview
from plausibly._inputs.numbers import check_alpha, require
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Names
from plausibly._saved.archive import Savable
from plausibly.online.calibrated import calibration_scores
from plausibly.online.ordering import order_by
from plausibly.online.records import ROWS_IN_UNIT
from plausibly.online.times import NEVER, Clock, read_times, spread, whole_numbers
from plausibly.online.tracks import Rows, Tracks, warn_if_past
from plausibly.online.waiting import Forecasts
from plausibly.split.calibration import Calibration

LEAST_ALPHA = 0.005
PATIENCE = 10_000
FINEST_GRID = 10_000


class Keys(NamedTuple):
    """What each row of a flattened batch is a forecast of, and when it was made."""

    series: Groups
    horizons: np.ndarray
    times: np.ndarray
    cutoffs: np.ndarray | None
    clock: Clock | None


class Tracker(Savable):
    """Regions for streams, with a window of scores and a debt at each level for every track.

    For any sequence of targets and at every level at once, the first N resolved forecasts of a
    series and horizon have at most ``alpha N + 20 ln(W alpha / (1 - alpha)) + d`` misses. W is the
    window, ``5 / least_alpha``, and d the most forecasts that waited for their targets at once.

    A tracker changes as it learns, so only one thread may use it at a time.

    Attributes
    ----------
    too_late
        Which rows of the last forecast were left out, because it came after their targets.
    provenance
        Plain values that are saved with the tracker.
    """

    def __init__(self, least_alpha: float, patience: int, period: int, classes: int) -> None:
        grid = ceil(1 / check_alpha(least_alpha, "least_alpha") - 1e-9)
        if grid > FINEST_GRID:
            raise InputError(Option("least_alpha", least_alpha), " must be at least 0.0001.")
        # A multiple of the default grid keeps every level that it has.
        grid = ceil(grid * LEAST_ALPHA) * round(1 / LEAST_ALPHA)
        self._tracks = Tracks(grid, period, check_count(patience, "patience", 1), classes)
        self._clock: Clock | None = None
        self.too_late = np.zeros(0, bool)
        self.provenance: dict[str, Any] = {}

    @property
    def waiting(self) -> int:
        """The number of forecasts that the tracker has yet to learn from."""
        return len(self._tracks.ledger)

    def _series_and_times(
        self, shape: tuple[int, ...], series: Names | None, time: Names | None
    ) -> tuple[Groups, np.ndarray | None, Clock | None]:
        if series is None:
            groups = Groups((None,), np.zeros(prod(shape), np.intp))
        else:
            if len(shape) > 1 and not hasattr(series, "columns"):
                series = spread(as_names(series, "series"), shape, "series").reshape(shape)
            with renaming(groups="series"):
                names, codes = Groups.read(series, shape)
            groups = Groups(names, codes.reshape(-1))
        if time is None:
            return groups, None, self._clock
        times, clock = read_times(time, "time", self._clock)
        return groups, spread(times, shape, "time"), clock

    def _keys(
        self,
        shape: tuple[int, ...],
        replaying: bool,
        series: Names | None,
        horizon: Names,
        time: Names | None,
        cutoff: Names | None = None,
    ) -> Keys:
        """Check the keys. Rows without a time follow the last of their series and horizon."""
        groups, times, clock = self._series_and_times(shape, series, time)
        horizons = spread(whole_numbers(horizon, "horizon"), shape, "horizon")
        most = self._tracks.patience
        remedy = f"It must be from 1 to the tracker's patience, {most:,}."
        require((horizons >= 1) & (horizons <= most), horizons, "horizon", remedy)
        if times is None:
            pooled = series is None and len(shape) > 1  # Its columns would make one series.
            if not replaying or pooled or clock == "dates" or cutoff is not None:
                raise InputError("These rows need their times. Pass ", Option("time"), ".")
            return Keys(groups, horizons, self._next_times(groups, horizons), None, "whole numbers")
        if cutoff is None:
            return Keys(groups, horizons, times, None, clock)
        cutoffs = spread(read_times(cutoff, "cutoff", clock)[0], shape, "cutoff")
        require(cutoffs < times, cutoffs, "cutoff", "It must be before the time of the target.")
        return Keys(groups, horizons, times, cutoffs, clock)

    def _next_times(self, series: Groups, horizons: np.ndarray) -> np.ndarray:
        order, first = order_by(series.codes, horizons)
        tracks, starts, latest = self._tracks, np.flatnonzero(first), []
        for row in order[starts]:
            track = tracks.keys.get((series.names[series.codes[row]], int(horizons[row])))
            seen = [] if track is None else [tracks.states["closed"][track]]
            seen += tracks.ledger.tracks.get(-1 if track is None else track, ())
            latest.append(max((time for time in seen if time != NEVER), default=-1))
        times, offsets = np.empty(len(order), np.int64), np.array(latest, np.int64) + 1 - starts
        times[order] = np.arange(len(order)) + offsets[np.cumsum(first) - 1]
        return times

    def _issue(self, keys: Keys, *values: Any, replaying: bool) -> np.ndarray:
        """Return the radii of forecasts with these keys and further fields of `Rows`."""
        radii, past = self._tracks.issue(Rows(*keys[:-1], *values), replaying=replaying)
        self._clock = keys.clock if len(past) else self._clock
        self.too_late = past
        warn_if_past(past)
        return radii

    def _resolve(
        self,
        shape: tuple[int, ...],
        series: Names | None,
        time: Names,
        rows: np.ndarray,
        errors: Callable[[Forecasts, np.ndarray], np.ndarray],
    ) -> None:
        """`Tracks.resolve` these rows of a batch of targets."""
        groups, times, _ = self._series_and_times(shape, series, time)
        if times is None:
            raise InputError("These rows need their times. Pass ", Option("time"), ".")
        known = self._tracks.of_series
        if known and len(rows) and known.keys().isdisjoint(groups.names):
            warn(
                f"Nothing was forecast for the series {preview(groups.names)}, only for "
                f"{preview(known)}. Pass the same ",
                Option("series"),
                " as with the forecasts.",
            )
        self._tracks.resolve(groups, times, rows, errors)

    def _start_from(self, calibration: Calibration) -> np.ndarray:
        """Put evenly spaced ones of a calibration's scores in every new window, and return them.

        They stand in a scattered order, so that what is left of them is always a fair sample.
        """
        template, scores = self._tracks.template[0], calibration_scores(calibration)
        count = min(len(scores), max(ROWS_IN_UNIT, 2 * self._tracks.grid))
        ranks = -(-np.arange(1, count + 1) * (len(scores) + 1) // (count + 1))
        chosen = np.sort(scores)[ranks - 1]
        template["sorted_scores"][:count], template["scored"] = chosen, count
        template["scores"][:count] = chosen[np.argsort(np.arange(count) * (5**0.5 - 1) / 2 % 1)]
        return chosen

    def __repr__(self) -> str:
        series, tracks = len(self._tracks.of_series), len(self._tracks.keys)
        return (
            f"{type(self).__name__}(series: {series:,}; tracks: {tracks:,}; "
            f"waiting: {self.waiting:,})"
        )
