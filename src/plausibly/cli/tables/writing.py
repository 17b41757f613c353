"""Writing batches as CSV, TSV or Parquet, on a thread of its own while the next is computed."""

import gzip
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from queue import Full, Queue
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from plausibly._inputs.errors import InputError
from plausibly._saved.files import atomic_write
from plausibly.cli.tables.cells import as_text, fixed_offset, has_text
from plausibly.cli.tables.table import batch_rows
from plausibly.cli.terminal import write_out

SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
PARQUET = (".parquet", ".pq")
ROW_GROUP = 122_880

FORMULA = r"^\s*(=|[+@-]\s*\S)"
SIGNED_NUMBER = r"(?i)^\s*[+-]([.,]?\d[\d.,]*(e[+-]?\d+)?\s?%?|inf|infinity)\s*$"


def is_parquet(path: Path | None) -> bool:
    """Whether the name asks for Parquet rather than text. Other formats are refused."""
    if path is None or _suffix(path) in SEPARATORS:
        return False
    if path.suffix.lower() not in PARQUET:
        raise InputError(
            f"{path} cannot be written. End the name in .csv, .tsv, .csv.gz, .tsv.gz or .parquet."
        )
    return True


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def write_table(header: list[str], frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write at least one frame to a file, whole or not at all, or else to standard output."""
    with ExitStack() as stack:
        sink = _Sink(write_out)
        if path is not None:
            file = stack.enter_context(atomic_write(path))
            sink = _Sink(file.write)
            if path.suffix.lower() == ".gz":
                sink = _Sink(stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0)).write)
        try:
            if is_parquet(path):
                _hand_over(frames, lambda frames: _write_parquet(header, frames, sink))
            else:
                separator = "," if path is None else SEPARATORS[_suffix(path)]
                _hand_over(frames, lambda frames: _write_text(header, frames, sink, separator))
        except (OSError, pl.exceptions.PolarsError) as error:
            raise sink.failure or error from None
        if sink.failure:  # Polars 1 ignores a failure of the last write.
            raise sink.failure


class _Sink:
    """A file that remembers why a write failed, which Polars would reduce to a text."""

    def __init__(self, write: Callable[[bytes], int]) -> None:
        self._write = write
        self.failure: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            return self._write(data)
        except OSError as error:
            self.failure = error
            raise

    def flush(self) -> None:
        """Leave flushing to the owner of the file."""


def _hand_over(
    frames: Iterable[pl.DataFrame], write: Callable[[Iterator[pl.DataFrame]], None]
) -> None:
    """Compute the frames on this thread, which receives the signals, and write them on another."""
    frames = iter(frames)
    first = next(frames)
    queue: Queue[pl.DataFrame | None] = Queue(1)

    def queued() -> Iterator[pl.DataFrame]:
        while (frame := queue.get()) is not None:
            yield frame

    def offer(frame: pl.DataFrame | None) -> bool:
        while not writing.done():
            with suppress(Full):
                queue.put(frame, timeout=0.05)
                return True
        return False

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, queued())
        try:
            all(map(offer, chain([first], frames)))
        finally:
            offer(None)
    writing.result()


def _write_text(
    header: list[str], frames: Iterator[pl.DataFrame], sink: Any, separator: str
) -> None:
    first = next(frames)
    for name, kind in zip(header, first.dtypes, strict=True):
        if not has_text(kind):
            raise InputError(
                f"The column {name!r} is of type {kind}, which cannot be written as text. "
                "Give -o a name that ends in .parquet, or leave the column out."
            )
    names = keep_as_text(pl.Series([name or None for name in header], dtype=pl.String))
    names.to_frame().transpose().write_csv(sink, include_header=False, separator=separator)
    for frame in chain([first], frames):
        for column, kind in enumerate(frame.dtypes):
            plain = kind.is_numeric() or kind in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)
            if not plain or fixed_offset(kind):
                frame.replace_column(column, keep_as_text(frame.to_series(column)))
        frame.write_csv(sink, include_header=False, separator=separator)


def keep_as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before each text that a spreadsheet would run as a formula.

    >>> keep_as_text(pl.Series(["=1+1", "-2.5", "@home", "-"])).to_list()
    ["'=1+1", '-2.5', "'@home", '-']
    """
    cells = as_text(cells)
    formula = cells.str.contains(FORMULA)
    if not formula.any():
        return cells
    formula &= ~cells.str.contains(SIGNED_NUMBER)
    return ("'" + cells).zip_with(formula.fill_null(False), cells).alias(cells.name)


def _write_parquet(header: list[str], frames: Iterator[pl.DataFrame], sink: Any) -> None:
    first = next(frames)
    names = dict(zip(first.columns, _distinct(header), strict=True))
    source = register_io_source(lambda *_: chain([first], frames), schema=first.schema)
    group = batch_rows(1, int(first.estimated_size()) // max(1, first.height))
    source.rename(names).sink_parquet(sink, row_group_size=min(group, ROW_GROUP))


def _distinct(header: list[str]) -> Iterator[str]:
    """Number the repeats of a name, since Parquet allows none."""
    taken, seen = set(header), Counter[str]()
    for name in header:
        seen[name] += 1
        while seen[name] > 1 and f"{name}_{seen[name]}" in taken:
            seen[name] += 1
        yield name if seen[name] == 1 else f"{name}_{seen[name]}"
