"""XGBoost takes only the labels 0 to k - 1, which rows that lack a class do not have."""

import sys
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from plausibly.estimators.folds import take_rows
from plausibly.estimators.protocols import Model, Rows


def needs_renumbering(model: Model, y: Rows) -> bool:
    """Whether the model is or holds an XGBoost classifier that would refuse these labels.

    Other models keep their labels, since options such as ``class_weight`` name them.
    """
    if not (boosters := _boosters_in(model)):
        return False
    classes = np.unique(np.asarray(y)).tolist()
    too_few = len(classes) <= 2 and any(map(_is_multiclass, boosters))
    return too_few or classes != list(range(len(classes)))


def _boosters_in(model: Model) -> list[BaseEstimator]:
    xgboost = sys.modules.get("xgboost")
    if xgboost is None or not isinstance(model, BaseEstimator):
        return []
    parts = [model, *model.get_params().values()]
    return [part for part in parts if isinstance(part, xgboost.XGBClassifier)]


def _is_multiclass(booster: BaseEstimator) -> bool:
    return str(booster.objective).startswith("multi:")


class Renumbered(ClassifierMixin, BaseEstimator):
    """A classifier that is trained, in place, on the positions of its labels among `classes_`."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(self, X: Rows, y: Rows, **fit_params: Any) -> Self:
        """Train the estimator. An ``eval_set`` keeps its rows of the classes that y has."""
        self.classes_, codes = np.unique(np.ravel(np.asarray(y)), return_inverse=True)
        for booster in filter(_is_multiclass, _boosters_in(self.estimator)):
            booster.set_params(num_class=max(len(self.classes_), 2))  # It infers only 3 or more.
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
