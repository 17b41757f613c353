"""The saved forms of trackers and monitors, field by field."""

from array import array
from typing import Any, Self

import numpy as np

from plausibly._saved.archive import described, restored
from plausibly._saved.schema import Count, Schema, require_sound
from plausibly.online.classification import Classification
from plausibly.online.drift import DriftMonitor
from plausibly.online.history import History
from plausibly.online.misses import MissMonitor
from plausibly.online.monitor import Monitor
from plausibly.online.records import DEBT_UNIT, WAITING, sort_rings
from plausibly.online.regression import Regression
from plausibly.online.times import NEVER, Clock
from plausibly.online.tracker import Tracker
from plausibly.online.waiting import Forecasts
from plausibly.split.saving import SavedClassScorer, SavedSupport

Columns = dict[str, np.ndarray]

_RINGS = {"scores": "scored", "predictions": "learned", "errors": "learned"}
"""The fields of a track that fill up, and what counts their entries. Only those are saved."""


def _filled(records: np.ndarray, ring: str) -> np.ndarray:
    return np.arange(records.dtype[ring].shape[0]) < records[_RINGS[ring]][:, None]


def _columns(records: np.ndarray) -> Columns:
    names = [name for name in records.dtype.names or () if not name.startswith("sorted_")]
    return {
        name: records[name][_filled(records, name)] if name in _RINGS else records[name]
        for name in names
    }


def _records(columns: Columns, count: int, kind: np.dtype) -> np.ndarray:
    records = np.zeros(count, kind)
    for name in _columns(records[:0]):
        place = _filled(records, name) if name in _RINGS else ...
        require_sound(columns[name].shape == records[name][place].shape)
        records[name][place] = columns[name]
    return records


class SavedTracker(Schema):
    """``tracks`` starts with the template of new ones, which has no key and no phases."""

    grid: int
    patience: int
    clock: Clock | None
    series: list[Any]
    tracks: Columns
    phases: np.ndarray
    forecasts: Columns
    scores: np.ndarray
    provenance: dict[str, Any]

    @classmethod
    def of(cls, value: Tracker, **others: Any) -> Self:
        tracks, count = value._tracks, len(value._tracks.keys)
        waiting = tracks.ledger.read(tracks.ledger.keys(range(count)))
        return super().of(
            value,
            grid=tracks.grid,
            patience=tracks.patience,
            clock=value._clock,
            series=[series for series, _ in tracks.keys],
            tracks=_columns(np.concatenate([tracks.template, tracks.states[:count]])),
            phases=tracks.phases[:count],
            forecasts=_columns(waiting.records),
            scores=waiting.scores,
            **others,
        )

    @property
    def _settings(self) -> dict[str, Any]:
        return {"least_alpha": 1 / max(self.grid, 1), "patience": self.patience}

    def _fill(self, tracker: Tracker) -> None:
        """Restore the state, once sure of what the kernels assume."""
        tracks, count = tracker._tracks, len(self.series)
        states = _records(self.tracks, count + 1, tracks.template.dtype)
        forecasts = _records(self.forecasts, len(self.scores), tracks.ledger.record)
        scores = self.scores.astype(np.float64).reshape(len(forecasts), tracks.ledger.classes)
        period = tracks.phases.shape[1]
        require_sound(
            min(states[name].min() for name in ("scored", "learned", "step")) >= 0,
            states["debts"].min() >= -DEBT_UNIT * self.grid,
            not any(np.isnan(states[ring]).any() for ring in _RINGS),
            ((states["unit"] == 0) | (states["learned"] > 0)).all(),
            all(((x["phase"] >= 0) & (x["phase"] < period)).all() for x in (states, forecasts)),
            ((forecasts["track"] >= 0) & (forecasts["track"] < count)).all(),
            (forecasts["status"] == WAITING).all(),
        )
        sort_rings(states)
        tracks.find(list(zip(self.series, states["horizon"][1:].tolist(), strict=True)))
        require_sound(len(tracks.keys) == count)
        tracks.template, tracks.states = states[:1].copy(), states[1:]
        tracks.phases = self.phases.astype(np.float64).reshape(count, period, 2)
        tracks.ledger.write(Forecasts(forecasts, scores), np.arange(len(forecasts)))
        tracks.held = set(forecasts["track"][~np.isnan(forecasts["error"])].tolist())
        tracker._clock, tracker.provenance = self.clock, self.provenance


class SavedRegression(SavedTracker):
    period: int | None
    scaled: bool | None
    support: SavedSupport

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        return super().of(value, scaled=value._scaled, support=SavedSupport.of(value.support))

    def restore(self, own_score: object, transform: object = None) -> Regression:
        """Return the tracker, given the user's own transform if it had one."""
        tracker = Regression(self.period, **self._settings)
        self._fill(tracker)
        tracker.support = self.support.restore(transform)
        tracker._scaled, tracker._tracks.learns = self.scaled, not self.scaled
        return tracker


class SavedClassification(SavedTracker):
    scorer: SavedClassScorer
    settled: bool

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        return super().of(value, scorer=SavedClassScorer.of(value._scorer), settled=value._settled)

    def restore(self, own_score: object) -> Classification:
        """Return the tracker, given the user's own score if it had one."""
        scorer = self.scorer.restore(own_score)
        tracker = Classification(range(len(scorer.classes)), **self._settings)
        self._fill(tracker)
        tracker._scorer, tracker._settled = scorer, self.settled
        return tracker


class SavedMonitor(Schema):
    false_alarm: float
    log_evidence: float
    alarm_row: Count | None
    change_row: Count | None
    direction: str | None
    history: np.ndarray
    clock: Clock | None
    times: np.ndarray
    bets: Columns
    provenance: dict[str, Any]

    @classmethod
    def of(cls, value: Monitor, **others: Any) -> Self:
        bets = {name: vars(value)[f"_{name}"] for name in _BETS}
        times = np.array(value._times)
        return super().of(value, bets=bets, clock=value._clock, times=times, **others)

    def _fill(self, monitor: Monitor) -> None:
        for name in ("log_evidence", "alarm_row", "change_row", "direction", "provenance"):
            setattr(monitor, name, getattr(self, name))
        for name in _BETS:
            vars(monitor)[f"_{name}"][:] = self.bets[name]
        monitor._history = array("f", self.history.astype(np.float32).tobytes())
        monitor._times = array("q", self.times.astype(np.int64).tobytes())
        monitor._clock, monitor._latest = self.clock, self.times.max(initial=NEVER)


_BETS = ("winnings", "stakes", "least", "least_rows")


class SavedMissMonitor(SavedMonitor):
    tolerated: float

    def restore(self, own_score: object) -> MissMonitor:
        """Return the monitor."""
        self._fill(monitor := MissMonitor(self.tolerated, false_alarm=self.false_alarm))
        return monitor


class SavedDriftMonitor(SavedMonitor):
    """``calibration`` is the header of its own file, with a version of its own."""

    seed: Count
    labelled: bool
    scores: np.ndarray
    calibration: dict[str, Any] | None

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        watched = value.calibration
        inner = None if watched is None else described(watched.kind, watched)
        return super().of(value, scores=value._earlier.scores, calibration=inner)

    def restore(self, own_score: object, **own: object) -> DriftMonitor:
        """Return the monitor, given the user's own score if its calibration had one."""
        self._fill(monitor := DriftMonitor(false_alarm=self.false_alarm, rng=self.seed))
        if self.calibration is not None:
            monitor.calibration = restored(self.calibration, own_score, **own)
        monitor.labelled, monitor._earlier = self.labelled, History(self.scores.ravel())
        return monitor
