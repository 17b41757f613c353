"""Small inputs that conformal libraries get wrong."""

import tracemalloc
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from plausibly import InputError, PlausiblyWarning, calibrate, calibrate_batches
from plausibly.scores import APS


def ladder(n, **options):
    """Calibrate on the scores 1, 2, ..., n."""
    scores = np.arange(1.0, n + 1)[:, None]
    return calibrate(scores, np.zeros(n, int), score="precomputed", **options)


def largest_inside(calibration, alpha, **options):
    candidates = np.arange(1, 200, 0.5)
    region = calibration.predict(candidates[:, None], **options).region(alpha, allow_empty=True)
    return np.inf if region.all() else candidates[region[:, 0]].max()


@pytest.mark.parametrize(
    ("n", "alpha", "bound"),
    [
        *[(6, 0.2, 6), (19, 0.1, 18), (19, 1 - 0.9, 18), (19, 0.05, 19), (9, 0.7, 3)],
        *[(99, 0.45, 55), (9, np.float32(0.7), 3)],
    ],
)
def test_the_rank(n, alpha, bound):
    assert largest_inside(ladder(n), alpha) == bound


def test_too_few_rows_give_everything_and_a_warning():
    with pytest.warns(PlausiblyWarning, match="at least 9 calibration rows") as caught:
        assert largest_inside(ladder(5), 0.1) == np.inf
    assert caught[0].filename == __file__


@pytest.mark.parametrize("alpha", [90, np.nan, 0, 1, -0.1, "0.1", np.array("x"), [0.1, 0.2]])
def test_a_bad_alpha_is_refused(alpha):
    with pytest.raises(InputError, match="alpha"):
        largest_inside(ladder(19), alpha)


def test_weights():
    calibration = ladder(4, weights=[1, 1, 1, 6])
    assert largest_inside(calibration, 0.5, weights=1) == 4
    assert largest_inside(calibration, 0.5, weights=20) == np.inf


@pytest.mark.parametrize("weight", [1, 0.1, 1e-300, 1e300])
def test_equal_weights_give_the_unweighted_regions(weight):
    weighted, plain = ladder(99, weights=np.full(99, weight)), ladder(99)
    for alpha in np.arange(1, 100) / 100:
        assert largest_inside(weighted, alpha, weights=weight) == largest_inside(plain, alpha)


def test_a_group_that_calibration_never_saw(outputs):
    probs, labels = outputs(40)
    calibration = calibrate(probs, labels, groups=["north", "south"] * 20)
    with pytest.warns(PlausiblyWarning, match="'west'"):
        prediction = calibration.predict(probs[:2], groups=["west", "north"])
    with pytest.warns(PlausiblyWarning, match="never seen"):
        assert prediction.region(0.5).sum(axis=1).tolist() == [4, 1]
    with pytest.warns(PlausiblyWarning, match="99 calibration rows in group 'north'.* are 20"):
        prediction[1:].region(0.01)


@pytest.mark.parametrize("name", ["groups", "weights"])
def test_predict_needs_what_calibration_had(name, outputs):
    probs, labels = outputs(10)
    with pytest.raises(InputError, match=f"Pass {name}="):
        calibrate(probs, labels, **{name: np.ones(10)}).predict(probs)
    with pytest.raises(InputError, match=f"had no {name}"):
        calibrate(probs, labels).predict(probs, **{name: np.ones(10)})
    with pytest.raises(InputError, match=rf"{name} has shape \(9,\)"):
        calibrate(probs, labels, **{name: np.ones(9)})


@pytest.mark.parametrize("smooth", [False, True])
def test_a_class_with_no_calibration_row(smooth, outputs):
    probs, labels = outputs(100)
    calibration = calibrate(probs, labels % 3, by_class=True, smooth=smooth)
    prediction = calibration.predict(probs, rng=0)
    assert (prediction.p_values[:, 3] == 1).all()
    assert_array_equal(prediction.label, probs.argmax(axis=1))


