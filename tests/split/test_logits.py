"""The quick ways from logits to regions keep every tie, on every path and in every batch."""

import gc
import pickle
from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from plausibly import InputError, calibrate, calibrate_batches, load
from plausibly._arrays import compiler
from plausibly._arrays.libraries import to_numpy
from plausibly._arrays.logits import SUM_ERROR, in_float32
from plausibly.scores import APS, LAC

pytestmark = pytest.mark.filterwarnings("ignore:The model never finds")


@pytest.fixture(params=["array form", "kernel"])
def path(request, monkeypatch):
    use(request.param, monkeypatch)


def use(path, monkeypatch):
    monkeypatch.setattr(compiler, "LARGE_JOB_CELLS", 0 if path == "kernel" else 10**12)
    monkeypatch.setattr(compiler, "SMALL_CALLS_CELLS", 10**12)
    monkeypatch.setattr(compiler, "_compiled", set())


def awkward_logits(rng, width, rows=150):
    """Rows of every spread, with ties, masked classes, signed zeros and the largest floats."""
    logits = rng.normal(size=(rows, width)) * rng.choice([1e-4, 1, 3, 50], (rows, 1))
    logits[:20] = 3 * logits[:20].round()
    logits[20:30, 1:][rng.random((10, width - 1)) < 0.7] = -np.inf
    logits[30, 1:], logits[31], logits[32, 0], logits[33] = -np.inf, 0.0, 3e38, -3e38
    logits[31, ::2], logits[32, 1:], logits[34:44] = -0.0, -3e38, logits[34:44] + 1e4
    return logits.astype(np.float32), rng.integers(0, width, rows)


@pytest.mark.parametrize("width", [1, 2, 10, 127, 128, 1003])
def test_scores_have_the_same_bits_everywhere_and_are_those_of_float64(width, rng, monkeypatch):
    logits, labels = awkward_logits(rng, width)
    found = []
    for path in ("array form", "kernel"):
        use(path, monkeypatch)
        calibration = calibrate(logits, labels, logits=True, classes=range(width))
        scores = calibration.predict(logits).scores
        assert_array_equal(calibration.reference.knots[:-1], np.sort(scores[range(150), labels]))
        order = rng.permutation(width)
        found += [
            scores,
            np.stack([calibration.predict(row).scores for row in logits]),
            calibration.predict(torch.as_tensor(logits)).scores.numpy(),
            calibration.predict(np.asfortranarray(logits)).scores,
            calibration.predict(logits.reshape(10, 15, width)).scores.reshape(150, width),
            calibration.predict(logits[:, order]).scores[:, np.argsort(order)],
        ]
    for scores in found:
        assert_array_equal(scores, found[0])
    assert_allclose(scores, LAC().of_logits(logits.astype(float)), rtol=SUM_ERROR / 2)


@pytest.mark.filterwarnings("ignore:alpha")
@pytest.mark.parametrize("extra", ["", "groups", "weights", "by_class"])
@pytest.mark.parametrize("kind", ["lac", "aps", "aps of float32", "aps of float64"])
def test_a_region_is_where_p_exceeds_alpha(kind, extra, path, rng):
    given, labels = awkward_logits(rng, 300)
    labels[::2] = given[::2].argmax(axis=1)
    if " of " in kind:
        given = softmax(given.astype(float), axis=1).astype(kind[-7:])
        given[50, given[50].argmin()] = -1e-4
    beside = {"groups": np.arange(150) % 2, "weights": rng.random(150)}
    beside = {name: values for name, values in beside.items() if name == extra}
    options = {"score": kind[:3], "logits": " of " not in kind, "by_class": extra == "by_class"}
    calibration = calibrate(
        given[:100], labels[:100], **options, **{k: v[:100] for k, v in beside.items()}
    )
    prediction = calibration.predict(given, **beside)  # Two thirds of them tie with a knot.
    for alpha in np.arange(1, 101, 3) / 101 + 1e-4:
        assert_array_equal(prediction.region(alpha, allow_empty=True), prediction.p_values > alpha)
        assert_array_equal(prediction.region(alpha), prediction.contour > alpha)


def test_aps_keeps_its_scores_and_sorts_few_rows(compiled, rng, monkeypatch):
    logits = rng.normal(0, 3, (400, 1000)).astype(np.float32)
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    prediction = calibrate(logits[:200], labels[:200], logits=True, score="aps").predict(
        logits[200:]
    )
    assert_array_equal(prediction.scores, APS().of_logits(logits[200:].astype(float)))
    expected = prediction.p_values > 0.1
    monkeypatch.delattr("plausibly.scores.adaptive.mass_above")
    assert_array_equal(prediction.region(0.1), expected)


