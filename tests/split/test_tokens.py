import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import plausibly
from plausibly import InputError, calibrate, calibrate_batches, calibrate_regression, evaluate
from plausibly.prediction.clusters import Clusters
from plausibly.scores import APS


@pytest.fixture
def sentences(rng, outputs):
    """40 sentences of up to 6 tokens, whose padding has the label -100 and no numbers."""
    probs, labels = outputs(240, 3)
    real = np.arange(6) < rng.integers(1, 7, (40, 1))
    return probs.reshape(40, 6, 3), np.where(real, labels.reshape(40, 6), -100), real


def test_padding_is_left_out(sentences, asarray, rng):
    probs, labels, real = sentences
    groups, weights = np.arange(40) % 2, rng.random((40, 6))
    padded = asarray(np.where(real[..., None], probs, np.nan))
    flat = {"groups": np.repeat(groups, real.sum(axis=1)), "weights": weights[real]}
    expected = calibrate(asarray(probs[real]), labels[real], **flat).reference
    for truth, ignore in [(asarray(labels), -100), (np.ma.array(labels, mask=~real), None)]:
        found = calibrate(padded, truth, ignore=ignore, groups=groups, weights=weights).reference
        assert found.size == real.sum()
        assert (found.knots.tolist(), found.mass.tolist()) == (
            expected.knots.tolist(),
            expected.mass.tolist(),
        )


def test_any_label_can_be_ignored_in_batches_and_dask(sentences, saved_bytes):
    da = pytest.importorskip("dask.array")
    probs, labels, real = sentences
    options = {"ignore": -100, "joint": True, "score": APS(randomized=True), "rng": 0}
    whole = saved_bytes(calibrate(probs, labels, **options))
    batches = [(probs[:9], labels[:9]), (probs[9:], labels[9:])]
    assert saved_bytes(calibrate_batches(batches, **options)) == whole
    assert saved_bytes(calibrate(da.from_array(probs, (7, 6, 3)), labels, **options)) == whole
    assert (
        calibrate(da.from_array(probs, (7, 6, 3)), np.ma.masked_less(labels, 0)).size == real.sum()
    )
    names = pd.Series(np.array(["a", "b", "c", "pad"])[np.where(real, labels, 3)].ravel())
    assert (
        calibrate(probs.reshape(-1, 3), names, classes=list("abc"), ignore="pad").size == real.sum()
    )
    labels[20, 0] = 7
    with pytest.raises(InputError, match="Row 120 of labels is 7"):
        calibrate_batches(batches, ignore=-100)


def test_masked_targets_are_left_out(rng):
    predictions, scale = rng.normal(size=(30, 2)), 1 + rng.random((30, 2))
    targets, kept = rng.normal(size=(30, 2)), np.arange(30) % 4 > 0
    hidden = np.ma.array(targets, mask=np.column_stack([~kept, ~kept]))
    for joint in (True, False):
        found = calibrate_regression(predictions, hidden, scale=scale, joint=joint)
        expected = calibrate_regression(
            predictions[kept], targets[kept], scale=scale[kept], joint=joint
        )
        assert (found.reference.knots == expected.reference.knots).all()
        prediction = found.predict(predictions, scale=scale)
        summary = evaluate.coverage(prediction, hidden, 0.2)
        assert (
            summary.to_dict() == evaluate.coverage(prediction[kept], targets[kept], 0.2).to_dict()
        )
    scores = evaluate.distribution_scores(prediction, hidden)
    assert scores.crps == evaluate.distribution_scores(prediction[kept], targets[kept]).crps
    plain = evaluate.interval_coverage(predictions - 1, predictions + 1, hidden, 0.2)
    assert (plain.rows, plain.coverage) == (44, np.mean(abs(targets - predictions)[kept] <= 1))


def test_whole_sentences_are_covered_exactly(sentences):
    probs, labels, real = sentences
    missed = 0
    for out in np.eye(40, dtype=bool):
        calibration = calibrate(probs[~out], labels[~out], ignore=-100, joint=True)
        region = calibration.predict(probs[out][real[out]]).region(0.1, allow_empty=True)
        missed += int(not region[np.arange(len(region)), labels[out][real[out]]].all())
    assert (calibration.size, missed) == (39, 4)


