"""Conformal prediction around any scikit-learn estimator, and active learning."""

from plausibly.estimators.active.learner import ActiveLearner
from plausibly.estimators.active.simulation import LearningCurve, simulate_labelling
from plausibly.estimators.classifier import ConformalClassifier
from plausibly.estimators.quantiles import QuantileLevels, QuantilePair
from plausibly.estimators.regressor import ConformalRegressor
from plausibly.estimators.venn_abers import VennAbersClassifier

__all__ = [
    "ActiveLearner",
    "ConformalClassifier",
    "ConformalRegressor",
    "LearningCurve",
    "QuantileLevels",
    "QuantilePair",
    "VennAbersClassifier",
    "simulate_labelling",
]
