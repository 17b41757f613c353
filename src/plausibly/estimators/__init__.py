"""Conformal prediction around any scikit-learn estimator, active learning, and credal learners."""

from plausibly.estimators.active.learner import ActiveLearner
from plausibly.estimators.active.simulation import LearningCurve, simulate_labelling
from plausibly.estimators.classifier import ConformalClassifier
from plausibly.estimators.imprecise.domains import ImpreciseLinear, ImpreciseLogistic
from plausibly.estimators.imprecise.naive import NaiveCredal
from plausibly.estimators.imprecise.relative_likelihood import RelativeLikelihood, likely_members
from plausibly.estimators.quantiles import QuantileLevels, QuantilePair
from plausibly.estimators.regressor import ConformalRegressor
from plausibly.estimators.venn_abers import VennAbersClassifier

__all__ = [
    "ActiveLearner",
    "ConformalClassifier",
    "ConformalRegressor",
    "ImpreciseLinear",
    "ImpreciseLogistic",
    "LearningCurve",
    "NaiveCredal",
    "QuantileLevels",
    "QuantilePair",
    "RelativeLikelihood",
    "VennAbersClassifier",
    "likely_members",
    "simulate_labelling",
]
