"""Calibration scores with their strata and weights: ranks, thresholds and p-values."""

from plausibly.reference.ranks import Reference

__all__ = ["Reference"]
