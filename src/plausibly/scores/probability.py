"""Scores that read a class's own probability."""

from dataclasses import dataclass

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import column_mask, least_column, row_sums, top_two
from plausibly.scores.base import Score
from plausibly.scores.rounding import Rounded


@dataclass(frozen=True)
class LAC(Score):
    """Minus the probability, which gives the smallest sets on average (Sadinle, Lei, Wasserman).

    ``1 - probability`` has the same order, but rounds small probabilities together.

    >>> LAC()(np.array([[0.7, 0.2, 0.1]]))
    array([[-0.7, -0.2, -0.1]])
    """

    exact = True

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        return -probabilities

    def of_logits(self, logits: Array, noise: Array | None = None) -> Array:
        """Return minus the log-probability, which keeps apart probabilities that round to 1."""
        xp = namespace(logits)
        top = least_column(-logits)
        gaps = xp.take_along_axis(logits, top[:, None], axis=1) - logits
        others = xp.where(column_mask(top, logits.shape[1]), 0.0, xp.exp(-gaps))
        return gaps + xp.log1p(row_sums(others))[:, None]

    def least(self, rounded: Rounded, noise: Array | None = None) -> Array:
        upper = rounded.upper
        return -namespace(upper).log(upper) if rounded.logits else self(upper, noise)


@dataclass(frozen=True)
class Margin(Score):
    """The probability of the best other class, minus this one's.

    >>> Margin()(np.array([[0.5, 0.375, 0.125]]))
    array([[-0.125,  0.125,  0.375]])
    """

    exact = True

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        xp = namespace(probabilities)
        if probabilities.shape[1] == 1:
            return -probabilities
        first, second = (best[:, None] for best in top_two(probabilities))
        return xp.where(probabilities == first, second, first) - probabilities

    def least(self, rounded: Rounded, noise: Array | None = None) -> Array:
        return self(rounded.lower) - (rounded.upper - rounded.lower)

    def magnitude(self, scores: Array) -> Array:
        return namespace(scores).ones_like(scores)
