"""Adding one observation to a posterior by reweighting its draws (Fong and Holmes, 2021).

A candidate y gives draw t the weight ``w_t``, proportional to ``f(y | x, theta_t)``. Every row,
the new one too, then has the conformity ``sum_t w_t f(y_i | x_i, theta_t)``. The functions take
log-likelihoods of shape (draws, candidates).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plausibly._inputs.numbers import require
from plausibly.bayes.likelihood import Likelihood

LEAST_LOG = -300.0
"""Smaller ratios are raised to this, since products of them would be subnormal and slow."""


def scaled_exp(log_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's values over its largest, and the logarithm of that largest."""
    top = log_values.max(axis=0).astype(np.float64)
    ratios = log_values - np.where(top > -np.inf, top, 0)
    np.maximum(ratios, LEAST_LOG, out=ratios)
    return np.exp(ratios, out=ratios), top


def log_mean(log_likelihood: np.ndarray) -> np.ndarray:
    """Return the log of the posterior predictive density of each candidate."""
    weights, top = scaled_exp(log_likelihood)
    return top + np.log(weights.mean(axis=0))


def _sums(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return weights.sum(axis=0), np.einsum("tc,tc->c", weights, weights)


def sample_size(log_likelihood: np.ndarray) -> np.ndarray:
    """Return ``1 / sum w_t^2``. A candidate that every draw rules out has equal weights."""
    total, squares = _sums(scaled_exp(log_likelihood)[0])
    return total**2 / squares


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The likelihood of each training row under each draw, as ``ratios * exp(top)``."""

    ratios: np.ndarray
    top: np.ndarray
    log_density: np.ndarray
    least: np.ndarray
    tolerance: float

    @classmethod
    def of(cls, likelihood: Likelihood, y: np.ndarray) -> Self:
        """Evaluate the training rows, and keep the summaries that every candidate shares."""
        ratios, (top, least) = np.empty((likelihood.count, len(y))), np.empty((2, len(y)))
        for chunk in likelihood.chunks(len(y)):
            log_likelihood = likelihood(np.arange(len(y))[chunk], y[chunk])
            ratios[:, chunk], top[chunk] = scaled_exp(log_likelihood)
            least[chunk] = log_likelihood.min(axis=0)
        require(top > -np.inf, top, "the log-likelihood", "Pass the rows that gave the draws.")
        # A tensor of float64 may still hold a product that was formed in float32.
        precise = log_likelihood.dtype == np.float64 and likelihood.home.library == "numpy"
        tolerance = 1e-11 if precise else 4e-6
        return cls(ratios, top, top + np.log(ratios.mean(axis=0)), least, tolerance)

    def __len__(self) -> int:
        return len(self.top)

    def with_strangest(self, rows: np.ndarray) -> Self:
        """Return the same, but that the rows of a mask conform no better than any candidate."""
        top, least = np.where(rows, -np.inf, [self.top, self.least])
        return replace(self, top=top, least=least)

    def _win_ties(self, own: np.ndarray) -> np.ndarray:
        return own * (1 + self.tolerance * np.sign(own)) + self.tolerance

    def _conformities(self, log_likelihood: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the log conformity of training rows and of candidates, and sample sizes."""
        weights, top = scaled_exp(log_likelihood)
        total, squares = _sums(weights)
        others = np.log(weights.T @ self.ratios / total[:, None]) + self.top
        return others, self._win_ties(top + np.log(squares / total)), total**2 / squares

    def margin(self, log_likelihood: np.ndarray, rank: int) -> np.ndarray:
        """Return a continuous number that is at least 0 where ``rank`` rows conform no better."""
        others, own, _ = self._conformities(log_likelihood)
        return own - np.partition(others, rank - 1, axis=1)[:, rank - 1]

    def p_values(self, log_likelihood: np.ndarray) -> np.ndarray:
        """Return each candidate's p-value and its effective sample size, in two rows."""
        others, own, sizes = self._conformities(log_likelihood)
        counts = np.count_nonzero(others <= own[:, None], axis=1)
        return np.stack([(1 + counts) / (len(self) + 1), sizes])

    def p_value_bound(self, log_likelihood: np.ndarray) -> np.ndarray:
        """Return a p-value that no weights on these draws could exceed."""
        best = self._win_ties(log_likelihood.max(axis=0).astype(np.float64))
        counts = np.searchsorted(np.sort(self.least), best, side="right")
        return (1 + np.where(best > -np.inf, counts, 0)) / (len(self) + 1)
