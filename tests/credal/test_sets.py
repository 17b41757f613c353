"""Every kind of set against the extreme points that its definition gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal

from plausibly import InputError, credal
from tests.credal.cases import (
    KINDS,
    corners,
    counts,
    distributions,
    events,
    every_kind,
    generators,
    hull,
    in_hull,
    pbox,
    posteriors,
)

few = settings(max_examples=10)


def same_points(ours, theirs):
    distances = np.abs(ours[:, None] - theirs).max(axis=2)
    return distances.min(axis=0).max() < 1e-9 and distances.min(axis=1).max() < 1e-9


@every_kind
@given(generators, counts)
@few
def test_events_and_expectations(kind, rng, count):
    case, masks = kind(rng, count), events(count)
    f = rng.integers(-3, 4, (3, count)) * 1.0
    assert_allclose(case.set.lower(masks), case.lower(masks), atol=1e-9)
    assert_allclose(case.set.upper(masks), case.upper(masks), atol=1e-9)
    assert_allclose(case.set.lower_expectation(f), case.lower(f), atol=1e-9)
    assert_allclose(case.set.upper_expectation(f), case.upper(f), atol=1e-9)
    assert_allclose(case.set.lower_bounds, case.points.min(axis=0), atol=1e-9)
    assert_allclose(case.set.upper_bounds, case.points.max(axis=0), atol=1e-9)
    assert_allclose(credal.choquet(f, case.set), [case.choquet(g) for g in f], atol=1e-9)
    upper = credal.choquet(f[0], case.set, upper=True)
    assert upper == pytest.approx(-case.choquet(-f[0]), abs=1e-9)


@every_kind
@given(generators, counts)
@settings(max_examples=8)
def test_extreme_points(kind, rng, count):
    case = kind(rng, count)
    points = np.unique(case.points.round(12) + 0.0, axis=0)
    extreme = [not in_hull(np.delete(points, i, 0), p) for i, p in enumerate(points[1:], 1)]
    first = len(points) == 1 or not in_hull(points[1:], points[0])
    expected, found = points[[first, *extreme]], case.set.extreme_points()
    assert len(found) == len(expected)
    assert same_points(found, expected)


@every_kind
@given(generators, counts)
@few
def test_membership(kind, rng, count):
    case = kind(rng, count)
    assert case.set.contains(case.points).all()
    candidates = (distributions(rng, 3, count) + 3 * case.points.mean(axis=0)) / 4
    assert_array_equal(case.set.contains(candidates), [in_hull(case.points, p) for p in candidates])


@every_kind
@given(generators, counts)
@few
def test_inclusion(kind, rng, count):
    outer, inner = kind(rng, count), rng.choice(KINDS)(rng, count)
    assert outer.set.includes(outer.set)
    assert outer.set.includes(inner.set) == all(in_hull(outer.points, p) for p in inner.points)


@every_kind
@given(generators, counts)
@few
def test_regions(kind, rng, count):
    case, masks = kind(rng, count), events(count)
    for alpha in 1 - 0.9, 0.25, 0.5, 0.8:
        plausible = case.points.max(axis=0) > alpha + 1e-9
        assert_array_equal(case.set.plausible_outcomes(alpha), plausible)
        region, sizes = case.set.highest_density_region(alpha), masks.sum(axis=1)
        assert region.sum() == sizes[case.lower(masks) >= 1 - alpha - 1e-9].min()
        assert case.lower(region) == pytest.approx(case.lower(masks[sizes == region.sum()]).max())


@every_kind
@given(generators, counts)
@few
def test_conditioning(kind, rng, count):
    case, event = kind(rng, count), rng.random(count) < 0.6
    if case.upper(event) < 1e-12:
        with pytest.raises(InputError, match="upper probability"):
            case.set.condition(event)
        return
    f = rng.normal(size=(2, count))
    expected = (f @ posteriors(case.points, event).T).min(axis=1)
    assert_allclose(case.set.condition(event).lower_expectation(f), expected, atol=1e-9)


@every_kind
@given(generators, counts)
@few
def test_conversions(kind, rng, count):
    case, masks = kind(rng, count), events(count)
    f = rng.normal(size=(5, count))
    assert_allclose(case.set.to_capacity().values, case.lower(masks), atol=1e-9)
    assert_allclose(case.set.to_hull().lower_expectation(f), case.lower(f), atol=1e-9)
    assert_allclose(case.set.to_intervals().upper_bounds, case.points.max(axis=0), atol=1e-9)
    assert case.set.to_intervals().includes(case.set)
    if hasattr(case.set, "to_belief"):
        assert_allclose(case.set.to_belief().lower_expectation(f), case.lower(f), atol=1e-9)


def test_the_two_regions_differ_outside_possibility_measures():
    uniform = credal.Hull(np.full((1, 10), 0.1))
    assert not uniform.plausible_outcomes(0.1).any()
    assert uniform.highest_density_region(0.1).sum() == 9
    members = [[0.1, 0.2, 0.6, 0.1], [0.3, 0.2, 0.2, 0.3]]
    assert_array_equal(credal.Hull(members[:1]).highest_density_region(0.2), [0, 1, 1, 0])
    assert_array_equal(credal.Hull(members).highest_density_region(0.2), [1, 0, 1, 1])


def assert_smallest(s, alpha, *, likeliest=True):
    """Compare the region with a search through the table of all events."""
    table, region = s.to_capacity().values, s.highest_density_region(alpha)
    sizes = np.bitwise_count(np.arange(table.shape[-1]))
    for row in range(len(s)):
        size = sizes[table[row] >= 1 - alpha - 1e-12].min()
        assert region[row].sum() == size
        wanted = table[row, sizes == size].max() if likeliest else 1 - alpha
        assert s[row].lower(region[row]) >= wanted - 1e-11


@pytest.mark.parametrize("attempts", [None, ((0, 1), (20, 10**6)), ()])
def test_regions_of_larger_hulls(rng, monkeypatch, attempts):
    if attempts is not None:
        monkeypatch.setattr("plausibly.credal.solvers.hull_region.ATTEMPTS", attempts)
    for members in distributions(rng, 4, 4, 13), rng.dirichlet(np.full(13, 0.3), (4, 4)):
        for alpha in 1e-7, 0.01, 0.25, 0.7:
            assert_smallest(credal.Hull(members, member_axis=1), alpha, likeliest=attempts != ())


def test_regions_of_larger_boxes_and_beliefs(rng):
    cdfs = rng.dirichlet(np.full(14, 0.3), (2, 10)).cumsum(axis=-1)
    cdfs[1] = 0.9 * cdfs[0] + 0.1 * cdfs[1]
    sets = (rng.random((2, 12, 17)) < 0.1) | np.eye(12, 17, dtype=bool)
    for alpha in 0.05, 0.3, 0.8:
        assert_smallest(credal.PBox(cdfs.min(axis=0), cdfs.max(axis=0)), alpha)
        assert_smallest(credal.Belief(sets, distributions(rng, 2, 12)), alpha, likeliest=False)


def test_a_region_that_cannot_be_settled_is_refused(rng, monkeypatch):
    monkeypatch.setattr("plausibly.credal.solvers.hull_region.ATTEMPTS", ())
    monkeypatch.setattr("plausibly.credal.solvers.programs.MOST_BRANCHES", 0)
    with pytest.raises(InputError, match="to_intervals"):
        credal.Hull(rng.dirichlet(np.ones(60), 10)).highest_density_region(0.5)


def test_an_integer_program_that_is_too_large_is_not_begun(monkeypatch):
    monkeypatch.setattr("scipy.optimize.milp", None)
    with pytest.raises(InputError, match="to_intervals"):
        credal.Belief(np.tri(400, dtype=bool), np.full(400, 1 / 400)).highest_density_region(0.5)


def test_large_beliefs_need_no_enumeration(rng):
    contour = np.append(rng.random(39), 1)
    s = credal.Possibility(contour)
    inside = s.to_belief().condition(range(40)).upper_bounds
    assert_allclose(inside, contour)
    assert credal.upper_entropy(s.to_belief()) == pytest.approx(credal.upper_entropy(s), abs=1e-9)
    candidates = contour ** np.array([[1], [4], [30]])
    candidates /= candidates.sum(axis=1, keepdims=True)
    candidates = np.vstack([candidates, np.eye(40)[0]])
    assert_array_equal(s.to_belief().contains(candidates), [True, True, True, False])


@given(generators, counts)
def test_capacities(rng, count):
    masks = events(count)
    values = rng.random(2**count) ** 3 * rng.choice([1, 3])
    values = np.array([values[(masks <= mask).all(axis=1)].max() for mask in masks])
    values = rng.choice([(values - values[0]) / 4, hull(rng, count).lower(masks)])
    values[-1] = 1
    v, index = credal.Capacity(values), np.arange(2**count)
    subsets = (index[:, None] & index) == index
    assert_allclose(subsets @ v.mobius(), values, atol=1e-12)
    assert_allclose(v.conjugate().lower(masks), v.upper(masks))
    excess = values[index[:, None] | index] + values[index[:, None] & index] - values
    assert v.is_two_monotone() == (excess >= values[:, None] - 1e-9).all()
    points = corners(1.0 * masks[1:], values[1:])
    if not len(points):
        assert not v.is_coherent()
        with pytest.raises(InputError, match="empty"):
            v.natural_extension()
        return
    envelope = (masks @ points.T).min(axis=1)
    assert v.is_coherent() == np.allclose(envelope, values, rtol=0, atol=1e-9)
    assert_allclose(v.natural_extension().values, envelope, atol=1e-9)


@every_kind
@given(generators, counts)
@few
def test_enlarging_a_set_only_adds_plausible_outcomes(kind, rng, count):
    case, other = kind(rng, count), rng.choice([kind, *KINDS])(rng, count)
    epsilon = rng.choice([0, 0.1, 0.5, 1])
    mixtures = ((1 - epsilon) * case.points[:, None] + epsilon * np.eye(count)).reshape(-1, count)
    for larger, points in [
        (case.set.coarsen(rng.choice([0.1, 0.3, 1])), case.points),
        (case.set.contaminate(epsilon), mixtures),
        (case.set.union(other.set), np.vstack([case.points, other.points])),
    ]:
        assert larger.contains(points[rng.integers(len(points), size=8)]).all()
        assert larger.includes(case.set)
        assert (larger.upper_bounds >= points.max(axis=0) - 1e-9).all()
        for alpha in 0.1, 0.25, 0.6:
            assert (larger.plausible_outcomes(alpha) >= case.set.plausible_outcomes(alpha)).all()
    # Neither is larger than it must be on the events that define its kind.
    defining = np.tri(count, dtype=bool) if kind is pbox else np.eye(count, dtype=bool)
    for larger, held in (
        (case.set.contaminate(epsilon), mixtures),
        (case.set.union(other.set), points),
    ):
        assert_allclose(larger.upper(defining), (defining @ held.T).max(axis=1), atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@given(generators)
def test_enlarging_a_possibility_measure_only_adds_to_its_region(dtype, rng):
    contours = distributions(rng, 2, 20, 6).astype(dtype)
    s, other = credal.Possibility(contours / contours.max(axis=-1, keepdims=True))
    for larger in s.coarsen(rng.choice([0.1, 0.07])), s.contaminate(rng.random()), s.union(other):
        assert type(larger) is credal.Possibility
        assert (larger.contour >= s.contour).all()
        assert (larger.contour.max(axis=1) == 1).all()
        for alpha in 0.1, 1 / 3, 0.5, rng.random():
            assert (larger.highest_density_region(alpha) >= s.highest_density_region(alpha)).all()


def test_coarsening_keeps_values_on_the_grid():
    contour = credal.Possibility([1, 0.7, 0.3, 0.31, 0]).coarsen(0.1).contour
    assert_allclose(contour, [1, 0.7, 0.3, 0.4, 0])
