"""The privacy noise: how it is drawn, and what it does to a sum of counts."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import exp, expm1, inf, nextafter, pi
from numbers import Real
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError, Option

SENSITIVITY = 2
"""Replacing a row takes one from a count and adds one to another."""
LEAST_EPSILON = 1e-6
MOST_EPSILON = 1e12


def check_epsilon(epsilon: float) -> float:
    """Return a privacy budget as a float."""
    number = isinstance(epsilon, Real) and not isinstance(epsilon, bool)
    if not (number and LEAST_EPSILON <= epsilon <= MOST_EPSILON):
        raise InputError(
            Option("epsilon", epsilon),
            f" must be a number from {LEAST_EPSILON:g} to {MOST_EPSILON:g}. A smaller one "
            "protects more, and 1 is usual.",
        )
    return float(epsilon)


def mechanism(epsilon: float) -> Callable[[list[int]], Any]:
    """Return OpenDP's measurement that adds z to each count, with ``P(z) ~ e^(-epsilon|z|/2)``.

    It samples exactly, from a secure generator that cannot be seeded.
    """
    try:
        from opendp.domains import atom_domain, vector_domain
        from opendp.measurements import make_laplace
        from opendp.metrics import l1_distance
        from opendp.mod import enable_features
    except ImportError as error:
        raise ImportError(
            "A private summary takes its noise from OpenDP, which is not installed. "
            "Run: pip install 'plausibly[privacy]'"
        ) from error
    enable_features("contrib")
    scale = nextafter(SENSITIVITY / epsilon, inf)  # Rounding down would overspend.
    return make_laplace(vector_domain(atom_domain(T="i64")), l1_distance(T="i64"), scale)


def variance(epsilon: float | None) -> float:
    """Return ``2q / (1 - q)^2`` with ``q = exp(-epsilon / 2)``: that of the noise in one count.

    >>> round(variance(1.0), 4), variance(None)
    (7.8354, 0.0)
    """
    if epsilon is None:
        return 0.0
    return 2 * exp(-epsilon / SENSITIVITY) / expm1(-epsilon / SENSITIVITY) ** 2


def expected_shortfall(epsilons: Iterable[float | None], terms: int) -> float:
    """Return ``E max(-Z, 0)``, where Z sums ``terms`` noise terms for each site.

    Z is a symmetric integer, so with f its characteristic function at ``2 arctan(u)`` this is the
    integral of ``(1 - f) / (2 pi u^2)`` over u > 0. On a logarithmic grid the trapezoid rule is
    exact to rounding, at a cost that no epsilon changes.

    >>> round(expected_shortfall([1.0], 2), 6)
    1.468054
    """
    step = 0.1
    u = np.exp(step * np.arange(-700, 400))
    versine = 2 * u**2 / (1 + u**2)
    log_f = np.zeros_like(u)
    for spread, sites in sorted(Counter(map(variance, epsilons)).items()):
        log_f -= terms * sites * np.log1p(spread * versine)
    return float(np.sum(np.abs(np.expm1(log_f)) / u) * step / (2 * pi))
