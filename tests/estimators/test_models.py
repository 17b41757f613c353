"""The wrappers around the models that people bring: boosters, searches, networks, thresholds."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from plausibly import ConformalClassifier, ConformalRegressor
from plausibly.estimators import ActiveLearner, QuantilePair

MODES = pytest.mark.parametrize("cv", [None, 3])
SMALL = {"n_estimators": 10, "n_jobs": 1}


def three_classes(rng):
    labels = np.repeat([0, 1, 2], [50, 1, 49])
    return labels[:, None] + 0.2 * rng.normal(size=(100, 2)), labels


@pytest.mark.parametrize(
    "estimator",
    [
        XGBClassifier(**SMALL),
        XGBClassifier(**SMALL, objective="multi:softprob", num_class=3),
        XGBClassifier(**SMALL, objective="multi:softmax"),
        make_pipeline(StandardScaler(), XGBClassifier(**SMALL)),
        LGBMClassifier(**SMALL, verbose=-1),
        LGBMClassifier(**SMALL, verbose=-1, objective="multiclass"),
        LGBMClassifier(**SMALL, verbose=-1, objective="multiclass", num_class=3),
        make_pipeline(StandardScaler(), LGBMClassifier(**SMALL, verbose=-1, objective="softmax")),
    ],
)
@pytest.mark.parametrize("names", [np.arange(3), np.array([0, 2, 1]), np.array(["a", "b", "c"])])
def test_boosters_train_on_a_fold_that_lacks_a_class(rng, estimator, names):
    X, labels = three_classes(rng)
    model = ConformalClassifier(estimator, cv=5).fit(X, names[labels])
    assert sorted(len(fitted.classes_) for fitted in model.estimators_) == [2, 3, 3, 3, 3]
    assert model.predict_credal(X[[0, 99]]).sets(0.2) == [[names[0]], [names[2]]]
    for fitted in model.estimators_:
        assert fitted.predict(X[[0, 99]]).tolist() == [names[0], names[2]]


def test_an_evaluation_set_is_renumbered_with_the_labels(rng):
    (X, labels), (other, _) = three_classes(rng), three_classes(rng)
    train = np.r_[:40, 60:100]
    model = ConformalClassifier(XGBClassifier(**SMALL), cv=[(train, np.arange(40, 60))])
    model.fit(X, labels, eval_set=[(other, labels)], verbose=False)
    known = labels != 1
    direct = XGBClassifier(**SMALL).fit(
        X[train], labels[train] // 2, eval_set=[(other[known], labels[known] // 2)], verbose=False
    )
    assert model.estimator_.estimator.evals_result() == direct.evals_result()


def test_a_learner_trains_xgboost_before_every_class_has_turned_up(rng):
    X, labels = three_classes(rng)
    learner = ActiveLearner(XGBClassifier(**SMALL), X, calibration_size=20)
    rows = np.r_[:45, 55:100]
    learner.tell(rows, labels[rows])
    learner.skip(50)
    assert len(learner.ask(3)) == 3
    assert learner.model.predict(X[[0, 99]]).tolist() == [0, 2]


@pytest.mark.parametrize(
    "column", [pd.Series, pl.Series, list, lambda y: pd.Series(y, dtype="Int64")]
)
def test_boosters_take_y_in_any_container(rng, column):
    X = rng.normal(size=(120, 2))
    y = (X[:, 0] > 0).astype(int)
    for model in [
        ConformalClassifier(XGBClassifier(**SMALL)),
        ConformalClassifier(LGBMClassifier(**SMALL, verbose=-1)),
        ConformalRegressor(XGBRegressor(**SMALL), cv=2),
        ConformalRegressor(LGBMRegressor(**SMALL, verbose=-1), scale_estimator=Ridge()),
    ]:
        expected = model.fit(X, y).predict(X)
        np.testing.assert_array_equal(model.fit(X, column(y)).predict(X), expected)


class Network(RegressorMixin, BaseEstimator):
    """Descends a loss that broadcasts wrongly unless y is a column, as in PyTorch."""

    def fit(self, X, y):
        self.slope_ = 0.0
        for _ in range(50):
            self.slope_ -= 0.5 * np.mean((self.predict(X) - np.asarray(y)) * X)
        return self

    def predict(self, X):
        return self.slope_ * X


@pytest.mark.filterwarnings("error")
@MODES
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("scale", [None, Ridge()])
def test_a_column_y_reaches_the_model_and_predict_gives_a_vector(rng, cv, container, scale):
    X = rng.normal(size=(100, 1))
    y = container(3 * X + 0.1 * rng.normal(size=(100, 1)))
    model = ConformalRegressor(Network(), cv=cv, scale_estimator=scale).fit(X, y)
    np.testing.assert_allclose(model.predict(X), 3 * X[:, 0], atol=0.1)
    assert (model.predict_credal(X).region(0.1).size < 1).all()
    assert ConformalRegressor(Network().fit(X, y)).calibrate(X, y).predict(X).shape == (100,)


def test_a_scale_beside_a_boosted_model_does_not_widen_the_intervals(rng):
    X = rng.uniform(size=(2000, 3))
    y = 5 * X[:, 0] + (0.1 + X[:, 1]) * rng.normal(size=2000)
    booster = XGBRegressor(n_estimators=40, learning_rate=0.6, max_depth=8, n_jobs=1)
    plain, scaled = (
        ConformalRegressor(booster, scale_estimator=scale).fit(X, y).predict_credal(X).region(0.1)
        for scale in (None, LGBMRegressor(n_estimators=30, num_leaves=4, n_jobs=1, verbose=-1))
    )
    assert scaled.size.mean() < plain.size.mean()
    assert np.corrcoef(scaled.size, X[:, 1])[0, 1] > 0.9


class Recorder(RegressorMixin, BaseEstimator):
    """Predicts 1, and lists the calls of its copies."""

    def __init__(self, record=print):
        self.record = record

    def fit(self, X, y, sample_weight=None, eval_set=None, groups=None):
        self.record({"X": X, "weight": sample_weight, "eval_set": eval_set, "groups": groups})
        self.fitted_ = True
        return self

    def predict(self, X):
        return np.ones(len(X))


@pytest.mark.parametrize("routing", [False, True])
def test_each_model_gets_its_own_parameters_cut_to_its_rows(routing):
    y, main, scale = np.arange(40.0), [], []
    models = Recorder(lambda call: main.append(call)), Recorder(lambda call: scale.append(call))
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            models[0].set_fit_request(sample_weight=True, eval_set=True, groups=True)
            models[1].set_fit_request(sample_weight=True, eval_set=False, groups=True)
        wrapper = ConformalRegressor(models[0], scale_estimator=models[1])
        wrapper.fit(y[:, None], y, groups=y // 4, sample_weight=y + 1, eval_set="of y")
    assert [call["eval_set"] for call in main + scale] == ["of y"] * 6 + [None]
    for call in main + scale:
        np.testing.assert_array_equal(call["weight"], call["X"][:, 0] + 1)
        np.testing.assert_array_equal(call["groups"], call["X"][:, 0] // 4)
        assert set(np.unique(call["groups"], return_counts=True)[1]) == {4}
        assert set(call["groups"]) <= set(main[0]["groups"])
    wrapper.fit(y[:, None], y, scale_estimator__eval_set="of errors")
    assert (main[-1]["eval_set"], scale[-1]["eval_set"]) == (None, "of errors")


def quantile_models():
    return [LGBMRegressor(**SMALL, objective="quantile", alpha=q, verbose=-1) for q in (0.1, 0.9)]


def test_a_pair_of_fitted_models_goes_straight_to_calibrate(rng):
    X, y = rng.normal(size=(119, 2)), rng.normal(size=119)
    low, high = quantile_models()
    model = ConformalRegressor(QuantilePair(low, high), nonconformity="quantile")
    for end in (low, high):
        with pytest.raises(NotFittedError):
            model.calibrate(X[100:], y[100:])
        end.fit(X[:100], y[:100])
    margin = np.sort(np.maximum(low.predict(X) - y, y - high.predict(X))[100:])[17]
    region = model.calibrate(X[100:], y[100:]).predict_credal(X).region(0.1)
    np.testing.assert_allclose(region.upper, high.predict(X) + margin)


def test_a_pair_gets_its_weights_under_metadata_routing(rng):
    X, y, weights = rng.normal(size=(200, 2)), rng.normal(size=200), rng.exponential(size=200)
    model = ConformalRegressor(QuantilePair(*quantile_models()), nonconformity="quantile")
    unweighted = model.fit(X, y).predict(X)
    weighted = model.fit(X, y, sample_weight=weights).predict(X)
    with sklearn.config_context(enable_metadata_routing=True):
        ends = (end.set_fit_request(sample_weight=True) for end in quantile_models())
        model.set_params(estimator=QuantilePair(*ends)).fit(X, y, sample_weight=weights)
    np.testing.assert_array_equal(model.predict(X), weighted)
    assert not np.allclose(weighted, unweighted)


@MODES
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_search_that_splits_by_them(rng, cv, routing):
    groups = np.repeat(np.arange(12), 5)
    X, y = rng.normal(size=(60, 2)), rng.normal(size=60)
    grouped, plain = (
        GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=k(3)) for k in (GroupKFold, KFold)
    )
    with sklearn.config_context(enable_metadata_routing=routing):
        for estimator in [grouped, plain, make_pipeline(StandardScaler(), grouped)]:
            model = ConformalRegressor(estimator, cv=cv).fit(X, y, groups=groups)
            assert model.calibration_.size == (60 if cv else 15)
        model = ConformalRegressor(QuantilePair(grouped, plain), cv=cv, nonconformity="quantile")
        assert model.fit(X, y, groups=groups).estimators_[0].low_.n_splits_ == 3


def test_an_outer_search_hands_over_its_groups_under_metadata_routing():
    groups, calls = np.repeat(np.arange(12), 5), []
    with sklearn.config_context(enable_metadata_routing=True):
        recorder = Recorder(lambda call: calls.append(call)).set_fit_request(groups=False)
        search = GridSearchCV(ConformalRegressor(recorder), {"cv": [None, 2]}, cv=GroupKFold(2))
        search.fit(groups[:, None], groups, groups=groups)
    assert {n for call in calls for n in np.unique(call["X"], return_counts=True)[1]} == {5}


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.55])
def test_a_calibration_records_that_predict_is_not_the_most_probable_class(rng, threshold):
    X = rng.normal(size=(4000, 1))
    y = X[:, 0] + rng.normal(size=4000) > 0
    estimator = FixedThresholdClassifier(LogisticRegression(), threshold=threshold)
    model = ConformalClassifier(estimator).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), model.predict_proba(X)[:, 1] >= threshold)
    differs = (model.predict(X) != model.predict_credal(X).label).any()
    assert model.calibration_.provenance.get("own_decision_rule", False) == differs
    assert differs == (threshold != 0.5)


@pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")
@pytest.mark.parametrize("cv", [None, 3, LeaveOneOut()])
@pytest.mark.parametrize("grouped", [False, True])
def test_every_prediction_survives_a_pickle(rng, cv, grouped, monkeypatch):
    monkeypatch.setattr("plausibly.cross.cv_plus.TABLE_CELLS", 400)
    X, y = rng.normal(size=(40, 2)), np.r_[5, np.arange(39) % 2]
    options = {"coverage_groups": np.where(X[:, 0] > 0, "a", "b")} if grouped else {}
    for model, read in [
        (ConformalRegressor(Ridge(), cv=cv), lambda p: p.region(0.3).upper),
        (
            ConformalRegressor(Ridge(), cv=cv, scale_estimator=LinearRegression()),
            lambda p: p.mmi_pi,
        ),
        (ConformalClassifier(LogisticRegression(), cv=cv), lambda p: p.credal_set.upper([0])),
        (ConformalClassifier(LogisticRegression(), cv=cv, by_class=True), lambda p: p.region(0.3)),
    ]:
        prediction = model.fit(X, y, **options).predict_credal(X, **options)
        fresh = pickle.dumps(prediction)
        expected = read(prediction)
        for saved in (fresh, pickle.dumps(prediction)):
            np.testing.assert_array_equal(read(pickle.loads(saved)), expected)


@MODES
@pytest.mark.parametrize("cut", [lambda x: x, np.asarray], ids=["series", "categorical"])
def test_groups_from_pandas_cut_keep_their_own_scores(cv, cut):
    X = pd.DataFrame({"age": np.tile([20, 70], 100)}, index=np.arange(200)[::-1])
    y, bands = np.tile([1.0, 5.0], 100), pd.cut(cut(X["age"]), [0, 50, 99])
    model = ConformalRegressor(Recorder(id), cv=cv).fit(X, y + 1, coverage_groups=bands)
    assert model.predict_credal(X, coverage_groups=bands).region(0.1).upper.tolist() == list(y + 1)
