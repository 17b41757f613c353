"""Row chunks that fit in cache, worked through by a pool of threads that survives a fork."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from math import prod
from typing import Any

import numpy as np

CHUNK_CELLS = 2**18
_LONGEST_RUN = 16

_job = threading.local()


def thread_count() -> int:
    """Return ``PLAUSIBLY_THREADS``, or else the number of cores that this process may use."""
    if setting := os.environ.get("PLAUSIBLY_THREADS"):
        return max(1, int(setting))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="plausibly")


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def job_cells() -> int:
    """Return the size of the whole job of which this thread is working on a chunk, or 0."""
    return getattr(_job, "cells", 0)


@contextmanager
def part_of_job(cells: int) -> Iterator[None]:
    """Count the work of this block as part of a job of that many cells, as a stream's batch is."""
    outer = job_cells()
    _job.cells = max(outer, cells)
    try:
        yield
    finally:
        _job.cells = outer


def for_chunks(
    work: Callable[[slice], object], rows: int, row_cells: int, *, chunk_cells: int = CHUNK_CELLS
) -> None:
    """Call ``work(chunk)`` on slices that cover the rows, from several threads.

    ``row_cells`` is the work or memory of one row. If chunks fail, the error of the first is
    raised, however the threads were scheduled. Calls may nest.
    """
    step = max(1, chunk_cells // max(1, row_cells))
    if rows <= step:
        work(slice(0, rows))
        return
    # Threads take runs of chunks: two that write to one fresh memory page would both clear it.
    run = step * min(_LONGEST_RUN, max(1, rows // (8 * step * thread_count())))
    runs = iter(range(0, rows, run))
    cells = max(job_cells(), rows * row_cells)
    failures: dict[int, BaseException] = {}

    def drain() -> None:
        start = 0
        try:
            with part_of_job(cells):
                while not failures and (first := next(runs, rows)) < rows:
                    for start in range(first, min(first + run, rows), step):
                        work(slice(start, min(start + step, rows)))
        except BaseException as failure:
            failures[start] = failure

    # The caller works too and waits only for helpers that began, so a busy pool cannot deadlock.
    helpers = [_pool().submit(drain) for _ in range(min(thread_count(), -(-rows // step)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if failures:
        raise failures[min(failures)]


def map_rows(function: Callable[..., Any], *arrays: Any, row_cells: int | None = None) -> Any:
    """Return ``function(*arrays)``, computed in chunks of rows so that temporaries stay small.

    The function treats each row alone and returns an array, or a tuple of arrays, with one entry
    per row. Arguments that are None pass through. Tensors go to the function whole.
    """
    first = arrays[0]
    if type(first) is not np.ndarray:
        return function(*arrays)
    rows = first.shape[0]
    row_cells = prod(first.shape[1:]) if row_cells is None else row_cells
    if rows * row_cells <= CHUNK_CELLS:
        return function(*arrays)
    results: list[np.ndarray] = []
    is_tuple = False
    allocation = threading.Lock()

    def work(chunk: slice) -> None:
        nonlocal is_tuple
        result = function(*(None if values is None else values[chunk] for values in arrays))
        is_tuple = isinstance(result, tuple)
        parts = result if is_tuple else (result,)
        with allocation:
            if not results:
                results.extend(np.empty((rows, *part.shape[1:]), part.dtype) for part in parts)
        for whole, part in zip(results, parts, strict=True):
            whole[chunk] = part

    for_chunks(work, rows, row_cells)
    return tuple(results) if is_tuple else results[0]


def map_batch(function: Callable[..., Any], *arrays: Any) -> Any:
    """`map_rows` for arrays whose leading axes are a batch and whose last axis is a row."""
    if arrays[0].ndim == 2:
        return map_rows(function, *arrays)
    batch = tuple(arrays[0].shape[:-1])
    flat = [None if part is None else part.reshape(prod(batch), part.shape[-1]) for part in arrays]
    result = map_rows(function, *flat)
    if isinstance(result, tuple):
        return tuple(part.reshape((*batch, *part.shape[1:])) for part in result)
    return result.reshape((*batch, *result.shape[1:]))


def transpose(matrix: np.ndarray) -> np.ndarray:
    """Return a copy in which each column is contiguous, moved through the cache chunk by chunk."""
    columns = np.empty(matrix.shape[::-1], matrix.dtype)
    for_chunks(lambda rows: np.copyto(columns[:, rows], matrix[rows].T), *matrix.shape)
    return columns


def aligned(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return a copy of this type at a multiple of 64 bytes, which JAX adopts without another."""
    size = values.size * dtype.itemsize
    room = np.empty(size + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(values.shape)
    for_chunks(lambda rows: np.copyto(copy[rows], values[rows]), len(copy), copy[0].size)
    return copy
