import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge

from plausibly import InputError, PlausiblyWarning, bayes
from plausibly.bayes.quadratics import where_nonnegative


def textbook_log_density(X, y, at_X, at_y, *, noise, scale, mean=0.0, noise_prior=(0, 0)):
    """The normal or normal-inverse-gamma predictive, with a flat intercept, by matrix inverse."""
    X, at_X = (np.column_stack([rows, np.ones(len(rows))]) for rows in (X, at_X))
    precision = np.diag(np.append(np.full(X.shape[1] - 1, ((noise or 1) / scale) ** 2), 0))
    prior = np.full(X.shape[1], mean)
    covariance = np.linalg.inv(X.T @ X + precision)
    center = covariance @ (X.T @ y + precision @ prior)
    spread = np.sqrt(1 + np.einsum("ij,jk,ik->i", at_X, covariance, at_X))
    if noise:
        return stats.norm.logpdf(at_y, at_X @ center, noise * spread)
    squares = np.sum((y - X @ center) ** 2) + (center - prior) @ precision @ (center - prior)
    degrees = 2 * noise_prior[0] + len(y) - np.sum(np.diag(precision) == 0)
    unit = np.sqrt((squares + 2 * noise_prior[1]) / degrees)
    return stats.t.logpdf(at_y, degrees, at_X @ center, unit * spread)


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(4, 25),
    noise=st.sampled_from([None, 0.3, 2.0]),
    reach=st.sampled_from([1, 10]),
)
def test_linear_regression_matches_refitting(seed, n, noise, reach):
    rng = np.random.default_rng(seed)
    X, new = rng.standard_t(2, (n, 2)), reach * rng.normal(size=(1, 2))
    y, grid = X @ [1, -1] + rng.normal(size=n), np.sinh(rng.normal(size=25) * 3)
    prior = {"noise": noise, "noise_prior": (1.5, 0.5)}
    model = bayes.LinearRegression(prior_mean=0.2, prior_scale=3, **prior).fit(X, y)
    expected = []
    for candidate in grid:
        rows = np.vstack([X, new]), np.append(y, candidate)
        conformity = textbook_log_density(*rows, *rows, scale=3, mean=0.2, **prior)
        expected.append(np.mean(conformity <= conformity[-1]))
    prediction = model.predict_credal(new)
    np.testing.assert_allclose(prediction.p_value(grid[None])[0], expected)
    np.testing.assert_allclose(
        model.log_density(new, grid[None])[0],
        textbook_log_density(X, y, new, grid, scale=3, mean=0.2, **prior),
    )
    for alpha in (0.21, 0.47, 0.83):
        region = prediction.region(alpha, allow_empty=True)
        assert (region.contains(grid[None])[0] == (np.array(expected) > alpha)).all()
        assert region.pieces(0) == prediction.functions.steps().above(alpha).pieces(0)


def test_quadratic_inequalities_with_vanishing_terms():
    a, b, c = (part.reshape(-1, 1) for part in np.meshgrid(*[[-2.0, -1, 0, 1, 3]] * 3))
    lower, upper = where_nonnegative(a, b, c)
    for u in np.linspace(-9.01, 9.02, 50):
        count = np.sum((lower <= u) & (u <= upper), axis=1, keepdims=True)
        assert (count == (a * u * u + 2 * b * u + c >= 0)).all()


@pytest.mark.parametrize("noise", [None, 0.05])
def test_miscoverage_is_exact_under_a_wrong_model(rng, noise):
    X, y = rng.normal(size=(40, 3)), rng.standard_cauchy(40)
    model, misses = bayes.LinearRegression(noise=noise), 0
    for row in range(40):
        model.fit(np.delete(X, row, axis=0), np.delete(y, row))
        misses += not model.predict_credal(X[row]).region(0.1, allow_empty=True).contains(y[row])
    assert misses == 4


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e9), (0, 1e-9)])
def test_ties_survive_rounding(offset, unit):
    y = offset + unit * np.array([0.1, 0.1, 0.7, 0.7])
    for row in range(4):
        assert bayes.Normal().fit(np.delete(y, row)).predict_credal().p_value(y[row]) >= 0.5
    pair = bayes.Normal(noise=unit).fit(np.full(19, y[0])).predict_credal()
    assert pair.p_value(y[0]) == 1


def test_flat_normal_gives_the_student_interval(rng):
    y = rng.normal(5, 2, 12)
    region = bayes.Normal().fit(y).highest_density_region(alpha=0.1)
    expected = stats.t.interval(0.9, 11, y.mean(), y.std(ddof=1) * np.sqrt(1 + 1 / 12))
    np.testing.assert_allclose(region.pieces(0)[0], expected)


def test_known_noise_gives_the_normal_interval():
    model = bayes.Normal(prior_scale=1, noise=1).fit([-1, 0, 0.5, 2])
    expected = stats.norm.interval(0.75, 0.3, np.sqrt(1.2))
    np.testing.assert_allclose(model.highest_density_region(alpha=0.25).pieces(0)[0], expected)


def test_conformal_covers_where_the_bayesian_region_does_not(rng):
    y, new = rng.normal(0, 3, 5000), rng.normal(0, 3, (1, 20_000))
    regions = bayes.compare(bayes.Normal(prior_scale=1, noise=1).fit(y), alpha=0.1)
    assert regions.bayes.contains(new).mean() == pytest.approx(0.42, abs=0.015)
    assert regions.conformal.contains(new).mean() == pytest.approx(0.9, abs=0.015)


