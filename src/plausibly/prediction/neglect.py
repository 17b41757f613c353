"""Classes that a model never finds, which a guarantee over all rows can hide."""

from collections.abc import Hashable, Sequence

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import Option, warn
from plausibly._inputs.names import UNSEEN, preview

LEAST_ROWS = 10
"""With fewer rows of a class, finding none of them says little."""


def never_found(
    classes: Sequence[Hashable], columns: np.ndarray, found: np.ndarray
) -> dict[Hashable, int]:
    """Return the number of rows of each class that has enough of them, and was never ``found``.

    >>> never_found(["fine", "fraud"], np.repeat([0, 1], [500, 12]), np.array([True, False]))
    {'fraud': 12}
    """
    if found.all():
        return {}
    rows = np.bincount(columns.reshape(-1), minlength=len(classes))
    missed = np.flatnonzero(~found & (rows >= LEAST_ROWS)).tolist()
    return {classes[k]: int(rows[k]) for k in missed if classes[k] is not UNSEEN}


def warn_if_never_found(classes: Sequence[Hashable], columns: Array, found: Array) -> None:
    """Warn at calibration of the classes that were never the answer in a row of their own."""
    if missed := never_found(classes, columns, found):
        warn(
            f"The model never finds class {preview(missed)}: it gives another answer in all "
            f"{sum(missed.values()):,} such rows. Coverage is an average over all rows, so sets "
            "may miss every one of these. To cover each class, calibrate with ",
            Option("by_class", True),
            ". To flag it at a guaranteed recall, use calibrate_threshold.",
        )


def found_classes(columns: np.ndarray, correct: np.ndarray, count: int) -> np.ndarray:
    """Return whether each class was the answer in a row of its own."""
    return np.bincount(columns[correct], minlength=count) > 0
