"""What a method supplies for a predictive distribution: the atoms of each new row."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from plausibly.prediction.level import allowed_misses
from plausibly.prediction.row_batches import RowBatch
from plausibly.prediction.support import Support

TIE = 4 * float(np.finfo(np.float64).eps)
"""A y this near an atom, relative to the numbers behind them, ties with it."""


class Table(NamedTuple):
    """Each row's atoms in ascending order, padded with infinity, and the weight of each.

    ``weights`` is 0 for padding, and may be one row for all.
    """

    values: np.ndarray
    weights: np.ndarray


class Atoms(RowBatch):
    """The values of y at which a new row's signed residual ties with that of a labelled row.

    A subclass is a frozen dataclass of NumPy arrays that sets `per_row`, and defines `row_cells`,
    `masses` and `table`. It overrides the other methods where it has a quicker way. Values are on
    the transformed scale, if there is one, and know nothing of bounds.
    """

    @property
    def masses(self) -> tuple[Any, Any]:
        """The weight of all atoms and that of the new row: numbers, or columns."""
        raise NotImplementedError

    def table(self) -> Table:
        """Return all atoms of these rows."""
        raise NotImplementedError

    def _from_tables(self, compute: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
        return np.concatenate(self.in_chunks(compute, *arrays))

    @property
    def doubt(self) -> np.ndarray | float:
        """A bound on the rounding error of each row's atoms, as a column."""
        return 0.0

    def mass_at_most(self, y: np.ndarray) -> np.ndarray:
        """Return the weight of the atoms at or below each y, of shape (rows, points)."""
        return self._count(y + self._margin(y))

    def mass_below(self, y: np.ndarray) -> np.ndarray:
        """Return the weight of the atoms below each y that do not tie with it."""
        return self._count(np.nextafter(y - self._margin(y), -np.inf))

    def _margin(self, y: np.ndarray) -> np.ndarray:
        return self.doubt + TIE * abs(y.clip(-1e300, 1e300))

    def _count(self, y: np.ndarray) -> np.ndarray:
        def compute(part: Self, y: np.ndarray) -> np.ndarray:
            values, weights = part.table()
            return np.stack([np.vecdot(values <= at[:, None], weights) for at in y.T], axis=1)

        return self._from_tables(compute, y)

    def ends(self, alphas: np.ndarray, direction: int) -> np.ndarray:
        """Return one-sided bounds, upper for the direction 1 and lower for -1.

        The levels have shape (rows, points), or one row for all. The atoms must weigh alike.
        """

        def compute(part: Self, alphas: np.ndarray) -> np.ndarray:
            ranks, values = part.ranks(alphas), part.table().values
            places = ranks - 1 if direction < 0 else part.masses[0] - ranks
            found = np.take_along_axis(values, np.where(ranks > 0, places, 0), axis=1)
            return np.where(ranks > 0, found + direction * part.doubt, direction * np.inf)

        return self._from_tables(compute, np.broadcast_to(alphas, self.shape + alphas.shape[1:]))

    def ranks(self, alphas: np.ndarray) -> np.ndarray:
        """Return how many atoms from the outside each one-sided bound lies; 0 is infinity."""
        total, own = self.masses
        return np.maximum(allowed_misses(total + own - 1, alphas) - (own - 1), 0)

    def crps(self, y: np.ndarray, support: Support) -> np.ndarray:
        """Return the CRPS of the targets nearest to the atoms, for y in the target's own units."""

        def compute(part: Self, y: np.ndarray) -> np.ndarray:
            values, weights = part.table()
            total = weights.sum(axis=1, keepdims=True)
            shares = weights / np.where(total > 0, total, 1)
            values = np.where(weights > 0, support.nearest(values), 0.0)
            levels = np.cumsum(shares, axis=1) - shares / 2
            scores = np.empty(y.shape)
            for point in range(y.shape[1]):  # Twice the mean pinball loss of the atoms.
                errors = values - y[:, point, None]
                losses = np.maximum(errors, 0) - errors * levels
                scores[:, point] = 2 * np.vecdot(losses, shares)
            return np.where(total > 0, scores, np.inf)

        return self._from_tables(compute, y)
