"""CSV and its relatives, read in blocks of lines.

Polars parses a block in which every line is one well-formed row. Any other block goes to the
``csv`` module, which takes stray quotes and line breaks in cells, and knows the line it is on.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from plausibly._inputs.errors import InputError
from plausibly.cli.tables.header import SAMPLE_ROWS, header_line
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Part, Table, batch_rows, position_names
from plausibly.cli.tables.written_numbers import NUMBER

SEPARATORS = "\t;|,"
"""Where two fit equally well the earlier wins: commas also stand in numbers and in prose."""

SAMPLE_CHARACTERS = 2**18
BLOCK_CHARACTERS = 2**26

R_HEADER = r'"[^"]*"( "[^"]*")+\s*$'
"""Quoted names with spaces between them, as R's ``write.table`` writes."""


@dataclass(frozen=True)
class _Dialect:
    """How lines split into cells. ``spaced`` says that a space follows each separator."""

    separator: str
    quotes: str | None
    spaced: bool = True

    def records(
        self, lines: Iterable[str], *, strict: bool = False
    ) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each row's first line, its last line and its cells."""
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if self.quotes == "text" else csv.QUOTE_MINIMAL,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        start = 1
        for row in reader:
            yield start, reader.line_num, row
            start = reader.line_num + 1

    def is_regular(self, block: str) -> bool:
        """Whether each quote that opens a cell, after the first line, closes it on that line."""
        if self.quotes == "text" or '"' not in block:
            return True
        separator = f"\\x{ord(self.separator):02x}"
        quoted, text = r'"(?:[^"\n]|"")*', pl.Series([block])
        # This search skips from quote to quote, but also stops at a separator inside a cell.
        if not text.str.contains(rf'[\n{separator}]{quoted}(?:\n|$|"[^"\r\n{separator}])')[0]:
            return True
        cell = rf'(?:{quoted}"|[^"\n{separator}][^\n{separator}]*)?'
        return bool(text.str.contains(rf"^(?:{cell}(?:{separator}|\r?\n|$))*$")[0])


def read_delimited(stream: IO[bytes], name: str, reading: Reading, *, private: bool) -> Table:
    """Find the separator and the header from the first lines, or if ``private`` from the first."""
    try:
        text = io.TextIOWrapper(stream, reading.encoding, newline="")
    except LookupError:
        raise InputError(f"--encoding {reading.encoding} is not a known encoding.") from None
    csv.field_size_limit(BLOCK_CHARACTERS)
    lines = _first_lines(text, reading.header_line or 0)
    if "\0" in "".join(lines[:1]):
        raise InputError(f"{name} is not text, nor a known table. For UTF-16, pass --encoding.")
    filled = [line for line in lines[(reading.header_line or 1) - 1 :] if line.strip()]
    dialect = _Dialect(_separator(filled[:1] if private else filled, reading), reading.quotes)
    sample = {start: row for start, _, row in dialect.records(lines)}
    row_names = not private and _has_row_names(lines, sample, dialect.separator)
    top = header_line(
        sample, name, reading.header_line or (1 if row_names else None), private=private
    )
    first = lines[top - 1]
    spaced = first.count(dialect.separator + " ") == first.count(dialect.separator) > 0
    dialect = replace(dialect, spaced=spaced)
    _, length, header = next(dialect.records(lines[top - 1 :]))
    header = ["", *header] if row_names and top == 1 else header
    body = _Body(
        name,
        text,
        start="".join(lines[top - 1 + length :]),
        first_line=top + length,
        width=len(header),
        dialect=dialect,
        regular=not spaced and not first.endswith("\r"),
    )
    data = [row for line, row in sample.items() if line > top]
    expect_comma = dialect.separator == ";"
    return Table(name, header, body.parts, "Line", top, sample=data, expect_comma=expect_comma)


def _first_lines(text: IO[str], skipped: int) -> list[str]:
    lines = [text.readline().removeprefix("\ufeff")]
    size = 0
    while len(lines) < skipped + (SAMPLE_ROWS if size < SAMPLE_CHARACTERS else 12):
        if not (line := text.readline()):
            break
        lines.append(line)
        size += len(line)
    return lines


def _separator(lines: list[str], reading: Reading) -> str:
    if (given := reading.separator) is not None:
        separator = "\t" if given in ("tab", r"\t") else given
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise InputError(f"--separator takes one character such as ; or tab, not {given!r}.")
        return separator
    if lines and re.match(R_HEADER, lines[0]):
        return " "

    def rows_of_one_width(separator: str) -> int:
        records = _Dialect(separator, reading.quotes).records(lines)
        widths = Counter(len(row) for _, _, row in records)
        return max((rows for width, rows in widths.items() if width > 1), default=0)

    best = max(SEPARATORS, key=rows_of_one_width)
    return best if rows_of_one_width(best) else ","


