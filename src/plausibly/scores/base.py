"""What a score is, and the two that the user supplies."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import row_sums, top_two


def softmax(logits: Array) -> Array:
    """Return the probabilities of a matrix of logits."""
    weights = namespace(logits).exp(logits - top_two(logits)[0][:, None])
    return weights / row_sums(weights)[:, None]


class Score(ABC):
    """A map from a (rows, classes) matrix of probabilities to scores, each row on its own.

    Any score gives valid regions, provided that it is fixed before the calibration rows are seen.
    A plain function will do; subclass this to draw on randomness or to be run in threaded chunks.
    """

    randomized: bool = False
    """Whether the score takes ``noise``: a column of uniform draws, one for each row."""

    exact: bool = False
    """Whether every library and device computes the same bits from the same probabilities."""

    @abstractmethod
    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        """Return the score of every class."""

    def of_logits(self, logits: Array, noise: Array | None = None) -> Array:
        """Return the score of every class, given logits."""
        return self(softmax(logits), noise)

    def magnitude(self, scores: Array) -> Array:
        """Return the size of the numbers behind these scores, which sets their rounding error."""
        return namespace(scores).abs(scores)


@dataclass(frozen=True)
class Precomputed(Score):
    """The outputs are scores already, such as distances. They need not sum to anything."""

    exact = True

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        return probabilities * 1


@dataclass(frozen=True)
class Function(Score):
    """A user's function. It is called on the whole input, in the library that it came in."""

    function: Callable[[Array], Array]

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        return self.function(probabilities)

    def magnitude(self, scores: Array) -> Array:
        return 1 + super().magnitude(scores)
