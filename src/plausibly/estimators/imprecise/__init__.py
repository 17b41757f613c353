"""Models that learn a set of answers from their training data, with no calibration."""
