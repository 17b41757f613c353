"""The credal learners against linear programs, duality, general solvers and grids of priors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from plausibly import InputError, credal, soft
from plausibly.estimators import (
    ImpreciseLinear,
    ImpreciseLogistic,
    NaiveCredal,
    RelativeLikelihood,
    likely_members,
)


@pytest.mark.parametrize(
    "kind", [ImpreciseLinear, ImpreciseLogistic, RelativeLikelihood, NaiveCredal]
)
def test_scikit_learn_checks(kind):
    check_estimator(kind(), on_skip=None)


@pytest.mark.parametrize("level", [0, 1e-9, 0.2, 1 / 3, 0.5, 2 / 3, 0.9, 1])
def test_constant_predictor(level):
    model = ImpreciseLinear().fit(np.ones((3, 1)), [0, 0, 3], domains=list("abc"))
    assert_allclose(model.predict([[1]], level=level), 1 / max(1 - level, 2 / 3), atol=1e-7)


def shifted_domains(seed, count):
    rng = np.random.default_rng(seed)
    domains = np.repeat(np.arange(count), rng.integers(15, 40, count))
    X = rng.normal(size=(len(domains), 3))
    slopes = 1 + rng.normal(size=(count, 3))
    return X, (X * slopes[domains]).sum(axis=1) + rng.logistic(size=len(X)), domains


@pytest.mark.parametrize("level", [0, 0.3, 0.5, 1])
@pytest.mark.parametrize("is_logistic", [False, True])
def test_least_cvar_is_the_largest_weighted_fit(level, is_logistic):
    """By the minimax theorem, over the weight that scikit-learn gives to one of two domains."""
    X, y, domains = shifted_domains(1, 2)
    y = y > 0 if is_logistic else y
    sizes = np.bincount(domains)

    def risks(outputs):
        losses = np.logaddexp(0, outputs) - y * outputs if is_logistic else (outputs - y) ** 2
        return np.bincount(domains, losses) / sizes

    def weighted_risk(share):
        shares = np.array([share, 1 - share])
        peer = LogisticRegression(C=np.inf, tol=1e-10) if is_logistic else LinearRegression()
        peer.fit(X, y, sample_weight=(shares / sizes)[domains])
        return shares @ risks(X @ peer.coef_.ravel() + peer.intercept_)

    cap = 1 / max(2 * (1 - level), 1)
    best = minimize_scalar(lambda share: -weighted_risk(share), bounds=(1 - cap, cap)).x
    kind = ImpreciseLogistic if is_logistic else ImpreciseLinear
    slopes, intercept = kind(penalty=0).fit(X, y, domains=domains).coefficients(level=level)
    expected = max(map(weighted_risk, [best, 1 - cap, cap]))
    assert_allclose(soft.cvar(risks(X @ slopes + intercept), level), expected, rtol=1e-7)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.6, 1])
def test_many_domains_with_a_penalty(level):
    X, y, domains = shifted_domains(2, 6)

    def objective(point):
        risks = np.bincount(domains, (X @ point[:3] + point[3] - y) ** 2) / np.bincount(domains)
        return soft.cvar(risks, level) + 0.1 * np.sum((point[:3] * X.std(axis=0)) ** 2)

    model = ImpreciseLinear(penalty=0.1).fit(X, y, domains=domains)
    found = np.append(*model.coefficients(level=level))
    assert minimize(objective, found, method="Nelder-Mead").fun > objective(found) - 1e-8


def test_units_and_repeated_features_change_nothing():
    X, y, domains = shifted_domains(3, 4)
    other = np.column_stack([X * [1e-6, 1, 1e6] + [0, 1e4, 0], X[:, 1], np.full(len(X), 0.1)])
    expected = ImpreciseLinear().fit(X, y, domains=domains).predict(X, level=0.8)
    found = ImpreciseLinear().fit(other, 1e-8 * y, domains=domains).predict(other, level=0.8)
    assert_allclose(1e8 * found, expected, atol=1e-6)


def test_refusals_change_nothing():
    X, y, domains = shifted_domains(4, 3)
    model = ImpreciseLogistic().fit(X, y > 0, domains=domains)
    before = model.predict_proba(X)
    with pytest.raises(InputError, match="domains has shape"):
        model.fit(X[:, :2], y > 0, domains=domains[1:])
    with pytest.raises(InputError, match="Row 2 of domains is missing"):
        model.fit(X[:3], [0, 1, 0], domains=["a", "b", None])
    with pytest.raises(InputError, match="order"):
        model.fit(pd.DataFrame(X), y > 0, domains=pd.Series(domains)[::-1])
    with pytest.raises(InputError, match="level must be"):
        model.predict(X, level=1.5)
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95])
def test_profile_bounds_match_a_constrained_solver(level):
    X, y, _ = shifted_domains(5, 2)
    y, design = y > 0, np.column_stack([X, np.ones(len(X))])

    def loss(weights):
        return np.sum(np.logaddexp(0, design @ weights) - y * (design @ weights))

    best = minimize(loss, np.zeros(4))
    likely = {"type": "ineq", "fun": lambda weights: best.fun - np.log(level) - loss(weights)}

    def least(row):
        return minimize(lambda weights: row @ weights, best.x, constraints=likely, tol=1e-11).fun

    bounds = RelativeLikelihood(level=level).fit(X, y).predict_bounds(X[:4])
    assert_allclose(bounds.lower_bounds[:, 1], expit([least(r) for r in design[:4]]), atol=1e-6)
    assert_allclose(bounds.upper_bounds[:, 1], expit([-least(-r) for r in design[:4]]), atol=1e-6)


def test_separated_classes_and_new_categories():
    """With a column for each category, each has the interval of its own counts."""
    X = np.eye(4)[[0] * 10 + [1] * 5 + [2] * 3]
    y = ["yes"] * 7 + ["no"] * 3 + ["yes"] * 5 + ["no"] * 3
    bounds = RelativeLikelihood().fit(X, y).predict_bounds(np.eye(4))
    assert_allclose(bounds.lower("yes"), [0.516920, 0.5 ** (1 / 5), 0, 0], atol=1e-6)
    assert_allclose(bounds.upper("yes"), [0.847655, 1, 1 - 0.5 ** (1 / 3), 1], atol=1e-6)


def test_any_probability_is_likely_in_the_gap_between_separated_classes():
    model = RelativeLikelihood().fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    bounds = model.predict_bounds([[0.3], [1], [1e6]])
    assert_allclose(bounds.lower(1), [0, 0.5, 1], atol=1e-7)
    assert_array_equal(bounds.upper(1), 1)


def test_likely_members():
    members = np.random.default_rng(0).dirichlet(np.ones(3), size=(4, 5))
    logs = [np.log(0.1) - 900, -np.inf, np.log(0.2) - 900, np.log(0.09) - 900]
    found = likely_members(members, logs, level=0.5, member_axis=0, outcomes=list("abc"))
    assert_allclose(found.members, credal.Hull(members[[0, 2]], member_axis=0).members)
    assert found.outcomes == ("a", "b", "c")
    for bad in [logs[1:], [np.nan] * 4, [-np.inf] * 4]:
        with pytest.raises(InputError, match="log_likelihoods"):
            likely_members(members, bad, member_axis=0)


def test_worked_odds():
    X = np.column_stack(
        [np.r_[np.arange(12) < c, np.arange(9) < d] for c, d in [(6, 2), (8, 3)]]
    ).astype(int)
    model = NaiveCredal().fit(X, ["c"] * 12 + ["d"] * 9)
    assert_allclose(model.predict_least_odds([[1, 1]])[0, 0, 1], 10 / 3)
    assert model.predict_undominated([[1, 1], [1, 7]]).tolist() == [[True, False], [True, True]]


@pytest.mark.parametrize("strength", [0.7, 9.3])
def test_least_odds_match_a_grid_of_priors(strength):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=40)
    X = np.where(rng.random((40, 4)) < 0.8, y[:, None], rng.integers(3, size=(40, 4)))
    model = NaiveCredal(strength=strength).fit(X, y)
    shares = np.linspace(1e-9, 1 - 1e-9, 2001)

    def joint(row, label, prior):
        """For the least and the greatest part of a class's prior that the row's values can have."""
        total, counts = np.sum(y == label) + strength * prior, (X[y == label] == row).sum(axis=0)
        return [total * np.prod((counts[:, None] + strength * t) / total, 0) for t in (0, prior)]

    def least(row, c, d):
        return 1 if c == d else np.min(joint(row, c, shares)[0] / joint(row, d, 1 - shares)[1])

    expected = np.array([[[least(row, c, d) for d in range(3)] for c in range(3)] for row in X])
    assert_allclose(model.predict_least_odds(X), expected, rtol=1e-5)
    undominated = model.predict_undominated(X)
    assert_array_equal(undominated, (expected <= 1).all(axis=1))
    assert undominated[np.arange(40), model.predict(X)].all()


def test_odds_that_only_tend_to_one_dominate():
    model = NaiveCredal().fit([["a"]] * 3, [0, 0, 1])
    assert model.predict_undominated([["a"]]).tolist() == [[True, False]]


def test_frames_of_mixed_categories():
    X = pd.DataFrame({"colour": pd.Categorical(["red"] * 4 + ["green"] * 4), "size": [1, 2] * 4})
    model = NaiveCredal().fit(X, list("aaaabbbb"))
    assert_array_equal(model.predict_undominated(X), np.repeat(np.eye(2, dtype=bool), 4, axis=0))
    with pytest.raises(ValueError, match=r"missing|NaN"):
        model.predict(X.assign(colour=None))
