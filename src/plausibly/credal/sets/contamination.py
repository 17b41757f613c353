"""Epsilon-contamination."""

from math import log2
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import column_mask, row_maxima, row_sums
from plausibly._inputs.index import require_same_order
from plausibly._inputs.numbers import as_finite, require
from plausibly._inputs.parameters import check_positive
from plausibly.credal.basics.batch import broadcast_rows
from plausibly.credal.basics.last_axis import constant, entropy, row_dot
from plausibly.credal.basics.named_outcomes import (
    Names,
    as_outcomes,
    by_name,
    require_outcome_axis,
    row_index,
)
from plausibly.credal.basics.validation import as_distributions, as_probabilities
from plausibly.credal.sets.belief import Belief
from plausibly.credal.sets.credal_set import CredalSet, Hull, ProbabilityIntervals
from plausibly.credal.solvers.vertices import distinct


class Contamination(ProbabilityIntervals):
    """The distributions ``(1 - epsilon) center + epsilon Q``, for every distribution Q.

    Epsilon is one number, or one for each row. With epsilon 0 the set is the centre alone.

    Examples
    --------
    >>> doubted = Contamination([0.5, 0.5, 0.0], 0.25)
    >>> print(doubted.lower(0), doubted.upper(2))
    0.375 0.25
    """

    _batched: ClassVar = {"center": 1, "epsilon": 0}

    def __init__(self, center: ArrayLike, epsilon: ArrayLike, *, outcomes: Names = None) -> None:
        require_same_order(row_index(center), "center", epsilon=epsilon)
        center = as_distributions(by_name(center, outcomes, "center"), "center")
        epsilon = as_probabilities(epsilon, "epsilon")[0]
        self.center, epsilon = broadcast_rows((center, 1), (epsilon, 0))
        self.epsilon = constant(epsilon, self.center)
        self.outcomes = as_outcomes(outcomes, center.shape[-1])

    @classmethod
    def from_counts(
        cls, counts: ArrayLike, *, strength: float = 1.0, outcomes: Names = None
    ) -> Self:
        """Return the imprecise Dirichlet model: ``n / (N + s)`` to ``(n + s) / (N + s)``.

        These are the predictions of every Dirichlet prior of strength s, after counts n that sum
        to N. For an evidential network, pass its evidence, with the number of classes for s.

        >>> seen = Contamination.from_counts([6, 3, 0])
        >>> print(seen.lower_bounds, seen.upper_bounds)
        [0.6 0.3 0. ] [0.7 0.4 0.1]
        """
        strength = check_positive(strength, "strength")
        counts = as_finite(by_name(counts, outcomes, "counts"), "counts")
        require_outcome_axis(counts, "counts")
        require(counts >= 0, counts, "counts", "A count must be at least 0.")
        totals = row_sums(counts)
        # With nothing counted, epsilon is 1 and any centre serves.
        shares = namespace(counts).where(totals[..., None] > 0, counts, 1.0)
        center = shares / row_sums(shares)[..., None]
        return cls(center, strength / (totals + strength), outcomes=outcomes)

    def to_belief(self) -> Belief:
        """Return the same set as a belief function on the single outcomes and the whole."""
        count = len(self.outcomes)
        sets = np.vstack([np.eye(count, dtype=bool), np.ones(count, bool)])
        masses = [self._kept() * self.center, self.epsilon[..., None]]
        return Belief(sets, namespace(self.center).concat(masses, axis=-1), outcomes=self.outcomes)

    def to_hull(self) -> Hull:
        """Return the same set as the hull of one member for each outcome."""
        points = constant(np.eye(len(self.outcomes)), self.center) * self.epsilon[..., None, None]
        members = (self._kept() * self.center)[..., None, :] + points
        return Hull._of(members=members, outcomes=self.outcomes)

    def _kept(self) -> Array:
        return 1 - self.epsilon[..., None]

    def _doubt(self) -> Array:
        """Return epsilon, which has no effect where there is one outcome."""
        return self.epsilon * min(len(self.outcomes) - 1, 1)

    def _bounds(self) -> tuple[Array, Array]:
        doubt = self._doubt()[..., None]
        low = (1 - doubt) * self.center
        return low, low + doubt

    def _as_contamination(self) -> tuple[Array, Array]:
        return self.center, self._doubt()

    def _maximizer(self, f: Array) -> Array:
        best = column_mask(namespace(f).argmax(f, axis=-1), f.shape[-1])
        return self._kept() * self.center + self.epsilon[:, None] * best

    def _upper_choquet(self, f: Array) -> Array:
        return (1 - self.epsilon) * row_dot(self.center, f) + self.epsilon * row_maxima(f)

    def _generators(self) -> list[np.ndarray]:
        return [points[distinct(points)] for points in self.to_hull().members]

    def _mmi(self) -> Array:
        return self._doubt()

    def _hartley(self) -> Array:
        return self.epsilon * log2(len(self.outcomes))

    def _lower_entropy(self) -> Array:
        return entropy(self._maximizer(self.center))

    def _contaminate(self, epsilon: float) -> CredalSet:
        return self._with(self.center, self.epsilon + epsilon * (1 - self.epsilon))
