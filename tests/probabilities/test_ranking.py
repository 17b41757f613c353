"""The parts of the fitted ranking against plain oracles, and the gate."""

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, logsumexp, softmax

import plausibly
from plausibly import evaluate
from plausibly.probabilities.error_ranking import beats
from plausibly.probabilities.likeness import Profiles, directions
from plausibly.probabilities.logistic import Features, Logistic
from plausibly.probabilities.tempering import Tempering


def area(uncertainty, correct):
    return 1 - evaluate.rejection_curve(uncertainty, correct).area


@pytest.mark.parametrize("power", [0.05, 1, 8])
def test_the_temperature_has_the_least_log_loss(biased, power):
    logs, labels = log_softmax(power * np.log(biased[0][:500]), axis=1), biased[1][:500]
    best = minimize_scalar(
        lambda b: -log_softmax(b * logs, axis=1)[np.arange(500), labels].sum(), bounds=(0.001, 20)
    )
    fitted = Tempering.of(-logs, logits=True).fitted(-logs, labels)
    assert fitted.inverse_temperature == pytest.approx(best.x, rel=1e-3)


def test_a_contest_is_that_of_the_sorted_row():
    probs = np.random.default_rng(0).dirichlet(np.ones(6), 50)
    tempering = Tempering(False, -50.0, 0.7)
    contest = tempering.contest(-probs, tempering.logs(-probs))
    order, logs = np.argsort(-probs), 0.7 * np.log(-np.sort(-probs))
    np.testing.assert_array_equal(np.c_[contest.top, contest.rivals], order[:, :4])
    np.testing.assert_allclose(contest.log_odds, logs[:, 0] - logsumexp(logs[:, 1:], axis=1))
    np.testing.assert_allclose(contest.lead, logs[:, 0] - logs[:, 1])
    np.testing.assert_allclose(contest.rival_shares, softmax(logs[:, 1:4], axis=1))
    shares = np.take_along_axis(contest.shares, order, axis=1)
    np.testing.assert_allclose(shares, np.c_[np.zeros(50), softmax(logs[:, 1:], axis=1)])


def test_a_row_is_left_out_of_its_own_profile(biased):
    rows, labels = directions(np.log(biased[0][:60])), biased[1][:60]
    profiles, rival = Profiles.of(rows, labels), (labels + 1) % 4
    found = profiles.likeness(rows, labels, rival, np.ones(60, bool))
    counts = profiles.counts[labels, None]
    without = (profiles.means[labels] * counts - rows) / (counts - 1)
    own, other = (((rows - m) ** 2).sum(axis=1) + 1e-3 for m in (without, profiles.means[rival]))
    np.testing.assert_allclose(found, np.log(other / own))


def test_the_logistic_fit_is_the_optimum_and_folds_are_left_out():
    rng = np.random.default_rng(0)
    dense, keys = rng.normal(size=(400, 3)), rng.integers(5, size=(400, 2)) + np.array([0, 5])
    features = Features(dense, keys, rng.random((400, 2)))
    hits = rng.logistic(size=400) < 2 * dense[:, 1] + keys[:, 0] - 2
    standard, sparse = (dense - dense.mean(axis=0)) / dense.std(axis=0), np.zeros((400, 10))
    np.put_along_axis(sparse, keys, features.values, axis=1)
    design = np.c_[np.ones(400), standard, standard[:, 0] * standard[:, 2], sparse]
    penalty = np.repeat([0.1, 1, 3, 6, 2], [1, 1, 3, 5, 5])

    def optimum(rows):
        def loss(weights):
            odds = (dense[:, 0] + design @ weights)[rows]
            return (np.logaddexp(0, odds) - hits[rows] * odds).sum() + penalty @ weights**2 / 2

        return dense[:, 0] + design @ minimize(loss, np.zeros(15)).x

    folds = np.arange(400) % 2
    model, out_of_fold = Logistic.fit(features, hits, np.ones(400), np.array([6.0, 2]), folds)
    fits = [optimum(folds != fold) for fold in (0, 1)]
    np.testing.assert_allclose(out_of_fold, np.choose(folds, fits), atol=0.02)
    np.testing.assert_allclose(model(features), np.mean(fits, axis=0), atol=0.02)
    unseen = Features(dense, keys + 100, features.values)
    np.testing.assert_allclose(model(unseen), model(Features(dense, keys, 0 * features.values)))


