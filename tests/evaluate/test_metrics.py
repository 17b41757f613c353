from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import plausibly
from plausibly import ClassPrediction, InputError, PlausiblyWarning, RealPrediction
from plausibly.evaluate import coverage, coverage_band, coverage_curve, is_correct
from plausibly.prediction.real_steps import Steps


def classified(rng, rows, weights=(0.4, 0.4, 0.4, 0.4)):
    probs = rng.dirichlet(weights, rows)
    return probs, rng.multinomial(1, probs).argmax(axis=1)


def test_classes_are_matched_by_name_in_any_library(rng, asarray):
    probs, labels = classified(rng, 600)
    names = np.array(["pear", "apple", "fig", "date"])
    calibration = plausibly.calibrate(probs[:300], names[labels[:300]], classes=names)
    prediction, truth = calibration.predict(asarray(probs[300:])), names[labels[300:]]
    hits = np.array([name in one for name, one in zip(truth, prediction.sets(0.1), strict=True)])
    summary = coverage(prediction, pd.Series(truth, index=rng.permutation(300)), 0.1)
    assert summary.coverage == hits.mean()
    assert coverage(prediction, pd.DataFrame({"label": truth}), 0.1).coverage == hits.mean()
    assert summary.by_class.names == tuple(names)
    assert summary.by_class.coverage.tolist() == [hits[truth == name].mean() for name in names]
    assert summary.band == coverage_band(300, 0.1, calibration_size=300)
    assert is_correct(prediction, truth).tolist() == (prediction.label == truth).tolist()


def test_pixels_count_as_rows_and_an_image_may_name_their_group(rng):
    probs, labels = classified(rng, 240)
    calibration = plausibly.calibrate(*classified(rng, 100))
    images = calibration.predict(probs.reshape(2, 10, 12, 4))
    summary = coverage(images, labels.reshape(2, 10, 12), 0.1, groups=["a", "b"])
    image = np.repeat(["a", "b"], 120)
    flat = coverage(calibration.predict(probs), labels, 0.1, groups=image, clusters=image)
    assert summary.to_dict() == flat.to_dict()
    assert coverage(images[0, 0, 0], labels[0], 0.1).rows == 1


def test_each_class_gets_the_band_of_its_own_calibration_rows(rng):
    (probs, labels), (new, truth) = (classified(rng, n, (1, 1, 0.1)) for n in (600, 3000))
    prediction = plausibly.calibrate(probs, labels, by_class=True).predict(new)
    table = coverage(prediction, truth, 0.1, confidence=0.97).by_class
    for column, (rows, size) in enumerate(
        zip(np.bincount(truth), np.bincount(labels), strict=True)
    ):
        expected = coverage_band(rows, 0.1, calibration_size=size, confidence=0.99)
        assert (table.low[column], table.high[column]) == expected


def test_each_group_gets_the_band_of_its_own_calibration_rows(rng):
    groups = np.repeat(["big", "small"], [500, 29])
    calibration = plausibly.calibrate_regression(np.zeros(529), rng.normal(size=529), groups=groups)
    new_groups, targets = np.repeat(["small", "big"], 400), rng.normal(size=800)
    prediction = calibration.predict(np.zeros(800), groups=new_groups)
    table = coverage(prediction, targets, 0.1, groups=new_groups, confidence=0.98).by_group
    expected = [coverage_band(400, 0.1, calibration_size=size) for size in (500, 29)]
    assert list(zip(table.low, table.high, strict=True)) == expected
    other = coverage(prediction, targets, 0.1, groups=np.repeat([0, 1], 400), confidence=0.98)
    assert other.by_group.low.tolist() == table.low[::-1].tolist()


@pytest.mark.parametrize("mode", ["plain", "by_class", "groups", "smooth", "weights"])
def test_valid_calibrations_fall_below_the_band_at_the_stated_rate(rng, mode):
    alarms = []
    for _ in range(300):
        (probs, labels), (new, truth) = classified(rng, 200), classified(rng, 600)
        old_options, options = {
            "plain": ({}, {}),
            "by_class": ({"by_class": True}, {}),
            "groups": (
                {"groups": rng.integers(4, size=200)},
                {"groups": rng.integers(2, size=600)},
            ),
            "smooth": ({"smooth": True, "rng": rng}, {"rng": rng}),
            "weights": ({"weights": rng.gamma(1, size=200)}, {"weights": rng.gamma(2, size=600)}),
        }[mode]
        prediction = plausibly.calibrate(probs, labels, **old_options).predict(new, **options)
        alarms.append(not coverage(prediction, truth, 0.2, confidence=0.8, allow_empty=True).held)
    assert 0.03 < np.mean(alarms) < 0.14


def test_a_signed_score_rounds_each_side_to_a_rank(rng):
    calibration = plausibly.calibrate_regression(np.zeros(29), rng.normal(size=29), score="signed")
    summary = coverage(calibration.predict(np.zeros(500)), rng.normal(size=500), 0.1)
    assert summary.band == coverage_band(500, 2 / 30, calibration_size=29)


