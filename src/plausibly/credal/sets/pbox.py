"""Probability boxes on ordered outcomes."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.rows import row_sums, running_max, sort_rows
from plausibly._inputs.numbers import require
from plausibly.credal.basics.batch import broadcast_rows, by_rows
from plausibly.credal.basics.last_axis import envelope, increments, round_down, round_up, shifted
from plausibly.credal.basics.named_outcomes import Names, aligned, as_outcomes, require_outcome_axis
from plausibly.credal.basics.validation import as_probabilities
from plausibly.credal.sets.belief import RandomSet
from plausibly.credal.sets.credal_set import CredalSet
from plausibly.credal.sets.formulas import Formulas


class PBox(RandomSet):
    """The distributions with ``lower_cdf[y] <= P(Y <= y) <= upper_cdf[y]``.

    The outcomes are ordered as they stand along the last axis. Expectations and regions take
    time proportional to the square of their number.

    Examples
    --------
    >>> rating = PBox([0.0, 0.5, 1.0], [0.25, 0.75, 1.0], outcomes=[1, 2, 3])
    >>> print(rating.lower_expectation([1, 2, 3]), rating.upper_expectation([1, 2, 3]))
    2.0 2.5
    """

    _batched: ClassVar = {"lower_cdf": 1, "upper_cdf": 1}

    def __init__(
        self, lower_cdf: ArrayLike, upper_cdf: ArrayLike, *, outcomes: Names = None
    ) -> None:
        lower_cdf, upper_cdf = aligned(outcomes, lower_cdf=lower_cdf, upper_cdf=upper_cdf)
        low, slack = _as_cdf(lower_cdf, "lower_cdf", None)
        high, _ = _as_cdf(upper_cdf, "upper_cdf", low.shape[-1])
        low, high = broadcast_rows((low, 1), (high, 1))
        remedy = "The set is empty: lower_cdf must not exceed upper_cdf."
        require(low <= high + slack, low - high, "lower_cdf - upper_cdf", remedy)
        self.lower_cdf, self.upper_cdf = namespace(low).minimum(low, high), high
        self.outcomes = as_outcomes(outcomes, low.shape[-1])

    def _row_cells(self) -> int:
        return 2 * len(self.outcomes) ** 2

    def _focal(self) -> tuple[Array, Array]:
        """Cut the box horizontally: each slice spans an interval of outcomes."""
        low, high = self.lower_cdf, self.upper_cdf
        levels = sort_rows(namespace(low).concat([low, high], axis=-1))
        cuts = levels[:, :, None]
        return increments(levels), (high[:, None] >= cuts) & (shifted(low, -1)[:, None] < cuts)

    def _lower(self, event: Array) -> Array:
        """A run of outcomes from a to b adds ``lower_cdf[b] - upper_cdf[a - 1]``, if positive."""
        xp = namespace(event)
        ends = event & ~xp.flip(shifted(xp.flip(event, axis=-1)), axis=-1)
        runs = self.lower_cdf - running_max(self.upper_cdf * ~event)
        return row_sums(runs.clip(min=0) * ends)

    def _upper(self, event: Array) -> Array:
        return 1 - self._lower(~event)

    def _upper_bounds(self) -> Array:
        return self.upper_cdf - shifted(self.lower_cdf)

    def _lower_bounds(self) -> Array:
        return (self.lower_cdf - shifted(self.upper_cdf)).clip(min=0)

    def _includes(self, other: Formulas, tolerance: float) -> np.ndarray:
        forwards = np.broadcast_to(np.arange(len(self.outcomes)), self.lower_cdf.shape)
        below, above = other._upper_chain(forwards), other._upper_chain(forwards[:, ::-1])[:, ::-1]
        excess = np.maximum(below - self.upper_cdf, above - 1 + shifted(self.lower_cdf))
        return excess.max(axis=1) <= tolerance

    def _region(self, level: float) -> np.ndarray:
        if len(self.outcomes) <= 12:
            return super()._region(level)
        rows = zip(self.lower_cdf, shifted(self.upper_cdf), strict=True)
        regions = [_region(*row, level) for row in rows]
        return np.array(regions, bool).reshape(self.lower_cdf.shape)

    def _mmi(self) -> Array:
        # The event of every other outcome splits each focal interval that can be split.
        return self._mmi_bound()

    def _between(self, low: Array, high: Array) -> "PBox":
        return self._with(_ending_at_one(low), high)

    def _coarsen(self, step: float) -> "PBox":
        return self._between(round_down(self.lower_cdf, step), round_up(self.upper_cdf, step))

    def _contaminate(self, epsilon: float) -> "PBox":
        high = self.upper_cdf + epsilon * (1 - self.upper_cdf)
        return self._between((1 - epsilon) * self.lower_cdf, running_max(high))

    def _union(self, other: CredalSet) -> CredalSet:
        if not isinstance(other, PBox):
            return super()._union(other)
        bounds = self.lower_cdf, self.upper_cdf, other.lower_cdf, other.upper_cdf
        return self._between(*by_rows(envelope, *bounds))


def _ending_at_one(cdf: Array) -> Array:
    xp = namespace(cdf)
    return xp.concat([cdf[..., :-1], xp.ones_like(cdf[..., :1])], axis=-1)


def _as_cdf(values: ArrayLike, name: str, count: int | None) -> tuple[Array, float]:
    cdf, slack = as_probabilities(values, name)
    steps = increments(require_outcome_axis(cdf, name, count))
    require(steps >= -slack, steps, f"the steps of {name}", "It must not decrease.")
    require(cdf[..., -1] >= 1 - slack, cdf[..., -1], f"the end of {name}", "It must end at 1.")
    return _ending_at_one(running_max(cdf)), slack


def _region(through: np.ndarray, before: np.ndarray, level: float) -> np.ndarray:
    """Find the smallest event by dynamic programming over its size.

    A run of outcomes from a to b adds ``through[b] - before[a]`` to the lower probability.
    ``ended[k][y]`` is the most that k outcomes ending with y can give, and ``opened[k][y]`` the
    same with the last run's ``through`` still to be added.
    """
    count = len(through)
    opened, ended = [-before], [through - before]
    while ended[-1].max() < level and len(ended) < count:
        fresh = shifted(running_max(ended[-1]), -np.inf) - before
        opened.append(np.maximum(shifted(opened[-1], -np.inf), fresh))
        ended.append(opened[-1] + through)
    event = np.zeros(count, bool)
    last = int(ended[-1].argmax())
    for size in range(len(ended) - 1, 0, -1):
        event[last] = True
        continues = opened[size][last] == opened[size - 1][last - 1]
        last = last - 1 if continues else int(ended[size - 1][:last].argmax())
    event[last] = True
    return event
