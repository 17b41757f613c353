"""A column that says yes or no."""

import numpy as np

from plausibly.cli.columns.single import PAIRS
from plausibly.cli.tables.spelling import key
from plausibly.cli.tables.table import Rows

MEANINGS = {word: word == pair[1] for pair in PAIRS if "-1" not in pair for word in pair}
"""Not -1, which scikit-learn gives to outliers, and others to what is not sought."""


def read_verdicts(rows: Rows, column: int) -> np.ndarray:
    """Return booleans for 1 and 0, true and false, or yes and no."""
    words, codes = rows.distinct(column)
    if (unknown := np.array([key(word) not in MEANINGS for word in words])).any():
        row = int(unknown[codes].argmax())
        raise rows.refuse(row, column, f"{words[codes[row]]!r} is neither 1 nor 0. Correct it.")
    return np.array([MEANINGS[key(word)] for word in words])[codes]
