"""How good probabilities are: proper scores, and calibration."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import to_numpy
from plausibly._arrays.rows import least_column
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.index import require_same_order
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Data, Names
from plausibly.credal.bounds import Bounds
from plausibly.evaluate.answers import labelled_part
from plausibly.evaluate.arguments import require_rows
from plausibly.evaluate.writing import strict
from plausibly.prediction.base import Prediction
from plausibly.probabilities.accuracy_bins import clopper_pearson, equal_bins
from plausibly.probabilities.estimate import ProbabilityEstimate
from plausibly.probabilities.reading import as_matrix, true_columns
from plausibly.probabilities.with_sets import PredictionWithProbabilities
from plausibly.scores.class_scorer import ClassScorer

BINS = 15

Probabilities: TypeAlias = ProbabilityEstimate | PredictionWithProbabilities | Data
Classes: TypeAlias = Iterable[Hashable] | None


class _Rows(NamedTuple):
    """A (rows, classes) matrix of chances, and the column of each row's answer and truth.

    From logits, ``surprises`` is minus the logarithm of each truth's chance, which may round to 0.
    """

    chances: np.ndarray
    answers: np.ndarray
    truth: np.ndarray
    surprises: np.ndarray | None = None

    @classmethod
    def read(cls, given: Probabilities, labels: Names, classes: Classes, logits: bool) -> "_Rows":
        given = given.estimate if isinstance(given, PredictionWithProbabilities) else given
        if isinstance(given, Prediction):
            raise InputError(
                "A conformal prediction has p-values, which are not probabilities. Pass the "
                "model's probabilities, or an estimate from plausibly.calibrate_probabilities."
            )
        if isinstance(given, ProbabilityEstimate):
            if classes is not None or logits:
                options = Option("classes"), " and ", Option("logits")
                raise InputError("An estimate knows its classes. Leave ", *options, " out.")
            given, truth = labelled_part(given, labels)
            chances = to_numpy(given.probabilities).reshape(len(truth), -1)
            return cls(chances, to_numpy(given.label_index).reshape(-1), truth)
        scorer = ClassScorer.infer(given, classes=classes, logits=logits)
        outputs = scorer.read(given)
        require_same_order(outputs.index, "probs", labels=labels)
        truth, rows = true_columns(scorer, outputs.shape, labels)
        require_rows(truth)
        return cls.of_scores(as_matrix(scorer, outputs, outputs.precision)[rows], truth, logits)

    @classmethod
    def of_scores(cls, scores: np.ndarray, truth: np.ndarray, logits: bool) -> "_Rows":
        surprises = scores[np.arange(len(truth)), truth] if logits else None
        chances = map_rows(lambda rows: np.exp(-rows) if logits else (0 - rows).clip(0, 1), scores)
        return cls(chances, map_rows(least_column, scores), truth, surprises)

    def of(self, columns: np.ndarray) -> np.ndarray:
        return self.chances[np.arange(len(columns)), columns].astype(np.float64)

    def log_loss(self) -> float:
        if self.surprises is not None:
            return float(self.surprises.mean())
        with np.errstate(divide="ignore"):
            return float(0 - np.log(self.of(self.truth)).mean())

    def brier_score(self) -> float:
        if self.chances.shape[1] == 2:
            return float(np.mean((1 - self.of(self.truth)) ** 2))
        squares = np.einsum("rk,rk->r", self.chances, self.chances, dtype=np.float64)
        return float(np.mean(squares - 2 * self.of(self.truth) + 1))

    def summary(self, bins: int) -> "ProbabilitySummary":
        return ProbabilitySummary(self.log_loss(), self.brier_score(), self.reliability(bins))

    def reliability(self, bins: int) -> "Reliability":
        binary = self.chances.shape[1] == 2
        columns = np.ones_like(self.truth) if binary else self.answers
        stated = self.of(columns)
        codes = equal_bins(stated, check_count(bins, "bins", 1)).searchsorted(stated)
        rows = np.bincount(codes)
        observed = np.bincount(codes, self.truth == columns) / rows
        return Reliability(np.bincount(codes, stated) / rows, observed, rows, binary)


@dataclass(frozen=True, eq=False)
class Reliability:
    """Stated chances against what happened, in bins of equal count that split no ties.

    Attributes
    ----------
    stated, observed, rows
        For each bin: the mean chance, the share of rows in which the event occurred, and the count.
    binary
        Whether the event is the second of two classes. Otherwise it is that the answer is right.
    """

    stated: np.ndarray
    observed: np.ndarray
    rows: np.ndarray
    binary: bool

    @property
    def error(self) -> float:
        """The mean distance between ``stated`` and ``observed``, weighted by rows."""
        return float(np.average(abs(self.stated - self.observed), weights=self.rows))

    @property
    def error_by_chance(self) -> float:
        """About what `error` would be on this many rows if every stated chance were true."""
        spread = np.sqrt(2 / np.pi * self.stated * (1 - self.stated) / self.rows)
        return float(np.average(spread, weights=self.rows))

    def interval(self, alpha: float = 0.05) -> Bounds:
        """Return the Clopper-Pearson bounds of each bin's ``observed`` share."""
        hits = np.round(self.observed * self.rows)
        return clopper_pearson(hits, self.rows - hits, check_alpha(alpha))

    def __repr__(self) -> str:
        lines = zip(self.stated, self.observed, self.rows, strict=True)
        table = [f"{stated:6.3f}  {share:8.3f}  {rows:>7,}" for stated, share, rows in lines]
        return "\n".join(["stated  observed     rows", *table])


