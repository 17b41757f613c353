import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from plausibly import InputError, credal
from plausibly.credal.solvers import interval_searches
from plausibly.credal.solvers.hull_kernels import entropy_maximizers
from tests.credal.cases import counts, distributions, entropy, events, every_kind, generators


def greatest_entropy(points):
    """Minimise the dual: the greatest cross-entropy of a point against a distribution."""
    points = np.unique(points[:, points.max(axis=0) > 0].round(13), axis=0)
    result = minimize(
        lambda z: z[0] + np.logaddexp.reduce(z[1:]),
        np.zeros(1 + points.shape[1]),
        constraints={
            "type": "ineq",
            "fun": lambda z: z[0] + points @ z[1:],
            "jac": lambda z: np.column_stack([np.ones(len(points)), points]),
        },
        method="SLSQP",
        options={"ftol": 1e-14},
    )
    return result.fun / np.log(2)


@every_kind
@given(generators, counts)
@settings(max_examples=15)
def test_measures_against_their_definitions(kind, rng, count):
    case, masks = kind(rng, count), events(count)
    s, lower = case.set, case.lower(masks)
    masses = np.linalg.solve((masks[:, None] >= masks).all(axis=2), lower)
    least = entropy(case.points).min()
    assert credal.hartley(s) == pytest.approx(masses[1:] @ np.log2(masks[1:].sum(1)), abs=1e-9)
    assert credal.mmi(s) == pytest.approx((case.upper(masks) - lower).max(), abs=1e-9)
    assert credal.mmi_bound(s) == pytest.approx(1 - case.points.min(axis=0).sum(), abs=1e-9)
    assert credal.mmi(s) <= credal.mmi_bound(s) + 1e-9
    assert credal.lower_entropy(s) == pytest.approx(least, abs=1e-9)
    assert credal.upper_entropy(s) == pytest.approx(greatest_entropy(case.points), abs=1e-8)
    below, above = credal.lower_entropy_bounds(s)
    assert below - 1e-9 <= least <= above + 1e-9


@pytest.mark.parametrize(
    ("contour", "upper", "hartley"),
    [([1, 0.6, 0.3, 0.1], 1.846439, 0.816993), ([1, 0.3, 0.3, 0.2], 1.356780, 0.558496)],
)
def test_worked_possibility_measures(contour, upper, hartley):
    s = credal.Possibility(contour)
    assert credal.upper_entropy(s) == pytest.approx(upper, abs=1e-6)
    assert credal.hartley(s) == pytest.approx(hartley, abs=1e-6)
    assert credal.mmi(s) == contour[1]


def test_worked_intervals():
    s = credal.ProbabilityIntervals([0.5, 0.1, 0], [0.8, 0.4, 0.15])
    assert credal.upper_entropy(s) == pytest.approx(1.440645, abs=1e-6)
    for radius, expected in (np.full(3, 0.01), 0.02), (np.array([3, 3, 2, 2, 2]) / 200, 0.06):
        center = 1 / len(radius)
        s = credal.ProbabilityIntervals(center - radius, center + radius)
        assert credal.mmi(s) == pytest.approx(expected)


def some_intervals(rng, count):
    center = rng.dirichlet(np.full(count, rng.choice([0.2, 1, 100])), 12)
    radius = rng.choice([0.01, 0.05]) * rng.choice([np.ones(count), rng.random(count)])
    down = np.minimum(center, radius)
    return credal.ProbabilityIntervals(
        center - down, np.minimum(center + down * rng.choice([1, 3]), 1)
    )


@given(generators)
def test_least_entropy_of_intervals_against_all_vertices(rng):
    s = some_intervals(rng, 8)
    low, high = s.lower_bounds[:, None, None], s.upper_bounds[:, None, None]
    bounds = np.where(events(8)[:, None], high, low)
    points = bounds + np.eye(8) * (1 - bounds.sum(axis=-1, keepdims=True))
    feasible = ((points >= low - 1e-13) & (points <= high + 1e-13)).all(axis=-1)
    expected = np.where(feasible, entropy(points), np.inf).min(axis=(1, 2))
    assert_allclose(credal.lower_entropy(s), expected, atol=1e-10)


@given(generators)
def test_imprecision_of_intervals_against_all_events(rng):
    s, masks = some_intervals(rng, 9), events(9)[:, None]
    expected = (s.upper(masks) - s.lower(masks)).max(axis=0)
    assert_allclose(credal.mmi(s), expected, atol=1e-11)
    widths = np.sort(s.upper_bounds[0] - s.lower_bounds[0])
    sums = events(9) @ widths
    split = interval_searches._meet_in_the_middle(widths, 1)
    assert split == pytest.approx(np.minimum(sums, widths.sum() - sums).max(), abs=1e-12)


