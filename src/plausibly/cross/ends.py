"""Order statistics of the interval ends of CV+, found in one sorted run for each fold."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from plausibly._arrays.bisection import first_failure
from plausibly._arrays.chunks import map_rows
from plausibly.reference import Reference
from plausibly.scores.real import shifted


@dataclass(frozen=True, eq=False)
class Ends:
    """For each new row, the numbers ``start[fold] + knot * scale[fold]`` over its group's knots.

    They form one ascending run for each fold, which is searched without being written out.
    ``start`` and ``scale`` have shape (rows, folds), and the stratum is ``group * folds + fold``.
    """

    reference: Reference
    start: np.ndarray
    scale: np.ndarray | None
    group: np.ndarray

    def smallest(self, rank: np.ndarray) -> np.ndarray:
        """Return each row's end of this rank, counted from 1."""
        rows, folds = self.start.shape
        most = int(rank.max(initial=1))
        rounds = min(most, folds * (1 + log(1 + most / folds)))
        # A round costs about as much as a table of 3,000 cells, and three more for each run.
        if rounds * (3000 + 3 * rows * folds) < rows * self.width:
            return map_rows(self._by(Ends._select), *self._arrays, rank, row_cells=4 * folds)
        return map_rows(self._by(Ends._sort), *self._arrays, rank, row_cells=self.width)

    def count(self, y: np.ndarray) -> np.ndarray:
        """Return how many ends are at most y, for y of shape (rows, points)."""
        cells = 4 * y.shape[1] * self.start.shape[1]
        return map_rows(self._by(Ends._bisect), *self._arrays, y, row_cells=cells)

    def table(self) -> np.ndarray:
        """Return all the ends, padded with infinity."""
        folds, starts = self.start.shape[1], self.reference.starts
        group = self.group if len(starts) > folds + 1 else np.zeros(1, np.intp)
        first, stop = starts[group * folds], starts[(group + 1) * folds]
        positions = np.minimum(first[:, None] + np.arange(self.width), stop[:, None] - 1)
        fold = self.reference.stratum_of_knot[positions] % folds

        def spread(values: np.ndarray) -> np.ndarray:
            shared = len(fold) == 1
            return values.take(fold[0], axis=1) if shared else np.take_along_axis(values, fold, 1)

        scale = None if self.scale is None else spread(self.scale)
        return shifted(spread(self.start), self.reference.knots[positions], scale)

    @property
    def width(self) -> int:
        """The most knots that a group has."""
        return int(np.diff(self.reference.starts[:: self.start.shape[1]]).max())

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        return self.start, self.scale, self.group

    def _by(self, method: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        return lambda *arrays: method(Ends(self.reference, *arrays[:3]), arrays[3])

    def _runs(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of each run's first knot and of its closing infinity."""
        folds, starts = self.start.shape[1], self.reference.starts
        strata = self.group[:, None] * folds + np.arange(folds)
        return starts[strata], starts[strata + 1] - 1

    def _at(self, positions: np.ndarray) -> np.ndarray:
        return shifted(self.start, self.reference.knots.take(positions), self.scale)

    def _sort(self, rank: np.ndarray) -> np.ndarray:
        table, distinct = self.table(), np.unique(rank - 1)
        if len(distinct) == 1:
            table.partition(distinct[0], axis=1)
        else:
            table.sort(axis=1)
        return table[np.arange(len(table)), rank - 1]

    def _select(self, rank: np.ndarray) -> np.ndarray:
        """Discard the ends of lower rank, a share of what remains in each round.

        Of the runs' next s ends, those whose last is least rank at most ``folds (s - 1) + 1``.
        """
        rows, folds = self.start.shape
        head, last = self._runs()
        remaining, offsets = rank - 1, folds * np.arange(rows)
        while remaining.any():
            step = (remaining + folds - 1) // folds
            ends = self._at(np.minimum(head + np.maximum(step - 1, 0)[:, None], last))
            head.reshape(-1)[offsets + ends.argmin(axis=1)] += step
            remaining -= step
        return self._at(head).min(axis=1)

    def _bisect(self, y: np.ndarray) -> np.ndarray:
        first, last = self._runs()
        y = y.T[:, :, None]
        start = np.broadcast_to(first, (len(y), *first.shape))
        longest = int(self.reference.sizes.max())
        passed = first_failure(lambda at: self._at(at) <= y, start, last, longest) - first
        return passed.sum(axis=2).T
