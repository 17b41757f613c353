"""Widths that adapt to any X, and models that predict quantiles or a deviation."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.dummy import DummyRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import plausibly
from plausibly import ConformalRegressor, InputError, calibrate_regression
from plausibly.estimators import QuantileLevels, QuantilePair
from plausibly.evaluate import coverage

RNG = np.random.default_rng(0)
ROUGH = RNG.random(900) < 0.5
NOISE = RNG.normal(size=900)
Y = np.where(ROUGH, 5, 0.5) * NOISE
OTHER = RNG.normal(size=900)
WORDS = np.where(ROUGH, "wild", "calm")
KINDS = pd.Categorical(np.where(ROUGH, None, "a"))
DAYS = np.datetime64("2024-01-01T00") + 24 * RNG.integers(0, 300, 900) + 12 * ROUGH

FORMS = {
    "array": lambda: np.c_[OTHER, ROUGH * 1e-12],
    "missing": lambda: np.c_[np.where(ROUGH, np.nan, OTHER), np.full(900, np.nan)],
    "pandas": lambda: pd.DataFrame(
        {"x": OTHER, "kind": pd.Categorical(np.where(ROUGH, None, "a"))}
    ),
    "nullable": lambda: pd.DataFrame({"x": pd.array(np.where(ROUGH, None, 1), "Int64")}),
    "polars": lambda: pl.DataFrame({"x": OTHER, "kind": WORDS, "none": [None] * 900}),
    "dates": lambda: pd.DataFrame({"time": pd.to_datetime(DAYS, utc=True)}),
    "documents": lambda: WORDS.tolist(),
    "records": lambda: [{"kind": word} for word in WORDS],
    "images": lambda: ROUGH[:, None, None] + np.zeros((900, 2, 2)),
    "wide and sparse": lambda: sparse.hstack(
        [sparse.random(900, 500, 0.01, rng=0), ROUGH[:, None] * 1.0], "csr"
    ),
}


class Zero(DummyRegressor):
    """Takes any X at all."""

    def predict(self, X):
        return np.zeros(X.shape[0] if hasattr(X, "shape") else len(X))


def automatic(model, **options):
    return ConformalRegressor(model, scale_estimator="auto", **options)


@pytest.mark.parametrize("form", FORMS)
def test_widths_adapt_to_any_features(form):
    X = FORMS[form]()
    model = automatic(Zero()).fit(X[:600], Y[:600])
    region = pickle.loads(pickle.dumps(model)).predict_credal(X[600:]).region(0.1)
    rough = ROUGH[600:]
    assert region.size[rough].mean() > 4 * region.size[~rough].mean()
    assert 0.8 < region.contains(Y[600:]).mean() < 0.98
    for row in (600, 601, 602):
        assert model.predict_credal(X[row : row + 1]).size(0.1) == region.size[row - 600]
    assert len(model.predict_credal(X[:0])) == 0


@pytest.mark.parametrize(
    "options", [{}, {"cv": 2}, {"target_transform": "log", "bounds": (1, None)}]
)
def test_recentring_learns_what_the_model_missed(options):
    X, y = OTHER[:, None], 9 + 4 * abs(OTHER) + NOISE / 3
    models = [automatic(LinearRegression(), recenter=on, **options) for on in (False, True)]
    plain, centred = (model.fit(X[:600], y[:600]).predict_credal(X[600:]) for model in models)
    scores = [coverage(one, y[600:], 0.1) for one in (plain, centred)]
    assert scores[1].held
    assert scores[1].interval_score < 0.5 * scores[0].interval_score
    np.testing.assert_allclose(models[1].predict(X[600:]), centred.point)


def test_noise_alone_leaves_the_widths_nearly_alike():
    X = RNG.normal(size=(900, 5))
    model = automatic(LinearRegression(), recenter=True).fit(X[:600], NOISE[:600])
    sizes = model.predict_credal(X[600:]).size(0.1)
    assert sizes.std() < 0.1 * sizes.mean()


def test_units_do_not_matter_and_a_perfect_model_works():
    X = FORMS["array"]()
    sizes = [
        automatic(Zero()).fit(X, unit * Y).predict_credal(X).size(0.1) for unit in (1, 2.0**-40)
    ]
    np.testing.assert_allclose(sizes[0], sizes[1] * 2.0**40)
    assert (automatic(Zero()).fit(X, 0 * Y).predict_credal(X).size(0.1) == 0).all()


def test_a_fitted_model_learns_its_errors_from_half_of_the_rows():
    X = FORMS["array"]()
    model = automatic(Zero().fit(X, Y)).calibrate(X[:600], Y[:600])
    sizes = model.predict_credal(X).size(0.1)
    assert model.calibration_.size == 300
    assert sizes[ROUGH].mean() > 4 * sizes[~ROUGH].mean()


def test_an_update_keeps_the_forest_and_the_distribution():
    X = FORMS["array"]()
    model = automatic(Zero(), recenter=True, bounds=(-30, 30)).fit(X[:600], Y[:600])
    updated = model.updated(X[600:], Y[600:], window=300).predict_credal(X[:9])
    afresh = model.calibrate(X[600:], Y[600:]).predict_credal(X[:9])
    np.testing.assert_allclose(updated.distribution.crps(0), afresh.distribution.crps(0))


def test_several_targets_and_a_precomputed_kernel():
    X, y = FORMS["array"](), np.c_[Y, 100 * OTHER]
    region = automatic(DummyRegressor(), recenter=True).fit(X, y).predict_credal(X).region(0.1)
    assert region.contains(y).mean() > 0.85
    kernel = X[:200] @ X[:200].T
    model = automatic(KernelRidge(kernel="precomputed")).fit(kernel, Y[:200])
    assert np.isfinite(model.predict_credal(kernel[:3]).size(0.1)).all()


@pytest.mark.parametrize("cv", [None, 3])
def test_the_point_prediction_of_quantiles_is_their_median(cv):
    X, y = OTHER[:, None], np.exp(NOISE)
    low, median, high = (DummyRegressor(strategy="quantile", quantile=q) for q in (0.05, 0.5, 0.95))
    uneven = QuantileLevels(low, (0.05, 0.5, 0.7, 0.8, 0.95))
    for quantiles in (QuantilePair(low, high, median), uneven):
        model = ConformalRegressor(quantiles, nonconformity="quantile", cv=cv).fit(X, y)
        prediction = model.predict_credal(X)
        np.testing.assert_allclose(model.predict(X), np.median(y), rtol=0.1)
        np.testing.assert_allclose(prediction.point, model.predict(X))
        assert 0.85 < prediction.covers(y, 0.1).mean() < 0.95
        assert 0.73 < (y <= prediction.distribution.quantile(0.8).upper).mean() < 0.87


def test_boosting_libraries_predict_many_levels():
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    X, levels = ROUGH[:, None] * 1.0, [0.05, 0.5, 0.8, 0.95]
    options = {"n_estimators": 15, "learning_rate": 0.3, "n_jobs": 1}
    models = [
        xgboost.XGBRegressor(objective="reg:quantileerror", quantile_alpha=levels, **options),
        QuantileLevels(
            lightgbm.LGBMRegressor(objective="quantile", verbose=-1, **options), levels, "alpha"
        ),
    ]
    for quantiles in models:
        model = ConformalRegressor(quantiles, nonconformity="quantile").fit(X, Y)
        np.testing.assert_allclose(model.predict(X), model.estimator_.predict(X)[:, 1])
        calm, rough = model.predict_credal(np.array([[0.0], [1.0]])).size(0.1)
        assert rough > 4 * calm


@pytest.mark.parametrize("cv", [None, 3])
def test_a_deviation_is_a_scale(cv):
    X = OTHER[:, None] ** 3
    pipeline = make_pipeline(StandardScaler(), BayesianRidge())
    model = ConformalRegressor(pipeline, nonconformity="deviation", cv=cv).fit(X[:60], Y[:60])
    near, far = model.predict_credal([[0], [1e4]]).size(0.2)
    assert far > 2 * near
    if cv is None:
        mean, deviation = model.estimator_.predict(X[60:], return_std=True)
        expected = calibrate_regression(mean, Y[60:], scale=deviation).predict(
            mean, scale=deviation
        )
        found = model.calibrate(X[60:], Y[60:]).predict_credal(X[60:])
        np.testing.assert_allclose(found.size(0.1), expected.size(0.1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale_estimator": "automatic"}, "must be one of"),
        ({"recenter": True}, "needs scale_estimator='auto'"),
        ({"scale_estimator": "auto", "nonconformity": "deviation"}, "takes point predictions"),
        ({"bounds": (0, None)}, f"Row {(Y < 0).argmax()} of y"),
        ({"target_transform": "root"}, "target_transform='root'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        ConformalRegressor(Zero(), **options).fit(OTHER[:, None], Y)


def test_the_scale_of_errors_reads_an_array_as_it_read_a_frame(rng):
    X = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    y = X["a"].abs() * rng.normal(size=400)
    for first, second in [(X, X.to_numpy()), (X.to_numpy(), X)]:
        model = plausibly.ConformalRegressor(DummyRegressor(), scale_estimator="auto").fit(first, y)
        assert np.array_equal(*(model.predict_credal(rows).size(0.1) for rows in (first, second)))
