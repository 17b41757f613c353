"""Every series and horizon of a tracker, and which forecasts are new, repeated or too late."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from plausibly._inputs.errors import InputError, Option, Row, warn
from plausibly._inputs.groups import Groups
from plausibly.online import records
from plausibly.online.ordering import number_rows, order_by
from plausibly.online.records import NEW, PAST, WAITING
from plausibly.online.times import NEVER
from plausibly.online.waiting import Forecasts, Ledger


class Rows(NamedTuple):
    """Checked forecasts, flattened. Their ``scales`` and ``errors`` are NaN where unknown."""

    series: Groups
    horizons: np.ndarray
    times: np.ndarray
    cutoffs: np.ndarray | None
    predictions: np.ndarray
    scores: np.ndarray
    scales: np.ndarray | float
    errors: np.ndarray | float = np.nan


class Tracks:
    """The state of a tracker, whatever its outcomes are.

    Attributes
    ----------
    keys, states, phases
        For each track: its series and horizon, its record, and what it knows of the period.
    template
        The record that a new track starts from.
    held
        The tracks with targets that a replay was given, and that no forecast could know yet.
    learns
        Whether the tracks work out their own scales.
    """

    def __init__(self, grid: int, period: int, patience: int, classes: int) -> None:
        self.grid, self.patience, self.learns = grid, patience, False
        self.template = records.blank_track(grid)
        self.keys: dict[tuple[Hashable, int], int] = {}
        self.of_series: defaultdict[Hashable, list[int]] = defaultdict(list)
        self.states, self.phases = self.template[:0].copy(), np.zeros((0, period, 2))
        self.ledger = Ledger(records.forecast_type(grid), classes)
        self.held: set[int] = set()

    def find(self, keys: Sequence[tuple[Hashable, int]]) -> np.ndarray:
        """Return the track of each series and horizon, starting those that are new."""
        if new := [key for key in keys if key not in self.keys]:
            first, end = len(self.keys), len(self.keys) + len(new)
            if end > len(self.states):
                room = max(end, len(self.states) * 3 // 2)
                self.states, self.phases = _grown(self.states, room), _grown(self.phases, room)
            self.states[first:end] = self.template
            self.states["horizon"][first:end] = [horizon for _, horizon in new]
            for track, key in enumerate(new, first):
                self.keys[key] = track
                self.of_series[key[0]].append(track)
        return np.array([self.keys[key] for key in keys], np.int64)

    def issue(self, rows: Rows, *, replaying: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the radii of the rows, and which rows came too late to get any.

        A replay resolves targets only as later forecasts come to know them, so it can be cut
        anywhere. Any other call happens now, when all that was given is known.
        """
        firsts, track_of = number_rows(rows.series.codes, rows.horizons)
        distinct, forecast_of = number_rows(track_of, rows.times)
        _refuse_conflicts(rows, distinct[forecast_of])
        names = [rows.series.names[code] for code in rows.series.codes[firsts].tolist()]
        tracks = self.find(list(zip(names, rows.horizons[firsts].tolist(), strict=True)))
        if not replaying:
            self.catch_up()
        if len(distinct) == len(track_of):
            distinct = forecast_of = np.arange(len(distinct))
        track, time = tracks[track_of[distinct]], rows.times[distinct]
        if replaying:
            keys = self.ledger.keys(tracks.tolist())
        else:
            given = zip(track.tolist(), time.tolist(), strict=True)
            keys = [key for key in given if key[1] in self.ledger.tracks[key[0]]]
        table = self._table(rows, distinct, track, self.ledger.read(keys))
        status, order = table.records["status"], _without_repeats(table, len(distinct))
        self._advance(table.records, order, to_the_end=False)
        waiting = order[status[order] == WAITING]
        waiting = waiting[np.argsort(table.records["serial"][waiting], kind="stable")]
        self.ledger.remove(keys if replaying else ())
        self.ledger.write(table, waiting)
        self.held.update(table.records["track"][waiting[_known(table)[waiting]]].tolist())
        self._expire(tracks[self.states["issued"][tracks] > self.patience])
        radii, past = table.records["radii"][: len(distinct)], status[: len(distinct)] == PAST
        radii[past] = np.inf
        if len(distinct) < len(forecast_of):
            return radii[forecast_of], past[forecast_of]
        return radii, past

    def _table(
        self, rows: Rows, distinct: np.ndarray, track: np.ndarray, older: Forecasts
    ) -> Forecasts:
        """Return records for the distinct rows, followed by the older forecasts."""
        table = np.zeros(len(distinct) + len(older.records), self.ledger.record)
        new, table[len(distinct) :] = table[: len(distinct)], older.records
        new["track"], new["serial"] = track, -1
        columns = {
            "time": rows.times,
            "cutoff": NEVER if rows.cutoffs is None else rows.cutoffs,
            "prediction": rows.predictions,
            "scale": rows.scales,
            "error": rows.errors,
        }
        for name, values in columns.items():
            new[name] = values[distinct] if isinstance(values, np.ndarray) else values
        new["status"][new["time"] <= self.states["closed"][track]] = PAST
        return Forecasts(table, np.concatenate([rows.scores[distinct], older.scores]))

    def resolve(
        self,
        series: Groups,
        times: np.ndarray,
        rows: np.ndarray,
        errors: Callable[[Forecasts, np.ndarray], np.ndarray],
    ) -> None:
        """Resolve the forecasts for these rows, whose ``errors(forecasts, rows)`` are now known."""
        self.catch_up()
        tracks = [self.of_series.get(name, ()) for name in series.names]
        waiting, found = self.ledger.tracks, dict[tuple[int, int], int]()
        given = zip(rows.tolist(), series.codes[rows].tolist(), times[rows].tolist(), strict=True)
        for row, code, time in given:
            for track in tracks[code]:
                if time in waiting[track]:
                    found.setdefault((track, time), row)
        forecasts = self.ledger.read(list(found))
        forecasts.records["error"] = errors(forecasts, np.fromiter(found.values(), np.intp))
        order = np.argsort(forecasts.records["track"], kind="stable")
        self._advance(forecasts.records, order, to_the_end=True)
        self.ledger.remove(found)

    def catch_up(self) -> None:
        """Resolve the targets that a replay held back."""
        if self.held:
            keys = self.ledger.keys(self.held)
            forecasts = self.ledger.read(keys)
            order, _ = order_by(forecasts.records["track"], forecasts.records["time"])
            self._advance(forecasts.records, order, to_the_end=True)
            self.ledger.remove(keys[row] for row in np.flatnonzero(_known(forecasts)))
            self.held.clear()

    def _advance(self, forecasts: np.ndarray, order: np.ndarray, *, to_the_end: bool) -> None:
        from plausibly.online.level_kernels import advance

        factors = records.debt_factors(self.grid)
        advance(self.states, self.phases, forecasts, order, factors, self.learns, to_the_end)

    def _expire(self, tracks: np.ndarray) -> None:
        closed, oldest = self.states["closed"], self.states["issued"][tracks] - self.patience
        for track, serial in zip(tracks.tolist(), oldest.tolist(), strict=True):
            if times := self.ledger.expire(track, serial):
                closed[track] = max(closed[track], *times)


