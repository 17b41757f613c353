from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from plausibly import InputError, bayes, credal, laws

CANDIDATES = range(5)
EVENTS = [set(event) for k in range(6) for event in combinations(CANDIDATES, k)]


def from_mean(bag, y):
    return abs(y * len(bag) - sum(bag))


def from_nearest(bag, y):
    return min(abs(y - other) for other in bag)


def rarity(bag, y):
    return -sum(y == other for other in bag)


SCORES = st.sampled_from([from_mean, from_nearest, rarity])
DATA = st.lists(st.sampled_from(CANDIDATES), min_size=1, max_size=7)
LEVELS = st.integers(1, 23).map(lambda k: Fraction(k, 24))


def exact_region(data, score, alpha):
    """Equation 5 in rational arithmetic, with no code of the library."""
    region = set()
    for candidate in CANDIDATES:
        bag = [*data, candidate]
        scores = [score(bag[:i] + bag[i + 1 :], y) for i, y in enumerate(bag)]
        if Fraction(sum(other >= scores[-1] for other in scores), len(bag)) > alpha:
            region.add(candidate)
    return region


@given(DATA, SCORES, LEVELS)
def test_theorem_5(data, score, alpha):
    assert laws.consonant(score, data)
    direct = laws.conformal(CANDIDATES, float(alpha))
    around = laws.credal(CANDIDATES) >> laws.highest_density(float(alpha))
    assert laws.commutes(direct, around, [(data, score)])
    assert direct((data, score)) == exact_region(data, score, alpha)


@settings(max_examples=12)
@given(DATA, SCORES, LEVELS)
def test_theorem_5_by_linear_programs(data, score, alpha):
    """One side counts ranks; the other minimises P(A) over the distributions of equation 7."""
    [credal_set] = laws.credal(CANDIDATES)((data, score))
    masks = np.array([[y in event for y in CANDIDATES] for event in EVENTS], float)
    bounds = (masks * credal_set.contour).max(axis=1)
    lower = [linprog(mask, masks, bounds, masks[-1:], [1]).fun for mask in masks]
    likely = [event for event, p in zip(EVENTS, lower, strict=True) if p >= 1 - alpha - 1e-9]
    assert set.intersection(*likely) == likely[0] == exact_region(data, score, alpha)


def test_theorem_5_needs_consonance():
    data, candidates = [0.0, 1.0, 2.0, 3.0], [10.0, 20.0]
    around = laws.credal(candidates) >> laws.highest_density(0.3)
    inputs = [([10.0, 20.0], from_mean), (data, from_mean)]
    verdict = laws.commutes(laws.conformal(candidates, 0.3), around, inputs)
    assert not verdict
    assert verdict.counterexample == inputs[1]
    assert "only the second {10.0}" in repr(verdict)


def test_theorem_11_holds_for_the_credal_path_only():
    grid, point = np.arange(-12, 13) / 4, ([-1, 0, 0.5, 2], bayes.Normal(prior_scale=1, noise=1))
    conformal = laws.bayes() >> laws.conformal(grid, 0.25)
    around = laws.bayes() >> laws.credal(grid) >> laws.highest_density(0.25)
    assert laws.commutes(conformal, around, [point])
    assert conformal(point) == set(grid[abs(grid) <= 2.25])
    assert laws.predictive(grid, 0.25)(point) == set(grid[(grid > -0.96) & (grid < 1.56)])
    assert laws.commutes(conformal, laws.predictive(grid, 0.25), [point]).counterexample is point


def test_arrows_agree_with_the_closed_forms(rng):
    rows, model = rng.normal(size=(9, 2)), bayes.LinearRegression()
    candidates = np.column_stack([np.full(12, 0.5), np.linspace(-3, 3, 12)])
    X, y = candidates.T
    regions = bayes.compare(bayes.LinearRegression().fit(*rows.T), X, alpha=0.3)
    for arrow, region in [
        (laws.bayes() >> laws.conformal(candidates, 0.3), regions.conformal),
        (laws.predictive(candidates, 0.3), regions.bayes),
    ]:
        assert arrow((rows, model)) == set(map(tuple, candidates[region.contains(y)]))
    point = (list("aaaaaaabb"), bayes.DirichletCategorical(classes="abc"))
    assert (laws.bayes() >> laws.conformal(list("abc"), 0.1))(point) == {"a", "b"}
    assert laws.predictive(list("cba"), 0.4)(point) == {"a"}
    with pytest.raises(InputError, match="conjugate"):
        laws.predictive([0.0], 0.1)(([0.0], bayes.Conformal([0.0], print)))


@given(st.integers(0, 10**6), LEVELS)
def test_theorem_14(seed, alpha):
    members = np.random.default_rng(seed).dirichlet(np.ones(5), 3)
    nested = [credal.Hull(members[:count]) for count in (1, 2, 3)]
    small, middle, large = map(laws.highest_density(float(alpha)), nested)
    assert small <= middle <= large
    assert laws.highest_density((float(alpha) + 1) / 2)(nested[2]) <= large
    likely = [event for event in EVENTS if members[:, list(event)].sum(1).min() >= 1 - alpha]
    assert large == set.intersection(*likely)


@given(st.lists(st.sampled_from(CANDIDATES), min_size=2, max_size=8), SCORES)
def test_type_two_validity(bag, score):
    """Given the bag, each of its points is equally likely to be the new one."""
    sets = [laws.credal(CANDIDATES)((bag[:i] + bag[i + 1 :], score)) for i in range(len(bag))]
    masks = np.array([[y in event for y in CANDIDATES] for event in EVENTS])
    upper = np.array([credal_set.upper(masks) for [credal_set] in sets])
    for k in range(len(bag)):
        surprises = (upper <= k / len(bag) + 1e-12) & masks[:, bag].T
        assert surprises.sum(axis=0).max() <= k


def test_permutation_invariance(rng, asarray):
    data = asarray(rng.normal(size=(9, 2)))
    assert laws.permutation_invariant(lambda bag, y: abs(y - bag.mean(0)).sum(), data, orders=3)

    def recent(bag, y):
        return abs(y - bag[-3:].mean(0)).sum()

    bag, shuffled, point = laws.permutation_invariant(recent, data).counterexample
    assert recent(bag, point) != recent(shuffled, point)


def test_consonance():
    verdict = laws.consonant(lambda bag, y: -y, [1.0, 2.0, 3.0], [0.0, 2.5])
    assert verdict

    def from_mean_vector(bag, y):
        return np.linalg.norm(y - bag.mean(0))

    assert laws.consonant(from_mean_vector, np.eye(3))
    verdict = laws.consonant(lambda bag, y: np.sum(bag == y), [1.0, 2.0, 3.0], [1.0])
    assert not verdict
    assert (verdict.counterexample, verdict.reason) == (1.0, "the largest p-value is 0.5")
    assert laws.consonant(lambda bag, y: np.sum(bag == y), [1.0, 2.0, 3.0], [9.0])
