"""The saved form of calibrated probabilities, alone or beside sets."""

from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta

from plausibly._saved.schema import Names, Precision, Schema, Size, require_sound
from plausibly.prediction.acceptance import Acceptance
from plausibly.probabilities.calibration import ProbabilityCalibration
from plausibly.probabilities.confusions import Confusions
from plausibly.probabilities.error_ranking import Ranking
from plausibly.probabilities.likeness import Profiles
from plausibly.probabilities.logistic import Logistic
from plausibly.probabilities.steps import Steps
from plausibly.probabilities.tempering import Tempering
from plausibly.probabilities.with_sets import CalibrationWithProbabilities
from plausibly.scores.probability import LAC
from plausibly.split.saving import SavedAcceptance, SavedClassCalibration, SavedClassScorer


class SavedSteps(Schema):
    knots: np.ndarray
    starts: np.ndarray
    pairs: np.ndarray

    def restore(self, groups: int, most: float) -> Steps:
        """Return the steps, once sure of what the kernels assume."""
        knots, starts = self.knots.astype(np.float64).ravel(), self.starts.astype(np.intp).ravel()
        pairs = self.pairs.astype(np.float64).reshape(len(knots), 2)
        require_sound(
            np.array_equal(starts, [0, *np.flatnonzero(knots == np.inf) + 1]),
            (len(starts), starts[-1]) == (groups + 1, len(knots)),
            ((knots[:-1] < knots[1:]) | (knots[:-1] == np.inf)).all(),
            ((pairs >= 0) & (pairs <= most)).all(),
        )
        return Steps(knots, starts, pairs)


class SavedLogistic(Schema):
    center: np.ndarray
    scale: np.ndarray
    intercept: float
    weights: np.ndarray
    keys: np.ndarray
    effects: np.ndarray

    def restore(self, features: int) -> Logistic:
        """Return the fit, which must be for this many dense features."""
        require_sound(
            self.center.shape == self.scale.shape == (features,) and (self.scale > 0).all(),
            self.weights.shape == (features + max(0, features - 2),),
            self.effects.shape == (len(self.keys),) and self.keys[-1] == np.iinfo(np.int64).max,
            *(np.isfinite(values).all() for values in self.fields().values()),
        )
        return Logistic(**self.fields())


class SavedProfiles(Schema):
    means: np.ndarray
    counts: np.ndarray


class SavedConfusions(Schema):
    trust: Annotated[float, Meta(ge=0, le=1)]
    table: np.ndarray


class SavedProbabilities(Schema):
    scorer: SavedClassScorer
    floor: Annotated[float, Meta(lt=0)]
    inverse_temperature: Annotated[float, Meta(gt=0)]
    logistic: SavedLogistic | None
    profiles: SavedProfiles | None
    confusions: SavedConfusions | None
    steps: SavedSteps
    bins: SavedSteps
    size: Size
    precision: Precision
    group_names: Names | None
    candidates: np.ndarray
    landmarks: np.ndarray
    acceptance: SavedAcceptance | None
    provenance: dict[str, Any]

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        ranking = value.ranking
        return super().of(
            value,
            scorer=SavedClassScorer.of(value.scorer),
            floor=ranking.tempering.floor,
            inverse_temperature=ranking.tempering.inverse_temperature,
            logistic=ranking.logistic and SavedLogistic.of(ranking.logistic),
            profiles=ranking.profiles and SavedProfiles.of(ranking.profiles),
            confusions=ranking.confusions and SavedConfusions.of(ranking.confusions),
            steps=SavedSteps.of(value.steps),
            bins=SavedSteps.of(value.bins),
            acceptance=value.acceptance and SavedAcceptance.of(value.acceptance),
        )

    def restore(self, own_score: object) -> ProbabilityCalibration:
        """Return the calibration."""
        scorer = self.scorer.restore(own_score)
        width, groups = len(scorer.classes), len(self.group_names or ()) + 1
        profiles = None if self.profiles is None else Profiles(**self.profiles.fields())
        confusions = None if self.confusions is None else Confusions(**self.confusions.fields())
        rule = None if self.acceptance is None else Acceptance(**self.acceptance.fields())
        features = 1 if width == 2 else 3 if profiles is None else 4
        require_sound(
            scorer.score == LAC(),
            width < 3 or (confusions and confusions.table.shape in [(width, width), (width, 1)]),
            profiles is None or profiles.means.shape == (width, width),
        )
        tempering = Tempering(scorer.logits, self.floor, self.inverse_temperature)
        logistic = None if self.logistic is None else self.logistic.restore(features)
        return ProbabilityCalibration(
            scorer=scorer,
            ranking=Ranking(tempering, logistic, profiles, confusions),
            steps=self.steps.restore(groups, 1),
            bins=self.bins.restore(groups, self.size + 1),
            size=self.size,
            precision=self.precision,
            group_names=self.group_names,
            candidates=self.candidates,
            landmarks=self.landmarks,
            acceptance=rule,
            provenance=self.provenance,
        )


class SavedWithProbabilities(Schema):
    """Each part is the header of its own kind of file, with its own version."""

    sets: dict[str, Any]
    probabilities: dict[str, Any]

    @classmethod
    def of(cls, value: Any, **others: Any) -> Self:
        parts = SavedClassCalibration.of(value), SavedProbabilities.of(value.probabilities)
        sets, probabilities = ({"version": part.version()} | part.fields() for part in parts)
        return cls(sets=sets, probabilities=probabilities)

    def restore(self, own_score: object) -> CalibrationWithProbabilities:
        """Return the calibration, given the user's own score if its sets had one."""
        sets = SavedClassCalibration.read(self.sets).restore(own_score)
        probabilities = SavedProbabilities.read(self.probabilities).restore(None)
        require_sound(sets.scorer.classes == probabilities.scorer.classes)
        return CalibrationWithProbabilities.of(sets, probabilities)
