"""How much more coverage varies when rows come in clusters, as the tokens of a sentence do."""

import numpy as np

from plausibly._inputs.names import factorize


class Clusters:
    """The cluster of each row, within each cell of a table: by default, one cell of all rows."""

    def __init__(self, clusters: np.ndarray, cells: np.ndarray | None = None) -> None:
        count = int(clusters.max()) + 1
        pairs, self._pair = factorize(clusters if cells is None else cells * count + clusters, "")
        self._cell = np.unique(np.array(pairs) // count, return_inverse=True)[1]
        self._rows = np.bincount(self._pair).astype(np.float64)

    def inflation(self, missed: np.ndarray, confidence: float) -> np.ndarray:
        """Return, for each cell with rows, its variance of misses over that of independent rows.

        With ``m_c`` misses among the ``n_c`` rows of each of C clusters, and the rate r, the
        variance is estimated by ``C / (C - 1) sum (m_c - r n_c)^2``. Student's t allows for the
        error in that. The result lies between 1 and what clusters that miss as one would give.

        >>> clusters = Clusters(np.repeat(np.arange(100), 5))
        >>> clusters.inflation(np.arange(0, 500, 5), 0.99), clusters.inflation(np.arange(50), 0.99)
        (array([1.]), array([5.]))
        """
        from scipy.special import ndtri, stdtrit

        cell, sizes = self._cell, self._rows
        misses = np.bincount(self._pair[missed], minlength=len(sizes))
        count, rows = np.bincount(cell), np.bincount(cell, sizes)
        rate, degrees = np.bincount(cell, misses) / rows, np.maximum(count - 1, 1)
        variance = np.bincount(cell, (misses - rate[cell] * sizes) ** 2) * count / degrees
        tail = (1 - confidence) / (2 * len(rows))
        variance *= (stdtrit(degrees, tail) / ndtri(tail)) ** 2
        known, most = (count > 1) & (rate < 1), np.bincount(cell, sizes**2) / rows
        ratio = variance / np.where(variance > 0, rows * rate * (1 - rate), 1)
        return np.where(known, ratio.clip(1, most), most)
