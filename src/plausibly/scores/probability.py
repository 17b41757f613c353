"""Scores that read a class's own probability."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plausibly._arrays.libraries import Array, like, namespace, to_numpy
from plausibly._arrays.rows import column_mask, least_column, row_sums, top_two
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_names
from plausibly._inputs.names import UNSEEN, positions, preview
from plausibly._inputs.numbers import as_numbers, require
from plausibly._inputs.types import Data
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


@dataclass(frozen=True, init=False, repr=False)
class PriorAdjusted(Score):
    """Minus the probability over the class's share of the training rows, for long tails.

    Coverage stays an average over all rows, but is far more even over classes than under `LAC`,
    with far smaller sets than ``by_class=True`` needs. A prediction's ``label`` is then the class
    whose probability most exceeds its share, which favours rare classes too.

    Parameters
    ----------
    prior
        Shares or counts, not taken from the calibration rows: in the order of the columns, or by
        class as a mapping or a pandas Series such as ``y_train.value_counts()``.

    Examples
    --------
    >>> PriorAdjusted([70, 20, 10])(np.array([[0.63, 0.22, 0.15]]))
    array([[-0.9, -1.1, -1.5]])
    """

    prior: tuple[float, ...]
    names: tuple[Hashable, ...] | None

    def __init__(
        self, prior: Data | Mapping[Any, Any], *, names: Sequence[Hashable] | None = None
    ) -> None:
        if isinstance(prior, Mapping):
            names, prior = list(prior), list(prior.values())
        names, values = names or row_names(prior), to_numpy(as_numbers(prior, "prior"))
        if values.ndim != 1 or not values.size:
            raise InputError(f"prior has shape {values.shape}. Pass one number for each class.")
        remedy = "Each must be finite and above 0. If a class has no rows, add 1 to all counts."
        require((values > 0) & (values < np.inf), values, "prior", remedy)
        object.__setattr__(self, "prior", tuple(values.tolist()))
        object.__setattr__(self, "names", None if names is None else tuple(names))

    def for_classes(self, classes: Sequence[Hashable]) -> Self:
        known = [name for name in classes if name is not UNSEEN]
        sizes = len(known), len(classes)
        found = np.arange(len(known)) if self.names is None else positions(known, self.names)
        if self.names is not None and (found < 0).all():  # They may be the numbers of the classes.
            found = positions(range(len(known)), self.names)
        if (found < 0).any() or (self.names is None and len(self.prior) not in sizes):
            given = f"{len(self.prior)} values" if self.names is None else preview(self.names)
            raise InputError(f"prior has {given}. Pass one for each class of {preview(known)}.")
        prior = np.take(self.prior, found).tolist()
        return type(self)(prior + [min(prior)] * (len(classes) - len(known)))

    def __call__(self, probabilities: Array, noise: Array | None = None) -> Array:
        return probabilities * -self._inverse(probabilities)

    def of_logits(self, logits: Array, noise: Array | None = None) -> Array:
        """Return minus the logarithm of the ratio."""
        return LAC().of_logits(logits) - namespace(logits).log(self._inverse(logits))

    def least(self, rounded: Rounded, noise: Array | None = None) -> Array:
        scores = self(rounded.upper)
        return -namespace(scores).log(-scores) if rounded.logits else scores

    def magnitude(self, scores: Array) -> Array:
        # One minus a second class's probability has an absolute error, which the share magnifies.
        return abs(scores) + (sum(self.prior) / self.prior[0] if len(self.prior) == 2 else 1)

    def _inverse(self, beside: Array) -> Array:
        inverse = like(sum(self.prior) / np.array(self.prior), beside)
        return namespace(beside).astype(inverse, beside.dtype)

    def __repr__(self) -> str:
        return f"PriorAdjusted([{preview(self.prior, 4)}])"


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
