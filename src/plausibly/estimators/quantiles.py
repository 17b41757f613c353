"""Two quantile regressors as one estimator."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from plausibly.estimators.outputs import Member, is_fitted
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.training import fit_router, fitted_copy, parameters_by_model


@dataclass(eq=False, repr=False)
class QuantilePair(MetaEstimatorMixin, BaseEstimator):
    """Predicts a low and a high quantile, for `ConformalRegressor` with the "quantile" score.

    A pair of models that are fitted already needs no `fit`.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> low, high = (DummyRegressor(strategy="quantile", quantile=q) for q in (0.25, 0.75))
    >>> QuantilePair(low, high).fit(np.zeros((5, 1)), np.arange(5)).predict([[0]])
    array([[1., 3.]])
    """

    low: Model
    high: Model

    def fit(self, X: Rows, y: Rows, groups: Rows | None = None, **fit_params: object) -> Self:
        """Train a copy of each regressor. ``groups`` go to those that split by them."""
        models = {"low": self.low, "high": self.high}
        parameters = parameters_by_model(self, models, fit_params, groups)
        self.low_, self.high_ = [fitted_copy(models[end], X, y, parameters[end]) for end in models]
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """Return the two predictions along a last axis."""
        check_is_fitted(self)
        models = (self.low_, self.high_) if hasattr(self, "low_") else (self.low, self.high)
        return np.stack([Member(model).predict(X) for model in models], axis=-1)

    def get_metadata_routing(self) -> MetadataRouter:
        """Route to each regressor's ``fit`` whatever it requests."""
        return fit_router(self, {"low": self.low, "high": self.high})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "low_") or (is_fitted(self.low) and is_fitted(self.high))
