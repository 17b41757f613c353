"""Ranking the score of every class against the calibration scores."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from plausibly._arrays.libraries import Array, is_traced, like
from plausibly._arrays.lookup import gather
from plausibly.prediction.transducer import Transducer
from plausibly.reference.table import Reference

if TYPE_CHECKING:
    from plausibly.split.classification import ClassCalibration

_KEPT_LEVELS = 64


def class_strata(scores: Array, groups: Array | None) -> Array:
    """Return the stratum of each score when calibrating by class, given a column of groups."""
    columns = like(np.arange(scores.shape[1]), scores)
    return columns if groups is None else groups * scores.shape[1] + columns


@dataclass(frozen=True, eq=False)
class Ranking(Transducer):
    """A calibration made ready for scores of one library, device and precision.

    The context is a column each of group codes, weights and smoothing noise.
    """

    calibration: ClassCalibration
    reference: Reference
    _thresholds: dict[float, Array] = field(default_factory=dict)

    @property
    def ordered(self) -> bool:
        return not self.calibration.by_class

    @property
    def denominator(self) -> int | None:
        reference, calibration = self.reference, self.calibration
        counted = reference.mass is None and len(reference.starts) == 2 and not calibration.smooth
        # Up to here, sums of products of counts are exact in float64.
        return calibration.size + 1 if counted and calibration.size < 2**26 else None

    def p_values(self, scores: Array, *context: Any) -> Array:
        groups, weights, noise = context
        return self.reference.p_values(scores, self._strata(scores, groups), weights, noise)

    def exceeds(self, alpha: float, scores: Array, *context: Any) -> Array:
        groups, weights, noise = context
        if noise is not None or (weights is not None and not self.ordered):
            return super().exceeds(alpha, scores, *context)
        strata = self._strata(scores, groups)
        if weights is not None:
            return scores <= self.reference.threshold(alpha, strata, weights)
        thresholds = self._every_threshold(alpha)
        return scores <= (thresholds if groups is None else gather(thresholds, strata))

    def warn_if_vacuous(self, alpha: float, size: int | None, *context: Any) -> None:
        calibration = self.calibration
        if not calibration.smooth and not is_traced(self.reference.knots):
            classes = calibration.scorer.classes if calibration.by_class else None
            calibration.warn_if_vacuous(alpha, context[0], classes)

    def _strata(self, scores: Array, groups: Array | None) -> Array | None:
        return groups if self.ordered else class_strata(scores, groups)

    def _every_threshold(self, alpha: float) -> Array:
        thresholds = self._thresholds.get(alpha)
        if thresholds is None:
            strata = like(np.arange(len(self.reference.starts) - 1), self.reference.knots)
            thresholds = self.reference.threshold(alpha, strata)
            if len(self._thresholds) < _KEPT_LEVELS and not is_traced(thresholds):
                self._thresholds[alpha] = thresholds
        return thresholds
