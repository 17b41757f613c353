"""Two step functions of a score, for each group of rows."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.lookup import Lookup

Pieces: TypeAlias = tuple[np.ndarray, np.ndarray]
"""The finite knots of one group, and the pair of values before, between and after them."""

_LARGEST = np.finfo(np.float64).max / 4


def finite(scores: np.ndarray) -> np.ndarray:
    """Return float64 scores in which huge numbers stand for the infinities."""
    return scores.astype(np.float64, copy=False).clip(-_LARGEST, _LARGEST)


@dataclass(frozen=True, eq=False)
class Steps:
    """The knots and starts of a `Lookup`, and a pair of values for each knot."""

    knots: np.ndarray
    starts: np.ndarray
    pairs: np.ndarray

    @classmethod
    def of(cls, groups: list[Pieces]) -> Self:
        """Lay the groups end to end."""
        knots = [np.append(knots, np.inf) for knots, _ in groups]
        pairs = np.concatenate([pairs for _, pairs in groups], dtype=np.float64)
        return cls(np.concatenate(knots), np.cumsum([0, *map(len, knots)]), pairs)

    def __call__(self, scores: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
        """Return the pair of each score, along a new last axis."""
        return self.pairs.take(self.positions(scores, groups), axis=0)

    @lazy
    def positions(self) -> Lookup:
        """The function from scores and groups to their steps."""
        return Lookup(self.knots, np.arange(len(self.knots)), self.starts)
