"""One stand-in for any result whose rows have not been read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import isnan, prod
from operator import attrgetter, itemgetter
from typing import Any

import dask
import numpy as np

from plausibly._inputs.dask_collections import gathered, is_dask
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import index_of
from plausibly.scores.scorer import Scorer
from plausibly.split.dask.blocks import Blocks


def defer(predict: Callable[..., Any], scorer: Scorer, arguments: dict[str, Any], rng: Any) -> Any:
    """Return ``predict(**arguments)`` without reading them, unless they are a single row."""
    outputs = arguments[scorer.arguments[0]]
    if hasattr(type(outputs), "chunks") and outputs.shape == scorer.row_shape:
        return predict(**gathered(arguments), rng=rng)
    blocks = Blocks.of(scorer, arguments, rng)
    return Deferred(blocks, _Question(predict, tuple(blocks.sample())), predict(**blocks.sample()))


@dataclass(frozen=True, eq=False, repr=False)
class Deferred:
    """A prediction, region or credal set for Dask inputs. It answers as the ordinary one does.

    What has an entry for each row comes as a Dask array, equal to NumPy's to the bit. Each reads
    the input when it is computed; to read it once for several, pass them to ``dask.compute``.
    """

    _blocks: Blocks
    _question: "_Question"
    _sample: Any
    """The answer for no rows at all."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if callable(getattr(self._sample, name)):
            return partial(self._call, name)
        return self._then(attrgetter(name))._as_result()

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._sample)})

    @property
    def shape(self) -> tuple[Any, ...]:
        """The shape of the batch. The number of rows is NaN where Dask does not know it."""
        return (sum(self._blocks.lengths), *self._sample.shape[1:])

    def map(self, function: Callable[[Any], Any]) -> Any:
        """Return ``function(rows)``, an array with an entry for each row, as a Dask array."""
        if not is_dask(result := self._then(function)._as_result()):
            raise InputError("The function must return an array with one entry for each row.")
        return result

    def compute(self) -> Any:
        """Read all rows into memory, and return the ordinary result."""
        return self._question(**self._blocks.whole())

    def to_frame(self, alpha: float = 0.1, **options: Any) -> Any:
        """Return the ordinary table as a Dask frame, with a partition for each block.

        It has the index and the divisions of a frame that came in. An array's rows are counted.
        """
        import dask.dataframe as dd

        table = self._asking("to_frame", (alpha,), options | {"backend": "pandas"}, is_dask)
        lead = next(iter(self._blocks.given.values()))
        counted = index_of(next(iter(self._blocks.empty.values()))) is None
        stride = prod(self.shape[1:]) if counted else None
        parts = table._blocks.delay(partial(_table, table._question, stride))
        divisions = None if counted or not lead.known_divisions else lead.divisions
        with dask.config.set({"dataframe.convert-string": False}):  # Sets must stay lists.
            return dd.from_delayed(parts, table._sample, divisions, verify_meta=False)

    def __len__(self) -> int:
        return sum(self._blocks.with_lengths().lengths)

    def __repr__(self) -> str:
        rows = " x ".join("unknown" if isnan(length) else f"{length:,}" for length in self.shape)
        blocks = len(self._blocks.lengths)
        return f"Deferred{type(self._sample).__name__}(rows: {rows}; blocks: {blocks:,})"

    def _then(self, step: Callable[[Any], Any]) -> "Deferred":
        question = replace(self._question, steps=(*self._question.steps, step))
        return Deferred(self._blocks, question, step(self._sample))

    def _as_result(self) -> Any:
        """Return a Dask array, bounds of them, this stand-in, or what no row has a say in."""
        sample = self._sample
        if isinstance(sample, tuple) and hasattr(sample, "_make"):
            return sample._make(
                self._then(itemgetter(at))._as_result() for at in range(len(sample))
            )
        sample = np.empty(0, object) if isinstance(sample, list) and not sample else sample
        if getattr(sample, "shape", ())[:1] != (0,):
            return sample
        return self._blocks.map(self._question, sample) if isinstance(sample, np.ndarray) else self

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        """An argument in memory holds for all rows if the method accepts it so; else it is cut."""
        if "rng" in options and not _has_rows(options["rng"]):
            raise InputError(
                "Every block would draw the same numbers. Pass as rng an array with a uniform draw "
                "for each row."
            )
        try:
            return self._asking(method, arguments, options, is_dask)._as_result()
        except InputError:
            if not any(map(_has_rows, (*arguments, *options.values()))):
                raise
        rows = len(self)

        def is_per_row(value: Any) -> bool:
            return is_dask(value) or (_has_rows(value) and len(value) == rows)

        return self._asking(method, arguments, options, is_per_row)._as_result()

    def _asking(
        self, method: str, arguments: tuple, options: dict, is_per_row: Callable[[Any], bool]
    ) -> "Deferred":
        blocks = self._blocks

        def with_slots(value: Any) -> Any:
            nonlocal blocks
            if not is_per_row(value):
                return value
            slot = _Slot(f"argument {len(blocks.given)} of {method}")
            blocks = blocks.cutting(slot, value)
            return slot

        call = _Call(method, _each(with_slots, arguments), _each(with_slots, options))
        question = replace(self._question, steps=(*self._question.steps, call))
        return Deferred(blocks, question, question(**blocks.sample()))


class _Slot(str):
    """The name of an argument that each block has its own rows of."""


@dataclass(frozen=True)
class _Call:
    method: str
    arguments: tuple
    options: dict


@dataclass(frozen=True)
class _Question:
    """A prediction from the arguments of these ``names``, and the steps from it to a result."""

    predict: Callable[..., Any]
    names: tuple[str, ...]
    steps: tuple[Callable[[Any], Any] | _Call, ...] = ()

    def __call__(self, **given: Any) -> Any:
        def filled(value: Any) -> Any:
            return given[value] if isinstance(value, _Slot) else value

        result = self.predict(**{name: given[name] for name in self.names})
        for step in self.steps:
            if isinstance(step, _Call):
                arguments, options = _each(filled, step.arguments), _each(filled, step.options)
                result = getattr(result, step.method)(*arguments, **options)
            else:
                result = step(result)
        return result


def _each(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to the arguments in tuples and dictionaries, such as an event's ends."""
    if type(value) is tuple:
        return tuple(_each(function, item) for item in value)
    if type(value) is dict:
        return {name: _each(function, item) for name, item in value.items()}
    return function(value)


def _has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))


def _table(question: _Question, stride: int | None, first_row: int | None, **arguments: Any) -> Any:
    frame = question(**arguments)
    if stride and first_row is not None:
        frame.index += first_row * stride
    return frame
