"""CV+ and jackknife+ (Barber, Candès, Ramdas and Tibshirani, 2021) as p-value functions."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly.prediction.level import allowed_misses
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps, merge_ends
from plausibly.prediction.region import Region
from plausibly.split.reference import Reference
from plausibly.split.regression_scores import reach

if TYPE_CHECKING:
    from plausibly.estimators.cross import CrossRealCalibration


@dataclass(frozen=True, eq=False)
class Ends:
    """For each new row, the numbers ``start[fold] + knot * scale[fold]`` over its group's knots.

    They form one ascending run for each fold, which is searched without being written out.
    ``start`` and ``scale`` have shape (rows, folds), and the stratum is ``group * folds + fold``.
    """

    reference: Reference
    start: np.ndarray
    scale: np.ndarray | None
    group: np.ndarray

    def smallest(self, rank: np.ndarray) -> np.ndarray:
        """Return each row's end of this rank, counted from 1."""
        rows, folds = self.start.shape
        most = int(rank.max(initial=1))
        rounds = min(most, folds * (1 + log(1 + most / folds)))
        # A round costs about as much as a table of 3,000 cells, and three more for each run.
        if rounds * (3000 + 3 * rows * folds) < rows * self.width:
            return map_rows(self._by(Ends._select), *self._arrays, rank, row_cells=4 * folds)
        return map_rows(self._by(Ends._sort), *self._arrays, rank, row_cells=self.width)

    def count(self, y: np.ndarray) -> np.ndarray:
        """Return how many ends are at most y, for y of shape (rows, points)."""
        cells = 4 * y.shape[1] * self.start.shape[1]
        return map_rows(self._by(Ends._bisect), *self._arrays, y, row_cells=cells)

    def table(self) -> np.ndarray:
        """Return all the ends, padded with infinity."""
        folds, starts = self.start.shape[1], self.reference.starts
        group = self.group if len(starts) > folds + 1 else np.zeros(1, np.intp)
        first, stop = starts[group * folds], starts[(group + 1) * folds]
        positions = np.minimum(first[:, None] + np.arange(self.width), stop[:, None] - 1)
        fold = self.reference._stratum_of_knot[positions] % folds

        def spread(values: np.ndarray) -> np.ndarray:
            shared = len(fold) == 1
            return values.take(fold[0], axis=1) if shared else np.take_along_axis(values, fold, 1)

        scale = None if self.scale is None else spread(self.scale)
        return reach(spread(self.start), self.reference.knots[positions], scale)

    @property
    def width(self) -> int:
        """The most knots that a group has."""
        return int(np.diff(self.reference.starts[:: self.start.shape[1]]).max())

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        return self.start, self.scale, self.group

    def _by(self, method: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        return lambda *arrays: method(Ends(self.reference, *arrays[:3]), arrays[3])

    def _runs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of each run's first knot and of its closing infinity."""
        folds, starts = self.start.shape[1], self.reference.starts
        strata = self.group[:, None] * folds + np.arange(folds)
        return starts[strata], starts[strata + 1] - 1

    def _at(self, positions: np.ndarray) -> np.ndarray:
        return reach(self.start, self.reference.knots.take(positions), self.scale)

    def _sort(self, rank: np.ndarray) -> np.ndarray:
        table, distinct = self.table(), np.unique(rank - 1)
        if len(distinct) == 1:
            table.partition(distinct[0], axis=1)
        else:
            table.sort(axis=1)
        return table[np.arange(len(table)), rank - 1]

    def _select(self, rank: np.ndarray) -> np.ndarray:
        """Discard the ends of lower rank, a share of what remains in each round.

        Of the runs' next s ends, those whose last is least rank at most ``folds (s - 1) + 1``.
        """
        rows, folds = self.start.shape
        head, last = self._runs()
        remaining, offsets = rank - 1, folds * np.arange(rows)
        while remaining.any():
            step = (remaining + folds - 1) // folds
            ends = self._at(np.minimum(head + np.maximum(step - 1, 0)[:, None], last))
            head.reshape(-1)[offsets + ends.argmin(axis=1)] += step
            remaining -= step
        return self._at(head).min(axis=1)

    def _bisect(self, y: np.ndarray) -> np.ndarray:
        first, last = self._runs()
        y = np.minimum(y.T[:, :, None], np.finfo(np.float64).max)
        passed = np.zeros((len(y), *first.shape), np.intp)
        for bit in reversed(range(int(self.reference.sizes.max()).bit_length())):
            ends = self._at(np.minimum(passed + (first + (1 << bit) - 1), last))
            passed += (ends <= y) << bit
        return passed.sum(axis=2).T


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
        lower = self._lower.smallest(np.maximum(rank, 1))
        upper = -self._negated_upper.smallest(np.maximum(rank, 1))
        lower[rank < 1], upper[rank < 1] = -np.inf, np.inf
        empty = lower > upper
        lower[empty] = upper[empty] = np.nan
        return Region(lower, upper)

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
