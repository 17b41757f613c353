"""Where a training row is as strange as the new row, for models that are linear in the targets.

Let the fit on the n training rows leave row i the residual e and ``c = 1 - its leverage``. Let the
new row have the prediction m, the *influence* ``h = x' (X'X + penalty)^-1 x_i`` on row i, and the
*inflation* ``s = 1 + x' (X'X + penalty)^-1 x``. Refitting with the target ``y = m + s u`` leaves
the new row the residual u and row i the residual ``e - h u``. So row i counts where

    |e - h u| >= w |u|,

with a weight w set by the kind of residual. Every row counts at u = 0, so p(m) = 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

ResidualKind = Literal["studentized", "deleted", "in_sample"]

WEIGHTS: dict[str, Callable[..., np.ndarray | float]] = {
    "studentized": lambda c, h, s: np.sqrt(s * c + h * h),
    "deleted": lambda c, h, s: s * c + h * h,
    "in_sample": lambda c, h, s: 1.0,
}
"""The weight w for each kind of residual. None falls as c, |h| or s grows."""


@dataclass(frozen=True, eq=False)
class Residuals:
    """What the fit on the training rows leaves of each: e and c, and how far to trust them.

    Residuals are known to within ``slack * sqrt(c)``, and weights to a share ``tolerance``.
    """

    kind: str
    values: np.ndarray
    complements: np.ndarray
    slack: float
    tolerance: float

    @property
    def unimodal(self) -> bool:
        """Whether ``w >= |h|`` always, so that each row counts on one interval around u = 0."""
        return self.kind == "studentized"

    def take(self, rows: np.ndarray) -> Self:
        """Return the residuals of some rows."""
        return replace(self, values=self.values[rows], complements=self.complements[rows])

    def _sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and the greatest that each |e| can be."""
        sizes, error = np.abs(self.values), self.slack * np.sqrt(self.complements)
        return sizes - error, sizes + error

    def tie_points(
        self, influence: np.ndarray, inflation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return ``near`` and ``far``: a row counts where ``|u| <= near`` or ``|u| >= far``.

        Both have the shape (2, new rows, training rows), with u < 0 first. ``far`` is None if it
        is infinite throughout, as it is for studentized residuals.
        """
        least, greatest = self._sizes()
        weights = WEIGHTS[self.kind](self.complements, influence, inflation[:, None])
        pull = influence * np.sign(self.values)
        slopes = np.stack([-pull, pull])
        if (signless := least <= 0).any():
            slopes[..., signless] = -np.abs(influence[:, signless])
        slopes += weights * (1 - self.tolerance)
        if slopes.min(initial=1) > 0:
            return greatest / slopes, None
        near = np.divide(greatest, slopes, out=np.full_like(slopes, np.inf), where=slopes > 0)
        # A residual that outruns the new row's on one side passes through zero on the other.
        returns = (slopes[::-1] < -2 * self.tolerance * weights) & ~signless
        far = np.divide(least, -slopes[::-1], out=np.full_like(slopes, np.inf), where=returns)
        joined = far <= near
        near[joined] = far[joined] = np.inf
        return near, far if returns.any() else None

    def tie_bounds(
        self, influence: np.ndarray, inflation: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return for each row the |u| up to which it counts, and the |u| past which it does not.

        They hold for every new row with an inflation in this range and at most this |influence|.
        """
        greatest, weight = self._sizes()[1], WEIGHTS[self.kind]
        margin = 1 + 1e-9 + 4 * self.tolerance
        steepest = (weight(self.complements, influence, inflation[1]) + influence) * margin
        flattest = weight(self.complements, 0.0, inflation[0]) / margin - influence * margin
        inner, outer = (
            np.divide(greatest, slopes, out=np.full_like(slopes, np.inf), where=slopes > 0)
            for slopes in (steepest, flattest)
        )
        return inner, outer
