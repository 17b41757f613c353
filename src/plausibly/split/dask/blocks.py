"""Dask arrays and frames, worked through in blocks of whole rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from math import isnan, prod
from typing import Any, Self

import dask
import dask.array as da
import numpy as np

from plausibly._arrays.chunks import CHUNK_CELLS, part_of_job
from plausibly._arrays.compiler import LARGE_JOB_CELLS
from plausibly._inputs.dask_collections import gathered, is_dask, no_rows
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import several_columns
from plausibly._inputs.names import as_names, as_objects
from plausibly.scores.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Blocks:
    """The arguments of a function of rows, cut alike along their first axis.

    Attributes
    ----------
    given
        Every argument as it came.
    arrays
        Those with an entry for each row, as Dask arrays that are whole along every other axis. A
        frame's blocks each hold one pandas partition. The first decides where the cuts are.
    empty
        The same with no rows at all, on which mistakes show at once.
    lengths
        The rows of each block, or NaN where they are unknown.
    strides
        How many of the rows that an error counts lie in one entry of a named array's first axis.
    generators
        For each block, the source of its share of the random numbers.
    """

    given: dict[str, Any]
    arrays: dict[str, da.Array]
    empty: dict[str, Any]
    lengths: tuple[Any, ...]
    strides: dict[str, int] = field(default_factory=dict)
    generators: tuple[np.random.Generator, ...] = ()

    @classmethod
    def of(cls, scorer: Scorer, arguments: dict[str, Any], generator: Any) -> Self:
        """Cut a model's outputs, and whatever comes with each of their rows."""
        name = scorer.arguments[0]
        lead = arguments[name]
        if isinstance(lead, da.Array) and (max(lead.numblocks[1:], default=1) > 1):
            lead = _measured(lead).rechunk(("auto", *(-1,) * (lead.ndim - 1)))
        elif isinstance(lead, da.Array) and any(map(isnan, lead.shape[1:])):
            lead = _measured(lead)
        empty, array = no_rows(lead), _as_blocks(lead)
        if empty.ndim <= len(scorer.row_shape):
            raise InputError(
                f"{name} has shape {lead.shape}, but each row needs the shape {scorer.row_shape}."
            )
        batch = scorer.numbers(empty).shape[1 : len(empty.shape) - len(scorer.row_shape)]
        flattened = (*scorer.arguments, "logits", "scores", "scale")
        strides = dict.fromkeys(flattened, prod(batch))
        blocks = cls({name: lead}, {name: array}, {name: empty}, array.chunks[0], strides)
        for other, values in arguments.items():
            if other != name and values is not None:
                shared = [(), scorer.truth_shape] if other == "scale" else [()]
                is_shared = not is_dask(values) and _shape(values, other) in shared
                blocks = (
                    blocks.sharing(other, values) if is_shared else blocks.cutting(other, values)
                )
        return blocks if generator is None else blocks.drawing(generator, 2 * prod(batch))

    def sharing(self, name: str, value: Any) -> Self:
        """Add an argument that holds for all rows."""
        return replace(self, given=self.given | {name: value})

    def cutting(self, name: str, values: Any) -> Self:
        """Add an argument with one entry for each row, matched by position."""
        blocks, empty = self.sharing(name, values), no_rows(values)
        array = _as_blocks(values) if is_dask(values) else None
        paired = array is not None and array.numblocks[0] == prod(array.numblocks) == len(
            self.lengths
        )
        if array is None or not (paired and isnan(array.shape[0] + sum(self.lengths))):
            blocks = blocks.with_lengths()
            array, empty = _cut(name, values, blocks.lengths)
        return replace(blocks, arrays=self.arrays | {name: array}, empty=self.empty | {name: empty})

    def with_lengths(self) -> Self:
        """Learn how many rows each block has."""
        if not isnan(sum(self.lengths)):
            return self
        name, array = next(iter(self.arrays.items()))
        if isinstance(self.empty[name], np.ndarray):
            return replace(self, lengths=_measured(array).chunks[0])
        return replace(self, lengths=dask.compute(*(_rows_in(box) for box in array.to_delayed())))

    def drawing(self, generator: Any, draws_per_row: int) -> Self:
        """Give each block as ``rng`` the stretch of the generator that its rows would have used."""
        if not isinstance(generator, np.random.Generator):
            raise InputError("With Dask inputs, rng must be a seed or a numpy.random.Generator.")
        blocks, generators = self.with_lengths(), []
        for rows in blocks.lengths:
            generators.append(deepcopy(generator))
            if isinstance(generator.bit_generator, np.random.PCG64):
                generator.bit_generator.advance(int(rows * draws_per_row))
            else:
                generator.random(rows * draws_per_row)
        return replace(blocks, generators=tuple(generators))

    def sample(self) -> dict[str, Any]:
        """Return the arguments for no rows at all."""
        return self.given | self.empty | _rng(self.generators)

    def whole(self) -> dict[str, Any]:
        """Return the arguments for all rows, in memory."""
        return gathered(self.given) | _rng(self.generators)

    def map(self, function: Callable[..., np.ndarray], sample: np.ndarray) -> da.Array:
        """Return ``function(**arguments)``, which has an entry for each row, as a Dask array."""
        return self._blockwise(partial(_Block.array, function=function), sample)

    def delay(self, function: Callable[..., Any]) -> list[Any]:
        """Return ``function(first_row, **arguments)`` for each block, not yet computed.

        ``first_row`` is None where the lengths of the blocks are unknown.
        """
        boxes = self._blockwise(partial(_Block.box, function=function), None)
        return [box[0] for box in boxes.to_delayed()]

    def collect(self, function: Callable[..., Any]) -> list[Any]:
        """Compute ``function(**arguments)`` on each block, and refuse the first row at fault."""
        attempts = self._blockwise(partial(_Block.attempt, function=function), None).compute()
        first_row = 0
        for number, (rows, result) in enumerate(attempts):
            if isinstance(result, InputError):
                raise result.in_block(number, first_row, self.strides)
            first_row += rows
        return [result for _, result in attempts]

    def _blockwise(self, work: Callable[["_Block"], np.ndarray], sample: Any) -> da.Array:
        """Run on every block. Without a sample of the result, each gives a single object."""
        lengths, boxed = self.lengths, sample is None
        cells = sum(lengths) * prod(next(iter(self.empty.values())).shape[1:])
        starts = [None if isnan(start) else int(start) for start in accumulate(lengths, initial=0)]
        places = [(at, starts[at], self.generators[at : at + 1]) for at in range(len(lengths))]
        sample = np.empty(0, object) if boxed else sample
        # Dask fuses reading a block with the work on it only if the result keeps every axis.
        axes = tuple(range(max(array.ndim for array in (sample, *self.arrays.values()))))
        padding = (1,) * (len(axes) - sample.ndim)
        sizes = [(1,) * len(lengths) if boxed else lengths, *sample.shape[1:], *padding]
        inputs = [*self.arrays.values(), da.from_array(as_objects(places), 1, name=False)]
        given = max(array.ndim for array in inputs)
        shared = {name: value for name, value in self.given.items() if name not in self.arrays}
        job_cells = LARGE_JOB_CELLS if isnan(cells) else cells
        job = _Job(work, self.empty, shared, self.strides, padding, job_cells)
        result = da.blockwise(
            _Job.run,
            axes,
            dask.delayed(job, traverse=False),  # Sent to a worker once, to keep its caches.
            None,
            *[part for array in inputs for part in (array, axes[: array.ndim])],
            new_axes={axis: sizes[axis] for axis in axes[given:]},
            adjust_chunks=dict(enumerate(sizes[:given])),
            align_arrays=False,
            meta=np.empty((0,) * len(axes), sample.dtype),
            token="plausibly",
        )
        return result[(..., *(0,) * len(padding))] if padding else result


