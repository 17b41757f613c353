"""Cells of any type: what a list or a record holds, and how each is written as text."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl
from polars.datatypes import DataTypeClass

Kind = pl.DataType | DataTypeClass

COLUMN = pl.first()
EXTENSION = getattr(pl, "BaseExtension", ())  # Polars 1.35 has none.


def leaves(kind: Kind, cells: pl.Expr = COLUMN) -> Iterator[tuple[pl.Expr, Kind]]:
    """Yield the plain values in a column, however deep in lists and records, with their type."""
    if isinstance(kind, pl.List | pl.Array):
        yield from leaves(kind.inner, cells.explode())
    elif isinstance(kind, pl.Struct):
        for position, field in enumerate(kind.fields):
            yield from leaves(field.dtype, cells.struct[position])
    else:
        yield cells, kind


def retyped(kind: Kind, old: Kind, new: Kind) -> Kind:
    """Return a type with another in the place of ``old``, however deep in lists and records."""
    if isinstance(kind, pl.List):
        return pl.List(retyped(kind.inner, old, new))
    if isinstance(kind, pl.Struct):
        return pl.Struct({field.name: retyped(field.dtype, old, new) for field in kind.fields})
    return new if kind == old else kind


def fixed_offset(kind: Kind) -> str | None:
    """Return the zone of a timestamp at an offset such as +05:30, which Polars cannot print."""
    zone = kind.time_zone if isinstance(kind, pl.Datetime) else None
    return zone if zone and zone[0] in "+-" else None


def has_text(kind: Kind) -> bool:
    """Whether `as_text` can write this type. It cannot write pandas' Period, for one."""
    return kind.is_numeric() or not any(
        isinstance(leaf, EXTENSION)
        or (kind.is_nested() and (leaf == pl.Binary or fixed_offset(leaf)))
        for _, leaf in leaves(kind)
    )


def as_text(cells: pl.Series) -> pl.Series:
    """Return a column as text: JSON for lists and records, hexadecimal for bytes."""
    if cells.dtype == pl.String:
        return cells
    if cells.dtype.is_nested():
        records = cells.to_frame("_").to_struct(cells.name).struct.json_encode()
        text = records.str.strip_prefix('{"_":').str.strip_suffix("}")
        return text.set(cells.is_null(), None)
    if cells.dtype == pl.Binary:
        return cells.bin.encode("hex")
    if zone := fixed_offset(cells.dtype):
        offset = datetime.strptime(zone, "%z").utcoffset()
        return (cells.dt.convert_time_zone("UTC") + offset).dt.to_string(f"%FT%T%.f{zone}")
    return cells.dt.to_string() if cells.dtype == pl.Duration else cells.cast(pl.String)
