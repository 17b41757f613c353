"""What a state remembers of its tables, so that reading one again loses and repeats nothing."""

import hashlib
from typing import Any

import numpy as np

from plausibly.cli.streams.forecasts import Forecasts
from plausibly.cli.tables.cells import as_text, has_text
from plausibly.cli.tables.table import Rows
from plausibly.online.ordering import number_rows


def recall_regions(
    memory: dict[str, Any], data: Forecasts, alpha: float, regions: np.ndarray
) -> None:
    """Fill in the regions that are NaN with those that the last table's rows were given.

    Then remember this table's. A table that grows thus keeps the regions of its earlier rows.
    """
    rows = np.flatnonzero(data.forecast)
    keys = np.stack([data.series.codes, data.horizon, data.time.astype(np.int64)])[:, rows]
    last, lacking = memory.get("last table"), np.isnan(regions[rows, 0])
    if last is not None and last["alpha"] == alpha and lacking.any():
        codes = {name: code for code, name in enumerate(data.series.names)}
        renamed = np.array([codes.get(name, -1) for name in last["series"]])[last["keys"][0]]
        earlier = np.stack([renamed, *last["keys"][1:]])
        first, combination = number_rows(*np.hstack([earlier, keys]))
        source = first[combination[len(renamed) :]]
        found = lacking & (source < len(renamed))
        regions[rows[found]] = last["regions"][source[found]]
    if len(rows):
        series = list(data.series.names)
        memory["last table"] = {
            "alpha": alpha,
            "series": series,
            "keys": keys,
            "regions": regions[rows],
        }


def rows_seen(memory: dict[str, Any], rows: Rows) -> int:
    """Return the length of the longest earlier table that this one begins with, and note it."""
    tables = memory.setdefault("tables", {}).setdefault(_digest(rows, 1), {})
    lengths = sorted({n for n in tables.values() if n <= rows.frame.height}, reverse=True)
    seen = next((length for length in lengths if _digest(rows, length) in tables), 0)
    tables[_digest(rows, rows.frame.height)] = rows.frame.height
    return seen


def _digest(rows: Rows, length: int) -> str:
    digest = hashlib.sha256()
    for cells in rows.frame.head(length):
        if cells.dtype.is_float():
            digest.update(cells.to_numpy().astype("<f8").tobytes())
        elif has_text(cells.dtype):
            digest.update(as_text(cells).fill_null("").str.join("\x1f").item().encode() + b"\x1e")
    return digest.hexdigest()[:24]
