"""What every credal set can do, and the four kinds that any set can turn into.

Those five classes return one another, so they share this file. Their formulas have files of
their own.
"""

from collections.abc import Callable
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, home_of, is_traced, namespace, to_numpy
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._arrays.rows import row_sums
from plausibly._inputs.errors import InputError, Row
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import as_floats, check_alpha, exceeds, level_tolerance, require
from plausibly.credal.basics.batch import broadcast_rows, by_rows
from plausibly.credal.basics.last_axis import constant, copied, envelope, round_down, round_up
from plausibly.credal.basics.named_outcomes import (
    Event,
    Function,
    Names,
    Outcomes,
    aligned,
    as_event,
    as_function,
    as_outcomes,
    by_name,
    common_outcomes,
    require_outcome_axis,
)
from plausibly.credal.basics.validation import (
    as_distributions,
    as_probabilities,
    as_share,
    comparison_tolerance,
    require_few,
)
from plausibly.credal.real_line import RealCredalSet, require_finite
from plausibly.credal.sets.capacity import CapacityFormulas, greatest_fall
from plausibly.credal.sets.conditional import ROUNDING, ConditionalFormulas
from plausibly.credal.sets.formulas import Formulas, TwoMonotone
from plausibly.credal.sets.hull import HullFormulas
from plausibly.credal.sets.probability_intervals import IntervalFormulas, tighten
from plausibly.credal.solvers import events
from plausibly.credal.solvers.vertices import padded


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

    def __new__(cls, *arguments: object, **options: object) -> Self:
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

    def lower(self, event: Event) -> Array:
        """Return the least probability of an event: a boolean mask, some names, or one name."""
        return by_rows(lambda rows, mask: rows._lower(mask), self, as_event(event, self.outcomes))

    def upper(self, event: Event) -> Array:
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

    def lower_expectation(self, f: Function) -> Array:
        """Return the least expectation of f: an array, or a mapping from the outcomes' names."""
        return 0 - self.upper_expectation(-as_function(f, self.outcomes))

    def upper_expectation(self, f: Function) -> Array:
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

    def contains(self, p: Function) -> Array:
        """Return whether the distribution p is in the set, as `includes` decides it."""
        return self.includes(as_credal_set(as_function(p, self.outcomes, "p"), "p"))

    def includes(self, other: "SetLike") -> Array:
        """Return whether the other set lies in this one, to 1e-9 (float32: 2e-6). On the CPU."""
        require_finite(other, "includes")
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

    def condition(self, event: Event) -> "CredalSet":
        """Return ``{P( . | event) : P in the set, P(event) > 0}``, by the generalised Bayes rule.

        The event's upper probability must be positive. The result keeps all the outcomes.
        """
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

    def union(self, other: "SetLike") -> "CredalSet":
        """Return a least set that includes both.

        Two possibility measures, two p-boxes or two sets of intervals keep their kind. Any other
        pair gives the convex hull of the union.
        """
        require_finite(other, "union")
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
        return Hull._of(members=self.extreme_points(), outcomes=self.outcomes)

    def to_capacity(self) -> "Capacity":
        """Return the lower probabilities of all events, for up to 20 outcomes.

        This is the same set, except that a hull or a conditional set may grow.
        """
        instead = "lower(event) gives any one event, and to_intervals() an outer bound."
        values = events.from_tables(lambda table: table, self, work="to_capacity", instead=instead)
        return Capacity._of(values=values, outcomes=self.outcomes, _is_coherent=True)

    def to_intervals(self) -> "ProbabilityIntervals":
        """Return the least probability intervals that include the set."""
        low, high = self._rows(lambda rows: (rows._lower_bounds(), rows._upper_bounds()))
        return ProbabilityIntervals._reachable(low, high, self.outcomes)


