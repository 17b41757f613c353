"""Credal sets of the models that are likely enough (Löhr, Hofman, Mohr and Hüllermeier, 2025)."""

from dataclasses import dataclass
from functools import partial
from math import log, sqrt
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from plausibly._inputs.errors import restored_on_error
from plausibly._inputs.numbers import as_logs, check_alpha, require, require_shape
from plausibly._inputs.pairing import check_rows, require_unmasked
from plausibly.credal.basics.named_outcomes import Names
from plausibly.credal.basics.validation import as_share
from plausibly.credal.sets.credal_set import Hull
from plausibly.estimators.imprecise.binary import BinaryClassifier, both_probabilities
from plausibly.estimators.imprecise.linear import (
    MOST_STEPS,
    Basis,
    Expansion,
    damped_solve,
    logistic_loss,
    minimize,
    total_loss,
)
from plausibly.estimators.protocols import Rows

CERTAIN = 40.0
"""Beyond this logit a probability is within rounding of 0 or 1."""


def likely_members(
    members: ArrayLike,
    log_likelihoods: ArrayLike,
    *,
    level: float = 0.5,
    member_axis: int | None = None,
    outcomes: Names = None,
) -> Hull:
    """Return the hull of the members whose likelihood is at least ``level`` times the largest.

    Parameters
    ----------
    members, member_axis, outcomes
        An ensemble's probabilities, as `plausibly.credal.Hull` takes them.
    log_likelihoods
        For each member, the sum (not the mean) of the log probabilities of the training labels.

    Examples
    --------
    >>> members = [[0.9, 0.1], [0.7, 0.3], [0.2, 0.8]]
    >>> likely_members(members, [-10.0, -10.5, -14.0], level=0.5).lower_bounds
    array([0.7, 0.1])
    """
    hull = Hull(members, member_axis=member_axis, outcomes=outcomes)
    logs = as_logs(log_likelihoods, "log_likelihoods")
    require_shape(logs, (hull.members.shape[-2],), "log_likelihoods")
    best = logs.max(keepdims=True)
    require(best > -np.inf, best, "log_likelihoods", "Every member rules the data out.")
    kept = np.flatnonzero(logs - best >= log(as_share(level, "level", zero=False)) - 1e-12)
    return Hull(hull.members[..., kept, :], member_axis=-2, outcomes=hull.outcomes)


@dataclass(eq=False, repr=False, kw_only=True)
class RelativeLikelihood(BinaryClassifier):
    """Every logistic regression whose likelihood is at least ``level`` times the largest.

    A row's bounds are its profile-likelihood interval. If the model is right and the rows are
    many, level ``exp(-z ** 2 / 2)`` covers the true probability as often as z standard errors do:
    0.1465 gives 95%. There is no penalty, and the fitted model holds its training rows.

    Examples
    --------
    >>> model = RelativeLikelihood(level=0.5).fit([[1]] * 10, [1] * 7 + [0] * 3)
    >>> bounds = model.predict_bounds([[1]])
    >>> print(bounds.lower(1).round(6), bounds.upper(1).round(6))
    [0.51692] [0.847655]
    """

    level: float = 0.5

    def fit(self, X: Rows, y: Rows) -> Self:
        """Find the likeliest model."""
        check_rows(X=X, y=y)
        check_alpha(self.level, "level")
        with restored_on_error(self):
            rows, truth = validate_data(self, X, y, dtype=np.float64)
            labels, self._basis = self._read_labels(truth), Basis(rows)
            design = self._basis.coordinates(rows)
            self._loss = partial(total_loss, logistic_loss, design, labels)
            self._best = minimize(self._loss, np.zeros(design.shape[1]))
            self._least_loss, _, self._hessian = self._loss(self._best)
        return self

    def _read(self, X: Rows) -> np.ndarray:
        check_is_fitted(self)
        require_unmasked(X=X)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def predict_proba(self, X: Rows) -> np.ndarray:
        """Return the probability of each of ``classes_`` under the likeliest model."""
        rows = self._read(X)
        return both_probabilities(self._basis.coordinates(rows) @ self._best)

    def predict(self, X: Rows) -> np.ndarray:
        """Return the likelier class under the likeliest model."""
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def predict_bounds(self, X: Rows, *, level: float | None = None) -> Hull:
        """Return each row's credal set over ``classes_``, by default at ``self.level``.

        A row that varies where no training row did, such as by a new category, gets 0 to 1.
        """
        rows = self._read(X)
        slack = -log(check_alpha(self.level if level is None else level, "level"))
        design = self._basis.coordinates(rows)
        low, high = np.full(len(rows), -np.inf), np.full(len(rows), np.inf)
        for row in np.flatnonzero(self._basis.spans(rows)):
            low[row] = -self._greatest_logit(-design[row], slack)
            high[row] = self._greatest_logit(design[row], slack)
        members = np.stack([both_probabilities(low), both_probabilities(high)], axis=1)
        return Hull(members, member_axis=1, outcomes=self.classes_.tolist())

    def _greatest_logit(self, row: np.ndarray, slack: float) -> float:
        """Solve ``profile(logit) = least loss + slack`` by Newton's method, from Wald's bound.

        The profile, the least loss of the models that give the row this logit, is convex.
        """
        weights, logit = self._best, float(row @ self._best)
        if logit >= CERTAIN:
            return np.inf
        direction = damped_solve(self._hessian, row)
        variance = float(row @ direction)
        across = np.eye(len(row)) - np.outer(row, row) / (row @ row)

        def at_same_logit(weights: np.ndarray) -> Expansion:
            value, gradient, hessian = self._loss(weights)
            return value, across @ gradient, across @ hessian @ across + np.eye(len(row)) - across

        rise = sqrt(2 * slack * variance)
        for _ in range(MOST_STEPS):
            previous, logit = logit, min(max(logit + rise, -CERTAIN), CERTAIN)
            if abs(logit - previous) < 1e-9:
                break
            weights = minimize(at_same_logit, weights + (logit - previous) / variance * direction)
            value, gradient, _ = self._loss(weights)
            slope = max(float(gradient @ row / (row @ row)), 1e-12)
            rise = float(self._least_loss + slack - value) / slope
        return logit if abs(logit) < CERTAIN else logit * np.inf
