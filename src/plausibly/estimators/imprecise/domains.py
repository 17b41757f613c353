"""Imprecise domain generalisation (Singh, Chau, Bouabid and Muandet, 2024) for linear models."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from plausibly._inputs.errors import restored_on_error
from plausibly._inputs.names import as_names, factorize, name_array
from plausibly._inputs.numbers import require_shape
from plausibly._inputs.pairing import check_rows, require_unmasked
from plausibly._inputs.parameters import check_positive
from plausibly.credal.basics.validation import as_share
from plausibly.estimators.imprecise.binary import BinaryClassifier, both_probabilities
from plausibly.estimators.imprecise.linear import (
    Basis,
    Expansion,
    Loss,
    logistic_loss,
    minimize,
    squared_loss,
    total_loss,
)
from plausibly.estimators.protocols import Rows

SMOOTHINGS = 10.0 ** -np.arange(11)


@dataclass(eq=False)
class DomainRisks:
    """The penalised mean loss of each domain, as a function of a linear model's weights."""

    loss: Loss
    domains: list[tuple[np.ndarray, np.ndarray]]
    ridge: np.ndarray
    solved: dict[float, np.ndarray] = field(default_factory=dict)

    def _risks(self, weights: np.ndarray) -> Expansion:
        means = [
            [part / len(y) for part in total_loss(self.loss, design, y, weights)]
            for design, y in self.domains
        ]
        values, gradients, hessians = map(np.array, zip(*means, strict=True))
        pull = self.ridge * weights
        return values + pull @ weights, gradients + 2 * pull, hessians + 2 * np.diag(self.ridge)

    def _mean(self, weights: np.ndarray) -> Expansion:
        values, gradients, hessians = self._risks(weights)
        return values.mean(), gradients.mean(axis=0), hessians.mean(axis=0)

    def _cvar(self, point: np.ndarray, *, cap: float, unit: float, smoothing: float) -> Expansion:
        """Return ``t + cap * sum(max(risk / unit - t, 0))`` at (weights, t), with round corners.

        Its least value over t is the CVaR (Rockafellar and Uryasev, 2000).
        """
        risks, gradients, hessians = (part / unit for part in self._risks(point[:-1]))
        excess = risks - point[-1]
        slopes = np.column_stack([gradients, -np.ones(len(risks))])
        size = np.hypot(excess, smoothing)
        shares, bends = cap * (1 + excess / size) / 2, cap * smoothing**2 / size**3 / 2
        gradient, hessian = shares @ slopes, (slopes.T * bends) @ slopes
        gradient[-1] += 1
        hessian[:-1, :-1] += np.tensordot(shares, hessians, 1)
        return point[-1] + cap * (excess + size).sum() / 2, gradient, hessian

    def best_weights(self, level: float) -> np.ndarray:
        """Return the weights of least CVaR. Each level is solved once, whatever came before it."""
        if level not in self.solved:
            self.solved[level] = self._solve(level)
        return self.solved[level]

    def _solve(self, level: float) -> np.ndarray:
        if level == 0:
            return minimize(self._mean, np.zeros(len(self.ridge)))
        weights, count = self.best_weights(0), len(self.domains)
        unit = float(self._risks(weights)[0].max())
        if count == 1 or unit < 1e-20:  # The mean is the only average, or the fit is perfect.
            return weights
        point, cap = np.append(weights, 1), 1 / max((1 - level) * count, 1)
        for smoothing in SMOOTHINGS:
            point = minimize(partial(self._cvar, cap=cap, unit=unit, smoothing=smoothing), point)
        return point[:-1]


