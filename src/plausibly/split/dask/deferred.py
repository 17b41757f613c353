"""Predictions for Dask inputs: every result is a Dask array, computed block by block."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import isnan, prod
from operator import attrgetter, methodcaller
from typing import Any, Self

import dask
import numpy as np

from plausibly._inputs.dask_collections import as_array
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import in_order
from plausibly._inputs.numbers import as_numbers, check_alpha
from plausibly.split.dask.blocks import Blocks

_QUERIES = ("y", "a", "b")


def _per_row(path: str) -> Any:
    return property(lambda self: self.map(attrgetter(path)), doc=f"`{path}`, as a Dask array.")


def _ask(calibration: Any, question: Callable[..., Any], **arguments: Any) -> Any:
    queries = [arguments.pop(name) for name in _QUERIES if name in arguments]
    return question(calibration.predict(**arguments), *queries)


@dataclass(frozen=True, eq=False, repr=False)
class Deferred:
    """A prediction whose rows have not been read. Results are those of NumPy, to the bit.

    Each result reads the input when it is computed. To read it once for several, pass them to
    ``dask.compute`` together.
    """

    calibration: Any
    blocks: Blocks
    shape: tuple[Any, ...]
    """The shape of the batch. The number of rows is NaN where Dask does not know it."""

    credibility = _per_row("credibility")
    mmi_tv = _per_row("mmi_tv")
    mmi_pi = _per_row("mmi_pi")
    uncertainty = _per_row("uncertainty")

    @property
    def calibration_size(self) -> int:
        """The number of calibration rows."""
        return self.calibration.size

    def map(self, function: Callable[..., Any]) -> Any:
        """Return ``function(prediction)``, an array with an entry for each row, as a Dask array."""
        return self.blocks.map(partial(_ask, self.calibration, function))

    def compute(self) -> Any:
        """Read all rows into memory, and return the ordinary prediction."""
        return self.calibration.predict(**self.blocks.whole())

    def to_frame(self, alpha: float = 0.1, **options: Any) -> Any:
        """Return the ordinary prediction's table as a Dask frame, with a partition for each block.

        Its index counts the rows, from 0 in each partition if Dask does not know their number.
        """
        import dask.dataframe as dd

        question = methodcaller("to_frame", alpha, backend="pandas", **options)
        table = partial(_table, partial(_ask, self.calibration, question), prod(self.shape[1:]))
        parts, sample = self.blocks.delay(table), table(None, **self.blocks.sample())
        with dask.config.set({"dataframe.convert-string": False}):  # Sets must stay lists.
            return dd.from_delayed(parts, meta=sample, verify_meta=False)

    def __len__(self) -> int:
        return self.blocks.with_lengths().lead.shape[0]

    def __repr__(self) -> str:
        rows = " x ".join("unknown" if isnan(length) else f"{length:,}" for length in self.shape)
        return f"{type(self).__name__}(rows: {rows}; blocks: {self.blocks.lead.numblocks[0]:,})"


def _table(make: Callable[..., Any], stride: int, first_row: int | None, **arguments: Any) -> Any:
    frame = make(**arguments)
    if first_row is not None:
        frame.index += first_row * stride
    return frame


class DeferredClassPrediction(Deferred):
    """What `ClassCalibration.predict` returns for Dask inputs. See `ClassPrediction`."""

    scores = _per_row("scores")
    p_values = _per_row("p_values")
    contour = _per_row("contour")
    label = _per_row("label")
    label_index = _per_row("label_index")
    accept = _per_row("accept")

    @property
    def classes(self) -> np.ndarray:
        """The name of each column."""
        return self.calibration.classes

    @property
    def credal_set(self) -> "DeferredPossibility":
        """Lower and upper probabilities and expectations."""
        return DeferredPossibility(self)

    def region(self, alpha: float, *, allow_empty: bool = False) -> Any:
        """Return a mask of the classes in each row's set."""
        return self.map(methodcaller("region", alpha, allow_empty=allow_empty))

    def sets(self, alpha: float, *, allow_empty: bool = False) -> Any:
        """Return an array that holds each row's list of class names."""

        def lists(prediction: Any) -> np.ndarray:
            sets = prediction.sets(alpha, allow_empty=allow_empty)
            return np.fromiter(sets, object, len(sets))

        return self.map(lists)