def test_privacy_noise_widens_the_band(rng):
    calibration = plausibly.calibrate(*classified(rng, 999))
    noisy = replace(calibration, reference=replace(calibration.reference, count_noise=20.0))
    probs, labels = classified(rng, 20_000)
    low, high = coverage(noisy.predict(probs), labels, 0.1, confidence=0.95).band
    deviation = np.sqrt(0.09 / 20_000 + 0.09 / 1001 + 0.02**2)
    assert high - low == pytest.approx(2 * 1.96 * deviation, rel=0.02)


def test_a_shift_is_caught(rng):
    calibration = plausibly.calibrate_regression(np.zeros(500), rng.normal(size=500))
    assert not coverage(calibration.predict(np.zeros(500)), 1.5 * rng.normal(size=500), 0.1).held


def test_a_region_of_everything_is_evaluated():
    prediction = plausibly.calibrate_regression(np.zeros(5), np.arange(1, 6)).predict([0, 1])
    with pytest.warns(PlausiblyWarning):
        summary = coverage(prediction, [1e9, 0], 0.1)
    assert (summary.coverage, summary.band, summary.unbounded) == (1, (1, 1), 1)
    assert summary.to_dict()["interval_score"] is None


def test_gaps_and_empty_regions_do_not_cover():
    breaks = np.tile([0.0, 1, 3, 4], (3, 1))
    values = np.array([[0, 0.9, 0, 0.9, 0]] * 2 + [[0, 0.05, 0, 0, 0]])
    summary = coverage(RealPrediction(Steps(breaks, values)), [0.5, 2, 0.5], 0.1, allow_empty=True)
    assert (summary.coverage, summary.mean_size) == (1 / 3, 4 / 3)
    assert summary.interval_score == pytest.approx(8 / 3)


def test_several_targets_are_matched_by_name(rng):
    targets = pd.DataFrame(rng.normal([0, 50], size=(400, 2)), columns=["near", "far"])
    guesses = pd.DataFrame({"near": np.zeros(200), "far": np.full(200, 50.0)})
    prediction = plausibly.calibrate_regression(guesses, targets[:200]).predict(guesses)
    region, truth = prediction.region(0.1), targets[200:].to_numpy()
    summary = coverage(prediction, targets[200:][["far", "near"]], 0.1)
    assert summary.coverage == np.mean(np.all((region.lower <= truth) & (truth <= region.upper), 1))
    assert summary.interval_score is None
    with pytest.raises(InputError, match="columns"):
        coverage(prediction, targets[200:].rename(columns={"far": "other"}), 0.1)


@pytest.mark.parametrize("options", [{}, {"consonance": "rescale"}, {"by_class": True}, None])
def test_curve_agrees_with_the_regions(rng, asarray, options):
    if options is None:
        calibration = plausibly.calibrate_regression(np.zeros(199), rng.normal(size=199))
        prediction, truth = calibration.predict(asarray(np.zeros(500))), rng.normal(size=500)
    else:
        probs, truth = classified(rng, 500)
        prediction = plausibly.calibrate(*classified(rng, 199), **options).predict(asarray(probs))
    alphas = [0.05, 1 - 0.9, 0.15, 0.3, 0.7]
    curve = coverage_curve(prediction, truth, alphas)
    for place, alpha in enumerate(alphas):
        summary = coverage(prediction, truth, alpha)
        assert curve.coverage[place] == summary.coverage
        assert (curve.low[place], curve.high[place]) == summary.band
        raw = coverage(prediction, truth, alpha, allow_empty=True)
        assert curve.raw_coverage[place] == raw.coverage


def test_the_calibration_size_is_used_where_the_prediction_lacks_it():
    prediction = ClassPrediction.from_p_values(np.full((50, 2), 0.5))
    unknown = coverage(prediction, [0] * 50, 0.1)
    assert (unknown.calibration_size, unknown.band) == (None, coverage_band(50, 0.1))
    given = coverage(prediction, [0] * 50, 0.1, calibration_size=19)
    assert given.band == coverage_band(50, 0.1, calibration_size=19)


@pytest.mark.parametrize("measure", [lambda *rows: coverage(*rows, 0.1), coverage_curve])
def test_bad_truth_is_refused(measure):
    classes = ClassPrediction.from_p_values([[0.5, 0.5]] * 2)
    real = plausibly.calibrate_regression(np.zeros(19), np.arange(19)).predict([0, 0])
    cases = [
        (classes, [1, 2], "Row 1 of labels is 2"),
        (classes, [1], "labels has shape"),
        (classes[:0], [], "no rows"),
        (real, [0, np.nan], "Row 1 of targets"),
        (real, 1.0, "targets has shape"),
        (real, np.zeros((2, 3)), "targets has shape"),
        (classes.region(0.1), [0, 1], "set_coverage"),
    ]
    for prediction, truth, message in cases:
        with pytest.raises(InputError, match=message):
            measure(prediction, truth)


def test_one_row_of_targets_is_matched_by_name(rng):
    y = pd.DataFrame(rng.normal(size=(50, 2)) + np.array([0, 100]), columns=["a", "b"])
    prediction = plausibly.calibrate_regression(y + 1, y).predict(y.iloc[0])
    assert coverage(prediction, y.iloc[0][["b", "a"]], 0.1).coverage == 1
