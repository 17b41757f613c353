"""The exact regressors against Algorithm 1, in rational arithmetic where ties matter."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn import kernel_ridge, linear_model

from plausibly import InputError, PlausiblyWarning, full
from plausibly.prediction.real import RealPrediction

KINDS = ["studentized", "deleted", "in_sample"]
inf = np.inf


def exactly(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values).astype(object))


def inverse(matrix):
    n = len(matrix)
    table = np.hstack([matrix, exactly(np.eye(n, dtype=int))])
    for i in range(n):
        table[i] /= table[i, i]
        for j in set(range(n)) - {i}:
            table[j] -= table[j, i] * table[i]
    return table[:, n:]


def algorithm_1(X, y, candidates, kind, penalty, intercept):
    """Refit on all rows, of which the last is new, with no rounding."""
    design = exactly(np.hstack([np.ones((len(X), int(intercept)), int), X]))
    penalties = exactly(np.diag([0] * intercept + [penalty] * X.shape[1]))
    leftover = (
        np.eye(len(X), dtype=int) - design @ inverse(design.T @ design + penalties) @ design.T
    )
    divisors = leftover.diagonal() ** {"in_sample": 0, "studentized": 1, "deleted": 2}[kind]
    squares = ((leftover @ exactly([*y, candidate])) ** 2 for candidate in candidates)
    return np.array([np.mean(s * divisors[-1] >= s[-1] * divisors) for s in squares])


@st.composite
def tied_problems(draw):
    n, width = draw(st.integers(1, 7)), draw(st.integers(1, 3))
    X = draw(arrays(int, (n + 1, width), elements=st.integers(-2, 2), fill=st.nothing()))
    y = draw(arrays(int, n, elements=st.integers(-2, 2), fill=st.nothing()))
    if draw(st.booleans()):
        X[-1] = X[0]
    return X, y


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@given(tied_problems(), st.sampled_from([2**-10, 1, 4]))
def test_ridge_and_linear_kernel_ridge_equal_refitting(kind, intercept, problem, penalty):
    X, y = problem
    candidates = np.append(np.arange(-6, 7) / 2, [-1000, -20, 20, 1000])
    expected = algorithm_1(X, y, candidates, kind, penalty, intercept)
    options = {"residual": kind, "fit_intercept": intercept}
    linear = full.KernelRidge(penalty, kernel=lambda a, b: a @ b.T, **options)
    for model in (full.Ridge(penalty, **options), linear):
        model.fit(X[:-1], y)
        prediction = model.predict_credal(X[-1:])
        np.testing.assert_array_equal(prediction.p_value(candidates[None])[0], expected)
        one_each = model.predict_credal(X[[-1] * len(candidates)])
        np.testing.assert_array_equal(one_each.p_value(candidates), expected)
        for alpha in np.arange(1, len(X)) / len(X):
            inside = prediction.region(alpha).contains(candidates[None])[0]
            np.testing.assert_array_equal(inside, expected > alpha)


@pytest.mark.parametrize("kind", KINDS)
def test_least_squares_with_a_row_of_leverage_one(kind):
    X, y = np.array([[0, 1], [1, 0], [2, 0], [3, 0], [3, 0], [1, 0]]), [5, 1, 3, 2, 4]
    candidates = np.arange(-8, 17) / 2
    p = full.Ridge(0, residual=kind).fit(X[:-1], y).predict_credal(X[-1:]).p_value(candidates[None])
    np.testing.assert_array_equal(p[0], algorithm_1(X, y, candidates, kind, 0, True))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("shape", "scales"), [((5, 8), 1e4), ((12, 3), [1e-6, 1, 1e7])], ids=["wide", "unscaled"]
)
def test_badly_conditioned_features(kind, shape, scales, rng):
    X, y = (rng.normal(size=shape) + 5) * scales, rng.normal(size=shape[0] - 1)
    candidates = np.linspace(-4, 4, 41)
    p = full.Ridge(residual=kind).fit(X[:-1], y).predict_credal(X[-1:]).p_value(candidates[None])
    np.testing.assert_array_equal(p[0], algorithm_1(X, y, candidates, kind, 1, True))


@pytest.mark.parametrize(
    ("kind", "x", "y", "alpha", "pieces"),
    [
        ("in_sample", [1, 3], [1], 0.5, [(-inf, 13 / 5), (7, inf)]),
        ("deleted", [3, 1], [1], 0.5, [(-inf, 13 / 25), (7 / 5, inf)]),
        ("in_sample", [0, 1, 3], [2, 1], 0.7, [(-19 / 2, 13 / 5), (7, 25 / 2)]),
        ("in_sample", [1, 2, 3, 2], [1, 3, 2], 0.25, [(-5 / 11, 3)]),
        ("deleted", [1, 2, 3, 2], [1, 3, 2], 0.25, [(-5 / 11, 55 / 12)]),
        ("studentized", [1, 2, 3, 2], [1, 3, 2], 0.25, [(-5 / 11, 3.558078)]),
    ],
)
def test_worked_regions(kind, x, y, alpha, pieces):
    model = full.Ridge(residual=kind, fit_intercept=False).fit(x[:-1], y)
    found = model.predict_credal(x[-1:]).region(alpha).pieces(0)
    np.testing.assert_allclose(found, pieces, rtol=2e-7)


@given(arrays(int, st.integers(1, 8), elements=st.integers(0, 9)), st.sampled_from([0, 100]))
def test_mean_equals_algorithm_1(tenths, offset):
    values, candidates = offset + tenths / 10, offset + np.arange(-10, 30) / 20
    expected = full.p_values(values, lambda bag, y: abs(y - bag.mean()), candidates, tolerance=1e-9)
    found = full.Mean().fit(values).predict_credal().p_value(candidates[None])[0]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@given(tied_problems())
def test_kernel_ridge_equals_refitting_without_each_row(kernel, problem):
    def gram(a, b):
        exponent = cdist(a, b) ** 2 / 8 if kernel == "rbf" else cdist(a, b, "cityblock") / 2
        return np.exp(-exponent)

    def deleted(bag, row):
        dual = np.linalg.solve(gram(bag[:, 1:], bag[:, 1:]) + np.eye(len(bag)) / 2, bag[:, 0])
        return abs(row[0] - gram(row[None, 1:], bag[:, 1:]) @ dual)

    (X, y), candidates = problem, np.arange(-3.0, 4)
    rows = np.column_stack([candidates, X[[-1] * len(candidates)]])
    expected = full.p_values(np.column_stack([y, X[:-1]]), deleted, rows, tolerance=1e-12)
    model = full.KernelRidge(
        0.5, kernel=kernel, bandwidth=2, residual="deleted", fit_intercept=False
    ).fit(X[:-1], y)
    np.testing.assert_array_equal(model.predict_credal(rows[:, 1:]).p_value(candidates), expected)


def test_point_predictions_are_scikit_learns(rng):
    for shape in [(40, 4), (6, 30)]:
        X, y, new = rng.normal(size=shape) + 3, rng.normal(size=shape[0]), rng.normal(size=shape)
        ours, theirs = full.Ridge(2).fit(X, y), linear_model.Ridge(2).fit(X, y)
        np.testing.assert_allclose(ours.coef_, theirs.coef_)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_)
        np.testing.assert_allclose(ours.predict(new), theirs.predict(new))
        np.testing.assert_array_equal(ours.predict_credal(new).p_value(ours.predict(new)), 1)
        ours = full.KernelRidge(bandwidth=2, fit_intercept=False).fit(X, y)
        theirs = kernel_ridge.KernelRidge(kernel="rbf", gamma=1 / 8).fit(X, y)
        np.testing.assert_allclose(ours.predict(new), theirs.predict(new))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rounded", [False, True])
def test_screening_changes_no_bit(kind, rounded, rng):
    X, y = rng.standard_t(2, size=(500, 3)), rng.standard_t(3, size=500)
    X, y = (X.round(), y.round()) if rounded else (X, y)
    X[-3:] *= 300
    prediction = full.Ridge(residual=kind).fit(X[:300], y[:300]).predict_credal(X[300:])
    unscreened = prediction.functions.steps()
    np.testing.assert_array_equal(prediction.p_value(y[300:]), unscreened.at(y[300:, None])[:, 0])
    for alpha in [0.004, 0.1, 0.5, 0.999]:
        region, expected = prediction.region(alpha), unscreened.above(alpha)
        assert all(region.pieces(row) == expected.pieces(row) for row in range(200))
        ends = np.column_stack([region.lower, region.upper])
        assert (prediction.p_value(ends) > alpha).all()
        beyond = np.nextafter(ends, [-inf, inf])
        assert (prediction.p_value(beyond) <= alpha)[np.isfinite(ends)].all()


@pytest.mark.parametrize("model", [full.Ridge, full.KernelRidge])
@pytest.mark.parametrize("kind", KINDS)
def test_leaving_each_row_out_misses_exactly_alpha(model, kind, rng):
    X, y = rng.normal(size=(20, 3)), rng.standard_cauchy(20)
    fits = [model(residual=kind).fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(20)]
    hits = [fit.predict_credal(X[i]).region(1 - 0.9).contains(y[i]) for i, fit in enumerate(fits)]
    assert np.sum(hits) == 18


@pytest.mark.parametrize("model", [full.Ridge(), full.KernelRidge(), full.Mean()], ids=repr)
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_bounds_scale_with_the_targets(model, scale, rng):
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    plain, scaled = (model.fit(X, y * s).predict_credal(X).region(0.2) for s in (1, scale))
    np.testing.assert_allclose(
        [scaled.lower, scaled.upper], [plain.lower * scale, plain.upper * scale]
    )


@pytest.mark.parametrize("model", [full.Ridge(), full.KernelRidge(), full.Mean()], ids=repr)
@pytest.mark.parametrize("target", [0, 0.9])
def test_a_repeated_row_is_in_its_region(model, target):
    prediction = model.fit([0.2] * 19, [target] * 19).predict_credal([0.2])
    assert prediction.p_value(target) == 1
    assert prediction.region(0.1).contains(target)
    assert prediction.region(0.1).size < 1e-9


def test_too_few_rows_give_the_whole_line():
    with pytest.warns(PlausiblyWarning, match="at least 9"):
        region = full.Mean().fit([1, 2, 3, 4, 5]).predict_credal().region(0.1)
    assert region.pieces(0) == [(-inf, inf)]


def test_credal_set_of_the_mean():
    prediction = full.Mean().fit([0.3, 0.4, 0.6, 0.7]).predict_credal()
    assert prediction.credal_set.upper((0.9, inf)) == 0.2
    assert prediction.credal_set.lower((0.1, 0.9)) == 0.8
    assert prediction.credibility == prediction.mmi_tv == 1


@pytest.mark.parametrize("kind", KINDS)
def test_probabilities_of_intervals_are_those_of_the_steps(kind, rng):
    X, y = rng.standard_t(2, size=(300, 3)), rng.normal(size=300)
    prediction = full.Ridge(residual=kind).fit(X[:100], y[:100]).predict_credal(X[100:])
    steps = RealPrediction(prediction.functions.steps())
    region = prediction.region(0.3)
    events = [np.sort(rng.normal(size=(2, 200)), axis=0), (region.lower, region.upper)]
    for event in [*events, (-inf, 0), (1, inf), (-inf, inf), (inf, inf)]:
        for bound in ("lower", "upper"):
            ours, theirs = (getattr(p.credal_set, bound)(event) for p in (prediction, steps))
            np.testing.assert_array_equal(ours, theirs)


def test_imprecision_counts_tied_roots_once(rng):
    X, y = rng.normal(size=(10, 2)), rng.normal(size=10)
    prediction = full.Ridge().fit(np.tile(X, (2, 1)), np.tile(y, 2)).predict_credal(X / 2)
    np.testing.assert_allclose(prediction.mmi_pi, (1 - 10 * (2 / 21) ** 2 - (1 / 21) ** 2) / 2)
    # The middle value ties with the new one only at the mean, so p is 1 at that point alone.
    assert full.Mean().fit([0.1, 0.2, 0.3]).predict_credal().mmi_tv == 3 / 4


def test_memory_holds_no_table_of_all_pairs(rng):
    X, y = rng.normal(size=(20_000, 3)), rng.normal(size=20_000)
    prediction = full.Ridge().fit(X, y).predict_credal(X[:5000])
    tracemalloc.start()
    prediction.region(0.1), prediction.p_value(y[:5000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 5000


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (full.Ridge(-1), [[1], [2]], "penalty=-1"),
        (full.Ridge(residual="raw"), [[1], [2]], "'studentized'"),
        (full.Ridge(0), [[1, 1], [2, 2]], "Raise the penalty"),
        (full.Ridge(fit_intercept=False), [[], []], "no features"),
        (full.KernelRidge(0), [[1], [2]], "above 0"),
        (full.KernelRidge(bandwidth=np.nan), [[1], [2]], "bandwidth=nan"),
        (full.KernelRidge(kernel="cosine"), [[1], [2]], "'rbf'"),
        (full.KernelRidge(kernel=lambda a, b: -a @ b.T), [[1], [2]], "positive definite"),
        (full.KernelRidge(kernel=lambda a, b: a * b), [[1], [2]], "each pair"),
        (full.KernelRidge(), np.zeros(20_001), "at most 20,000"),
    ],
)
def test_bad_settings(model, X, message):
    with pytest.raises(InputError, match=message):
        model.fit(X, [1, 2])
