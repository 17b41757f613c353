"""Where a classification's p-values come from."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from plausibly._arrays.libraries import Array
from plausibly._arrays.pytrees import pytree
from plausibly._inputs.numbers import exceeds
from plausibly.prediction.level import warn_if_too_few


class Transducer(ABC):
    """A map from (rows, classes) scores to p-values, each row on its own.

    ``context`` is whatever else it needs of those rows: matrices with as many rows, or None.
    """

    @property
    def ordered(self) -> bool:
        """Whether the class of lowest score always has the largest p-value."""
        return False

    @property
    def denominator(self) -> int | None:
        """The number that every p-value is a count out of, if there is one."""
        return None

    @abstractmethod
    def p_values(self, scores: Array, *context: Any) -> Array:
        """Return the raw p-values."""

    def exceeds(self, alpha: float, scores: Array, *context: Any) -> Array:
        """Return ``p > alpha``."""
        return exceeds(self.p_values(scores, *context), alpha)

    def warn_if_vacuous(self, alpha: float, size: int | None, *context: Any) -> None:
        """Warn if too few rows are behind the p-values for a region to leave anything out."""
        if size is not None:
            warn_if_too_few(size, alpha, "labelled rows")


@pytree()
@dataclass(frozen=True)
class Known(Transducer):
    """P-values that were computed elsewhere, and travel as the context."""

    def p_values(self, scores: Array, *context: Any) -> Array:
        return context[0]