@dataclass(frozen=True, eq=False)
class ProbabilitySummary:
    """`log_loss`, `brier_score` and `reliability` of the same rows."""

    log_loss: float
    brier_score: float
    reliability: Reliability

    @property
    def calibration_error(self) -> float:
        """The `Reliability.error`."""
        return self.reliability.error

    def to_dict(self) -> dict[str, float | None]:
        """Return the figures for strict JSON, in which an infinite log loss is None."""
        return {
            "log_loss": strict(self.log_loss),
            "brier_score": self.brier_score,
            "calibration_error": self.calibration_error,
            "calibration_error_by_chance": self.reliability.error_by_chance,
        }

    def __repr__(self) -> str:
        return (
            f"log loss {self.log_loss:.4f}, Brier score {self.brier_score:.4f}, calibration error "
            f"{self.calibration_error:.4f} (about {self.reliability.error_by_chance:.4f} by chance)"
        )


def log_loss(
    probs: Probabilities, labels: Names, *, classes: Classes = None, logits: bool = False
) -> float:
    """Return the mean of ``-ln(chance of the true class)``. A chance of 0 makes it infinite.

    ``probs`` is an estimate, or a model's outputs as `plausibly.calibrate` takes them.

    >>> round(log_loss([[0.5, 0.5], [0.25, 0.75]], [1, 0]), 4)
    1.0397
    """
    return _Rows.read(probs, labels, classes, logits).log_loss()


def brier_score(
    probs: Probabilities, labels: Names, *, classes: Classes = None, logits: bool = False
) -> float:
    """Return the mean squared error of the chances: summed over classes, or of one of two.

    >>> brier_score([0.5, 0.75], [1, 0])
    0.40625
    """
    return _Rows.read(probs, labels, classes, logits).brier_score()


def reliability(
    probs: Probabilities,
    labels: Names,
    *,
    bins: int = BINS,
    classes: Classes = None,
    logits: bool = False,
) -> Reliability:
    """Compare the chance of the second of two classes, or else of the answer, with what happened.

    >>> reliability([0.2] * 10 + [0.9] * 10, [1] * 3 + [0] * 11 + [1] * 6)
    stated  observed     rows
     0.200     0.300       10
     0.900     0.600       10
    """
    return _Rows.read(probs, labels, classes, logits).reliability(bins)


def calibration_error(
    probs: Probabilities,
    labels: Names,
    *,
    bins: int = BINS,
    classes: Classes = None,
    logits: bool = False,
) -> float:
    """Return the expected calibration error, which is the ``error`` of `reliability`.

    Chance alone keeps it above 0: compare it with `Reliability.error_by_chance`.
    """
    return reliability(probs, labels, bins=bins, classes=classes, logits=logits).error


def probability_summary(
    probs: Probabilities,
    labels: Names,
    *,
    bins: int = BINS,
    classes: Classes = None,
    logits: bool = False,
) -> ProbabilitySummary:
    """Return the log loss, the Brier score and the calibration error at once."""
    return _Rows.read(probs, labels, classes, logits).summary(bins)


def uncalibrated_summary(estimate: ProbabilityEstimate, labels: Names) -> ProbabilitySummary:
    """Return `probability_summary` of the outputs that an estimate was made from."""
    estimate, truth = labelled_part(estimate, labels)
    logits = estimate._ranking.tempering.logits
    return _Rows.of_scores(estimate._outputs, truth, logits).summary(BINS)
