"""Checks that a diagram commutes, and that a score is fit for conformal prediction."""

from collections.abc import Callable, Iterable
from itertools import permutations
from math import factorial, isclose
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, home_of, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly._inputs.parameters import check_count
from plausibly.full import p_values
from plausibly.laws.correspondence import Correspondence
from plausibly.laws.verdict import Verdict

BagScore: TypeAlias = Callable[[Array, Array], float | Array]


def commutes(
    left: Correspondence, right: Correspondence, inputs: Iterable[object] | None = None
) -> Verdict:
    """Check that two paths give the same image for every input, by default the whole source.

    >>> double, step = Correspondence(lambda n: {2 * n}), Correspondence(lambda n: {n, n + 1})
    >>> commutes(double >> step, step >> double, [0]).reason
    'only the first reaches {1}, and only the second {2}'
    """
    points = list(left.source or () if inputs is None else inputs)
    if not points:
        raise InputError("There is nothing to check on. Pass inputs, or give the arrows a source.")
    law = f"{left.name} = {right.name}"
    for point in points:
        first, second = left(point), right(point)
        if first != second:
            only = preview(first - second), preview(second - first)
            reason = "only the first reaches {{{}}}, and only the second {{{}}}".format(*only)
            return Verdict(law, point, reason)
    return Verdict(law)


def permutation_invariant(
    score: BagScore, data: ArrayLike, *, orders: int = 24, rng: int | np.random.Generator = 0
) -> Verdict:
    """Check that ``score(bag, point)`` ignores the order of the bag, up to rounding.

    Each row of the data is the point in turn, and the others are shuffled ``orders`` times, or put
    in every order if that is fewer. A counterexample is ``(bag, shuffled bag, point)``.

    >>> bool(permutation_invariant(lambda bag, y: abs(y - bag[-1]), [1.0, 2.0, 4.0]))
    False
    """
    put, rows, generator = home_of(data).put, to_numpy(data), np.random.default_rng(rng)
    if rows.ndim == 0 or len(rows) < 3:
        raise InputError("data needs at least 3 rows, so that a bag has more than one order.")
    law, size, orders = "permutation invariance", len(rows) - 1, check_count(orders, "orders", 1)
    share = 1e-9 if rows.dtype != np.float32 else 1e-4
    bags = [np.delete(rows, row, axis=0) for row in range(len(rows))]
    points = put(rows)
    scores = np.array([float(score(put(bag), points[row])) for row, bag in enumerate(bags)])
    rounding = share * np.median(abs(np.nan_to_num(scores, posinf=0, neginf=0)))
    for row, bag in enumerate(bags):
        few = size < 10 and factorial(size) <= orders
        shuffles = (generator.permutation(size) for _ in range(orders))
        for order in permutations(range(size)) if few else shuffles:
            shuffled = put(bag[list(order)])
            other = float(score(shuffled, points[row]))
            if not isclose(scores[row], other, rel_tol=share, abs_tol=rounding):
                reason = f"the score moves from {scores[row]:.12g} to {other:.12g}"
                return Verdict(law, (put(bag), shuffled, points[row]), reason)
    return Verdict(law)


def consonant(score: BagScore, data: ArrayLike, candidates: ArrayLike | None = None) -> Verdict:
    """Check that the p-value reaches 1 at one of the candidates or of the observed values.

    The counterexample is the best of them. On a continuum p may still reach 1 somewhere else.

    >>> consonant(lambda bag, y: abs(y - bag.mean()), [0.0, 1.0, 5.0])
    Verdict(consonance holds)
    """
    tried = to_numpy(data)
    if candidates is not None:
        tried = np.concatenate([to_numpy(candidates), tried])
    contour = to_numpy(p_values(data, score, tried))
    if contour.max() == 1:
        return Verdict("consonance")
    best = tried[contour.argmax()].tolist() if tried.dtype != object else tried[contour.argmax()]
    return Verdict("consonance", best, f"the largest p-value is {contour.max():.6g}")
