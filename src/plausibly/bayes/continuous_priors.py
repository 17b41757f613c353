"""Lower and upper posteriors of a continuous parameter, from the draws of one posterior."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, warn
from plausibly._inputs.numbers import as_finite, as_logs, check_alpha, require, require_shape
from plausibly.bayes.posterior_draws import Draws, count_draws, map_draws, unwrap
from plausibly.credal.bounds import Bounds

Quantity: TypeAlias = Callable[[Draws], ArrayLike]
"""A function from the draws to one number, or one truth value, for each."""

FEWEST_EFFECTIVE_DRAWS = 100


class Points:
    """Values of the parameter, in any form that draws take."""

    def __init__(self, draws: Draws) -> None:
        draws = unwrap(draws)
        self.count = count_draws(draws)
        self.values = map_draws(lambda values: np.array(to_numpy(values)), draws)

    def evaluate(self, f: Quantity) -> np.ndarray:
        """Return a finite number for each point."""
        values = to_numpy(as_finite(to_numpy(f(self.values)) * 1.0, "the result of f"))
        require_shape(values, (self.count,), "the result of f")
        return values.astype(np.float64)


class DrawnPosteriors(ABC):
    """A set of posteriors that is the hull of finitely many, each estimated from the draws."""

    @abstractmethod
    def _means(self, f: Quantity) -> np.ndarray:
        """Return the mean of f under each of them."""

    def expectation(self, f: Quantity) -> Bounds:
        """Return the least and the greatest posterior mean of f, a function of all the draws.

        If f returns truth values, these are the lower and upper probability of that event.
        """
        means = self._means(f)
        return Bounds(float(means.min()), float(means.max()))


class ReweightedPosteriors(DrawnPosteriors):
    """The posteriors of a finite set of priors, and of all their mixtures.

    Each weights the draws by the ratio of its prior to the one that was sampled with. The only
    error is that of the draws, so sample with a prior that is at least as wide as the others.

    Parameters
    ----------
    draws
        From the posterior under one prior: an array, a dictionary of arrays or a sampler's result.
    log_prior_ratios
        (priors, draws): the log density of each prior minus that of the sampled one, up to a
        constant for each prior. A row of zeros puts the sampled prior in the set.

    Attributes
    ----------
    effective_draws
        ``1 / sum(weights ** 2)`` for each prior.

    Examples
    --------
    >>> draws = np.linspace(0, 1, 1001)
    >>> posteriors = ReweightedPosteriors(draws, [0 * draws, -draws])
    >>> np.round(posteriors.expectation(lambda theta: theta), 3)
    array([0.418, 0.5  ])
    """

    def __init__(self, draws: Draws, log_prior_ratios: ArrayLike) -> None:
        self._draws, logs = Points(draws), as_logs(log_prior_ratios, "log_prior_ratios")
        if logs.ndim != 2 or not len(logs) or logs.shape[1] != self._draws.count:
            raise InputError(
                f"log_prior_ratios has shape {logs.shape}. Pass a row for each prior, and a "
                f"column for each of the {self._draws.count} draws."
            )
        top = logs.max(axis=1)
        require(top > -np.inf, top, "log_prior_ratios", "This prior rules every draw out.")
        weights = np.exp(logs - top[:, None])
        self._weights = weights / weights.sum(axis=1, keepdims=True)
        self.effective_draws = 1 / (self._weights**2).sum(axis=1)
        if (fewest := self.effective_draws.min()) < FEWEST_EFFECTIVE_DRAWS:
            warn(
                f"Prior {self.effective_draws.argmin()} rests on {fewest:.0f} effective draws, "
                f"fewer than {FEWEST_EFFECTIVE_DRAWS}. Draw more, or sample with a wider prior."
            )

    def _means(self, f: Quantity) -> np.ndarray:
        return self._weights @ self._draws.evaluate(f)

    def __repr__(self) -> str:
        return f"ReweightedPosteriors({len(self._weights)} priors, {self._draws.count:,} draws)"


class ContaminatedPosteriors(DrawnPosteriors):
    """The posteriors of ``(1 - epsilon) prior + epsilon Q``, for every Q on the ``candidates``.

    A posterior mean is extreme where Q is a point t. With evidence m and likelihood L it is then
    ``((1 - epsilon) m E[f] + epsilon L(t) f(t)) / ((1 - epsilon) m + epsilon L(t))``.

    Parameters
    ----------
    draws
        From the posterior under the prior: an array, a dictionary of arrays or a sampler's result.
    epsilon
        How much of the prior is in doubt, strictly between 0 and 1.
    log_evidence
        The log of the data's probability under the prior, with the same constants as the next.
    candidates, log_likelihood
        Where Q may put its mass, in the form of the draws, and the log probability of all the data
        at each. The bounds for any Q at all are the limit as the candidates fill the space, so let
        them reach past the draws.

    Examples
    --------
    A uniform prior on a coin's bias, and one toss that came up heads:

    >>> draws, grid = np.sqrt(np.linspace(0, 1, 10001)), np.linspace(0.001, 1, 1000)
    >>> data = {"log_evidence": np.log(0.5), "candidates": grid, "log_likelihood": np.log(grid)}
    >>> posteriors = ContaminatedPosteriors(draws, epsilon=0.2, **data)
    >>> np.round(posteriors.expectation(lambda bias: bias > 0.5), 3)
    array([0.6  , 0.833])
    """

    def __init__(
        self,
        draws: Draws,
        *,
        epsilon: float,
        log_evidence: float,
        candidates: Draws,
        log_likelihood: ArrayLike,
    ) -> None:
        self._draws, self._candidates = Points(draws), Points(candidates)
        self.epsilon = check_alpha(epsilon, "epsilon")
        logs = as_logs(log_likelihood, "log_likelihood")
        require_shape(logs, (self._candidates.count,), "log_likelihood")
        evidence = to_numpy(as_finite(log_evidence, "log_evidence"))
        require_shape(evidence, (), "log_evidence")
        if evidence > logs.max() + 1e-6:
            warn(
                f"log_evidence is {evidence:.6g}, above every log_likelihood ({logs.max():.6g} at "
                "most), yet it is their average under the prior. Keep the same constants in both, "
                "and put candidates where the draws are."
            )
        log_odds = np.log(self.epsilon / (1 - self.epsilon)) + logs - evidence
        self._shares = np.exp(-np.logaddexp(0, -log_odds))

    def _means(self, f: Quantity) -> np.ndarray:
        mean = self._draws.evaluate(f).mean()
        return mean + self._shares * (self._candidates.evaluate(f) - mean)

    def __repr__(self) -> str:
        return f"ContaminatedPosteriors(epsilon={self.epsilon}, {self._draws.count:,} draws)"
