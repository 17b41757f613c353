"""How far observed coverage may stray when the guarantee holds."""

from dataclasses import dataclass
from math import ceil, floor, sqrt
from typing import Any

import numpy as np

from plausibly._inputs.names import factorize
from plausibly._inputs.numbers import check_alpha
from plausibly.prediction.level import allowed_misses

CONFIDENCE = 0.99
"""Each of a summary's four tests then raises a false alarm at most once in 200 evaluations."""


def miss_range(rows: int, mean: float, variance: float, tail: float) -> tuple[int, int]:
    """Return the fewest and the most misses that leave at most ``tail`` beyond each.

    The law is the beta-binomial with this mean and variance.

    >>> miss_range(100, 10.0, 9.0, 0.025)
    (5, 16)
    """
    if mean == 0:
        return 0, 0
    rate = mean / rows
    correlation = max(0.0, variance / (mean * (1 - rate)) - 1) / max(1, rows - 1)
    correlation = min(correlation, 0.999)
    spread = correlation / (1 - correlation)  # 1 / (a + b), which is 0 for the binomial.
    # The tails fall like a gamma law's, so this window leaves out less than about 1e-10.
    reach = 7 * sqrt(variance) + 25 * (rows * spread + 1)
    first = max(0, floor(mean - reach))
    misses = np.arange(first, min(rows, ceil(mean + reach)), dtype=np.float64)
    hits = rows - misses
    ratios = hits * (rate + spread * misses) / ((misses + 1) * (1 - rate + spread * (hits - 1)))
    log_mass = np.concatenate([[0.0], np.cumsum(np.log(ratios))])
    cumulative = np.cumsum(np.exp(log_mass - log_mass.max()))
    total = cumulative[-1]
    fewest = np.searchsorted(cumulative, tail * total, side="right")
    most = np.searchsorted(cumulative, (1 - tail) * total, side="left")
    return first + int(fewest), first + int(most)


@dataclass(frozen=True, eq=False)
class Noise:
    """The calibration rows behind each test row.

    With n distinct calibration scores and ``r = floor(alpha (n + 1)) / (n + 1)``, the miscoverage
    of a calibration is Beta(r (n + 1), (1 - r) (n + 1)), so that the misses among the rows that
    share it are beta-binomial. Rows of several strata get the beta-binomial law that has the mean
    and the variance of their sum.

    Attributes
    ----------
    sizes
        The calibration rows of each stratum. Infinity leaves the noise of the test rows alone.
    strata
        The stratum of each test row, or None if there is only one.
    total
        The number of calibration rows in all, or None if it is unknown.
    ranked
        Whether the region is cut at a rank. Smoothing, weights and noisy counts make r alpha.
    sides
        2 if each side of a region is cut at a rank of its own, at alpha / 2.
    count_noise
        The standard deviation of the privacy noise in a count of calibration rows.
    """

    sizes: np.ndarray
    strata: np.ndarray | None = None
    total: int | None = None
    ranked: bool = True
    sides: int = 1
    count_noise: float = 0.0

    def overall_bands(
        self, rows: int, alphas: Any, confidence: float, inflation: Any = 1.0
    ) -> np.ndarray:
        """Return the least and the greatest coverage of all rows, at each level taken alone.

        Where rows come in clusters, calibration's are taken to as well, and ``inflation``
        multiplies the variance at each level.
        """
        shared = np.array([rows]) if self.strata is None else np.bincount(self.strata)
        cell, stratum = np.zeros(shared.size, np.intp), np.arange(shared.size)
        levels = zip(alphas, np.broadcast_to(inflation, len(alphas)), strict=True)
        return np.hstack(
            [self._bands(cell, stratum, shared, alpha, confidence, by) for alpha, by in levels]
        )

    def bands(
        self,
        rows: np.ndarray,
        cells: np.ndarray,
        alpha: float,
        confidence: float,
        inflation: Any = 1.0,
    ) -> np.ndarray:
        """Return the least and the greatest coverage of all cells at once, by Bonferroni.

        ``cells`` gives each test row's cell and ``rows`` counts them. Empty cells are left out.
        """
        if self.strata is None:
            cell, stratum, shared = np.arange(rows.size), np.zeros(rows.size, np.intp), rows
        else:
            pairs, codes = factorize(cells * self.sizes.size + self.strata, "strata")
            (cell, stratum), shared = np.divmod(pairs, self.sizes.size), np.bincount(codes)
        return self._bands(cell, stratum, shared, alpha, confidence, inflation)

    def _bands(
        self,
        cell: np.ndarray,
        stratum: np.ndarray,
        shared: np.ndarray,
        alpha: float,
        confidence: float,
        inflation: Any,
    ) -> np.ndarray:
        """Work from the number of test rows that each cell shares with each stratum."""
        sizes = self.sizes[stratum]
        rate = np.full(sizes.shape, alpha)
        if self.ranked and np.isfinite(sizes).all():
            rate = self.sides * allowed_misses(sizes, alpha / self.sides) / (sizes + 1)
        # Two rows miss together more often because they share the calibration's luck.
        covariance = rate * (1 - rate) / (sizes + 2) + (self.count_noise / (sizes + 1)) ** 2
        covariance = np.minimum(covariance, rate * (1 - rate) / 2)
        variance = shared * (rate * (1 - rate) + (shared - 1) * covariance)
        totals = np.stack([np.bincount(cell, part) for part in (shared, shared * rate, variance)])
        totals = totals[:, totals[0] > 0]
        if np.any(inflation > 1):
            # A hundred steps for each independent row draw the law as well as one for each pixel.
            steps = np.ceil(totals[0] * np.minimum(1, 100 / inflation))
            scale = steps / totals[0]
            totals = np.stack([steps, totals[1] * scale, totals[2] * inflation * scale**2])
        tail = (1 - check_alpha(confidence, "confidence")) / (2 * totals.shape[1])
        laws = list(zip(*totals.tolist(), strict=True))
        ranges = {law: miss_range(int(law[0]), law[1], law[2], tail) for law in set(laws)}
        return (totals[0] - np.array([ranges[law] for law in laws]).T[::-1]) / totals[0]
