"""Finding the header below titles, export notes and empty rows."""

from collections import Counter

from plausibly.cli.tables.numbers import has_fraction
from plausibly.cli.terminal import CommandError

SAMPLE_ROWS = 100
"""How many rows the layout of a table is judged on."""


def header_line(rows: dict[int, list[str]], name: str, given: int | None) -> int:
    """Return the line of the first row that names every column that the data fill.

    The first column may go unnamed, as a data frame's index does.

    >>> header_line({1: ["Report"], 3: ["", "cat", "dog"], 4: ["0", "0.2", "0.8"]}, "a.csv", None)
    3
    """
    filled = {
        line: columns
        for line, row in rows.items()
        if (columns := {column for column, cell in enumerate(row) if cell.strip()})
    }
    if not filled:
        raise CommandError(f"{name} is empty.")
    if given is not None:
        if given not in filled:
            raise CommandError(f"{name} has no header at --header-line {given}: nothing is there.")
        return given
    body = list(filled.values())[len(filled) // 2 :]
    uses = Counter(column for columns in body for column in columns)
    used = sorted(column for column, times in uses.items() if 2 * times > len(body))
    needed = set(used[1:] or used)
    first = next((line for line in filled if filled[line] >= needed), min(filled))
    if any(has_fraction(cell.strip(), mark) for cell in rows[first] for mark in ".,"):
        # These are data already, so the header leaves some column unnamed.
        above = [line for line in filled if line < first and 2 * len(filled[line]) > len(used)]
        return max(above, key=lambda line: len(filled[line]), default=first)
    return first
