"""How much more coverage varies when rows come in clusters, as the tokens of a sentence do."""

import numpy as np


class Clusters:
    """The cluster of each row, within each cell of a table: by default, one cell of all rows."""

    def __init__(self, clusters: np.ndarray, cells: np.ndarray | None = None) -> None:
        count = int(clusters.max()) + 1
        self._pair = clusters if cells is None else cells * count + clusters
        if self._pair.max() > 4 * len(clusters):  # Too few pairs occur to count them all.
            pairs, self._pair, rows = np.unique(self._pair, return_inverse=True, return_counts=True)
            self._present = np.arange(len(pairs))
        else:
            rows = np.bincount(self._pair)
            pairs = self._present = np.flatnonzero(rows)
        self._rows = rows[self._present].astype(np.float64)
        self._cell = np.unique(pairs // count, return_inverse=True)[1]

    def _misses(self, missed: np.ndarray) -> np.ndarray:
        return np.bincount(self._pair[missed], minlength=self._present[-1] + 1)[self._present]

    def inflation_by_level(
        self, p_values: np.ndarray, levels: np.ndarray, confidence: float
    ) -> np.ndarray:
        """Return the `inflation` of the one cell at each level, counting each miss only once."""
        doubtful = np.flatnonzero(p_values <= levels.max())
        doubtful = doubtful[np.argsort(p_values[doubtful])]
        ends = np.searchsorted(p_values[doubtful], levels, side="right")
        inflation, misses, start = np.ones(len(levels)), np.zeros(len(self._rows)), 0
        for level in np.argsort(levels):
            misses += self._misses(doubtful[start : ends[level]])
            inflation[level], start = self._of_counts(misses, confidence).item(), ends[level]
        return inflation

    def inflation(self, missed: np.ndarray, confidence: float) -> np.ndarray:
        """Return, for each cell with rows, its variance of misses over that of independent rows.

        With ``m_c`` misses among the ``n_c`` rows of each of C clusters, and the rate r, the
        variance is estimated by ``C / (C - 1) sum (m_c - r n_c)^2``. Student's t allows for the
        error in that. The result lies between 1 and what clusters that miss as one would give.

        >>> clusters = Clusters(np.repeat(np.arange(100), 5))
        >>> clusters.inflation(np.arange(0, 500, 5), 0.99), clusters.inflation(np.arange(50), 0.99)
        (array([1.]), array([5.]))
        """
        return self._of_counts(self._misses(missed), confidence)

    def _of_counts(self, misses: np.ndarray, confidence: float) -> np.ndarray:
        from scipy.special import ndtri, stdtrit

        cell, sizes = self._cell, self._rows
        count, rows = np.bincount(cell), np.bincount(cell, sizes)
        rate, degrees = np.bincount(cell, misses) / rows, np.maximum(count - 1, 1)
        variance = np.bincount(cell, (misses - rate[cell] * sizes) ** 2) * count / degrees
        tail = (1 - confidence) / (2 * len(rows))
        variance *= (stdtrit(degrees, tail) / ndtri(tail)) ** 2
        known, most = (count > 1) & (rate < 1), np.bincount(cell, sizes**2) / rows
        ratio = variance / np.where(variance > 0, rows * rate * (1 - rate), 1)
        return np.where(known, ratio.clip(1, most), most)
