"""Numbers as people write them: ``0,5``, ``32.1%``, ``1 234,5`` and ``($1,234.50)``."""

import re
from collections.abc import Iterable
from itertools import islice

import polars as pl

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


def decimal_mark(rows: Iterable[list[str]], *, expect_comma: bool) -> str | None:
    """Return the mark that the first rows use for decimals, or None where both readings fit.

    >>> decimal_mark([["1,234", "0,5"]], expect_comma=False)
    ','
    >>> decimal_mark([["1,234", "7"]], expect_comma=False) is None
    True
    """
    marked = (cell for row in rows for cell in row if "." in cell or "," in cell)
    cells = _undecorated(pl.Series(list(islice(marked, 1000)), dtype=pl.String)).to_list()
    unclear = {cell for cell in cells if re.match(EITHER_WAY, cell)}
    points, commas = (
        sum(has_fraction(cell, mark) for cell in cells if cell not in unclear) for mark in ".,"
    )
    if points or commas:
        return "," if commas > points else "."
    return None if expect_comma or "," in "".join(unclear) else "."


def parse_numbers(cells: pl.Series, decimal: str | None, *, certain: bool = False) -> pl.Series:
    """Return a column as floats, with null for each cell that is not plainly one number.

    ``certain`` says that the user gave the decimal mark, which settles what 1,234 means.

    >>> parse_numbers(pl.Series(["32.1%", " 1,234.5", "0,5", "n/a"]), ".").to_list()
    [0.321, 1234.5, None, None]
    """
    if (kind := cells.dtype).is_float():
        return cells
    if kind.is_numeric() or kind == pl.Boolean:
        return cells.cast(pl.Float64)
    cells = as_text(cells)
    if decimal == "." or (decimal == "," and not cells.str.contains(".", literal=True).any()):
        plain = cells if decimal == "." else cells.str.replace(",", ".", literal=True)
        numbers = plain.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
    numbers = _parse_formatted(_undecorated(cells), decimal, certain)
    currencies = cells.str.extract(r"(\p{Sc})")
    usual = currencies.drop_nulls().first()
    return numbers if usual is None else numbers.set((currencies != usual).fill_null(False), None)


def _undecorated(cells: pl.Series) -> pl.Series:
    """Drop a currency sign, and turn an accountant's (5) or 5- into -5."""
    text = cells.str.normalize("NFKC").str.replace_many(["\u2212", " %"], ["-", "%"])
    text = text.str.replace(r"^([\s(+-]*)\p{Sc}\s*|\s*\p{Sc}([\s)-]*)$", "${1}${2}")
    return text.str.strip_chars().str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-${1}${2}")


def _parse_formatted(text: pl.Series, decimal: str | None, certain: bool) -> pl.Series:
    mark, thousands = (",", ".") if decimal == "," else (".", ",")
    either_way = text.str.contains(EITHER_WAY)
    grouped = text.str.contains(_grouped(mark))
    # Among cells such as 1.233, a lone 1,234 is as likely a slip as a thousand.
    if not certain and text.str.contains(mark, literal=True).any():
        grouped &= (grouped & ~either_way).any()
    text = text.str.replace_all(f"[{thousands} '\u2019]", "").zip_with(grouped, text)
    unreadable = text.str.contains(thousands, literal=True) | (either_way & (decimal is None))
    # An exponent, unlike a division, gives 32.1% the very same float as 0.321.
    text = text.str.replace(mark, ".", literal=True).str.replace("%$", "e-2")
    return text.cast(pl.Float64, strict=False).set(unreadable.fill_null(False), None)


def as_text(cells: pl.Series) -> pl.Series:
    """Return a column of any type as text: JSON for lists and records, hexadecimal for bytes."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype.is_nested():
        records = cells.to_frame("_").to_struct(cells.name).struct.json_encode()
        text = records.str.strip_prefix('{"_":').str.strip_suffix("}")
        return text.set(cells.is_null(), None)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
