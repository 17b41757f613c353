"""Conditioning by the generalised Bayes rule."""

from typing import ClassVar, Self

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._arrays.rows import row_sums
from plausibly.credal.basics.batch import by_rows
from plausibly.credal.basics.last_axis import row_dot
from plausibly.credal.sets.formulas import Formulas

ROUNDING = 1e-14
"""A mass this small may be all that rounding has left of ``1 - sum``, so it is not divided by."""


class ConditionalFormulas(Formulas):
    """The formulas of `Conditional`."""

    _batched: ClassVar = {"event": 1, "prior": 0}
    prior: Formulas
    event: Array

    def _arrays(self) -> list[Array]:
        return [*self.prior._arrays(), self.event]

    def _with(self, *arrays: Array) -> Self:
        prior = self.prior._with(*arrays[:-1])
        return self._of(prior=prior, event=arrays[-1], outcomes=self.outcomes)

    def _row_cells(self) -> int:
        return self.prior._row_cells()

    def _maximizer(self, f: Array) -> Array:
        return by_rows(_best_posterior, self.prior, self.event, f, cpu=True)

    def _generators(self) -> list[np.ndarray]:
        groups = []
        for points, event in zip(self.prior._generators(), self.event, strict=True):
            joint = points[points @ event > ROUNDING] * event
            groups.append(joint / row_sums(joint)[:, None])
        return groups


def _best_posterior(prior: Formulas, event: np.ndarray, f: np.ndarray) -> np.ndarray:
    # Centring keeps a large offset in f from drowning the differences that steer the search.
    f = f - np.where(event, f, -np.inf).max(axis=1, keepdims=True)
    best, value = np.zeros(f.shape), np.full(len(f), -np.inf)
    active, direction = np.arange(len(f)), 1.0 * event
    while len(active):
        joint = prior[active]._maximizer(direction) * event[active]
        mass = row_sums(joint)
        posterior = joint / np.maximum(mass, ROUNDING)[:, None]
        mean = row_dot(posterior, f[active])
        better = (mass > ROUNDING) & (mean > value[active])
        active = active[better]
        best[active], value[active] = posterior[better], mean[better]
        direction = (f[active] - value[active, None]) * event[active]
    return best
