"""Numbers as people write them: ``0,5``, ``32.1%``, ``1 234,5`` and ``($1,234.50)``."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import polars as pl

from plausibly.cli.tables.cells import as_text, has_text

NUMBER = r"\s*[+-]?[\d.,]*\d([eE][+-]?\d+)?%?\s*$"

EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}%?$"
"""A number such as 1,234, whose mark may stand for thousands or for decimals."""


def _grouped(decimal: str) -> str:
    marks = "[, '\u2019]" if decimal == "." else "[. '\u2019]"
    return rf"^[+-]?[1-9]\d{{0,2}}({marks}\d{{3}})+([{decimal}]\d*)?%?$"


def has_fraction(cell: str, decimal: str) -> bool:
    """Whether a cell is a number with decimals, written with this mark.

    >>> has_fraction("1.234,5", ","), has_fraction("1.234,5", ".")
    (True, False)
    """
    plain = rf"^[+\u2212-]?\d*[{decimal}]\d+([eE][+-]?\d+)? ?%?$"
    return decimal in cell and bool(re.match(f"{plain}|{_grouped(decimal)}", cell))


@dataclass(frozen=True)
class Notation:
    """How numbers that are stored as text are written.

    Attributes
    ----------
    decimal
        The decimal mark.
    unclear
        The marks with which a number such as 1,234 is refused, as nothing shows what it means.
    given
        Whether the user gave the decimal mark.
    """

    decimal: str = "."
    unclear: str = ""
    given: bool = False

    @property
    def is_plain(self) -> bool:
        """Whether whatever Polars takes for a number is that number."""
        return self.decimal == "." and "." not in self.unclear


def notation_of(sample: Iterable[str], *, expect_comma: bool) -> Notation:
    """Return the notation that some cells show, all of which are meant to be numbers.

    >>> notation_of(["1,234", "0,5"], expect_comma=False).decimal
    ','
    >>> notation_of(["1,234", "7"], expect_comma=False).unclear
    '.,'
    """
    marked = islice((cell for cell in sample if "." in cell or "," in cell), 1000)
    cells = _undecorated(pl.Series(list(marked), dtype=pl.String))
    clear = [cell for cell in cells if not re.match(EITHER_WAY, cell)]
    points, commas = (sum(has_fraction(cell, mark) for cell in clear) for mark in ".,")
    if points or commas:
        return Notation("," if commas > points else ".")
    if expect_comma or any("," in cell for cell in cells):
        return Notation(unclear=".,")
    return Notation(unclear=",")


def parse_numbers(cells: pl.Series, notation: Notation) -> pl.Series:
    """Return a column as floats, with null for each cell that is not plainly one number.

    >>> parse_numbers(pl.Series(["32.1%", " 1,234.5", "0,5", "n/a"]), Notation()).to_list()
    [0.321, 1234.5, None, None]
    """
    if (kind := cells.dtype).is_float():
        return cells
    if kind.is_numeric() or kind == pl.Boolean:
        return cells.cast(pl.Float64)
    if not has_text(kind):
        return pl.Series(cells.name, dtype=pl.Float64).clear(len(cells))
    cells = as_text(cells)
    if notation.is_plain or (notation.decimal == "," and not cells.str.contains("[.]").any()):
        plain = cells if notation.is_plain else cells.str.replace(",", ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
    numbers = _parse_formatted(_undecorated(cells), notation)
    currencies = cells.str.extract(r"(\p{Sc})")
    usual = currencies.drop_nulls().first()
    return numbers if usual is None else numbers.set((currencies != usual).fill_null(False), None)


def _undecorated(cells: pl.Series) -> pl.Series:
    """Drop a currency sign, and turn an accountant's (5) or 5- into -5."""
    text = cells.str.normalize("NFKC").str.replace_many(["\u2212", " %"], ["-", "%"])
    text = text.str.replace(r"^([\s(+-]*)\p{Sc}\s*|\s*\p{Sc}([\s)-]*)$", "${1}${2}")
    return text.str.strip_chars().str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-${1}${2}")


def _parse_formatted(text: pl.Series, notation: Notation) -> pl.Series:
    mark, thousands = (",", ".") if notation.decimal == "," else (".", ",")
    either_way = text.str.contains(EITHER_WAY)
    unclear = either_way & text.str.extract("([.,])").is_in(list(notation.unclear))
    grouped = text.str.contains(_grouped(mark))
    # Among cells such as 1.233, a lone 1,234 is as likely a slip as a thousand.
    if not notation.given and text.str.contains(mark, literal=True).any():
        grouped &= (grouped & ~either_way).any()
    text = text.str.replace_all(f"[{thousands} '\u2019]", "").zip_with(grouped, text)
    unreadable = text.str.contains(thousands, literal=True) | unclear
    # An exponent, unlike a division, gives 32.1% the very same float as 0.321.
    text = text.str.replace(mark, ".", literal=True).str.replace("%$", "e-2")
    return text.cast(pl.Float64, strict=False).set(unreadable.fill_null(False), None)
