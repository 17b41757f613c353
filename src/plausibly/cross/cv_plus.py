"""CV+ and jackknife+ (Barber, Candès, Ramdas and Tibshirani, 2021) as p-value functions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from plausibly.cross.ends import Ends
from plausibly.prediction.level import allowed_misses
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps, merge_ends
from plausibly.prediction.region import Region
from plausibly.split.regression_scores import raised

if TYPE_CHECKING:
    from plausibly.cross.calibration import CrossRealCalibration


class FoldFunctions(PValueFunctions):
    """Functions that come from a calibration across folds, for rows with these group codes."""

    calibration: "CrossRealCalibration"
    groups: np.ndarray

    @property
    def calibration_size(self) -> int:
        return self.calibration.size

    def warn_if_vacuous(self, alpha: float) -> None:
        self.calibration.warn_if_vacuous(alpha, self.groups)


@dataclass(frozen=True, eq=False)
class CVPlus(FoldFunctions):
    """``p(y) = (c + min(#{L_i <= y}, #{U_i >= y})) / (c + N)``, doubled for signed scores.

    Each of the N held-out scores ``s_i`` is paired with the model that did not see its row:
    ``L_i = low - s_i scale`` and ``U_i = high + s_i scale``. The splitter holds each row out c
    times, which as a rule is once. The regions are then exactly the CV+ intervals.

    Attributes
    ----------
    low, high, scale
        (rows, folds): what each fold's model says of each new row.
    calibration
        It holds the negated scores of each side, in the strata that `Ends` expects.
    """

    low: np.ndarray
    high: np.ndarray
    scale: np.ndarray | None
    groups: np.ndarray
    calibration: "CrossRealCalibration"

    per_row = ("low", "high", "scale", "groups")

    @property
    def row_cells(self) -> int:
        return 2 * self._lower.width

    def center(self) -> np.ndarray:
        return (self.low.mean(axis=1) + self.high.mean(axis=1)) / 2

    def steps(self) -> Steps:
        upper = -self._negated_upper.table()
        breaks, opened, closed = merge_ends(self._lower.table(), upper)
        return Steps(breaks, self._p_values(opened, upper.shape[1] - closed), self.center())

    def at(self, y: np.ndarray) -> np.ndarray:
        y = y.astype(np.float64, copy=False)
        return self._p_values(self._lower.count(y), self._negated_upper.count(-y))

    def above(self, alpha: float) -> Region:
        level, extra = alpha / self.calibration.sides, self.calibration.repeats - 1
        rank = allowed_misses(self._sizes + extra, level) - extra
        lower, upper = self._interval(rank)
        empty = lower > upper
        lower[empty] = upper[empty] = np.nan
        return Region(lower, upper)

    def mode(self) -> np.ndarray:
        """Bisect for the largest count whose interval is not empty, or that makes p = 1.

        One side's count rises with y and the other's falls, so it lies between those at the center.
        """
        center, repeats = self.center()[:, None], self.calibration.repeats
        counts = np.hstack([self._lower.count(center), self._negated_upper.count(-center)])
        enough = -(-(self._sizes + repeats) // self.calibration.sides) - repeats
        least, most = np.sort(np.minimum(counts, enough[:, None]), axis=1).T
        while (rows := np.flatnonzero(least < most)).size:
            middle = (least[rows] + most[rows] + 1) // 2
            reached = np.less_equal(*self.take(rows)._interval(middle))
            least[rows[reached]], most[rows[~reached]] = middle[reached], middle[~reached] - 1
        return np.clip(center[:, 0], *self._interval(least))

    def peak(self) -> np.ndarray:
        return self.at(self.mode()[:, None])[:, 0]

    def inside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        return self.at(np.clip(self.mode()[:, None], low, high))

    def outside(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        below = self.at(-raised(-low.astype(np.float64))) * (low > -np.inf)
        return np.maximum(below, self.at(raised(high.astype(np.float64))) * (high < np.inf))

    def _interval(self, rank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of ``{y : both counts are at least the rank}``, which may cross."""
        lower = self._lower.smallest(np.maximum(rank, 1))
        upper = -self._negated_upper.smallest(np.maximum(rank, 1))
        return np.where(rank < 1, -np.inf, lower), np.where(rank < 1, np.inf, upper)

    @property
    def _lower(self) -> Ends:
        return Ends(self.calibration.by_fold[0], self.low, self.scale, self.groups)

    @property
    def _negated_upper(self) -> Ends:
        return Ends(self.calibration.by_fold[-1], -self.high, self.scale, self.groups)

    @property
    def _sizes(self) -> np.ndarray:
        by_fold = self.calibration.by_fold[0].sizes.reshape(-1, self.calibration.folds)
        return by_fold.sum(axis=1)[self.groups]

    def _p_values(self, at_most: np.ndarray, at_least: np.ndarray) -> np.ndarray:
        repeats, sides = self.calibration.repeats, self.calibration.sides
        counts = sides * (repeats + np.minimum(at_most, at_least))
        return np.minimum(counts / (repeats + self._sizes[:, None]), 1)
