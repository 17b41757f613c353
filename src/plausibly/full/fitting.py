"""How every model without a held-out set takes its training rows."""

from abc import ABC, abstractmethod
from typing import Self

from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import restored_on_error
from plausibly._inputs.pairing import check_rows


class Learner(ABC):
    """A model whose `fit` checks that rows pair up, and changes nothing if it fails."""

    @abstractmethod
    def _learn(self, X: Array, y: Array) -> None:
        """Assign what is learnt to attributes, changing none of their present values in place."""

    def fit(self, X: ArrayLike | None, y: ArrayLike | None = None) -> Self:
        """Learn from every row. A model that needs only one of X and y takes it alone."""
        check_rows(X=X, y=y)
        with restored_on_error(self):
            self._learn(X, y)
        return self


class ScoredLearner(Learner):
    """A `Learner` that comes before scikit-learn's mixin for a classifier or a regressor."""

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy or the R² of `predict`."""
        check_rows(X=X, y=y)
        return super().score(X, y, sample_weight)  # type: ignore[misc]
