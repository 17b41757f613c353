"""The calibration rows in the order in which they came, so that the oldest can be dropped."""

from typing import Any, NamedTuple, Self

import numpy as np

from plausibly._inputs.groups import Groups
from plausibly.split.samples import Sample


class Arrivals(NamedTuple):
    """The arguments of `Reference.of`, which are kept as they are and so cost no time.

    Attributes
    ----------
    part
        The true class of each row, if each class is calibrated apart.
    rows_read
        How many rows were ever read, padding too. A seed's draws for further rows follow theirs.
    """

    scores: np.ndarray
    groups: Groups | None
    weights: np.ndarray | None
    part: np.ndarray | None
    rows_read: int

    @classmethod
    def of(cls, sample: Sample, by_class: bool = False) -> Self:
        """Keep what a reference is made of."""
        observed = sample.observed
        part = observed.columns if by_class else None
        return cls(observed.scores, sample.groups, sample.weights, part, observed.rows_read)

    def joined(self, later: Self, window: int | None) -> Self:
        """Return these rows followed by others, or the last ``window`` of them all."""
        return type(self)(
            joined(self.scores, later.scores, window),
            joined_groups(self.groups, later.groups, window),
            joined(self.weights, later.weights, window),
            joined(self.part, later.part, window),
            self.rows_read + later.rows_read,
        )


def latest(window: int | None) -> slice:
    """Return the last rows of this number, or all."""
    return slice(-(window or 0), None)


def joined(first: np.ndarray | None, second: np.ndarray | None, window: int | None) -> Any:
    """Return the `latest` rows of two arrays, in the type of the first, or None without them."""
    if first is None or second is None:
        return None
    return np.concatenate([first, second], dtype=first.dtype)[latest(window)].copy()


def joined_groups(first: Groups | None, second: Groups | None, window: int | None) -> Groups | None:
    """Return the groups of the `latest` rows, or None without them."""
    if first is None or second is None:
        return None
    return Groups.concatenate([first, second]).take(latest(window))
