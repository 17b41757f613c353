"""CV+ and jackknife+ (Barber, Candès, Ramdas and Tibshirani, 2021) as p-value functions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import row_count
from plausibly._inputs.groups import Groups
from plausibly._inputs.types import Data, Names
from plausibly.cross.calibration import CrossCalibration, group_codes
from plausibly.cross.ends import Ends
from plausibly.cross.fold_atoms import FoldAtoms, FoldResiduals
from plausibly.prediction.atoms import Atoms
from plausibly.prediction.basis import Basis
from plausibly.prediction.level import allowed_misses
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_restricted import restricted
from plausibly.prediction.real_steps import Steps, merge_ends
from plausibly.prediction.region import Region
from plausibly.reference import Reference
from plausibly.scores.real import Band, Quantile, Residual
from plausibly.scores.real_quantiles import Quantiles
from plausibly.scores.real_scorer import RealScorer
from plausibly.scores.scorer import Outputs

TABLE_CELLS = 2**22
"""How many of the folds' predictions are held at once, where there are more than `FEW_FOLDS`."""
FEW_FOLDS = 32

FoldOutputs = Iterable[tuple[Data, Data | None]]
"""Each fold's predictions for some rows, and their scale if there is one."""
Ask = Callable[[np.ndarray, np.ndarray], "CVPlus"]
"""Takes the positions of some new rows and their group codes, and returns their functions."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossRealCalibration(CrossCalibration):
    """CV+, and jackknife+ where each fold is one row.

    Of three or more quantiles, the outermost two give the intervals. The distribution is that of
    the residuals from the point prediction.
    """

    scorer: RealScorer
    residuals: FoldResiduals

    @classmethod
    def of_folds(
        cls,
        outputs: FoldOutputs,
        targets: np.ndarray,
        rows: list[np.ndarray],
        groups: Names | None = None,
        *,
        scorer: RealScorer,
    ) -> Self:
        """Take each fold's outputs for its ``rows``, and their targets and groups in turn."""
        if not isinstance(scorer.score, Residual | Quantiles):
            raise InputError(
                "CV+ needs the ends of intervals in closed form. Leave ",
                Option("cv"),
                " out, or choose a built-in ",
                Option("score"),
                ".",
            )
        held_out = scorer.read(*_joined(outputs, scorer, np.concatenate))
        observed = scorer.observe(held_out, targets.astype(np.float64))
        scores, (misses,) = observed.scores, observed.misses
        centers = misses.landmarks.mean(axis=1)
        if isinstance(scorer.score, Quantiles):
            band, centers = _outermost(scorer.score, misses.landmarks, misses.scale)
            scores = Quantile().observed(band, misses.targets)
        named = None if groups is None else Groups.read(groups, targets.shape)
        codes, count = group_codes(named, len(targets))
        folds = np.repeat(np.arange(len(rows)), [len(fold) for fold in rows])
        strata, sides = codes * len(rows) + folds, scores.reshape(len(scores), -1).T
        by_fold = tuple(Reference.of(-side, part=strata, parts=count * len(rows)) for side in sides)
        signed = FoldResiduals(
            misses._replace(landmarks=centers[:, None]), strata, count * len(rows)
        )
        return cls.pooled(scores, rows, named, by_fold=by_fold, scorer=scorer, residuals=signed)

    def needs_blocks(self, rows: int) -> bool:
        """Whether the outputs of all folds for this many rows are too many to hold at once."""
        return self.folds > FEW_FOLDS and self.folds * rows > TABLE_CELLS

    def predict(self, outputs: FoldOutputs, *, groups: Names | None = None) -> RealPrediction:
        """Return the prediction, given what each fold's model says of the new rows."""
        outputs = list(outputs)
        codes = self._codes(row_count(outputs[0][0]), groups)
        return RealPrediction(restricted(self.functions(outputs, codes), self.scorer.support))

    def predict_in_blocks(self, ask: Ask, rows: int, groups: Names | None) -> RealPrediction:
        """Return the prediction for this many new rows, asking about a few at a time."""
        functions = InBlocks(np.arange(rows), self._codes(rows, groups), self, ask)
        return RealPrediction(restricted(functions, self.scorer.support))

    def _codes(self, rows: int, groups: Names | None) -> np.ndarray:
        ungrouped = np.zeros(rows, np.intp)
        codes, _ = self.reference.place((rows,), ungrouped, groups, None)
        return ungrouped if codes is None else codes

    def functions(self, outputs: FoldOutputs, codes: np.ndarray) -> "CVPlus":
        """Return the p-value functions of rows with these outputs and group codes."""
        table, scale = _joined(outputs, self.scorer, lambda parts: np.stack(parts, axis=1))
        band = self.scorer.band(Outputs(table, table.shape[:2], "float64", None, scale), "float64")
        band, medians = self.scorer.transformed(band), None
        if isinstance(self.scorer.score, Quantiles):
            band, medians = _outermost(self.scorer.score, band.low, band.scale)
        return CVPlus(*band, codes, self, medians)