def _boxed(item: Any) -> np.ndarray:
    return as_objects([item])


def _shape(values: Any, name: str) -> tuple[int, ...]:
    known = getattr(values, "shape", None)
    return tuple(as_names(values, name, allow_missing=True).shape if known is None else known)


def _measured(array: da.Array) -> da.Array:
    """Learn the size of each block, if need be by computing them all once."""
    return array.copy().compute_chunk_sizes() if any(map(isnan, array.shape)) else array


@dask.delayed
def _rows_in(box: np.ndarray) -> int:
    return len(box[0])


def _as_blocks(values: Any) -> da.Array:
    """Return a Dask array as it is, and a frame as an array that holds its partitions."""
    if isinstance(values, da.Array):
        return values
    # Dask would otherwise join partitions of Parquet, and results would not match their frame's.
    with dask.config.set({"optimization.tune.active": False}):
        return values.map_partitions(_boxed, meta=np.empty(0, object))


def _cut(name: str, values: Any, lengths: Sequence[int]) -> tuple[da.Array, Any]:
    """Return any array or frame in blocks of these lengths, and its form with no rows."""
    columns = several_columns(values)
    if is_dask(values):
        array = _measured(values if isinstance(values, da.Array) else values.to_dask_array())
    else:
        array = values if np.ma.is_masked(values) else as_names(values, name, allow_missing=True)
    if len(array) != sum(lengths):
        raise InputError(
            f"{name} has {len(array):,} rows, not {sum(lengths):,}. Pass one for each row."
        )
    cuts, empty = (lengths, *array.shape[1:]), np.empty((0, *array.shape[1:]), array.dtype)
    array = array.rechunk(cuts) if is_dask(array) else da.from_array(array, cuts, name=False)
    if columns is None:
        return array, empty
    boxes = array.map_blocks(_as_frame, list(columns), drop_axis=1, meta=np.empty(0, object))
    return boxes, _as_frame(empty, list(columns))[0]


