"""Rows come back with their index, and are never paired in the wrong order."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import plausibly
from plausibly import InputError, calibrate, calibrate_regression, evaluate

LADDER = calibrate_regression(np.zeros(19), np.arange(1, 20))


def test_a_table_joins_back_to_its_rows():
    predictions = pd.Series([100.0, 200, 300], index=[2, 0, 1], name="given")
    table = predictions.to_frame().join(LADDER.predict(predictions).to_frame(0.1, backend="pandas"))
    assert table.loc[2, ["given", "lower", "upper"]].tolist() == [100, 82, 118]


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(
    "index", [pd.Index([7, 3, 9, 3]), pd.MultiIndex.from_product([["b", "a"], [2, 1]])]
)
def test_the_index_follows_the_rows_that_are_chosen(real, index, outputs):
    probs, labels = outputs(40)
    frame = pd.DataFrame(probs[:4], index)
    prediction = LADDER.predict(frame[0]) if real else calibrate(probs, labels).predict(frame)
    whole, mask = prediction.to_frame(backend="pandas"), np.array([True, False, True, True])
    assert whole.index.equals(index)
    for rows in [slice(None, None, -2), [3, 0], mask, np.array([1]), []]:
        part = pickle.loads(pickle.dumps(prediction[rows])).to_frame(backend="pandas")
        pd.testing.assert_frame_equal(part, whole.iloc[rows])
    assert prediction[pd.Series(mask, index)].index.equals(index[mask])
    assert prediction[-2].to_frame(backend="pandas").index.equals(index[[2]])


def test_the_same_rows_in_another_order_are_refused(outputs, rng):
    probs, labels = outputs(30)
    frame, y = pd.DataFrame(probs), pd.Series(rng.normal(size=30))
    labels, ones = pd.Series(labels), pd.Series(np.ones(30))
    classes = calibrate(frame, labels, groups=ones, weights=ones)
    reals = calibrate_regression(y, y + 1, scale=ones).predict(y, scale=ones)
    sets = classes.predict(frame, groups=1, weights=1)
    calls = [
        lambda order: calibrate(frame, labels[order]),
        lambda order: calibrate(frame, labels, groups=ones[order]),
        lambda order: calibrate_regression(y, y[order]),
        lambda order: calibrate_regression(y, y, scale=ones[order]),
        lambda order: classes.predict(frame, groups=ones, weights=ones[order]),
        lambda order: sets.covers(labels[order], 0.5),
        lambda order: sets[(labels > 0)[order]],
        lambda order: reals.p_value(y[order]),
        lambda order: reals.region(0.5).contains(y[order]),
        lambda order: reals.credal_set.upper((y[order], 9)),
        lambda order: evaluate.coverage(reals, y[order], 0.5),
        lambda order: evaluate.coverage(sets, labels, 0.5, groups=ones[order]),
        lambda order: evaluate.is_correct(sets, labels[order]),
        lambda order: evaluate.set_coverage(frame > 0.2, labels[order], 0.5),
        lambda order: evaluate.interval_coverage(y, y + 1, y[order], 0.5),
        lambda order: evaluate.rejection_curve(y, (labels > 0)[order]),
        lambda order: plausibly.federated.summarize(frame, labels[order], site="a"),
    ]
    for call in calls:
        call(np.arange(30))
        with pytest.raises(InputError, match=r"another order.*reindex"):
            call(np.arange(30)[::-1])


def test_unrelated_indexes_pair_by_position():
    targets = pd.Series(np.arange(1.0, 20), index=np.arange(19) + 5)
    calibration = calibrate_regression(pd.Series(np.arange(19.0)), targets)
    assert calibration.predict([0]).region(0.1).pieces(0) == [(-1, 1)]


def test_one_row_with_integer_labels_is_read_as_in_a_frame(outputs):
    probs, labels = outputs(40)
    frame, calibration = pd.DataFrame(probs)[[2, 0, 3, 1]], calibrate(probs, labels)
    expected = calibration.predict(probs[5]).p_values
    assert_array_equal(calibration.predict(frame.iloc[5]).p_values, expected)
    targets = pd.DataFrame(np.arange(1, 20)[:, None] * [1, 100])
    boxes = calibrate_regression(0 * targets, targets, scale=pd.Series({1: 100, 0: 1}))
    region = boxes.predict(pd.Series({1: 5000, 0: 0}), scale=[1, 100]).region(0.1)
    assert region.pieces() == [([-18, 3200], [18, 6800])]


AGES = pd.Series(np.tile([5, 30, 70, np.nan], 10))


@pytest.mark.parametrize(
    "groups",
    [
        pd.cut(AGES, [0, 18, 65, 120]),
        AGES,
        AGES.astype("Int64"),
        np.ma.masked_invalid(AGES),
        pl.Series(["a", "b", "c", None] * 10),
        pd.Series(["a", "b", "c", None] * 10, dtype="category"),
        pd.DataFrame({"site": ["n", "n", "s", "s"] * 10, "sex": [0, 1, 0, None] * 10}),
        pl.DataFrame({"site": ["n", "n", "s", None] * 10, "sex": [0, 1, 0, 1] * 10}),
        np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (10, 1)),
    ],
)
def test_groups_as_people_have_them(groups, tmp_path):
    errors = np.tile([1.0, 2, 3, 4], 10)
    calibrate_regression(0 * errors, errors, groups=groups).save(tmp_path / "model")
    calibration = plausibly.load(tmp_path / "model")
    prediction = calibration.predict(np.zeros(3), groups=groups[1:4])
    assert prediction.region(0.1).upper.tolist() == [2, 3, 4]
    whole = calibration.predict(0 * errors, groups=groups)
    assert evaluate.coverage(whole, errors, 0.1, groups=groups).by_group.rows.tolist() == [10] * 4


def test_ranges_match_whether_their_ends_are_whole_or_not():
    calibration = calibrate_regression([0] * 9, [1] * 9, groups=pd.cut([5] * 9, [0, 10]))
    assert calibration.group_names == ("(0, 10]",)
    assert calibration.predict([0], groups=pd.cut([5], [0.0, 10.0, 10.5])).region(0.1).size == 2
