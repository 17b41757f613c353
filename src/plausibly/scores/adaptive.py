"""Scores that read the classes ranked above, so that sets grow on hard rows."""

from dataclasses import dataclass

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import mass_above, row_sums, top_two
from plausibly._inputs.parameters import check_count, check_positive
from plausibly.scores.base import Score
from plausibly.scores.rounding import Rounded


def _with_own_share(mass: Array, probabilities: Array, noise: Array | None) -> Array:
    return mass if noise is None else mass + noise * probabilities


class _Cumulative(Score):
    """A score that adds up the mass ahead of a class."""

    def least(self, rounded: Rounded, noise: Array | None = None) -> Array:
        scores = self(rounded.lower, noise)
        if not rounded.normalized:
            return scores
        # The mass ahead is also 1 less the mass behind, whose error is far smaller in the tail.
        by_the_rest = self(rounded.upper, noise) + 1 - row_sums(rounded.upper)[:, None]
        return namespace(scores).maximum(scores, by_the_rest)


@dataclass(frozen=True, kw_only=True)
class APS(_Cumulative):
    """The mass of the strictly more probable classes (Romano, Sesia, Candès).

    The randomised form adds a uniform share of the class's own probability.

    >>> APS()(np.array([[0.25, 0.625, 0.125]]))
    array([[0.625, 0.   , 0.875]])
    """

    randomized: bool = False

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        return _with_own_share(mass_above(probabilities)[0], probabilities, noise)


@dataclass(frozen=True, kw_only=True)
class RAPS(_Cumulative):
    """`APS` plus ``penalty`` for each rank beyond ``free_ranks`` (Angelopoulos et al.).

    >>> RAPS(penalty=1, free_ranks=2)(np.array([[0.25, 0.625, 0.125]]))
    array([[0.625, 0.   , 1.875]])
    """

    penalty: float = 0.01
    free_ranks: int = 5
    randomized: bool = False

    def __post_init__(self) -> None:
        check_positive(self.penalty, "penalty", or_zero=True)
        check_count(self.free_ranks, "free_ranks", 0)

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        mass, above = mass_above(probabilities)
        beyond = (above + (1 - float(self.free_ranks))).clip(0, None)
        return _with_own_share(mass, probabilities, noise) + float(self.penalty) * beyond


@dataclass(frozen=True, kw_only=True)
class SAPS(Score):
    """The largest probability, plus ``penalty`` for each rank after the second (Huang et al.).

    The top class scores ``u * largest`` and rank r scores ``largest + penalty (r - 2 + u)``, with u
    uniform in the randomised form and otherwise 0.

    >>> SAPS(penalty=1)(np.array([[0.25, 0.625, 0.125]]))
    array([[0.625, 0.   , 1.625]])
    """

    penalty: float = 0.2
    randomized: bool = False

    def __post_init__(self) -> None:
        check_positive(self.penalty, "penalty", or_zero=True)

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        share = 0.0 if noise is None else noise
        largest = top_two(probabilities)[0][:, None]
        above = mass_above(probabilities)[1]
        lower = largest + float(self.penalty) * (above - 1 + share)
        return namespace(probabilities).where(above == 0, share * largest, lower)
