"""Two quantile regressors as one estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils.validation import check_is_fitted

from plausibly.estimators.folds import addressed


class QuantilePair(MetaEstimatorMixin, BaseEstimator):
    """Predicts a low and a high quantile, for `ConformalRegressor` with the "quantile" score.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> low, high = (DummyRegressor(strategy="quantile", quantile=q) for q in (0.25, 0.75))
    >>> QuantilePair(low, high).fit(np.zeros((5, 1)), np.arange(5)).predict([[0]])
    array([[1., 3.]])
    """

    def __init__(self, low: Any, high: Any) -> None:
        self.low = low
        self.high = high

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """Train a copy of each regressor."""
        self.low_, self.high_ = (
            clone(model).fit(X, y, **addressed(fit_params, model))
            for model in (self.low, self.high)
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the two predictions along a last axis."""
        check_is_fitted(self)
        return np.stack([self.low_.predict(X), self.high_.predict(X)], axis=-1)
