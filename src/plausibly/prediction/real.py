"""The result of every method for real targets."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, Home, to_numpy
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import in_order, make_frame
from plausibly._inputs.numbers import check_alpha
from plausibly.prediction.real_credal import RealPossibility
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_queries import as_queries, drop_grid
from plausibly.prediction.region import Region


@pytree("functions")
@dataclass(frozen=True, eq=False, repr=False)
class RealPrediction:
    """A p-value function on the real line for each row, and what follows from it.

    Nothing is computed until it is asked for. The method that made the prediction states its
    guarantee, which is an average over rows.

    Attributes
    ----------
    functions
        The raw p-value functions.
    home
        Where results go, if the functions work in NumPy for a caller who does not.
    target_names
        The names of several targets, where they came as the columns of a frame.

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
    home: Home | None = None
    target_names: tuple[Any, ...] | None = None
    _single: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch."""
        return self.functions.shape[int(self._single) :]

    @property
    def calibration_size(self) -> int | None:
        """The number of calibration rows behind the prediction, if the method says."""
        return self.functions.calibration_size

    @lazy
    def point(self) -> Array:
        """The point prediction of each row."""
        # Multiplying copies, so that a change to the result cannot move the regions.
        return self._result(self.functions.center() * 1)

    def p_value(self, y: Any) -> Array:
        """Return the raw p-value of one y per row, or of a grid per row along a further axis."""
        y, is_grid = self._queries(y, "y")
        return self._answer(self.functions.at(y), is_grid)

    def region(self, alpha: float, *, allow_empty: bool = False) -> Region:
        """Return ``{y : p(y) > alpha}``, or the most plausible y where there is no such y.

        With ``allow_empty`` that region stays empty.
        """
        alpha = check_alpha(alpha)
        self.functions.warn_if_vacuous(alpha)
        above = self.functions.above if allow_empty else self.functions.nonempty_above
        region = above(alpha)._map(self._result)
        return replace(region, target_names=self.target_names) if region.joint else region

    @property
    def credal_set(self) -> RealPossibility:
        """Lower and upper probabilities of intervals, and bounds on the distribution function."""
        return RealPossibility(self)

    @lazy
    def credibility(self) -> Array:
        """The largest raw p-value. It is small where no y at all would look typical."""
        return self._result(self.functions.peak())

    @lazy
    def mmi_tv(self) -> Array:
        """Maximum Mean Imprecision under total variation: 1 if two values of y have p = 1."""
        return self._result(self._imprecision[..., 0])

    @lazy
    def mmi_pi(self) -> Array:
        """Maximum Mean Imprecision over the contour, ``(1 - sum of squared gaps) / 2``.

        The gaps lie between the levels that the contour takes, so they ignore how wide it is.
        """
        return self._result(self._imprecision[..., 1])

    @lazy
    def uncertainty(self) -> Array:
        """The size of the region at alpha = 0.5, which ranks rows for abstention and querying.

        The ratio of the two largest p-values, which ranks classes, is 1 on a continuum.
        """
        return self._result(self.functions.above(0.5).size)

    def to_frame(self, alpha: float = 0.1, *, backend: str = "polars") -> Any:
        """Return a table of ``prediction``, ``lower``, ``upper`` and ``size``, a line per row.

        Several targets each get their own first three columns, such as ``lower_0``.
        """
        region, rows = self.region(alpha), prod(self.shape)
        targets = prod(self.functions.target_shape)
        names = self.target_names or range(targets)
        suffixes = [f"_{name}" for name in names] if region.joint else [""]
        arrays = {"prediction": self.point, "lower": region.lower, "upper": region.upper}
        columns = {
            name + suffix: to_numpy(values).reshape(rows, targets)[:, target]
            for target, suffix in enumerate(suffixes)
            for name, values in arrays.items()
        }
        columns["size"] = to_numpy(region.size).reshape(rows)
        return make_frame(columns, backend)

    @lazy
    def _mode(self) -> Array:
        return self.functions.mode()

    @lazy
    def _imprecision(self) -> Array:
        return self.functions.imprecision()

    def _queries(self, values: Any, name: str) -> tuple[Array, bool]:
        """Return checked values of y in the shape and the library that the functions take."""
        values = in_order(values, self.target_names, name)
        beside = getattr(self.functions, self.functions.per_row[0])
        values, is_grid = as_queries(values, name, self.shape, self.functions.target_shape, beside)
        return values[None, ...] if self._single else values, is_grid

    def _answer(self, values: Array, is_grid: bool) -> Array:
        return self._result(drop_grid(values, is_grid))

    def _result(self, values: Array) -> Array:
        values = values[0] if self._single else values
        return values if self.home is None else self.home.put(values)

    def __len__(self) -> int:
        return self.functions.shape[0]

    def __getitem__(self, rows: Any) -> Self:
        if self._single:
            raise IndexError("A prediction for a single row has no rows to choose from.")
        count = len(self)
        if isinstance(rows, slice):
            return replace(self, functions=self.functions.take(rows))
        positions = to_numpy(rows)
        if positions.ndim > 1 or isinstance(rows, tuple):
            raise InputError("Select rows by a position, a slice, a mask or a list of positions.")
        if positions.ndim == 0:
            row = range(count)[positions.item()]
            return replace(self, functions=self.functions.take(slice(row, row + 1)), _single=True)
        chosen = np.arange(count)[positions if positions.size else []]
        return replace(self, functions=self.functions.take(chosen))

    def __repr__(self) -> str:
        rows, targets = prod(self.shape), self.functions.target_shape
        size = f"{rows:,} row{'s' * (rows != 1)}" + "".join(f", {n} targets" for n in targets)
        return f"RealPrediction({size})"
