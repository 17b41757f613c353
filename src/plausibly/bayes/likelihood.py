"""Calling a user's log-likelihood: in chunks that stay in cache, and with its result checked."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import narwhals as nw
import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import NUMPY, Array, Home, library_of, to_numpy
from plausibly._inputs.errors import InputError, Row
from plausibly._inputs.numbers import as_floats
from plausibly.bayes.posterior_draws import Draws, map_draws, thin
from plausibly.full.trace import Evaluate

LogLikelihood = Callable[[Draws, Array, Array], ArrayLike]
Summary = Callable[[np.ndarray], np.ndarray]
"""Reduces log-likelihoods of shape (draws, pairs) over the draws."""

CHUNK_CELLS = 2**20
"""Large enough for a matrix product to run at full speed."""

WHOLE_LINE = (-np.inf, np.inf)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A log-likelihood together with its draws and the rows of X that it is evaluated on.

    Attributes
    ----------
    home
        The library that the function is given its arguments in.
    values
        For classes, what the function is given for each position; otherwise the type of y.
    padded
        Whether chunks come in few sizes, because JAX compiles again for each.
    """

    function: LogLikelihood
    draws: Draws
    count: int
    X: Array | None
    values: np.ndarray | type
    home: Home = NUMPY
    support: tuple[float, float] = WHOLE_LINE
    padded: bool = False

    @property
    def whole(self) -> bool:
        """Whether y is a count."""
        return self.values is np.int64

    def thinned(self, most: int) -> Self:
        """Return the same on fewer draws."""
        return replace(self, draws=thin(self.draws, self.count, most), count=min(self.count, most))

    def covariates(self, row: np.ndarray) -> Array:
        """Return rows of X as the function is given them."""
        if self.X is None:
            return None
        if type(self.X) is np.ndarray:
            return self.home.put(self.X[row])
        return nw.maybe_reset_index(nw.from_native(self.X)[row]).to_native()

    def call(self, row: np.ndarray, y: np.ndarray) -> Array:
        """Return what the function returns for these pairs, once its shape is known to be right."""
        given = y.astype(self.values) if isinstance(self.values, type) else self.values[y]
        draws = map_draws(self.home.put, self.draws)
        # Far candidates overflow and underflow as a matter of course; NaN is refused afterwards.
        with np.errstate(all="ignore"):
            returned = self.function(draws, self.covariates(row), self.home.put(given))
        result = as_floats(returned, "The result of log_likelihood")
        if tuple(result.shape) != (self.count, len(y)):
            raise InputError(
                f"log_likelihood returned shape {tuple(result.shape)} for {self.count} draws and "
                f"{len(y)} rows. Return (draws, rows), with no sum over either, for whatever draws "
                "and rows it is given."
            )
        return result

    def adapted(self, row: np.ndarray, y: np.ndarray) -> Self:
        """Return the same, padded if the function turns out to compute in JAX."""
        return replace(self, padded=library_of(self.call(row, y)) == "jax")

    def __call__(self, row: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the log-likelihood by draw and pair. It is -inf outside the support."""
        size = 4 ** -(-(len(y) - 1).bit_length() // 2) if self.padded else len(y)
        allowed = y if self.support == WHOLE_LINE else np.clip(y, *self.support)
        result = to_numpy(self.call(np.resize(row, size), np.resize(allowed, size)))[:, : len(y)]
        if (outside := allowed != y).any():
            result = np.where(outside, -np.inf, result)
        if not result.max() < np.inf:
            # At the edge of its support a density is often written as 0 * log(0).
            result = np.where(np.isin(y, self.support) & ~(result < np.inf), -np.inf, result)
            self._refuse_undefined(result, row, y)
        return result

    def _refuse_undefined(self, result: np.ndarray, row: np.ndarray, y: np.ndarray) -> None:
        for pair, draw in np.argwhere(~(np.inf > result.T))[:1]:
            shown = y[pair] if isinstance(self.values, type) else self.values[y[pair]]
            raise InputError(
                Row(row[pair]),
                f" with y = {shown} makes log_likelihood return {result[draw, pair]}. Check that "
                "row of X, and return -inf where y is impossible or pass the possible range, as "
                "in support=(0, inf).",
            )

    def chunks(self, pairs: int) -> list[slice]:
        """Return slices that cover the pairs."""
        step = max(16, CHUNK_CELLS // self.count)
        step = 4 ** ((step.bit_length() - 1) // 2) if self.padded else step
        return [slice(start, start + step) for start in range(0, pairs, step)]

    def summarized_by(self, summarize: Summary) -> Evaluate:
        """Return the function of rows and candidates that summarises each column of this one."""

        def evaluate(row: np.ndarray, y: np.ndarray) -> np.ndarray:
            parts = [summarize(self(row[chunk], y[chunk])) for chunk in self.chunks(len(y))]
            return np.concatenate(parts or [summarize(np.zeros((self.count, 0)))], axis=-1)

        return evaluate
