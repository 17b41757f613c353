"""An open table, and batches of its rows that can name the line behind any cell."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from plausibly._arrays.lazy import lazy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.tables.cells import as_text, has_text
from plausibly.cli.tables.spelling import Names, tidy
from plausibly.cli.tables.written_numbers import (
    EITHER_WAY,
    NUMBER,
    Notation,
    notation_of,
    parse_numbers,
)
from plausibly.cli.terminal import count, say

BATCH_CELLS, BATCH_BYTES, LEAST_BATCH_ROWS = 1_000_000, 2**25, 256

MOST_COLUMNS = 50_000

Part = tuple[pl.DataFrame, np.ndarray]
"""Some rows, with columns named by `position_names`, and the line that each row starts on."""


def batch_rows(width: int, row_bytes: int = 1) -> int:
    """Return how many rows to hold at once. Each column of a batch has a cost of its own."""
    by_cells = max(LEAST_BATCH_ROWS, BATCH_CELLS // max(1, width))
    return max(1, min(by_cells, BATCH_BYTES // max(1, row_bytes)))


def position_names(width: int) -> list[str]:
    """Name columns by position, because a header may repeat a name or leave one out."""
    return [str(position) for position in range(width)]


@dataclass(frozen=True)
class Table:
    """A table whose header has been read. Its rows can be read once.

    Attributes
    ----------
    parts
        Yields the rows, given the columns that it may deliver as numbers instead of text.
    header_line
        None for a format with types, whose rows count from 1.
    blank
        What can be said of a cell without a value.
    lists
        The columns that hold a list of numbers in each cell.
    ordered
        Whether the columns have an order, which the keys of JSON do not.
    decimal, sample, expect_comma
        The decimal mark if the user gave it, and what else may show it: the first rows, and
        whether the table is of a kind that often has decimal commas.
    stored
        A workbook's numeric cells by line and column, with NaN for others. No notation applies.
    progress
        The share of the file that has been read, if that can be known.
    """

    name: str
    header: list[str]
    parts: Callable[[Collection[int]], Iterator[Part]]
    unit: str = "Row"
    header_line: int | None = None
    blank: str = "is empty"
    lists: Collection[int] = ()
    ordered: bool = True
    decimal: str | None = None
    sample: Sequence[Sequence[str]] = ()
    expect_comma: bool = False
    stored: np.ndarray | None = None
    progress: Callable[[], float] | None = None

    def __post_init__(self) -> None:
        if len(self.header) > MOST_COLUMNS:
            raise InputError(
                f"{self.name} has {len(self.header):,} columns, over the limit of "
                f"{MOST_COLUMNS:,}. For that many classes, pass arrays to the Python library."
            )

    @lazy
    def names(self) -> Names:
        return Names(self.header)

    def column(self, name: str, option: str) -> int:
        """Return the position of the one column of this name."""
        found = self.names.find(name)
        if len(found) > 1:
            raise InputError(
                f"Columns {found[0] + 1} and {found[1] + 1} of {self.name} are both called "
                f"{name!r}. Rename one of them."
            )
        if not found:
            raise self.lacks(f"column {name!r}", f"Name the right one with {option}.")
        return found[0]

    def lacks(self, what: str, remedy: str) -> InputError:
        """Return an error that shows the header, in which the cause usually stands."""
        if self.header_line is None:
            seen = f"Its columns are {preview(self.header, 12)}."
        else:
            seen = f"Its header, {self.unit.lower()} {self.header_line}, has "
            seen += f"{preview(self.header, 12)}."
            remedy += " If that is not the header, pass --header-line."
            if self.unit == "Line" and len(self.header) == 1:
                remedy += " If it is several columns, pass --separator."
        return InputError(f"{self.name} has no {what}. {seen} {remedy}")

    def notation(self, columns: Collection[int]) -> Notation:
        """Return how the numbers in these columns are written. No other column has a say."""
        if self.decimal is not None:
            return Notation(self.decimal, given=True)
        cells = (row[at] for row in self.sample for at in columns if at < len(row))
        return notation_of(cells, expect_comma=self.expect_comma)

    def batches(self, numbers: Collection[int] = ()) -> Iterator["Rows"]:
        """Yield at least one batch, without empty rows. Columns in ``numbers`` may be parsed."""
        empty = 0
        for frame, lines in self.parts(numbers):
            rows = Rows(self, frame, lines).without_empty()
            empty += frame.height - rows.frame.height
            yield rows
        if empty:
            say(f"Skipped {count(empty, 'empty row')} of {self.name}.")

    def whole(self, numbers: Collection[int] = ()) -> "Rows":
        """Return all rows at once, of which there must be some."""
        batches = list(self.batches(numbers))
        frame = pl.concat([rows.frame for rows in batches], how="vertical_relaxed")
        if frame.is_empty():
            raise InputError(f"{self.name} has a header but no rows.")
        return Rows(self, frame, np.concatenate([rows.lines for rows in batches]))


@dataclass(frozen=True)
class Rows:
    """Rows of a table, with the line that each starts on."""

    table: Table
    frame: pl.DataFrame
    lines: np.ndarray

    def place(self, row: int) -> str:
        return f"{self.table.unit} {self.lines[row]} of {self.table.name}"

    def refuse(self, row: int, column: int, fault: str) -> InputError:
        name = tidy(self.table.header[column])
        return InputError(f"{self.place(row)}, column {name!r}: {fault}")

    def at(self, row: int) -> "Rows":
        return replace(self, frame=self.frame.slice(row, 1), lines=self.lines[row : row + 1])

    def without_empty(self) -> "Rows":
        filled = pl.repeat(False, self.frame.height, eager=True)
        # Numbers come first, since one full column of them settles the matter at no cost.
        numeric = [kind.is_numeric() for kind in self.frame.dtypes]
        for cells in map(self.frame.to_series, np.argsort(numeric, kind="stable")[::-1]):
            is_text = cells.dtype == pl.String
            filled |= cells.str.contains(r"\S").fill_null(False) if is_text else cells.is_not_null()
            if filled.all():
                return self
        return self.where(filled.to_numpy())

    def with_text_in(self, column: int) -> "Rows":
        """Return the rows in which a column is filled, of which there must be some."""
        filled = ~_is_blank(self.text(column))
        if not filled.any():
            raise self.refuse(0, column, self._fault(""))
        return self.where(filled.to_numpy())

    def where(self, kept: np.ndarray) -> "Rows":
        return replace(self, frame=self.frame.filter(kept), lines=self.lines[kept])

    def text(self, column: int) -> pl.Series:
        """Return a column as text, in which a missing cell is empty."""
        if not has_text((cells := self.frame.to_series(column)).dtype):
            raise self.refuse(0, column, f"its type {cells.dtype} is not read. Save it as text.")
        return as_text(cells).fill_null("")

    def parsed(self, columns: Sequence[int], notation: Notation) -> np.ndarray:
        """Return a (rows, columns) array, with NaN where a cell is no number."""
        frame = self.frame[:, list(columns)]
        if not all(kind.is_float() for kind in frame.dtypes):
            frame = pl.DataFrame([parse_numbers(cells, notation) for cells in frame])
        values = frame.to_numpy(order="c").reshape(self.frame.height, len(columns))
        if self.table.stored is None:
            return values
        stored = self.table.stored[np.ix_(self.lines - 1, columns)]
        return np.where(np.isnan(stored), values, stored)

    def numbers(self, columns: Sequence[int], notation: Notation) -> np.ndarray:
        """Return a (rows, columns) array, refusing the first cell that is no number."""
        values = self.parsed(columns, notation)
        if (missing := np.isnan(values)).any():
            row, position = divmod(int(missing.argmax()), len(columns))
            line = self.at(row)
            cells = [as_text(cell).item() for cell in line.frame if has_text(cell.dtype)]
            filled = [cell.strip() for cell in cells if cell and cell.strip()]
            if len(filled) == 1 < len(cells) - 1 and missing[row].all():
                raise InputError(
                    f"{self.place(row)} holds only {filled[0][:60]!r}. Fill in its numbers or, if "
                    "it is a note, remove it."
                )
            cell = line.text(columns[position]).item().strip()
            raise self.refuse(row, columns[position], self._fault(cell))
        return values

    def lists(self, column: int, length: int) -> np.ndarray:
        """Return a column of lists as a (rows, length) array."""
        cells = self.frame.to_series(column)
        lists = cells.arr if isinstance(cells.dtype, pl.Array) else cells.list
        lengths = lists.len().fill_null(0).to_numpy()
        if (wrong := lengths != length).any():
            row = int(wrong.argmax())
            fault = f"the list has {count(lengths[row], 'number')} for {count(length, 'class')}."
            raise self.refuse(row, column, f"{fault} Correct it, or --classes.")
        return parse_numbers(cells.explode(), Notation()).to_numpy().reshape(len(cells), length)

    def distinct(self, column: int) -> tuple[list[str], np.ndarray]:
        """Return a column's texts, the most frequent first, and each row's position among them."""
        cells = self.text(column)
        names = cells.unique(maintain_order=True).gather(
            np.argsort(-cells.unique_counts().to_numpy().astype(np.int64), kind="stable")
        )
        codes = cells.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.intp)
        if (empty := _is_blank(names).to_numpy()).any():
            raise self.refuse(int(empty[codes].argmax()), column, self._fault(""))
        return [tidy(name) for name in names], codes

    def _fault(self, cell: str) -> str:
        if not cell:
            return f"the cell {self.table.blank}. Fill it in or remove the row."
        if re.match(EITHER_WAY, cell):
            return (
                f"{cell!r} may have decimals or thousands. Pass --decimal . or --decimal , to say."
            )
        if re.match(NUMBER, cell):
            return (
                f"{cell!r} is not written like the table's other numbers. Correct it, or pass "
                "--decimal with the mark that the table uses."
            )
        return f"{cell[:60]!r} is not a number. Correct it or remove the row."


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().is_in(["", "NaN"])
