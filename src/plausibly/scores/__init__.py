"""Nonconformity scores: the higher the score, the stranger the outcome."""

from plausibly.scores.adaptive import APS, RAPS, SAPS
from plausibly.scores.base import Precomputed, Score
from plausibly.scores.probability import LAC, Margin, PriorAdjusted
from plausibly.scores.real import Absolute, Deviation, Quantile, RealScore, Signed
from plausibly.scores.real_quantiles import Quantiles

__all__ = [
    "APS",
    "LAC",
    "RAPS",
    "SAPS",
    "Absolute",
    "Deviation",
    "Margin",
    "Precomputed",
    "PriorAdjusted",
    "Quantile",
    "Quantiles",
    "RealScore",
    "Score",
    "Signed",
]
