"""Opening a file or standard input as the kind of table that its first bytes say it is."""

import gzip
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from plausibly.cli.tables.delimited import read_delimited
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.parquet import read_parquet
from plausibly.cli.tables.table import Table
from plausibly.cli.terminal import CommandError, count, say

GZIP, PARQUET, WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_table(path: Path, reading: Reading) -> Iterator[Table]:
    """Yield the table at a path, where ``-`` is standard input."""
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    if piped and (sys.stdin is None or sys.stdin.isatty()):
        raise CommandError("No table was given. Name a file, or pipe one to standard input.")
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
            table = _read(file, name, reading, stack)
            if above := (table.header_line or 1) - 1:
                say(f"Skipped {count(above, table.unit.lower())} above the header of {table.name}.")
            yield table
    except UnicodeError:
        raise CommandError(
            f"{name} is not {reading.encoding} text. Name its encoding with --encoding: Excel on "
            'Windows saves CSV as cp1252 in Western languages, and "Unicode text" as utf-16. '
            "If it is compressed with anything but gzip, unpack it."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise CommandError(f"{name} is damaged or cut short ({cause}). Copy it again.") from None


def _read(file: Any, name: str, reading: Reading, stack: ExitStack) -> Table:
    stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
    start = stream.peek(4)
    if start.startswith(WORKBOOKS):
        from plausibly.cli.tables.workbook import read_workbook

        return read_workbook(stream, name, reading)
    if start.startswith(PARQUET):
        if stream is not file or not file.seekable():
            # Parquet keeps its index at the end.
            file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(stream, file)
        file.seek(0)
        return read_parquet(file, name, reading)
    table = read_delimited(stream, name, reading)
    if file.seekable() and (size := os.fstat(file.fileno()).st_size):
        return replace(table, progress=lambda: file.tell() / size)
    return table
