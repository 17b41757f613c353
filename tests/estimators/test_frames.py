"""What the core gives every method reaches the users of the estimators too."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

from plausibly import ConformalClassifier, ConformalRegressor, InputError, bayes, evaluate, full
from plausibly.scores import APS, RealScore

RNG = np.random.default_rng(3)
X = pd.DataFrame(RNG.normal(size=(240, 2)), RNG.permutation(240) + 7, ["a", "b"])
TARGETS = X["a"] + RNG.normal(size=240)
LABELS = (TARGETS > 0).astype(int)
WRAPPED = [
    *((ConformalClassifier(LogisticRegression(), cv=cv), LABELS) for cv in (None, 3)),
    *((ConformalRegressor(LinearRegression(), cv=cv), TARGETS) for cv in (None, 3)),
]
DRAWS = RNG.normal(1, 0.05, 200)


def normal(draws, X, y):
    return -((y - draws[:, None] * np.asarray(X)[:, 0]) ** 2) / 2


@pytest.mark.parametrize(
    ("model", "y"),
    [
        *WRAPPED,
        *((kind(), LABELS) for kind in (full.NearestNeighbors, full.Prototype, full.KernelDensity)),
        *((kind(), TARGETS) for kind in (full.Ridge, full.KernelRidge, full.Mean)),
        (full.Refit(LogisticRegression()), LABELS),
        (full.Refit(LinearRegression()), TARGETS),
        (bayes.LinearRegression(), TARGETS),
        (bayes.Conformal(DRAWS, normal), TARGETS),
        (bayes.Conformal(DRAWS, normal, outcome="class"), LABELS),
    ],
)
def test_predictions_keep_the_index(model, y):
    prediction = model.fit(X, y).predict_credal(X[:3])
    assert prediction.index.equals(X.index[:3])
    assert prediction[1:].index.equals(X.index[1:3])
    if not isinstance(model, full.Refit | bayes.Conformal):
        assert prediction.to_frame(backend="pandas").index.equals(X.index[:3])


def test_scores_across_folds_are_the_mean_of_each_models():
    model = ConformalClassifier(LogisticRegression(), cv=3, nonconformity="aps").fit(X, LABELS)
    expected = np.mean([APS()(fold.predict_proba(X)) for fold in model.estimators_], axis=0)
    np.testing.assert_allclose(model.predict_credal(X).scores, expected)


@pytest.mark.parametrize(("model", "y"), WRAPPED)
@pytest.mark.parametrize(
    ("groups", "codes"),
    [
        (pd.cut(X["b"], [-9, 0, 9]), X["b"] > 0),
        (X > 0, 2 * (X["a"] > 0) + (X["b"] > 0)),
        (pd.Series("low", X.index).mask(X["b"] > 0), X["b"] > 0),
    ],
    ids=["cut", "columns", "missing"],
)
def test_groups_of_any_form_act_as_their_codes(model, y, groups, codes):
    found, expected = (
        model.fit(X, y, coverage_groups=given).predict_credal(X, coverage_groups=given).p_value(y)
        for given in (groups, codes)
    )
    np.testing.assert_array_equal(found, expected)
    assert (found != model.fit(X, y).predict_credal(X).p_value(y)).any()


def test_abstention_refuses_a_tuned_threshold():
    tuned = FixedThresholdClassifier(LogisticRegression(), threshold=0.8)
    model = ConformalClassifier(tuned).fit(X, LABELS)
    with pytest.raises(InputError, match="threshold"):
        evaluate.calibrate_abstention(model.calibration_, model.predict_proba(X), LABELS, error=0.3)


class Squared(RealScore):
    def distance(self, predictions, y):
        return (y - predictions) ** 2


def test_an_own_regression_score_needs_a_single_split():
    own, absolute = (
        ConformalRegressor(LinearRegression(), nonconformity=score).fit(X, TARGETS)
        for score in (Squared(), "absolute")
    )
    np.testing.assert_allclose(
        own.predict_credal(X).size(0.1), absolute.predict_credal(X).size(0.1)
    )
    np.testing.assert_allclose(own.predict(X), absolute.predict(X))
    with pytest.raises(InputError, match="Leave cv= out, or choose a built-in nonconformity="):
        own.set_params(cv=3).fit(X, TARGETS)
