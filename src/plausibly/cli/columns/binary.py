"""A binary model's single output column, and the class that it belongs to."""

import re
from collections.abc import Sequence

from plausibly._inputs.names import preview
from plausibly.cli.columns.classes import HOW_TO_NAME
from plausibly.cli.columns.families import families
from plausibly.cli.tables.spelling import Names, key
from plausibly.cli.tables.table import Table
from plausibly.cli.terminal import CommandError

PAIRS = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("negative", "positive")]
"""Labels of which everyone takes the second for the positive class."""

OUTPUT_NAME = re.compile(
    r"\b(p|pr|proba?|probability|pred|prediction|predicted|score|logit)(\b|\d)"
)


def only_output(table: Table, candidates: Sequence[int], labels: Sequence[str]) -> int:
    """Return the only candidate, or else the only one named like a model's output or a label."""
    named = [
        column
        for column in candidates
        if OUTPUT_NAME.search(key(table.header[column])) or Names(labels).find(table.header[column])
    ]
    if len(found := named or candidates) != 1:
        other = (
            "For regression, pass --target in place of --label."
            if len(labels) > len(table.header)
            else "For a binary model's one column, pass --probability."
        )
        raise table.lacks(
            f"columns named after the labels {preview(labels, 4)}", f"{HOW_TO_NAME} {other}"
        )
    return found[0]


def two_classes(
    table: Table, column: int, name: str, labels: Sequence[str], *, public: bool
) -> list[str]:
    """Return the negative and the positive class, by the column's ``name`` or else by convention.

    A ``public`` answer holds no name that was read from the labels.
    """
    usual = list(dict.fromkeys(map(key, labels)))[:2]
    fitting = [list(pair) for pair in PAIRS if set(usual) <= set(pair)]
    if public and len(fitting) != 1:
        fitting = [[]]  # Choosing 0 over -1 would tell that every label is 1.
    pair = fitting[0] if fitting else usual
    named = [family.members[0] for family in families([name], [0], pair)]
    if len(pair) == 2 and (positives := set(map(key, named))) != set(pair):
        if positives:
            return sorted(pair, key=positives.__contains__)
        if tuple(pair) in PAIRS:
            return pair
    raise CommandError(
        f"The column {table.header[column]!r} of {table.name} does not say which of two classes "
        f"it belongs to. Pass --probability {table.header[column]!r} --classes OTHER,ITS_CLASS."
    )
