"""Convex programs over any credal set, by generating only the extreme points that matter.

The program is solved over the hull of the points so far. The set then supplies its best point for
the gradient there, and if that is no better, the solution is optimal over the whole set.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from plausibly.credal.basics.batch import SetBatch
from plausibly.credal.basics.last_axis import for_kernel
from plausibly.credal.solvers.programs import least_norm


class _Step(NamedTuple):
    """The best mixture of some points, and the gain along the gradient that counts as none."""

    weights: np.ndarray
    value: float
    gradient: np.ndarray
    tolerance: float


def _ascend(
    sets: SetBatch, start: np.ndarray, solve: Callable[[int, np.ndarray], _Step]
) -> np.ndarray:
    """Return the maximum of a concave function over each row's set."""
    points = list(sets._maximizer(start)[:, None])
    values = np.full(len(points), -np.inf)
    active = list(range(len(points)))
    while active:
        steps = [solve(row, points[row]) for row in active]
        proposals = sets[active]._maximizer(np.array([step.gradient for step in steps]))
        unfinished = []
        for row, step, proposal in zip(active, steps, proposals, strict=True):
            gain = step.gradient @ (proposal - step.weights @ points[row])
            if gain > step.tolerance and np.abs(points[row] - proposal).max(axis=1).min() > 1e-14:
                # Unused points go only after real progress, so that rounding cannot cause a cycle.
                kept = points[row][step.weights > 0] if step.value > values[row] else points[row]
                points[row] = np.vstack([kept, proposal])
                unfinished.append(row)
            values[row] = max(values[row], step.value)
        active = unfinished
    return values


def nearest_members(sets: SetBatch, targets: np.ndarray, precision: float) -> np.ndarray:
    """Return the distribution in each row's set that is nearest to the row's target."""
    nearest = np.empty(targets.shape)

    def solve(row: int, points: np.ndarray) -> _Step:
        weights, residual = least_norm(points - targets[row])
        nearest[row] = weights @ points
        distance = float(np.linalg.norm(residual))
        return _Step(weights, -distance, -residual, precision * distance if distance > 1e-13 else 1)

    _ascend(sets, targets, solve)
    return nearest


def least_violation(sets: SetBatch, constraints: np.ndarray) -> np.ndarray:
    """Return how near a distribution in each row's set comes to ``constraints[row] @ p <= 0``."""
    slack = np.eye(constraints.shape[1])

    def solve(row: int, points: np.ndarray) -> _Step:
        weights, excess = least_norm(points @ constraints[row].T, slack)
        distance = float(np.linalg.norm(excess))
        tolerance = 1e-14 * distance if distance > 1e-13 else 1
        return _Step(weights, -distance, -excess @ constraints[row], tolerance)

    return -_ascend(sets, -constraints.sum(axis=1), solve)


def greatest_entropy(sets: SetBatch) -> np.ndarray:
    """Return the upper entropy in bits, to a duality gap of 1e-8."""
    from plausibly.credal.solvers.hull_kernels import entropy_maximizers

    def solve(row: int, points: np.ndarray) -> _Step:
        weights, value = entropy_maximizers(for_kernel(points[None]))
        return _Step(weights[0], value[0], -np.log2(weights[0] @ points + 1e-300), 5e-9)

    return _ascend(sets, np.zeros((len(sets), len(sets.outcomes))), solve)