class Hull(HullFormulas, CredalSet):
    """All mixtures of some distributions.

    Parameters
    ----------
    members
        Probabilities, with the outcomes along the last axis. Sums that are off by rounding (up to
        0.01) are rescaled. A list of arrays, tensors or frames is stacked along axis 0.
    member_axis
        The axis along which the members lie. Required above two dimensions.
    outcomes
        The outcomes' names.

    Attributes
    ----------
    members
        The members, with the shape (..., members, outcomes).

    Examples
    --------
    >>> ensemble = Hull([[0.5, 0.0, 0.5], [0.0, 1.0, 0.0]])
    >>> print(ensemble.lower_expectation([0, 1, 2]), ensemble.contains([0.25, 0.5, 0.25]))
    1.0 True
    """

    def __init__(
        self, members: ArrayLike, *, member_axis: int | None = None, outcomes: Names = None
    ) -> None:
        if isinstance(members, list | tuple) and (home := home_of(*members)).library != "numpy":
            parts = [home.put(by_name(member, outcomes, "a member")) for member in members]
            members = namespace(*parts).stack(parts)
        array = as_floats(by_name(members, outcomes, "members"), "members")
        if member_axis is None and array.ndim > 2:
            raise InputError(
                f"members has shape {tuple(array.shape)}, so say which axis holds the members: "
                "member_axis=0 for (members, rows, outcomes), 1 for (rows, members, outcomes)."
            )
        axis = member_axis or 0
        if not (0 <= axis < array.ndim - 1 or -array.ndim <= axis < -1) or array.shape[axis] == 0:
            raise InputError(
                f"members has shape {tuple(array.shape)}, but needs at least one member along axis "
                f"{axis} and the outcomes along a later, last axis."
            )
        self.members = as_distributions(namespace(array).moveaxis(array, axis, -2), "members")
        self.outcomes = as_outcomes(outcomes, array.shape[-1])

    def condition(self, event: Event) -> "Hull":
        """Return the hull of the members conditioned on the event, less those that rule it out."""

        def conditioned(rows: Hull, mask: Array) -> Array:
            xp = namespace(mask)
            joint = rows.members * mask[:, None, :]
            likeliest = rows._maximizer(constant(mask, joint)) * mask
            joint = xp.where(row_sums(joint)[..., None] > 0, joint, likeliest[:, None, :])
            return joint / row_sums(joint)[..., None]

        return self._with(by_rows(conditioned, self, _as_condition(self, event, 0)))

    def to_hull(self) -> "Hull":
        """Return the set itself."""
        return self

    def _union(self, other: CredalSet) -> "Hull":
        ours, theirs = broadcast_rows((self.members, 2), (other.to_hull().members, 2))
        return self._with(namespace(ours).concat([ours, constant(theirs, ours)], axis=-2))


class ProbabilityIntervals(IntervalFormulas, CredalSet):
    """The distributions with ``lower[y] <= p[y] <= upper[y]``.

    Bounds that no such distribution reaches are tightened; `lower_bounds` and `upper_bounds` are
    the result.

    Examples
    --------
    >>> ProbabilityIntervals([0.5, 0.25, 0.0], [1.0, 0.5, 0.125]).upper_bounds
    array([0.75 , 0.5  , 0.125])
    """

    def __init__(self, lower: ArrayLike, upper: ArrayLike, *, outcomes: Names = None) -> None:
        lower, upper = aligned(outcomes, lower=lower, upper=upper)
        low, low_slack = as_probabilities(lower, "lower")
        high, high_slack = as_probabilities(upper, "upper")
        require_outcome_axis(high, "upper", require_outcome_axis(low, "lower").shape[-1])
        low, high = broadcast_rows((low, 1), (high, 1))
        slack, least, most = max(low_slack, high_slack), row_sums(low), row_sums(high)
        empty = "No distribution lies in these intervals:"
        require(low <= high + slack, low - high, "lower - upper", f"{empty} swap the bounds.")
        require(least <= 1 + slack, least, "the sums of lower", f"{empty} it must be at most 1.")
        require(most >= 1 - slack, most, "the sums of upper", f"{empty} it must be at least 1.")
        self._low, self._high = by_rows(tighten, low, high)
        self.outcomes = as_outcomes(outcomes, low.shape[-1])

    @staticmethod
    def _reachable(low: Array, high: Array, outcomes: Outcomes) -> "ProbabilityIntervals":
        low, high = by_rows(tighten, low, high)
        return ProbabilityIntervals._of(_low=low, _high=high, outcomes=outcomes)

    def _coarsen(self, step: float) -> CredalSet:
        low, high = self._bounds()
        return self._reachable(round_down(low, step), round_up(high, step), self.outcomes)

    def _contaminate(self, epsilon: float) -> CredalSet:
        low, high = self._bounds()
        return self._reachable((1 - epsilon) * low, high + epsilon * (1 - high), self.outcomes)

    def _union(self, other: CredalSet) -> CredalSet:
        if not isinstance(other, ProbabilityIntervals):
            return super()._union(other)

        low, high = by_rows(envelope, *self._bounds(), *other._bounds())
        return self._reachable(low, high, self.outcomes)


