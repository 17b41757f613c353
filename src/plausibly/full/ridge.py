"""Ridge regression, and its simplest case, the mean."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.libraries import Array, home_of
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_count
from plausibly._inputs.parameters import check_choice, check_positive
from plausibly.full.features import FeatureReader, as_doubles, read_targets
from plausibly.full.fitting import ScoredLearner
from plausibly.full.least_squares import LinearFit, residuals_and_complements
from plausibly.full.near_ties import RidgeFunctions
from plausibly.full.roots import WEIGHTS, ResidualKind, Residuals
from plausibly.full.ties import magnitude
from plausibly.prediction.real import RealPrediction


@dataclass(eq=False, repr=False)
class Ridge(ScoredLearner, RegressorMixin, BaseEstimator):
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

    penalty: float = 1.0
    _: KW_ONLY
    residual: ResidualKind = "studentized"
    fit_intercept: bool = True

    def _learn(self, X: Array, y: Array) -> None:
        penalty = check_positive(self.penalty, "penalty", or_zero=True)
        kind = check_choice(self.residual, "residual", WEIGHTS)
        reader, features = FeatureReader.fit(X)
        targets = read_targets(y, len(features))
        if not (reader.width or self.fit_intercept):
            raise InputError("X has no features. Pass some, or fit an intercept.")
        pulls = np.full(reader.width, np.sqrt(penalty))
        fit, basis = LinearFit.of(features, targets, pulls, self.fit_intercept, "Raise the penalty")
        targets -= fit.level
        slack = fit.tolerance * magnitude(targets, fit.level)
        values, complements = residuals_and_complements(basis, targets)
        self._residuals = Residuals(kind, values, complements, slack, fit.tolerance)
        self._reader, self._linear, self._basis = reader, fit, basis[: len(targets)].copy()
        self._lengths = np.linalg.norm(self._basis, axis=1)
        self.coef_, self.n_features_in_ = fit.coefficients, reader.width
        self.intercept_ = float(fit.level - fit.origin @ fit.coefficients)

    def _centered(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self._reader(X) - self._linear.origin

    def predict(self, X: ArrayLike) -> Array:
        """Return the ridge prediction, at which p is 1."""
        centered = self._centered(X)
        return home_of(X).put(self._linear.predict(centered))

    def predict_credal(self, X: ArrayLike) -> RealPrediction:
        """Return the p-value function, regions and credal set of each row."""
        return RealPrediction(self._functions(self._centered(X)), home=home_of(X)).indexed_like(X)

    def _functions(self, features: np.ndarray) -> RidgeFunctions:
        residuals, (whitened, leverage) = self._residuals, self._linear.whiten(features)
        terms = np.vecdot(np.abs(features), np.abs(self.coef_))
        return RidgeFunctions(
            point=self._linear.predict(features),
            padding=residuals.slack + residuals.tolerance * terms,
            features=whitened,
            residuals=residuals,
            size=len(self._basis),
            base=1,
            leverage=leverage,
            directions=self._basis,
            lengths=self._lengths,
        )


class Mean(ScoredLearner, RegressorMixin, BaseEstimator):
    """Exact full conformal prediction of the next number, by ``|y - mean of the others|``.

    If the numbers are exchangeable, the region at alpha misses the next with at most that chance.
    Call ``fit(values)``, or ``fit(X, y)`` with X ignored. For vectors, use `Prototype`.

    Examples
    --------
    >>> prediction = Mean().fit([0.3, 0.4, 0.6, 0.7]).predict_credal()
    >>> prediction.region(0.2)
    Region([0.1667, 0.8333])
    >>> prediction.p_value([[0, 0.35, 0.5, 1]])
    array([[0.2, 0.8, 1. , 0.2]])
    """

    def _learn(self, X: Array, y: Array) -> None:
        values = X if y is None else y
        targets = np.atleast_1d(as_doubles(values, "y"))
        self._home = home_of(values)
        self._ridge = Ridge().fit(np.empty((len(targets), 0)), targets)
        self.mean_ = self._ridge.intercept_

    def predict(self, X: ArrayLike | None = None) -> Array:
        """Return the mean, once or for each row of X."""
        return self.predict_credal(X).point

    def predict_credal(self, X: ArrayLike | None = None) -> RealPrediction:
        """Return the prediction of the next number, once or for each row of X."""
        check_is_fitted(self)
        rows, home = (1, self._home) if X is None else (row_count(X), home_of(X))
        functions = self._ridge._functions(np.empty((rows, 0)))
        return RealPrediction(functions, home=home).indexed_like(X)
