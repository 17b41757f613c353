"""What every credal set can do.

Conversions import their kinds where they run, because those kinds derive from this class.
"""

from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from plausibly._arrays.libraries import Array, is_traced, to_numpy
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import check_alpha, exceeds, level_tolerance
from plausibly.credal.batch import by_rows
from plausibly.credal.events import from_tables
from plausibly.credal.formulas import Formulas
from plausibly.credal.outcomes import as_event, as_function, common_outcomes
from plausibly.credal.validation import comparison_tolerance
from plausibly.credal.vertices import padded

if TYPE_CHECKING:
    from plausibly.credal.capacity import Capacity
    from plausibly.credal.hull import Hull
    from plausibly.credal.intervals import ProbabilityIntervals


class CredalSet(Formulas):
    """A batch of closed convex sets of distributions over the same finite outcomes.

    Leading axes are the batch: ``s.shape``, ``len(s)`` and ``s[rows]`` act on them, and events,
    functions and other sets broadcast against them. Results have the set's precision, library
    and device. A set copies the arrays that it is given.

    Attributes
    ----------
    outcomes
        The names of the outcomes; 0, 1, ... unless ``outcomes=`` was given.
    """

    def __init_subclass__(cls) -> None:
        pytree(*getattr(cls, "_batched", ()))(cls)

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        register_pytrees()
        return object.__new__(cls)

    def __repr__(self) -> str:
        parts = [f"shape={self.shape}"]
        if not self.shape and self._row_cells() <= 24 and not is_traced(self._arrays()[0]):
            parts = [str(_shown(array)) for array in self._arrays()]
        return f"{type(self).__name__}({', '.join(parts)}, outcomes=[{preview(self.outcomes)}])"

    def _coherent(self) -> "CredalSet":
        """Return the set, once it is known not to be empty and to reach its bounds."""
        return self

    def _rows(self, formula: Callable[..., Any], *operands: Any, **options: Any) -> Any:
        return by_rows(formula, self._coherent(), *operands, **options)

    def lower(self, event: Any) -> Array:
        """Return the least probability of an event: a boolean mask, some names, or one name."""
        return by_rows(lambda rows, mask: rows._lower(mask), self, as_event(event, self.outcomes))

    def upper(self, event: Any) -> Array:
        """Return the greatest probability of an event: a boolean mask, some names, or one name."""
        return by_rows(lambda rows, mask: rows._upper(mask), self, as_event(event, self.outcomes))

    @property
    def lower_bounds(self) -> Array:
        """The lower probability of each outcome."""
        return self._rows(lambda rows: rows._lower_bounds())

    @property
    def upper_bounds(self) -> Array:
        """The upper probability of each outcome."""
        return self._rows(lambda rows: rows._upper_bounds())

    def lower_expectation(self, f: Any) -> Array:
        """Return the least expectation of f: an array, or a mapping from the outcomes' names."""
        return 0 - self.upper_expectation(-as_function(f, self.outcomes))

    def upper_expectation(self, f: Any) -> Array:
        """Return the greatest expectation of f: an array, or a mapping from the outcomes' names."""
        return self._rows(lambda rows, f: rows._upper_expectation(f), as_function(f, self.outcomes))

    def plausible_outcomes(self, alpha: float) -> Array:
        """Return the mask of ``{y : upper({y}) > alpha}``.

        It grows with the set, but it may be empty, and only for a possibility measure is its
        lower probability sure to reach ``1 - alpha``.
        """
        level = check_alpha(alpha)
        return self._rows(lambda rows: exceeds(rows._upper_bounds(), level))

    def highest_density_region(self, alpha: float) -> Array:
        """Return the mask of a smallest event with ``lower(event) >= 1 - alpha``. On the CPU.

        Among the smallest it has the greatest lower probability, except that a long search (hulls
        past 10 outcomes, belief functions past 16) keeps the best it has found. Ties are broken
        the same way in any batch. Unlike `plausible_outcomes` it need not grow with the set.
        """
        level = 1 - check_alpha(alpha) - level_tolerance(self._arrays()[0])
        return self._rows(lambda rows: rows._region(level), cpu=True)

    def contains(self, p: Any) -> Array:
        """Return whether the distribution p is in the set, as `includes` decides it."""
        from plausibly.credal.hull import as_credal_set

        return self.includes(as_credal_set(as_function(p, self.outcomes, "p"), "p"))

    def includes(self, other: "CredalSet") -> Array:
        """Return whether the other set lies in this one, to 1e-9 (float32: 2e-6). On the CPU."""
        from plausibly.credal.hull import as_credal_set

        inner = as_credal_set(other, "other", self.outcomes)._coherent()
        common_outcomes(self.outcomes, inner.outcomes)
        tolerance = comparison_tolerance(self._arrays()[0], inner._arrays()[0])
        return self._rows(lambda rows, inner: rows._includes(inner, tolerance), inner, cpu=True)

    def extreme_points(self) -> Array:
        """Return the extreme points, with the shape (..., points, outcomes). On the CPU.

        In a batch, sets with fewer points than the others repeat their last.
        """
        count = len(self.outcomes)
        return self._rows(lambda rows: padded(rows._vertices(), count), cells=0, cpu=True)

    def condition(self, event: Any) -> "CredalSet":
        """Return ``{P( . | event) : P in the set, P(event) > 0}``, by the generalised Bayes rule.

        The event's upper probability must be positive. The result keeps all the outcomes.
        """
        from plausibly.credal.conditional import Conditional

        return Conditional(self, event)

    def coarsen(self, step: float) -> "CredalSet":
        """Return a larger set, described by multiples of the step and so revealing less.

        Possibility measures and p-boxes keep their kind; other sets become intervals.
        """
        return self._coarsen(as_share(step, "step", zero=False))

    def contaminate(self, epsilon: float) -> "CredalSet":
        """Return the least set of this kind that holds every ``(1 - epsilon) P + epsilon Q``.

        P is in the set and Q is any distribution.
        """
        return self._coherent()._contaminate(as_share(epsilon, "epsilon", zero=True))

    def union(self, other: "CredalSet") -> "CredalSet":
        """Return a least set that includes both.

        Two possibility measures, two p-boxes or two sets of intervals keep their kind. Any other
        pair gives the convex hull of the union.
        """
        from plausibly.credal.hull import as_credal_set

        other = as_credal_set(other, "other", self.outcomes)
        outcomes = common_outcomes(self.outcomes, other.outcomes)
        union = self._union(other)
        union.outcomes = outcomes
        return union

    def _coarsen(self, step: float) -> "CredalSet":
        return self.to_intervals()._coarsen(step)

    def _contaminate(self, epsilon: float) -> "CredalSet":
        return self.to_hull()._contaminate(epsilon)

    def _union(self, other: "CredalSet") -> "CredalSet":
        return self.to_hull()._union(other)

    def to_hull(self) -> "Hull":
        """Return the same set as the hull of its extreme points."""
        from plausibly.credal.hull import Hull

        return Hull._of(members=self.extreme_points(), outcomes=self.outcomes)

    def to_capacity(self) -> "Capacity":
        """Return the lower probabilities of all events, for up to 20 outcomes.

        This is the same set, except that a hull or a conditional set may grow.
        """
        from plausibly.credal.capacity import Capacity

        instead = "lower(event) gives any one event, and to_intervals() an outer bound."
        values = from_tables(lambda table: table, self, work="to_capacity", instead=instead)
        return Capacity._of(values=values, outcomes=self.outcomes, _is_coherent=True)

    def to_intervals(self) -> "ProbabilityIntervals":
        """Return the least probability intervals that include the set."""
        from plausibly.credal.intervals import ProbabilityIntervals

        low, high = self._rows(lambda rows: (rows._lower_bounds(), rows._upper_bounds()))
        return ProbabilityIntervals._reachable(low, high, self.outcomes)


def _shown(array: Array) -> Any:
    values = to_numpy(array)
    return (values if values.dtype == bool else np.round(values.astype(float), 4)).tolist()


def as_share(value: Any, name: str, *, zero: bool) -> float:
    """Return one number from 0, or from just above it, to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1 or not (zero or value):
        least = "from 0 to" if zero else "above 0 and at most"
        raise InputError(f"{name} must be one number {least} 1, not {value!r}.")
    return float(value)
