"""Penalised logistic regression on a few dense features and many sparse ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

_MOST_STEPS = 50
_TOLERANCE = 0.01
"""Fitting stops when a Newton step would gain less than this in the summed log loss."""


def sigmoid(x: np.ndarray) -> np.ndarray:
    """Return ``1 / (1 + exp(-x))``, which keeps small results apart."""
    return 1 / (1 + np.exp(np.minimum(-x, 700)))


class Features(NamedTuple):
    """What is known of each row.

    Attributes
    ----------
    dense
        (rows, features). The first is a guess at the log-odds, which the fit corrects.
    keys, values
        (rows, effects): the number of each sparse effect that a row has, and how much of it.
    """

    dense: np.ndarray
    keys: np.ndarray
    values: np.ndarray


def _standardised(dense: np.ndarray, center: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Return the features in standard units, then each from the third on times the first."""
    standard = (dense - center) / scale
    return np.concatenate([standard, standard[:, 2:] * standard[:, :1]], axis=1)


@dataclass(frozen=True, eq=False)
class Logistic:
    """Log-odds: the first feature, plus ``intercept + weights . standardised + effects . values``.

    ``keys`` names the effects in ascending order. The last stands for any that was not seen.
    """

    center: np.ndarray
    scale: np.ndarray
    intercept: float
    weights: np.ndarray
    keys: np.ndarray
    effects: np.ndarray

    def __call__(self, features: Features) -> np.ndarray:
        dense, keys, values = features
        at = self.keys.searchsorted(keys)
        effects = self.effects.take(at) * (self.keys.take(at) == keys)
        standard = _standardised(dense, self.center, self.scale)
        linear = np.einsum("rk,k->r", standard, self.weights) + self.intercept
        return dense[:, 0] + linear + np.einsum("rk,rk->r", effects, values)

    @classmethod
    def fit(
        cls,
        features: Features,
        hits: np.ndarray,
        counts: np.ndarray,
        penalties: np.ndarray,
        folds: np.ndarray | None,
    ) -> tuple[Self, np.ndarray]:
        """Return the mean of the fits that each leave out a fold, and the log-odds out of fold.

        Without folds there is one fit to all rows. ``counts`` weigh the rows against each other,
        and ``penalties`` has one for each column of keys.
        """
        dense, keys, values = features
        center, scale = dense.mean(axis=0), np.maximum(dense.std(axis=0), 1e-3)
        columns = np.vstack([np.ones(len(dense)), _standardised(dense, center, scale).T])
        distinct, codes = np.unique(keys, return_inverse=True)
        penalty = np.full(len(columns) + len(distinct), 3.0)
        penalty[:2], penalty[len(columns) + codes] = (0.1, 1), penalties
        problem = _Problem(
            columns.copy(), codes.T.copy(), values.T.copy(), dense[:, 0].copy(), hits, penalty
        )
        fits, log_odds = [np.zeros(len(penalty))], np.empty(len(dense))
        for fold in [None] if folds is None else np.unique(folds):
            held_out = np.zeros(len(dense), bool) if folds is None else folds == fold
            fits.append(problem.solve(np.where(held_out, 0, counts / counts.mean()), fits[-1]))
            np.copyto(log_odds, problem.log_odds(fits[-1]), where=held_out | (folds is None))
        intercept, weights, effects = np.split(np.mean(fits[1:], axis=0), [1, len(columns)])
        names, effects = np.append(distinct, np.iinfo(np.int64).max), np.append(effects, 0)
        return cls(center, scale, float(intercept[0]), weights, names, effects), log_odds


class _Problem(NamedTuple):
    """Minimise the summed log loss plus ``penalty / 2`` times each squared coefficient.

    Sums go through einsum, since BLAS would add in an order that depends on its threads.
    """

    columns: np.ndarray
    codes: np.ndarray
    values: np.ndarray
    offset: np.ndarray
    hits: np.ndarray
    penalty: np.ndarray

    def log_odds(self, coefficients: np.ndarray) -> np.ndarray:
        return self.offset + self._times(coefficients)

    def solve(self, included: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Take Newton steps on the included rows, halving any that overshoots."""

        def loss(coefficients: np.ndarray, log_odds: np.ndarray) -> float:
            softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-abs(log_odds)))
            fit = _dot(included, softplus - self.hits * log_odds)
            return fit + _dot(self.penalty, coefficients**2) / 2

        coefficients, log_odds = start, self.log_odds(start)
        current = loss(coefficients, log_odds)
        for _ in range(_MOST_STEPS):
            chance = sigmoid(log_odds)
            descent = self._against(included * (self.hits - chance)) - self.penalty * coefficients
            step = self._newton_step(descent, included * chance * (1 - chance))
            if _dot(step, descent) / 2 < _TOLERANCE:
                return coefficients + step
            change = self._times(step)
            while (trial := loss(coefficients + step, log_odds + change)) > current:
                step, change = step / 2, change / 2
            coefficients, log_odds, current = coefficients + step, log_odds + change, trial
        return coefficients

    def _times(self, coefficients: np.ndarray) -> np.ndarray:
        dense, sparse = coefficients[: len(self.columns)], coefficients[len(self.columns) :]
        effects = np.einsum("kr,kr->r", sparse.take(self.codes), self.values)
        return np.einsum("k,kr->r", dense, self.columns) + effects

    def _against(self, rows: np.ndarray) -> np.ndarray:
        sparse = np.bincount(self.codes.ravel(), (self.values * rows).ravel())
        return np.concatenate([np.einsum("kr,r->k", self.columns, rows), sparse])

    def _newton_step(self, descent: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Solve for the step, guided by the Hessian's dense block and the rest of its diagonal."""
        count = len(self.columns)
        block = np.einsum("jr,kr->jk", self.columns * curvature, self.columns)
        inverse = np.linalg.inv(block + np.diag(self.penalty[:count]))
        squares = np.bincount(self.codes.ravel(), (self.values**2 * curvature).ravel())
        diagonal = squares + self.penalty[count:]
        return _conjugate_gradients(
            lambda step: self._against(curvature * self._times(step)) + self.penalty * step,
            lambda rest: np.concatenate([inverse @ rest[:count], rest[count:] / diagonal]),
            descent,
        )


def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.einsum("i,i", first, second))


def _conjugate_gradients(
    matrix: Callable[[np.ndarray], np.ndarray],
    guess: Callable[[np.ndarray], np.ndarray],
    target: np.ndarray,
) -> np.ndarray:
    """Solve ``matrix(x) = target`` to a tenth of the residual, given a ``guess`` at the inverse."""
    solution, residual, direction = np.zeros_like(target), target, guess(target)
    size = first = _dot(residual, direction)
    for _ in range(_MOST_STEPS):
        if size <= first / 100:
            break
        image = matrix(direction)
        length = size / _dot(direction, image)
        solution, residual = solution + length * direction, residual - length * image
        guided, before = guess(residual), size
        size = _dot(residual, guided)
        direction = guided + size / before * direction
    return solution