class DomainLearner(BaseEstimator):
    """Keeps the training rows by domain, and solves for a level when it is first asked for."""

    penalty: float
    level: float

    def fit(self, X: Rows, y: Rows, *, domains: Rows | None = None) -> Self:
        """Learn from rows, with the name of each one's domain. Without names there is one."""
        check_rows(X=X, y=y, domains=domains)
        penalty = check_positive(self.penalty, "penalty", or_zero=True)
        as_share(self.level, "level", zero=True)
        with restored_on_error(self):
            rows, truth = validate_data(self, X, y, dtype=np.float64)
            named = np.zeros(len(rows), int) if domains is None else as_names(domains, "domains")
            require_shape(named, (len(rows),), "domains")
            names, codes = factorize(named, "domains")
            self.domains_, self._basis = name_array(names), Basis(rows)
            design, (loss, targets) = self._basis.coordinates(rows), self._loss_and_targets(truth)
            parts = [(design[codes == k], targets[codes == k]) for k in range(len(names))]
            self._risks = DomainRisks(loss, parts, np.append(0, penalty / self._basis.spreads**2))
            self.coefficients()
        return self

    def _loss_and_targets(self, y: np.ndarray) -> tuple[Loss, np.ndarray]:
        raise NotImplementedError

    def coefficients(self, *, level: float | None = None) -> tuple[np.ndarray, float]:
        """Return the slopes and the intercept at a level from 0 to 1, by default ``self.level``."""
        check_is_fitted(self)
        level = as_share(self.level if level is None else level, "level", zero=True)
        return self._basis.coefficients(self._risks.best_weights(level))

    def _outputs(self, X: Rows, level: float | None) -> np.ndarray:
        slopes, intercept = self.coefficients(level=level)
        require_unmasked(X=X)
        return validate_data(self, X, dtype=np.float64, reset=False) @ slopes + intercept


@dataclass(eq=False, repr=False, kw_only=True)
class ImpreciseLinear(RegressorMixin, DomainLearner):
    """Least squares over several domains, with the attitude to risk chosen at prediction.

    Level l minimises `plausibly.soft.cvar` of the domains' mean squared errors: their mean at 0,
    and the worst at 1. A domain that training did not see gets no guarantee. The fitted model
    holds its training rows.

    Parameters
    ----------
    level
        The level of a call that names none, as in a pipeline or a search.
    penalty
        Times the sum of the squared slopes of the standardised features, it is added to the risk.

    Examples
    --------
    >>> model = ImpreciseLinear().fit([[1], [1], [1]], [0, 0, 3], domains=["a", "b", "c"])
    >>> [model.predict([[1]], level=level).round(6).item() for level in (0, 0.2, 1)]
    [1.0, 1.25, 1.5]
    """

    level: float = 0.5
    penalty: float = 0.0

    def _loss_and_targets(self, y: np.ndarray) -> tuple[Loss, np.ndarray]:
        # The solver's tolerances suit targets of unit size.
        y = y.astype(float)
        self._center, self._scale = float(y.mean()), float(y.std()) or 1.0
        return squared_loss, (y - self._center) / self._scale

    def coefficients(self, *, level: float | None = None) -> tuple[np.ndarray, float]:
        """Return the slopes and the intercept at a level from 0 to 1, by default ``self.level``."""
        slopes, intercept = super().coefficients(level=level)
        return self._scale * slopes, self._scale * intercept + self._center

    def predict(self, X: Rows, *, level: float | None = None) -> np.ndarray:
        """Return the predictions of the model that is best at this level."""
        return self._outputs(X, level)


@dataclass(eq=False, repr=False, kw_only=True)
class ImpreciseLogistic(BinaryClassifier, DomainLearner):
    """`ImpreciseLinear` for two classes, with the log loss.

    The small default ``penalty`` keeps the slopes finite where a plane separates the classes.
    """

    level: float = 0.5
    penalty: float = 1e-3

    def _loss_and_targets(self, y: np.ndarray) -> tuple[Loss, np.ndarray]:
        return logistic_loss, self._read_labels(y)

    def predict_proba(self, X: Rows, *, level: float | None = None) -> np.ndarray:
        """Return the probability of each of ``classes_`` under the best model at this level."""
        return both_probabilities(self._outputs(X, level))

    def predict(self, X: Rows, *, level: float | None = None) -> np.ndarray:
        """Return the likelier class at this level."""
        columns = self.predict_proba(X, level=level).argmax(axis=1)
        return self.classes_[columns]
