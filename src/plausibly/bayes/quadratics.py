"""The exact conformal Bayes p-values of a conjugate linear model.

Let a new row have leverage g, let ``k_i`` be its cross-leverage with training row i, and let u be
the candidate minus the prediction. Adding it turns row i's residual into ``e_i - k_i u / (1 + g)``
and its predictive variance factor into ``v_i = 1 + h_i - k_i^2 / (1 + g)``. The predictive density
falls as ``log v + r^2 / (noise^2 v)`` rises, or with unknown noise as
``v^(1 / (degrees + 1)) (squares + r^2 / v)`` does. Either way, row i conforms no better than the
candidate where a quadratic in u is at least 0.
"""

from dataclasses import dataclass

import numpy as np

from plausibly.full.counted import CountedFunctions
from plausibly.full.ties import TOLERANCE
from plausibly.prediction.region import Region


def where_nonnegative(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the intervals where ``a u^2 + 2 b u + c >= 0``, padded with (inf, inf).

    Each column gives one interval. Where a > 0 that is a ray, and a further column has the other.
    """
    discriminant = b * b - a * c
    opens_up, rootless = a >= 0, discriminant <= 0
    with np.errstate(invalid="ignore", divide="ignore"):
        # This form of the roots cancels nothing, and a = 0 sends one of them to infinity.
        q = -(b + np.copysign(np.sqrt(discriminant), b))
        first, second = q / (a + 0.0), c / q
    lower, upper = np.fmin(first, second), np.fmax(first, second)
    lower[rootless] = upper[rootless] = np.inf
    if not opens_up.any():
        return lower, upper
    opens_up &= ~((a == 0) & rootless & (c < 0))
    left = opens_up & (lower > -np.inf)
    right = np.where(opens_up, upper, np.inf)[:, opens_up.any(axis=0)]
    upper = np.where(left, lower, np.where(opens_up, np.inf, upper))
    lower = np.where(left, -np.inf, np.where(opens_up, np.inf, lower))
    return np.hstack([lower, right]), np.hstack([upper, np.full_like(right, np.inf)])


@dataclass(frozen=True, eq=False)
class ConjugateFunctions(CountedFunctions):
    """p-value functions whose breakpoints are the roots of one quadratic for each training row.

    Attributes
    ----------
    whitened, training
        New and training rows in coordinates where dot products are leverages.
    residuals
        Those of the training rows, in units of ``unit``.
    unit
        The noise if it is known, or else the root of the posterior's sum of squares.
    degrees
        The predictive's degrees of freedom before the new row; infinite if the noise is known.
    """

    whitened: np.ndarray
    leverage: np.ndarray
    training: np.ndarray
    training_leverages: np.ndarray
    residuals: np.ndarray
    unit: float
    degrees: float

    per_row = ("point", "whitened", "leverage")

    @property
    def row_cells(self) -> int:
        return 4 * len(self.residuals)

    def _strangeness(
        self, variance: np.ndarray, residual: np.ndarray | float, slope: np.ndarray, g: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return a, b and c of a row whose residual is ``residual + slope u``."""
        if self.degrees == np.inf:
            ratio = slope / variance
            return slope * ratio, residual * ratio, 1 + np.log(variance) + residual**2 / variance
        factor = np.exp(np.log(variance) / (self.degrees + 2))
        weight = factor / variance
        ratio = slope * weight
        return slope * ratio + factor / (1 + g), residual * ratio, factor + residual**2 * weight

    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        g = self.leverage[:, None]
        k = np.vecdot(self.whitened[:, None], self.training)
        slope = k / -(1 + g)
        a, b, c = self._strangeness(
            1 + self.training_leverages + k * slope, self.residuals, slope, g
        )
        own_a, _, own_c = self._strangeness(1 + g / (1 + g), 0.0, 1 / (1 + g), g)
        lower, upper = where_nonnegative(
            a - own_a * (1 - TOLERANCE), b, c - own_c * (1 - TOLERANCE)
        )
        point = self.point[:, None]
        rounding = 8 * np.spacing(abs(point))
        return lower * self.unit + (point - rounding), upper * self.unit + (point + rounding)

    def _chunk_above(self, alpha: float) -> Region:
        lower, upper = self.intervals()
        rank = self.needed(alpha)
        if lower.shape[1] == self.size:
            # Intervals that all hold the point leave two order statistics to find. A few may lie
            # to one side of it, which changes nothing if they end short of those statistics.
            absent, point = lower == np.inf, self.point[:, None]
            left, right = upper < point, (lower > point) & ~absent
            starts = np.where(left | right, np.inf, lower)
            stops = np.where(left | right | absent, np.inf, -upper)
            low = np.partition(starts, rank - 1, axis=1)[:, rank - 1, None]
            high = -np.partition(stops, rank - 1, axis=1)[:, rank - 1, None]
            harmless = np.where(left, lower >= low, ~right | (upper <= high))
            if harmless.all() and (low <= high).all():
                return Region(low[:, 0], high[:, 0])
        return self._as_steps(lower, upper).above(alpha)
