"""What trackers and monitors take over from a calibration."""

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly.split.classification import ClassCalibration
from plausibly.split.regression import RealCalibration


def as_calibration(calibration: object) -> ClassCalibration | RealCalibration:
    """Refuse anything but a calibration of one model's sets or intervals."""
    if not isinstance(calibration, ClassCalibration | RealCalibration):
        raise InputError(
            f"A {type(calibration).__name__} is no calibration of one model's sets or intervals. "
            "Pass what calibrate or calibrate_regression gives, or the calibration_ of an "
            "estimator without cv."
        )
    return calibration


def calibration_scores(given: object) -> np.ndarray:
    """Return the score of each row, whatever its group or class; of two tails, the right one's."""
    calibration = as_calibration(given)
    reference = calibration.reference
    if reference.mass is not None:
        made = "has weights" if calibration.weighted else "was merged from summaries"
        raise InputError(
            f"This calibration {made}, so its scores are no sample of new ones. Calibrate on rows "
            "like those to come."
        )
    wanted = np.ones(len(reference.knots), bool)
    wanted[reference.starts[1:] - 1] = False
    if reference.part_names is None:
        wanted &= reference.stratum_of_knot % reference.parts == reference.parts - 1
    return to_numpy(reference.knots)[wanted]
