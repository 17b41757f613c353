"""Which calibration rows stand behind each test row."""

from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly.evaluate.noise import Noise
from plausibly.evaluate.outcomes import is_regression
from plausibly.split.calibration import Calibration


def calibration_of(prediction: Any) -> Calibration | None:
    """Return the split calibration that made a prediction, if one did."""
    source = prediction.functions if is_regression(prediction) else prediction.transducer
    return getattr(source, "calibration", None)


def _group_codes(prediction: Any) -> np.ndarray | None:
    """Return each row's position among the groups of the prediction's own calibration."""
    codes = prediction.functions.groups if is_regression(prediction) else prediction.inputs[1]
    return (
        None if codes is None else to_numpy(codes).reshape(prod(prediction.shape)).astype(np.intp)
    )


def noise_of(
    prediction: Any, truth: np.ndarray, calibration: Any, calibration_size: int | None
) -> Noise:
    """Return the sampling noise of a prediction's rows, given the result of `read_truth`."""
    if calibration_size is not None:
        if calibration is not None:
            raise InputError("Pass calibration or calibration_size, not both.")
        return Noise.of_size(calibration_size)
    own = calibration_of(prediction)
    calibration = own if calibration is None else calibration
    if calibration is None:
        return Noise.of_size(prediction.calibration_size)
    if not isinstance(calibration, Calibration):
        raise InputError(
            f"calibration is a {type(calibration).__name__}. Pass the result of calibrate or "
            "calibrate_regression, or else the number of rows as calibration_size."
        )
    calibration = own or calibration
    sizes = calibration.effective_sizes.astype(np.float64)
    strata = truth.reshape(-1) if sizes.shape[1] > 1 else None
    if own is not None and (groups := _group_codes(prediction)) is not None:
        strata = groups if strata is None else groups * sizes.shape[1] + strata
    else:
        sizes = sizes.sum(axis=0)
    ranked = calibration.reference.mass is None and not getattr(calibration, "smooth", False)
    sides = getattr(calibration, "sides", 1)
    count_noise = calibration.provenance.get("count_noise", 0.0)
    return Noise(sizes.reshape(-1), strata, calibration.size, ranked, sides, count_noise)