def test_the_gate_prefers_the_smaller_area_and_keeps_the_baseline_on_a_tie():
    rng = np.random.default_rng(0)
    risk = rng.random(2000)
    wrong, noisy = rng.random(2000) < risk**2, risk + rng.normal(0, 0.3, 2000)
    assert beats(risk, noisy, wrong, np.ones(2000))
    assert not beats(noisy, risk, wrong, np.ones(2000))
    assert not beats(risk, 2 * risk, wrong, np.ones(2000))


def test_the_fit_ranks_errors_better_than_the_largest_probability(biased):
    probs, labels = biased
    calibration = plausibly.calibrate_probabilities(probs[:2000], labels[:2000])
    estimate = calibration.predict(probs[2000:])
    correct = evaluate.is_correct(estimate, labels[2000:])
    assert calibration.is_ranking_fitted
    assert area(estimate.uncertainty, correct) < 0.8 * area(-probs[2000:].max(axis=1), correct)


def test_the_gate_shuts_where_the_largest_probability_alone_knows():
    """Errors follow the largest probability, and the other classes only mislead the temperature."""
    rng = np.random.default_rng(0)
    largest = rng.uniform(0.5, 0.6, 1000)
    probs = np.c_[largest, (1 - largest)[:, None] * rng.dirichlet([0.1] * 5, 1000)]
    labels = np.where(largest > 0.55, 0, rng.integers(1, 6, 1000))
    calibration = plausibly.calibrate_probabilities(probs, labels)
    assert not calibration.is_ranking_fitted
    np.testing.assert_allclose(calibration.predict(probs).uncertainty, 1 - largest)


def test_nine_errors_are_too_few_to_fit(biased):
    probs = biased[0][:500]
    labels = np.r_[probs[:9].argmin(axis=1), probs[9:].argmax(axis=1)]
    assert not plausibly.calibrate_probabilities(probs, labels).is_ranking_fitted


@pytest.mark.parametrize("width", [4, 300])
def test_a_truth_that_the_model_rules_out_gets_its_share(width):
    """The model names a runner-up that is never right, and a fifth of its answers are wrong."""
    row = np.r_[1 - 1e-9, 1e-9, 1e-300, np.zeros(width - 3)]
    calibration = plausibly.calibrate_probabilities([row] * 500, [0] * 400 + [3] * 100)
    chances = calibration.predict(row).probabilities
    assert chances.sum() == pytest.approx(1)
    assert chances[3] == pytest.approx(0.2 if width == 4 else 0.2 / 299, rel=0.1)


def test_labels_that_are_noise_leak_into_no_feature():
    """Few distinct rows, as from a tree, each of which is right 70% of the time."""
    rng = np.random.default_rng(0)
    leaves = rng.dirichlet([0.3] * 4, 6)
    probs = leaves[codes := rng.integers(6, size=3000)]
    labels = (probs.argmax(axis=1) + (rng.random(3000) < 0.3) * rng.integers(1, 4, 3000)) % 4
    confidence = plausibly.calibrate_probabilities(probs, labels).predict(leaves).confidence
    accuracy = np.bincount(codes, probs.argmax(axis=1) == labels) / np.bincount(codes)
    np.testing.assert_allclose(confidence, accuracy, atol=0.03)


@pytest.mark.parametrize("copies", [50, 53, 5000])
def test_a_row_that_repeats_lands_among_its_copies(copies):
    leaves, wrong = np.array([[0.6, 0.3, 0.1], [0.1, 0.8, 0.1]]), [copies // 10, copies // 2]
    labels = np.repeat([0, 2, 1, 0], [copies - wrong[0], wrong[0], copies - wrong[1], wrong[1]])
    calibration = plausibly.calibrate_probabilities(leaves.repeat(copies, axis=0), labels)
    assert calibration.is_ranking_fitted
    np.testing.assert_allclose(calibration.predict(leaves).confidence, [0.9, 0.5], atol=0.04)
