"""Calibration across folds: each held-out score is compared with what its own model says."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import encode_labels, factorize
from plausibly.cross.cv_plus import CVPlus
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.transducer import Transducer
from plausibly.reference.table import Reference
from plausibly.scores.scorer import Scorer
from plausibly.split.calibration import Calibration
from plausibly.split.per_row import as_generator, draw_pairs
from plausibly.split.ranking import class_strata
from plausibly.split.regression_inputs import Outputs


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossCalibration(Calibration):
    """The held-out scores of K folds, N in all.

    A new row has ``p = (c + sum over folds of #{held-out scores >= its score}) / (c + N)``. The
    splitter holds each row out c times, as a rule once. That is close to a weighted mean of K
    split p-values, so under exchangeability a region misses with probability at most
    ``2 alpha + 2 (1 - alpha) (K - 1) / (N + K)``, and jackknife+ with at most ``2 alpha``.

    Attributes
    ----------
    reference
        One score for each row, whatever its fold. It says which strata are too small.
    by_fold
        The scores that rank new rows: for each fold, or for each side of an interval.
    """

    folds: int
    repeats: int
    by_fold: tuple[Reference, ...]

    @classmethod
    def pooled(
        cls, scores: np.ndarray, rows: list[np.ndarray], groups: Any, parts: Any, **settings: Any
    ) -> Self:
        """Calibrate on the folds' scores, end to end. Groups and parts follow the same order."""
        first = np.sort(np.unique(np.concatenate(rows), return_index=True)[1])
        return cls.of_scores(
            scores[first],
            groups=None if groups is None else groups[first],
            parts=None if parts is None else parts[first],
            folds=len(rows),
            repeats=-(-len(scores) // len(first)),
            **settings,
        )

    def save(self, path: Any) -> None:
        """Refuse: the scores mean nothing without the model of each fold."""
        raise InputError(
            "A calibration across folds needs the model of each fold. Save the whole estimator, "
            "as with joblib.dump, or calibrate without cv."
        )

    def __repr__(self) -> str:
        groups = "" if self.group_names is None else f"; {len(self.group_names):,} groups"
        return f"{type(self).__name__}(rows: {self.size:,}; folds: {self.folds:,}{groups})"


def _held_out_groups(groups: Any, rows: list[np.ndarray]) -> tuple[Any, np.ndarray, int]:
    """Return the group of each held-out score, its code, and the codes that a new row can have."""
    order = np.concatenate(rows)
    if groups is None:
        return None, np.zeros(len(order), np.intp), 1
    names, codes = factorize(groups[order], "coverage_groups")
    return groups[order], codes, len(names) + 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossClassCalibration(CrossCalibration):
    """Cross-conformal classification (Vovk, 2015)."""

    scorer: Scorer
    by_class: bool
    consonance: str

    @property
    def part_count(self) -> int:
        return len(self.scorer.classes) if self.by_class else 1

    @classmethod
    def of_folds(
        cls,
        probs: list[np.ndarray],
        labels: np.ndarray,
        rows: list[np.ndarray],
        groups: Any,
        *,
        scorer: Scorer,
        by_class: bool,
        consonance: str,
        rng: Any,
    ) -> Self:
        """Take each fold's probabilities for its ``rows`` among the labels and groups."""
        outputs = np.concatenate(probs)
        columns = encode_labels(labels, scorer.classes)[np.concatenate(rows)]
        draws = draw_pairs(as_generator(rng, 0), outputs) if scorer.score.randomized else None
        scores = scorer.true_scores(outputs, columns, draws)
        groups, codes, count = _held_out_groups(groups, rows)
        parts = len(scorer.classes) if by_class else 1
        strata = codes * parts + columns * by_class
        cuts = np.cumsum([len(fold) for fold in rows])[:-1]
        folds = zip(np.split(scores, cuts), np.split(strata, cuts), strict=True)
        return cls.pooled(
            scores,
            rows,
            groups,
            columns if by_class else None,
            part_count=parts,
            by_fold=tuple(Reference.of_scores(*fold, count * parts) for fold in folds),
            scorer=scorer,
            by_class=by_class,
            consonance=consonance,
        )

    def predict(
        self, probs: Iterable[np.ndarray], *, groups: Any = None, rng: Any = None
    ) -> ClassPrediction:
        """Return the prediction, given each fold's probabilities in turn."""
        counts, mean = 0.0, 0.0
        for number, (reference, outputs) in enumerate(zip(self.by_fold, probs, strict=True)):
            if number == 0:
                codes = self.group_codes(groups, outputs.shape[:1], outputs)
                column = None if codes is None else codes[:, None]
                strata = class_strata(outputs, column) if self.by_class else column
                randomized = self.scorer.score.randomized
                draws = draw_pairs(as_generator(rng, 1), outputs) if randomized else None
            scores = self.scorer.scores(outputs, draws).astype(np.float64, copy=False)
            counts += reference.at_least(scores, strata)
            mean += outputs
        sizes = np.sum([reference.sizes for reference in self.by_fold], axis=0)
        p_values = (self.repeats + counts) / (self.repeats + sizes[0 if strata is None else strata])
        return ClassPrediction(
            CrossRanks(self),
            (-np.asarray(mean) / self.folds, column, p_values),
            self.scorer.classes,
            self.consonance,
            calibration_size=self.size,
        )


@dataclass(frozen=True)
class CrossRanks(Transducer):
    """P-values that are already summed over the folds. The context is groups and p-values."""

    calibration: CrossClassCalibration

    def p_values(self, scores: np.ndarray, *context: Any) -> np.ndarray:
        return context[1]

    def warn_if_vacuous(self, alpha: float, size: int | None, *context: Any) -> None:
        classes = self.calibration.scorer.classes if self.calibration.by_class else None
        self.calibration.warn_if_vacuous(alpha, context[0], classes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossRealCalibration(CrossCalibration):
    """CV+, and jackknife+ where each fold is one row."""

    score: str

    @classmethod
    def of_folds(cls, scores: np.ndarray, rows: list[np.ndarray], groups: Any, score: str) -> Self:
        """Take the folds' scores end to end, with a column for each side if they are signed."""
        groups, codes, count = _held_out_groups(groups, rows)
        folds = np.repeat(np.arange(len(rows)), [len(fold) for fold in rows])
        sides = scores.reshape(len(scores), -1).T
        strata, count = codes * len(rows) + folds, count * len(rows)
        by_fold = tuple(Reference.of_scores(-side, strata, count) for side in sides)
        return cls.pooled(sides[-1], rows, groups, None, by_fold=by_fold, score=score)

    @property
    def sides(self) -> int:
        """The number of tails that share alpha."""
        return len(self.by_fold)

    @property
    def part_count(self) -> int:
        return 1

    def functions(self, outputs: Iterable[tuple[Any, Any]], codes: np.ndarray) -> CVPlus:
        """Return the p-value functions, given each fold's predictions and scale."""
        quantiles, rows = self.score == "quantile", len(codes)
        predictions, scales = zip(*outputs, strict=True)
        table = np.reshape(predictions, (self.folds, rows, *(2,) * quantiles)).swapaxes(0, 1)
        scale = None if scales[0] is None else np.reshape(scales, (self.folds, rows)).T
        low, high, scale = Outputs(table, scale, quantiles, single=False).band("float64")
        return CVPlus(low, low if high is None else high, scale, codes, self)
