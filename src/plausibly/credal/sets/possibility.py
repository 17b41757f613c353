"""Possibility measures."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.compiler import worth_compiling
from plausibly._arrays.libraries import Array, like, namespace
from plausibly._arrays.rows import row_maxima, running_max, sort_rows, top_two
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import (
    constant,
    descending_order,
    entropy,
    increments,
    round_up,
    row_dot,
    shifted,
    take,
)
from plausibly.credal.basics.named_outcomes import Names, as_outcomes, by_name
from plausibly.credal.basics.validation import as_contour
from plausibly.credal.sets.belief import Belief
from plausibly.credal.sets.credal_set import CredalSet
from plausibly.credal.sets.formulas import Formulas, TwoMonotone
from plausibly.credal.solvers import events


class Possibility(TwoMonotone, CredalSet):
    """The distributions with ``P(A) <= max of the contour on A`` for every event A.

    Parameters
    ----------
    contour
        The upper probability of each outcome, with a maximum of 1 in every row.
    outcomes
        Their names.

    Examples
    --------
    >>> weather = Possibility([1, 0.5, 0.25], outcomes=["sun", "rain", "snow"])
    >>> print(weather.lower({"sun", "rain"}), weather.upper("rain"))
    0.75 0.5
    >>> weather.highest_density_region(0.25)
    array([ True,  True, False])
    """

    _batched: ClassVar = {"contour": 1}
    _from_p_values = False
    """Whether the contour is a conformal one, which is valid only on average over rows."""

    def __init__(self, contour: ArrayLike, *, outcomes: Names = None) -> None:
        self.contour = as_contour(by_name(contour, outcomes, "contour"))
        self.outcomes = as_outcomes(outcomes, self.contour.shape[-1])

    def highest_density_region(self, alpha: float) -> Array:
        """Return the mask of ``{contour > alpha}``, the one smallest event of lower probability
        at least ``1 - alpha``."""
        return self.plausible_outcomes(alpha)

    def to_belief(self) -> Belief:
        """Return the same set as a belief function on the contour's nested level sets."""

        def level_sets(contour: Array) -> tuple[Array, Array]:
            levels = sort_rows(contour)
            return increments(levels), contour[:, None, :] >= levels[:, :, None]

        masses, focal_sets = by_rows(level_sets, self.contour)
        return Belief._of(masses=masses, focal_sets=focal_sets, outcomes=self.outcomes)

    def _upper(self, event: Array) -> Array:
        return row_maxima(self.contour * event)

    def _upper_bounds(self) -> Array:
        return self.contour * 1

    def _lower_bounds(self) -> Array:
        return (self.contour == 1) * (1 - self._mmi())[:, None]

    def _upper_chain(self, order: Array) -> Array:
        return running_max(take(self.contour, order))

    def _lower_table(self) -> Array:
        return events.conjugate(events.over_subsets(self.contour, namespace(self.contour).maximum))

    def _upper_choquet(self, f: Array) -> Array:
        if worth_compiling("possibility_integral", self.contour):
            from plausibly.credal.solvers.possibility_kernels import integral

            return integral(self.contour, f)
        return super()._upper_choquet(f)

    def _excess(self, other: Formulas) -> Array:
        """Return the most that the other's upper probability exceeds ours: on a level set."""
        order = descending_order(-self.contour)
        return row_maxima(other._upper_chain(order) - take(self.contour, order))

    def _includes(self, other: Formulas, tolerance: float) -> np.ndarray:
        return self._excess(other) <= tolerance

    def _total_variation(self, other: Formulas) -> Array:
        xp = namespace(self.contour)
        if isinstance(other, Possibility):
            return row_maxima(xp.abs(self.contour - other.contour))
        shortfall = row_maxima(self.contour - other._upper_bounds())
        return xp.maximum(self._excess(other), shortfall).clip(min=0)

    def _mmi(self) -> Array:
        return top_two(self.contour)[1].clip(min=0)

    def _hartley(self) -> Array:
        sizes = np.arange(len(self.outcomes), 0, -1) * 1.0
        weights = np.log2(sizes / np.maximum(sizes - 1, 1))
        return row_dot(sort_rows(self.contour), constant(weights, self.contour))

    def _upper_entropy(self) -> Array:
        ascending = sort_rows(self.contour)
        is_wide = type(ascending) is np.ndarray and ascending.size * ascending.shape[1] > 2**22
        if is_wide or worth_compiling("minorant_entropy", ascending):
            from plausibly.credal.solvers.possibility_kernels import minorant_entropy

            return minorant_entropy(ascending)
        return entropy(_minorant_slopes(ascending))

    def _lower_entropy(self) -> Array:
        return 0 * self.contour[:, 0]

    def _coarsen(self, step: float) -> "Possibility":
        return self._with(round_up(self.contour, step))

    def _contaminate(self, epsilon: float) -> "Possibility":
        return self._with(self.contour + epsilon * (1 - self.contour))

    def _union(self, other: CredalSet) -> CredalSet:
        if not isinstance(other, Possibility):
            return super()._union(other)
        return self._with(
            by_rows(lambda a, b: namespace(a).maximum(a, b), self.contour, other.contour)
        )


def _minorant_slopes(ascending: Array) -> Array:
    """Return the slopes of the greatest convex minorant of ``(k, k-th value)`` from (0, 0).

    Slope i is the greatest, over starts before i, of the least chord to an end from i on.
    """
    xp = namespace(ascending)
    steps = like(np.arange(ascending.shape[1]), ascending)
    lengths = constant(steps - steps[:, None] + 1, ascending)
    chords = (ascending[:, None, :] - shifted(ascending)[:, :, None]) / lengths.clip(min=1)
    least = -xp.flip(running_max(-xp.flip(chords, axis=-1)), axis=-1)
    return xp.max(xp.where(lengths > 0, least, 0.0), axis=1)
