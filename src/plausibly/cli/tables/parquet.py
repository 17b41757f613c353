"""A Parquet file, read in batches with its columns' own types."""

from collections.abc import Collection, Iterator
from typing import IO

import numpy as np
import polars as pl

from plausibly.cli.tables.options import Reading
from plausibly.cli.tables.table import Part, Table, batch_rows, position_names


def read_parquet(file: IO[bytes], name: str, reading: Reading) -> Table:
    """Open a file that allows seeking."""
    scan = pl.scan_parquet(file)
    header = scan.collect_schema().names()
    total = scan.select(pl.len()).collect().item()
    scan = scan.rename(dict(zip(header, position_names(len(header)), strict=True)))
    done = 0

    def parts(numbers: Collection[int]) -> Iterator[Part]:
        nonlocal done
        step = batch_rows(len(header))
        for frame in scan.collect_batches(chunk_size=step) if total > step else [scan.collect()]:
            done += frame.height
            yield frame, np.arange(done - frame.height, done) + 1

    return Table(
        name,
        header,
        parts,
        decimal=reading.decimal or ".",
        decimal_given=reading.decimal is not None,
        progress=lambda: done / max(1, total),
    )
