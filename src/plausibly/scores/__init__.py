"""Nonconformity scores for classification: the higher the score, the stranger the class."""

from plausibly.scores.adaptive import APS, RAPS, SAPS
from plausibly.scores.base import Precomputed, Score
from plausibly.scores.probability import LAC, Margin

__all__ = ["APS", "LAC", "RAPS", "SAPS", "Margin", "Precomputed", "Score"]
