"""How far observed coverage may stray when the guarantee holds."""

from dataclasses import dataclass
from math import ceil, floor, inf, sqrt
from numbers import Real

import numpy as np

from plausibly._arrays.checks import check_alpha
from plausibly._arrays.errors import InputError
from plausibly._arrays.names import factorize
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
    spread = correlation / (1 - correlation)  # 1 / (a + b), which is 0 for the binomial.
    # The tails fall at least exponentially, so this window leaves out less than 1e-9.
    reach = 25 * (sqrt(variance) + rows * spread + 1)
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
    ranked
        Whether the region is cut at a rank. Smoothing, weights and noisy counts make r alpha.
    """

    sizes: np.ndarray
    strata: np.ndarray | None = None
    ranked: bool = True

    @classmethod
    def of_size(cls, calibration_size: float | None) -> "Noise":
        """Return the noise of one stratum, whose size may be unknown."""
        size = inf if calibration_size is None else calibration_size
        if not (isinstance(size, Real) and size >= 0):
            raise InputError(f"calibration_size={size!r} must be the number of calibration rows.")
        return cls(np.array([size], dtype=np.float64))

    def bands(
        self, rows: np.ndarray, cells: np.ndarray | None, alpha: float, confidence: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return bounds that hold the coverage of all cells at once, by Bonferroni's correction.

        ``rows`` counts the test rows of each cell, and ``cells`` gives each row's if there are
        several. Cells without rows are left out of the result.
        """
        cell, stratum, shared = self._pairs(rows, cells)
        sizes = self.sizes[stratum]
        rate = np.full(sizes.shape, alpha)
        if self.ranked and np.isfinite(sizes).all():
            rate = allowed_misses(sizes, alpha) / (sizes + 1)
        variance = shared * rate * (1 - rate) * (1 + (shared - 1) / (sizes + 2))
        moments = (np.bincount(cell, part).tolist() for part in (shared * rate, variance))
        laws = [law for law in zip(rows.tolist(), *moments, strict=True) if law[0]]
        rows = rows[rows > 0]
        tail = (1 - check_alpha(confidence, "confidence")) / (2 * rows.size)
        ranges = {law: miss_range(law[0], law[1], law[2], tail) for law in set(laws)}
        fewest, most = np.array([ranges[law] for law in laws]).T
        return (rows - most) / rows, (rows - fewest) / rows

    def _pairs(self, rows: np.ndarray, cells: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """Return the cell, the stratum and the number of rows wherever the two meet."""
        if self.strata is None:
            return np.arange(rows.size), np.zeros(rows.size, np.intp), rows
        keys = self.strata if cells is None else cells * self.sizes.size + self.strata
        pairs, codes = factorize(keys, "strata")
        return *np.divmod(pairs, self.sizes.size), np.bincount(codes)


def coverage_band(
    rows: int, alpha: float, *, calibration_size: int | None = None, confidence: float = CONFIDENCE
) -> tuple[float, float]:
    """Return the range in which a valid method's coverage on this many test rows falls.

    The range is exact for split calibration with distinct scores and independent rows. Ties, and
    regions that are never empty, raise coverage, so only falling below it is a fault.

    Examples
    --------
    >>> coverage_band(10_000, 0.1)  # the test rows' noise alone
    (0.8922, 0.9077)
    >>> coverage_band(10_000, 0.1, calibration_size=499)
    (0.8616, 0.9321)
    """
    if not (isinstance(rows, int | np.integer) and rows > 0):
        raise InputError(f"rows={rows!r} must be the number of test rows, at least 1.")
    noise = Noise.of_size(calibration_size)
    low, high = noise.bands(np.array([rows]), None, check_alpha(alpha), confidence)
    return low.item(), high.item()
