"""The estimators keep scikit-learn's conventions, and hand its objects what they were given."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from plausibly import InputError
from plausibly.estimators import ConformalClassifier, ConformalRegressor

MODES = [None, 3]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("cv", MODES)
@pytest.mark.parametrize(
    "wrapper",
    [
        ConformalClassifier(DecisionTreeClassifier(random_state=0)),
        ConformalRegressor(Ridge(random_state=0)),
    ],
)
def test_scikit_learn_accepts_them(wrapper, cv):
    results = check_estimator(clone(wrapper).set_params(cv=cv), on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


class Spy(RegressorMixin, BaseEstimator):
    """Predicts 0, and remembers what it was trained on."""

    def fit(self, X, y, sample_weight=None, note=None):
        self.X_, self.y_, self.sample_weight_, self.note_ = X, y, sample_weight, note
        return self

    def predict(self, X):
        return np.zeros(len(X))


@pytest.mark.parametrize("cv", MODES)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("piped", [False, True])
def test_frames_and_sample_weights_reach_the_model_unchanged(cv, frame, piped):
    y = np.arange(24.0)
    X = frame({"id": y, "text": [f"row {i}" for i in range(24)]})
    estimator = make_pipeline(FunctionTransformer(), make_pipeline(Spy())) if piped else Spy()
    model = ConformalRegressor(estimator, cv=cv)
    model.fit(X, y, sample_weight=pd.Series(y + 100, index=y[::-1] + 50), note="as is")
    for fitted in model.estimators_:
        spy = fitted[-1][-1] if piped else fitted
        assert type(spy.X_) is frame
        assert list(spy.X_["text"]) == [f"row {i:.0f}" for i in spy.y_]
        assert (list(spy.sample_weight_), spy.note_) == (list(spy.y_ + 100), "as is")
    assert list(model.feature_names_in_) == ["id", "text"]


@pytest.mark.parametrize("cv", MODES)
def test_text_is_classified(cv):
    texts, labels = ["good fine film", "bad dull film"] * 20, ["yes", "no"] * 20
    columns = make_column_transformer((CountVectorizer(), "review"))
    for first, X in [(CountVectorizer(), texts), (columns, pd.DataFrame({"review": texts}))]:
        model = ConformalClassifier(make_pipeline(first, LogisticRegression()), cv=cv)
        model.fit(X, labels, logisticregression__sample_weight=np.ones(40))
        assert model.predict_credal(X[:2]).sets(0.1) == [["yes"], ["no"]]


@pytest.mark.parametrize("cv", [*MODES, GroupKFold(4)])
def test_no_group_is_on_both_sides(cv):
    groups = np.repeat(np.arange(8), 5)
    model = ConformalRegressor(Spy(), cv=cv).fit(groups[:, None], groups, groups=groups.astype(str))
    for spy in model.estimators_:
        assert set(np.bincount(spy.y_.astype(int), minlength=8)) == {0, 5}


@pytest.mark.parametrize("cv", MODES)
def test_fitting_changes_no_parameter_and_survives_a_pickle(rng, cv):
    X, y = rng.normal(size=(2, 60, 2))
    for model, truth, read in [
        (ConformalRegressor(Ridge(), cv=cv), y[:, 0], lambda p: p.region(0.2).upper),
        (ConformalClassifier(GaussianNB(), cv=cv), y[:, 0] > 0, lambda p: p.p_values),
    ]:
        before = model.get_params()
        expected = read(model.fit(X, truth).predict_credal(X))
        assert model.get_params() == before
        assert not hasattr(model.estimator, "n_features_in_")
        with joblib.parallel_config(backend="threading"):
            others = [pickle.loads(pickle.dumps(model)), clone(model).set_params(n_jobs=2)]
            others[1].fit(X, truth)
        for other in others:
            np.testing.assert_array_equal(read(other.predict_credal(X)), expected)
        assert len(read(model.predict_credal(X[:0]))) == 0


def test_folds_train_in_other_processes(rng):
    X, y = rng.normal(size=(30, 2)), rng.normal(size=30)
    one, two = (ConformalRegressor(Ridge(), cv=2, n_jobs=jobs).fit(X, y) for jobs in (None, 2))
    np.testing.assert_array_equal(
        one.predict_credal(X).p_value(y), two.predict_credal(X).p_value(y)
    )


@pytest.mark.parametrize("cv", MODES)
def test_a_precomputed_kernel_is_cut_on_both_axes(rng, cv):
    X, new, y = *rng.normal(size=(2, 40, 3)), rng.normal(size=40)
    direct = ConformalRegressor(KernelRidge(kernel="linear"), cv=cv).fit(X, y).predict_credal(new)
    kernel = ConformalRegressor(KernelRidge(kernel="precomputed"), cv=cv).fit(X @ X.T, y)
    np.testing.assert_allclose(
        kernel.predict_credal(new @ X.T).region(0.2).upper, direct.region(0.2).upper
    )


def test_searches_and_routing_work(rng):
    X, y = rng.normal(size=(60, 2)), np.arange(60.0)
    search = GridSearchCV(ConformalRegressor(Ridge()), {"estimator__alpha": [1e-3, 1e6]}, cv=2)
    assert search.fit(X, X[:, 0]).best_params_ == {"estimator__alpha": 1e-3}
    with sklearn.config_context(enable_metadata_routing=True):
        model = ConformalRegressor(Spy().set_fit_request(sample_weight=True), cv=2)
        model.set_fit_request(coverage_groups=True).set_score_request(sample_weight=False)
        params = {"sample_weight": y + 1, "coverage_groups": y % 2}
        fitted = cross_validate(model, X, y, cv=2, params=params, return_estimator=True)
    first = fitted["estimator"][0]
    np.testing.assert_array_equal(first.estimators_[0].sample_weight_, first.estimators_[0].y_ + 1)
    assert first.calibration_.group_names == (0, 1)


def test_a_fitted_model_is_calibrated_on_every_row_and_left_alone(rng):
    X, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    fitted = LinearRegression().fit(X[:10], y[:10])
    coefficients = fitted.coef_.copy()
    model = ConformalRegressor(fitted).calibrate(X[10:], y[10:])
    frozen = ConformalRegressor(FrozenEstimator(fitted)).fit(X[10:], y[10:])
    assert model.estimator_ is fitted
    assert model.calibration_.size == frozen.calibration_.size == 30
    np.testing.assert_array_equal(fitted.coef_, coefficients)
    np.testing.assert_array_equal(model.predict(X), fitted.predict(X))
    trained = model.fit(X[:20], y[:20]).estimator_
    assert model.calibrate(X[20:], y[20:]).estimator_ is trained is not fitted
    assert model.set_params(estimator=frozen.estimator).calibrate(X, y).estimator_ is not trained


def test_what_is_not_fitted_says_so():
    X, y = np.arange(20.0)[:, None], np.arange(20.0)
    with pytest.raises(NotFittedError, match="Ridge is not fitted"):
        ConformalRegressor(Ridge()).calibrate(X, y)
    model = ConformalRegressor(Ridge())
    with pytest.raises(InputError, match="Row 3 of y"):
        model.fit(X, np.where(y == 3, np.nan, y))
    with pytest.raises(NotFittedError):
        model.predict_credal(X)


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"cv": KFold(2, shuffle=True, random_state=0)}, {"groups": np.arange(12) % 2}, "group 0"),
        ({"cv": [(np.arange(8), np.arange(7, 12))]}, {}, "row 7"),
        ({"cv": [(np.arange(8), np.arange(0))]}, {}, "empty side"),
        ({"cv": []}, {}, "no folds"),
        ({"cv": "prefit"}, {}, "calibrate"),
        ({"cv": 1}, {}, "at least 2"),
        ({"calibration_size": 1.5}, {}, "calibration_size"),
        ({"nonconformity": "lac"}, {}, "nonconformity='lac' is not one of"),
        ({"nonconformity": "scaled"}, {}, "Pass scale_estimator="),
        ({"nonconformity": "quantile"}, {}, "nonconformity='quantile' takes a low and a high"),
        ({"calibration_size": 12}, {}, "calibration_size=12 is too large for 12 sample"),
        ({"cv": 3}, {"groups": np.arange(12) % 2}, "cv=3 is too large for 2 group"),
        ({"cv": 2, "scale_estimator": Ridge()}, {"groups": np.arange(12) % 2}, "two training"),
        ({}, {"coverage_groups": 5}, "coverage_groups has 1"),
        ({"cv": 2}, {"weights": np.ones(12)}, "single split"),
        ({"cv": 2}, {"y": np.ones((12, 2))}, "2 targets"),
        ({}, {"y": np.ones(11)}, "12 rows"),
        ({}, {"groups": [1, 2]}, " groups has 2"),
        ({}, {"coverage_groups": [1, 2]}, "coverage_groups has 2"),
    ],
)
def test_bad_options_are_refused(options, arguments, message):
    with pytest.raises(InputError, match=message):
        ConformalRegressor(Spy(), **options).fit(np.ones((12, 1)), **{"y": np.ones(12)} | arguments)


def test_misuse_after_fitting_is_refused(tmp_path):
    X, y = np.arange(12.0)[:, None], np.arange(12) % 3
    model = ConformalClassifier(GaussianNB(), cv=6).fit(X, y, coverage_groups=y > 0)
    for call, message in [
        (lambda: model.predict_credal(X), "Pass coverage_groups="),
        (lambda: model.predict_credal(X, coverage_groups=y > 0, weights=y), "no weights"),
        (lambda: model.calibrate(X, y), "one model"),
        (lambda: model.calibration_.save(tmp_path / "model"), "whole estimator"),
        (lambda: ConformalClassifier(Spy()).fit(X, y), "neither predict_proba"),
        (lambda: ConformalClassifier(SVC(decision_function_shape="ovo")).fit(X, y), "ovr"),
        (lambda: ConformalClassifier(GaussianNB().fit(X, y)).calibrate(X, y + 1), "is 3"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_margins_of_pairs_are_refused_inside_a_pipeline(rng):
    model = ConformalClassifier(make_pipeline(SVC(decision_function_shape="ovo")))
    with pytest.raises(InputError, match="svc__decision_function_shape='ovr'"):
        model.fit(rng.normal(size=(30, 2)), np.arange(30) % 3)
