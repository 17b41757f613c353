import warnings

import numpy as np
import pytest
from scipy.stats import beta

import plausibly
from plausibly import InputError, PlausiblyWarning
from plausibly.evaluate import abstention_threshold, calibrate_abstention

LEVELS = np.linspace(0.02, 1, 50)


def classified(rng, rows):
    probs = rng.dirichlet([0.15] * 4, rows)
    return probs, rng.multinomial(1, probs).argmax(axis=1)


@pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")
@pytest.mark.parametrize(
    ("chance_of_error", "least_accepted"),
    [
        (np.full(50, 0.1001), 0),
        (0.4 * LEVELS, 0.25),
        (np.where(LEVELS < 0.1, 0.3, 0.02 + 0.4 * (LEVELS > 0.8)), 0.6),
        (np.append(np.zeros(5), np.r_[0.601, np.full(44, 0.1001)]), 0.09),
    ],
    ids=["just too high everywhere", "rising", "confidently wrong", "safe, then just too high"],
)
def test_guarantee_holds_in_simulation(rng, chance_of_error, least_accepted):
    true_error = np.append(0, np.cumsum(chance_of_error) / np.arange(1, 51))
    kept = []
    for _ in range(1000):
        level = rng.integers(50, size=1500)
        correct = rng.random(1500) >= chance_of_error[level]
        threshold = abstention_threshold(LEVELS[level], correct, error=0.1, delta=0.2)
        kept.append(np.searchsorted(LEVELS, threshold, side="right"))
    assert np.mean(true_error[kept] > 0.1) <= 0.2
    assert np.mean(kept) / 50 >= least_accepted


def test_one_candidate_is_the_clopper_pearson_bound():
    correct = np.arange(200) >= 7
    bound = beta.ppf(0.95, 8, 193)
    assert abstention_threshold(np.zeros(200), correct, error=bound + 1e-9, candidates=[5]) == 5
    with pytest.warns(PlausiblyWarning, match="nothing is accepted"):
        threshold = abstention_threshold(np.zeros(200), correct, error=bound - 1e-9, candidates=[5])
    assert threshold == -np.inf


def test_accepts_whatever_bonferroni_would(rng):
    gains = []
    for _ in range(50):
        uncertainty = rng.random(2000)
        wrong = rng.random(2000) < 0.3 * uncertainty
        accepted = uncertainty <= LEVELS[:, None]
        errors = (accepted & wrong).sum(axis=1)
        bounds = beta.ppf(1 - 0.05 / 50, errors + 1, accepted.sum(axis=1) - errors)
        threshold = abstention_threshold(uncertainty, ~wrong, error=0.1, candidates=LEVELS)
        gains.append(threshold - LEVELS[bounds <= 0.1].max())
    assert min(gains) >= 0
    assert max(gains) > 0


def test_accepted_rows_of_a_classifier_meet_the_target(rng):
    failures, shares = [], []
    future, _ = classified(rng, 20_000)
    for _ in range(40):
        calibration = plausibly.calibrate(*classified(rng, 500))
        guarded = calibrate_abstention(calibration, *classified(rng, 2000), error=0.08, delta=0.1)
        accept = guarded.predict(future).accept
        failures.append(1 - future[accept].max(axis=1).mean() > 0.08)
        shares.append(accept.mean())
    assert np.mean(failures) <= 0.1
    assert np.mean(shares) > 0.4
    assert calibration.acceptance is None


def test_threshold_is_saved_and_adds_a_column(rng, tmp_path, asarray):
    (probs, labels), groups = classified(rng, 4000), rng.integers(2, size=4000)
    calibration = plausibly.calibrate(probs[:900], labels[:900], groups=groups[:900])
    held_out = asarray(probs[900:]), asarray(labels[900:])
    guarded = calibrate_abstention(calibration, *held_out, error=0.1, groups=groups[900:])
    guarded.save(tmp_path / "model.plausibly")
    loaded = plausibly.load(tmp_path / "model.plausibly")
    assert loaded.acceptance == guarded.acceptance
    prediction = loaded.predict(probs, groups=groups)
    expected = prediction.uncertainty <= guarded.acceptance.threshold
    assert 0 < expected.mean() < 1
    assert prediction.to_frame(0.1)["accept"].to_list() == expected.tolist()


def test_too_few_rows_accept_nothing(rng):
    calibration = plausibly.calibrate(*classified(rng, 100))
    with pytest.warns(PlausiblyWarning, match="at least [0-9]+ accepted rows"):
        guarded = calibrate_abstention(calibration, *classified(rng, 50), error=0.01)
    assert not guarded.predict([[1.0, 0, 0, 0]]).accept.any()


def test_the_warning_names_the_rows_that_suffice():
    with warnings.catch_warnings(record=True, action="always") as caught:
        abstention_threshold([0], [True], error=0.05)
    needed = int(str(caught[0].message).split("at least ")[1].split()[0])
    assert abstention_threshold(np.zeros(needed), np.ones(needed), error=0.05) == 1
    with pytest.warns(PlausiblyWarning):
        abstention_threshold(np.zeros(needed - 1), np.ones(needed - 1), error=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"error": 5}, "error=5"),
        ({"delta": 0}, "delta=0"),
        ({"uncertainty": [-0.9]}, "candidates="),
        ({"candidates": []}, "empty"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        abstention_threshold(**{"uncertainty": [0.5], "correct": [True], "error": 0.1} | options)


def test_a_regression_is_refused():
    calibration = plausibly.calibrate_regression([0, 0], [1, 2])
    with pytest.raises(InputError, match="classifier"):
        calibrate_abstention(calibration, [0], [1], error=0.1)


@pytest.mark.parametrize("reused", [slice(500), slice(499, None, -1), slice(None)])
def test_the_calibration_rows_are_refused(rng, reused):
    probs, labels = classified(rng, 2000)
    calibration = plausibly.calibrate(probs[:500], labels[:500])
    with pytest.raises(InputError, match="repeat those that were calibrated on"):
        calibrate_abstention(calibration, probs[reused], labels[reused], error=0.2)


@pytest.mark.parametrize("rows", [500, 20_000])
def test_fresh_rows_with_tied_scores_are_not_taken_for_reused_ones(rng, rows):
    probs, labels = classified(rng, 500 + rows)
    probs = probs.round(3)
    calibration = plausibly.calibrate(probs[:500], labels[:500])
    result = calibrate_abstention(calibration, probs[500:], labels[500:], error=0.3)
    assert result.acceptance.threshold > 0


def test_dask_rows_give_the_same_threshold(rng):
    array = pytest.importorskip("dask.array")
    probs, labels = classified(rng, 2000)
    calibration = plausibly.calibrate(probs[:500], labels[:500])
    plain, lazy = (
        calibrate_abstention(calibration, rows, labels[500:], error=0.2).acceptance
        for rows in (probs[500:], array.from_array(probs[500:], (400, 4)))
    )
    assert plain == lazy


def test_the_tokens_of_a_sentence_are_not_taken_for_independent_rows(outputs):
    calibration, (probs, labels) = plausibly.calibrate(*outputs(100)), outputs(600)
    with pytest.raises(plausibly.InputError, match="needs independent rows"):
        plausibly.evaluate.calibrate_abstention(
            calibration, probs.reshape(30, 20, 4), labels.reshape(30, 20), error=0.3
        )
