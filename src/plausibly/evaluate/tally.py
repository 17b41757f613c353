"""Misses and sizes, counted in the cells of any table and set against what chance allows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plausibly.evaluate.coverage_tables import Breakdown
from plausibly.prediction.clusters import Clusters
from plausibly.prediction.noise import Noise


class Tally(NamedTuple):
    """The positions of the rows that were ``missed``, and every row's size and cluster, if any."""

    missed: np.ndarray
    sizes: np.ndarray
    clusters: np.ndarray | None
    noise: Noise
    alpha: float
    confidence: float

    def band(self) -> tuple[float, float]:
        """Return the least and the greatest coverage of all rows together."""
        low, high = self.noise.overall_bands(
            self.sizes.size, [self.alpha], self.confidence, self._inflation(None)
        )
        return low.item(), high.item()

    def by(self, names: Sequence[Any], codes: np.ndarray) -> Breakdown:
        """Return a line for each name that occurs, given each row's position among the names."""
        rows = np.bincount(codes)
        present = np.flatnonzero(rows)
        misses = np.bincount(codes[self.missed], minlength=rows.size)[present]
        bands = self.noise.bands(rows, codes, self.alpha, self.confidence, self._inflation(codes))
        rows, total_size = rows[present], np.bincount(codes, self.sizes)[present]
        names = tuple(names[code] for code in present.tolist())
        return Breakdown(names, rows, (rows - misses) / rows, bands[0], bands[1], total_size / rows)

    def _inflation(self, cells: np.ndarray | None) -> np.ndarray | float:
        if self.clusters is None:
            return 1.0
        return Clusters(self.clusters, cells).inflation(self.missed, self.confidence)
