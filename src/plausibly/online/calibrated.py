"""What trackers and monitors take over from a calibration."""

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly.split.calibration import Calibration


def calibration_scores(calibration: Calibration) -> np.ndarray:
    """Return the score of each row, whatever its group or class; of two tails, the right one's."""
    if not isinstance(calibration, Calibration):
        raise InputError(
            Option("calibration"),
            f" is a {type(calibration).__name__}. Pass what plausibly.calibrate or "
            "calibrate_regression returns, or the calibration_ of an estimator without cv.",
        )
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
