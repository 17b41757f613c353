"""An updated calibration is the one that all the rows would have given, to the saved byte."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

import plausibly
from plausibly import InputError, calibrate, calibrate_regression, scores

PARTS = [slice(0, 40), slice(40, 40), slice(40, 70), slice(70, 90)]


def cut(arrays, rows):
    return {name: values[rows] for name, values in arrays.items()}


def in_parts(start, arrays, window, path, **options):
    calibration = start(**cut(arrays, PARTS[0]))
    for rows in PARTS[1:]:
        calibration.save(path)
        calibration = plausibly.load(path).updated(**cut(arrays, rows), window=window, **options)
    return calibration


def beside(rng, names):
    groups = np.r_[["gone"] * 10, rng.choice(["b", "d"], 60), rng.choice(["a", "b"], 20)]
    everything = {"groups": groups, "weights": rng.random(90), "scale": rng.uniform(1, 2, 90)}
    return {name: everything[name] for name in names}


@pytest.mark.parametrize("window", [None, 55, 10])
@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, []),
        ({"by_class": True, "score": "aps"}, ["groups"]),
        ({"smooth": True, "consonance": "rescale"}, ["weights", "groups"]),
    ],
)
def test_classes(options, names, window, outputs, rng, saved_bytes, tmp_path):
    arrays = dict(zip(["probs", "labels"], outputs(90), strict=True)) | beside(rng, names)
    found = in_parts(lambda **x: calibrate(**x, **options), arrays, window, tmp_path / "file")
    fresh = calibrate(**cut(arrays, slice(-(window or 0), None)), **options)
    assert found.arrivals.rows_read == 90
    vars(fresh)["arrivals"] = fresh.arrivals._replace(rows_read=90)
    assert saved_bytes(found) == saved_bytes(fresh)


@pytest.mark.parametrize("joint", [False, True])
def test_padding_and_the_draws_of_a_seed(joint, rng, saved_bytes, tmp_path):
    arrays = {"probs": rng.normal(size=(90, 3, 4)), "labels": rng.integers(-1, 4, (90, 3))}
    options = {"logits": True, "ignore": -1, "joint": joint, "score": scores.APS(randomized=True)}
    start = lambda **x: calibrate(**x, **options, rng=7)  # noqa: E731
    found = in_parts(start, arrays, None, tmp_path / "file", rng=7)
    assert saved_bytes(found) == saved_bytes(start(**arrays))


@pytest.mark.parametrize("window", [None, 55])
@pytest.mark.parametrize(
    ("options", "names", "shape"),
    [
        ({}, [], ()),
        ({"score": "signed", "smooth": True}, ["groups", "scale"], ()),
        ({"transform": "log", "bounds": (0.1, 50)}, ["weights", "groups"], ()),
        ({}, [], (2,)),
    ],
)
def test_regression(options, names, shape, window, rng, saved_bytes, tmp_path):
    predictions, targets = rng.uniform(1, 9, (2, 90, *shape)).astype(np.float32)
    arrays = {"predictions": predictions, "targets": targets} | beside(rng, names)
    start = lambda **x: calibrate_regression(**x, **options)  # noqa: E731
    found = in_parts(start, arrays, window, tmp_path / "file")
    fresh = start(**cut(arrays, slice(-(window or 0), None)))
    vars(fresh)["arrivals"] = fresh.arrivals._replace(rows_read=90)
    assert saved_bytes(found) == saved_bytes(fresh)


def test_the_inputs_and_the_first_calibration_stay_apart(saved_bytes):
    arrays = [np.zeros(5), np.arange(5.0)]
    weights, groups = np.ones(5), np.zeros(5, np.intp)
    first = calibrate_regression(*arrays, weights=weights, groups=groups)
    before = saved_bytes(first)
    for values in (*arrays, weights, groups):
        values += 1
    assert first.updated(*arrays, weights=weights, groups=groups, window=6).size == 6
    assert saved_bytes(first) == before


def test_a_file_of_version_1_takes_rows_but_no_window():
    old = plausibly.load(Path(__file__).parent / "saved" / "regression-1.plausibly")
    row = {
        "predictions": np.zeros((1, *old.scorer.row_shape)),
        "targets": np.ones((1, *old.target_shape)),
    }
    row |= {"scale": 1.0} if old.scaled else {}
    row |= {"groups": old.group_names[:1]} if old.group_names else {}
    row |= {"weights": [1.0]} if old.weighted else {}
    assert old.updated(**row).size == old.size + 1
    with pytest.raises(InputError, match="version 1"):
        old.updated(**row, window=5)


def test_what_cannot_equal_a_fresh_calibration_is_refused(outputs):
    probs, labels = outputs(200)
    first = calibrate(probs, labels)
    with pytest.raises(InputError, match="float64, and these are float32"):
        first.updated(probs.astype(np.float32), labels)
    with pytest.raises(InputError, match="had no groups"):
        first.updated(probs, labels, groups=labels)
    with pytest.raises(InputError, match="window=0"):
        first.updated(probs, labels, window=0)
    with pytest.raises(InputError, match="probabilities cannot take further rows"):
        plausibly.probabilities.with_probabilities(first, probs, labels).updated(probs, labels)
    summary = plausibly.federated.summarize(probs, labels, site="a", not_private=True)
    with pytest.raises(InputError, match="Merge a further summary"):
        plausibly.federated.merge([summary]).updated(probs, labels)


def test_a_threshold_for_abstaining_is_left_behind(outputs):
    first = calibrate(*outputs(200))
    first = plausibly.evaluate.calibrate_abstention(first, *outputs(500), error=0.6)
    assert (first.acceptance is None, first.updated(*outputs(5)).acceptance) == (False, None)


def test_the_estimators(rng):
    X = rng.normal(size=(200, 2))
    y = X[:, 0] + rng.normal(size=200)
    for wrapper, model, truth in [
        (plausibly.ConformalRegressor, LinearRegression(), y),
        (plausibly.ConformalClassifier, LogisticRegression(), np.where(y > 0, "up", "down")),
    ]:
        model.fit(X[:50], truth[:50])
        first = wrapper(model).calibrate(X[50:120], truth[50:120])
        found = first.updated(X[120:], truth[120:], window=100).predict_credal(X)
        fresh = wrapper(model).calibrate(X[100:], truth[100:]).predict_credal(X)
        np.testing.assert_array_equal(found.p_value(truth), fresh.p_value(truth))
        assert first.calibration_.size == 70
        with pytest.raises(InputError, match="cv trained several"):
            wrapper(model, cv=2).fit(X, truth).updated(X, truth)
