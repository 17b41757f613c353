"""The Kantorovich and Dudley families: functions that vary slowly over a metric space."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.lazy import lazy
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import index_of
from plausibly._inputs.numbers import require
from plausibly.credal.basics.validation import as_points, as_symmetric
from plausibly.credal.distances.function_families import Ball
from plausibly.credal.solvers.programs import maximize

MOST_PAIRS = 250_000
"""The most pairs of points in one linear program."""

MOST_POINTS_ON_A_LINE = 20_000


class _Lipschitz(Ball):
    """The functions with ``_range_cost * (max f - min f) + Lip(f) <= 1``."""

    _range_cost: ClassVar[float]

    def __init__(
        self, points: ArrayLike | None = None, *, distances: ArrayLike | None = None
    ) -> None:
        if (points is None) == (distances is None):
            raise InputError("Pass either the outcomes' points or distances=, and not both.")
        self._points = self._matrix = None
        self._index = index_of(points if distances is None else distances)
        if distances is None:
            self._points = as_points(points, "points")
            self.count = len(self._points)
            return
        matrix = as_symmetric(distances, "distances")
        require(matrix >= 0, matrix, "distances", "A distance cannot be negative.")
        diagonal = np.diag(matrix)
        require(diagonal == 0, diagonal, "the diagonal of distances", "It must be 0.")
        # Shortest paths allow the same functions, and satisfy the triangle inequality.
        for via in range(len(matrix)):
            matrix = np.minimum(matrix, matrix[:, via, None] + matrix[via])
        self._matrix, self.count = matrix, len(matrix)

    @lazy
    def _line(self) -> np.ndarray | None:
        """The outcomes from left to right, if they lie on a line."""
        if self._points is None or self._points.shape[1] > 1:
            return None
        return np.argsort(self._points[:, 0], kind="stable")

    def _between(self, first: np.ndarray | np.integer, second: np.ndarray) -> np.ndarray:
        if self._points is not None:
            return np.linalg.norm(self._points[first] - self._points[second], axis=-1)
        return np.asarray(self._matrix)[first, second]

    def _span(self, distance: np.ndarray) -> np.ndarray:
        return distance / (1 + self._range_cost * distance)

    def _spans(self) -> np.ndarray:
        outcomes = np.arange(self.count)
        return self._span(np.array([self._between(outcome, outcomes) for outcome in outcomes]))

    def _farthest(self, signed: np.ndarray, extra: np.ndarray) -> np.ndarray:
        return np.array([self._greatest_norm(*row) for row in zip(signed, extra, strict=True)])

    def _greatest_norm(self, signed: np.ndarray, extra: float) -> float:
        # Moving the extra mass from x to y changes the norm by at most their span.
        outcomes = np.arange(self.count)
        bounds, best = np.full(self.count, np.inf), 0.0
        while bounds.max() > best:
            outcome = bounds.argmax()
            norm = self._norm(signed + extra * (outcomes == outcome))
            change = abs(extra) * self._span(self._between(outcome, outcomes))
            bounds, best = np.minimum(bounds, norm + change), max(best, norm)
        return best

    def _norm(self, signed: np.ndarray) -> float:
        """Return the greatest ``signed @ f``, by a linear program in f, its range and Lip(f)."""
        from scipy import sparse

        if self._line is not None:
            if self.count > MOST_POINTS_ON_A_LINE:
                raise InputError(
                    f"The Dudley family's linear program takes up to {MOST_POINTS_ON_A_LINE:,} "
                    f"points and not {self.count:,}. The Kantorovich family has no limit on a line."
                )
            left, right = self._line[:-1], self._line[1:]
            high, low = np.concatenate([left, right]), np.concatenate([right, left])
        else:
            sources, sinks = np.flatnonzero(signed > 0), np.flatnonzero(signed < 0)
            if len(sources) * len(sinks) > MOST_PAIRS:
                raise InputError(
                    f"The linear program would compare {len(sources) * len(sinks):,} pairs of "
                    f"points, and the limit is {MOST_PAIRS:,}. The kernel family has no limit."
                )
            high, low = np.repeat(sources, len(sinks)), np.tile(sinks, len(sources))
        distances = self._between(high, low)
        if not distances.any():
            return 0.0
        scale = distances.max()
        unit, f = self._span(scale), sparse.eye_array(self.count, format="csr")
        matrix = sparse.block_array(
            [
                [f[high] - f[low], None, -distances[:, None] / scale],
                [f, -np.ones((self.count, 1)), None],
                [None, np.array([[self._range_cost * unit]]), np.array([[unit / scale]])],
            ]
        )
        limits = np.zeros(matrix.shape[0])
        limits[-1] = 1
        # Without a cap, masses that sum to a rounding error would reward an infinite offset.
        bounds = [(0, self.count)] * self.count + [(0, None)] * 2
        solution = maximize(np.append(signed, [0, 0]), matrix, limits, bounds=bounds)
        return max(0.0, unit * float(signed @ solution[:-2]))

    def _best_of_orders(self, orders: np.ndarray, gains: np.ndarray) -> float:
        """Solve the orders' programs as one. Each is in the steps of f and in Lip(f)."""
        from scipy.sparse import block_diag

        first, last = np.triu_indices(self.count, 1)
        distances = self._between(orders[:, first], orders[:, last])
        scale, steps = distances.max(), np.arange(self.count - 1)
        unit = self._span(scale)
        blocks = np.zeros((len(orders), len(first) + 1, self.count))
        blocks[:, :-1, :-1] = (first[:, None] <= steps) & (steps < last[:, None])
        blocks[:, :-1, -1] = -distances / scale
        blocks[:, -1, :-1], blocks[:, -1, -1] = self._range_cost * unit, unit / scale
        limits = np.zeros(blocks.shape[:2])
        limits[:, -1] = 1
        objective = np.column_stack([gains, np.zeros(len(gains))])
        solution = maximize(objective.ravel(), block_diag(list(blocks)), limits.ravel())
        return unit * float((objective * solution.reshape(objective.shape)).sum(axis=1).max())


class Kantorovich(_Lipschitz):
    """The functions with ``Lip(f) <= 1``. Between two distributions this is Wasserstein-1.

    Parameters
    ----------
    points
        Where the outcomes lie: one number or one row of Euclidean coordinates for each.
    distances
        Instead of points, the matrix of distances between the outcomes.

    Examples
    --------
    >>> print(plausibly.credal.iipm([1, 0, 0], [0, 0.5, 0.5], functions=Kantorovich([0, 1, 5])))
    3.0
    """

    _range_cost = 0.0

    def _farthest(self, signed: np.ndarray, extra: np.ndarray) -> np.ndarray:
        if self._line is None:
            return super()._farthest(signed, extra)
        gaps = self._between(self._line[:-1], self._line[1:])
        cdf = np.cumsum(signed[:, self._line], axis=1)[:, :-1]
        # The area between the distribution functions, left and right of the extra mass.
        left, right = gaps * np.abs(cdf), gaps * np.abs(cdf + extra[:, None])
        return right.sum(axis=1) + np.cumsum(left - right, axis=1).max(axis=1, initial=0)


class Dudley(_Lipschitz):
    """The functions with ``max |f| + Lip(f) <= 1``. Takes the parameters of `Kantorovich`.

    Examples
    --------
    >>> print(plausibly.credal.iipm([1, 0], [0, 1], functions=Dudley([0, 2])))
    1.0
    """

    _range_cost = 0.5
