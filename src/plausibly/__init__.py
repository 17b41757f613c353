"""Conformal prediction, and the credal sets behind it."""

from plausibly._arrays.errors import InputError, PlausiblyWarning

__all__ = ["InputError", "PlausiblyWarning"]
