"""The credal set of a prediction on the real line."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import numpy as np

from plausibly import credal
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, namespace, to_numpy
from plausibly._arrays.precision import raised
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import require
from plausibly._inputs.types import Data
from plausibly.credal.bounds import Bounds
from plausibly.credal.real_line import RealCredalSet
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_queries import Layout, as_edges
from plausibly.prediction.region import Region


@dataclass(frozen=True, eq=False, repr=False)
class RealPossibility(RealCredalSet):
    """For each row, the distributions P with ``P(A) <= sup of the contour on A`` for every A.

    The contour is the p-value function with its mode raised to 1. An event is a pair ``(a, b)``
    that stands for ``a <= Y <= b``. Each end is a number, one per row or a grid per row, and may
    be infinite; with several targets the ends are corners of a box.

    The guarantee is an average over rows, ``P(upper(A) <= alpha and Y in A) <= alpha``. These are
    not bounds on the chance of A for one given row.

    `credal.mmi` and `credal.mmi_bound` take this set. For the rest of `credal`, `coarsen` it.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(9), np.arange(1, 10))
    >>> credal_set = calibration.predict([0.0]).credal_set
    >>> credal_set.lower((-8, 8)), credal_set.upper((8.5, np.inf))
    (array([0.8]), array([0.2]))
    """

    _functions: PValueFunctions
    _layout: Layout
    _cut: Callable[[float], Region]
    _total_variation: Callable[[], Array]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self._layout.shape

    def contour(self, y: Data) -> Array:
        """Return the upper probability of each single y."""
        return self.upper((y, y))

    def upper(self, event: tuple[Data, Data]) -> Array:
        """Return the largest value of the contour in the event."""
        low, high, holds_mode, is_grid = self._event(event)
        raw = self._functions.inside(low, high)
        return self._layout.answer(namespace(raw).where(holds_mode, 1.0, raw), is_grid)

    def lower(self, event: tuple[Data, Data]) -> Array:
        """Return one minus the largest value of the contour outside the event."""
        low, high, holds_mode, is_grid = self._event(event)
        raw = self._functions.outside(low, high)
        return self._layout.answer(namespace(raw).where(holds_mode, 1 - raw, 0.0), is_grid)

    def cdf(self, y: Data) -> Bounds:
        """Return the bounds on the distribution function, ``P(Y <= y)``."""
        return Bounds(self.lower((-inf, y)), self.upper((-inf, y)))

    def plausible_outcomes(self, alpha: float) -> Region:
        """Return ``{y : contour(y) > alpha}``, the conformal region."""
        return self._cut(alpha)

    def highest_density_region(self, alpha: float) -> Region:
        """Return the smallest set of lower probability ``1 - alpha``: the same region."""
        return self._cut(alpha)

    def coarsen(self, edges: Data) -> "credal.Possibility":
        """Return the set over the bins between ascending edges, each in the bin below it.

        The bins are numbered from 0, and the first and the last are unbounded.

        >>> prediction = plausibly.calibrate_regression(np.zeros(9), np.arange(1, 10)).predict([0])
        >>> prediction.credal_set.coarsen([-8, 0, 5]).contour
        array([[0.3, 1. , 1. , 0.5]])
        """
        if self._layout.target_shape:
            raise InputError("coarsen is for a single target. Calibrate each on its own.")
        inner = as_edges(edges, to_numpy(self._mode).dtype)
        low, high = np.append(-inf, raised(inner)), np.append(inner, inf)
        grid = (None,) * len(self.shape)
        return credal.Possibility(self.upper((low[grid], high[grid])))

    def _mmi(self, *, functions: object) -> Array:
        if not (isinstance(functions, str) and functions == "total_variation"):
            self._refuse(f"credal.mmi with {Option('functions', functions)}")
        return self._total_variation()

    def _mmi_bound(self) -> Array:
        return self._total_variation()

    @lazy
    def _mode(self) -> Array:
        return self._functions.mode()

    def _event(self, event: tuple[Data, Data]) -> tuple[Array, Array, Array, bool]:
        try:
            a, b = event
        except (TypeError, ValueError):
            raise InputError(
                f"An event is a pair (a, b) that stands for a <= Y <= b, not {event!r}."
            ) from None
        low, low_is_grid = self._layout.queries(a, "a")
        high, high_is_grid = self._layout.queries(b, "b")
        if low_is_grid and high_is_grid and low.shape != high.shape:
            raise InputError(
                f"a has shape {tuple(low.shape)} and b {tuple(high.shape)}. Pass grids of one size."
            )
        xp, mode = namespace(low), self._mode[:, None]
        low, high = xp.broadcast_arrays(low, high)
        require(low <= high, low, "a", "It is above b, and an event (a, b) needs a <= b.")
        holds_mode = (low <= mode) & (mode <= high)
        if self._layout.target_shape:
            holds_mode = xp.all(holds_mode, axis=-1)
        return low, high, holds_mode, low_is_grid or high_is_grid

    def __repr__(self) -> str:
        return f"RealPossibility(shape={self.shape})"
