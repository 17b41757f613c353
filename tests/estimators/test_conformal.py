"""Split, cross-conformal and CV+ predictions against their definitions, by refitting."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.model_selection import (
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

from plausibly import UNSEEN, PlausiblyWarning
from plausibly.cross.ends import Ends
from plausibly.estimators import ConformalClassifier, ConformalRegressor, QuantilePair
from plausibly.prediction.real import RealPrediction
from plausibly.reference import Reference
from plausibly.scores import APS

SPLITTERS = {
    "folds": (KFold(4), 1),
    "jackknife": (LeaveOneOut(), 1),
    "repeated": (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), 2),
    "split": (ShuffleSplit(1, test_size=0.7, random_state=0), 1),
}


def sample(rng, rows):
    X = rng.normal(size=(rows, 2))
    return X, X[:, 0] + rng.normal(size=rows) * np.exp(X[:, 1] / 2), rng.integers(0, 2, rows)


def quantile_pair():
    return QuantilePair(*(DummyRegressor(strategy="quantile", quantile=q) for q in (0.2, 0.8)))


@pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")
@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("score", ["absolute", "signed", "quantile", "scaled"])
@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_are_those_of_cv_plus(rng, splitter, score, grouped):
    (X, y, groups), (new, _, new_groups) = sample(rng, 23), sample(rng, 4)
    cv, repeats = SPLITTERS[splitter]
    base = quantile_pair() if score == "quantile" else LinearRegression()
    difficulty = LinearRegression() if score == "scaled" else None
    model = ConformalRegressor(base, cv=cv, nonconformity=score, scale_estimator=difficulty)
    model.fit(X, y, coverage_groups=groups if grouped else None)
    prediction = model.predict_credal(new, coverage_groups=new_groups if grouped else None)

    lows, highs, counted, both = [], [], [], np.vstack([new, X])
    for train, held_out in cv.split(X):
        outputs = clone(base).fit(X[train], y[train]).predict(both)
        low, high = outputs.T if score == "quantile" else (outputs, outputs)
        scale = np.ones(len(both))
        if difficulty:
            inner = KFold(5, shuffle=True, random_state=0)
            errors = np.abs(y[train] - cross_val_predict(base, X[train], y[train], cv=inner))
            scale = clone(difficulty).fit(X[train], errors).predict(both).clip(errors.mean() / 10)
        for row in held_out:
            left, right = np.array([low[4 + row] - y[row], y[row] - high[4 + row]]) / scale[4 + row]
            left, right = (left, right) if score == "signed" else [max(left, right)] * 2
            lows.append(low[:4] - left * scale[:4])
            highs.append(high[:4] + right * scale[:4])
            counted.append((new_groups == groups[row]) | (not grouped))
    grid, counted = np.linspace(-9, 9, 2000), np.array(counted)[..., None]
    below = np.sum(counted & (np.array(lows)[..., None] <= grid), axis=0)
    above = np.sum(counted & (np.array(highs)[..., None] >= grid), axis=0)
    p = (repeats + np.minimum(below, above)) / (repeats + counted.sum(axis=0))
    p = np.minimum(1, 2 * p) if score == "signed" else p

    np.testing.assert_allclose(prediction.p_value(grid[None]), p)
    np.testing.assert_allclose(prediction.credal_set.contour(grid[None]), p)
    np.testing.assert_allclose(prediction.point, model.predict(new))
    assert len(model.predict_credal(new[:0], coverage_groups=[] if grouped else None).point) == 0
    for alpha in [0.02, 0.1, 0.25, 0.5, 0.9]:
        region = prediction.region(alpha, allow_empty=True)
        np.testing.assert_array_equal(region.contains(grid[None]), p > alpha + 1e-12)
        assert not prediction.region(alpha).empty.any()


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 3), st.booleans())
def test_searching_the_runs_equals_sorting_them(seed, folds, groups, scaled):
    rng = np.random.default_rng(seed)
    strata = np.append(rng.integers(0, groups * folds, 60), folds * np.arange(groups))
    knots = rng.integers(-5, 6, len(strata)) * 1.0
    start, group = rng.integers(-4, 5, (7, folds)) * 1.0, rng.integers(0, groups, 7)
    scale = rng.choice([0.5, 1, 3], (7, folds)) if scaled else np.ones((7, folds))
    reference = Reference.of(knots, part=strata, parts=groups * folds)
    ends = Ends(reference, start, scale if scaled else None, group)
    every = start[:, strata % folds] + knots * scale[:, strata % folds]
    every = np.sort(np.where(strata // folds == group[:, None], every, np.inf), axis=1)
    rank = rng.integers(1, np.isfinite(every).sum(axis=1) + 1)
    for method in (ends._select, ends._sort, ends.smallest):
        np.testing.assert_array_equal(method(rank), every[np.arange(7), rank - 1])
    y = rng.integers(-9, 10, (7, 3)) * 1.0
    np.testing.assert_array_equal(ends.count(y), np.sum(every[:, None] <= y[..., None], axis=2))


@given(
    st.integers(0, 2**32),
    st.sampled_from(["absolute", "signed", "quantile"]),
    st.sampled_from(["folds", "repeated"]),
)
def test_the_credal_set_is_that_of_the_whole_step_function(seed, score, splitter):
    rng = np.random.default_rng(seed)
    X, y, groups = rng.normal(size=(14, 1)), rng.integers(-4, 5, 14), rng.integers(0, 2, 14)
    tree = DecisionTreeRegressor()  # Its folds disagree, and its ends tie.
    base = QuantilePair(tree, DummyRegressor()) if score == "quantile" else tree
    model = ConformalRegressor(base, cv=SPLITTERS[splitter][0], nonconformity=score)
    quick = model.fit(X, y, coverage_groups=groups).predict_credal(X, coverage_groups=groups)
    events = np.sort(rng.choice([*range(-6, 7), 0.5], (2, 14, 20)), axis=0)
    for read in [
        lambda p: p.functions.mode(),
        lambda p: p.credibility,
        lambda p: p.credal_set.lower(events),
        lambda p: p.credal_set.upper(events),
        lambda p: p.credal_set.cdf(events[0]),
    ]:
        np.testing.assert_array_equal(read(quick), read(RealPrediction(quick.functions.steps())))


def test_large_batches_give_what_single_rows_do(rng):
    (X, y, _), (new, truth, _) = sample(rng, 3000), sample(rng, 9000)
    prediction = ConformalRegressor(LinearRegression(), cv=5).fit(X, y).predict_credal(new)
    region = prediction.region(0.1)
    np.testing.assert_array_equal(region.contains(truth), prediction.p_value(truth) > 0.1)
    for row in [0, 8999]:
        assert prediction[row].region(0.1).pieces() == region.pieces(row)


def test_many_folds_are_asked_block_by_block(rng, monkeypatch):
    (X, y, _), (new, truth, _) = sample(rng, 34), sample(rng, 9)
    model = ConformalRegressor(DecisionTreeRegressor(max_depth=2), cv=LeaveOneOut()).fit(X, y)
    whole = model.predict_credal(new)
    monkeypatch.setattr("plausibly.cross.cv_plus.TABLE_CELLS", 34 * 4)
    blocks = model.predict_credal(new)
    assert not hasattr(blocks.functions, "low")
    new[:] = 0
    model.set_params(cv=2).fit(X, -y)
    for read in [
        lambda p: p.region(0.1).lower,
        lambda p: p.point,
        lambda p: p.p_value(truth),
        lambda p: p.mmi_pi,
        lambda p: p[[7, 2]].credal_set.lower((-2, 2)),
        lambda p: p[[]].region(0.1).size,
    ]:
        np.testing.assert_array_equal(read(blocks), read(whole))


def test_jackknife_plus_misses_at_most_twice_alpha_when_each_row_is_left_out(rng):
    X, y, _ = sample(rng, 12)
    model, missed = ConformalRegressor(DecisionTreeRegressor(), cv=LeaveOneOut()), 0
    for train, new in LeaveOneOut().split(X):
        region = model.fit(X[train], y[train]).predict_credal(X[new]).region(0.2, allow_empty=True)
        missed += not region.contains(y[new])[0]
    assert missed <= 2 * 0.2 * 12


@pytest.mark.parametrize("cv", [None, 5])
def test_too_few_rows_give_everything(cv):
    X, y = np.arange(8.0)[:, None], np.arange(8) % 2
    regressor = ConformalRegressor(LinearRegression(), cv=cv).fit(X, y).predict_credal(X)
    classifier = ConformalClassifier(GaussianNB(), cv=cv).fit(X, y).predict_credal(X)
    with pytest.warns(PlausiblyWarning, match="at least 9"):
        assert np.isinf(regressor.region(0.1).size).all()
    with pytest.warns(PlausiblyWarning, match="at least 9"):
        assert classifier.region(0.1).all()


def test_a_scale_estimator_widens_hard_rows_even_if_the_model_interpolates(rng):
    X, y, _ = sample(rng, 600)
    model = ConformalRegressor(LinearRegression(), scale_estimator=LinearRegression())
    easy, hard = model.fit(X, y).predict_credal([[0, -1], [0, 1]]).region(0.1).size
    assert hard > 1.5 * easy
    model.set_params(estimator=DecisionTreeRegressor(random_state=0))
    easy, hard = model.fit(X, y).predict_credal([[0, -1], [0, 1]]).region(0.1).size
    assert hard > 1.5 * easy


def test_a_model_without_errors_gets_one_scale_for_all_rows():
    X = np.arange(80.0)[:, None]
    model = ConformalRegressor(DummyRegressor(), scale_estimator=LinearRegression())
    region = model.fit(X, np.full(80, 3.0)).predict_credal(X).region(0.1)
    np.testing.assert_allclose([region.lower, region.upper], 3)


def test_several_targets_keep_their_names_and_get_a_scale_each(rng):
    X = rng.normal(size=(400, 2))
    y = pd.DataFrame(X + rng.normal(size=(400, 2)) * [1, 100], columns=["small", "large"])
    model = ConformalRegressor(LinearRegression(), scale_estimator=DummyRegressor()).fit(X, y)
    table = model.predict_credal(X[:1]).to_frame()
    small, large = (table[f"upper_{name}"][0] - table[f"lower_{name}"][0] for name in y)
    assert 70 < large / small < 140


def test_groups_of_mixed_types_keep_their_own_scores():
    groups, y = ["wide", 1] * 20, np.tile([5.0, 1.0], 20)
    zero = DummyRegressor(strategy="constant", constant=0)
    for seed in range(4):
        model = ConformalRegressor(zero, cv=4, random_state=seed)
        model.fit(y[:, None], y, coverage_groups=groups)
        prediction = model.predict_credal([[0], [0]], coverage_groups=[1, "wide"])
        assert prediction.region(0.1).upper.tolist() == [1, 5]


def test_weights_follow_their_rows_into_calibration():
    X, y = np.zeros((6, 1)), np.array([9, 9, 1, 2, 3, 4])
    zero = DummyRegressor(strategy="constant", constant=0).fit(X, y)
    model = ConformalRegressor(zero).calibrate(X[2:], y[2:], weights=[1, 1, 1, 6])
    assert model.predict_credal(X[:1], weights=[1]).region(0.5).pieces(0) == [(-4, 4)]
    model.set_params(calibration_size=3).fit(X, y, weights=y)
    reference = model.calibration_.reference
    np.testing.assert_allclose(
        -np.diff(reference.mass) * reference.weight_unit, reference.knots[:-1]
    )


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("grouped", [False, True])
def test_p_values_are_cross_conformal(rng, splitter, by_class, grouped):
    (X, y, groups), (new, _, new_groups) = sample(rng, 40), sample(rng, 5)
    labels, classes = np.where(y > 0, "up", "down"), np.array(["down", "rare", "up", UNSEEN])
    labels[0] = "rare"  # Some model never sees it.
    cv, repeats = SPLITTERS[splitter]
    model = ConformalClassifier(GaussianNB(var_smoothing=0.1), cv=cv, by_class=by_class)
    model.fit(X, labels, coverage_groups=groups if grouped else None)
    prediction = model.predict_credal(new, coverage_groups=new_groups if grouped else None)

    counts, totals, probabilities = np.zeros((5, 4)), np.zeros((5, 4)), []
    for train, held_out in cv.split(X):
        fitted = GaussianNB(var_smoothing=0.1).fit(X[train], labels[train])
        table = pd.DataFrame(fitted.predict_proba(np.vstack([X, new])), columns=fitted.classes_)
        table = table.reindex(columns=classes, fill_value=0)
        probabilities.append(table[40:].to_numpy().copy())
        seen_once = np.sum(np.unique(labels[train], return_counts=True)[1] == 1) / len(train)
        share = np.minimum(seen_once, table.max(axis=1) / 2)
        for name in set(classes) - set(fitted.classes_):
            table[name] = share
        for row in held_out:
            group = (new_groups == groups[row]) | (not grouped)
            peers = np.outer(group, (classes == labels[row]) | (not by_class))
            counts += peers & (table[labels[row]][row] <= table[40:].to_numpy())
            totals += peers
    p_values = (repeats + counts) / (repeats + totals)
    np.testing.assert_allclose(prediction.p_values, p_values)
    np.testing.assert_allclose(model.predict_proba(new), np.mean(probabilities, axis=0)[:, :3])
    np.testing.assert_array_equal(prediction.label, model.predict(new))
    np.testing.assert_array_equal(prediction.classes, classes)


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("classes", [2, 3])
def test_margins_and_randomised_scores_cover(rng, cv, classes):
    labels = rng.integers(0, classes, 4000)
    X = np.eye(classes)[labels] + rng.normal(size=(4000, classes))
    model = ConformalClassifier(RidgeClassifier(), cv=cv, nonconformity=APS(randomized=True))
    prediction = model.fit(X[:2000], labels[:2000]).predict_credal(X[2000:], rng=0)
    covered = prediction.region(0.2, allow_empty=True)[np.arange(2000), labels[2000:]]
    assert covered.mean() == pytest.approx(0.8, abs=0.06)
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
