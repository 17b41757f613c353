"""Conjugate models, whose conformal Bayes regions are exact and need no draws."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import as_floats, require
from plausibly._inputs.parameters import check_positive
from plausibly.bayes.model import Model
from plausibly.bayes.quadratics import ConjugateFunctions
from plausibly.full.features import FeatureReader, as_doubles
from plausibly.full.labels import Classes, Labels
from plausibly.full.least_squares import LinearFit
from plausibly.full.ties import TOLERANCE
from plausibly.prediction.region import Region


def _one_each(values: np.ndarray, count: int, name: str, of: str) -> np.ndarray:
    if values.shape not in ((), (count,)):
        raise InputError(
            f"{name} has shape {values.shape}. Pass one number, or {count}: one per {of}."
        )
    return np.broadcast_to(values, count)


@dataclass(eq=False, repr=False, kw_only=True)
class LinearRegression(Model):
    """``y ~ Normal(intercept + X @ coefficients, noise)``, with a normal prior on coefficients.

    The conformal region is exact, and covers under exchangeability whatever the true model is,
    provided that the prior is chosen without looking at the rows.

    Parameters
    ----------
    prior_mean, prior_scale
        The mean and standard deviation of each coefficient, as one number or one per feature. An
        infinite scale is a flat prior. If the noise is unknown, the scale is a multiple of it.
    noise
        The standard deviation of the noise, or None to infer it.
    noise_prior
        The shape and scale of an inverse gamma prior on an unknown variance; (0, 0) is Jeffreys'.
    fit_intercept
        Whether to add an intercept, which has a flat prior.

    Examples
    --------
    >>> X = np.arange(20.0)
    >>> model = LinearRegression().fit(X, 2 * X + np.tile([-1, 1], 10))
    >>> model.predict_credal([10.0]).region(0.1).contains([20.5])
    array([ True])
    """

    prior_mean: ArrayLike = 0.0
    prior_scale: ArrayLike = 1.0
    noise: float | None = None
    noise_prior: tuple[float, float] = (0.0, 0.0)
    fit_intercept: bool = True

    def _read(self, X: ArrayLike) -> np.ndarray:
        return self._reader(X)

    def _fit(self, X: ArrayLike | None, y: np.ndarray) -> None:
        if X is None:
            raise InputError("LinearRegression needs covariates. Call fit(X, y), or use Normal.")
        self._reader, features = FeatureReader.fit(X)
        self._update(features, as_doubles(y, "y"))

    def _update(self, features: np.ndarray, y: np.ndarray) -> None:
        """Fit what the prior mean leaves of y, with the prior's precision as the penalty."""
        count, scales = features.shape[1], to_numpy(as_floats(self.prior_scale, "prior_scale"))
        require(scales > 0, scales, "prior_scale", "It must be above 0.")
        if np.shape(self.noise_prior) != (2,):
            raise InputError(Option("noise_prior", self.noise_prior), " must be (shape, scale).")
        shape, scale = (check_positive(v, "noise_prior", or_zero=True) for v in self.noise_prior)
        self._unit = 1.0 if self.noise is None else check_positive(self.noise, "noise")
        means = _one_each(as_doubles(self.prior_mean, "prior_mean"), count, "prior_mean", "feature")
        pulls = self._unit / _one_each(scales.astype(np.float64), count, "prior_scale", "feature")
        origin = features.mean(axis=0) if self.fit_intercept else 0
        targets, remedy = y - (features - origin) @ means, "Pass a smaller prior_scale"
        fit = LinearFit.of(features, targets, pulls, self.fit_intercept, remedy)[0]
        self._linear = replace(fit, coefficients=fit.coefficients + means)
        _, self._training, self._leverages = self._moments(features)
        self._residuals = y - fit.level - np.vecdot(features - origin, self._linear.coefficients)
        self._degrees = np.inf
        if self.noise is None:
            flat_priors = np.count_nonzero(pulls == 0) + (1 if self.fit_intercept else 0)
            self._degrees = 2 * shape + len(y) - flat_priors
            misfit = np.append(self._residuals, pulls * fit.coefficients)
            self._unit = np.sqrt(2 * scale + misfit @ misfit)
            if self._degrees <= 0 or self._unit <= 1e-15 * np.linalg.norm(y):
                raise InputError(
                    "The model fits y exactly, so the noise cannot be inferred. Pass more rows, "
                    "noise=, or a proper noise_prior=."
                )

    def _moments(self, X: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's prediction, whitened features and leverage."""
        centered = (np.ones((1, 1)) if X is None else X) - self._linear.origin
        return self._linear.predict(centered), *self._linear.whiten(centered)

    def _predictive(self, X: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the centre and the scale of each row's Student or normal predictive."""
        point, _, leverage = self._moments(X)
        noise = self._unit if self._degrees == np.inf else self._unit / np.sqrt(self._degrees)
        return point, noise * np.sqrt(1 + leverage)

    def _log_density(self, X: np.ndarray | None, y: np.ndarray) -> np.ndarray:
        from scipy.stats import t

        point, scale = self._predictive(X)
        return t.logpdf(y, self._degrees, point[:, None], scale[:, None])

    def _densest(self, X: np.ndarray | None, alpha: float) -> Region:
        from scipy.special import stdtrit

        point, scale = self._predictive(X)
        radius = -stdtrit(self._degrees, alpha / 2) * scale
        return Region(point - radius, point + radius)

    def _functions(self, X: np.ndarray | None) -> ConjugateFunctions:
        point, whitened, leverage = self._moments(X)
        training = self._training, self._leverages, self._residuals / self._unit
        return ConjugateFunctions(
            point, self.size_, 1, whitened, leverage, *training, self._unit, self._degrees
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Normal(LinearRegression):
    """``y ~ Normal(mean, noise)`` with no covariates, and a normal prior on the mean.

    The options are those of `LinearRegression`. By default the prior on the mean is flat.

    >>> model = Normal(prior_scale=1, noise=1).fit([-1, 0, 0.5, 2])
    >>> model.predict_credal().region(0.25), model.highest_density_region(alpha=0.25)
    (Region([-2.25, 2.25]), Region([-0.9601, 1.56]))
    """

    prior_scale: float = np.inf
    fit_intercept: bool = field(default=False, init=False)

    def _fit(self, X: ArrayLike | None, y: np.ndarray) -> None:
        if X is not None:
            raise InputError("Normal has no covariates. Call fit(y), or use LinearRegression.")
        self._update(np.ones((len(y), 1)), as_doubles(y, "y"))


@dataclass(eq=False, repr=False, kw_only=True)
class DirichletCategorical(Model):
    """Classes with no covariates, and a Dirichlet prior on their probabilities.

    A class conforms by its count among the n + 1 labels plus its concentration.

    Parameters
    ----------
    concentration
        One number above 0, or one for each class, which says that there are no others.
    classes
        Every label that can occur. By default those seen and, if one is seen only once, `UNSEEN`.

    Examples
    --------
    >>> model = DirichletCategorical(classes=["a", "b", "c"]).fit(["a"] * 7 + ["b"] * 2)
    >>> model.predict_credal().p_values
    array([[1. , 0.3, 0.1]])
    """

    concentration: ArrayLike = 1.0
    classes: Classes | None = None

    def _fit(self, X: ArrayLike | None, y: np.ndarray) -> None:
        if X is not None:
            raise InputError("DirichletCategorical has no covariates. Call fit(y).")
        prior = as_doubles(self.concentration, "concentration")
        require(prior > 0, prior, "concentration", "It must be above 0.")
        self.outcome_, self._labels = "class", Labels.of(y, self.classes, closed=prior.ndim > 0)
        counts = self._labels.counts
        self._posterior = counts + _one_each(prior, len(counts), "concentration", "class")

    def _log_density(self, X: np.ndarray | None, y: np.ndarray) -> np.ndarray:
        return np.log(self._posterior / self._posterior.sum())[y]

    def _class_p_values(self, X: np.ndarray | None) -> np.ndarray:
        order = np.argsort(self._posterior)
        own = (self._posterior + 1) * (1 + TOLERANCE)
        no_better = np.searchsorted(self._posterior[order], own, side="right")
        return (1 + np.cumsum(self._labels.counts[order])[None, no_better - 1]) / (self.size_ + 1)