class Capacity(CapacityFormulas, CredalSet):
    """A monotone set function v with ``v(nothing) = 0`` and ``v(everything) = 1``.

    Any capacity has `lower` (v itself), `upper` (its conjugate), Choquet integrals and distances.
    All else reads it as the set ``{P : P(A) >= v(A) for all A}``, on the CPU, and refuses a
    capacity that is not coherent.

    Parameters
    ----------
    values
        The 2^K values along the last axis, for up to 20 outcomes. Bit y of a position says whether
        outcome y is in the event: for two outcomes the order is {}, {0}, {1}, {0, 1}.
    outcomes
        The outcomes' names.

    Examples
    --------
    >>> capacity = Capacity([0, 0.25, 0.5, 1])
    >>> capacity.mobius()
    array([0.  , 0.25, 0.5 , 0.25])
    >>> print(capacity.is_coherent(), capacity.conjugate().is_coherent())
    True False
    """

    def __init__(self, values: ArrayLike, *, outcomes: Names = None) -> None:
        table, slack = as_probabilities(values, "values")
        size = table.shape[-1] if table.ndim else 0
        if size < 2 or size & (size - 1):
            raise InputError(
                f"values has shape {tuple(table.shape)}, but its last axis must hold 2^K values, "
                "one for each event, the empty one first."
            )
        count = events.outcome_count(table)
        require_few(count, events.MOST_OUTCOMES, "A Capacity", "Use Belief, Possibility or Hull.")
        require(table[..., 0] <= slack, table[..., 0], "values[..., 0]", "It must be 0.")
        require(table[..., -1] >= 1 - slack, table[..., -1], "values[..., -1]", "It must be 1.")
        fall = by_rows(greatest_fall, table)
        remedy = "A capacity must not fall when an outcome joins an event."
        require(fall <= slack, fall, "the greatest fall in values", remedy)
        xp = namespace(table)
        ends = xp.zeros_like(table[..., :1]), xp.ones_like(table[..., :1])
        self.values = xp.concat([ends[0], table[..., 1:-1], ends[1]], axis=-1)
        self.outcomes = as_outcomes(outcomes, count)

    def conjugate(self) -> "Capacity":
        """Return the capacity ``1 - v(complement)``."""
        return Capacity._of(values=events.conjugate(self.values), outcomes=self.outcomes)

    def natural_extension(self) -> "Capacity":
        """Return the coherent capacity of the same set, refusing an empty set. On the CPU."""
        values = self._envelope()
        remedy = "No distribution gives every event its value, so the set is empty. Lower them."
        require(values[..., -1] == 1, values[..., -1], "the natural extension", remedy)
        return Capacity._of(values=values, outcomes=self.outcomes, _is_coherent=True)

    def to_capacity(self) -> "Capacity":
        """Return the capacity itself."""
        return self

    def _coherent(self) -> CredalSet:
        if to_numpy(self.is_two_monotone()).all():
            return _TwoMonotoneCapacity._of(values=self.values, outcomes=self.outcomes)
        if not self._is_coherent:
            coherent = np.atleast_1d(to_numpy(self.is_coherent()))
            if not coherent.all():
                row = int(np.argwhere(~coherent)[0, 0])
                raise InputError(
                    Row(row, "the capacity"),
                    " is not coherent: its set is empty, or does not reach some of its values. "
                    "natural_extension() raises those that it can.",
                )
            self._is_coherent = True
        return self

    def _contaminate(self, epsilon: float) -> CredalSet:
        parts = [(1 - epsilon) * self.values[..., :-1], self.values[..., -1:]]
        values = namespace(self.values).concat(parts, axis=-1)
        return Capacity._of(values=values, outcomes=self.outcomes, _is_coherent=True)


class Conditional(ConditionalFormulas, CredalSet):
    """The exact result of `CredalSet.condition`, which is seldom of its prior's kind. On the CPU.

    The upper expectation of f is the root m of ``upper_expectation((f - m) * event) = 0`` under
    the prior. Dinkelbach's iteration finds it in a few steps, at any number of outcomes.

    Examples
    --------
    >>> prior = plausibly.credal.Contamination([0.5, 0.25, 0.25], 0.2)
    >>> print(prior.condition([0, 1]).upper(0).round(3))
    0.75
    """

    def __init__(self, prior: CredalSet, event: Event) -> None:
        prior = prior._coherent()
        mask = _as_condition(prior, event, 100 * ROUNDING)
        arrays = [(array, array.ndim - len(prior.shape)) for array in prior._arrays()]
        *parts, self.event = broadcast_rows(*arrays, (copied(mask), 1))
        self.prior, self.outcomes = prior._with(*parts), prior.outcomes

    def __repr__(self) -> str:
        return f"Conditional({self.prior!r})"


class _TwoMonotoneCapacity(TwoMonotone, Capacity):
    """A capacity that is known to need no linear program."""

    def _coherent(self) -> CredalSet:
        return self


SetLike: TypeAlias = CredalSet | RealCredalSet | ArrayLike
"""A credal set, or probabilities, which stand for sets of one distribution."""


def as_credal_set(value: SetLike, name: str, outcomes: Names = None) -> CredalSet:
    """Return a credal set as it is, and probabilities as sets of one distribution."""
    if isinstance(value, CredalSet):
        return value
    if hasattr(value, "credal_set"):
        raise InputError(f"{name} is a {type(value).__name__}. Pass its .credal_set.")
    p = as_distributions(by_name(value, outcomes, name), name)
    return Hull._of(members=p[..., None, :], outcomes=range(p.shape[-1]))


def _as_condition(prior: CredalSet, event: Event, least: float) -> Array:
    """Return the mask of an event, refusing one whose upper probability is at most ``least``."""
    mask = as_event(event, prior.outcomes)
    upper = prior.upper(mask)
    remedy = "Condition only on events that some distribution of the set deems possible."
    require(upper > least, upper, "the event's upper probability", remedy)
    return mask


def _shown(array: Array) -> object:
    values = to_numpy(array)
    return (values if values.dtype == bool else np.round(values.astype(float), 4)).tolist()
