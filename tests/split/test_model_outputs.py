"""Outputs and labels as real models give them, and the mistakes that people make with them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import plausibly
from plausibly import UNSEEN, InputError, PlausiblyWarning, calibrate, calibrate_regression


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize(
    "wrap", [np.asarray, pd.DataFrame, lambda x: pd.DataFrame(x, columns=["p"])]
)
def test_a_sigmoid_column_is_the_positive_class(logits, wrap, outputs):
    probs, labels = outputs(50, 2)
    expected = calibrate(probs[:, 1], labels, logits=logits).predict(probs[:, 1]).p_values
    calibration = calibrate(wrap(probs[:, 1:]), labels[:, None], logits=logits)
    for new in (wrap(probs[:, 1:]), probs[:, 1]):
        assert_array_equal(calibration.predict(new).p_values, expected)


def test_a_column_named_after_the_first_class_is_not_taken_for_the_second():
    with pytest.raises(InputError, match="no column for 'dog'"):
        calibrate(pd.DataFrame({"cat": [0.9, 0.2]}), ["cat", "dog"], classes=["cat", "dog"])


@pytest.mark.parametrize(
    "classes", [["c", "a", "b"], {2: "b", 0: "c", 1: "a"}, {"0": "c", "1": "a", "2": "b"}]
)
def test_integer_labels_with_names_for_the_classes(classes, outputs, tmp_path):
    probs, labels = outputs(50, 3)
    calibrate(probs, labels, classes=classes).save(tmp_path / "model")
    named, plain = (
        plausibly.load(tmp_path / "model").predict(probs),
        calibrate(probs, labels).predict(probs),
    )
    assert_array_equal(named.p_values, plain.p_values)
    assert_array_equal(named.label, np.take([*"cab"], plain.label))
    for truth in (labels, np.take([*"cab"], labels)):
        assert_array_equal(named.covers(truth, 0.3), plain.covers(labels, 0.3))
    with pytest.raises(InputError, match="labels is 3"):
        calibrate(probs, labels + 1, classes=classes)


def test_numbers_are_no_positions_where_names_could_mean_them(outputs):
    probs, labels = outputs(50, 3)
    with pytest.raises(InputError, match="labels is 0"):
        calibrate(probs, labels, classes=["1", "2", "3"])
    with pytest.raises(InputError, match="not among the classes"):
        calibrate(pd.DataFrame(probs, columns=["p_2", "p_0", "p_1"]), labels)


def test_a_masked_value_is_refused_where_its_row_cannot_be_left_out(outputs):
    probs, labels = outputs(20)
    hidden = np.ma.masked_array(labels, np.arange(20) == 7)
    prediction, private = calibrate(probs, labels).predict(probs), {"site": "north"}
    for call in [
        lambda: calibrate(probs, labels, weights=hidden + 1),
        lambda: calibrate(list(probs * np.ma.ones_like(hidden)[:, None]), labels),
        lambda: calibrate_regression(probs[:, :2], np.ma.column_stack([hidden, labels])),
        lambda: prediction.covers(hidden, 0.1),
        lambda: plausibly.federated.summarize(probs, hidden, **private),
        lambda: plausibly.federated.summarize_regression(labels, hidden, score_range=9, **private),
    ]:
        with pytest.raises(InputError, match="Row 7 "):
            call()
    assert calibrate(probs, np.ma.masked_array(labels)).size == 20


def test_probabilities_are_not_taken_for_logits(outputs, asarray, rng):
    probs, labels = outputs(50)
    calibration = calibrate(np.log(probs), labels, logits=True)
    for given in (probs, probs[0], probs.round(3), probs.astype(np.float16)):
        with pytest.raises(InputError, match=r"these are probabilities.*logits=True"):
            calibration.predict(asarray(given))
    with pytest.raises(InputError, match="these are probabilities"):
        calibrate(asarray(probs), labels, logits=True)
    assert calibration.predict(asarray([0.3, 0.3, 0.2, 0.201])).shape == ()
    assert len(calibration.predict(asarray(np.vstack([probs, [[3, 0, 0, 0]]])))) == 51


def test_quantiles_are_put_in_order():
    ordered, y = np.tile([-4.0, 4.0], (19, 1)), np.full(19, 5.0)
    frame = pd.DataFrame({"upper": ordered[:, 1], "lower": ordered[:, 0]})
    for old in (ordered, ordered[:, ::-1], frame):
        calibration = calibrate_regression(old, y, score="quantile")
        for new in (ordered, ordered[:, ::-1], frame):
            assert calibration.predict(new).region(0.1).pieces(0) == [(-5, 5)]


@pytest.fixture
def rare(rng):
    """1.9% positives, none of which the model ranks above a half."""
    labels = rng.permutation(4000) < 76
    return rng.uniform(0, 0.1, 4000) + 0.05 * labels, labels.astype(int)


def test_a_class_that_is_never_found_is_named_with_the_remedy(rare):
    chances, labels = rare
    with pytest.warns(PlausiblyWarning, match="never finds class 1.*by_class=True"):
        calibration = calibrate(chances[:2000], labels[:2000])
    with pytest.warns(PlausiblyWarning, match="Class 1 is never found.*by_class=True"):
        plausibly.evaluate.calibrate_abstention(
            calibration, chances[2000:], labels[2000:], error=0.05
        )


@pytest.mark.filterwarnings("error::plausibly.PlausiblyWarning")
def test_by_class_the_table_gives_the_class_that_is_in_the_set(rare):
    chances, labels = rare
    prediction = calibrate(chances, labels, by_class=True).predict(chances)
    table = prediction.to_frame(0.1, backend="pandas")
    assert (table["prediction"] == 0).all()
    assert [1] in table["set"].tolist()
    assert all(
        best in members for best, members in zip(table["most_plausible"], table["set"], strict=True)
    )
    assert_array_equal(prediction.most_plausible, table["most_plausible"])
    assert "most_plausible" not in calibrate(1.0 * labels, labels).predict(chances).to_frame()


@pytest.mark.parametrize("backend", ["polars", "pandas"])
def test_a_class_never_seen_is_saved_shown_and_counted(backend, tmp_path):
    probs, labels = np.tile([0.75, 0.25], (20, 1)), [0] * 15 + [5, 6, 7, 8, 9]
    calibrate(probs, labels, classes=[0, 1, UNSEEN]).save(tmp_path / "model")
    prediction = pickle.loads(pickle.dumps(plausibly.load(tmp_path / "model").predict(probs[:1])))
    assert (prediction.sets(0.1), prediction.sets(0.5)) == ([[0, 1, UNSEEN]], [[0]])
    assert prediction.covers([77], 0.1).all()
    table = prediction.to_frame(0.1, backend=backend)
    assert list(map(str, table["set"][0])) == ["0", "1", "<unseen>"]
    assert table["prediction"].to_list() == prediction.label.tolist() == [0]
