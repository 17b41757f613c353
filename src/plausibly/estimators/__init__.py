"""Conformal prediction around any scikit-learn estimator, and active learning."""

from plausibly.estimators.classifier import ConformalClassifier
from plausibly.estimators.quantiles import QuantilePair
from plausibly.estimators.regressor import ConformalRegressor

__all__ = ["ConformalClassifier", "ConformalRegressor", "QuantilePair"]