def test_a_rare_class_is_in_every_region(outputs):
    probs, _ = outputs(100, 2)
    prediction = calibrate(probs, [0] * 95 + [1] * 5, by_class=True).predict(probs)
    with pytest.warns(PlausiblyWarning, match="of class 1"):
        assert prediction.region(0.1)[:, 1].all()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, 2, 3], "Row 2 of labels is 3"),
        ([0, -1, 1], "Row 1 of labels is -1"),
        ([0, 0.5, 1], "Row 1 of labels is 0.5"),
        (["a", "b", "c"], "Row 0 of labels is 'a'.*classes="),
        ([0, None, 1], "Row 1 of labels is missing"),
        (pd.Series([0, pd.NA, 1]), "Row 1 of labels is missing"),
        ([0, 1], r"shape \(2,\), not \(3,\)"),
        (np.eye(3), "one class name for each row"),
    ],
)
def test_a_label_that_is_no_class(labels, message):
    with pytest.raises(InputError, match=message):
        calibrate(np.eye(3), labels)


@pytest.mark.parametrize(
    "classes",
    [["c", "a", "b"], [7, 3, 9], [(1, 2), (0, 1), (2, 2)], [date(2020, 1, d) for d in (3, 1, 2)]],
)
def test_labels_of_any_type_are_matched_by_name(classes, outputs):
    probs, labels = outputs(50, 3)
    prediction = calibrate(probs, [classes[k] for k in labels], classes=classes).predict(probs)
    assert_array_equal(prediction.p_values, calibrate(probs, labels).predict(probs).p_values)
    assert prediction.label.tolist() == [classes[k] for k in probs.argmax(axis=1)]


@pytest.mark.parametrize("library", [pd, pl])
def test_frame_columns_are_matched_by_name(library, outputs):
    probs, labels = outputs(50, 3)
    expected = calibrate(probs, labels).predict(probs).p_values
    names = library.Series(np.array([*"cab"])[labels])
    frame = library.DataFrame(dict(zip("cab", probs.T, strict=True)))
    other = library.DataFrame({"id": ["x"] * 50, **{name: frame[name] for name in "abc"}})
    renamed = library.DataFrame({f"p_{name}": frame[name] for name in "cab"})
    assert_array_equal(calibrate(frame, names).predict(other).p_values, expected)
    assert_array_equal(calibrate(other, names, classes=[*"cab"]).predict(probs).p_values, expected)
    calibration = calibrate(renamed, names, classes=[*"cab"])
    assert_array_equal(calibration.predict(renamed[["p_a", "p_b", "p_c"]]).p_values, expected)
    assert_array_equal(calibration.predict(library.DataFrame(probs)).p_values, expected)
    with pytest.raises(InputError, match="no column for 'c', 'a', 'b'"):
        calibrate(frame, names).predict(renamed)


def test_a_pandas_index_is_ignored(outputs):
    probs, labels = outputs(3)
    index = [7, 3, 9]
    ones = pd.Series(1.0, index)
    calibration = calibrate(
        pd.DataFrame(probs, index), pd.Series(labels, index), groups=ones, weights=ones
    )
    found = calibration.predict(probs, groups=ones, weights=ones).p_values
    assert_array_equal(found, calibrate(probs, labels).predict(probs).p_values)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("rows", [9, 90_000])
def test_values_that_are_not_finite(value, rows, outputs):
    probs, labels = outputs(rows)
    broken = probs.copy()
    broken[rows - 2 :, 1] = value
    calls = [
        lambda: calibrate(broken, labels),
        lambda: calibrate(broken, labels, normalize=True),
        lambda: calibrate(broken[:, 1], labels % 2),
        lambda: calibrate(probs, labels).predict(broken),
        lambda: calibrate(probs, labels, weights=broken[:, 1]),
    ]
    if value == -np.inf:
        assert calibrate(broken, labels, logits=True).predict(broken).p_values.min() > 0
        broken[rows - 2] = value
    for call in [*calls, lambda: calibrate(broken, labels, logits=True)]:
        with pytest.raises(InputError, match=f"Row {rows - 2} of"):
            call()


