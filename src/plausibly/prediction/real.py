"""The result of every method for real targets."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from plausibly._arrays.indexing import choose
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, is_traced, to_numpy
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names, row_names, select_columns
from plausibly._inputs.index import require_same_order
from plausibly._inputs.names import positions, preview
from plausibly._inputs.numbers import as_finite, check_alpha, one_for_each_row
from plausibly._inputs.parameters import check_choice
from plausibly._inputs.types import Backend
from plausibly.prediction.base import Prediction
from plausibly.prediction.basis import Basis
from plausibly.prediction.batch import shape_text
from plausibly.prediction.distribution import Distribution
from plausibly.prediction.outcomes import Outcomes
from plausibly.prediction.real_credal import RealPossibility
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_queries import Layout
from plausibly.prediction.region import Region


@pytree("functions")
@dataclass(frozen=True, eq=False, repr=False)
class RealPrediction(Prediction):
    """A `Prediction` with a p-value function on the real line for each row.

    Attributes
    ----------
    functions
        The raw p-value functions, of the flattened batch.
    target_names
        The names of several targets, where they came as the columns of a frame.
    batch
        The shape of the batch, unless it has one axis.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(19), np.arange(1, 20))
    >>> prediction = calibration.predict([0.0, 100.0])
    >>> prediction.region(0.1)
    Region([-18, 18]; [82, 118])
    >>> prediction.p_value([19, 100])
    array([0.1, 1. ])
    """

    functions: PValueFunctions
    target_names: tuple[Hashable, ...] | None = None
    batch: tuple[int, ...] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._sample.shape[:1]) if self.batch is None else self.batch

    @property
    def target_shape(self) -> tuple[int, ...]:
        """() for one target, or (targets,)."""
        return self.functions.target_shape

    @property
    def basis(self) -> Basis:
        return self.functions.basis

    @property
    def size_name(self) -> str:
        return "volume of the region" if self.target_shape else "width of the region"

    @lazy
    def point(self) -> Array:
        """The point prediction of each row."""
        # Multiplying copies, so that a change to the result cannot move the regions.
        return self._layout.result(self.functions.center() * 1)

    def read_truth(self, truth: Any) -> np.ndarray:
        require_same_order(self.index, "prediction", targets=truth)
        if self.target_names is not None and (given := column_names(truth) or row_names(truth)):
            found = positions(self.target_names, given)
            if (found < 0).any():
                raise InputError(
                    f"The truth has columns {preview(given)}, not {preview(self.target_names)}."
                )
            truth = select_columns(truth, [given[column] for column in found], "truth")
        targets, shape = to_numpy(as_finite(truth, "targets")), self.shape + self.target_shape
        targets = one_for_each_row(targets, shape, "targets")
        self.functions.support.require(targets)
        return targets

    def p_value(self, y: Any) -> Array:
        """Return the raw p-value of one y per row, or of a grid per row along a further axis."""
        y, is_grid = self._layout.queries(y, "y")
        return self._layout.answer(self.functions.at(y), is_grid)

    def plausibility(self, y: Any) -> Array:
        return self.credal_set.contour(y)

    def region(
        self,
        alpha: float,
        *,
        side: Literal["both", "upper", "lower"] = "both",
        below: float | None = None,
        allow_empty: bool = False,
    ) -> Region:
        """Return ``{y : p(y) > alpha}``, or the most plausible y where there is no such y.

        Parameters
        ----------
        side
            "upper" runs from the target's lowest value to an upper bound, and "lower" the reverse.
        below
            For unequal tails: the part of alpha that is the chance of a target below the region.
            Like a ``side``, it cuts the region from the `distribution`.
        allow_empty
            Whether a region that holds no y stays empty.
        """
        alpha, functions = check_alpha(alpha), self.functions
        if side != "both" or below is not None:
            below = _lower_tail(alpha, side, below)
            return self.distribution._region(below, alpha - below, allow_empty)
        if not is_traced(self._sample):
            functions.basis.warn_if_vacuous(alpha, functions.group_codes)
        region = functions.above(alpha) if allow_empty else functions.nonempty_above(alpha)
        if self.batch is self.home is self.index is self.target_names is None:
            return region
        return region._map(self._layout.result, target_names=self.target_names, index=self.index)

    def covers(self, y: Any, alpha: float, *, allow_empty: bool = False) -> Array:
        return self.region(alpha, allow_empty=allow_empty).contains(y)

    def size(self, alpha: float, *, allow_empty: bool = False) -> Array:
        """Return the total length of each row's intervals, or the volume of its box."""
        return self.region(alpha, allow_empty=allow_empty).size

    def outcomes(self, truth: Any, alpha: float, *, allow_empty: bool = False) -> Outcomes:
        targets, region = self.read_truth(truth), self.region(alpha, allow_empty=allow_empty)
        return Outcomes.of_region(region, targets, self.region(alpha) if allow_empty else region)

    @lazy
    def distribution(self) -> Distribution:
        """Bounds on the distribution function and on quantiles, and what to order. One target."""
        return Distribution.of(self.functions, self._layout)

    @property
    def credal_set(self) -> RealPossibility:
        """Lower and upper probabilities of intervals, and bounds on the distribution function."""
        mmi = partial(getattr, self, "mmi_tv")
        return RealPossibility(self.functions, self._layout, self.region, mmi)

    @lazy
    def credibility(self) -> Array:
        """The largest raw p-value. It is small where no y at all would look typical."""
        return self._layout.result(self.functions.peak())

    @lazy
    def mmi_tv(self) -> Array:
        """Maximum Mean Imprecision under total variation: 1 if two values of y have p = 1."""
        return self._layout.result(self._imprecision[..., 0])

    @lazy
    def mmi_pi(self) -> Array:
        """Maximum Mean Imprecision over the contour, ``(1 - sum of squared gaps) / 2``.

        The gaps lie between the levels that the contour takes, so they ignore how wide it is.
        """
        return self._layout.result(self._imprecision[..., 1])

    @lazy
    def uncertainty(self) -> Array:
        """The size of the region at alpha = 0.5, which ranks rows for abstention and querying.

        The ratio of the two largest p-values, which ranks classes, is 1 on a continuum.
        """
        return self._layout.result(self.functions.above(0.5).size)

    def _columns(self, region: Region, backend: Backend) -> dict[str, Any]:
        """Several targets each get their own first three columns, such as ``lower_0``."""
        rows, targets = prod(self.shape), prod(self.target_shape)
        names = self.target_names or range(targets)
        suffixes = [f"_{name}" for name in names] if region.joint else [""]
        arrays = {"prediction": self.point, "lower": region.lower, "upper": region.upper}
        columns = {
            name + suffix: to_numpy(values).reshape(rows, targets)[:, target]
            for target, suffix in enumerate(suffixes)
            for name, values in arrays.items()
        }
        return columns | {"size": to_numpy(region.size).reshape(rows)}

    def _take(self, rows: Any) -> Self:
        if self.batch is None and isinstance(rows, slice):
            return replace(self, functions=self.functions.take(rows))
        if self.batch is None and isinstance(rows, int):
            row = range(len(self))[rows]
            return replace(self, functions=self.functions.take(slice(row, row + 1)), batch=())
        chosen = choose(np.arange(prod(self.shape)).reshape(self.shape), rows)
        batch = None if chosen.ndim == 1 else chosen.shape
        return replace(self, functions=self.functions.take(chosen.reshape(-1)), batch=batch)

    @property
    def _groups(self) -> Array | None:
        return self.functions.group_codes

    @property
    def _sample(self) -> Array:
        return getattr(self.functions, self.functions.per_row[0])

    @property
    def _layout(self) -> Layout:
        names, index = self.target_names, self.index
        return Layout(self.shape, self.target_shape, names, index, self._sample, self.home)

    @lazy
    def _imprecision(self) -> Array:
        return self.functions.imprecision()

    def __repr__(self) -> str:
        rows = shape_text(self.shape)
        targets = "".join(f", {count} targets" for count in self.target_shape)
        return f"RealPrediction({rows} {'row' if rows == '1' else 'rows'}{targets})"


def _lower_tail(alpha: float, side: str, below: float | None) -> float:
    """Return the part of alpha that is spent below the region."""
    check_choice(side, "side", ("both", "upper", "lower"))
    if below is None:
        return alpha if side == "lower" else 0.0
    if side != "both":
        raise InputError("Pass either ", Option("side"), " or ", Option("below"), ".")
    if not (isinstance(below, Real) and 0 <= float(below) <= alpha):
        raise InputError(Option("below", below), f" must be a part of alpha, from 0 to {alpha:g}.")
    return float(below)