def test_evaluation_counts_what_calibration_did(sentences, tmp_path):
    probs, labels, real = sentences
    labels[5], real[5], groups = -100, False, np.arange(40) % 2
    for joint in (False, True):
        calibrate(probs, labels, ignore=-100, joint=joint, groups=groups).save(tmp_path / "tagger")
        prediction = plausibly.load(tmp_path / "tagger").predict(probs, groups=groups)
        held = np.take_along_axis(prediction.region(0.2), labels.clip(0)[..., None], 2)[..., 0]
        expected = (held | ~real).all(axis=1)[real.any(axis=1)] if joint else held[real]
        summary = evaluate.coverage(prediction, labels, 0.2, groups=groups)
        assert (summary.rows, summary.coverage) == (len(expected), expected.mean())
        assert summary.clusters == (None if joint else 39)
        assert summary.by_group.rows.sum() == summary.rows
        curve = evaluate.coverage_curve(prediction, labels, [0.4, 0.2, 0.1])
        assert (curve.coverage[1], curve.low[1]) == (summary.coverage, summary.band[0])
        flat = evaluate.coverage(prediction[real], labels[real], 0.2, clusters=real.nonzero()[0])
        assert (flat.coverage, flat.band) == (summary.coverage, summary.band)
    with pytest.raises(InputError, match="clusters="):
        evaluate.coverage(prediction[0], labels[0], 0.2)
    correct = evaluate.is_correct(prediction, labels)
    assert correct.compressed().tolist() == (probs.argmax(axis=2) == labels)[real].tolist()
    assert len(evaluate.rejection_curve(prediction.uncertainty, correct).accuracy) == real.sum()
    plain = evaluate.set_coverage(prediction.region(0.2), labels, 0.2, ignore=-100)
    assert (plain.coverage, plain.clusters) == (held[real].mean(), 39)


def test_the_band_allows_for_clusters(rng):
    def scores(units):
        return 2 * rng.normal(size=(units, 1)) + rng.normal(size=(units, 20))

    below = {"clustered": 0, "flat": 0}
    for _ in range(200):
        calibration = calibrate_regression(np.zeros(2000), scores(100).ravel())
        upper, targets = calibration.predict([0.0]).region(0.1).upper[0], scores(100)
        for kind, y in [("clustered", targets), ("flat", targets.ravel())]:
            ends = np.full(y.shape, upper)
            below[kind] += int(
                not evaluate.interval_coverage(-ends, ends, y, 0.1, calibration_size=2000).held
            )
    assert below["clustered"] <= 3 < 20 < below["flat"]


def test_clusters_of_one_row_change_nothing_and_copies_count_once(outputs):
    probs, labels = outputs(2000)
    sets = probs > 0.1
    alone = evaluate.set_coverage(sets, labels, 0.1)
    assert evaluate.set_coverage(sets, labels, 0.1, clusters=np.arange(2000)).band == alone.band
    copies = evaluate.set_coverage(np.stack([sets] * 9, 1), np.stack([labels] * 9, 1), 0.1)
    assert copies.band == pytest.approx(alone.band, abs=0.002)
    assert copies.by_class.low == pytest.approx(alone.by_class.low, abs=0.004)
    assert evaluate.set_coverage(sets[None], labels[None], 0.1).held


def test_large_images_count_as_the_few_that_they_are(rng):
    missed = rng.random(400) < 0.1
    targets, ends = np.repeat(2.0 * missed, 500).reshape(400, 500), np.ones((400, 500))
    summary = evaluate.interval_coverage(
        -ends, ends, targets, 0.1, groups=rng.integers(2, size=(400, 500))
    )
    assert summary.band == pytest.approx(evaluate.coverage_band(400, 0.1), abs=0.004)
    assert summary.by_group.low == pytest.approx(summary.band[0], abs=0.006)


def test_a_sparse_table_of_cells_and_clusters(rng):
    clusters, cells, missed = rng.integers(30, size=200), rng.integers(3, size=200), np.arange(40)
    dense = Clusters(clusters, cells).inflation(missed, 0.99)
    assert Clusters(1000 * clusters, 7 * cells).inflation(missed, 0.99).tolist() == dense.tolist()


def test_what_cannot_be_joint_is_refused(sentences):
    probs, labels, real = sentences
    for options in ({"by_class": True}, {"smooth": True}):
        with pytest.raises(InputError, match="Leave out"):
            calibrate(probs, labels, ignore=-100, joint=True, **options)
    with pytest.raises(InputError, match="units, tokens"):
        calibrate(probs[real], labels[real], joint=True)
    with pytest.raises(InputError, match="unequal lengths"):
        calibrate(probs[:2], [[0], [1, 1]], ignore=-100)
    with pytest.raises(InputError, match="must be one label"):
        calibrate(probs, labels, ignore=[-100, 0])


def test_several_labels_in_a_row_point_to_calibrate_risk(outputs):
    probs, labels = outputs(3, 3)
    lists, one_hot = [[0], [1, 2], []], np.eye(3)[labels]
    for truth in (
        one_hot,
        one_hot.tolist(),
        sparse.csr_array(one_hot),
        pd.DataFrame(one_hot),
        lists,
        pd.Series(lists),
        list(map(set, lists)),
    ):
        with pytest.raises(InputError, match="calibrate_risk"):
            calibrate(probs, truth)
    for truth in (one_hot, [[0, 1], [1, 2], [0, 2]]):
        with pytest.raises(InputError, match=r"calibrate_risk.*argmax"):
            calibrate(probs, truth)