@pytest.mark.parametrize("classes", [3, 60])
def test_rounded_probabilities_are_accepted(classes, outputs):
    probs, labels = outputs(500, classes)
    for rounded in (probs.astype(np.float16), probs.round(2), np.eye(classes)[labels] * 1.00001):
        assert calibrate(rounded, labels).predict(rounded).region(0.1).any(axis=1).all()


def test_rows_far_from_summing_to_one_are_refused(outputs):
    probs, labels = outputs(20)
    probs[17] *= 0.62
    with pytest.raises(InputError, match=r"Row 17 .* 0\.62, not 1.*logits=True.*normalize=True"):
        calibrate(probs, labels)
    with pytest.raises(InputError, match=r"negative.*logits=True"):
        calibrate([[2.0, -1.0]], [0])


@pytest.mark.parametrize("score", ["lac", "aps", "margin"])
def test_float32_logits_with_a_wide_spread(score, rng):
    logits = rng.uniform(-25, 25, (4000, 3)).astype(np.float32)
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    single, double = (
        calibrate(z[:2000], labels[:2000], logits=True, score=score).predict(z[2000:])
        for z in (logits, logits.astype(np.float64))
    )
    assert_array_equal(single.p_values, double.p_values)


@pytest.mark.parametrize("score", ["lac", "aps", "raps", "saps", "margin"])
@pytest.mark.parametrize("kind", ["probabilities", "logits", "binary"])
@pytest.mark.parametrize("types", [("f8", "f4"), ("f4", "f8"), ("f2", "f8"), ("f4", "f2")])
def test_a_change_of_precision_splits_no_tie(score, kind, types, outputs):
    for row in [np.array([0.7, 0.2, 0.1]), *outputs(8, 3)[0]]:
        row = {"probabilities": row, "logits": 4 * np.log(row) + 20, "binary": row[0]}[kind]
        rows = np.array([row] * 19)
        for label in (0, 1):
            options = {"score": score, "logits": kind == "logits"}
            calibration = calibrate(rows.astype(types[0]), [label] * 19, **options)
            assert calibration.predict(rows.astype(types[1])).p_values[0, label] == 1


def test_aps_on_certain_rows():
    rows = [[1, 0, 0]] * 19
    assert calibrate(rows, [0] * 19, score="aps").predict(rows[:1]).sets(0.1) == [[0]]


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize("score", ["lac", "aps", "saps", "margin"])
def test_a_row_depends_on_nothing_else(score, logits, outputs, monkeypatch):
    probs, labels = outputs(9000, 17)
    probs = np.log(probs) if logits else probs
    calibration = calibrate(probs[:500], labels[:500], score=score, logits=logits)
    alone = [calibration.predict(row) for row in probs[-10:]]
    for least in (10**9, 0):
        monkeypatch.setattr("plausibly._arrays.compiler.LARGE_JOB_CELLS", least)
        monkeypatch.setattr("plausibly._arrays.compiler._compiled", compiled := set())
        together = calibration.predict(np.asfortranarray(probs))
        for name in ("scores", "p_values", "mmi_tv", "mmi_pi", "uncertainty", "label"):
            assert_array_equal(getattr(together, name)[-10:], [getattr(p, name) for p in alone])
        assert_array_equal(together.region(0.7)[-10:], [p.region(0.7) for p in alone])
        assert bool(compiled) == (least == 0)


@pytest.mark.parametrize("score", ["lac", "precomputed", lambda probs: probs])
def test_changing_the_input_afterwards_changes_nothing(score, outputs):
    probs, labels = outputs(30)
    extras = {"groups": np.arange(30) % 2, "weights": np.arange(1.0, 31)}
    calibration = calibrate(probs, labels, score=score, **extras)
    expected = calibration.predict(probs, **extras).p_values
    prediction = calibration.predict(probs, **extras)
    for array in (probs, labels, *extras.values()):
        array[:] = 0
    assert_array_equal(prediction.p_values, expected)