@dataclass(frozen=True)
class DeferredPossibility:
    """The credal set of each row. One event or function serves all rows; for more, use ``map``."""

    prediction: Deferred

    def lower(self, event: Any) -> Any:
        """Return the event's lower probability."""
        return self.prediction.map(lambda rows: rows.credal_set.lower(event))

    def upper(self, event: Any) -> Any:
        """Return the event's upper probability."""
        return self.prediction.map(lambda rows: rows.credal_set.upper(event))

    def lower_expectation(self, f: Any) -> Any:
        """Return the least expectation of f."""
        return self.prediction.map(lambda rows: rows.credal_set.lower_expectation(f))

    def upper_expectation(self, f: Any) -> Any:
        """Return the greatest expectation of f."""
        return self.prediction.map(lambda rows: rows.credal_set.upper_expectation(f))


class DeferredRealPrediction(Deferred):
    """What `RealCalibration.predict` returns for Dask inputs. See `RealPrediction`."""

    point = _per_row("point")

    @property
    def credal_set(self) -> "DeferredRealPossibility":
        """Lower and upper probabilities of intervals."""
        return DeferredRealPossibility(self)

    def p_value(self, y: Any) -> Any:
        """Return the raw p-value of one y per row, or of a grid per row."""
        return self._at(y=y).map(lambda rows, y: rows.p_value(y))

    def region(self, alpha: float, *, allow_empty: bool = False) -> "DeferredRegion":
        """Return ``{y : p(y) > alpha}`` for each row."""
        cut = methodcaller("region", check_alpha(alpha), allow_empty=allow_empty)
        return DeferredRegion(self, cut)

    def _at(self, **queries: Any) -> Self:
        blocks, each = self.blocks, self.calibration.target_shape
        for name, values in queries.items():
            array = as_array(values, partial(read_columns, self.calibration.target_names, name))
            one_grid = array.ndim == len(each) + 2 and array.shape[0] == 1
            shared = one_grid or array.shape in ((), each)
            blocks = blocks.sharing(**{name: array}) if shared else blocks.beside(name, array)
        return replace(self, blocks=blocks)


def read_columns(columns: Any, name: str, values: Any) -> Any:
    """Return numbers, with a frame's columns in this order."""
    return as_numbers(in_order(values, columns, name), name)


@dataclass(frozen=True, repr=False)
class DeferredRegion:
    """A `Region` whose attributes are Dask arrays."""

    prediction: DeferredRealPrediction
    cut: Callable[[Any], Any]

    lower = _per_row("lower")
    upper = _per_row("upper")
    size = _per_row("size")
    empty = _per_row("empty")

    def map(self, function: Callable[[Any], Any]) -> Any:
        """Return ``function(region)``, an array with an entry for each row, as a Dask array."""
        cut = self.cut
        return self.prediction.map(lambda rows: function(cut(rows)))

    def contains(self, y: Any) -> Any:
        """Return whether each row's region holds its y, or each point of its grid."""
        cut = self.cut
        return self.prediction._at(y=y).map(lambda rows, y: cut(rows).contains(y))

    def compute(self) -> Any:
        """Return the ordinary region."""
        return self.cut(self.prediction.compute())

    def __repr__(self) -> str:
        return f"DeferredRegion of {self.prediction}"


@dataclass(frozen=True)
class DeferredRealPossibility:
    """The credal set of each row. An event is a pair (a, b) that stands for ``a <= Y <= b``."""

    prediction: DeferredRealPrediction

    def lower(self, event: tuple[Any, Any]) -> Any:
        """Return the event's lower probability."""
        return self._within(event).map(lambda rows, *ends: rows.credal_set.lower(ends))

    def upper(self, event: tuple[Any, Any]) -> Any:
        """Return the event's upper probability."""
        return self._within(event).map(lambda rows, *ends: rows.credal_set.upper(ends))

    def _within(self, event: Any) -> Deferred:
        if not hasattr(event, "__len__") or len(event) != 2:
            raise InputError(f"An event is a pair (a, b) for a <= Y <= b, not {event!r}.")
        return self.prediction._at(a=event[0], b=event[1])