def test_scoring_by_the_posterior_of_n_rows_is_invalid(rng):
    """Training rows are then scored by a fit that saw them, and the new row by one that did not."""
    model, covered = bayes.LinearRegression(prior_scale=10, noise=1), []
    for _ in range(150):
        X, y = rng.normal(size=(20, 15)), rng.normal(size=20)
        model.fit(X[:-1], y[:-1])
        conformity = model.log_density(X, y)
        lopsided = np.mean(conformity <= conformity[-1])
        covered.append([lopsided > 0.1, model.predict_credal(X[-1]).p_value(y[-1])[0] > 0.1])
    lopsided, symmetric = np.mean(covered, axis=0)
    assert lopsided < 0.35
    assert symmetric > 0.83


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.sampled_from([0.1, 1, 2.5]))
def test_dirichlet_matches_counting(labels, weight):
    prior = np.array([weight, 1, 1, weight + 1])
    model = bayes.DirichletCategorical(concentration=prior, classes=range(4)).fit(labels)
    for candidate, p_value in enumerate(model.predict_credal().p_values[0]):
        bag = np.append(labels, candidate)
        conformity = (np.bincount(bag, minlength=4) + prior)[bag].round(9)
        assert p_value == pytest.approx(np.mean(conformity <= conformity[-1]))


def test_densest_classes_keep_ties_and_meet_the_level_exactly():
    model = bayes.DirichletCategorical(classes="abcd").fit(list("aaaaab"))
    masks = [model.highest_density_region(alpha=alpha)[0] for alpha in (0.4, 0.2, 0.1)]
    assert np.sum(masks, axis=1).tolist() == [1, 2, 4]
    np.testing.assert_allclose(np.exp(model.log_density(["a", "d"])), [0.6, 0.1])


def test_results_come_back_in_the_callers_library(rng, asarray):
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    model = bayes.LinearRegression().fit(asarray(X), asarray(y))
    regions = bayes.compare(model, asarray(X[:3]), alpha=0.2)
    for values in (regions.bayes.lower, regions.conformal.size, regions.bayes_gap):
        assert type(values) is type(asarray(y))


def test_few_training_rows_and_no_new_rows(rng):
    model = bayes.LinearRegression().fit(rng.normal(size=(5, 2)), rng.normal(size=5))
    with pytest.warns(PlausiblyWarning, match="at least 9 training rows"):
        assert model.predict_credal([0, 0]).region(0.1).pieces(0) == [(-np.inf, np.inf)]
    assert len(bayes.compare(model, np.empty((0, 2)), alpha=0.5).bayes_gap) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.Normal().predict_credal(), "Call fit"),
        (lambda: bayes.Normal().fit([]), "one or more"),
        (lambda: bayes.Normal().fit([1, np.inf]), "Row 1 of y"),
        (lambda: bayes.Normal().fit([0.1, 0.1, 0.1]), "noise cannot be inferred"),
        (lambda: bayes.Normal().fit([1, 2], [1, 2]), "no covariates"),
        (lambda: bayes.Normal().fit([1, 2]).predict_credal([1]), "Leave out X"),
        (lambda: bayes.Normal(prior_scale=0).fit([1, 2]), "above 0"),
        (lambda: bayes.Normal(noise=-1).fit([1, 2]), "above 0"),
        (lambda: bayes.LinearRegression().fit([1, 2, 3], [1, 2]), "one y for each"),
        (lambda: bayes.LinearRegression().fit([1, 2, 3], [1, 2, 5]).predict_credal(), "Pass X"),
        (lambda: bayes.LinearRegression(prior_mean=[1, 2]).fit([1, 2], [1, 2]), "per feature"),
        (lambda: bayes.LinearRegression(prior_scale=np.inf).fit([1, 1], [1, 2]), "collinear"),
        (lambda: bayes.DirichletCategorical(classes=[0, 1]).fit([0, 2]), "Row 1 of y"),
        (lambda: bayes.DirichletCategorical(classes=[0, 0]).fit([0]), "repeats"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("noise", [None, 1.0])
def test_a_row_does_not_depend_on_its_batch(rng, noise):
    model = bayes.LinearRegression(noise=noise).fit(rng.normal(size=(61, 7)), rng.normal(size=61))
    new = rng.normal(size=(50, 7))

    def answer(rows):
        prediction = model.predict_credal(rows)
        densest = model.highest_density_region(rows, alpha=0.1)
        return np.column_stack([prediction.point, prediction.region(0.1).upper, densest.upper])

    np.testing.assert_array_equal(answer(new), np.vstack([answer(row) for row in new]))


@pytest.mark.parametrize("noise", [None, 0.5])
def test_more_features_than_rows(rng, noise):
    X, y, new = rng.normal(size=(12, 30)), rng.normal(size=12), rng.normal(size=(1, 30))
    prior = {"noise": noise, "scale": np.append(rng.uniform(0.1, 2, 29), np.inf), "mean": 0.1}
    model = bayes.LinearRegression(prior_mean=0.1, prior_scale=prior["scale"], noise=noise).fit(
        X, y
    )
    grid, expected = np.sinh(np.linspace(-6, 6, 21)), []
    for candidate in grid:
        rows = np.vstack([X, new]), np.append(y, candidate)
        conformity = textbook_log_density(*rows, *rows, **prior)
        expected.append(np.mean(conformity <= conformity[-1]))
    np.testing.assert_allclose(model.predict_credal(new).p_value(grid[None])[0], expected)
    np.testing.assert_allclose(
        model.log_density(new, grid[None])[0], textbook_log_density(X, y, new, grid, **prior)
    )


def test_thousands_of_features_need_no_table_of_all_their_pairs(rng):
    X, y = rng.normal(size=(103, 5000)), rng.normal(size=100)
    tracemalloc.start()
    point = bayes.LinearRegression().fit(X[:100], y).predict_credal(X[100:]).point
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 5000**2 / 4
    np.testing.assert_allclose(point, Ridge().fit(X[:100], y).predict(X[100:]))
