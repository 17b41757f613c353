"""CSV and its relatives, read in blocks of lines.

Polars parses a block in which every line is one well-formed row. Any other block goes to the
``csv`` module, which takes stray quotes and line breaks in cells, and knows the line it is on.
"""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import numpy as np
import polars as pl

from plausibly.cli.tables.header import SAMPLE_ROWS, header_line
from plausibly.cli.tables.numbers import decimal_mark
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Part, Table, batch_rows, position_names
from plausibly.cli.terminal import CommandError

SEPARATORS = "\t;|,"
"""Where two fit equally well the earlier wins: commas also stand in numbers and in prose."""

SAMPLE_CHARACTERS = 2**18
BLOCK_CHARACTERS = 2**26


def read_delimited(stream: IO[bytes], name: str, reading: Reading) -> Table:
    """Find the separator, the header and the decimal mark from the first lines."""
    try:
        text = io.TextIOWrapper(stream, reading.encoding, newline="")
    except LookupError:
        raise CommandError(f"--encoding {reading.encoding} is not a known encoding.") from None
    csv.field_size_limit(BLOCK_CHARACTERS)
    lines = _first_lines(text, reading.header_line or 0)
    if "\0" in "".join(lines[:1]):
        raise CommandError(
            f"{name} is not text, Parquet or a workbook. If it is UTF-16 text, pass --encoding."
        )
    separator = _separator(lines, reading.separator)
    sample = {start: row for start, _, row in _records(lines, separator, spaced=True)}
    top = header_line(sample, name, reading.header_line)
    spaced = lines[top - 1].count(separator + " ") == lines[top - 1].count(separator) > 0
    _, length, header = next(_records(lines[top - 1 :], separator, spaced=spaced))
    data = [row for line, row in sample.items() if line > top]
    decimal = reading.decimal or decimal_mark(data, expect_comma=separator == ";")
    body = _Body(
        name,
        text,
        start="".join(lines[top - 1 + length :]),
        first_line=top + length,
        width=len(header),
        separator=separator,
        spaced=spaced,
        regular=not spaced and not lines[top - 1].endswith("\r"),
        plain_numbers=decimal == ".",
    )
    given = reading.decimal is not None
    return Table(name, header, body.parts, "Line", top, decimal=decimal, decimal_given=given)


def _first_lines(text: IO[str], skipped: int) -> list[str]:
    lines = [text.readline().removeprefix("\ufeff")]
    size = 0
    while len(lines) < skipped + (SAMPLE_ROWS if size < SAMPLE_CHARACTERS else 12):
        if not (line := text.readline()):
            break
        lines.append(line)
        size += len(line)
    return lines


def _separator(lines: list[str], given: str | None) -> str:
    if given is not None:
        separator = "\t" if given in ("tab", r"\t") else given
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise CommandError(f"--separator takes one character such as ; or tab, not {given!r}.")
        return separator

    def rows_of_one_width(separator: str) -> int:
        widths = Counter(len(row) for _, _, row in _records(lines, separator, spaced=True))
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    best = max(SEPARATORS, key=rows_of_one_width)
    return best if rows_of_one_width(best) else ","


def _records(
    lines: Iterable[str], separator: str, *, spaced: bool, strict: bool = False
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield each row's first line, its last line and its cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)
    start = 1
    for row in reader:
        yield start, reader.line_num, row
        start = reader.line_num + 1


@dataclass(frozen=True)
class _Body:
    """The lines below the header: ``start``, which is read already, and the rest of ``text``."""

    name: str
    text: IO[str]
    start: str
    first_line: int
    width: int
    separator: str
    spaced: bool
    regular: bool
    plain_numbers: bool

    def parts(self, numbers: Collection[int]) -> Iterator[Part]:
        as_text: dict[str, Any] = dict.fromkeys(position_names(self.width), pl.String)
        typed = {**as_text, **{str(column): pl.Float64 for column in numbers}}
        schemas = [typed, as_text] if numbers and self.plain_numbers else [as_text]
        line_size = len(self.start) // max(1, len(self.start.splitlines()))
        size = min(BLOCK_CHARACTERS, batch_rows(self.width) * max(2 * self.width, line_size))
        line, start = self.first_line, self.start
        while (block := start + self.text.read(size) + self.text.readline()) or (
            line == self.first_line
        ):
            frame = self._parse_regular(block, schemas) if self.regular and block else None
            if frame is None:
                frame, lines, line = self._parse_irregular(block, line)
            else:
                lines, line = np.arange(line, line + frame.height), line + frame.height
            start = ""
            yield frame, lines

    def _parse_regular(self, block: str, schemas: list[dict[str, Any]]) -> pl.DataFrame | None:
        data = block.encode()
        for schema in schemas:
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(data, has_header=False, schema=schema, separator=self.separator)
                if b'"' in data and frame.height != data.count(b"\n", 0, -1) + 1:
                    return None
                return frame
        return None

    def _parse_irregular(self, block: str, first_line: int) -> tuple[pl.DataFrame, np.ndarray, int]:
        """Parse a block, reading on to finish a quoted cell. Also return the next line."""
        lines = io.StringIO(block, newline="").readlines()
        source = chain(lines, iter(self.text.readline, ""))
        cells: list[str] = []
        starts: list[int] = []
        end = 0
        try:
            for start, end, row in _records(
                source, self.separator, spaced=self.spaced, strict=True
            ):
                starts.append(first_line - 1 + start)
                cells += row if len(row) == self.width else self._fitted(row, starts[-1])
                if end >= len(lines):
                    break
        except csv.Error:
            raise CommandError(
                f"Line {first_line + end} of {self.name} opens a quote that does not close at the "
                "end of its cell. Close it, and double any quote inside the cell."
                + (" If the table has several columns, pass --separator." * (self.width == 1))
            ) from None
        flat = pl.Series(cells, dtype=pl.String).replace("", None)
        names = enumerate(position_names(self.width))
        frame = pl.DataFrame({name: flat.gather_every(self.width, at) for at, name in names})
        return frame, np.array(starts, dtype=np.int64), first_line + max(1, end)

    def _fitted(self, row: list[str], line: int) -> list[str]:
        if "".join(row[self.width :]).strip():
            raise CommandError(
                f"Line {line} of {self.name} has {len(row)} cells, but the header has "
                f"{self.width}. Name every column, and put quotes around a cell that holds "
                f"{self.separator!r}."
            )
        return (row + [""] * self.width)[: self.width]
