"""The random draws behind ``--seed``, which differ from one table or site to the next."""

import hashlib
from pathlib import Path

import numpy as np

from plausibly.cli.columns.layout import Layout
from plausibly.cli.tables.cells import as_text, has_text
from plausibly.cli.tables.table import Rows


def generator(seed: int | None, *keys: object) -> np.random.Generator:
    """Return a generator that is independent of those with any other seed or keys."""
    digest = hashlib.sha256(ascii([seed, *keys]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def table_generator(
    seed: int | None, path: Path, layout: Layout, rows: Rows
) -> np.random.Generator:
    """Return the generator for a table that starts with these rows.

    Were it of the seed alone, every one-row file would get the same draw, and the guarantee is an
    average over draws. The name tells equal files apart, and the first row tables of one name.
    """
    first, numbers = rows.at(0), {*layout.outputs, *layout.plain_numbers}
    cells = [
        as_text(cells).to_list()
        for column, cells in enumerate(first.frame)
        if column not in numbers and has_text(cells.dtype)
    ]
    return generator(seed, path.as_posix(), layout.read_outputs(first).tolist(), cells)
