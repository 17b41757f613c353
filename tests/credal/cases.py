"""Small credal sets of every kind, each with its extreme points found from the definition.

The numbers lie on coarse grids, so that ties, zeros and degenerate vertices are the rule.
"""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.optimize import linprog

from plausibly import credal


class Case(NamedTuple):
    set: credal.CredalSet
    points: np.ndarray

    @property
    def count(self):
        return self.points.shape[1]

    def lower(self, events):
        return (events @ self.points.T).min(axis=-1)

    def upper(self, events):
        return (events @ self.points.T).max(axis=-1)

    def choquet(self, f):
        """Integrate the lower probability of the level sets."""
        levels = np.unique(f)
        return levels[0] + np.diff(levels) @ self.lower(f >= levels[1:, None])


def events(count):
    return np.array([bits[::-1] for bits in product([False, True], repeat=count)])


def entropy(p):
    return -(p * np.log2(np.where(p > 0, p, 1))).sum(axis=-1)


def corners(matrix, bounds):
    """Solve every choice of tight constraints among ``matrix @ p >= bounds`` and ``p >= 0``."""
    count = matrix.shape[1]
    matrix, bounds = np.vstack([matrix, np.eye(count)]), np.append(bounds, np.zeros(count))
    chosen = np.array(list(combinations(range(len(matrix)), count - 1)), int)
    systems = np.concatenate([matrix[chosen], np.ones((len(chosen), 1, count))], axis=1)
    sides = np.column_stack([bounds[chosen], np.ones(len(chosen))])
    regular = np.abs(np.linalg.det(systems)) > 1e-9
    points = np.linalg.solve(systems[regular], sides[regular, :, None])[..., 0]
    points = np.where(np.abs(points) < 1e-13, 0, points)
    return points[(points @ matrix.T >= bounds - 1e-12).all(axis=1)]


def in_hull(points, p):
    system = np.vstack([points.T, np.ones(len(points))])
    return linprog(np.zeros(len(points)), A_eq=system, b_eq=np.append(p, 1)).status == 0


def distributions(rng, *shape):
    weights = rng.integers(0, rng.choice([2, 4, 30]), shape) * 1.0
    weights[..., rng.integers(shape[-1])] += weights.sum(axis=-1) == 0
    return weights / weights.sum(axis=-1, keepdims=True)


def possibility(rng, count):
    contour = distributions(rng, count)
    contour /= contour.max()
    masks = events(count)[1:]
    return Case(credal.Possibility(contour), corners(-1.0 * masks, -(masks * contour).max(axis=1)))


def hull(rng, count):
    members = distributions(rng, rng.integers(1, 6), count)
    return Case(credal.Hull(members), members)


def intervals(rng, count):
    center = distributions(rng, count)
    low, high = np.clip(center + rng.integers(0, 4, (2, count)) * [[-0.1], [0.1]], 0, 1)
    points = corners(np.vstack([np.eye(count), -np.eye(count)]), np.append(low, -high))
    return Case(credal.ProbabilityIntervals(low, high), points)


def contamination(rng, count):
    center, epsilon = distributions(rng, count), rng.choice([0, 0.1, 0.25, 0.6, 1])
    points = (1 - epsilon) * center + epsilon * np.eye(count)
    return Case(credal.Contamination(center, epsilon), points)


def belief(rng, count):
    sets = events(count)[rng.integers(1, 2**count, rng.integers(1, 5))]
    masses = distributions(rng, len(sets))
    choices = product(*[np.flatnonzero(focal) for focal in sets])
    points = [np.bincount(choice, masses, count) for choice in choices]
    return Case(credal.Belief(sets, masses), np.array(points))


def pbox(rng, count):
    cdfs = distributions(rng, 2, count).cumsum(axis=1)
    low, high, sums = cdfs.min(axis=0), cdfs.max(axis=0), np.tri(count)
    return Case(credal.PBox(low, high), corners(np.vstack([sums, -sums]), np.append(low, -high)))


def capacity(rng, count):
    """A lower envelope, which from four outcomes on is seldom 2-monotone."""
    values = hull(rng, count).lower(events(count))
    return Case(credal.Capacity(values), corners(1.0 * events(count)[1:], values[1:]))


def posteriors(points, event):
    joint = (points * event)[points @ event > 1e-12]
    return joint / joint.sum(axis=1, keepdims=True)


def conditional(rng, count):
    prior = rng.choice([possibility, intervals, belief])(rng, count)
    event = rng.random(count) < 0.7
    event[prior.points[0].argmax()] = True
    return Case(prior.set.condition(event), posteriors(prior.points, event))


KINDS = [possibility, hull, intervals, contamination, belief, pbox, capacity, conditional]
every_kind = pytest.mark.parametrize("kind", KINDS)
generators = st.integers(0, 2**32).map(np.random.default_rng)
counts = st.sampled_from([4, 3, 4, 2, 1])


def batch(kind, rng, shape, count, convert=np.asarray):
    """Return a batch of sets in general position, built from converted arrays."""
    members = rng.dirichlet(np.ones(count), (*shape, 3))
    first, cdfs = members[..., 0, :], members.cumsum(axis=-1)
    if kind is possibility:
        return credal.Possibility(convert(first / first.max(axis=-1, keepdims=True)))
    if kind is hull:
        return credal.Hull(convert(members), member_axis=-2)
    if kind is intervals:
        return credal.ProbabilityIntervals(convert(members.min(-2)), convert(members.max(-2)))
    if kind is contamination:
        return credal.Contamination(convert(first), convert(rng.random(shape) / 2))
    if kind is belief:
        return credal.Belief(np.tri(count, dtype=bool)[:, rng.permutation(count)], convert(first))
    if kind is pbox:
        return credal.PBox(convert(cdfs.min(-2)), convert(cdfs.max(-2)))
    if kind is capacity:
        return credal.Capacity(convert((members @ events(count).T).min(axis=-2) ** 2))
    return batch(intervals, rng, shape, count, convert).condition(range(1, count))
