"""What a method for classes supplies: a way from scores to p-values."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from plausibly._arrays.libraries import Array
from plausibly._arrays.pytrees import pytree
from plausibly._arrays.rows import least_column, with_least_column
from plausibly._inputs.numbers import exceeds
from plausibly.prediction.basis import Basis


class Transducer(ABC):
    """A map from (rows, classes) scores to p-values, each row on its own.

    ``context`` is whatever else it needs of those rows: matrices with as many rows, or None. The
    first is a column of group codes.

    Attributes
    ----------
    basis, size
        The labelled rows behind the p-values, and their number.
    """

    size: int | None

    @property
    @abstractmethod
    def basis(self) -> Basis: ...

    @property
    def ordered(self) -> bool:
        """Whether the class of lowest score always has the largest p-value."""
        return False

    @property
    def denominator(self) -> int | None:
        """The number that every p-value is a count out of, if there is one."""
        return None

    @abstractmethod
    def p_values(self, scores: Array, *context: Array) -> Array:
        """Return the raw p-values."""

    def exceeds(self, alpha: float, scores: Array, *context: Array) -> Array:
        """Return ``p > alpha``."""
        return exceeds(self.p_values(scores, *context), alpha)

    def exceeds_or_least(self, alpha: float, scores: Array, *context: Array) -> Array:
        """Return `exceeds`, with the class of lowest score in a row that has no other."""
        return with_least_column(self.exceeds(alpha, scores, *context), scores)

    def scores(self, scores: Array, *context: Array) -> Array:
        """Return the scores. An `ordered` method may be given any values of the same order."""
        return scores

    def labels(self, scores: Array, *context: Array) -> Array:
        """Return the column of each row's answer."""
        return least_column(scores)


@pytree()
@dataclass(frozen=True)
class Known(Transducer):
    """P-values that were computed elsewhere, from rows of this number, perhaps in ``strata``.

    The context is the groups, the p-values, and a column of answers if the scores do not give them.
    """

    size: int | None = None
    strata: Basis | None = None

    @property
    def basis(self) -> Basis:
        return self.strata or Basis.of(self.size)

    def p_values(self, scores: Array, *context: Array) -> Array:
        return context[1]

    def labels(self, scores: Array, *context: Array) -> Array:
        return least_column(scores) if context[2] is None else context[2][:, 0]
