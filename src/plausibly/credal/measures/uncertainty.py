"""Integrals and measures of uncertainty. Entropies are in bits."""

from dataclasses import dataclass
from typing import Literal

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import sort_rows
from plausibly._inputs.errors import InputError
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import entropy, increments
from plausibly.credal.basics.named_outcomes import Function, as_function
from plausibly.credal.bounds import Bounds
from plausibly.credal.real_line import asks_the_set
from plausibly.credal.sets.credal_set import CredalSet, Hull, SetLike, as_credal_set


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Bits of uncertainty, with ``total = aleatoric + epistemic``."""

    total: Array
    aleatoric: Array
    epistemic: Array


@asks_the_set
def choquet(f: Function, s: SetLike, *, upper: bool = False) -> Array:
    """Return the Choquet integral of f against the lower probability, or else the upper.

    With f sorted downwards it is ``sum f_(i) [v(top i) - v(top i - 1)]``. It equals the lower
    expectation where v is 2-monotone; for a hull it may be less. Gradients reach f and the set.

    >>> print(choquet([0, 1, 2], Hull([[0.5, 0, 0.5], [0, 1, 0]])))
    0.5
    """
    s = as_credal_set(s, "s")
    values = as_function(f, s.outcomes)
    integral = by_rows(lambda rows, f: rows._upper_choquet(f), s, values if upper else -values)
    return integral if upper else 0 - integral


@asks_the_set
def upper_entropy(s: SetLike) -> Array:
    """Return the greatest entropy of a distribution in the set.

    Possibility measures, intervals and contaminations have closed forms. Other sets take a convex
    program on the CPU, which is solved to 1e-8.

    >>> print(upper_entropy(Hull([[0.9, 0.1], [0.2, 0.8]])).round(8))
    1.0
    """
    return as_credal_set(s, "s")._rows(lambda rows: rows._upper_entropy())


@asks_the_set
def lower_entropy(s: SetLike) -> Array:
    """Return the least entropy of a distribution in the set, exactly.

    Hulls, contaminations and possibility measures (always 0) have closed forms. Other sets take a
    search on the CPU, which is refused where it is too long: see `lower_entropy_bounds`.

    >>> print(lower_entropy(Hull([[0.5, 0.5, 0.0], [0.25, 0.25, 0.5]])))
    1.0
    """
    return as_credal_set(s, "s")._rows(lambda rows: rows._lower_entropy())


@asks_the_set
def lower_entropy_bounds(s: SetLike) -> Bounds:
    """Return bounds on `lower_entropy` that are cheap at any size.

    Below is the entropy of a distribution that majorises the whole set, and above is that of the
    extreme point which favours the most plausible outcomes.

    >>> bounds = lower_entropy_bounds(plausibly.credal.Contamination([0.5, 0.5], 0.5))
    >>> print(bounds.lower.round(4), bounds.upper.round(4))
    0.8113 0.8113
    """

    def bounds(rows: CredalSet) -> tuple[Array, Array]:
        low, high = rows._lower_bounds(), rows._upper_bounds()
        xp = namespace(low)
        least, most = (xp.cumulative_sum(-sort_rows(-bound), axis=-1) for bound in (low, high))
        below = entropy(increments(xp.minimum(most, least + (1 - least[:, -1:]))))
        above = entropy(rows._maximizer(high))
        return xp.minimum(below, above), above

    return Bounds(*as_credal_set(s, "s")._rows(bounds))


@asks_the_set
def hartley(s: SetLike) -> Array:
    """Return the generalised Hartley measure ``sum m(A) log2 |A|``.

    The masses m are the Möbius transform of the lower probability. It is 0 for one distribution
    and ``log2 K`` for all of them. Hulls and intervals are limited to 20 outcomes.

    >>> print(hartley(plausibly.credal.Possibility([1, 0.5])))
    0.5
    """
    return as_credal_set(s, "s")._rows(lambda rows: rows._hartley())


@asks_the_set
def mmi_bound(s: SetLike) -> Array:
    """Return ``1 - sum of lower({y})``, an upper bound on `mmi` in linear time.

    It is tight for possibility measures, contaminations, p-boxes and two outcomes.

    >>> print(mmi_bound(Hull([[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])))
    1.0
    """
    return as_credal_set(s, "s")._rows(lambda rows: rows._mmi_bound())


@asks_the_set
def mutual_information(s: Hull) -> Array:
    """Return the entropy of the members' mean less the mean of their entropies.

    This usual measure for ensembles weighs the members equally, so it depends on more than the set.

    >>> print(mutual_information(Hull([[1, 0], [0, 1]])))
    1.0
    """
    return decompose(s, method="mutual_information").epistemic


@asks_the_set
def decompose(
    s: SetLike, *, method: Literal["entropy", "hartley", "mutual_information"] = "entropy"
) -> Uncertainty:
    """Split the total uncertainty into an aleatoric and an epistemic part.

    Parameters
    ----------
    method
        "entropy": the total is `upper_entropy` and the aleatoric part `lower_entropy`, which is 0
        for every possibility measure. "hartley": the same total, and the epistemic part is
        `hartley`. "mutual_information", for hulls: the total is the entropy of the members' mean,
        and the aleatoric part the mean of their entropies.

    Examples
    --------
    >>> print(decompose(Hull([[1, 0], [0, 1]])).epistemic.round(8))
    1.0
    """
    if method == "hartley":
        epistemic, total = hartley(s), upper_entropy(s)
        return Uncertainty(total, total - epistemic, epistemic)
    if method == "entropy":
        aleatoric, total = lower_entropy(s), upper_entropy(s)
    elif method == "mutual_information" and isinstance(s, Hull):
        aleatoric, total = by_rows(_mean_entropies, s)
    else:
        raise InputError(
            f"method={method!r} does not apply to a {type(s).__name__}. Use 'entropy' or "
            "'hartley', or 'mutual_information' with a Hull of an ensemble's members."
        )
    total = namespace(total).maximum(total, aleatoric)
    return Uncertainty(total, aleatoric, total - aleatoric)


def _mean_entropies(rows: Hull) -> tuple[Array, Array]:
    xp = namespace(rows.members)
    return xp.mean(entropy(rows.members), axis=1), entropy(xp.mean(rows.members, axis=1))
