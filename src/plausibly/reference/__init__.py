"""Calibration scores with their strata and weights: ranks, thresholds and p-values."""
