"""What a method for real targets supplies: a raw p-value function for each new row."""

from typing import Self

import numpy as np

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.precision import raised
from plausibly._inputs.errors import InputError
from plausibly.prediction.atoms import Atoms
from plausibly.prediction.basis import Basis
from plausibly.prediction.region import Region
from plausibly.prediction.row_batches import RowBatch
from plausibly.prediction.support import WHOLE_LINE, Support


class PValueFunctions(RowBatch):
    """A batch of functions ``y -> p(y)``, which `RealPrediction` presents to the user.

    A subclass is a frozen dataclass that sets `per_row` and defines `row_cells` and `steps`.
    Every other method then works through the steps of a few rows at a time, so that memory stays
    small. A subclass overrides those for which it has a quicker way, and one that overrides them
    all needs no steps. Arguments arrive checked.
    """

    support: Support = WHOLE_LINE
    """What the target can be. `real_restricted.restricted` gives any functions another."""

    def steps(self) -> "PValueFunctions":
        """Return the functions of all these rows in an explicit form, as a rule `Steps`."""
        raise NotImplementedError

    @property
    def calibration_size(self) -> int | None:
        """The number of training rows, where no rows are held out."""
        return None

    @property
    def basis(self) -> Basis:
        """The labelled rows behind the p-values."""
        return Basis.of(self.calibration_size, "training rows")

    @property
    def group_codes(self) -> Array | None:
        """The position of each row's group among those of the `basis`."""
        return None

    @property
    def unimodal(self) -> bool:
        """Whether each function rises to its mode and falls again, so that `at` finds suprema."""
        return False

    @property
    def target_shape(self) -> tuple[int, ...]:
        """The shape of one y."""
        return ()

    def atoms(self) -> Atoms:
        """Return what the predictive distribution of each row is made of."""
        raise InputError(
            "This method gives no distribution, and so no one-sided region. Those come from "
            "calibrate_regression, ConformalRegressor, full.Ridge and full.KernelRidge."
        )

    def _from_steps(self, method: str, *arrays: Array) -> Array:
        def compute(part: Self, *arrays: Array) -> Array:
            return getattr(part.steps(), method)(*arrays)

        return np.concatenate(self.in_chunks(compute, *arrays))

    def at(self, y: Array) -> Array:
        """Return p(y) for y of shape (rows, points)."""
        return self._from_steps("at", y)

    def above(self, alpha: float) -> Region:
        """Return ``{y : p(y) > alpha}``."""
        return Region.concatenate(self.in_chunks(lambda part: part.steps().above(alpha)))

    def inside(self, low: Array, high: Array) -> Array:
        """Return the largest p on each ``[low, high]``, for ends of shape (rows, points)."""
        if not self.unimodal:
            return self._from_steps("inside", low, high)
        xp = namespace(low)
        return self.at(xp.minimum(xp.maximum(self.mode()[:, None], low), high))

    def outside(self, low: Array, high: Array) -> Array:
        """Return the largest p off each ``[low, high]`` that holds the mode; 0 off the line."""
        if not self.unimodal:
            return self._from_steps("outside", low, high)
        xp, mode = namespace(low), self.mode()[:, None]
        below, beyond = -raised(-xp.astype(low, mode.dtype)), raised(xp.astype(high, mode.dtype))
        return xp.maximum(self.at(below) * (low > -xp.inf), self.at(beyond) * (high < xp.inf))

    def mode(self) -> Array:
        """Return the y of largest p that consonance raises to 1."""
        return self._from_steps("mode")

    def center(self) -> Array:
        """Return the point prediction."""
        return self.mode()

    def peak(self) -> Array:
        """Return the largest p."""
        return self.at(self.mode()[:, None])[:, 0] if self.unimodal else self._from_steps("peak")

    def imprecision(self) -> Array:
        """Return ``mmi_tv`` and ``mmi_pi`` of the stretched contour, in shape (rows, 2)."""
        return self._from_steps("imprecision")

    def nonempty_above(self, alpha: float) -> Region:
        """Return `above`, with the mode in place of an empty region."""
        region = self.above(alpha)
        empty = np.flatnonzero(region.empty)
        if empty.size:
            region.lower[empty] = region.upper[empty] = self.take(empty).mode()
        return region