def _as_frame(block: np.ndarray, columns: list[Any]) -> np.ndarray:
    import pandas as pd

    return _boxed(pd.DataFrame(block, columns=columns))


def _rng(generators: Sequence[np.random.Generator]) -> dict[str, Any]:
    # A copy, since a block may be computed any number of times.
    return {"rng": deepcopy(generators[0])} if generators else {}


@contextmanager
def _room_for_temporaries(cells: int) -> Iterator[None]:
    """Hold a free stretch of the heap open, by keeping only the last of many small allocations.

    Dask starts its workers with ``MALLOC_TRIM_THRESHOLD_`` set. Without such a stretch, glibc then
    maps fresh pages for each chunk's temporaries, and the page faults triple the time.
    """
    pieces = [np.empty(2**16, np.uint8) for _ in range(256 if cells > CHUNK_CELLS else 0)]
    del pieces[:-1]
    yield


@dataclass(frozen=True, eq=False)
class _Job:
    """What is the same for every block."""

    work: Callable[["_Block"], np.ndarray]
    empty: dict[str, Any]
    shared: dict[str, Any]
    strides: dict[str, int]
    padding: tuple[int, ...]
    cells: int

    def run(self, *parts: np.ndarray) -> np.ndarray:
        *blocks, ((number, first_row, generators),) = parts
        arrays = {
            name: block if isinstance(empty, np.ndarray) else block[0]
            for (name, empty), block in zip(self.empty.items(), blocks, strict=True)
        }
        lead_name, lead = next(iter(arrays.items()))
        for name, array in arrays.items():
            if len(array) != len(lead):
                raise InputError(
                    f"Block {number} has {len(array):,} rows of {name} but {len(lead):,} of "
                    f"{lead_name}. Give both their lengths, with to_dask_array(lengths=True) "
                    "or compute_chunk_sizes()."
                )
        arguments = self.shared | arrays | _rng(generators)
        with part_of_job(self.cells), _room_for_temporaries(lead.size):
            try:
                result = self.work(_Block(arguments, len(lead), first_row))
            except InputError as error:
                raise error.in_block(number, first_row, self.strides) from None
        return result.reshape(result.shape + self.padding)


@dataclass(frozen=True, eq=False)
class _Block:
    arguments: dict[str, Any]
    rows: int
    first_row: int | None

    def array(self, function: Callable[..., np.ndarray]) -> np.ndarray:
        result = function(**self.arguments)
        return as_objects(result) if isinstance(result, list) else result

    def box(self, function: Callable[..., Any]) -> np.ndarray:
        return _boxed(function(self.first_row, **self.arguments))

    def attempt(self, function: Callable[..., Any]) -> np.ndarray:
        try:
            return _boxed((self.rows, function(**self.arguments)))
        except InputError as error:
            return _boxed((self.rows, error))
