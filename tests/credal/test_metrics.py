from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import linprog, minimize
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance, wasserstein_distance_nd

from plausibly import credal
from tests.credal.cases import (
    KINDS,
    Case,
    contamination,
    counts,
    distributions,
    events,
    every_kind,
    generators,
    hull,
    intervals,
    possibility,
)

NAMES = ["kantorovich", "dudley", "kernel"]


def gaussian(x, y):
    return np.exp(-cdist(x, y, "sqeuclidean") / 2)


def family(name, points):
    if name == "kernel":
        return credal.Kernel(points, bandwidth=1.0)
    others = {"total_variation": name, "finite": np.sin(points.T)}
    kinds = {"kantorovich": credal.Kantorovich, "dudley": credal.Dudley}
    return others[name] if name in others else kinds[name](points)


def greatest(name, points, signed, ordered):
    """Maximise ``signed @ f`` over the family's functions with ``ordered @ f >= 0``."""
    count = len(points)
    if name == "kernel":
        root = np.linalg.cholesky(gaussian(points, points))
        rows = ordered @ root
        # Projecting onto the cone of ordered functions leaves a vector whose norm is the maximum.
        result = minimize(
            lambda z: ((z - signed @ root) ** 2).sum(),
            np.zeros(count),
            jac=lambda z: 2 * (z - signed @ root),
            constraints={"type": "ineq", "fun": lambda z: rows @ z, "jac": lambda z: rows},
            options={"ftol": 1e-15},
        )
        return np.linalg.norm(result.x)
    eye, distances = np.eye(count), cdist(points, points)
    rows = [[*(eye[i] - eye[j]), 0, -distances[i, j]] for i, j in permutations(range(count), 2)]
    rows += [[*(sign * unit), -1, 0] for unit in eye for sign in (1, -1)]
    rows += [[*-row, 0, 0] for row in ordered] + [[*np.zeros(count), name == "dudley", 1]]
    limits = np.eye(len(rows))[-1]
    return -linprog([*-signed, 0, 0], rows, limits, bounds=(-100, 100)).fun


def by_all_orders(name, points, first, second):
    best, eye = 0, np.eye(len(points))
    for order in map(list, permutations(range(len(points)))):
        chain = np.cumsum(eye[order], axis=0)
        signed = np.diff(first(chain) - second(chain), prepend=0) @ eye[order]
        ordered = eye[order[:-1]] - eye[order[1:]]
        best = max(best, *[greatest(name, points, sign * signed, ordered) for sign in (1, -1)])
    return best


@every_kind
@given(generators, counts)
@settings(max_examples=15)
def test_total_variation_and_finite_families(kind, rng, count):
    p = distributions(rng, count)
    first, masks = kind(rng, count), events(count)
    f = rng.integers(-3, 4, (3, count)) * 1.0
    for second in rng.choice([kind, *KINDS])(rng, count), Case(p, p[None]):
        expected = np.abs(first.lower(masks) - second.lower(masks)).max()
        assert credal.iipm(first.set, second.set) == pytest.approx(expected, abs=1e-9)
        assert credal.iipm(second.set, first.set) == pytest.approx(expected, abs=1e-9)
    expected = max(abs(first.choquet(g) - second.choquet(g)) for g in f)
    assert credal.iipm(first.set, p, functions=f) == pytest.approx(expected, abs=1e-9)
    expected = max(-first.choquet(-g) - first.choquet(g) for g in f)
    assert credal.mmi(first.set, functions=f) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("kinds", "count", "dimensions"),
    [
        ((hull, intervals), 4, 2),
        ((possibility, hull), 3, 1),
        ((contamination, contamination), 3, 2),
        ((contamination, contamination), 3, 1),
    ],
)
@given(generators)
@settings(max_examples=3)
def test_families_on_points_against_all_orders(name, kinds, count, dimensions, rng):
    points = 2 * rng.normal(size=(count, dimensions))
    (first, second), functions = [kind(rng, count) for kind in kinds], family(name, points)
    expected = by_all_orders(name, points, first.lower, second.lower)
    found = credal.iipm(first.set, second.set, functions=functions)
    assert found == pytest.approx(expected, abs=1e-7)
    expected = by_all_orders(name, points, first.upper, first.lower)
    assert credal.mmi(first.set, functions=functions) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_one_outcome_and_coinciding_points(name):
    assert credal.iipm(credal.Possibility([1]), [1], functions=name) == 0
    assert credal.mmi(credal.Possibility([1]), functions=name) == 0
    functions, s = family(name, np.zeros((2, 2))), credal.Possibility([1, 1])
    assert credal.mmi(s, functions=functions) == 0
    assert credal.iipm([1, 0], [0, 1], functions=functions) == 0


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_precise_inputs_give_the_usual_distances(rng, scale):
    ot = pytest.importorskip("ot")
    p, q = rng.dirichlet(np.ones(30), 2)
    line, plane = rng.normal(size=30), rng.normal(size=(30, 2))
    assert credal.iipm(p, q) == pytest.approx(np.abs(p - q).sum() / 2)
    found = credal.iipm(p, q, functions=credal.Kantorovich(scale * line))
    assert found / scale == pytest.approx(wasserstein_distance(line, line, p, q))
    distances = cdist(plane, plane)
    for functions in (
        credal.Kantorovich(scale * plane),
        credal.Kantorovich(distances=scale * distances),
    ):
        assert credal.iipm(p, q, functions=functions) / scale == pytest.approx(
            ot.emd2(p, q, distances)
        )
    mmd = np.sqrt((p - q) @ gaussian(plane, plane) @ (p - q))
    found = credal.iipm(p, q, functions=credal.Kernel(scale * plane, bandwidth=scale))
    assert found == pytest.approx(mmd)


