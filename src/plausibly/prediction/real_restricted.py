"""p-value functions for a target that has bounds, is a whole number, or is transformed."""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np

from plausibly._arrays.indexing import choose
from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.errors import InputError, Option
from plausibly.prediction.atoms import Atoms
from plausibly.prediction.basis import Basis
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.region import Region
from plausibly.prediction.support import WHOLE_LINE, Support


def restricted(
    functions: PValueFunctions, support: Support, point: Array | None = None
) -> PValueFunctions:
    """Return any method's functions for a target with this support. They must be unimodal.

    With a transform, the functions are on its scale, and ``point`` may give the model's own
    predictions, which spares them the rounding of the way there and back.
    """
    return Restricted(functions, point, support) if support.restricts else functions


@pytree("functions", "point")
@dataclass(frozen=True, eq=False)
class Restricted(PValueFunctions):
    """p is 0 outside the bounds. Between two integers it is the smaller of theirs.

    So ``{p > alpha}`` runs from the least to the greatest target that the functions keep.
    """

    functions: PValueFunctions
    point: Array | None
    support: Support = WHOLE_LINE

    per_row = ("_rows",)
    unimodal = True

    @property
    def _rows(self) -> Array:
        return getattr(self.functions, self.functions.per_row[0])

    @property
    def basis(self) -> Basis:
        return self.functions.basis

    @property
    def group_codes(self) -> Array | None:
        return self.functions.group_codes

    @property
    def target_shape(self) -> tuple[int, ...]:
        return self.functions.target_shape

    def take(self, rows: slice | np.ndarray) -> Self:
        point = None if self.point is None else choose(self.point, rows)
        return replace(self, functions=self.functions.take(rows), point=point)

    def atoms(self) -> Atoms:
        return self.functions.atoms()

    def center(self) -> Array:
        if self.point is None:
            return self.support.backward(self.functions.center())
        return self.support.clip(self.point)

    def mode(self) -> Array:
        mode = self.support.backward(self.functions.mode())
        if not self.support.integer:
            return mode
        xp, nearest = namespace(mode), self.support.nearest(self.functions.mode())
        if self.target_shape:
            return nearest
        other = xp.floor(mode) + xp.ceil(mode) - nearest
        p_values = self._raw(xp.stack([nearest, other], axis=1))
        return xp.where(p_values[:, 1] > p_values[:, 0], other, nearest)

    def at(self, y: Array) -> Array:
        xp, support = namespace(y), self.support
        possible = (support.lower <= y) & (y <= support.upper)
        possible = xp.all(possible, axis=-1) if self.target_shape else possible
        if not support.integer:
            return xp.where(possible, self._raw(y), 0.0)
        return xp.where(possible, xp.minimum(self._raw(xp.floor(y)), self._raw(xp.ceil(y))), 0.0)

    def _raw(self, y: Array) -> Array:
        xp, dtype = namespace(y), self._rows.dtype
        if self.support.transform is not None and xp.isdtype(dtype, "real floating"):
            y = xp.astype(y, dtype, copy=False)  # As calibration transformed its targets.
        return self.functions.at(self.support.forward(y))

    def outside(self, low: Array, high: Array) -> Array:
        if not self.target_shape:
            return super().outside(low, high)
        xp, support = namespace(low), self.support
        low = xp.where(low <= support.lower, -inf, support.forward(low))
        high = xp.where(high >= support.upper, inf, support.forward(high))
        return self.functions.outside(low, high)

    def above(self, alpha: float) -> Region:
        region = self.functions.above(alpha)
        lower, upper = self.support.inside(region.lower, region.upper)
        if not region.joint:
            return Region(lower, upper)
        xp = namespace(lower)
        empty = xp.any(xp.isnan(lower), axis=-1, keepdims=True)
        return Region(xp.where(empty, xp.nan, lower), xp.where(empty, xp.nan, upper), joint=True)

    def nonempty_above(self, alpha: float) -> Region:
        region = self.above(alpha)
        xp = namespace(region.lower)
        empty = xp.isnan(region.lower)
        if xp is np and not empty.any():
            return region
        mode = self.mode()
        return region._map(lambda ends: xp.where(empty, mode, ends))

    def imprecision(self) -> Array:
        support = self.support
        ends = support.forward(np.array([support.lower, support.upper]))
        if support.integer or np.isfinite(ends).any():
            raise InputError(
                "MMI is computed on the whole line. Leave ",
                Option("bounds"),
                " and ",
                Option("integer"),
                " out, or rank rows by their uncertainty.",
            )
        return self.functions.imprecision()
