"""Imprecise probability. Leading axes are a batch, and the last axis is the outcomes."""

from plausibly.credal.base import CredalSet
from plausibly.credal.possibility import Possibility

__all__ = ["CredalSet", "Possibility"]
