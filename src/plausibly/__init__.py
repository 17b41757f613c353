"""Conformal prediction, and the credal sets behind it.

Every name is imported on first use, so that a program pays only for the parts that it touches.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plausibly import (
        bayes,
        credal,
        estimators,
        evaluate,
        federated,
        full,
        laws,
        plot,
        scores,
        soft,
    )
    from plausibly._arrays.pytrees import register_pytrees
    from plausibly._inputs.errors import InputError, PlausiblyWarning
    from plausibly._inputs.names import UNSEEN
    from plausibly.estimators import ConformalClassifier, ConformalRegressor
    from plausibly.prediction.classes import ClassPrediction
    from plausibly.prediction.real import RealPrediction
    from plausibly.prediction.region import Region
    from plausibly.split.calibrate import calibrate, calibrate_batches
    from plausibly.split.classification import ClassCalibration
    from plausibly.split.loading import load
    from plausibly.split.regression import RealCalibration, calibrate_regression

__version__ = "0.1.0"

__all__ = [
    "UNSEEN",
    "ClassCalibration",
    "ClassPrediction",
    "ConformalClassifier",
    "ConformalRegressor",
    "InputError",
    "PlausiblyWarning",
    "RealCalibration",
    "RealPrediction",
    "Region",
    "bayes",
    "calibrate",
    "calibrate_batches",
    "calibrate_regression",
    "credal",
    "estimators",
    "evaluate",
    "federated",
    "full",
    "laws",
    "load",
    "plot",
    "register_pytrees",
    "scores",
    "soft",
]

_MODULES = {
    "ClassCalibration": "split.classification",
    "ClassPrediction": "prediction.classes",
    "ConformalClassifier": "estimators",
    "ConformalRegressor": "estimators",
    "InputError": "_inputs.errors",
    "PlausiblyWarning": "_inputs.errors",
    "RealCalibration": "split.regression",
    "RealPrediction": "prediction.real",
    "UNSEEN": "_inputs.names",
    "Region": "prediction.region",
    "calibrate": "split.calibrate",
    "calibrate_batches": "split.calibrate",
    "calibrate_regression": "split.regression",
    "load": "split.loading",
    "register_pytrees": "_arrays.pytrees",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'plausibly' has no attribute {name!r}")
    module = import_module(f"plausibly.{_MODULES.get(name, name)}")
    value = globals()[name] = getattr(module, name) if name in _MODULES else module
    return value


def __dir__() -> list[str]:
    return __all__
