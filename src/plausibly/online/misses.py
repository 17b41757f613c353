"""An alarm for regions that miss more often than can be tolerated."""

from typing import Self

import numpy as np

from plausibly._inputs.flags import as_flags
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.types import Data, Names
from plausibly.online.monitor import Monitor

_ODDS = np.array([[1.25], [1.5], [2.0], [4.0]])


class MissMonitor(Monitor):
    """Watches for harm alone, with the bets ``g^miss / (1 - m + g m)``.

    The false alarm rate holds while each row's chance of a miss, given the past, is at most m.

    Parameters
    ----------
    tolerated
        m. Set it above alpha, since one calibration's true rate varies around that.
    false_alarm
        The chance of ever raising an alarm while misses are tolerable.

    Examples
    --------
    >>> MissMonitor(0.15).update([False] * 100 + [True, False] * 50)
    MissMonitor(rows: 200; alarm at row 132; more misses since about row 100)
    """

    kind = "miss monitor"
    directions = ("more misses",) * len(_ODDS)

    def __init__(self, tolerated: float = 0.15, *, false_alarm: float = 0.01) -> None:
        super().__init__(false_alarm)
        self.tolerated = check_alpha(tolerated, "tolerated")

    def update(self, missed: Data, *, time: Names | None = None) -> Self:
        """Take in whether each new row's region missed its truth. ``time`` is as for drift."""
        values = as_flags(missed, "missed")
        gain, price = np.log(_ODDS), np.log1p((_ODDS - 1) * self.tolerated)
        self._bet(self._unseen(values.reshape(-1), time), lambda misses: misses * gain - price)
        return self
