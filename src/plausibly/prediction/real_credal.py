"""The credal set of a prediction on the real line."""

from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

from plausibly._arrays.libraries import Array, namespace
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import require
from plausibly.prediction.region import Region

if TYPE_CHECKING:
    from plausibly.prediction.real import RealPrediction


class Bounds(NamedTuple):
    """The least and the greatest value that the members of a credal set give."""

    lower: Array
    upper: Array


@dataclass(frozen=True, eq=False, repr=False)
class RealPossibility:
    """For each row, the distributions P with ``P(A) <= sup of the contour on A`` for every A.

    The contour is the p-value function with its mode raised to 1. An event is a pair ``(a, b)``
    that stands for ``a <= Y <= b``. Each end is a number, one per row or a grid per row, and may
    be infinite; with several targets the ends are corners of a box.

    The guarantee is an average over rows, ``P(upper(A) <= alpha and Y in A) <= alpha``. These are
    not bounds on the chance of A for one given row.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(9), np.arange(1, 10))
    >>> credal_set = calibration.predict([0.0]).credal_set
    >>> credal_set.lower((-8, 8)), credal_set.upper((8.5, np.inf))
    (array([0.8]), array([0.2]))
    """

    prediction: "RealPrediction"

    def contour(self, y: Any) -> Array:
        """Return the upper probability of each single y."""
        return self.upper((y, y))

    def upper(self, event: tuple[Any, Any]) -> Array:
        """Return the largest value of the contour in the event."""
        low, high, holds_mode, is_grid = self._event(event)
        raw = self.prediction.functions.inside(low, high)
        return self.prediction._answer(namespace(raw).where(holds_mode, 1.0, raw), is_grid)

    def lower(self, event: tuple[Any, Any]) -> Array:
        """Return one minus the largest value of the contour outside the event."""
        low, high, holds_mode, is_grid = self._event(event)
        raw = self.prediction.functions.outside(low, high)
        return self.prediction._answer(namespace(raw).where(holds_mode, 1 - raw, 0.0), is_grid)

    def cdf(self, y: Any) -> Bounds:
        """Return the bounds on the distribution function, ``P(Y <= y)``."""
        return Bounds(self.lower((-inf, y)), self.upper((-inf, y)))

    def plausible_outcomes(self, alpha: float) -> Region:
        """Return ``{y : contour(y) > alpha}``, the conformal region."""
        return self.prediction.region(alpha)

    def highest_density_region(self, alpha: float) -> Region:
        """Return the smallest set of lower probability ``1 - alpha``: the same region."""
        return self.prediction.region(alpha)

    def _event(self, event: tuple[Any, Any]) -> tuple[Array, Array, Array, bool]:
        try:
            a, b = event
        except (TypeError, ValueError):
            raise InputError(
                f"An event is a pair (a, b) that stands for a <= Y <= b, not {event!r}."
            ) from None
        low, low_is_grid = self.prediction._queries(a, "a")
        high, high_is_grid = self.prediction._queries(b, "b")
        if low_is_grid and high_is_grid and low.shape != high.shape:
            raise InputError(
                f"a has shape {tuple(low.shape)} and b {tuple(high.shape)}. Pass grids of one size."
            )
        xp = namespace(low)
        low, high = xp.broadcast_arrays(low, high)
        require(low <= high, low, "a", "It is above b, and an event (a, b) needs a <= b.")
        mode = xp.expand_dims(self.prediction._mode, axis=len(self.prediction.functions.shape))
        holds_mode = (low <= mode) & (mode <= high)
        if self.prediction.functions.target_shape:
            holds_mode = xp.all(holds_mode, axis=-1)
        return low, high, holds_mode, low_is_grid or high_is_grid

    def __repr__(self) -> str:
        return f"RealPossibility(shape={self.prediction.shape})"
