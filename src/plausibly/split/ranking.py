"""From a classifier's outputs to what ranks them: the one step that a faster method replaces.

Scoring, ranking and reducing all happen behind the `Transducer` that `ranked` returns. The general
one is the `Reference`, on a table of scores. The others keep minus the outputs, which order a row
as its scores do, and cut regions from those, so scores are computed only if they are asked for.
"""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from plausibly._arrays.chunks import map_batch
from plausibly._arrays.compiler import worth_compiling
from plausibly._arrays.libraries import Array, on_host, to_numpy
from plausibly._arrays.logits import surprisals, surprisals_at_most
from plausibly._arrays.precision import precision_of
from plausibly.prediction.basis import Basis
from plausibly.prediction.class_functions import Transducer
from plausibly.reference import Reference
from plausibly.scores.adaptive import APS
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.scorer import Outputs
from plausibly.scores.surprisals import Surprisals

WIDE_ROW = 256
"""From this many classes on, selecting the head of a row is much faster than sorting it."""

_FLOAT64 = np.empty(0)
"""Stands in for scores that are not computed yet, to give their type."""


def ranked(
    scorer: ClassScorer,
    outputs: Outputs,
    draws: Array | None,
    calibrated_in: str,
    reference: Reference,
    logit_size: float,
) -> tuple[Transducer, Array, tuple[Array, ...]]:
    """Check the outputs. Return a transducer, its first input and its last ones."""

    def reference_beside(scores: Array) -> Reference:
        """Allow for rounding wherever it could split a tie with a calibration score."""
        if outputs.precision != calibrated_in:  # The scores themselves allow for half precision.
            return reference.beside(scores, scorer.rounding_error, "float32", logit_size)
        if type(scores) is np.ndarray or scorer.is_exact:
            return reference.beside(scores)
        # Devices and compilers each round their own way.
        single = scorer.sums_in_float32 and calibrated_in != "float64"
        coarsest = "float32" if single else precision_of(scores)
        return reference.beside(scores, scorer.rounding_error, coarsest, logit_size)

    by_threshold = reference.ordered and not reference.smooth  # One threshold cuts a row's region.
    if by_threshold and scorer.sums_in_float32_for(outputs, calibrated_in):
        parts = Surprisals.of(scorer.as_rows(outputs, None)[0])
        if len(outputs.shape) != 1:
            parts = Surprisals(*(x.reshape(*outputs.shape, x.shape[1]) for x in parts))
        return _FromLogits(reference_beside(_FLOAT64)), parts.negated, parts[1:]
    if by_threshold and _can_select(scorer, outputs, calibrated_in):
        negated = scorer.negated(scorer.as_rows(outputs, None)[0])
        negated = negated.reshape(*outputs.shape, len(scorer.classes))
        like = _FLOAT64 if scorer.logits else negated
        return _BySelection(reference_beside(like), scorer), negated, ()
    scores = scorer.scores(outputs, draws, calibrated_in)
    return reference_beside(scores), scores, ()


def _can_select(scorer: ClassScorer, outputs: Outputs, calibrated_in: str) -> bool:
    return (
        len(scorer.classes) >= WIDE_ROW
        and type(scorer.score) is APS
        and not (scorer.score.randomized or scorer.normalize or scorer.untrained)
        and not scorer.mixes_half_precision(outputs, calibrated_in)
        and on_host(outputs.values)
        and worth_compiling("within_mass", to_numpy(outputs.values))
    )


@dataclass(eq=False)
class _Unscored(Transducer):
    """A reference that takes minus the outputs, then groups, weights, no noise, and the rest."""

    reference: Reference

    def __post_init__(self) -> None:
        self.size = self.reference.size

    @property
    def basis(self) -> Basis:
        return self.reference.basis

    @property
    def ordered(self) -> bool:
        return True

    @property
    def denominator(self) -> int | None:
        return self.reference.denominator

    @abstractmethod
    def _score(self, negated: np.ndarray, *own: np.ndarray) -> np.ndarray:
        """Return the scores of a chunk of rows."""

    def scores(self, negated: Array, *context: Array) -> Array:
        return map_batch(self._score, negated, *context[3:])

    def p_values(self, negated: Array, *context: Array) -> Array:
        def on_chunk(negated: np.ndarray, *context: Array) -> np.ndarray:
            return self.reference.p_values(self._score(negated, *context[3:]), *context[:3])

        return map_batch(on_chunk, negated, *context)


class _FromLogits(_Unscored):
    """`LAC` on logits, given the rest of their `Surprisals`."""

    def _score(self, negated: np.ndarray, *own: np.ndarray) -> np.ndarray:
        return surprisals(negated, *own)

    def exceeds(self, alpha: float, negated: Array, *context: Array, or_top: bool = False) -> Array:
        groups, weights, _, top, tail = context
        threshold = self.reference.threshold(alpha, groups, weights)
        return surprisals_at_most(negated, top, tail, threshold, or_top)

    def exceeds_or_least(self, alpha: float, negated: Array, *context: Array) -> Array:
        return self.exceeds(alpha, negated, *context, or_top=True)


@dataclass(eq=False)
class _BySelection(_Unscored):
    """`APS`, which sorts only the rows where the order of adding could decide a class."""

    scorer: ClassScorer

    def _score(self, negated: np.ndarray, *own: np.ndarray) -> np.ndarray:
        if self.scorer.logits:
            return self.scorer.score.of_logits(np.negative(negated, dtype=np.float64))
        return self.scorer.score(-negated)

    def exceeds(self, alpha: float, negated: Array, *context: Array) -> Array:
        threshold = self.reference.threshold(alpha, *context[:2])
        limits = threshold.ravel().astype(np.float64)
        if threshold.dtype == np.float32:  # A sum up to halfway to the next float rounds down.
            limits = (limits + np.nextafter(threshold.ravel(), np.inf)) / 2
        from plausibly._arrays.cumulative_kernels import within_mass

        mask, doubtful = within_mass(negated, limits + np.zeros(len(negated)), self.scorer.logits)
        if doubtful.any():
            own = threshold[doubtful] if threshold.ndim else threshold
            mask[doubtful] = self._score(negated[doubtful]) <= own
        return mask
