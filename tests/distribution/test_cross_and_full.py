"""Distributions of CV+ and of full ridge regression, against refitting."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold

from plausibly import ConformalRegressor, InputError, full
from plausibly.cross import cv_plus

LEVELS = np.array([[0.01, 0.3, 0.5, 0.9, 0.99]])


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 3))
    return X, 20 + X @ [1, -2, 0] + rng.standard_t(4, count)


def assert_has_atoms(distribution, atoms, y, own=1):
    atoms, n = np.sort(atoms, axis=1), atoms.shape[1]
    ends = np.pad(atoms, ((0, 0), (own, own)), constant_values=np.inf)
    ends[:, :own] = -np.inf
    ranks = np.ceil(LEVELS[0] * (n + own) - 1e-9).astype(int)
    expected = ends[:, ranks - 1], ends[:, ranks + own - 1]
    np.testing.assert_allclose(distribution.quantile(LEVELS), expected)
    below = (atoms <= y[:, None]).sum(axis=1)
    np.testing.assert_allclose(distribution.cdf(y), np.array([below, below + own]) / (n + own))
    pit = distribution.pit(y, rng=0) * (n + own)
    assert ((below <= pit) & (pit <= below + own)).all()
    spread = abs(atoms[:, None] - atoms[:, :, None]).mean(axis=(1, 2))
    np.testing.assert_allclose(distribution.crps(y), abs(atoms.T - y).mean(axis=0) - spread / 2)
    capped = np.tanh(ends - 20)
    means = capped[:, :-own].mean(axis=1), capped[:, own:].mean(axis=1)
    np.testing.assert_allclose(distribution.expected_loss(lambda y: np.tanh(y - 20)), means)


@pytest.mark.parametrize(
    ("cv", "own"),
    [
        (KFold(4), 1),
        (LeaveOneOut(), 1),
        (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), 2),
    ],
)
def test_cv_plus_pairs_each_residual_with_its_model(cv, own, monkeypatch):
    monkeypatch.setattr(cv_plus, "TABLE_CELLS", 100)  # Jackknife+ then works in blocks.
    (X, y), (new, truth) = rows(39), rows(5, 1)
    atoms = []
    for train, held_out in cv.split(X):
        model = LinearRegression().fit(X[train], y[train])
        atoms.append(model.predict(new)[:, None] + y[held_out] - model.predict(X[held_out]))
    prediction = ConformalRegressor(LinearRegression(), cv=cv).fit(X, y).predict_credal(new)
    assert_has_atoms(prediction.distribution, np.hstack(atoms), truth, own)


def test_cv_plus_takes_groups_and_a_support():
    (X, y), groups = rows(60), np.arange(60) % 2
    y = np.round(y + 10 * groups)
    model = ConformalRegressor(Ridge(), cv=3, bounds=(10, 40), integer=True, target_transform="log")
    prediction = model.fit(X, y, coverage_groups=groups).predict_credal(X, coverage_groups=groups)
    np.testing.assert_allclose(prediction.point, model.predict(X))
    upper = prediction.region(0.1, side="upper")
    assert (upper.lower == 10).all()
    assert (upper.upper % 1 == 0).all()
    medians = prediction.distribution.quantile(0.5).upper
    assert medians[1::2].mean() - medians[::2].mean() > 7
    assert prediction.covers(y, 0.1).mean() > 0.8


@pytest.mark.parametrize("residual", ["studentized", "in_sample"])
def test_ridge_atoms_are_where_refitted_residuals_tie(residual):
    (X, y), (new, truth) = rows(19), rows(4, 1)
    atoms = []
    for row in new:
        design = np.c_[np.ones(20), np.vstack([X, row])]
        hat = design @ np.linalg.solve(design.T @ design + np.diag([0, 2, 2, 2]), design.T)
        studentized = (np.eye(20) - hat) / np.sqrt(1 - np.diag(hat))[:, None]
        differences = studentized[:-1] - studentized[-1]
        atoms.append(-differences[:, :-1] @ y / differences[:, -1])
    prediction = full.Ridge(2, residual=residual).fit(X, y).predict_credal(new)
    assert_has_atoms(prediction.distribution, np.array(atoms), truth)


@pytest.mark.parametrize("model", [full.Ridge(), full.KernelRidge()])
def test_leaving_each_row_out_gives_every_rank(model):
    X, y = rows(20)
    ranks = []
    for row in range(20):
        fitted = model.fit(np.delete(X, row, 0), np.delete(y, row))
        ranks.append(round(20 * fitted.predict_credal(X[[row]]).distribution.cdf(y[row]).lower[0]))
    assert sorted(ranks) == list(range(20))


def test_the_atoms_of_a_mean_are_the_numbers_themselves():
    values = np.array([0.1, 0.3, 0.3, 0.7])
    prediction = full.Mean().fit(values).predict_credal()
    assert prediction.distribution.cdf(values[None]).lower.tolist() == [[0.2, 0.6, 0.6, 0.8]]
    assert prediction.region(0.4, below=0.2).contains(values[None]).all()


def test_a_row_of_leverage_one_widens_the_box():
    X, y = np.eye(10)[:, :1], np.arange(10.0)
    lower, upper = full.Ridge(0).fit(X, y).predict_credal([[0]]).distribution.cdf(4.5)
    np.testing.assert_allclose([lower, upper], [[4 / 11], [6 / 11]])


def test_a_method_without_a_distribution_says_so():
    X, y = rows(12)
    with pytest.raises(InputError, match="gives no distribution"):
        _ = full.Refit(Ridge()).fit(X, y).predict_credal(X[:1]).distribution
