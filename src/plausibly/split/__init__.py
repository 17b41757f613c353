"""Split conformal prediction: calibrate a fitted model on rows that it has not seen."""

from plausibly.prediction.acceptance import Acceptance

__all__ = ["Acceptance"]
