"""Several quantile regressors as one estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.validation import check_is_fitted

from plausibly._inputs.errors import InputError, Option
from plausibly.estimators.outputs import Member, is_fitted
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.training import fit_router, fitted_copy, parameters_by_model
from plausibly.scores.real_quantiles import Quantiles


@dataclass(eq=False, repr=False)
class QuantilePair(MetaEstimatorMixin, BaseEstimator):
    """Predicts a low and a high quantile, for `ConformalRegressor` with the "quantile" score.

    With a ``median`` too, that is the point prediction, and not the middle of the pair. Models that
    are fitted already need no `fit`.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> low, high = (DummyRegressor(strategy="quantile", quantile=q) for q in (0.25, 0.75))
    >>> QuantilePair(low, high).fit(np.zeros((5, 1)), np.arange(5)).predict([[0]])
    array([[1., 3.]])
    """

    low: Model
    high: Model
    median: Model | None = None

    def fit(self, X: Rows, y: Rows, groups: Rows | None = None, **fit_params: object) -> Self:
        """Train a copy of each regressor. ``groups`` go to those that split by them."""
        parameters = parameters_by_model(self, self._models(), fit_params, groups)
        for name, model in self._models().items():
            setattr(self, f"{name}_", fitted_copy(model, X, y, parameters[name]))
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """Return the predictions along a last axis, from low to high."""
        check_is_fitted(self)
        return _stacked(
            [getattr(self, f"{name}_", given) for name, given in self._models().items()], X
        )

    def _models(self) -> dict[str, Model]:
        models = {"low": self.low, "median": self.median, "high": self.high}
        return {name: model for name, model in models.items() if model is not None}

    def get_metadata_routing(self) -> MetadataRouter:
        """Route to each regressor's ``fit`` whatever it requests."""
        return fit_router(self, self._models())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "low_") or all(map(is_fitted, self._models().values()))


@dataclass(eq=False, repr=False)
class QuantileLevels(MetaEstimatorMixin, BaseEstimator):
    """Trains a copy of one quantile regressor for each of three or more ``levels``.

    Parameters
    ----------
    parameter
        The estimator's name for its level: "alpha" in LightGBM, or "step__quantile" in a pipeline.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> model = QuantileLevels(DummyRegressor(strategy="quantile"), (0.25, 0.5, 0.75))
    >>> model.fit(np.zeros((5, 1)), np.arange(5)).predict([[0]])
    array([[1., 2., 3.]])
    """

    estimator: Model
    levels: Sequence[float] = (0.05, 0.5, 0.95)
    parameter: str = "quantile"

    def fit(self, X: Rows, y: Rows, groups: Rows | None = None, **fit_params: object) -> Self:
        """Train the copies. ``groups`` go to an estimator that splits by them."""
        template = clone(self.estimator)
        # Boosting libraries accept any name, and would train the same model for every level.
        known = self.parameter in template.get_params() or self.parameter.endswith("alpha")
        if not known:
            remedy = " is no parameter of the estimator. Pass its name for the level of a quantile."
            raise InputError(Option("parameter", self.parameter), remedy)
        given = parameters_by_model(self, {"estimator": template}, fit_params, groups)["estimator"]
        self.estimators_ = [
            fitted_copy(template.set_params(**{self.parameter: level}), X, y, given)
            for level in Quantiles(tuple(self.levels)).levels
        ]
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """Return the predictions along a last axis, in the order of the levels."""
        check_is_fitted(self)
        return _stacked(self.estimators_, X)

    def get_metadata_routing(self) -> MetadataRouter:
        """Route to the estimator's ``fit`` whatever it requests."""
        return fit_router(self, {"estimator": self.estimator})


def _stacked(models: Sequence[Model], X: Rows) -> np.ndarray:
    return np.stack([Member(model).predict(X) for model in models], axis=-1)


def score_of_levels(model: object, count: int) -> Quantiles:
    """Return the score for this many quantiles, at the levels that the model's parameters name."""
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    for name, value in parameters.items():
        if name.split("__")[-1] in ("levels", "quantile_alpha") and np.shape(value) == (count,):
            return Quantiles(tuple(value))
    return Quantiles.evenly(count)
