"""Conditioning by the generalised Bayes rule."""

from typing import Any, ClassVar, Self

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._arrays.rows import row_sums
from plausibly._inputs.numbers import require
from plausibly.credal.base import CredalSet
from plausibly.credal.batch import broadcast_rows, by_rows
from plausibly.credal.outcomes import as_event
from plausibly.credal.vectors import copied, row_dot

_ROUNDING = 1e-14
"""A mass this small may be all that rounding has left of ``1 - sum``, so it is not divided by."""


def as_condition(prior: CredalSet, event: Any, least: float) -> Array:
    """Return the mask of an event, refusing one whose upper probability is at most ``least``."""
    mask = as_event(event, prior.outcomes)
    upper = prior.upper(mask)
    remedy = "Condition only on events that some distribution of the set deems possible."
    require(upper > least, upper, "the event's upper probability", remedy)
    return mask


class Conditional(CredalSet):
    """The exact result of `CredalSet.condition`, which is seldom of its prior's kind. On the CPU.

    The upper expectation of f is the root m of ``upper_expectation((f - m) * event) = 0`` under
    the prior. Dinkelbach's iteration finds it in a few steps, at any number of outcomes.

    Examples
    --------
    >>> prior = plausibly.credal.Contamination([0.5, 0.25, 0.25], 0.2)
    >>> print(prior.condition([0, 1]).upper(0).round(3))
    0.75
    """

    _batched: ClassVar = {"event": 1, "prior": 0}

    def __init__(self, prior: CredalSet, event: Any) -> None:
        prior = prior._coherent()
        mask = as_condition(prior, event, 100 * _ROUNDING)
        arrays = [(array, array.ndim - len(prior.shape)) for array in prior._arrays()]
        *parts, self.event = broadcast_rows(*arrays, (copied(mask), 1))
        self.prior, self.outcomes = prior._with(parts), prior.outcomes

    def __repr__(self) -> str:
        return f"Conditional({self.prior!r})"

    def _arrays(self) -> list[Array]:
        return [*self.prior._arrays(), self.event]

    def _with(self, arrays: list[Array]) -> Self:
        prior = self.prior._with(arrays[:-1])
        return self._of(prior=prior, event=arrays[-1], outcomes=self.outcomes)

    def _row_cells(self) -> int:
        return self.prior._row_cells()

    def _maximizer(self, f: Array) -> Array:
        return by_rows(_best_posterior, self.prior, self.event, f, cpu=True)

    def _generators(self) -> list[np.ndarray]:
        groups = []
        for points, event in zip(self.prior._generators(), self.event, strict=True):
            joint = points[points @ event > _ROUNDING] * event
            groups.append(joint / row_sums(joint)[:, None])
        return groups


def _best_posterior(prior: CredalSet, event: np.ndarray, f: np.ndarray) -> np.ndarray:
    # Centring keeps a large offset in f from drowning the differences that steer the search.
    f = f - np.where(event, f, -np.inf).max(axis=1, keepdims=True)
    best, value = np.zeros(f.shape), np.full(len(f), -np.inf)
    active, direction = np.arange(len(f)), 1.0 * event
    while len(active):
        joint = prior[active]._maximizer(direction) * event[active]
        mass = row_sums(joint)
        posterior = joint / np.maximum(mass, _ROUNDING)[:, None]
        mean = row_dot(posterior, f[active])
        better = (mass > _ROUNDING) & (mean > value[active])
        active = active[better]
        best[active], value[active] = posterior[better], mean[better]
        direction = (f[active] - value[active, None]) * event[active]
    return best
