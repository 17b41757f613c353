"""Calibration across folds, in which every row both trains and calibrates."""
