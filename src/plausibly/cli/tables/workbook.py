"""One sheet of an Excel or OpenDocument workbook, with its cells as text."""

from typing import IO

import fastexcel
import numpy as np
import polars as pl

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.tables.header import SAMPLE_ROWS, header_line
from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.spelling import Names
from plausibly.cli.tables.table import Table, position_names
from plausibly.cli.tables.written_numbers import Notation, parse_numbers


def read_workbook(stream: IO[bytes], name: str, reading: Reading, *, private: bool) -> Table:
    """Read the sheet that was asked for, or else the only visible one that holds numbers."""
    try:
        book = fastexcel.read_excel(stream.read())
        sheet = _choose_sheet(book, name, reading.sheet, private)
        frame = _cells(book, sheet)
        commas = reading.decimal == "," or any(c.str.contains(r"\d,\d").any() for c in frame)
        stored = _stored_numbers(book, sheet, frame) if commas else None
    except fastexcel.FastExcelError:
        raise InputError(
            f"{name} is a ZIP archive or an Office file, but no workbook that can be read. Unpack "
            "it or, if it is damaged or has a password, save it again as xlsx or CSV."
        ) from None
    if len(book.sheet_names) > 1:
        name = f"{name} (sheet {sheet!r})"
    first = frame.head(SAMPLE_ROWS + (reading.header_line or 0)).fill_null("")
    sample = {line: list(row) for line, row in enumerate(first.iter_rows(), 1)}
    top = header_line(sample, name, reading.header_line, private=private)
    data = np.array(first[top:].rows(), object).reshape(-1, frame.width)
    if stored is not None:  # A numeric cell says nothing of how those of text are written.
        data[~np.isnan(stored[top : first.height])] = ""
    part = frame[top:], np.arange(top, frame.height) + 1
    return Table(
        name,
        sample[top],
        lambda numbers: iter([part]),
        header_line=top,
        blank="is empty, or holds an error such as #N/A",
        sample=data.tolist(),
        stored=stored,
    )


def _choose_sheet(book: fastexcel.ExcelReader, name: str, given: str | None, private: bool) -> str:
    sheets = book.sheet_names
    if given is not None:
        if not (found := Names(sheets).find(given)):
            raise InputError(f"{name} has no sheet {given!r}. It has {preview(sheets)}.")
        return sheets[found[0]]
    if len(sheets) > 1:
        sheets = [sheet for sheet in sheets if _may_be_table(book, sheet, private)] or sheets
    if len(sheets) > 1:
        raise InputError(f"{name} has the sheets {preview(sheets)}. Choose one with --sheet.")
    return sheets[0]


def _may_be_table(book: fastexcel.ExcelReader, name: str, private: bool) -> bool:
    sheet = book.load_sheet(name, header_row=None, n_rows=SAMPLE_ROWS, dtypes="string")
    numbers = (parse_numbers(cells, Notation(mark)) for cells in sheet.to_polars() for mark in ".,")
    return sheet.visible == "visible" and (private or any(cells.count() for cells in numbers))


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    """Return every cell as text, with numbers in full: fastexcel's own text has nine decimals."""
    kinds: list[fastexcel.DType] = ["string", "float"]
    texts, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in kinds
    )
    columns = {}
    for name, text, number in zip(position_names(texts.width), texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns[name] = number.cast(pl.String).zip_with(rounded, text)
    return pl.DataFrame(columns)


def _stored_numbers(book: fastexcel.ExcelReader, sheet: str, cells: pl.DataFrame) -> np.ndarray:
    """Return the numeric cells, and NaN for others. Asked for truth values, text alone has none."""
    truths = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
    is_text = truths.select(pl.all().is_null()).to_numpy()
    return np.where(is_text, np.nan, cells.cast(pl.Float64, strict=False).to_numpy())
