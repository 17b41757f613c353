"""Integral imprecise probability metrics, and Maximum Mean Imprecision."""

from collections.abc import Sequence
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, home_of
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.credal.basics.named_outcomes import HasArray, Outcomes, by_name, common_outcomes
from plausibly.credal.basics.validation import as_points, as_share
from plausibly.credal.distances.function_families import Family, Finite, TotalVariation
from plausibly.credal.distances.kernel_family import Kernel, choose_bandwidth
from plausibly.credal.distances.lipschitz import Dudley, Kantorovich
from plausibly.credal.real_line import asks_the_set
from plausibly.credal.sets.contamination import Contamination
from plausibly.credal.sets.credal_set import SetLike, as_credal_set

FamilyName: TypeAlias = Literal["total_variation", "kantorovich", "dudley", "kernel"]
Functions: TypeAlias = FamilyName | Family | HasArray | Sequence[Sequence[float]] | Sequence[float]

_ON_POINTS = {"kantorovich": Kantorovich, "dudley": Dudley, "kernel": Kernel}


def _as_family(functions: Functions, outcomes: Outcomes) -> Family:
    if not isinstance(functions, str):
        if not isinstance(functions, Family):
            functions = Finite(by_name(functions, outcomes, "functions"))
        functions._require_outcomes(outcomes)
        return functions
    if functions == "total_variation":
        return TotalVariation()
    if functions not in _ON_POINTS:
        raise InputError(
            f"functions={functions!r} is not one of 'total_variation', {preview(_ON_POINTS)}. A "
            "matrix (functions, outcomes) is accepted too."
        )
    kind = _ON_POINTS[functions]
    if not all(isinstance(outcome, Real) for outcome in outcomes):
        raise InputError(
            f"The outcomes {preview(outcomes)} are not numbers, so say where they lie: "
            f"functions=credal.{kind.__name__}(points)."
        )
    return kind(outcomes)


@asks_the_set
def iipm(s: SetLike, t: SetLike, *, functions: Functions = "total_variation") -> Array:
    """Return ``sup |choquet(f, s) - choquet(f, t)|`` over a family of test functions.

    This is a pseudometric on lower probabilities, and the ordinary metric on precise ones.

    Parameters
    ----------
    s, t
        Credal sets, or arrays of probabilities.
    functions
        "total_variation"; a `Kantorovich`, `Dudley` or `Kernel` family, or its name in lower case
        if the outcomes are numbers on a line; or a matrix (functions, outcomes).

    Notes
    -----
    Total variation has a closed form if either set is a possibility measure, if both are
    contaminations or precise, and between a hull and a distribution. Otherwise it is limited to
    20 outcomes. The three families over points run on the CPU, and are limited to 8 outcomes unless
    both sets are contaminations or precise.

    Examples
    --------
    >>> print(iipm(plausibly.credal.Possibility([1, 0.5, 0]), [0.75, 0.25, 0]))
    0.25
    """
    s = as_credal_set(s, "s", getattr(t, "outcomes", None))
    t = as_credal_set(t, "t", s.outcomes)
    return _as_family(functions, common_outcomes(s.outcomes, t.outcomes))._distance(s, t)


@asks_the_set
def mmi(s: SetLike, *, functions: Functions = "total_variation") -> Array:
    """Return the Maximum Mean Imprecision: `iipm` between the lower and the upper probability.

    For total variation it is ``max_A upper(A) - lower(A)``, from 0 for one distribution to 1.
    Possibility measures, hulls, contaminations and p-boxes have closed forms. Intervals take a
    search on the CPU, and other sets are limited to 20 outcomes: see `mmi_bound`.

    >>> print(mmi(plausibly.credal.Hull([[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])))
    0.5
    """
    s = as_credal_set(s, "s")
    return _as_family(functions, s.outcomes)._imprecision(s._coherent())


def iipm_from_samples(
    x: ArrayLike,
    y: ArrayLike,
    *,
    epsilon: float | tuple[float, float] = 0.0,
    functions: FamilyName = "kantorovich",
    domain: ArrayLike | None = None,
    bandwidth: float | None = None,
) -> Array:
    """Return `iipm` between the contaminated empirical distributions of two samples. On the CPU.

    Parameters
    ----------
    x, y
        Samples (points,) or (points, dimensions).
    epsilon
        The contamination of both, or a pair with one for each.
    functions
        "kantorovich", "dudley", "kernel" or "total_variation".
    domain
        The points, besides the samples' own, where contamination may fall. Required if the two
        levels differ. For "kantorovich" on a line, an interval's two ends stand for all of it.
    bandwidth
        The Gaussian kernel's; by default the median distance in the pooled samples.

    Examples
    --------
    >>> print(iipm_from_samples([0, 1], [2, 3], epsilon=0.25))
    1.5
    """
    levels = [as_share(level, "epsilon", zero=True) for level in np.ravel(epsilon).tolist()]
    if len(levels) not in (1, 2):
        raise InputError(f"epsilon must be one number or a pair, not {epsilon!r}.")
    if levels[0] != levels[-1] and domain is None:
        raise InputError(
            f"With the unequal levels epsilon={epsilon} the distance depends on where "
            "contamination may fall. Pass those points as domain=."
        )
    first = as_points(x, "x")
    second = as_points(y, "y", first.shape[1])
    pooled = np.vstack([first, second])
    extra = pooled[:0] if domain is None else as_points(domain, "domain", first.shape[1])
    # Numbers sort far faster than rows do.
    axis = 0 if first.shape[1] > 1 else None
    points, where = np.unique(np.vstack([pooled, extra]), axis=axis, return_inverse=True)
    samples = np.split(where.ravel()[: len(pooled)], [len(first)])
    s, t = (np.bincount(sample, minlength=len(points)) / len(sample) for sample in samples)
    sets = Contamination(s, levels[0]), Contamination(t, levels[-1])
    family: Functions = functions
    if functions == "kernel":
        family = Kernel(points, bandwidth=choose_bandwidth(pooled, bandwidth))
    elif bandwidth is not None or not isinstance(functions, str):
        raise InputError("functions must be a family's name, and only 'kernel' has a bandwidth.")
    elif functions in _ON_POINTS:
        family = _ON_POINTS[functions](points)
    return home_of(x, y).put(iipm(*sets, functions=family))[()]