def _outermost(score: Quantiles, table: np.ndarray, scale: Any) -> tuple[Band, np.ndarray]:
    """Return the band of the lowest and the highest of ascending quantiles, and their median."""
    return Band(table[..., 0], table[..., -1], scale), score.center(Band(table, table))


def _joined(outputs: FoldOutputs, scorer: RealScorer, join: Any) -> tuple[Any, Any]:
    predictions, scales = zip(*outputs, strict=True)
    return join(list(map(scorer.numbers, predictions))), join(scales) if scorer.scaled else None


class FoldFunctions(PValueFunctions):
    """Functions that come from a calibration across folds, for rows with these group codes."""

    calibration: CrossRealCalibration
    groups: np.ndarray

    @property
    def basis(self) -> Basis:
        return self.calibration.basis

    @property
    def group_codes(self) -> np.ndarray:
        return self.groups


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
    medians
        (rows, folds), where the point prediction is not midway between low and high.
    """

    low: np.ndarray
    high: np.ndarray
    scale: np.ndarray | None
    groups: np.ndarray
    calibration: CrossRealCalibration
    medians: np.ndarray | None = None

    per_row = ("low", "high", "scale", "groups", "medians")
    unimodal = True

    @property
    def row_cells(self) -> int:
        return 2 * self._lower.width

    def center(self) -> np.ndarray:
        if self.medians is not None:
            return self.medians.mean(axis=1)
        return (self.low.mean(axis=1) + self.high.mean(axis=1)) / 2

    def atoms(self) -> FoldAtoms:
        centers = (self.low + self.high) / 2 if self.medians is None else self.medians
        calibration = self.calibration
        return FoldAtoms(
            centers, self.scale, self.groups, calibration.residuals, calibration.repeats
        )

    def steps(self) -> Steps:
        upper = -self._negated_upper.table()
        breaks, opened, closed = merge_ends(self._lower.table(), upper)
        return Steps(breaks, self._p_values(opened, upper.shape[1] - closed), self.center())

    def at(self, y: np.ndarray) -> np.ndarray:
        y = y.astype(np.float64, copy=False)
        return self._p_values(self._lower.count(y), self._negated_upper.count(-y))

    def above(self, alpha: float) -> Region:
        level, extra = alpha / self.calibration.basis.sides, self.calibration.repeats - 1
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
        enough = -(-(self._sizes + repeats) // self.calibration.basis.sides) - repeats
        least, most = np.sort(np.minimum(counts, enough[:, None]), axis=1).T
        while (rows := np.flatnonzero(least < most)).size:
            middle = (least[rows] + most[rows] + 1) // 2
            reached = np.less_equal(*self.take(rows)._interval(middle))
            least[rows[reached]], most[rows[~reached]] = middle[reached], middle[~reached] - 1
        return np.clip(center[:, 0], *self._interval(least))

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
        repeats, sides = self.calibration.repeats, self.calibration.basis.sides
        counts = sides * (repeats + np.minimum(at_most, at_least))
        return np.minimum(counts / (repeats + self._sizes[:, None]), 1)


@dataclass(frozen=True, eq=False)
class InBlocks(FoldFunctions):
    """CV+ with so many folds that their models are asked anew for each block of new rows."""

    positions: np.ndarray
    groups: np.ndarray
    calibration: CrossRealCalibration
    ask: Ask

    per_row = ("positions", "groups")

    def in_chunks(self, compute: Callable[..., Any], *arrays: np.ndarray) -> list[Any]:
        step = max(1, TABLE_CELLS // self.calibration.folds)
        blocks = [slice(start, start + step) for start in range(0, max(self.shape[0], 1), step)]
        return [compute(self.take(rows), *(values[rows] for values in arrays)) for rows in blocks]

    def steps(self) -> CVPlus:
        return self.ask(self.positions, self.groups)

    def center(self) -> np.ndarray:
        return self._from_steps("center")

    def atoms(self) -> "BlockAtoms":
        return BlockAtoms(self.positions, self.groups, self)


@dataclass(frozen=True, eq=False)
class BlockAtoms(Atoms):
    """The atoms of `InBlocks`, whose tables are those of each block's `FoldAtoms`."""

    positions: np.ndarray
    groups: np.ndarray
    functions: InBlocks

    per_row = InBlocks.per_row

    @property
    def masses(self) -> tuple[np.ndarray, int]:
        calibration = self.functions.calibration
        sizes = calibration.residuals.sizes(calibration.folds)
        return sizes[self.groups, None], calibration.repeats

    def in_chunks(self, compute: Callable[..., Any], *arrays: np.ndarray) -> list[Any]:
        def on_block(block: InBlocks, *arrays: np.ndarray) -> list[Any]:
            return block.steps().atoms().in_chunks(compute, *arrays)

        functions = replace(self.functions, positions=self.positions, groups=self.groups)
        return [chunk for block in functions.in_chunks(on_block, *arrays) for chunk in block]
