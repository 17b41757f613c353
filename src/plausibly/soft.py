"""Differentiable stand-ins for p-values, set size and imprecision, and a loss over domains.

They are for training, and guarantee nothing. Calibrate afresh on rows that training never saw.
"""

import numpy as np

from plausibly._arrays.chunks import map_batch, map_rows
from plausibly._arrays.libraries import Array, home_of, namespace
from plausibly._inputs.numbers import as_floats, check_alpha, numbers_beside, require
from plausibly._inputs.parameters import check_positive
from plausibly.credal.basics.last_axis import constant
from plausibly.credal.basics.named_outcomes import require_outcome_axis
from plausibly.prediction import consonance

__all__ = ["cvar", "mmi_pi", "mmi_tv", "p_values", "set_size"]


def _step(x: Array, temperature: float) -> Array:
    """Return the logistic function of ``x / temperature``, in a form that cannot overflow."""
    if isinstance(temperature, int | float):  # A tensor may be learnt, or traced.
        check_positive(temperature, "temperature")
    return (1 + namespace(x).tanh(x / (2 * temperature))) / 2


def p_values(calibration_scores: Array, scores: Array, *, temperature: float) -> Array:
    """Return ``(1 + sum of sigmoid((s_i - s) / temperature)) / (n + 1)`` for each score s.

    As the temperature falls, this tends to the conformal p-value, with ties counting a half.
    Every score meets every calibration score, so use it on mini-batches.

    >>> p_values(np.arange(9.0), np.array([6.5]), temperature=0.01)
    array([0.3])
    """
    home = home_of(scores, calibration_scores)
    known = home.put(as_floats(calibration_scores, "calibration_scores")).reshape(-1)
    scores = home.put(as_floats(scores, "scores"))

    def count(column: Array) -> Array:
        return namespace(column).sum(_step(known - column, temperature), axis=1)

    counts = map_rows(count, scores.reshape(-1, 1), row_cells=known.shape[0])
    return (1 + counts.reshape(scores.shape)) / (known.shape[0] + 1)


def set_size(p_values: Array, alpha: float, *, temperature: float) -> Array:
    """Return the sum over classes of ``sigmoid((p - alpha) / temperature)``.

    >>> set_size(np.array([[0.8, 0.3, 0.01]]), 0.1, temperature=0.001)
    array([2.])
    """
    members = _step(as_floats(p_values, "p_values") - check_alpha(alpha), temperature)
    return namespace(members).sum(members, axis=-1)


def mmi_tv(p_values: Array) -> Array:
    """Return each row's second largest p-value, as `ClassPrediction.mmi_tv` does."""
    return map_batch(consonance.two_largest, as_floats(p_values, "p_values"))[1]


def mmi_pi(p_values: Array) -> Array:
    """Return `ClassPrediction.mmi_pi` of raw p-values. Total ignorance makes it 0 too."""
    return map_batch(consonance.mmi_pi, as_floats(p_values, "p_values"))


def cvar(risks: Array, level: float | Array) -> Array:
    """Return the largest average of D risks with weights of at most ``1 / ((1 - level) D)``.

    This conditional value at risk is their mean at level 0 and the worst at level 1. The domains
    are the last axis, and levels broadcast against the others. A network that takes the level as
    an input, and is trained on this loss at random levels, learns every level at once.

    >>> cvar(np.array([1.0, 2.0, 6.0]), np.array([0, 0.5, 1])).round(3)
    array([3.   , 4.667, 6.   ])
    """
    risks = require_outcome_axis(as_floats(risks, "risks"), "risks")
    levels = constant(numbers_beside(level, "level", risks), risks)
    require((levels >= 0) & (levels <= 1), levels, "level", "It must be from 0 to 1.")
    xp, count = namespace(risks), risks.shape[-1]
    averaged = ((1 - levels[..., None]) * count).clip(min=1)
    weights = (averaged - constant(np.arange(count), risks)).clip(0, 1) / averaged
    return xp.sum(weights * -xp.sort(-risks, axis=-1), axis=-1)
