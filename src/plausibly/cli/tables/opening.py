"""Opening a file or standard input as the kind of table that its first bytes say it is."""

import gzip
import os
import re
import shutil
import stat
import sys
import tempfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

import polars as pl

from plausibly._inputs.errors import InputError
from plausibly.cli.tables import typed
from plausibly.cli.tables.delimited import read_delimited
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Table
from plausibly.cli.terminal import count, say

GZIP, WORKBOOKS = b"\x1f\x8b", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

TYPED = {
    rb"PAR1(?![\t -~])": typed.read_parquet,
    rb"ARROW1\0": typed.read_arrow,
    rb"\xff\xff\xff\xff": typed.read_arrow_stream,
    rb'(\xef\xbb\xbf)?\s*\{ *"': typed.read_json_lines,
}

NOT_READ = {
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    rb"\xfd7zXZ": "compressed with xz",
    rb"BZh\d1AY": "compressed with bzip2",
    rb"\x04\x22\x4d\x18": "compressed with LZ4",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\[\s*\n|\{\s*\n\s*")': "a JSON document",
    rb"<stata_dta>": "a Stata file",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "XML or HTML",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format 3": "an SQLite database",
    rb"(?s).{8}DUCK[^\0]\0": "a DuckDB database",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\x00-\x08\n\x0e-\x1f]": "an ORC file",
    rb"FEA1\0": "a Feather file of version 1",
    rb"(RDX\d\n)?X\n\0": "an R data file",
    rb"\$FL[23]": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60": "a SAS file",
    rb"MATLAB \d": "a MATLAB file",
    rb"%PDF-": "a PDF document",
}
FORMATS = "CSV, TSV, Parquet, Arrow, JSON Lines or xlsx"


@contextmanager
def open_table(path: Path, reading: Reading, *, private: bool = False) -> Iterator[Table]:
    """Yield the table at a path, where ``-`` is standard input.

    A ``private`` table is read by its header and the options alone, so that no row changes how
    another is read.
    """
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    if piped and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("No table was given. Name a file, or pipe one to standard input.")
    try:
        with ExitStack() as stack:
            if not piped and path.is_dir():
                table = typed.read_parquet_folder(path)
            else:
                file = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
                table = _read(cast(BufferedReader, file), name, reading, stack, private)
            if above := (table.header_line or 1) - 1:
                say(f"Skipped {count(above, table.unit.lower())} above the header of {table.name}.")
            yield replace(table, decimal=reading.decimal, sample=[] if private else table.sample)
    except UnicodeError:
        raise InputError(
            f"{name} is not {reading.encoding} text. Name its encoding with --encoding: Excel on "
            'Windows saves CSV as cp1252 in Western languages, and "Unicode text" as utf-16.'
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is malformed, damaged or cut short ({cause}).") from None
    except pl.exceptions.PanicException as error:
        raise InputError(
            f"{name} has a column that Polars {pl.__version__} cannot handle ({error}). "
            "Upgrade Polars, or save that column as text."
        ) from None


def _read(
    file: BufferedReader, name: str, reading: Reading, stack: ExitStack, private: bool
) -> Table:
    # On Windows a pipe claims to be seekable.
    on_disk = stat.S_ISREG((status := os.fstat(file.fileno())).st_mode)
    stream = file
    if file.peek(2).startswith(GZIP):
        stream = BufferedReader(gzip.GzipFile(fileobj=file))
    start = stream.peek(512)[:512]
    if start.startswith(WORKBOOKS):
        from plausibly.cli.tables.workbook import read_workbook

        return read_workbook(stream, name, reading, private=private)
    for signature, read in TYPED.items():
        if re.match(signature, start):
            if start.startswith(BOM_UTF8):
                stream.read(len(BOM_UTF8))
            in_place = on_disk and stream is file and file.tell() == 0
            return read(file if in_place else _copied(stream, stack), name)
    for signature, kind in NOT_READ.items():
        if re.match(signature, start):
            raise InputError(f"{name} is {kind}, which is not read. Give the table as {FORMATS}.")
    table = read_delimited(stream, name, reading, private=private)
    if on_disk and status.st_size:
        return replace(table, progress=lambda: file.tell() / status.st_size)
    return table


def _copied(stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """Return a temporary copy, in which Polars can seek."""
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy
