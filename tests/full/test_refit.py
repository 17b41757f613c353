import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from sklearn.utils import get_tags

from plausibly import InputError, PlausiblyWarning, full

inf = np.inf


@pytest.fixture
def data(rng):
    X = rng.normal(size=(16, 2))
    return X[:14], X[:14, 0] + rng.normal(size=14), X[14:]


def test_regions_hold_the_exact_ones_and_little_more(data):
    X, y, new = data
    exact = full.Ridge(residual="in_sample").fit(X, y).predict_credal(new)
    searched = full.Refit(Ridge()).fit(X, y).predict_credal(new)
    ours, theirs = searched.region(0.2), exact.region(0.2)
    excess = np.array([theirs.lower - ours.lower, ours.upper - theirs.upper])
    assert ((excess > 0) & (excess < 1e-3)).all()
    for event in [(-inf, -1), (0.5, 1), (-2, 2), (ours.lower, ours.upper), (-inf, inf)]:
        np.testing.assert_allclose(searched.credal_set.upper(event), exact.credal_set.upper(event))
        np.testing.assert_allclose(searched.credal_set.lower(event), exact.credal_set.lower(event))
    np.testing.assert_allclose(searched.p_value([inf, -inf]), 1 / 15)
    np.testing.assert_allclose(searched.point, exact.point)


@pytest.mark.parametrize("residual", ["in_sample", "deleted"])
def test_p_values_equal_the_exact_path(data, residual):
    X, y, _ = data
    candidates = [[-2, y[0], 0.3]]
    ours, theirs = (
        model.fit(X, y).predict_credal(X[:1]).p_value(candidates)
        for model in (full.Refit(Ridge(), residual=residual), full.Ridge(residual=residual))
    )
    np.testing.assert_array_equal(ours, theirs)


def test_a_region_of_two_rays():
    model = full.Refit(Ridge(fit_intercept=False)).fit([[1]], [1])
    with pytest.warns(PlausiblyWarning, match="unbounded"):
        pieces = model.predict_credal([[3]]).region(0.5).pieces(0)
    np.testing.assert_allclose(pieces, [(-inf, 13 / 5), (7, inf)], atol=1e-3)


def test_a_region_at_the_end_of_its_grid_is_unbounded():
    model = full.Refit(DummyRegressor(), grid=[0, 0.25, 0.6]).fit([[0]] * 4, [0.3, 0.4, 0.6, 0.7])
    with pytest.warns(PlausiblyWarning, match="end of the grid"):
        pieces = model.predict_credal([[0]]).region(0.2).pieces(0)
    np.testing.assert_allclose(pieces, [(1 / 6, inf)], atol=1e-3)


def test_a_model_that_interpolates_gives_the_whole_line(data):
    X, y, new = data
    prediction = full.Refit(DecisionTreeRegressor(), grid=5).fit(X, y).predict_credal(new)
    with pytest.warns(PlausiblyWarning, match="2 of 2 rows"):
        assert prediction.region(0.2).pieces(0) == [(-inf, inf)]


def test_a_random_estimator_that_reads_the_order_is_valid_and_repeatable(rng):
    X, y = rng.normal(size=(10, 3)), rng.normal(size=10)
    p = []
    for i in range(10):
        others = rng.permutation(np.delete(np.arange(10), i))
        model = full.Refit(ExtraTreeRegressor(max_depth=1)).fit(X[others], y[others])
        p.append(model.predict_credal(X[[i]]).p_value(y[i])[0])
    np.testing.assert_allclose(np.sort(p), np.arange(1, 11) / 10)


def test_refits_happen_on_demand_and_the_grid_once(data):
    X, y, new = data
    calls = []

    def score(model, X, y):
        calls.append(len(y))
        return np.abs(y - model.predict(X))

    model = full.Refit(DummyRegressor(), nonconformity=score, grid=7, refinements=2).fit(X, y)
    prediction = model.predict_credal(new)
    prediction.p_value([0, 0])
    assert calls == [15, 15]
    prediction.region(0.2), prediction[1].region(0.3)
    assert len(calls) == 2 + 2 * 7 + 3 * 2 * 2


