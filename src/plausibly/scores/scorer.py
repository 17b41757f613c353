"""A score, bound to the form in which one model gives its outputs."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._inputs.index import Index
from plausibly._inputs.types import Data, Names
from plausibly.scores.base import Score
from plausibly.scores.real_residuals import Misses


@dataclass(slots=True)
class Outputs:
    """A model's outputs for a batch of this ``shape``, whose values are not yet checked.

    Attributes
    ----------
    precision
        The coarsest floating-point precision among them.
    index
        That of the pandas rows that they came in, or None.
    """

    values: Array
    shape: tuple[int, ...]
    precision: str
    index: Index | None = None
    scale: Array | None = None


class Observed(NamedTuple):
    """What calibration keeps of labelled rows.

    Attributes
    ----------
    scores
        The score of each row's truth, with a column for each tail if there are two.
    columns
        For classes, the true class of each row.
    found
        For classes, whether each had the lowest score in some row of its own.
    logit_size
        How large the leading logits were, which bounds their rounding error.
    misses
        For one real target, what its signed residuals are computed from, batch by batch.
    rows_read
        How many rows were read, those without a truth too. A `Sample` counts them.
    """

    scores: np.ndarray
    columns: np.ndarray | None = None
    found: np.ndarray | None = None
    logit_size: float = 0.0
    misses: tuple[Misses, ...] = ()
    rows_read: int = 0


class Scorer(ABC):
    """All that calibration, batches, Dask and saved files know of a kind of outcome."""

    arguments: ClassVar[tuple[str, str]]
    """What users call the outputs and the truth."""

    score: Score
    ignore: Hashable | None = None
    """The truth that marks a row to be left out, as a mask does."""
    whole_units: bool = False
    """Whether each entry of the first axis has one score, the largest of its rows'."""

    @property
    @abstractmethod
    def row_shape(self) -> tuple[int, ...]:
        """The shape of one row's outputs."""

    @property
    def truth_shape(self) -> tuple[int, ...]:
        """The shape of one row's truth."""
        return ()

    @abstractmethod
    def numbers(self, outputs: Data) -> Array:
        """Return the outputs as an array, with a frame's columns matched by name."""

    @abstractmethod
    def read(self, outputs: Data, scale: Data | None = None) -> Outputs:
        """Check the shapes of the outputs."""

    @abstractmethod
    def observe(
        self, outputs: Outputs, truth: Names, draws: Array | None = None, *, at_most: bool = False
    ) -> Observed:
        """Check the values, and score the truth of each row, flattened.

        ``at_most`` gives the greatest score that a row can have had before it was rounded.
        """

    @abstractmethod
    def probe(self) -> Array:
        """Return the scores of a few made-up rows, by which to recognise the score again."""
