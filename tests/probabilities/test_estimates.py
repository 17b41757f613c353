"""`calibrate_probabilities`, as users call it."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import plausibly
from plausibly import InputError, PlausiblyWarning, calibrate_probabilities, evaluate
from plausibly.probabilities import calibration as calibration_module
from plausibly.probabilities import venn_abers, with_probabilities

NAMES = ["cat", "dog", "bird", "fish"]


@pytest.fixture(scope="module")
def calibration(biased):
    return calibrate_probabilities(biased[0][:2000], biased[1][:2000], classes=NAMES)


@pytest.fixture(scope="module")
def binary():
    rng = np.random.default_rng(1)
    chances = rng.random(3000)
    return (chances**2).round(3), (rng.random(3000) < chances) * 1


def test_two_classes_get_the_point_of_venn_abers_in_every_form(binary):
    positive, labels = binary
    lower, upper = venn_abers(positive[:500], labels[:500], positive[500:])
    chance = upper / (1 - lower + upper)
    odds = np.log((positive + 1e-4) / (1.0001 - positive))
    forms = [positive, positive**2, positive[:, None], np.c_[1 - positive, positive]]
    for form, logits in [*((form, False) for form in forms), (odds, True)]:
        fitted = calibrate_probabilities(form[:500], labels[:500], logits=logits)
        estimate = fitted.predict(form[500:])
        np.testing.assert_allclose(estimate.probabilities, np.c_[1 - chance, chance])
        np.testing.assert_allclose(estimate.confidence, np.maximum(chance, 1 - chance))
        np.testing.assert_allclose(estimate.credal_set.lower([1]), lower)
        np.testing.assert_allclose(estimate.credal_set.upper([1]), upper)
        assert (estimate.label == (chance > 0.5))[abs(chance - 0.5) > 1e-9].all()


def test_two_classes_rank_errors_from_the_calibrated_cut(binary):
    positive, labels = binary
    estimate = calibrate_probabilities(positive[:1500], labels[:1500]).predict(positive[1500:])
    ours = evaluate.rejection_curve(estimate.uncertainty, estimate.label == labels[1500:])
    chances = np.sqrt(positive[1500:])
    best = evaluate.rejection_curve(-abs(chances - 0.5), (chances > 0.5) == labels[1500:])
    assert ours.area > best.area - 0.005


def test_more_classes_are_calibrated_on_the_models_answer(biased, calibration):
    probs, labels = biased[0][2000:], biased[1][2000:]
    estimate = calibration.predict(probs)
    np.testing.assert_array_equal(estimate.label, np.array(NAMES)[probs.argmax(axis=1)])
    np.testing.assert_allclose(estimate.probabilities.sum(axis=1), 1)
    own = estimate.probabilities[np.arange(7000), estimate.label_index]
    np.testing.assert_array_equal(own, estimate.confidence)
    assert (np.diff(estimate.confidence[np.argsort(estimate.uncertainty)]) <= 0).all()
    assert estimate.credal_set[:50].contains(estimate.probabilities[:50]).all()
    assert evaluate.calibration_error(estimate, labels) < 0.04
    assert evaluate.calibration_error(probs, labels) > 0.1


def test_the_exact_form_is_calibrated_over_the_rows_that_did_not_fit(biased):
    probs, labels = biased[0][:161].copy(), biased[1][:161].copy()
    rows, selected = [*range(1, 160, 2), 160], []
    for row in rows:
        order = np.arange(161)
        order[[row, 160]] = 160, row
        fitted = calibrate_probabilities(probs[order[:160]], labels[order[:160]], exact=True)
        bounds, top = fitted.predict(probs[row]).credal_set, probs[row].argmax()
        selected.append(bounds.upper([top]) if top == labels[row] else bounds.lower([top]))
    selected, right = np.round(selected, 10), (probs.argmax(axis=1) == labels)[rows]
    assert fitted.is_ranking_fitted
    for value in set(selected):
        assert right[selected == value].mean() == pytest.approx(value)


def test_rows_beyond_those_that_fit_still_calibrate(biased, monkeypatch):
    monkeypatch.setattr(calibration_module, "MOST_FITTED_ROWS", 500)
    fitted = calibrate_probabilities(biased[0][:5000], biased[1][:5000])
    assert fitted.bins.pairs.sum() == 5000
    curve = evaluate.reliability(fitted.predict(biased[0][5000:]), biased[1][5000:])
    assert curve.error < 2 * curve.error_by_chance  # Both sets of rows have their luck.


def test_the_interval_is_clopper_pearson_for_the_answer():
    for probs, labels in [([[0.7, 0.2, 0.1]], [0, 1]), ([0.8], [1, 0]), ([0.2], [0, 1])]:
        fitted = calibrate_probabilities(probs * 20, np.repeat(labels, [18, 2]))
        found = np.ravel(fitted.predict(probs).interval(0.1))
        np.testing.assert_allclose(found, [0.717381, 0.981935], atol=1e-6)


def test_decisions_take_the_least_expected_loss(biased, calibration):
    estimate, loss = calibration.predict(biased[0][:200]), np.r_[1 - np.eye(4), [[0.2] * 4]]
    expected = estimate.probabilities @ loss.T
    np.testing.assert_allclose(estimate.expected_loss(loss), expected)
    frame = pd.DataFrame(loss, columns=NAMES)[sorted(NAMES)]
    for given in (loss, frame, np.broadcast_to(loss, (200, 5, 4))):
        np.testing.assert_array_equal(estimate.decide(given), expected.argmin(axis=1))
    for wrong in (loss[0], loss[:, :3], np.broadcast_to(loss, (7, 5, 4))):
        with pytest.raises(InputError):
            estimate.decide(wrong)


def test_each_group_is_calibrated_alone(binary):
    positive, labels = binary
    groups = np.array(["a", "b", "c"])[np.arange(3000) % 3]
    labels = np.where(groups == "b", 0, labels)
    fitted = calibrate_probabilities(positive, labels, groups=groups)
    for group in "abc":
        alone = calibrate_probabilities(positive[groups == group], labels[groups == group])
        ours, theirs = fitted.predict(positive, groups=group), alone.predict(positive)
        np.testing.assert_array_equal(ours.probabilities, theirs.probabilities)
        np.testing.assert_array_equal(ours.interval(0.1), theirs.interval(0.1))
    with pytest.warns(PlausiblyWarning, match="no row of group 'z'"):
        stranger = fitted.predict([0.9], groups=["z"])
    assert (stranger.label, stranger.confidence, *stranger.interval(0.1)) == (1, 0.5, 0, 1)
    with pytest.raises(InputError, match="Pass groups"):
        fitted.predict(positive)


def test_a_weight_is_a_number_of_rows(binary):
    positive, labels = binary
    counts = np.arange(3000) % 4
    weighted = calibrate_probabilities(positive, labels, sample_weight=counts).predict(positive)
    repeated = calibrate_probabilities(positive.repeat(counts), labels.repeat(counts))
    np.testing.assert_allclose(weighted.probabilities, repeated.predict(positive).probabilities)
    tied = calibrate_probabilities([0.8] * 20, np.arange(20) < 18, sample_weight=[1000] * 20)
    np.testing.assert_allclose(tied.predict(0.8 * np.ones(1)).interval(), [[0.717], [0.982]], 1e-3)


def test_padding_is_left_out(biased, calibration):
    probs, labels = biased[0][:2500].reshape(100, 25, 4), biased[1][:2500].copy()
    labels[2000:] = -100
    labels, new = labels.reshape(100, 25), biased[0][5000:]
    masked = np.ma.masked_equal(labels, -100)
    for truth, options in [(labels, {"ignore": -100}), (masked, {})]:
        fitted = calibrate_probabilities(probs, truth, **options)
        assert (
            fitted.predict(new).uncertainty.tolist()
            == calibration.predict(new).uncertainty.tolist()
        )
        plain = calibration.predict(biased[0][:2000]), biased[1][:2000]
        assert evaluate.log_loss(fitted.predict(probs), truth) == evaluate.log_loss(*plain)
        rows = probs[::-1].reshape(-1, 4) / 2 + 0.125
        rule = evaluate.calibrate_abstention(fitted, rows, truth[::-1].ravel(), error=0.4)
        assert rule.predict(probs).accept.shape == (100, 25)
    assert evaluate.log_loss(probs, masked) == evaluate.log_loss(biased[0][:2000], plain[1])


def test_groups_inform_the_ranking_of_more_classes(biased):
    probs, groups = biased[0], np.arange(9000) % 2
    labels = np.where(groups, np.roll(biased[1], 1), biased[1])
    fitted = calibrate_probabilities(probs[:3000], labels[:3000], groups=groups[:3000])
    estimate = fitted.predict(probs[3000:], groups=groups[3000:])
    assert estimate[1::2].confidence.mean() == pytest.approx(0.25, abs=0.03)
    assert estimate[1::2].uncertainty.mean() > estimate[::2].uncertainty.mean() + 0.3


def test_logits_agree_with_probabilities_and_masks_with_minus_infinity(biased, calibration):
    logits = np.log(biased[0]) + 7
    fitted = calibrate_probabilities(logits[:2000], biased[1][:2000], logits=True)
    ours, theirs = fitted.predict(logits[2000:]), calibration.predict(biased[0][2000:])
    np.testing.assert_allclose(ours.uncertainty, theirs.uncertainty, rtol=1e-6)
    found = []
    for mask in (-np.inf, -3e38):
        logits[::3, 1] = mask
        fitted = calibrate_probabilities(logits[:2000], biased[1][:2000], logits=True)
        found.append(fitted.predict(logits[2000:]).probabilities)
    np.testing.assert_array_equal(*found)
    assert found[0].min() > 0


def test_a_row_depends_on_neither_its_batch_nor_the_order_of_calibration(biased, calibration):
    probs, labels = biased
    whole = calibration.predict(np.tile(probs, (8, 1)))
    for row in range(20):
        alone = calibration.predict(probs[row])
        assert alone.uncertainty == whole.uncertainty[row] == whole.uncertainty[63_000 + row]
        np.testing.assert_array_equal(alone.probabilities, whole.probabilities[row])
    cube = calibration.predict(np.asfortranarray(probs[:24].reshape(2, 12, 4)))
    np.testing.assert_array_equal(cube[1, 3:].probabilities, whole.probabilities[15:24])
    backwards = calibrate_probabilities(probs[1999::-1], labels[1999::-1]).predict(probs)
    np.testing.assert_allclose(backwards.uncertainty, whole.uncertainty[:9000], rtol=1e-6)


@pytest.mark.parametrize("row", [[0.7, 0.2, 0.1], [0.3, 0.7]])
@pytest.mark.parametrize("types", ["df", "fd", "ed"])
def test_another_precision_keeps_ties(row, types):
    known, new = (np.array([row], dtype) for dtype in types)
    fitted = calibrate_probabilities(known.repeat(19, axis=0), [np.argmax(row)] * 19)
    assert fitted.predict(new).confidence == pytest.approx(20 / 21)


def test_edge_cases(calibration):
    empty = calibration.predict(np.zeros((0, 4)))
    assert (empty.probabilities.shape, empty.to_frame().height) == ((0, 4), 0)
    assert calibrate_probabilities([[1.0]] * 3, [0] * 3).predict([[1.0]]).probabilities == 1
    one_hot = calibrate_probabilities(np.eye(3)[[0, 1] * 30], [0, 1] * 15 + [1, 0] * 15)
    absent = one_hot.predict([[0, 0, 1], [1 / 3] * 3]).probabilities
    assert absent.shape == (2, 3)
    assert absent.min() > 0
    for exact in (False, True):
        single = calibrate_probabilities([[0.5, 0.3, 0.2]], [1], exact=exact)
        assert single.predict([0.5, 0.3, 0.2]).confidence == pytest.approx(
            1 / 2 if exact else 1 / 3
        )
    assert "confidence" in repr(calibration.predict([0.7, 0.1, 0.1, 0.1]))


def test_results_do_not_follow_changes_to_the_input_or_to_each_other(biased, calibration):
    probs = biased[0][:5].copy()
    estimate = calibration.predict(probs)
    probs[:] = 0.25
    estimate.uncertainty[:] = estimate.label_index[:] = 0
    assert estimate.to_frame().equals(calibration.predict(biased[0][:5]).to_frame())


def test_frames_are_matched_by_name_and_keep_their_index(biased, calibration):
    frame = pd.DataFrame(biased[0][:3], columns=NAMES, index=[7, 3, 9])[sorted(NAMES)]
    estimate, plain = calibration.predict(frame), calibration.predict(biased[0][:3])
    table = estimate[1:].to_frame(backend="pandas")
    assert table.index.tolist() == [3, 9]
    np.testing.assert_array_equal(table["probability_dog"], plain.probabilities[1:, 1])
    assert calibration.predict(pl.from_pandas(frame)).to_frame().equals(plain.to_frame())
    with pytest.raises(InputError, match="another order"):
        calibrate_probabilities(frame, pd.Series(["cat"] * 3, index=[3, 7, 9]))


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_tensors_come_back_as_tensors(biased, library):
    xp, (probs, labels) = pytest.importorskip(library), (part[:500] for part in biased)
    tensor = xp.asarray(probs.astype(np.float32))
    estimate = calibrate_probabilities(tensor, xp.asarray(labels)).predict(tensor)
    plain = calibrate_probabilities(np.asarray(tensor), labels).predict(np.asarray(tensor))
    np.testing.assert_allclose(estimate.probabilities, plain.probabilities, rtol=1e-6)
    results = [estimate.label, estimate.decide(1 - np.eye(4)), estimate.credal_set.upper([0])]
    results += [*estimate.interval(0.1), *venn_abers(tensor[:, 0], labels == 0, tensor[:, 0])]
    assert all(type(result) is type(tensor) for result in results)


@pytest.mark.parametrize(
    ("probs", "labels", "message"),
    [
        ([[0.5, 0.5], [np.nan, 0.5]], [0, 1], "Row 1 of probs"),
        ([[2.0, 1.0]], [0], "logits=True"),
        ([[0.5, 0.5]], [2], "Row 0 of labels"),
        (np.zeros((0, 3)), [], "no calibration rows"),
    ],
)
def test_bad_input_is_refused(probs, labels, message):
    with pytest.raises(InputError, match=message):
        calibrate_probabilities(probs, labels)


def test_abstention_accepts_more_by_the_fitted_ranking(biased, calibration):
    probs, labels = biased
    sets, shares = plausibly.calibrate(probs[:2000], labels[:2000], classes=NAMES), []
    for given in (sets, calibration, with_probabilities(sets, probs[:2000], labels[:2000])):
        rule = evaluate.calibrate_abstention(given, probs[2000:5000], labels[2000:5000], error=0.1)
        prediction = rule.predict(probs[5000:])
        assert evaluate.is_correct(prediction, labels[5000:])[prediction.accept].mean() > 0.9
        shares.append(prediction.to_frame()["accept"].mean())
        with pytest.raises(InputError, match="repeat"):
            evaluate.calibrate_abstention(given, probs[:2500], labels[:2500], error=0.1)
    assert shares[0] + 0.05 < shares[1] == shares[2]


def test_probabilities_beside_sets_change_neither(biased, calibration):
    probs, labels = biased[0][:2000], biased[1][:2000]
    sets = plausibly.calibrate(probs, labels, classes=NAMES, score="aps", by_class=True)
    both = with_probabilities(sets, probs, labels).predict(biased[0][2000:2100])[50:]
    assert both.sets(0.1) == sets.predict(biased[0][2050:2100]).sets(0.1)
    alone = calibration.predict(biased[0][2050:2100]).to_frame()
    assert both.to_frame(0.1).select(alone.columns).equals(alone)
    with pytest.raises(InputError, match="calibrate anew"):
        with_probabilities(sets, probs, labels).updated(probs, labels)
    with pytest.raises(InputError, match="covariate shift"):
        with_probabilities(plausibly.calibrate(probs, labels, weights=probs[:, 0]), probs, labels)


def test_a_small_job_loads_no_heavy_library():
    code = """
import sys, numpy as np, plausibly
probs = np.random.default_rng(0).dirichlet(np.ones(5), 2000)
estimate = plausibly.calibrate_probabilities(probs, probs[:, ::-1].argmax(axis=1)).predict(probs)
estimate.decide(np.eye(5)), estimate.credal_set
assert not {"sklearn", "scipy", "numba", "polars", "pandas"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("logits", [False, True])
def test_single_precision_barely_moves_an_estimate(rng, logits):
    probs = rng.dirichlet(np.ones(5) / 2, 3000)
    labels = rng.multinomial(1, probs**2 / (probs**2).sum(axis=1, keepdims=True)).argmax(axis=1)
    outputs = np.log(probs) if logits else probs
    calibration = plausibly.calibrate_probabilities(outputs, labels, logits=logits)
    exact, rounded = (calibration.predict(outputs[:500].astype(t)) for t in ("f8", "f4"))
    assert np.array_equal(exact.label, rounded.label)
    assert np.mean(abs(exact.confidence - rounded.confidence)) < 1e-3