@pytest.mark.parametrize("residual", ["in_sample", "deleted"])
def test_classes_equal_algorithm_1(data, residual):
    def score(bag, row):
        rows = np.vstack([bag, row]) if residual == "in_sample" else bag
        return -GaussianNB().fit(rows[:, 1:], rows[:, 0]).predict_proba([row[1:]])[0, int(row[0])]

    X, _, new = data
    labels = np.arange(14) % 2
    candidates = [[label, *row] for row in new for label in (0, 1)]
    expected = full.p_values(np.column_stack([labels, X]), score, candidates)
    model = full.Refit(GaussianNB(), residual=residual).fit(X, np.array(["no", "yes"])[labels])
    prediction = model.predict_credal(new)
    np.testing.assert_array_equal(prediction.p_values.ravel(), expected)
    assert list(prediction.label) == list(model.predict(new))


def test_decision_functions_and_sparse_features():
    X, y = np.array([[0.0], [1], [2], [10], [11], [12]]), [0, 0, 0, 1, 1, 1]
    dense = full.Refit(RidgeClassifier()).fit(X, y).predict_credal([[0.5], [11.5]])
    assert dense.sets(0.2) == [[0], [1]]
    model = full.Refit(RidgeClassifier()).fit(sparse.csr_array(X), y)
    found = model.predict_credal(sparse.csr_array([[0.5], [11.5]]))
    np.testing.assert_array_equal(found.p_values, dense.p_values)


def test_texts():
    texts = ["good day", "good good", "so good", "bad day", "bad bad", "so bad"]
    model = full.Refit(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, list("pppnnn"))
    assert model.predict_credal(["good good good good"]).sets(0.2) == [["p"]]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_text_column_reaches_the_pipeline(frame):
    X, y = frame({"town": list("ababab"), "rooms": [1, 2, 3, 4, 5, 7]}), [1, 5, 2, 7, 4, 8]
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = full.Refit(make_pipeline(encoder, Ridge())).fit(X, y)
    found = model.predict_credal(frame({"rooms": [2.5], "town": ["b"]})).p_value([[3, 5, 9]])
    exact = full.Ridge(residual="in_sample").fit(model.estimator_[0].transform(X), y)
    np.testing.assert_array_equal(found, exact.predict_credal([0, 1, 2.5]).p_value([[3, 5, 9]]))


def test_processes_give_the_same_result(data):
    X, y, new = data
    alone, shared = (
        full.Refit(Ridge(), n_jobs=n_jobs).fit(X, y).predict_credal(new).p_value([[-1, 0, 1]])
        for n_jobs in (None, 2)
    )
    np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": 2}, "at least 3"),
        ({"grid": [1, 1]}, "two or more"),
        ({"grid": [0, np.nan]}, "Row 1 of grid"),
        ({"refinements": -1}, "refinements=-1"),
        ({"residual": "studentized"}, "'deleted'"),
        ({"nonconformity": lambda model, X, y: 0.0}, "one for each row"),
        ({"nonconformity": lambda model, X, y: y * np.nan}, "must be a number"),
    ],
)
def test_bad_settings(data, options, message):
    X, y, new = data
    with pytest.raises(InputError, match=message):
        full.Refit(Ridge(), **options).fit(X, y).predict_credal(new).p_value(0)


def test_a_categorical_column_stays_one_when_the_new_rows_have_other_categories(data):
    y, towns = data[1], ["a", "b"] * 7 + ["b", "c"]
    encode = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")
    model = full.Refit(make_pipeline(make_column_transformer(encode), Ridge()))
    together = pd.DataFrame({"town": towns}, dtype="category")
    training, new = (pd.DataFrame({"town": t}, dtype="category") for t in (towns[:14], towns[14:]))
    expected = model.fit(together[:14], y).predict_credal(together[14:]).p_value([0.5, 1])
    found = model.fit(training, y).predict_credal(new).p_value([0.5, 1])
    np.testing.assert_array_equal(found, expected)


