"""Dask arrays, worked through in blocks of whole rows. This module is imported only for them."""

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
from plausibly._inputs.dask_collections import gathered, is_dask, measured, no_rows
from plausibly._inputs.errors import InputError


@dataclass(frozen=True, eq=False)
class Blocks:
    """The arguments of a function of rows, cut alike along their first axis.

    Attributes
    ----------
    arrays
        Dask arrays by name, whole along every other axis. The first decides where the cuts are.
    shared
        Arguments that every block gets as they are.
    strides
        How many of the rows that an error counts lie in one entry of a named array's first axis.
    generators
        For each block, the source of its share of the random numbers.
    """

    arrays: dict[str, Any]
    shared: dict[str, Any] = field(default_factory=dict)
    strides: dict[str, int] = field(default_factory=dict)
    generators: tuple[np.random.Generator, ...] = ()

    @classmethod
    def of(cls, name: str, array: Any) -> Self:
        """Start from the array that leads."""
        if max(array.numblocks[1:], default=1) > 1:
            array = measured(array).rechunk(("auto", *(-1,) * (array.ndim - 1)))
        return cls({name: array})

    @property
    def lead(self) -> Any:
        """The first array."""
        return next(iter(self.arrays.values()))

    def sharing(self, **arguments: Any) -> Self:
        """Add arguments that hold for all rows."""
        values = dict(zip(arguments, gathered(*arguments.values()), strict=True))
        return replace(self, shared=self.shared | values)

    def beside(self, name: str, array: Any) -> Self:
        """Add a NumPy or Dask array with one entry for each row, matched by position."""
        whole = (1,) * (array.ndim - 1)
        paired = is_dask(array) and array.numblocks == (self.lead.numblocks[0], *whole)
        if paired and (isnan(array.shape[0]) or isnan(self.lead.shape[0])):
            return replace(self, arrays=self.arrays | {name: array})
        blocks, array = self.with_lengths(), measured(array)
        if array.shape[0] != blocks.lead.shape[0]:
            raise InputError(
                f"{name} has {array.shape[0]:,} rows, not {blocks.lead.shape[0]:,}. "
                "Pass one for each row."
            )
        cuts = (blocks.lead.chunks[0], *((length,) for length in array.shape[1:]))
        array = array.rechunk(cuts) if is_dask(array) else da.from_array(array, cuts, name=False)
        return replace(blocks, arrays=blocks.arrays | {name: array})

    def with_lengths(self) -> Self:
        """Learn how many rows each block has."""
        return replace(self, arrays=self.arrays | {next(iter(self.arrays)): measured(self.lead)})

    def drawing(self, generator: np.random.Generator, draws_per_row: int) -> Self:
        """Give each block as ``rng`` the stretch of the generator that its rows would have used."""
        blocks, generators = self.with_lengths(), []
        for rows in blocks.lead.chunks[0]:
            generators.append(deepcopy(generator))
            if isinstance(generator.bit_generator, np.random.PCG64):
                generator.bit_generator.advance(int(rows * draws_per_row))
            else:
                generator.random(rows * draws_per_row)
        return replace(blocks, generators=tuple(generators))

    def sample(self) -> dict[str, Any]:
        """Return the arguments for no rows at all, on which mistakes show at once."""
        arrays = {name: no_rows(array) for name, array in self.arrays.items()}
        return self.shared | arrays | _rng(self.generators, 0)

    def whole(self) -> dict[str, Any]:
        """Return the arguments for all rows, in memory."""
        arrays = dict(zip(self.arrays, gathered(*self.arrays.values()), strict=True))
        return self.shared | arrays | _rng(self.generators, 0)

    def map(self, function: Callable[..., np.ndarray]) -> Any:
        """Return ``function(**arguments)``, which has an entry for each row, as a Dask array."""
        sample = function(**self.sample())
        if getattr(sample, "shape", ())[:1] != (0,):
            raise InputError("The function must return an array with one entry for each row.")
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

    def _blockwise(self, work: Callable[["_Block"], np.ndarray], sample: Any) -> Any:
        """Run on every block. Without a sample of the result, each gives a single object."""
        lengths, cells = self.lead.chunks[0], prod(self.lead.shape)
        starts = [None if isnan(start) else int(start) for start in accumulate(lengths, initial=0)]
        places = [(at, starts[at], self.generators[at : at + 1]) for at in range(len(lengths))]
        boxed = sample is None
        sample = np.empty(0, object) if boxed else sample
        # Dask fuses reading a block with the work on it only if the result keeps every axis.
        axes = tuple(range(max(array.ndim for array in (sample, *self.arrays.values()))))
        padding = (1,) * (len(axes) - sample.ndim)
        sizes = [(1,) * len(lengths) if boxed else lengths, *sample.shape[1:], *padding]
        inputs = [*self.arrays.values(), da.from_array(_objects(places), 1, name=False)]
        given = max(array.ndim for array in inputs)
        job_cells = LARGE_JOB_CELLS if isnan(cells) else cells
        job = _Job(work, tuple(self.arrays), self.shared, self.strides, padding, job_cells)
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


def _objects(items: Sequence[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _rng(generators: Sequence[np.random.Generator], block: int) -> dict[str, Any]:
    # A copy, since a block may be computed any number of times.
    return {"rng": deepcopy(generators[block])} if generators else {}


@contextmanager
def _room_for_temporaries(cells: int) -> Iterator[None]:
    """Hold a free stretch of the heap open, by keeping only the last of many small allocations.

    Dask starts its workers with ``MALLOC_TRIM_THRESHOLD_`` set. Without such a stretch, glibc then
    maps fresh pages for each chunk's temporaries, and the page faults triple the time.
    """
    pieces = [np.empty(2**16, np.uint8) for _ in range(256 * (cells > CHUNK_CELLS))]
    del pieces[:-1]
    yield


@dataclass(frozen=True, eq=False)
class _Job:
    """What is the same for every block."""

    work: Callable[["_Block"], np.ndarray]
    names: tuple[str, ...]
    shared: dict[str, Any]
    strides: dict[str, int]
    padding: tuple[int, ...]
    cells: int

    def run(self, *parts: np.ndarray) -> np.ndarray:
        *arrays, ((number, first_row, generators),) = parts
        for name, array in zip(self.names, arrays, strict=True):
            if len(array) != len(arrays[0]):
                raise InputError(
                    f"Block {number} has {len(array):,} rows of {name} but {len(arrays[0]):,} of "
                    f"{self.names[0]}. Give both their lengths, with to_dask_array(lengths=True) "
                    "or compute_chunk_sizes()."
                )
        arguments = self.shared | dict(zip(self.names, arrays, strict=True)) | _rng(generators, 0)
        with part_of_job(self.cells), _room_for_temporaries(arrays[0].size):
            try:
                result = self.work(_Block(arguments, len(arrays[0]), first_row))
            except InputError as error:
                raise error.in_block(number, first_row, self.strides) from None
        return result.reshape(result.shape + self.padding)


@dataclass(frozen=True, eq=False)
class _Block:
    arguments: dict[str, Any]
    rows: int
    first_row: int | None

    def array(self, function: Callable[..., np.ndarray]) -> np.ndarray:
        return function(**self.arguments)

    def box(self, function: Callable[..., Any]) -> np.ndarray:
        return _objects([function(self.first_row, **self.arguments)])

    def attempt(self, function: Callable[..., Any]) -> np.ndarray:
        try:
            return _objects([(self.rows, function(**self.arguments))])
        except InputError as error:
            return _objects([(self.rows, error)])
