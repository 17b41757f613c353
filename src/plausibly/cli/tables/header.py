"""Finding the header below titles, export notes and empty rows."""

import re
from collections import Counter
from itertools import pairwise

from plausibly._inputs.errors import InputError
from plausibly.cli.tables.written_numbers import NUMBER, has_fraction

SAMPLE_ROWS = 100
"""How many rows the layout of a table is judged on."""


def header_line(rows: dict[int, list[str]], name: str, given: int | None, *, private: bool) -> int:
    """Return the line of the first row that names every column that the data fill.

    The first columns may go unnamed, as a data frame's index does. In a ``private`` table the data
    have no say, and the header is the first row that holds anything.

    >>> rows = {1: ["Report"], 3: ["", "", "pred"], 4: ["a", "0", "8"], 5: ["a", "1", "9"]}
    >>> header_line(rows, "a.csv", None, private=False)
    3
    """
    filled = {
        line: columns
        for line, row in rows.items()
        if (columns := {column for column, cell in enumerate(row) if cell.strip()})
    }
    if not filled:
        raise InputError(f"{name} is empty.")
    if given is not None and given not in filled:
        raise InputError(f"{name} has no header at --header-line {given}: nothing is there.")
    if given is not None or private:
        return given or min(filled)
    body = list(filled.values())[len(filled) // 2 :]
    uses = Counter(column for columns in body for column in columns)
    used = sorted(column for column, times in uses.items() if 2 * times > len(body))
    needed = set(used[1:] or used)
    first = next((line for line in filled if filled[line] >= needed), min(filled))
    above = {below: line for line, below in pairwise(filled)}.get(first)
    if (
        above
        and filled[above] >= {column for column in used if column >= min(filled[above])}
        and any(re.match(NUMBER, rows[first][column]) for column in filled[above] & needed)
    ):
        return above  # It names all columns but those of an index, and has numbers below it.
    fractions = (has_fraction(cell.strip(), mark) for cell in rows[first] for mark in ".,")
    if any(fractions) or all(re.match(NUMBER, cell) for cell in rows[first]):
        # These are data already, so the header leaves some column unnamed.
        wide = [line for line in filled if line < first and 2 * len(filled[line]) > len(used)]
        return max(wide, key=lambda line: len(filled[line]), default=first)
    return first
