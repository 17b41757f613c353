"""Nonconformity scores: the higher the score, the stranger the outcome."""

from plausibly.scores.adaptive import APS, RAPS, SAPS
from plausibly.scores.base import Precomputed, Score
from plausibly.scores.probability import LAC, Margin
from plausibly.scores.real import Absolute, Quantile, RealScore, Signed

__all__ = [
    "APS",
    "LAC",
    "RAPS",
    "SAPS",
    "Absolute",
    "Margin",
    "Precomputed",
    "Quantile",
    "RealScore",
    "Score",
    "Signed",
]
