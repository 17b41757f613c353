"""Ridge p-value functions that look only at the training rows near a tie.

By Cauchy-Schwarz a new row's influence on row i is at most the geometric mean of their leverages,
about features / n. So most training rows count, or do not, whichever new row comes, and the roots
of the few others decide the region exactly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plausibly._arrays.chunks import for_chunks
from plausibly.full.counted import FEW_POINTS
from plausibly.full.smoother import SmootherFunctions
from plausibly.prediction.region import Region

WORTH_SCREENING = 10_000
"""Fewer pairs of a new and a training row are quicker to solve than to screen."""


@dataclass(frozen=True, eq=False)
class RidgeFunctions(SmootherFunctions):
    """Features are whitened, so that an influence is a dot product with a row of ``directions``.

    ``leverage`` is the inflation of each new row less 1, and ``lengths`` the norms of those.
    """

    leverage: np.ndarray
    directions: np.ndarray
    lengths: np.ndarray

    per_row = (*SmootherFunctions.per_row, "leverage")

    def update(self) -> tuple[np.ndarray, np.ndarray]:
        # A matrix product would round a pair differently from one batch to the next.
        return np.vecdot(self.features[:, None], self.directions), 1 + self.leverage

    def _is_small(self) -> bool:
        return len(self.point) * self.size < WORTH_SCREENING

    def _groups(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield new rows of like leverage, and the `tie_bounds` that hold for all of them."""
        octaves = np.frexp(self.leverage)[1]
        for octave in np.unique(octaves):
            rows = np.flatnonzero(octaves == octave)
            least, most = self.leverage[rows].min(), self.leverage[rows].max()
            influence = self.lengths * np.sqrt(most)
            yield rows, *self.residuals.tie_bounds(influence, (1 + least, 1 + most))

    def _screened(self, start: float, stop: float, inner: np.ndarray, outer: np.ndarray) -> Self:
        """Return functions that equal these for ``start <= |u| <= stop``, from fewer rows."""
        certain = inner > stop
        kept = np.flatnonzero((outer >= start) & ~certain)
        base = self.base + int(np.count_nonzero(certain))
        return replace(
            self, residuals=self.residuals.take(kept), directions=self.directions[kept], base=base
        )

    def above(self, alpha: float) -> Region:
        rank = self.size - self.needed(alpha)
        if rank >= self.size or self._is_small():
            return super().above(alpha)
        order, regions = [], []
        for rows, inner, outer in self._groups():
            # The region holds every |u| up to start and none past stop, with or without screening.
            start, stop = np.partition(inner, rank)[rank], np.partition(outer, rank)[rank]
            screened = self.take(rows)._screened(start, stop, inner, outer)
            order.append(rows)
            regions.append(SmootherFunctions.above(screened, alpha))
        return Region.concatenate(regions)[np.argsort(np.concatenate(order))]

    def at(self, y: np.ndarray) -> np.ndarray:
        if y.shape[1] > FEW_POINTS or self._is_small():
            return super().at(y)
        p_values = np.empty(y.shape)
        for rows, inner, outer in self._groups():
            for column in range(y.shape[1]):
                p_values[rows, column] = self.take(rows)._screened_at(y[rows, column], inner, outer)
        return p_values

    def _screened_at(self, y: np.ndarray, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
        distances, inflation = np.abs(y - self.point), 1 + self.leverage
        starts, stops = (distances - 2 * self.padding) / inflation, distances / inflation
        order, p_values = np.argsort(stops), np.empty(len(y))

        def work(chunk: slice) -> None:
            rows = order[chunk]
            screened = self.take(rows)._screened(
                starts[rows].min(), stops[rows].max(), inner, outer
            )
            p_values[rows] = SmootherFunctions.at(screened, y[rows, None])[:, 0]

        # Each chunk pays a pass over the training rows and leaves about its share in doubt.
        step = int(np.sqrt(len(y) * (0.1 + 5000 / self.size))) + 1
        for_chunks(work, len(y), 1, chunk_cells=step)
        return p_values
