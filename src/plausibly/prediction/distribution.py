"""The predictive distribution of a real target: a p-box for each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from plausibly import credal
from plausibly._arrays.libraries import Array, home_of, is_traced, namespace, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import LEVEL_TOLERANCE, as_finite, require
from plausibly._inputs.per_row import as_generator, draw_pairs
from plausibly._inputs.types import Data, Seed
from plausibly.credal.bounds import Bounds
from plausibly.prediction.atoms import Atoms
from plausibly.prediction.expected_loss import loss_bounds
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_queries import Layout, as_edges
from plausibly.prediction.region import Region


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """For each row, the distributions that put ``1 / (n + 1)`` in each gap between its n atoms.

    The atoms are the row's prediction plus each signed calibration residual, times its scale. The
    outer gaps end at the target's bounds. For exchangeable rows the `pit` is uniform, and the upper
    end of the tau-`quantile` is at or above the target with probability at least tau. Both hold on
    average over rows, or within groups, and not for one given row.

    Every argument is one number, one for each row, or a grid along a further axis; ``grid[None]``
    shares a grid. The work is done on the CPU, outside compiled functions.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(4), [-2, 0, 0, 3], scale=1)
    >>> distribution = calibration.predict([10], scale=2).distribution
    >>> distribution.cdf(10)
    Bounds(lower=array([0.6]), upper=array([0.8]))
    >>> distribution.quantile(0.75)
    Bounds(lower=array([10.]), upper=array([16.]))
    >>> distribution.crps(12)
    array([1.625])
    """

    _functions: PValueFunctions
    _atoms: Atoms
    _layout: Layout
    _precision: np.dtype

    @classmethod
    def of(cls, functions: PValueFunctions, layout: Layout) -> "Distribution":
        """Return the distribution behind a prediction's functions."""
        if layout.target_shape:
            raise InputError(
                "A distribution or a one-sided region is of one target. Calibrate each on its own."
            )
        if is_traced(beside := layout.beside):
            raise InputError(
                "A distribution or a one-sided region is computed on the CPU. Ask for it outside "
                "the compiled function."
            )
        single = beside.dtype == namespace(beside).float32
        on_host = layout._replace(beside=np.empty(0), home=layout.home or home_of(beside))
        return cls(functions, functions.atoms(), on_host, np.dtype("f4" if single else "f8"))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self._layout.shape

    def cdf(self, y: Data) -> Bounds:
        """Return the bounds on ``P(Y <= y)``."""
        points, is_grid = self._queries(y, "y")
        return Bounds(*(self._layout.answer(end, is_grid) for end in self._cdf(points)))

    def exceedance(self, y: Data) -> Bounds:
        """Return the bounds on ``P(Y > y)``."""
        points, is_grid = self._queries(y, "y")
        ends = self._cdf(points, complement=True)
        return Bounds(*(self._layout.answer(end, is_grid) for end in ends))

    def quantile(self, level: Data) -> Bounds:
        """Return the atoms around a quantile: ``C_(k-1)`` and ``C_k``, ``k = ceil(level (n + 1))``.

        The upper one is the one with a guarantee. Beyond the atoms they are the target's bounds.
        """
        levels, is_grid = self._levels(level)
        lower = self._end(levels - 2 * LEVEL_TOLERANCE, -1)
        return Bounds(*(self._values(end, is_grid) for end in (lower, self._end(1 - levels, 1))))

    def order(self, *, shortage: Data, excess: Data) -> Array:
        """Return the quantity to stock, given the cost of each unit too few and too many.

        It is the upper end of the quantile at ``shortage / (shortage + excess)``.
        """
        (under, under_is_grid), (over, over_is_grid) = (
            self._costs(costs, name) for costs, name in [(shortage, "shortage"), (excess, "excess")]
        )
        alphas = over / (under + over)
        self._warn_if_vacuous(alphas.min(initial=1))
        return self._values(self._end(alphas, 1), under_is_grid or over_is_grid)

    def crps(self, y: Data) -> Array:
        """Return the continuous ranked probability score of the atoms, in the units of y.

        Smaller is better. It is infinite for a row that has no atoms.
        """
        points, is_grid = self._targets(y)
        return self._values(self._atoms.crps(points, self._functions.support), is_grid)

    def pit(self, y: Data, *, rng: Seed) -> Array:
        """Return ``(#{C_i < y} + u (1 + #{C_i = y})) / (n + 1)``, with a uniform u for each row.

        This probability integral transform of the true targets is exactly uniform. It takes the
        atoms before they are rounded or moved into the bounds. ``rng`` is a seed, a generator, or
        a NumPy array of the draws themselves.
        """
        points, is_grid = self._targets(y)
        draws, (total, own) = self._draws(rng), self._masses
        points = self._functions.support.forward(points)
        below, at_most = self._atoms.mass_below(points), self._atoms.mass_at_most(points)
        values = (below + draws * (own + at_most - below)) / (total + own)
        return self._layout.answer(values, is_grid)

    def expected_loss(self, loss: Callable[..., Array], *per_row: Data) -> Bounds:
        """Return the bounds on the mean of ``loss(y, *per_row)``.

        The loss gets a NumPy table of y for some of the rows, and their part of each further
        argument as a column. As y grows it must fall and then rise, or do only one of them. If it
        grows without limit, the upper end is infinite unless the target has bounds.

        >>> calibration = plausibly.calibrate_regression([0] * 4, [1, 2, 3, 4], bounds=(0, 10))
        >>> calibration.predict([0]).distribution.expected_loss(lambda y, at: abs(y - at), [2])
        Bounds(lower=array([0.8]), upper=array([2.8]))
        """

        def compute(atoms: Atoms, *columns: np.ndarray) -> np.ndarray:
            return loss_bounds(atoms, self._functions.support, lambda y: loss(y, *columns))

        given = [self._queries(values, "An argument of the loss")[0] for values in per_row]
        ends = np.concatenate(self._atoms.in_chunks(compute, *given))
        return Bounds(*(self._layout.result(end.copy()) for end in ends.T))

    def coarsen(self, edges: Data) -> "credal.PBox":
        """Return the `credal.PBox` over the bins between ascending edges, each in the bin below it.

        The bins are numbered from 0, and the first and the last are unbounded.
        """
        return credal.PBox(*self.cdf(np.append(as_edges(edges), inf)[(None,) * len(self.shape)]))

    def _region(self, below: float, above: float, allow_empty: bool) -> Region:
        """Return the intervals that the target is below, and above, with at most these chances."""
        support, rows = self._functions.support, self._atoms.shape
        self._warn_if_vacuous(min(share for share in (below, above) if share))
        ends = [
            self._atoms.ends(np.array([[share]]), direction)[:, 0]
            if share
            else np.full(rows, direction * inf)
            for share, direction in [(below, -1), (above, 1)]
        ]
        lower, upper = support.inside(*ends)
        empty = ~(lower <= upper)
        if empty.any():
            filler = np.nan if allow_empty else support.nearest(ends[1] if above else ends[0])
            lower, upper = np.where(empty, filler, lower), np.where(empty, filler, upper)
        lower, upper = (self._values(end[:, None], is_grid=False) for end in (lower, upper))
        return Region(lower, upper, index=self._layout.labels)

    def _draws(self, rng: Seed) -> np.ndarray:
        if isinstance(rng, np.ndarray) and rng.dtype.kind == "f":
            draws = self._queries(rng, "rng")[0]
            require((draws >= 0) & (draws <= 1), draws, "rng", "A draw lies between 0 and 1.")
            return draws
        pairs = draw_pairs(as_generator(rng, stream=2), self.shape, self._layout.beside)
        return to_numpy(pairs).reshape(-1, 2)[:, 1:]

    def _warn_if_vacuous(self, alpha: float) -> None:
        basis = self._functions.basis
        one_sided = replace(basis, sides=1, least_p_values=basis.least_p_values / basis.sides)
        one_sided.warn_if_vacuous(alpha, self._functions.group_codes)

    @property
    def _masses(self) -> tuple[np.ndarray, np.ndarray]:
        total, own = self._atoms.masses
        return total, np.where(total > 0, own, 1)

    def _cdf(self, y: np.ndarray, *, complement: bool = False) -> tuple[np.ndarray, np.ndarray]:
        support, (total, own) = self._functions.support, self._masses
        mass = self._atoms.mass_at_most(
            support.forward(np.floor(y) + 0.5 if support.integer else y)
        )
        mass = total - mass if complement else mass
        lower, upper = mass / (total + own), np.minimum((mass + own) / (total + own), 1)
        never, always = (y < support.lower) | (y == -inf), y >= support.upper
        if (certain := never | always).any():
            lower[certain] = upper[certain] = (never if complement else always)[certain]
        return lower, upper

    def _end(self, alphas: np.ndarray, direction: int) -> np.ndarray:
        return self._functions.support.nearest(self._atoms.ends(alphas, direction), direction)

    def _values(self, values: np.ndarray, is_grid: bool) -> Array:
        """Return values in the target's units, in the precision of the predictions."""
        return self._layout.answer(values.astype(self._precision, copy=False), is_grid)

    def _queries(self, values: Data, name: str) -> tuple[np.ndarray, bool]:
        points, is_grid = self._layout.queries(values, name)
        return points.astype(np.float64, copy=False), is_grid

    def _targets(self, y: Data) -> tuple[np.ndarray, bool]:
        points, is_grid = self._layout.queries(y, "y")
        self._functions.support.require(as_finite(points, "y"), "y")
        return points.astype(np.float64, copy=False), is_grid

    def _shared(self, values: Data, name: str) -> tuple[np.ndarray, bool]:
        """Return levels or costs, as one row if it serves for all."""
        points, is_grid = self._layout.queries(values, name)
        points = points[:1] if len(points) and not points.strides[0] else points
        if points.dtype != np.float64:  # Through its shortest decimal form, 0.8 stays 0.8.
            points = points.astype(str).astype(np.float64)
        return points, is_grid

    def _levels(self, level: Data) -> tuple[np.ndarray, bool]:
        levels, is_grid = self._shared(level, "level")
        remedy = "A level lies between 0 and 1: 0.8 stands for the 80th percentile."
        require((levels > 0) & (levels < 1), levels, "level", remedy)
        return levels, is_grid

    def _costs(self, values: Data, name: str) -> tuple[np.ndarray, bool]:
        costs, is_grid = self._shared(values, name)
        require((costs > 0) & (costs < inf), costs, name, "A cost is a finite number above 0.")
        return costs, is_grid

    def __repr__(self) -> str:
        return f"Distribution(shape={self.shape})"