def test_many_equal_intervals_are_no_harder_than_few():
    s = credal.ProbabilityIntervals(np.full(101, 1 / 101 - 0.001), np.full(101, 1 / 101 + 0.001))
    assert credal.mmi(s) == pytest.approx(0.1)
    vertex = 1 / 101 + 0.001 * np.repeat([1, 0, -1], [50, 1, 50])
    assert credal.lower_entropy(s) == pytest.approx(entropy(vertex), abs=1e-10)


def test_searches_that_are_too_long_are_refused(rng, monkeypatch):
    monkeypatch.setattr(interval_searches, "MOST_WORK", 500)
    monkeypatch.setattr(interval_searches, "MOST_SUMS", 16)
    radius = (1 + rng.random(41) / 100) / 100
    s = credal.ProbabilityIntervals(1 / 41 - radius, 1 / 41 + radius)
    with pytest.raises(InputError, match="lower_entropy_bounds"):
        credal.lower_entropy(s)
    with pytest.raises(InputError, match="mmi_bound"):
        credal.mmi(s)


def test_imprecision_of_very_many_intervals_takes_no_square_of_memory(rng):
    radius = rng.random(100_000) / 300_000
    s = credal.ProbabilityIntervals(1e-5 - radius, 1e-5 + radius)
    assert credal.mmi(s) == pytest.approx(radius.sum(), abs=1e-11)


@pytest.mark.parametrize("size", [1, 2, 10, 40])
@pytest.mark.parametrize("count", [1, 2, 10, 100])
def test_upper_entropy_of_hulls_has_a_certificate(rng, size, count):
    logits = rng.normal(size=(60, size, count)) * rng.choice([1e-6, 1, 10, 300], (60, 1, 1))
    members = np.exp(logits - logits.max(axis=-1, keepdims=True))
    members = np.concatenate([members, distributions(rng, 20, size, count)])
    members /= members.sum(axis=-1, keepdims=True)
    members[::3, 0] = members[::3, -1]
    weights, _ = entropy_maximizers(members)
    mixture = np.einsum("rm,rmk->rk", weights, members)
    bound = (-members * np.log2(mixture + 1e-300)[:, None]).sum(axis=-1).max(axis=1)
    found = credal.upper_entropy(credal.Hull(members, member_axis=1))
    assert weights.min() >= 0
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(found, entropy(mixture), atol=1e-8)
    assert_allclose(found, bound, rtol=0, atol=1e-8)


def test_upper_entropy_of_many_members(rng):
    members = rng.dirichlet([9, 3, 1, 0.3, 0.1, 0.01], (4, 200))
    found = credal.upper_entropy(credal.Hull(members, member_axis=1))
    assert_allclose(found, entropy_maximizers(members)[1], rtol=0, atol=1e-8)


def test_a_hull_of_a_thousand_classes(rng):
    members = rng.dirichlet(np.ones(1000), 5)
    events = (members[:, None] > members).reshape(25, 1000)
    s = credal.Hull(members)
    assert credal.mmi(s) == pytest.approx((s.upper(events) - s.lower(events)).max())


def test_hartley_stays_exact_at_the_limit(rng):
    s = credal.Possibility(np.append(rng.random(19), 1))
    assert credal.hartley(s.to_capacity()) == pytest.approx(credal.hartley(s), abs=1e-11)


def test_kernels_agree_with_array_forms(rng, request):
    members, f = distributions(rng, 50, 4, 7), rng.integers(-3, 3, (50, 7))
    contour = members[:, 0] / members[:, 0].max(axis=1, keepdims=True)

    def measures():
        s, t = credal.Possibility(contour), credal.Hull(members, member_axis=1)
        integrals = [s.upper_expectation(f), s.lower_expectation(f[0]), s[0].lower_expectation(f)]
        return [*integrals, credal.upper_entropy(s), credal.mmi(t), credal.hartley(t)]

    expected = measures()
    request.getfixturevalue("compiled")
    assert_allclose(measures(), expected, atol=1e-12)


def test_decompositions(rng):
    members = distributions(rng, 5, 30, 4)
    s = credal.Hull(members, member_axis=0)
    parts = {m: credal.decompose(s, method=m) for m in ("entropy", "hartley", "mutual_information")}
    for part in parts.values():
        assert_allclose(part.aleatoric + part.epistemic, part.total, atol=1e-12)
    assert_allclose(parts["entropy"].aleatoric, entropy(members).min(axis=0), atol=1e-12)
    assert_allclose(parts["entropy"].total, credal.upper_entropy(s), atol=1e-8)
    assert_allclose(parts["hartley"].epistemic, credal.hartley(s))
    information = entropy(members.mean(axis=0)) - entropy(members).mean(axis=0)
    assert_allclose(credal.mutual_information(s), information, atol=1e-12)
