"""Where the search for each predictive density starts, checked against the training rows.

A mode far narrower than the steps between starting points can go unnoticed. Training rows are like
new rows, but their y is known, so it shows whether the search overlooked the mode that it is in.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import InputError, Option, Row
from plausibly.bayes.likelihood import Likelihood
from plausibly.bayes.linear_likelihoods import GaussianLinear
from plausibly.bayes.outline import overlooked
from plausibly.bayes.reweighting import log_mean
from plausibly.full.features import as_doubles

Candidates = ArrayLike | Callable[[Array], ArrayLike]

STEPS = (30, 120, 480, 1920, 7680)
"""The numbers of even steps that are tried in turn."""

CHECKED_ROWS = 256
CHECKED_DRAWS = 16


def spread_over(y: np.ndarray, steps: int, extra: np.ndarray, likelihood: Likelihood) -> np.ndarray:
    """Return even steps across the range of y, the extra values, and both sides of the support."""
    spread, support, whole = np.ptp(y) or max(abs(y[0]), 1.0), likelihood.support, likelihood.whole
    even = np.linspace(y.min() - spread / 4, y.max() + spread / 4, steps + 1)
    points = np.clip(np.append(even, extra), *support)
    edges = np.add.outer(support, np.array([-1, 0, 1]) * (1 if whole else 1e-9 * spread))
    points = np.append(points, edges[np.isfinite(edges)])
    points = np.unique(np.append(np.floor(points), np.ceil(points)) if whole else points)
    # Two points that differ by rounding alone would make a false peak of that rounding.
    apart = np.diff(points, prepend=-np.inf) > 1e-11 * spread
    return points[apart | np.isin(points, y)]


@dataclass(frozen=True, eq=False)
class StartingPoints:
    """Ascending values of y that all rows share, and a function that gives each row its own."""

    shared: np.ndarray
    locate: Callable[[Array], ArrayLike] | None

    @classmethod
    def of(
        cls, likelihood: Likelihood, y: np.ndarray, log_density: np.ndarray, candidates: Candidates
    ) -> Self:
        """Choose points from which the search finds the training targets, of this log density."""
        locate, given = (candidates, ()) if callable(candidates) else (None, candidates)
        extra = as_doubles(given, "candidates").reshape(-1)
        observed = np.quantile(y, np.linspace(0, 1, 17), method="inverted_cdf")
        if isinstance(likelihood.function, GaussianLinear):
            # Its logarithm is a parabola under each draw, which shows from any distance.
            return cls(spread_over(y, STEPS[0], np.append(extra, observed), likelihood), locate)
        values, first, counts = np.unique(y, return_index=True, return_counts=True)
        if likelihood.X is None:
            # One density serves all rows. p reaches 1 at one of the best conforming observations.
            height = np.pad(log_density[first], 1, constant_values=-np.inf)
            peaks = values[height[1:-1] > np.maximum(height[:-2], height[2:])]
            extra = np.concatenate([extra, observed, peaks, y[np.argsort(log_density)[-32:]]])
            return cls(spread_over(y, STEPS[0], extra, likelihood), locate)
        # A target must not help to find itself, unless it recurs, as a point mass does.
        rows = np.linspace(0, len(y) - 1, min(len(y), CHECKED_ROWS)).astype(np.intp)
        few, recurring = likelihood.thinned(CHECKED_DRAWS), values[counts > 1]
        for steps in STEPS:
            start = cls(spread_over(y, steps, extra, likelihood), locate)
            rows = start._overlooked(few, rows, y)
            if not rows.size:
                spare = steps if steps == STEPS[0] else 2 * steps
                points = spread_over(y, spare, np.append(extra, observed), likelihood)
                return replace(start, shared=points)
            extra = np.append(extra, np.intersect1d(y[rows], recurring))
        raise InputError(
            Row(int(rows[0]), "y"),
            f" lies in a mode of its predictive density that a search from {steps:,} points "
            "overlooks, so regions would lack such modes. Say where they are with ",
            Option("candidates"),
            ", a function from rows of X to one or more values of y for each.",
        )

    def grid(self, likelihood: Likelihood, rows: np.ndarray) -> np.ndarray:
        """Return the ascending points of some rows of the likelihood's X."""
        shared = np.broadcast_to(self.shared, (len(rows), len(self.shared)))
        if self.locate is None or not rows.size:
            return shared
        own = as_doubles(self.locate(likelihood.covariates(rows)), "the result of candidates")
        if own.ndim not in (1, 2) or len(own) != len(rows):
            raise InputError(
                f"candidates returned shape {own.shape} for {len(rows):,} rows of X. Return one "
                "value of y, or one row of them, for each."
            )
        own = np.clip(own.round() if likelihood.whole else own, *likelihood.support)
        return np.sort(np.column_stack([shared, own]))

    def _overlooked(self, likelihood: Likelihood, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
        log_density, grid = likelihood.summarized_by(log_mean), self.grid(likelihood, rows)
        return overlooked(log_density, rows, grid, y[rows], likelihood.whole)
