"""One prediction, number or verdict for each row, checked."""

from typing import Protocol

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.flags import as_flags
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import as_floats, require, require_shape
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import counting_among, labelled_rows
from plausibly.prediction.base import Prediction
from plausibly.prediction.basis import Basis
from plausibly.prediction.noise import Noise
from plausibly.probabilities.estimate import ProbabilityEstimate


class Calibrated(Protocol):
    """A calibration of any kind."""

    @property
    def basis(self) -> Basis: ...


def require_rows(values: np.ndarray) -> None:
    """Refuse to average over nothing."""
    if values.size == 0:
        raise InputError("There are no rows to evaluate. Pass at least one labelled row.")


def require_prediction(prediction: object) -> None:
    """Refuse anything but a prediction whose rows are in memory."""
    if isinstance(prediction, Prediction):
        return
    if isinstance(prediction, ProbabilityEstimate):
        raise InputError(
            "An estimate has probabilities and no sets. Pass it to evaluate.probability_summary, "
            "or for both, and a report, calibrate with plausibly.probabilities.with_probabilities."
        )
    if hasattr(prediction, "compute"):
        raise InputError(
            "prediction is deferred: its rows have not been read. "
            "Pass prediction.compute(), which reads them into memory."
        )
    raise InputError(
        f"prediction is a {type(prediction).__name__}. Pass the result of calibration.predict "
        "or predict_credal; for plain arrays there are set_coverage and interval_coverage, and "
        "for sets of several labels set_risk."
    )


def noise_of(
    prediction: Prediction, truth: Names, calibration: Calibrated | None, size: int | None
) -> Noise:
    """Return the sampling noise of a prediction's rows, on the basis that the user names if any."""
    if size is not None and calibration is not None:
        raise InputError("Pass calibration or calibration_size, not both.")
    if size is not None:
        return Basis.of(size).noise()
    if calibration is not None and not hasattr(calibration, "basis"):
        raise InputError(
            f"calibration is a {type(calibration).__name__}. Pass the result of calibrate or "
            "calibrate_regression, or else the number of rows as calibration_size."
        )
    return prediction.coverage_noise(truth, None if calibration is None else calibration.basis)


def ranked_rows(uncertainty: Data, correct: Data) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted uncertainties of all rows, and of the wrong ones.

    Rows with a masked verdict are left out. Two plain sorts are several times faster than one that
    carries the verdicts along.
    """
    require_same_order(index_of(uncertainty), "uncertainty", correct=correct)
    values = to_numpy(as_floats(uncertainty, "uncertainty"))
    correct, rows = labelled_rows(correct, values.shape)
    values = values if rows is None else values.ravel()[rows]
    with counting_among(rows):
        right = as_flags(correct, "correct")
        require(
            values == values, values, "uncertainty", "Every row needs a number to be ranked by."
        )
    require_shape(right, values.shape, "correct")
    require_rows(values)
    return np.sort(values, axis=None), np.sort(values[~right])
