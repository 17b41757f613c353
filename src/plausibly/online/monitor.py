"""A test martingale that bets on a change at an unknown row, in several ways at once."""

from array import array
from collections.abc import Callable
from math import log
from typing import Any, ClassVar

import numpy as np

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.types import Names
from plausibly._saved.archive import Savable
from plausibly.online.times import NEVER, Clock, read_times, spread

_CHUNK_ROWS = 2048


class Monitor(Savable):
    """Evidence of a change, which may be looked at after every row.

    After t rows a share ``R_t = ln 10 / ln(10 + t)`` of the stake is in reserve. What leaves it at
    each row is divided among the bets, and stays with them. If nothing changes, the wealth M is a
    martingale, so the chance that it **ever** reaches ``1 / false_alarm`` is at most
    ``false_alarm`` (Ville's inequality). No result depends on how rows are cut into batches.

    Attributes
    ----------
    log_evidence
        ``ln M`` after the last row.
    alarm_row
        The row that raised the alarm, counted from 0, or None.
    change_row, direction
        With an alarm, the first row of the likeliest change before it, and which way it went.
    provenance
        Plain values that are saved with the monitor.
    """

    directions: ClassVar[tuple[str, ...]]
    """What each bet wins on."""

    def __init__(self, false_alarm: float) -> None:
        self.false_alarm = check_alpha(false_alarm, "false_alarm")
        self.log_evidence = 0.0
        self.alarm_row: int | None = None
        self.change_row: int | None = None
        self.direction: str | None = None
        self.provenance: dict[str, Any] = {}
        self._history, self._times = array("f"), array("q")
        self._clock: Clock | None = None
        self._latest = NEVER
        # For each bet: the log of its winnings since row 0, the log of its stakes over what they
        # had won when each was placed, and the least winnings so far with the row after them.
        self._winnings, self._least = np.zeros((2, len(self.directions)))
        self._stakes = np.full(len(self.directions), -np.inf)
        self._least_rows = np.zeros(len(self.directions), np.int64)

    @property
    def alarm(self) -> bool:
        """Whether the evidence has ever reached ``1 / false_alarm``."""
        return self.alarm_row is not None

    @property
    def rows(self) -> int:
        """The number of rows that were monitored."""
        return len(self._history)

    @property
    def history(self) -> np.ndarray:
        """`log_evidence` after each row, in single precision."""
        return np.array(self._history)

    @property
    def times(self) -> np.ndarray | None:
        """The time of each row, if they were given."""
        if self._clock is None:
            return None
        return np.array(self._times).astype("M8[us]" if self._clock == "dates" else np.int64)

    def place(self, row: int) -> str:
        """Name a row for people: by its time if it has one."""
        if self._clock is None:
            return f"row {row:,}"
        if self._clock == "dates":
            return str(np.datetime_as_string(np.datetime64(self._times[row], "us"), "auto"))
        return f"time {self._times[row]}"

    def _unseen(self, values: np.ndarray, time: Names | None) -> np.ndarray:
        """Note the times of these rows, and return those whose time no earlier call had."""
        if self.rows and (time is None) != (self._clock is None):
            had, remedy = ("a", "Pass ") if time is None else ("no", "Leave out ")
            raise InputError(f"Rows so far had {had} time. ", remedy, Option("time"), ".")
        if time is None or not len(values):
            return values
        times, clock = read_times(time, "time", self._clock)
        times, self._clock = spread(times, values.shape, "time"), clock
        if times.min() <= self._latest:
            new = ~np.isin(times, self._times)
            times, values = times[new], values[new]
        self._times.frombytes(times.tobytes())
        self._latest = times.max(initial=self._latest)
        return values

    def _bet(self, values: np.ndarray, log_factors: Callable[[np.ndarray], np.ndarray]) -> None:
        """Bet on some rows, for which the function gives a (bets, rows) table of returns."""
        for start in range(0, len(values), _CHUNK_ROWS):
            self._settle(log_factors(values[start : start + _CHUNK_ROWS]))

    def _settle(self, log_factors: np.ndarray) -> None:
        bets, rows = log_factors.shape
        counts = np.arange(self.rows, self.rows + rows + 1) + 10.0
        logs = np.log(counts)
        reserve = log(10) / logs[1:]
        released = np.log(reserve * np.log1p(1 / counts[:-1]) / logs[:-1] / bets)
        winnings = np.concatenate([self._winnings[:, None], log_factors], axis=1).cumsum(axis=1)
        stakes = np.concatenate([self._stakes[:, None], released - winnings[:, :-1]], axis=1)
        stakes = np.logaddexp.accumulate(stakes, axis=1)
        wealth = stakes[:, 1:] + winnings[:, 1:]
        top = np.maximum(wealth.max(axis=0), 0)
        # A running sum adds in one order, whatever the number of rows.
        total = np.exp(np.maximum(wealth - top, -700)).cumsum(axis=0)[-1]
        evidence = top + np.log(total + reserve * np.exp(-top))
        if not self.alarm:
            alarms = np.flatnonzero(evidence >= -log(self.false_alarm))
            self._note_least(winnings[:, : alarms[0] + 1 if len(alarms) else rows])
            if len(alarms):
                best = int(wealth[:, alarms[0]].argmax())
                self.alarm_row, self.direction = self.rows + int(alarms[0]), self.directions[best]
                self.change_row = int(self._least_rows[best])
        self._winnings, self._stakes = winnings[:, -1].copy(), stakes[:, -1].copy()
        self.log_evidence = float(evidence[-1])
        self._history.frombytes(evidence.astype(np.float32).tobytes())

    def _note_least(self, winnings: np.ndarray) -> None:
        """Keep the row from which on each bet has won most, which is its likeliest start."""
        least = winnings.min(axis=1)
        lower = least < self._least
        self._least_rows = np.where(lower, self.rows + winnings.argmin(axis=1), self._least_rows)
        self._least = np.minimum(least, self._least)

    def __repr__(self) -> str:
        found = f"no alarm; log evidence: {self.log_evidence:.2f} of {-log(self.false_alarm):.2f}"
        if self.alarm_row is not None and self.change_row is not None:
            alarm, change = self.place(self.alarm_row), self.place(self.change_row)
            found = f"alarm at {alarm}; {self.direction} since about {change}"
        return f"{type(self).__name__}(rows: {self.rows:,}; {found})"
