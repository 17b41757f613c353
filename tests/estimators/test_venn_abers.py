"""`VennAbersClassifier`."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator
from xgboost import XGBClassifier

import plausibly
from plausibly import InputError, VennAbersClassifier, evaluate

X, Y = make_classification(4000, 12, n_informative=5, n_redundant=7, n_classes=3, random_state=0)
NAMES = np.array(["b", "c", "a"])[Y]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("cv", [None, 3])
def test_scikit_learn_accepts_it(cv):
    wrapper = VennAbersClassifier(DecisionTreeClassifier(random_state=0), cv=cv)
    results = check_estimator(wrapper, on_fail=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_a_fitted_model_is_calibrated_as_its_outputs_are():
    model = GaussianNB().fit(X[:500], NAMES[:500])
    known, probs = (X[500:2000], NAMES[500:2000]), model.predict_proba(X)
    plain = plausibly.calibrate_probabilities(probs[500:2000], known[1], classes=model.classes_)
    for wrapper in (
        VennAbersClassifier(model).calibrate(*known),
        VennAbersClassifier(FrozenEstimator(model)).fit(*known),
    ):
        np.testing.assert_array_equal(wrapper.predict_proba(X), plain.predict(probs).probabilities)
        np.testing.assert_array_equal(wrapper.predict_estimate(X).label, model.predict(X))


def test_folds_calibrate_and_a_model_of_all_rows_predicts():
    wrapper = VennAbersClassifier(GaussianNB(), cv=KFold(3)).fit(X, Y)
    held_out = cross_val_predict(GaussianNB(), X, Y, cv=KFold(3), method="predict_proba")
    expected = plausibly.calibrate_probabilities(held_out, Y).predict(
        GaussianNB().fit(X, Y).predict_proba(X)
    )
    np.testing.assert_allclose(wrapper.predict_proba(X), expected.probabilities)


@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        XGBClassifier(n_estimators=5, n_jobs=1),
        LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
    ],
)
def test_other_libraries_with_frames_and_groups(model):
    frame = pd.DataFrame(X, index=np.arange(4000)[::-1] * 2).add_prefix("x")
    sites = np.where(X[:, 0] > 0, "north", "south")
    wrapper = VennAbersClassifier(model, calibration_size=0.5)
    wrapper.fit(frame[:2500], Y[:2500], coverage_groups=sites[:2500])
    estimate = wrapper.predict_estimate(frame[2500:], coverage_groups=sites[2500:])
    assert estimate.to_frame(backend="pandas").index.equals(frame.index[2500:])
    assert evaluate.calibration_error(estimate, Y[2500:], bins=5) < 0.05
    with pytest.raises(InputError, match="coverage_groups"):
        wrapper.predict_proba(frame)


def test_abstention_lasts_until_the_next_fit():
    wrapper = VennAbersClassifier(GaussianNB())
    with pytest.raises(NotFittedError):
        wrapper.calibrate_abstention(X, NAMES, error=0.2)
    wrapper.fit(X[:1500], NAMES[:1500])
    wrapper.calibrate_abstention(X[1500:3000], NAMES[1500:3000], error=0.15)
    accept = wrapper.predict_estimate(X[3000:]).accept
    assert 0.1 < accept.mean() < 0.9
    right = (wrapper.predict(X[3000:]) == NAMES[3000:])[accept]
    assert right.mean() > evaluate.coverage_band(len(right), 0.15)[0]
    assert wrapper.fit(X, NAMES).calibration_.acceptance is None


def test_a_class_that_the_model_never_saw_needs_a_name():
    model = LogisticRegression().fit(X[Y < 2], Y[Y < 2])
    wrapper = VennAbersClassifier(model)
    with pytest.raises(InputError, match="classes="):
        wrapper.calibrate(X, Y)
    with pytest.raises(InputError, match="covariate shift"):
        wrapper.fit(X, Y, weights=np.ones(4000))
    assert not hasattr(wrapper, "classes_")
    assert wrapper.set_params(classes=[0, 1, 2]).calibrate(X, Y).predict_proba(X).min() > 0


def test_sample_weight_undoes_undersampling():
    kept = (Y == 0) | (np.arange(4000) % 5 == 0)
    rows, labels, counts = X[kept], Y[kept] == 0, np.where(Y[kept] == 0, 1, 5)
    frozen = FrozenEstimator(GaussianNB().fit(X[:200], Y[:200] == 0))
    for wrapper in (VennAbersClassifier(GaussianNB(), cv=3), VennAbersClassifier(frozen)):
        chances = wrapper.fit(rows, labels, sample_weight=counts).predict_proba(X)[:, 1]
        assert chances.mean() == pytest.approx(1 / 3, abs=0.03)
        assert wrapper.fit(rows, labels).predict_proba(X)[:, 1].mean() > 0.5
