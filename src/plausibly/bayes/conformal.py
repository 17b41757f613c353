"""Conformal Bayes from the draws of any sampler."""

from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import NUMPY, Array, home_of, to_numpy
from plausibly._inputs.errors import InputError, warn
from plausibly._inputs.frames import column_names
from plausibly._inputs.names import preview
from plausibly._inputs.parameters import check_choice, check_positive
from plausibly.bayes.likelihood import Likelihood, LogLikelihood, Summary
from plausibly.bayes.linear_likelihoods import LinearLikelihood
from plausibly.bayes.model import Model, Outcome, count_rows
from plausibly.bayes.outcome_kinds import guess_outcome, read_numbers, read_support
from plausibly.bayes.posterior_draws import (
    arrays_of,
    count_draws,
    in_double_precision,
    map_draws,
    unwrap,
)
from plausibly.bayes.reweighting import TrainingRows, log_mean, sample_size
from plausibly.bayes.sampled import SampledFunctions
from plausibly.bayes.starting_points import Candidates, StartingPoints
from plausibly.full.features import as_doubles, in_column_order
from plausibly.full.labels import Classes, Labels
from plausibly.prediction.region import Region


@dataclass(eq=False, repr=False)
class Conformal(Model):
    """Full conformal prediction from an existing posterior, with no refitting.

    A candidate y reweights draw t by ``f(y | x, theta_t)``, which stands in for a refit on n + 1
    rows. Under exchangeability the region covers with probability ``1 - alpha``, up to Monte Carlo
    error, whether or not the model is right. Pass `fit` the rows that gave the draws; it keeps
    8 bytes for each draw and row.

    Parameters
    ----------
    draws
        An array or a dictionary of arrays with the draws along the first axis; an xarray object
        with the dimensions chain and draw, or a result that has one as ``.posterior``; or a
        NumPyro sampler.
    log_likelihood
        ``log_likelihood(draws, X, y)`` returns (draws, rows) for any subset of either. It is
        given an array or a dictionary of arrays, rows of X in the form that they were passed, and
        one y for each. Arrays are NumPy's, or PyTorch's if the draws or X are.
    outcome
        "real", "count" or "class". By default text, booleans and a y of 0 and 1 are classes, other
        integers from 0 up are counts unless the likelihood allows fractions and -1, and the rest
        is real.
    classes
        Every label that can occur. By default those seen and, if one is seen only once, `UNSEEN`.
    support
        The least and the greatest possible y. Counts start from 0.
    candidates
        Values of y to add to those that the search for each predictive density starts from, or a
        function from rows of X to one or more such values for each.
    least_sample_size
        A candidate whose weights leave fewer effective draws is kept in doubt, with a warning.

    Examples
    --------
    >>> y = np.array([-1, 0, 0.5, 2])
    >>> means = np.random.default_rng(0).normal(y.sum() / 5, 5**-0.5, 100_000)
    >>> model = Conformal(means, lambda means, X, y: -((y - means[:, None]) ** 2) / 2).fit(y)
    >>> model.predict_credal().region(0.25).size.round(1)
    array([4.5])
    """

    draws: object
    log_likelihood: LogLikelihood
    _: KW_ONLY
    outcome: Outcome | None = None
    classes: Classes | None = None
    support: tuple[float, float] | None = None
    candidates: Candidates = ()
    least_sample_size: float = 20

    def _read(self, X: ArrayLike) -> Array:
        X = in_column_order(X, self._columns)
        rows = deepcopy(X if column_names(X) is not None else np.atleast_1d(to_numpy(X)))
        shape = tuple(rows.shape)
        if shape[1:] != self._row_shape:
            if shape not in ((0,), self._row_shape):
                raise InputError(
                    f"Each row of X has shape {shape[1:]}, but the training rows had "
                    f"{self._row_shape}. Pass the same features."
                )
            rows = to_numpy(rows).reshape(-1, *self._row_shape)
        return as_doubles(rows, "X") if self._built_in else rows

    def _bind(self, X: Array) -> Likelihood:
        """Return the likelihood on copies of the draws and of the training rows."""
        function = self.log_likelihood
        if not callable(function) or isinstance(function, type):
            raise InputError(
                "log_likelihood must be a function of (draws, X, y), or an instance such as "
                "GaussianLinear(), because each candidate needs its own evaluation."
            )
        self._built_in = isinstance(function, LinearLikelihood)
        if self._built_in and X is None:
            raise InputError(f"{type(function).__name__} needs covariates. Call fit(X, y).")
        self._columns, self._row_shape = column_names(X), tuple(np.shape(X)[1:])
        draws = unwrap(self.draws)
        count, home = count_draws(draws), home_of(*arrays_of(draws).values())
        home = home if home.library == "torch" else home_of(X)
        home = home if home.library == "torch" and not self._built_in else NUMPY
        draws = map_draws(lambda values: to_numpy(values).copy(), draws)
        draws = map_draws(in_double_precision, draws) if home is NUMPY else draws
        return Likelihood(function, draws, count, None if X is None else self._read(X), float, home)

    def _fit(self, X: Array, y: np.ndarray) -> None:
        if self.outcome is not None:
            check_choice(self.outcome, "outcome", get_args(Outcome))
        self._least_size = check_positive(self.least_sample_size, "least_sample_size", or_zero=True)
        likelihood = self._bind(X)
        stated: Outcome | None = "class" if self.classes is not None else self.outcome
        if isinstance(self.log_likelihood, LinearLikelihood):
            stated = stated or self.log_likelihood.outcome
        self.outcome_ = stated or guess_outcome(y, likelihood)
        if self.outcome_ == "class":
            self._labels = Labels.of(y, self.classes)
            targets, names = self._labels.codes, self._labels.classes
            values = np.arange(len(names)) if self._built_in else names
            likelihood = replace(likelihood, values=values)
        else:
            whole = self.outcome_ == "count"
            support = read_support(self.support, whole)
            targets = read_numbers(y, support, whole)
            likelihood = replace(likelihood, values=np.int64 if whole else float, support=support)
        rows = np.arange(len(y))
        self._likelihood = likelihood.adapted(rows[:1], targets[:1])
        self._training = TrainingRows.of(self._likelihood, targets)
        if self.outcome_ != "class":
            log_density = self._training.log_density
            self._start = StartingPoints.of(self._likelihood, targets, log_density, self.candidates)
        elif self.classes is None and (self._built_in or stated is None):
            self._require_every_class()

    def _require_every_class(self) -> None:
        count = len(self._labels.classes)
        log_likelihood = self._likelihood(np.zeros(count, np.intp), np.arange(count))
        total = np.exp(log_likelihood).sum(axis=1).mean()
        if abs(total - 1) > 1e-3:
            raise InputError(
                f"The probabilities of the classes in y, {preview(self._labels.classes)}, add "
                f"up to {total:.4g}, not 1. List every class in classes=, or pass outcome='count' "
                "or outcome='real'."
            )

    def _on_table(self, summarize: Summary, X: Array | None, y: np.ndarray) -> np.ndarray:
        rows = np.repeat(np.arange(len(y)), y.shape[1])
        values = replace(self._likelihood, X=X).summarized_by(summarize)(rows, y.reshape(-1))
        return values.reshape(*values.shape[:-1], *y.shape)

    def _log_density(self, X: Array | None, y: np.ndarray) -> np.ndarray:
        return self._on_table(log_mean, X, y)

    def effective_sample_size(self, X: ArrayLike, y: ArrayLike | None = None) -> Array:
        """Return ``1 / sum w_t^2`` for one candidate per row, or for a grid per row.

        It treats the draws as independent, so it overstates what a slow chain is worth.
        """
        return self._at(lambda X, y: self._on_table(sample_size, X, y), X, y)

    def _class_p_values(self, X: Array | None) -> np.ndarray:
        def summarize(training: TrainingRows, log_likelihood: np.ndarray) -> np.ndarray:
            p_values, sizes = training.p_values(log_likelihood)
            bound = training.p_value_bound(log_likelihood)
            return np.stack([p_values, np.where(sizes < self._least_size, bound, 0)])

        # Rows alone in their class come first in the order of `labels`, unless the new one joins.
        codes, single = self._labels.codes, (self._labels.counts == 1) & self._labels.meets_unseen
        estimates, bounds = tables = np.empty((2, count_rows(X), len(single)))
        for tried in (np.flatnonzero(~single), *np.argwhere(single)):
            training = self._training.with_strangest(single[codes] & ~np.isin(codes, tried))
            candidates = np.tile(tried, (count_rows(X), 1))
            tables[..., tried] = self._on_table(partial(summarize, training), X, candidates)
        if (raised := np.flatnonzero((bounds > estimates).any(axis=1))).size:
            warn(
                f"In {len(raised):,} of the new rows, first in row {raised[0]}, the effective "
                f"sample size of a class falls below {self._least_size:g}. Its p-value is "
                "raised to one that no weights on these draws could exceed. Take more draws."
            )
        return np.maximum(estimates, bounds)

    def _functions(self, X: Array | None) -> SampledFunctions:
        likelihood = replace(self._likelihood, X=X)
        return SampledFunctions.of(likelihood, self._training, self._start, self._least_size)

    def _densest(self, X: Array | None, alpha: float) -> Region:
        return self._functions(X).densest_region(alpha)
