"""What a score is, and the two for classes that the user supplies."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from plausibly._arrays.libraries import Array, like, namespace
from plausibly._arrays.rows import row_maxima, row_sums
from plausibly.scores.rounding import Rounded


def softmax(logits: Array) -> Array:
    """Return the probabilities of a matrix of logits."""
    weights = namespace(logits).exp(logits - row_maxima(logits)[:, None])
    return weights / row_sums(weights)[:, None]


class Score(ABC):
    """How strange each outcome would be, given a model's outputs, each row on its own.

    Calling a score reads the outputs, `observed` scores a truth, and `below` says which truths lie
    under a threshold. For classes, what is read is the table of every class's score, so a subclass
    defines the call alone. For real targets, subclass `RealScore`.

    Any score gives valid regions, provided that it is fixed before the calibration rows are seen.
    A plain function will do; subclass this to draw on randomness or to be run in threaded chunks.
    The fields of a dataclass are saved with a calibration, arrays among them.
    """

    randomized: bool = False
    """Whether the score takes ``noise``: a column of uniform draws, one for each row."""

    exact: bool = False
    """Whether every library and device computes the same bits from the same probabilities."""

    @abstractmethod
    def __call__(self, outputs: Array, noise: Array | None = None, /) -> Array:
        """Return the score of every class, given a (rows, classes) matrix of probabilities."""

    def for_classes(self, classes: Sequence[Hashable], /) -> Self:
        """Return the score for outputs with these columns, with any setting by class in order."""
        return self

    def observed(self, scores: Array, truth: Array, /) -> Array:
        """Return the score of each row's truth: here, of a column."""
        return scores[like(np.arange(len(scores)), truth), truth]

    def below(self, scores: Array, threshold: Array, /) -> Array:
        """Return the truths that score at most the threshold: here, as a mask."""
        return scores <= threshold

    def of_logits(self, logits: Array, noise: Array | None = None) -> Array:
        """Return the score of every class, given logits."""
        return self(softmax(logits), noise)

    def least(self, rounded: Rounded, noise: Array | None = None) -> Array:
        """Return the least score that each class can have had before its row was rounded."""
        corners = rounded.corners()
        xp = namespace(rounded.lower)
        if rounded.logits and type(self).of_logits is not Score.of_logits:
            return reduce(xp.minimum, (self.of_logits(xp.log(row), noise) for row in corners))
        return reduce(xp.minimum, (self(row, noise) for row in corners))

    def magnitude(self, scores: Array) -> Array:
        """Return the size of the numbers behind these scores, which sets their rounding error."""
        return namespace(scores).abs(scores)


@dataclass(frozen=True)
class Precomputed(Score):
    """The outputs are scores already, such as distances. They need not sum to anything."""

    exact = True

    def __call__(self, scores: Array, noise: Array | None = None) -> Array:
        return scores * 1


@dataclass(frozen=True)
class Function(Score):
    """A user's function. It is called on the whole input, in the library that it came in."""

    function: Callable[[Array], Array]

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        return self.function(probabilities)

    def magnitude(self, scores: Array) -> Array:
        return 1 + super().magnitude(scores)
