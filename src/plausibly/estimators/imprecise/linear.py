"""What the linear learners share: well-scaled coordinates, two losses and Newton's method."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from plausibly._inputs.errors import InputError

Expansion: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A value, with its first and second derivatives."""

Loss: TypeAlias = Callable[[np.ndarray, np.ndarray], Expansion]

MOST_STEPS = 1000
FLAT = 1e-10
"""The features do not vary in a direction where their standardised spread is below this."""


class Basis:
    """Coordinates in which the training rows have a column of ones and uncorrelated features."""

    def __init__(self, X: np.ndarray) -> None:
        shifted = X - X[0]  # A constant column becomes exactly 0.
        self.center, spread = X[0] + shifted.mean(axis=0), shifted.std(axis=0)
        self.scale = np.where(spread > 0, spread, 1)
        standard = (X - self.center) / self.scale
        _, lengths, axes = np.linalg.svd(standard / np.sqrt(len(X)), full_matrices=False)
        self.spreads, self.axes = lengths[lengths > FLAT], axes[lengths > FLAT]

    def coordinates(self, X: np.ndarray) -> np.ndarray:
        """Return the rows in these coordinates."""
        turned = (X - self.center) / self.scale @ self.axes.T
        return np.column_stack([np.ones(len(X)), turned / self.spreads])

    def spans(self, X: np.ndarray) -> np.ndarray:
        """Return whether each row keeps every linear relation that the training rows have."""
        standard = (X - self.center) / self.scale
        rest = standard - standard @ self.axes.T @ self.axes
        return np.linalg.norm(rest, axis=1) <= 1e-7 * (1 + np.linalg.norm(standard, axis=1))

    def coefficients(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the slopes and the intercept that weights on the coordinates stand for."""
        slopes = weights[1:] / self.spreads @ self.axes / self.scale
        return slopes, float(weights[0] - slopes @ self.center)


def squared_loss(outputs: np.ndarray, y: np.ndarray) -> Expansion:
    """Return each row's squared error."""
    return (outputs - y) ** 2, 2 * (outputs - y), np.full(len(y), 2.0)


def logistic_loss(logits: np.ndarray, y: np.ndarray) -> Expansion:
    """Return minus the log probability of each row's label, which is 0 or 1."""
    sign = 1 - 2 * y
    miss = expit(sign * logits)
    return np.logaddexp(0, sign * logits), sign * miss, miss * (1 - miss)


def total_loss(loss: Loss, design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Expansion:
    """Return the sum of the rows' losses, as a function of the weights."""
    values, slopes, curvatures = loss(design @ weights, y)
    return values.sum(), slopes @ design, (design.T * curvatures) @ design


def damped_solve(hessian: np.ndarray, vector: np.ndarray, damping: float = 0) -> np.ndarray:
    """Divide by a Hessian that may be singular."""
    damping += 1e-15 * np.trace(hessian) + 1e-30
    return np.linalg.solve(hessian + damping * np.eye(len(vector)), vector)


def minimize(function: Callable[[np.ndarray], Expansion], start: np.ndarray) -> np.ndarray:
    """Return where a smooth convex function is least, or within rounding of its infimum."""
    point, (value, gradient, hessian) = start, function(start)
    for _ in range(MOST_STEPS):
        step = damped_solve(hessian, gradient, 1e-6 * float(np.linalg.norm(gradient)))
        rounding = 1e-14 * (1 + abs(value))
        while (trial := function(point - step))[0] > value - gradient @ step / 10 + rounding:
            step /= 2
        if gradient @ step <= rounding:
            return point - step
        point, (value, gradient, hessian) = point - step, trial
    raise InputError(
        f"The fit did not settle in {MOST_STEPS} steps. Remove features that nearly repeat others."
    )
