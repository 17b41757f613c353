"""Boosters on rows that lack a class.

XGBoost takes only the labels 0 to k - 1. It and LightGBM infer only three or more classes.
"""

import sys
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from plausibly.estimators.folds import take_rows
from plausibly.estimators.protocols import Model, Rows


def ready_for(model: Model, y: Rows) -> Model:
    """Return an unfitted model, changed or wrapped if a booster in it would refuse these labels.

    Only XGBoost's are renumbered, since options such as LightGBM's ``class_weight`` name them.
    """
    xgboost = _parts(model, "xgboost", "XGBClassifier")
    lightgbm = _parts(model, "lightgbm", "LGBMClassifier")
    if not (xgboost or lightgbm):
        return model
    classes = np.unique(np.asarray(y)).tolist()
    for booster in filter(_is_multiclass, lightgbm if len(classes) <= 2 else []):
        booster.set_params(num_class=booster.get_params().get("num_class") or 2)
    too_few = len(classes) <= 2 and any(map(_is_multiclass, xgboost))
    has_gaps = classes != list(range(len(classes)))
    return Renumbered(model) if xgboost and (too_few or has_gaps) else model


def _parts(model: Model, library: str, kind: str) -> list[BaseEstimator]:
    """Return the model and the models within it that are of a library's class."""
    if library not in sys.modules or not isinstance(model, BaseEstimator):
        return []
    parts = [model, *model.get_params().values()]
    return [part for part in parts if isinstance(part, getattr(sys.modules[library], kind))]


def _is_multiclass(booster: BaseEstimator) -> bool:
    return str(booster.objective).startswith(("multi", "softmax", "ova", "ovr"))


class Renumbered(ClassifierMixin, BaseEstimator):
    """A classifier that is trained, in place, on the positions of its labels among `classes_`."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, X: Rows, y: Rows, **fit_params: Any) -> Self:
        """Train the estimator. An ``eval_set`` keeps its rows of the classes that y has."""
        self.classes_, codes = np.unique(np.ravel(np.asarray(y)), return_inverse=True)
        for booster in filter(_is_multiclass, _parts(self.estimator, "xgboost", "XGBClassifier")):
            booster.set_params(num_class=max(len(self.classes_), 2))
        for name, pairs in fit_params.items():
            if name.rpartition("__")[2] == "eval_set" and pairs is not None:
                fit_params[name] = [self._renumbered(*pair) for pair in pairs]
        self.estimator.fit(X, codes, **fit_params)
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """Return the most probable of the labels that y had."""
        return self.classes_[self.predict_proba(X)[:, : len(self.classes_)].argmax(axis=1)]

    def predict_proba(self, X: Rows) -> np.ndarray:
        """Return the estimator's probabilities."""
        return self.estimator.predict_proba(X)

    def _renumbered(self, X: Rows, y: Rows) -> tuple[Rows, np.ndarray]:
        labels = np.ravel(np.asarray(y))
        known = np.flatnonzero(np.isin(labels, self.classes_))
        return take_rows(X, known), np.searchsorted(self.classes_, labels[known])