def _has_row_names(lines: list[str], sample: dict[int, list[str]], separator: str) -> bool:
    """Whether each row starts with a name of its own that the header has no cell for, as in R."""
    header, *rows = sample.values()
    rows = [row for row in rows[: SAMPLE_ROWS // 2] if row]
    # Between commas, a cell too many is as likely a decimal comma, unless R's quotes are there.
    quoted = all(line.startswith('"') for line in lines[:2])
    return (
        (quoted or (separator != "," and len(header) > 1))
        and all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and any(re.match(NUMBER, cell) for cell in rows[0][1:])
    )


@dataclass(frozen=True)
class _Body:
    """The lines below the header: ``start``, which is read already, and the rest of ``text``."""

    name: str
    text: IO[str]
    start: str
    first_line: int
    width: int
    dialect: _Dialect
    regular: bool

    def parts(self, numbers: Collection[int]) -> Iterator[Part]:
        as_text = pl.Schema(dict.fromkeys(position_names(self.width), pl.String))
        typed = pl.Schema(as_text | {str(column): pl.Float64() for column in numbers})
        schemas = [typed, as_text] if numbers else [as_text]
        line_size = max(2 * self.width, len(self.start) // max(1, len(self.start.splitlines())))
        size = min(BLOCK_CHARACTERS, batch_rows(self.width) * line_size)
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

    def _parse_regular(self, block: str, schemas: list[pl.Schema]) -> pl.DataFrame | None:
        # Without a line before it, Polars would take a block that starts like x^2 for compressed.
        block = "\n" + block
        if not self.dialect.is_regular(block):
            return None
        data = block.encode()
        for schema in schemas:
            with suppress(pl.exceptions.PolarsError):
                return pl.read_csv(
                    data,
                    has_header=False,
                    skip_lines=1,
                    schema=schema,
                    separator=self.dialect.separator,
                    quote_char=None if self.dialect.quotes == "text" else '"',
                )
        return None

    def _parse_irregular(self, block: str, first_line: int) -> tuple[pl.DataFrame, np.ndarray, int]:
        """Parse a block, reading on to finish a quoted cell. Also return the next line."""
        lines = io.StringIO(block, newline="").readlines()
        source = chain(lines, iter(self.text.readline, ""))
        cells: list[str] = []
        starts: list[int] = []
        end = 0
        try:
            for start, end, row in self.dialect.records(source, strict=True):
                starts.append(first_line - 1 + start)
                if end > start and self.dialect.quotes is None:
                    self._refuse_swallowed_rows(row, starts[-1], first_line - 1 + end)
                cells += row if len(row) == self.width else self._fitted(row, starts[-1])
                if end >= len(lines):
                    break
        except csv.Error:
            raise InputError(
                f"Line {first_line + end} of {self.name} opens a quote that does not close at the "
                "end of its cell. Close it, and double any quote inside the cell. If quotes are "
                "text like any other, pass --quotes text."
                + (" If it has several columns, pass --separator." if self.width == 1 else "")
            ) from None
        flat = pl.Series(cells, dtype=pl.String).replace("", None)
        names = enumerate(position_names(self.width))
        frame = pl.DataFrame({name: flat.gather_every(self.width, at) for at, name in names})
        return frame, np.array(starts, dtype=np.int64), first_line + max(1, end)

    def _refuse_swallowed_rows(self, row: list[str], start: int, end: int) -> None:
        """Refuse a cell of several lines if the first and the last look like rows of their own."""
        lines = re.split(r"[\r\n]", self.dialect.separator.join(row))
        first, last = (lines[at].split(self.dialect.separator) for at in (0, -1))
        if len(first) == len(last) == self.width and any(
            re.match(NUMBER, one) and re.match(NUMBER, other)
            for one, other in zip(first, last, strict=True)
        ):
            raise InputError(
                f"Lines {start} to {end} of {self.name} may be rows with stray quotes, or one row "
                "with a quoted cell. Pass --quotes text or --quotes enclose to say."
            )

    def _fitted(self, row: list[str], line: int) -> list[str]:
        if "".join(row[self.width :]).strip():
            raise InputError(
                f"Line {line} of {self.name} has {len(row)} cells, but the header has "
                f"{self.width}. Name every column, and put quotes around a cell that holds "
                f"{self.dialect.separator!r}."
            )
        return (row + [""] * self.width)[: self.width]
