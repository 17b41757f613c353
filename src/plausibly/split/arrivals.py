"""The calibration rows in the order in which they came, so that the oldest can be dropped."""

from typing import NamedTuple, Self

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
        kept = slice(-(window or 0), None)

        def join(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
            if first is None or second is None:
                return None
            return np.concatenate([first, second], dtype=first.dtype)[kept].copy()

        groups = None
        if self.groups is not None and later.groups is not None:
            names, codes = Groups.concatenate([self.groups, later.groups])
            present = np.bincount(codes[kept], minlength=len(names)) > 0
            names = tuple(names[code] for code in np.flatnonzero(present))
            groups = Groups(names, (np.cumsum(present) - 1)[codes[kept]])
        scores = np.concatenate([self.scores, later.scores], dtype=self.scores.dtype)[kept].copy()
        weights, part = join(self.weights, later.weights), join(self.part, later.part)
        return type(self)(scores, groups, weights, part, self.rows_read + later.rows_read)
