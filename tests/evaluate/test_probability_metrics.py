"""Log loss, Brier score, calibration error, precision and recall."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import plausibly
from plausibly import evaluate


def rows(classes, count=600):
    rng = np.random.default_rng(classes)
    probs = rng.dirichlet(np.ones(classes), count)
    return probs, rng.multinomial(1, probs).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 5])
def test_proper_scores_are_those_of_scikit_learn(classes):
    probs, labels = rows(classes)
    names = np.array(list("edcba"[:classes]))
    expected = metrics.log_loss(labels, probs), metrics.brier_score_loss(labels, probs)
    forms = [
        (probs, labels, {}),
        (np.log(probs) + 3, labels, {"logits": True}),
        (pd.DataFrame(probs, columns=names).sort_index(axis=1), names[labels], {}),
    ]
    for given, truth, options in forms:
        found = [f(given, truth, **options) for f in (evaluate.log_loss, evaluate.brier_score)]
        np.testing.assert_allclose(found, expected)


def test_an_impossible_truth_has_infinite_log_loss_unless_the_logits_say_otherwise():
    assert evaluate.log_loss([[1.0, 0.0]], [1]) == np.inf
    assert evaluate.log_loss([[0.0, -2000.0]], [1], logits=True) == 2000


def test_calibration_error_is_over_bins_of_equal_count():
    probs, labels = rows(5)
    order = np.argsort(probs.max(axis=1))
    gaps = (probs.max(axis=1) - (probs.argmax(axis=1) == labels))[order].reshape(15, -1)
    assert evaluate.calibration_error(probs, labels) == pytest.approx(abs(gaps.mean(axis=1)).mean())


def test_ties_stay_in_one_bin():
    curve = evaluate.reliability([0.2] * 3 + [1.0] * 97, [1] + [0] * 2 + [1] * 97, bins=4)
    np.testing.assert_allclose([curve.stated, curve.observed], [[0.2, 1], [1 / 3, 1]])
    assert curve.rows.tolist() == [3, 97]
    assert evaluate.reliability([0.5] * 4, [0, 1, 1, 1]).error == 0.25


def test_the_error_by_chance_is_that_of_true_probabilities():
    probs, rng = rows(2, 2000)[0][:, 1], np.random.default_rng(0)
    curves = [evaluate.reliability(probs, rng.random(2000) < probs) for _ in range(50)]
    errors = [curve.error for curve in curves]
    assert np.mean(errors) == pytest.approx(curves[0].error_by_chance, rel=0.08)


def test_precision_and_recall_are_those_of_scikit_learn():
    probs, labels = rows(5)
    probs, labels = np.c_[probs, np.zeros(600)], np.minimum(labels, 3)
    for calibrate in (plausibly.calibrate, plausibly.calibrate_probabilities):
        found = evaluate.precision_recall(calibrate(probs, labels).predict(probs), labels)
        expected = metrics.precision_recall_fscore_support(
            labels, probs.argmax(axis=1), labels=range(6), zero_division=np.nan
        )
        np.testing.assert_allclose([found.precision, found.recall], expected[:2])


def test_p_values_and_probabilities_are_not_taken_for_each_other():
    probs, labels = rows(3)
    estimate = plausibly.calibrate_probabilities(probs, labels).predict(probs)
    with pytest.raises(plausibly.InputError, match="with_probabilities"):
        evaluate.coverage(estimate, labels, 0.1)
    with pytest.raises(plausibly.InputError, match="not probabilities"):
        evaluate.log_loss(plausibly.calibrate(probs, labels).predict(probs), labels)