def test_distances_from_samples(rng):
    x, y = rng.normal(size=(25, 2)), rng.normal(1, size=(18, 2))
    found = credal.iipm_from_samples(x, y, epsilon=0.2)
    assert found == pytest.approx(0.8 * wasserstein_distance_nd(x, y))

    x, y, (e, d), grid = x[:, 0], y[:, 0], (0.3, 0.1), np.linspace(-6, 6, 25)
    weights = np.append(np.full(25, (1 - e) / 25), e - d)
    moved = [wasserstein_distance(np.append(x, point), y, weights) for point in [*grid, *x, *y]]
    for ends in [-6, 6], grid:
        found = credal.iipm_from_samples(x, y, epsilon=(e, d), domain=ends)
        assert found == pytest.approx((1 - d) * max(moved))

    signed = np.append(weights, np.full(18, (d - 1) / 18))
    pools = [np.concatenate([x, [point], y])[:, None] for point in [*grid, *x, *y]]
    expected = max(np.sqrt(signed @ gaussian(pool, pool) @ signed) for pool in pools)
    options = {"functions": "kernel", "domain": grid, "bandwidth": 1}
    assert credal.iipm_from_samples(y, x, epsilon=(d, e), **options) == pytest.approx(expected)


@pytest.mark.parametrize("name", NAMES)
def test_batches_of_contaminations(rng, name):
    s, t = credal.Contamination(distributions(rng, 2, 4, 12), rng.random((2, 4)))
    expected = [credal.iipm(*pair, functions=name) for pair in zip(s, t, strict=True)]
    assert credal.iipm(s, t, functions=name) == pytest.approx(expected)


def test_kernel_distance_between_large_samples(rng):
    x, y = rng.normal(size=(2, 1100, 1))
    square = gaussian(x, x).mean() + gaussian(y, y).mean() - 2 * gaussian(x, y).mean()
    found = credal.iipm_from_samples(x, y, functions="kernel", bandwidth=1)
    assert found == pytest.approx(np.sqrt(square))


every_family = pytest.mark.parametrize("name", ["total_variation", "finite", *NAMES])


@every_family
@given(generators)
@settings(max_examples=6)
def test_metric_axioms(name, rng):
    functions = family(name, 2 * rng.normal(size=(3, 2)))
    a, b, c = (rng.choice(KINDS)(rng, 3) for _ in range(3))

    def distance(first, second):
        return credal.iipm(first.set, second.set, functions=functions)

    assert distance(a, a) == pytest.approx(0, abs=1e-9)
    assert distance(a, b) == pytest.approx(distance(b, a), abs=1e-9)
    assert 0 <= distance(a, c) <= distance(a, b) + distance(b, c) + 1e-9
    if name != "finite" and not np.allclose(a.lower(events(3)), b.lower(events(3))):
        assert distance(a, b) > 1e-6


@every_family
@given(generators)
@settings(max_examples=6)
def test_imprecision_axioms(name, rng):
    functions = family(name, 2 * rng.normal(size=(3, 2)))
    s, other = (rng.choice(KINDS)(rng, 3).set for _ in range(2))

    def mmi(s):
        return credal.mmi(s, functions=functions)

    ignorance, p = mmi(credal.Possibility([1, 1, 1])), distributions(rng, 3)
    assert 0 <= mmi(s) <= mmi(s.union(other)) + 1e-9 <= ignorance + 2e-9
    # Moving every lower probability by t moves each of the two integrals by t times f's range.
    assert abs(mmi(s) - mmi(other)) <= 2 * ignorance * credal.iipm(s, other) + 1e-9
    assert abs(mmi(s) - mmi(s.contaminate(1e-6))) <= 1e-5 * ignorance
    for precise in p, credal.Hull([p, p]), credal.ProbabilityIntervals(p, p):
        assert mmi(precise) == pytest.approx(0, abs=1e-9)
