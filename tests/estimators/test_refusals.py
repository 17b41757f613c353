"""What the estimators refuse, in whose words, and that a refusal changes nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB

import plausibly
from plausibly import ConformalClassifier, ConformalRegressor, InputError, PlausiblyWarning
from plausibly.estimators import ActiveLearner, QuantilePair, simulate_labelling

X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), index=np.arange(100) * 3)
Y = (X[0] > 0).astype(int)
WRAPPERS = pytest.mark.parametrize(
    "wrapper", [lambda: ConformalRegressor(Ridge()), lambda: ConformalClassifier(GaussianNB())]
)


@WRAPPERS
@pytest.mark.parametrize("method", ["fit", "calibrate"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.ma.masked_array(Y, np.arange(100) == 7)}, "Row 7 of y is masked"),
        ({"y": np.ma.masked_array(Y, np.arange(100) == 7)[:, None]}, "Row 7 of y is masked"),
        ({"y": np.where(np.arange(100) == 7, np.nan, Y + 5), "X": np.ones((100, 9))}, "Row 7 of y"),
        ({"y": Y[::-1]}, r"y.reindex\(X.index\)"),
        ({"coverage_groups": Y[::-1]}, r"coverage_groups.reindex\(X.index\)"),
        ({"weights": Y[::-1], "X": X.to_numpy()}, r"weights.reindex\(y.index\)"),
        ({"weights": np.zeros(100)}, "Every weight is 0"),
    ],
)
def test_a_refused_call_changes_nothing(wrapper, method, arguments, message):
    model = wrapper().fit(X, Y)
    before = dict(vars(model))
    with pytest.raises(InputError, match=message):
        getattr(model, method)(**{"X": X, "y": Y} | arguments)
    assert vars(model).keys() == before.keys()
    assert all(getattr(model, name) is value for name, value in before.items())


@WRAPPERS
def test_whatever_goes_with_the_rows_is_checked(wrapper):
    for name in ["groups", "sample_weight"]:
        with pytest.raises(InputError, match=f"{name} has the same index as X"):
            wrapper().fit(X, Y, **{name: Y[::-1]})
        with pytest.raises(InputError, match=f"Row 2 of {name} is masked"):
            wrapper().fit(X, Y, **{name: np.ma.masked_equal(np.arange(100), 2)})
    model = wrapper().fit(X, Y.reset_index(drop=True), coverage_groups=Y)
    with pytest.raises(InputError, match="coverage_groups has the same index as X"):
        model.predict_credal(X, coverage_groups=Y[::-1])
    with pytest.raises(InputError, match="X has 100 rows and coverage_groups has 3"):
        model.predict_credal(X, coverage_groups=Y[:3])


class Echo(BaseEstimator):
    """Answers with its input."""

    def fit(self, X, y):
        self.classes_ = np.arange(2)
        return self

    def predict(self, X):
        return X[:, 0]

    def predict_proba(self, X):
        return X


@pytest.mark.parametrize("cv", [3, [(np.arange(30), np.arange(30, 60))]])
@pytest.mark.parametrize(
    ("wrapper", "options", "value", "message"),
    [
        (ConformalRegressor, {}, np.nan, "Row 41 of the estimator's predictions"),
        (ConformalRegressor, {"scale_estimator": Echo()}, np.inf, "Row 41 of (the|scale_)"),
        (ConformalClassifier, {}, 9, "Row 41 of the estimator's prob.*plausibly.calibrate with"),
    ],
)
def test_errors_name_the_row_of_X(cv, wrapper, options, value, message):
    good, y = np.full((60, 2), 0.5), np.arange(60) % 2
    bad = np.where(np.arange(60)[:, None] == 41, value, good)
    model = wrapper(Echo(), cv=cv, **options).fit(good, y)
    for call in [lambda: model.fit(bad, y), lambda: model.predict_credal(bad)]:
        with pytest.raises(InputError, match=message) as refusal:
            call()
        assert refusal.value.row == 41


def test_errors_name_the_estimators_options():
    with pytest.raises(InputError, match="nonconformity='best'"):
        ConformalClassifier(GaussianNB(), nonconformity="best").fit(X, Y)
    with pytest.raises(InputError, match="nonconformity='quantile'"):
        ConformalRegressor(QuantilePair(Ridge(), Ridge())).fit(X, Y)
    with pytest.raises(InputError, match="of scale_estimator has the value -"):
        ConformalRegressor(Ridge().fit(X, Y), scale_estimator=Ridge().fit(X, -Y)).calibrate(X, Y)


def test_a_time_series_split_draws_a_warning():
    with pytest.warns(PlausiblyWarning, match="not exchangeable") as caught:
        ConformalRegressor(Ridge(), cv=TimeSeriesSplit(3)).fit(X, Y)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_learner_refuses_without_a_trace():
    learner = ActiveLearner(GaussianNB(), X, classes=[0, 1])
    rows = learner.ask(30)
    learner.tell(rows, Y.iloc[rows])
    model, following = learner.model, learner.ask(5)
    misspelt = np.where(np.arange(100) == following[-1], 11, Y)
    for call, message in [
        (lambda: learner.tell(rows, Y.iloc[rows[::-1]]), "labels has the same index"),
        (lambda: learner.tell([1, 2], np.ma.masked_equal([0, 1], 1)), "Row 1 of labels"),
        (lambda: learner.skip(np.ma.masked_equal([0, 1], 1)), "Row 1 of rows"),
        (lambda: simulate_labelling(learner, Y[::-1], X, Y, budget=40), "index as pool"),
        (lambda: simulate_labelling(learner, Y, X, Y[::-1], budget=40), "index as X_test"),
        (lambda: simulate_labelling(learner, misspelt, X, Y, budget=40), "is 11"),
        (lambda: ActiveLearner(GaussianNB(), X, calibration=(X, Y[::-1])), "same index"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
        assert learner.model is model
        assert (learner.rows.tolist(), learner.ask(5).tolist()) == (list(rows), list(following))


def test_an_interrupted_fit_changes_nothing(rng):
    class Interrupted(Ridge):
        def fit(self, X, y):
            if len(X) > 100:
                raise KeyboardInterrupt
            return super().fit(X, y)

    X, y = rng.normal(size=(400, 2)), rng.normal(size=400)
    model = plausibly.ConformalRegressor(Interrupted()).fit(X[:100], y[:100])
    before = model.predict_credal(X).size(0.1)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert np.array_equal(model.predict_credal(X).size(0.1), before)
