"""Conformal sets and calibrated probabilities, from one calibration and one file."""

from dataclasses import dataclass, fields, replace
from typing import Any, NoReturn, Self

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.dask_collections import gathered, is_dask
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.types import Backend, Data, FilePath, Names
from plausibly._saved import archive
from plausibly.prediction.classes import ClassPrediction
from plausibly.probabilities.calibration import ProbabilityCalibration
from plausibly.probabilities.estimate import ProbabilityEstimate
from plausibly.scores.base import Precomputed
from plausibly.scores.probability import LAC
from plausibly.split.classification import ClassCalibration


def with_probabilities(
    calibration: ClassCalibration,
    probs: Data,
    labels: Names,
    *,
    groups: Names | None = None,
    exact: bool = False,
) -> "CalibrationWithProbabilities":
    """Return a calibration of sets whose predictions carry calibrated probabilities too.

    The sets do not change, so the rows may be those that they were calibrated on. The outputs are
    read in the same way, and the rest is `plausibly.calibrate_probabilities`. A threshold for
    abstaining is dropped, since it belongs to the former ``uncertainty``.

    >>> probs, labels = [0.9] * 50 + [0.2] * 50, [1] * 35 + [0] * 60 + [1] * 5
    >>> calibration = with_probabilities(plausibly.calibrate(probs, labels), probs, labels)
    >>> prediction = calibration.predict([0.9])
    >>> prediction.sets(0.1), prediction.estimate.confidence.round(2)
    ([[0, 1]], array([0.69]))
    """
    if not isinstance(calibration, ClassCalibration):
        kind = type(calibration).__name__
        raise InputError(f"calibration is a {kind}. Pass the result of plausibly.calibrate.")
    if isinstance(calibration.score, Precomputed):
        raise InputError(
            "Probabilities are calibrated from probabilities or logits, and ",
            Option("score", "precomputed"),
            " has neither.",
        )
    if calibration.weighted:
        raise InputError(
            "Probabilities cannot be corrected for covariate shift by ",
            Option("weights"),
            ". Calibrate them on labelled rows of the new distribution.",
        )
    if (groups is None) != (calibration.group_names is None):
        raise InputError("Pass ", Option("groups"), " for both sets and probabilities, or neither.")
    scorer = replace(calibration.scorer, score=LAC(), untrained=(), untrained_probability=0.0)
    rows = gathered({"probs": probs, "labels": labels, "groups": groups})
    probabilities = ProbabilityCalibration.of(scorer, exact, **rows)
    return CalibrationWithProbabilities.of(replace(calibration, acceptance=None), probabilities)


def _fields(value: object, kind: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in fields(kind)}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PredictionWithProbabilities(ClassPrediction):
    """A `ClassPrediction` that takes its `label` and `uncertainty` from an ``estimate``.

    So abstention, the metrics and the report use the fitted ranking. Tables gain ``confidence`` and
    a probability for each class.
    """

    estimate: ProbabilityEstimate

    @property
    def uncertainty(self) -> Array:
        """The ``uncertainty`` of the estimate."""
        return self.estimate.uncertainty

    @property
    def _label_index(self) -> Array:
        return to_numpy(self.estimate.label_index)

    def _columns(self, region: Array, backend: Backend) -> dict[str, Any]:
        return super()._columns(region, backend) | self.estimate._chance_columns()

    def _take(self, rows: Any) -> Self:
        return replace(super()._take(rows), estimate=self.estimate._take(rows))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CalibrationWithProbabilities(ClassCalibration):
    """What `with_probabilities` returns: a `ClassCalibration` with ``probabilities`` beside it."""

    probabilities: ProbabilityCalibration

    @classmethod
    def of(cls, sets: ClassCalibration, probabilities: ProbabilityCalibration) -> Self:
        """Put together two calibrations of one model."""
        return cls(**_fields(sets, ClassCalibration), probabilities=probabilities)

    def predict(
        self, probs: Data, *, groups: Names | None = None, **options: Any
    ) -> PredictionWithProbabilities:
        """Return `ClassCalibration.predict`, with the ``estimate`` of the same rows."""
        sets: Any = super().predict(probs, groups=groups, **options)
        if is_dask(probs):  # Each of its blocks comes back here.
            return sets
        estimate = self.probabilities.predict(probs, groups=groups)
        estimate = replace(estimate, acceptance=self.acceptance)
        return PredictionWithProbabilities(**_fields(sets, ClassPrediction), estimate=estimate)

    def updated(self, *rows: object, **options: object) -> NoReturn:
        """Refuse: the probabilities were fitted to all the rows at once."""
        raise InputError(
            "Calibrated probabilities cannot take further rows. Update a calibration without them "
            "and add them again, or calibrate anew."
        )

    def save(self, path: FilePath) -> None:
        """Write both calibrations to one file, for `plausibly.load` and the commands."""
        archive.save(path, "classification with probabilities", self)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; with probabilities)"
