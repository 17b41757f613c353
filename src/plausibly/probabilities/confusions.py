"""Where the truth lies when the top class is wrong.

A model that is sure and wrong may give the truth no probability at any temperature. So the tempered
shares are mixed with how often each class was the truth behind that top class.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from plausibly.probabilities.likeness import MOST_CLASSES

_PRIOR_ROWS = 2
_PRIOR_FOR_MODEL, _PRIOR_AGAINST = 4, 0.3


@dataclass(frozen=True, eq=False)
class Confusions:
    """A mixture: ``trust`` times the tempered shares, plus the top class's row of ``table``.

    Beyond `MOST_CLASSES` the table has one column, which stands for every class.
    """

    trust: float
    table: np.ndarray

    @classmethod
    def fit(
        cls, top: np.ndarray, truth: np.ndarray, shares: np.ndarray, counts: np.ndarray, width: int
    ) -> Self:
        """Fit to the wrong rows, given the tempered share of each one's truth, by EM."""
        table, frequencies = np.full((width, 1), 1 / (width - 1)), 1 / (width - 1)
        if width <= MOST_CLASSES:
            seen = np.bincount(top * width + truth, counts, width**2).reshape(width, width)
            cells, totals = seen + _PRIOR_ROWS / (width - 1), seen.sum(axis=1) + _PRIOR_ROWS
            table = cells / totals[:, None]
            # No row vouches for its own confusion.
            frequencies = (cells[top, truth] - counts) / (totals[top] - counts)
        trust, rows = 0.5, counts.sum() + _PRIOR_FOR_MODEL + _PRIOR_AGAINST
        for _ in range(40):
            credit = trust * shares / (trust * shares + (1 - trust) * frequencies)
            trust = ((counts * credit).sum() + _PRIOR_FOR_MODEL) / rows
        return cls(float(trust), (1 - trust) * table)

    def mixed(self, top: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return the shares of the other classes. The top class's entry means nothing."""
        return self.trust * shares + self.table.take(top, axis=0)
