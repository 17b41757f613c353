"""One sheet of an Excel or OpenDocument workbook, with its cells as text."""

from typing import IO, Any

import fastexcel
import numpy as np
import polars as pl

from plausibly._inputs.names import preview
from plausibly.cli.tables.header import SAMPLE_ROWS, header_line
from plausibly.cli.tables.numbers import decimal_mark, parse_numbers
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.spelling import Names
from plausibly.cli.tables.table import Table, position_names
from plausibly.cli.terminal import CommandError


def read_workbook(stream: IO[bytes], name: str, reading: Reading) -> Table:
    """Read the sheet that was asked for, or else the only one that holds numbers."""
    try:
        book = fastexcel.read_excel(stream.read())
        sheet = _choose_sheet(book, name, reading.sheet)
        frame = _cells(book, sheet)
    except fastexcel.FastExcelError:
        raise CommandError(
            f"{name} cannot be read as a workbook: it is damaged, has a password, or is some "
            "other archive. Save the table again as xlsx or CSV."
        ) from None
    if len(book.sheet_names) > 1:
        name = f"{name} (sheet {sheet!r})"
    first = frame.head(SAMPLE_ROWS + (reading.header_line or 0)).fill_null("")
    sample = {line: list(row) for line, row in enumerate(first.iter_rows(), 1)}
    top = header_line(sample, name, reading.header_line)
    data = [row for line, row in sample.items() if line > top]
    decimal = reading.decimal or decimal_mark(data, expect_comma=False)
    part = frame[top:], np.arange(top, frame.height) + 1
    return Table(
        name,
        sample[top],
        lambda numbers: iter([part]),
        header_line=top,
        blank="is empty, or holds an error such as #N/A",
        decimal=decimal,
        decimal_given=reading.decimal is not None,
    )


def _choose_sheet(book: Any, name: str, given: str | None) -> str:
    sheets = book.sheet_names
    if given is not None:
        if not (found := Names(sheets).find(given)):
            raise CommandError(f"{name} has no sheet {given!r}. It has {preview(sheets)}.")
        return sheets[found[0]]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _holds_numbers(book, sheet)] or sheets
    if len(sheets) > 1:
        raise CommandError(f"{name} has the sheets {preview(sheets)}. Choose one with --sheet.")
    return sheets[0]


def _holds_numbers(book: Any, name: str) -> bool:
    sheet = book.load_sheet(name, header_row=None, n_rows=SAMPLE_ROWS, dtypes="string")
    return sheet.visible == "visible" and any(
        parse_numbers(cells, mark).count() for cells in sheet.to_polars() for mark in ".,"
    )


def _cells(book: Any, sheet: str) -> pl.DataFrame:
    """Return every cell as text, with numbers in full: fastexcel's own text has nine decimals."""
    texts, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    columns = {}
    for name, text, number in zip(position_names(texts.width), texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns[name] = number.cast(pl.String).zip_with(rounded, text)
    return pl.DataFrame(columns)
