"""Split conformal prediction: calibrate a fitted model on rows that it has not seen."""