def test_more_rows_than_float32_can_count(asarray):
    n = 2**24 + 3
    rank = n + 1 - (n + 1) // 10
    scores = np.arange(-(2**23), n - 2**23, dtype=np.float32)[:, None]
    calibration = calibrate(asarray(scores), np.zeros(n, np.uint8), score="precomputed")
    region = calibration.predict(asarray(scores[rank - 1 : rank + 1])).region(0.1, allow_empty=True)
    assert region.tolist() == [[True], [False]]


@pytest.mark.parametrize("score", ["lac", "aps", "saps", "margin"])
def test_edge_shapes(score, outputs):
    probs, labels = outputs(30)
    calibration = calibrate(probs, labels, score=score)
    for empty in (calibration.predict(probs[:0]), calibration.predict([])):
        assert (empty.region(0.1).shape, empty.mmi_pi.shape, empty.sets(0.1)) == ((0, 4), (0,), [])
    assert calibration.predict(probs[3]).sets(0.2) == calibration.predict(probs).sets(0.2)[3]
    one = calibrate(np.ones((19, 1)), [0] * 19, score=score).predict([[1.0]])
    assert (one.sets(0.1), one.uncertainty, one.mmi_tv, one.mmi_pi) == ([[0]], 0, 0, 0)
    with pytest.raises(InputError, match="had 4 classes"):
        calibration.predict(probs[:, :3])
    with pytest.raises(InputError, match="no calibration rows"):
        calibrate(probs[:0], labels[:0])


def test_one_dimensional_outputs_are_the_positive_class(outputs):
    probs, labels = outputs(50, 2)
    probs[:, 0] = 1 - probs[:, 1]
    expected = calibrate(probs, labels).predict(probs[:2]).p_values
    calibration = calibrate(probs[:, 1], labels == 1)
    assert_array_equal(calibration.predict(probs[:2, 1]).p_values, expected)
    odds = np.log(probs[:, 1] / probs[:, 0])
    assert_array_equal(calibrate(odds, labels, logits=True).predict(odds[:2]).p_values, expected)
    with pytest.raises(InputError, match=r"probs\[:, 1\]"):
        calibration.predict(probs)


def test_batches_give_the_same_calibration(outputs, rng):
    probs, labels = outputs(100)
    columns = {"probs": probs, "labels": labels, "groups": labels % 2, "weights": rng.random(100)}
    batches = ({name: v[i : i + 32] for name, v in columns.items()} for i in range(0, 100, 32))
    options = {"score": APS(randomized=True), "rng": 1, "by_class": True}
    streamed, whole = calibrate_batches(batches, **options), calibrate(**columns, **options)
    assert_array_equal(streamed.reference.knots, whole.reference.knots)
    assert_array_equal(streamed.reference.mass, whole.reference.mass)
    with pytest.raises(InputError, match="Row 102 of labels"):
        calibrate_batches([(probs, labels), (probs[:3], [0, 1, 9])])


@pytest.mark.parametrize(
    "batch", [np.eye(3), [np.eye(3)], {"logits": np.eye(3), "labels": [0] * 3}]
)
def test_a_batch_of_another_form_is_refused(batch):
    with pytest.raises(InputError, match="Batch 0 must be"):
        calibrate_batches([batch])


def test_a_weight_that_dwarfs_the_calibration_gives_everything():
    calibration = ladder(9, weights=np.full(9, 1e-300))
    assert largest_inside(calibration, 0.5, weights=1e300) == np.inf
    assert calibration.predict([99.0], weights=1e300).p_values == 1


def test_calibration_never_holds_the_scores_of_all_classes(monkeypatch):
    monkeypatch.setenv("PLAUSIBLY_THREADS", "1")
    monkeypatch.setattr("plausibly._arrays.compiler.LARGE_JOB_CELLS", 10**9)
    logits = np.zeros((400, 20_000), np.float32)
    tracemalloc.start()
    calibrate(logits, np.arange(400), logits=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < logits.nbytes / 2


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_of_mixed_precision_splits_no_tie(library):
    calibration = calibrate([[0.7, 0.2, 0.1]] * 19, [0] * 19)
    frame = library.DataFrame({"0": np.float32([0.7]), "1": [0.2], "2": [0.1]})
    assert calibration.predict(frame).p_values[0, 0] == 1
