"""Built-in log-likelihoods. Each returns (draws, rows) from a dictionary of draws."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import require
from plausibly.bayes.model import Outcome
from plausibly.bayes.posterior_draws import Draws


@dataclass(frozen=True, kw_only=True)
class LinearLikelihood:
    """A likelihood of ``intercept + X @ coefficients``. The fields name the draws to use."""

    outcome: ClassVar[Outcome]

    coefficients: str = "coefficients"
    intercept: str | None = "intercept"

    def _parameter(self, draws: Draws, field: str) -> np.ndarray:
        name, known = getattr(self, field), list(draws) if isinstance(draws, dict) else []
        if name not in known:
            hint = " A model without one takes intercept=None." if field == "intercept" else ""
            raise InputError(
                f"The draws have no variable {name!r}, only {preview(known) or 'one array'}. Pass "
                f"a dictionary of draws, and the name as {type(self).__name__}({field}=...).{hint}"
            )
        return np.asarray(draws[name], np.float64)

    def _predictor(self, draws: Draws, X: Array, most_axes: int = 2) -> np.ndarray:
        """Return the linear predictor by draw, then by class if there are several, then by row."""
        coefficients = self._parameter(draws, "coefficients")
        coefficients = coefficients[:, None] if coefficients.ndim == 1 else coefficients
        X = np.asarray(X, np.float64).reshape(len(X), -1)
        if not 2 <= coefficients.ndim <= most_axes or coefficients.shape[1] != X.shape[1]:
            raise InputError(
                f"draws[{self.coefficients!r}] has shape {coefficients.shape}, but X has "
                f"{X.shape[1]} features. Pass (draws, features), with the chains joined."
            )
        predictor = np.moveaxis(coefficients, 1, -1) @ X.T
        if self.intercept is not None:
            predictor += self._by_draw(draws, "intercept", predictor)
        return predictor

    def _by_draw(self, draws: Draws, field: str, predictor: np.ndarray) -> np.ndarray:
        """Return a constant, or a parameter of each draw, with the axes of the predictor."""
        values = self._parameter(draws, field)
        shape = values.shape + (1,) * (predictor.ndim - values.ndim)
        if shape[1:] not in ((1,) * (predictor.ndim - 1), (*predictor.shape[1:-1], 1)):
            raise InputError(
                f"draws[{getattr(self, field)!r}] has shape {values.shape}. Pass one {field} for "
                "each draw, or write your own log_likelihood for one that varies by row."
            )
        return values.reshape(shape)


@dataclass(frozen=True, kw_only=True)
class GaussianLinear(LinearLikelihood):
    """``y ~ Normal(intercept + X @ coefficients, noise)``, where noise is a standard deviation.

    >>> draws = {"beta": np.array([[2.0]]), "sigma": np.array([1.0])}
    >>> likelihood = GaussianLinear(coefficients="beta", intercept=None, noise="sigma")
    >>> likelihood(draws, [[1.0], [2.0]], [2.0, 2.0]).round(3)
    array([[-0.919, -2.919]])
    """

    outcome = "real"

    noise: str = "noise"

    def __call__(self, draws: Draws, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        terms = self._predictor(draws, X)
        noise = self._by_draw(draws, "noise", terms)
        require(noise > 0, noise, f"draws[{self.noise!r}]", "A standard deviation must be above 0.")
        terms -= np.asarray(y)
        terms *= terms
        terms *= -0.5 / noise**2
        terms -= np.log(noise * np.sqrt(2 * np.pi))
        return terms


@dataclass(frozen=True, kw_only=True)
class Logistic(LinearLikelihood):
    """Logistic regression, where y is the position of a class among the classes.

    Coefficients of shape (draws, features) give the log odds of the second class, and those of
    shape (draws, features, classes) give a softmax.

    >>> Logistic(intercept=None)({"coefficients": np.array([[0.0]])}, [[1.0]], [1]).round(3)
    array([[-0.693]])
    """

    outcome = "class"

    def __call__(self, draws: Draws, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        logits, y = self._predictor(draws, X, most_axes=3), np.asarray(y, np.intp)
        classes = 2 if logits.ndim == 2 else logits.shape[1]
        if y.max(initial=0) >= classes:
            raise InputError(
                f"The coefficients describe {classes} classes, but there are more. Pass them in "
                "shape (draws, features, classes)."
            )
        if logits.ndim == 2:
            logits *= 2 * y - 1
            return np.minimum(logits, 0) - np.log1p(np.exp(-abs(logits)))
        logits -= logits.max(axis=1, keepdims=True)
        return logits[:, y, np.arange(len(y))] - np.log(np.exp(logits).sum(axis=1))