@pytest.mark.parametrize("spread", [50, 600])
def test_confident_rows_are_ranked_as_in_float64(spread, path, rng):
    logits = rng.normal(size=(400, 10)).astype(np.float32)
    logits[:, 0] = spread + rng.normal(size=400)
    single, double = (
        calibrate(x[:200], [0] * 200, logits=True).predict(x[200:]).p_values
        for x in (logits, logits.astype(float))
    )
    assert len(np.unique(single[:, 0])) > 80
    assert_array_equal(single, double)


@pytest.mark.parametrize("old", ["float32", "float64", "float16", "bfloat16"])
@pytest.mark.parametrize("new", ["float32", "float64", "float16", "bfloat16"])
def test_a_repeated_row_ties_in_any_precision(old, new, path, rng):
    for row in torch.as_tensor(rng.normal(0, 3, (12, 200))).bfloat16():
        for label in (int(row.argmax()), 0):
            calibration = calibrate(
                row.repeat(9, 1).to(getattr(torch, old)), [label] * 9, logits=True
            )
            assert calibration.predict(row.to(getattr(torch, new))).p_values[label] == 1


def test_files_keep_the_arithmetic_that_they_were_calibrated_with(path, rng, tmp_path):
    logits, labels = awkward_logits(rng, 10)
    exact = LAC().of_logits(logits.astype(float))
    quick = calibrate_batches(
        zip(np.split(logits, 5), np.split(labels, 5), strict=True), logits=True
    )
    double = calibrate(logits.astype(float), labels, logits=True)
    released = replace(
        double, scorer=replace(double.scorer, sums_in_float32=False), precision="float32"
    )
    for calibration, scores in [(quick, quick.predict(logits).scores), (released, exact)]:
        calibration.save(tmp_path / "saved")
        own = scores[range(150), labels]
        found = load(tmp_path / "saved").predict(logits).p_value(labels)
        assert_array_equal(found, (1 + (own >= own[:, None]).sum(axis=1)) / 151)


@pytest.mark.parametrize("width", [5, 300])
@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf])
def test_bad_logits_are_refused_with_their_row(value, width, path, rng):
    logits = rng.normal(size=(1000, width)).astype(np.float32)
    calibration = calibrate(logits[:50], [0] * 50, logits=True)
    logits[977, slice(None) if value == -np.inf else 3] = value
    with pytest.raises(InputError, match="Row 977"):
        calibration.predict(logits)
    with pytest.raises(InputError, match="Row 977"):
        calibrate(logits, [0] * 1000, logits=True)


@pytest.mark.parametrize("score", ["lac", "aps"])
def test_a_prediction_holds_its_own_copy(score, asarray, path, rng):
    logits, labels = awkward_logits(rng, 300)
    calibration = calibrate(logits, labels, logits=True, score=score)
    expected = calibration.predict(logits.copy()).region(0.3)
    assert_array_equal(
        to_numpy(calibration.predict(asarray(logits))[5:9].region(0.3)), expected[5:9]
    )
    prediction, empty = calibration.predict(logits), calibration.predict(logits[:0])
    logits[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(prediction)).region(0.3), expected)
    assert empty.region(0.3).shape == empty.p_values.shape == (0, 300)


def test_every_half_is_widened_as_numpy_does(compiled):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(256, 256)
    assert_array_equal(in_float32(halves), halves.astype(np.float32), strict=True)


@pytest.mark.parametrize("classes", [list("abcde"), [3, 1, 4, 5, 9]])
def test_many_sets_are_separate_lists_of_the_region(classes, outputs):
    probs, labels = outputs(25_000, 5)
    calibration = calibrate(probs[:99], np.take(classes, labels[:99]), classes=classes)
    prediction = calibration.predict(probs)
    region, sets = prediction.region(0.4, allow_empty=True), prediction.sets(0.4, allow_empty=True)
    assert sets == [list(compress(classes, row)) for row in region.tolist()]
    assert len(set(map(id, sets))) == len(sets)
    assert gc.isenabled()


def test_many_small_calls_move_to_the_kernels(monkeypatch):
    monkeypatch.setattr(compiler, "_compiled", set())
    monkeypatch.setattr(compiler, "_spent", compiler.Counter())
    answers = [compiler.worth_compiling("any", np.empty((64, 1000))) for _ in range(1000)]
    assert not any(answers[:500])
    assert all(answers[800:])