def _grown(array: np.ndarray, rows: int) -> np.ndarray:
    grown = np.zeros((rows, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


def _known(forecasts: Forecasts) -> np.ndarray:
    return ~np.isnan(forecasts.records["error"])


def _refuse_conflicts(rows: Rows, first: np.ndarray) -> None:
    """Refuse a row that differs from the ``first`` with its series, horizon and time."""
    differs = rows.predictions != rows.predictions[first]
    differs |= (rows.scores != rows.scores[first]).any(axis=1)
    if isinstance(errors := rows.errors, np.ndarray):
        differs |= (errors != errors[first]) & ~(np.isnan(errors) & np.isnan(errors[first]))
    if differs.any():
        raise InputError(
            Row(int(differs.argmax())),
            " has the series, horizon and time of an earlier row, but other values. Give each "
            "forecast its own ",
            Option("time"),
            ", ",
            Option("series"),
            " or ",
            Option("horizon"),
            ".",
        )


def _without_repeats(table: Forecasts, given: int) -> np.ndarray:
    """Return the rows by track and time, with each older forecast merged into its repetition.

    A forecast with other outputs is a revision, and is issued afresh, unless it is too late.
    """
    forecasts, scores = table
    order, first = order_by(forecasts["track"], forecasts["time"])
    if len(forecasts) == given:
        return order
    repeats = np.flatnonzero(~first)
    new, old = order[repeats - 1], order[repeats]
    scale, error, known = forecasts["scale"], forecasts["error"], _known(table)[old]
    same = forecasts["prediction"][new] == forecasts["prediction"][old]
    same &= (scores[new] == scores[old]).all(axis=1)
    same &= np.isnan(scale[new]) | (scale[new] == scale[old])
    revised = ~same & ~known & (forecasts["status"][new] == NEW)
    forecasts["serial"][new[revised]] = forecasts["serial"][old[revised]]
    error[old[same & ~known]] = error[new[same & ~known]]
    forecasts[new[same]] = forecasts[old[same]]
    forecasts["status"][new[~same & ~revised]] = PAST
    return np.delete(order, repeats[same | revised])


def warn_if_past(past: np.ndarray) -> None:
    """Warn of rows that came too late."""
    if count := int(past.sum()):
        warn(
            Row(int(past.argmax())),
            f" (and {count - 1:,} more)" if count > 1 else "",
            " is for a time whose target, or a later one, the tracker has learned from. It is left "
            "out, and its region is everything.",
        )
