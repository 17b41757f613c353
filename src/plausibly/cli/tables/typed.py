"""Parquet, Arrow and JSON Lines, which Polars reads in batches with their columns' own types."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from plausibly._inputs.errors import InputError
from plausibly.cli.tables.cells import leaves, retyped
from plausibly.cli.tables.table import Part, Table, batch_rows, position_names

SAMPLE_ROWS = 256
MOST_DIGITS = 38
LAST_NANOSECOND = 2**63 - 1


def read_parquet(file: IO[bytes], name: str) -> Table:
    index = _pandas_index(file, b"PAR1")
    return _table(_with_far_dates(partial(pl.scan_parquet, file), file), name, index)


def read_arrow(file: IO[bytes], name: str) -> Table:
    index = _pandas_index(file, b"ARROW1")
    return _table(pl.scan_ipc(file), name, index)


def read_arrow_stream(file: IO[bytes], name: str) -> Table:
    return _table(pl.read_ipc_stream(file.read()).lazy(), name)


def read_json_lines(file: IO[bytes], name: str) -> Table:
    try:
        return replace(_table(pl.scan_ndjson(file, infer_schema_length=None), name), ordered=False)
    except pl.exceptions.ComputeError:
        file.seek(0)
        for number, line in enumerate(file, 1):  # Polars does not say which line is at fault.
            try:
                json.loads(line.strip() or "{}", parse_constant=int)
            except ValueError:
                raise InputError(
                    f"Line {number} of {name} is not one JSON record. Correct it, and write null "
                    "for NaN or Infinity."
                ) from None
        raise


def read_parquet_folder(folder: Path) -> Table:
    """Read the parts in the order of their numbers. A folder ``site=a`` adds a column of text."""
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta Lake table, which is not read. Export it first.")
    parts = [
        path
        for path in sorted(folder.rglob("*"), key=_numeric_order)
        if path.is_file() and not any(step[0] in "._" for step in path.relative_to(folder).parts)
    ]
    if not parts:
        raise InputError(f"{folder} is a folder without Parquet files.")
    index = []
    for path in parts:
        with path.open("rb") as file:
            if file.read(4) != b"PAR1":
                raise InputError(f"{path} is not Parquet, and a folder must hold nothing else.")
            index += _pandas_index(file, b"PAR1")
    keys = {step.partition("=")[0]: pl.String for step in parts[0].parent.parts if "=" in step}
    scan = partial(
        pl.scan_parquet, parts, glob=False, hive_partitioning=bool(keys), hive_schema=keys or None
    )
    return _table(_with_far_dates(scan, parts[0]), str(folder), index)


def _numeric_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))


def _pandas_index(file: IO[bytes], signature: bytes) -> list[tuple[str, range]]:
    """Return a named index of evenly spaced ids, which pandas keeps only in the file's footer."""
    end = max(0, file.seek(0, os.SEEK_END) - len(signature) - 4)
    file.seek(end)
    file.seek(max(0, end - int.from_bytes(file.read(4), "little")))
    found = re.search(rb'"index_columns": ?\[(\{"kind": ?"range".*?\})\]', file.read(2**26))
    file.seek(0)
    if not found or (index := json.loads(found[1]))["name"] is None:
        return []
    return [(str(index["name"]), range(index["start"], index["stop"], index["step"]))]


def _with_far_dates(scan: Callable[..., pl.LazyFrame], file: Path | IO[bytes]) -> pl.LazyFrame:
    """Read Spark's INT96 timestamps in microseconds where nanoseconds cannot hold their years."""
    frame = scan()
    schema = frame.collect_schema()
    far = {}
    for column, (name, kind) in enumerate(schema.items()):
        for cells, leaf in () if kind.is_numeric() else leaves(kind, pl.nth(column)):
            if leaf != pl.Datetime("ns"):
                continue
            if pl.__version__ < "2" and "ARROW:schema" not in pl.read_parquet_metadata(file):
                raise InputError(f"Polars 1 may change the timestamps in {name!r}. Upgrade it.")
            if frame.select(cells.cast(pl.Int64).max()).collect().item() == LAST_NANOSECOND:
                far[name] = retyped(kind, pl.Datetime("ns"), pl.Datetime("us"))
    return scan(schema=schema | far) if far else frame


def _table(scan: pl.LazyFrame, name: str, index: Sequence[tuple[str, range]] = ()) -> Table:
    schema = scan.collect_schema()
    for column, kind in schema.items():
        for _, leaf in leaves(kind):
            if isinstance(leaf, pl.Decimal) and leaf.precision > MOST_DIGITS:
                raise InputError(
                    f"The column {column!r} of {name} holds decimals of {leaf.precision} digits, "
                    f"over the limit of {MOST_DIGITS}. Save it as text, or leave it out."
                )
    total = scan.select(pl.len()).collect().item()
    # An index of another length is left over from a table that these rows were taken from.
    ids = [part for _, part in index] if sum(len(part) for _, part in index) == total else []
    header = [index[0][0], *schema] if ids else schema.names()
    names = position_names(len(header))
    scan = scan.rename(dict(zip(schema, names[-len(schema) :], strict=True)))
    done = 0

    def parts(numbers: Collection[int]) -> Iterator[Part]:
        nonlocal done
        first = scan.head(SAMPLE_ROWS).collect()
        step = batch_rows(len(header), int(first.estimated_size()) // max(1, first.height))
        for frame in [first] if first.height == total else scan.collect_batches(chunk_size=step):
            rows = np.arange(done, done + frame.height)
            done += frame.height
            yield frame.insert_column(0, _ids_of(rows, ids)) if ids else frame, rows + 1

    lists = [
        column
        for column, kind in enumerate(schema.dtypes(), len(header) - len(schema))
        if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric()
    ]
    return Table(name, header, parts, lists=lists, progress=lambda: done / max(1, total))


def _ids_of(rows: np.ndarray, ids: Sequence[range]) -> pl.Series:
    starts, steps, sizes = np.array([(part.start, part.step, len(part)) for part in ids]).T
    ends = sizes.cumsum()
    part = np.searchsorted(ends, rows, side="right")
    return pl.Series("0", starts[part] + steps[part] * (rows - (ends - sizes)[part]))
