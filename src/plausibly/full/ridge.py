"""Ridge regression, and its simplest case, the mean."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.libraries import Array, home_of
from plausibly._inputs.errors import InputError
from plausibly._inputs.parameters import check_choice, check_positive
from plausibly.full.features import FeatureReader, as_doubles, read_targets
from plausibly.full.least_squares import residuals_and_complements, whiten
from plausibly.full.roots import WEIGHTS, Residuals
from plausibly.full.screening import RidgeFunctions
from plausibly.full.ties import magnitude
from plausibly.prediction.real import RealPrediction


class Ridge(RegressorMixin, BaseEstimator):
    """Exact full conformal ridge regression, with no grid and no refit.

    The score is the absolute residual of the ridge fit to all n + 1 rows. If they are exchangeable,
    the region at alpha misses at most that share of targets. It runs in NumPy and returns the
    caller's kind of array.

    Parameters
    ----------
    penalty
        The factor of the squared coefficients. It and any scaling of the features must not be
        fitted on the training rows.
    residual
        With C one minus a row's leverage, its residual is divided by ``sqrt(C)`` ("studentized":
        always one interval), by C ("deleted": that of the fit without the row) or by nothing
        ("in_sample"). The last two can give several intervals, or unbounded ones.
    fit_intercept
        Whether to fit an intercept, which is not penalised.

    Attributes
    ----------
    coef_, intercept_
        The fit to the training rows.

    Examples
    --------
    >>> model = Ridge(fit_intercept=False).fit([[1], [2], [3]], [1, 3, 2])
    >>> model.predict_credal([[2]]).region(0.25)
    Region([-0.4545, 3.558])
    """

    def __init__(
        self, penalty: float = 1.0, *, residual: str = "studentized", fit_intercept: bool = True
    ) -> None:
        self.penalty = penalty
        self.residual = residual
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from every row."""
        penalty = check_positive(self.penalty, "penalty", or_zero=True)
        kind = check_choice(self.residual, "residual", WEIGHTS)
        reader, features = FeatureReader.fit(X)
        (n, width), ones = features.shape, int(bool(self.fit_intercept))
        targets = read_targets(y, n)
        if width + ones == 0:
            raise InputError("X has no features. Pass some, or fit an intercept.")
        origin, level = ones * features.mean(axis=0), ones * targets.mean()
        features -= origin
        targets -= level
        # With more features than rows, only the span of the rows matters.
        span = np.linalg.qr(features.T)[0] if width > n and penalty else None
        features = features if span is None else features @ span
        pulls = np.repeat([0, np.sqrt(penalty)], [ones, features.shape[1]])
        design = np.hstack([np.ones((n, ones)), features])
        orthogonal, inverse, tolerance = whiten(design, pulls, "Raise the penalty")

        slack = tolerance * magnitude(targets, level)
        self._residuals = Residuals(
            kind, *residuals_and_complements(orthogonal, targets), slack, tolerance
        )
        self._basis = np.ascontiguousarray(orthogonal[:n])
        self._lengths = np.linalg.norm(self._basis, axis=1)
        self._whitening, self._offset = inverse[ones:].T.copy(), inverse[:ones].sum(axis=0)
        self._reader, self._origin, self._span, self._penalty = reader, origin, span, penalty
        weights = inverse @ (targets @ self._basis)
        self._level = level + weights[:ones].sum()
        self.coef_ = weights[ones:] if span is None else span @ weights[ones:]
        self.n_features_in_ = width
        self.intercept_ = float(self._level - origin @ self.coef_)
        return self

    def _centered(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._reader(X) - self._origin

    def predict(self, X: Any) -> Array:
        """Return the ridge prediction, at which p is 1."""
        return home_of(X).put(np.vecdot(self._centered(X), self.coef_) + self._level)

    def predict_credal(self, X: Any) -> RealPrediction:
        """Return the p-value function, regions and credal set of each row."""
        return RealPrediction(self._functions(self._centered(X)), home_of(X))

    def _functions(self, features: np.ndarray) -> RidgeFunctions:
        residuals, leverage = self._residuals, 0.0
        point = np.vecdot(features, self.coef_) + self._level
        terms = np.vecdot(np.abs(features), np.abs(self.coef_))
        if self._span is not None:
            within = np.vecmat(features, self._span)
            beyond = features - np.matvec(self._span, within)
            features, leverage = within, np.vecdot(beyond, beyond) / self._penalty
        whitened = np.matvec(self._whitening, features) + self._offset
        return RidgeFunctions(
            point=point,
            padding=residuals.slack + residuals.tolerance * terms,
            features=whitened,
            residuals=residuals,
            size=len(self._basis),
            base=1,
            leverage=leverage + np.vecdot(whitened, whitened),
            basis=self._basis,
            lengths=self._lengths,
        )


class Mean(RegressorMixin, BaseEstimator):
    """Exact full conformal prediction of the next number, by ``|y - mean of the others|``.

    If the numbers are exchangeable, the region at alpha misses the next with at most that chance.
    For vectors, use `Prototype`.

    Examples
    --------
    >>> prediction = Mean().fit([0.3, 0.4, 0.6, 0.7]).predict_credal()
    >>> prediction.region(0.2)
    Region([0.1667, 0.8333])
    >>> prediction.p_value([[0, 0.35, 0.5, 1]])
    array([[0.2, 0.8, 1. , 0.2]])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from ``fit(values)``, or from ``fit(X, y)`` with X ignored."""
        values = X if y is None else y
        targets = np.atleast_1d(as_doubles(values, "y"))
        self._home = home_of(values)
        self._ridge = Ridge().fit(np.empty((len(targets), 0)), targets)
        self.mean_ = self._ridge.intercept_
        return self

    def predict(self, X: Any = None) -> Array:
        """Return the mean, once or for each row of X."""
        return self.predict_credal(X).point

    def predict_credal(self, X: Any = None) -> RealPrediction:
        """Return the prediction of the next number, once or for each row of X."""
        check_is_fitted(self)
        rows, home = (1, self._home) if X is None else (len(X), home_of(X))
        return RealPrediction(self._ridge._functions(np.empty((rows, 0))), home)
