"""Imprecision where the levels of a contour can only be sampled."""

from typing import NamedTuple

from plausibly._arrays.libraries import NUMPY, Array
from plausibly.full.search import SearchedFunctions
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.real import RealPrediction


class ImprecisionBounds(NamedTuple):
    """For each row, numbers that ``mmi_tv`` and ``mmi_pi`` are known to reach."""

    tv: Array
    pi: Array


def mmi_lower_bounds(prediction: ClassPrediction | RealPrediction) -> ImprecisionBounds:
    """Return the imprecision of the levels of p that a search finds, which others could only raise.

    It serves `Refit` and `plausibly.bayes.Conformal` where their ``mmi_tv`` and ``mmi_pi`` cannot
    be known. Elsewhere it equals those.

    >>> from sklearn.dummy import DummyRegressor
    >>> model = plausibly.full.Refit(DummyRegressor()).fit([[0]] * 4, [1, 1, 4, 4])
    >>> mmi_lower_bounds(model.predict_credal([[0]])).pi
    array([0.32])
    """
    if isinstance(prediction, ClassPrediction) or not isinstance(
        functions := prediction.functions, SearchedFunctions
    ):
        return ImprecisionBounds(prediction.mmi_tv, prediction.mmi_pi)
    bounds = functions.least_imprecision().T.reshape(2, *prediction.shape)
    return ImprecisionBounds(*map((prediction.home or NUMPY).put, bounds))