def test_estimators_that_cannot_be_refitted_say_why(data):
    X, y, new = data
    with pytest.raises(InputError, match="precomputed kernel"):
        full.Refit(SVR(kernel="precomputed")).fit(X @ X.T, y)
    pairs = make_pipeline(SVC(decision_function_shape="ovo"))
    with pytest.raises(InputError, match="svc__decision_function_shape='ovr'"):
        full.Refit(pairs).fit(X, np.arange(14) % 3).predict_credal(new)
    with pytest.raises(ValueError, match=r"new row 0 the candidate -1\.0\. .* grid="):
        full.Refit(PoissonRegressor()).fit(X, abs(y)).predict_credal(new).p_value([-1, 1])


def test_it_counts_features_and_claims_one_target(data):
    model = full.Refit(Ridge())
    assert not hasattr(model, "n_features_in_")
    assert model.fit(*data[:2]).n_features_in_ == 2
    assert not get_tags(model).target_tags.multi_output


@pytest.fixture
def line(rng):
    X = rng.uniform(1, 30, (40, 1))
    return X, X[:, 0] + rng.normal(0, 0.1, 40)


def test_a_prediction_beyond_the_grid_keeps_its_region(line):
    new = [[35], [-5], [15.5]]
    exact = full.Ridge(0, residual="in_sample").fit(*line).predict_credal(new).region(0.1)
    prediction = full.Refit(LinearRegression(), grid=range(1, 31)).fit(*line).predict_credal(new)
    with pytest.warns(PlausiblyWarning, match="2 of 3 rows"):
        region = prediction.region(0.1)
    np.testing.assert_allclose(region.lower, [exact.lower[0], -inf, exact.lower[2]], atol=2e-3)
    np.testing.assert_allclose(region.upper, [inf, *exact.upper[1:]], atol=2e-3)


def test_a_region_away_from_the_prediction_is_found_or_left_open():
    def from_ten(model, X, y):
        return abs(y - 10)

    X, y = np.zeros((9, 1)), 10 + 2.0 ** np.arange(-4, 5)
    model = full.Refit(DummyRegressor(strategy="constant", constant=0), nonconformity=from_ten)
    region = model.set_params(grid=[7, 13, 40]).fit(X, y).predict_credal([[0]]).region(0.7)
    np.testing.assert_allclose(region.pieces(0), [(9.75, 10.25)], atol=1e-3)
    with pytest.warns(PlausiblyWarning, match="end of the grid"):
        region = model.set_params(grid=[1, 7]).fit(X, y).predict_credal([[0]]).region(0.7)
    assert region.contains([[9.75, 10.25]]).all()


def test_imprecision_equals_the_exact_one(line):
    ours, exact = (
        model.fit(*line).predict_credal([[12], [20]])
        for model in (full.Refit(LinearRegression()), full.Ridge(0, residual="in_sample"))
    )
    np.testing.assert_allclose([ours.mmi_pi, exact.mmi_pi], 40 / 82)
    np.testing.assert_allclose([ours.mmi_tv, exact.mmi_tv], 1)


def test_imprecision_that_a_search_cannot_prove_has_another_name():
    X, y = np.zeros((6, 1)), [1, 1, 1, 2, 7, 7]
    ours, exact = (
        model.fit(X, y).predict_credal(X[:2])
        for model in (full.Refit(DummyRegressor()), full.Mean())
    )
    for name in ("mmi_tv", "mmi_pi"):
        with pytest.raises(InputError, match="mmi_lower_bounds"):
            getattr(ours, name)
    np.testing.assert_allclose(full.mmi_lower_bounds(ours), full.mmi_lower_bounds(exact))
    np.testing.assert_allclose(full.mmi_lower_bounds(ours[1]), [exact.mmi_tv[1], exact.mmi_pi[1]])
