"""Bayes' rule for a set of priors on finitely many parameter values."""

from collections.abc import Callable, Set

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.bisection import bisect
from plausibly._arrays.libraries import Array, home_of, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import as_floats, as_logs, check_alpha, exceeds, require
from plausibly.credal.basics.batch import common_shape
from plausibly.credal.basics.named_outcomes import as_event, as_function, require_outcome_axis
from plausibly.credal.sets.credal_set import CredalSet

HALVINGS = 52


class Posteriors:
    """Every posterior that a credal set of priors gives. Runs in NumPy on the CPU.

    Priors under which the data are impossible are left out.

    Parameters
    ----------
    priors
        Any credal set, whose outcomes are the values of the parameter.
    log_likelihood
        The log probability of all the data under each value, along the last axis. Leading axes
        are a batch of data sets.

    Examples
    --------
    >>> priors = plausibly.credal.Contamination([0.5, 0.5], 0.2)
    >>> posteriors = Posteriors(priors, np.log([0.25, 0.75]))
    >>> print(posteriors.lower({1}).round(3), posteriors.upper({1}).round(3))
    0.667 0.818
    """

    def __init__(self, priors: CredalSet, log_likelihood: ArrayLike) -> None:
        if not isinstance(priors, CredalSet):
            raise InputError("priors must be a credal set. For a list of priors, use credal.Hull.")
        self.priors, self._home = priors, home_of(log_likelihood)
        values = as_logs(log_likelihood, "log_likelihood")
        require_outcome_axis(values, "log_likelihood", len(priors.outcomes))
        self.shape = common_shape(priors.shape, values.shape[:-1])
        self._log_likelihood = np.broadcast_to(values, (*self.shape, values.shape[-1]))
        # Scaling by a value that no prior allows could round every other likelihood to 0.
        possible = np.where(to_numpy(priors.upper_bounds) > 0, self._log_likelihood, -np.inf)
        top = possible.max(axis=-1, keepdims=True)
        require(top > -np.inf, top, "log_likelihood", "Every prior rules these data out.")
        self._likelihood = np.exp(possible - top)

    def _lower(self, f: np.ndarray) -> np.ndarray:
        """Solve the generalised Bayes rule: the largest m with ``lower E[L (f - m)] >= 0``."""
        f = np.broadcast_to(f, (*common_shape(self.shape, f.shape[:-1]), f.shape[-1]))
        low, high = f.min(axis=-1, keepdims=True), f.max(axis=-1, keepdims=True)

        def holds(m: np.ndarray) -> np.ndarray:
            gain = self.priors.lower_expectation(self._likelihood * (f - m))
            return to_numpy(gain)[..., None] >= 0

        return bisect(holds, np.where(holds(high), high, low), high, HALVINGS)[0][..., 0]

    def _function(self, f: ArrayLike) -> np.ndarray:
        return to_numpy(as_function(f, self.priors.outcomes)).astype(np.float64)

    def _indicator(self, event: ArrayLike | Set[object]) -> np.ndarray:
        return to_numpy(as_event(event, self.priors.outcomes)) * 1.0

    def lower_expectation(self, f: ArrayLike) -> Array:
        """Return the least posterior mean of a function of the parameter."""
        return self._home.put(self._lower(self._function(f)))

    def upper_expectation(self, f: ArrayLike) -> Array:
        """Return the greatest posterior mean of a function of the parameter."""
        return self._home.put(0 - self._lower(-self._function(f)))

    def lower(self, event: ArrayLike | Set[object]) -> Array:
        """Return the least posterior probability of a set of parameter values."""
        return self.lower_expectation(self._indicator(event))

    def upper(self, event: ArrayLike | Set[object]) -> Array:
        """Return the greatest posterior probability of a set of parameter values."""
        return self.upper_expectation(self._indicator(event))

    def _predictive(self, bound: Callable[[ArrayLike], Array], likelihoods: ArrayLike) -> Array:
        table = to_numpy(as_floats(likelihoods, "likelihoods"))
        if table.ndim != 2 or len(table) != len(self.priors.outcomes):
            raise InputError(
                f"likelihoods has shape {table.shape}. Pass a row for each of the "
                f"{len(self.priors.outcomes)} parameter values, and a column for each event."
            )
        require(table >= 0, table, "likelihoods", "Pass probabilities, not their logarithms.")
        return self._home.put(np.stack([to_numpy(bound(column)) for column in table.T], axis=-1))

    def lower_predictive(self, likelihoods: ArrayLike) -> Array:
        """Return the least predictive probability of each event about the next observation.

        ``likelihoods[k, j]`` is the probability, or the density, of event j under value k.
        """
        return self._predictive(self.lower_expectation, likelihoods)

    def upper_predictive(self, likelihoods: ArrayLike) -> Array:
        """Return the greatest predictive probability of each event; see `lower_predictive`."""
        return self._predictive(self.upper_expectation, likelihoods)

    def _log_e_values(self) -> np.ndarray:
        floor = np.maximum(to_numpy(self.priors.lower_bounds), 0)
        mass = floor.sum(axis=-1, keepdims=True)
        remedy = "An e-value needs a parameter value to which every prior gives some probability."
        require(mass > 1e-12, mass, "the mass of the lower prior", remedy)
        with np.errstate(divide="ignore", invalid="ignore"):
            joint = self._log_likelihood + np.log(floor / mass)
            ratios = np.logaddexp.reduce(joint, axis=-1, keepdims=True) - self._log_likelihood
        return np.where(self._log_likelihood > -np.inf, ratios, np.inf)

    def _exp(self, logs: np.ndarray) -> Array:
        with np.errstate(over="ignore"):
            return self._home.put(np.exp(logs))

    @property
    def e_values(self) -> Array:
        """The evidence against each value, ``lower marginal / (c likelihood)``.

        The lower marginal weights the likelihoods by the lower prior of each value, and c is the
        sum of those weights. Under the true value, its e-value has expectation at most 1.
        """
        return self._exp(self._log_e_values())

    @property
    def e_posterior(self) -> Array:
        """The reciprocals of the e-values. They do not sum to 1, and may exceed it."""
        return self._exp(-self._log_e_values())

    def confidence_set(self, alpha: float) -> Array:
        """Return the mask of ``{theta : e-value < 1 / alpha}``.

        It holds the true value with probability at least ``1 - alpha``, whichever that is.
        """
        capped = np.exp(np.minimum(-self._log_e_values(), 0))
        return self._home.put(exceeds(capped, check_alpha(alpha)))

    def __repr__(self) -> str:
        return f"Posteriors({len(self.priors.outcomes)} parameter values, shape={self.shape})"
