"""Dask inputs give NumPy's results to the bit, and are read only on demand."""

import os
import pickle
import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import plausibly
from plausibly import InputError
from plausibly.prediction.acceptance import Acceptance
from plausibly.scores import APS

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

CLASSES = ["cat", "dog", "eel", "fox"]
ROWS = 240
CUTS = (70, 0, 1, 4, 165)
RESULTS = ["p_values", "scores", "contour", "label", "label_index", "credibility", "uncertainty"]


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def probs(rng):
    return rng.dirichlet(np.ones(4), ROWS)


@pytest.fixture
def labels(rng):
    return rng.choice(CLASSES, ROWS)


def blocked(values, cuts=CUTS):
    return da.from_array(values, (cuts, *values.shape[1:]))


def assert_same(lazy, expected):
    assert dask.is_dask_collection(lazy)
    result = lazy.compute()
    assert lazy.dtype == result.dtype
    assert_array_equal(result, expected, strict=True)


def assert_same_calibration(ours, theirs):
    assert repr(ours) == repr(theirs)
    for name in (field.name for field in fields(ours) if field.name != "reference"):
        if name == "residuals" and theirs.residuals is not None:
            assert_array_equal(ours.residuals.tails(), theirs.residuals.tails())
        elif name == "arrivals":
            np.testing.assert_equal(ours.arrivals, theirs.arrivals)
        else:
            assert getattr(ours, name) == getattr(theirs, name)
    for name in ("group_names", "weight_unit"):
        assert getattr(ours.reference, name) == getattr(theirs.reference, name)
    assert_array_equal(ours.reference.knots, theirs.reference.knots)
    assert_array_equal(ours.reference.mass, theirs.reference.mass)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"score": "margin", "consonance": "rescale"},
        {"by_class": True},
        {"logits": True},
        {"score": APS(randomized=True), "smooth": True, "rng": 5},
    ],
    ids=["plain", "rescaled", "by class", "logits", "randomised"],
)
@pytest.mark.parametrize("extras", [False, True], ids=["", "groups and weights"])
def test_classification_is_numpys(probs, labels, rng, options, extras):
    groups, weights = rng.choice(["x", "y"], ROWS), rng.uniform(0.5, 2, ROWS)
    plain = {"groups": groups, "weights": weights} if extras else {}
    lazy = {"groups": groups.tolist(), "weights": da.from_array(weights, 33)} if extras else {}
    probs = np.log(probs) if "logits" in options else probs
    probs, seed = probs.astype(np.float32), {"rng": options.get("rng")}
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES, **options, **plain)
    from_blocks = plausibly.calibrate(
        blocked(probs), da.from_array(labels, 100), classes=CLASSES, **options, **lazy
    )
    assert_same_calibration(from_blocks, calibration)
    expected = calibration.predict(probs, **plain, **seed)
    deferred = calibration.predict(blocked(probs), **lazy, **seed)
    for name in ["p_values", "uncertainty"]:
        assert_same(getattr(deferred, name), getattr(expected, name))
    assert_same(deferred.region(0.3), expected.region(0.3))
    assert_array_equal(deferred.compute().p_values, expected.p_values)


def test_every_result_of_a_classification(probs, labels):
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES)
    calibration = replace(calibration, acceptance=Acceptance(0.5, 0.1, 0.05))
    expected, deferred = calibration.predict(probs), calibration.predict(blocked(probs))
    for name in [*RESULTS, "mmi_tv", "mmi_pi", "accept"]:
        assert_same(getattr(deferred, name), getattr(expected, name))
    assert_same(deferred.region(0.9, allow_empty=True), expected.region(0.9, allow_empty=True))
    assert deferred.sets(0.3).compute().tolist() == expected.sets(0.3)
    for method, argument in [
        ("lower", ["cat", "dog"]),
        ("upper", "eel"),
        ("lower_expectation", [1, 2, 3, 4]),
        ("upper_expectation", [1, 2, 3, 4]),
    ]:
        ours, theirs = (getattr(p.credal_set, method)(argument) for p in (deferred, expected))
        assert_same(ours, theirs)
    assert_same(deferred.map(lambda rows: rows.p_values[:, 0]), expected.p_values[:, 0])
    table = expected.to_frame(0.3, backend="pandas")
    pd.testing.assert_frame_equal(deferred.to_frame(0.3).compute(), table)
    assert (len(deferred), deferred.shape, deferred.calibration_size) == (ROWS, (ROWS,), ROWS)
    assert repr(deferred) == "DeferredClassPrediction(rows: 240; blocks: 5)"


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937, np.random.Philox])
def test_a_generator_is_used_up_as_numpy_uses_it(probs, labels, bits):
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES, smooth=True)
    ours, theirs = np.random.Generator(bits(3)), np.random.Generator(bits(3))
    for _ in range(2):
        lazy = calibration.predict(blocked(probs), rng=ours).p_values
        expected = calibration.predict(probs, rng=theirs).p_values
        assert_same(lazy, expected)
        assert_same(lazy, expected)


def test_images_cut_along_every_axis(probs, labels):
    images, truth, groups = probs.reshape(6, 5, 8, 4), labels.reshape(6, 5, 8), list("xyxyxy")
    options = {"classes": CLASSES, "groups": groups, "score": APS(randomized=True), "rng": 1}
    calibration = plausibly.calibrate(images, truth, **options)
    for lazy in [da.from_array(images, (2, 3, 5, 2)), blocked(images, (1, 5))]:
        assert_same_calibration(plausibly.calibrate(lazy, truth, **options), calibration)
        expected, deferred = (calibration.predict(x, groups=groups, rng=2) for x in (images, lazy))
        assert_same(deferred.region(0.3), expected.region(0.3))
        assert_same(deferred.uncertainty, expected.uncertainty)


def test_binary_outputs_and_a_single_row(probs, labels):
    positive, truth = probs[:, 0], labels == "cat"
    binary = plausibly.calibrate(positive, truth)
    series = dd.from_pandas(pd.Series(positive), npartitions=3)
    for lazy in [blocked(positive), series]:
        assert_same_calibration(plausibly.calibrate(lazy, truth), binary)
        assert_same(binary.predict(lazy).p_values, binary.predict(positive).p_values)
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES)
    one = calibration.predict(da.from_array(probs[0], 2))
    assert_array_equal(one.p_values, calibration.predict(probs[0]).p_values)


def test_frames_of_unknown_length_are_matched_by_name(probs, labels, rng):
    table = pd.DataFrame(probs, columns=CLASSES).assign(label=labels, site=rng.choice(2, ROWS))
    frame = dd.from_pandas(table, npartitions=4)
    frame, table = (rows[(rows["cat"] < 0.6) & (rows.index >= 60)] for rows in (frame, table))
    options = {"score": APS(randomized=True), "rng": 0}
    calibration, from_blocks = (
        plausibly.calibrate(rows[CLASSES], rows["label"], groups=rows["site"], **options)
        for rows in (table, frame)
    )
    assert_same_calibration(from_blocks, calibration)
    expected = calibration.predict(table, groups=table["site"], rng=1)
    for groups in [frame["site"], table["site"], frame["site"].repartition(npartitions=2)]:
        deferred = calibration.predict(frame[frame.columns[::-1]], groups=groups, rng=1)
        assert_same(deferred.p_values, expected.p_values)
    assert deferred.to_frame(0.3).compute()["set"].tolist() == expected.sets(0.3)


def test_nothing_is_read_until_a_result_is_computed_and_then_once(probs, labels):
    reads = []

    def read(block):
        reads.append(len(block))
        return block

    calibration = plausibly.calibrate(probs, labels, classes=CLASSES, groups=labels, smooth=True)
    lazy = blocked(probs).map_blocks(read, meta=probs[:0])
    deferred = calibration.predict(lazy, groups=labels, rng=0)
    results = [deferred.region(0.3), deferred.uncertainty, deferred.label]
    deferred.to_frame(0.3)
    assert not reads
    dask.compute(*results)
    assert sum(reads) == ROWS


def test_a_frame_is_not_read_early(probs, labels):
    def fail(part):
        raise AssertionError

    table = pd.DataFrame(probs, columns=CLASSES).assign(label=labels)
    calibration = plausibly.calibrate(table[CLASSES], labels, groups=labels)
    frame = dd.from_pandas(table, npartitions=3).map_partitions(fail, meta=table[:0])
    deferred = calibration.predict(frame, groups=frame["label"])
    assert deferred.region(0.3).shape[1] == 4
    assert "unknown" in repr(deferred)


@pytest.mark.parametrize("name", ["probs", "weights", "labels"])
@pytest.mark.parametrize("batch", [(ROWS,), (60, 4)])
def test_errors_name_the_row_that_numpy_names(probs, name, batch):
    good = {"probs": probs, "labels": np.zeros(ROWS), "groups": np.ones(ROWS)}
    good = {key: x.reshape(batch + x.shape[1:]) for key, x in good.items()}
    good["weights"] = np.ones(batch)
    bad = good | {name: good[name].copy()}
    bad[name][43] = np.nan
    lazy = {key: blocked(x, 20) for key, x in bad.items()}
    with pytest.raises(InputError) as expected:
        plausibly.calibrate(**bad)
    with pytest.raises(InputError) as raised:
        plausibly.calibrate(**lazy)
    assert (str(raised.value), raised.value.row) == (str(expected.value), expected.value.row)
    if name != "labels":
        del lazy["labels"]
        with pytest.raises(InputError) as raised:
            plausibly.calibrate(**good).predict(**lazy).p_values.compute()
        assert (str(raised.value), raised.value.row) == (str(expected.value), expected.value.row)


def test_errors_in_frames_of_unknown_length(probs, labels):
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES)
    probs[130] = 0.5
    frame = dd.from_pandas(pd.DataFrame(probs, columns=CLASSES).assign(y=labels), npartitions=4)
    with pytest.raises(InputError, match="Row 10 of block 2 of probs sums to 2"):
        calibration.predict(frame).p_values.compute()
    with pytest.raises(InputError, match="Row 130 of probs sums to 2"):
        plausibly.calibrate(frame[CLASSES], frame["y"])
    with pytest.raises(InputError, match="lengths=True"):
        plausibly.calibrate(frame[CLASSES], frame["y"][frame["cat"] < 0.5])


def test_mistakes_in_the_call_are_refused_at_once(probs, labels):
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES, groups=labels)
    for outputs, groups, message in [
        (blocked(probs), None, "Pass groups="),
        (blocked(probs, 60), labels[:60], "groups has 60 rows, not 240"),
        (blocked(probs[:, :3]), labels, "had 4 classes"),
        (blocked(probs[:, 0]), labels, r"needs the shape \(4,\)"),
        (dask.delayed(probs), labels, "not a Delayed"),
    ]:
        with pytest.raises(InputError, match=message):
            calibration.predict(outputs, groups=groups)
    deferred = calibration.predict(blocked(probs), groups=labels)
    with pytest.raises(InputError, match="alpha=90"):
        deferred.region(90)
    with pytest.raises(InputError, match="one entry for each row"):
        deferred.map(len)


@pytest.mark.parametrize("score", ["absolute", "signed", "quantile"])
def test_regression_is_numpys(rng, score):
    y, scale = rng.normal(size=ROWS), rng.uniform(0.5, 2, ROWS)
    outputs = y + rng.normal(size=ROWS)
    outputs = outputs[:, None] + [-1, 1] if score == "quantile" else outputs
    plain = {"scale": scale, "groups": rng.choice(2, ROWS), "weights": rng.uniform(1, 2, ROWS)}
    lazy = plain | {"scale": da.from_array(scale, 50)}
    calibration = plausibly.calibrate_regression(outputs, y, score=score, **plain)
    from_blocks = plausibly.calibrate_regression(blocked(outputs), blocked(y), score=score, **lazy)
    assert_same_calibration(from_blocks, calibration)
    expected = calibration.predict(outputs, **plain)
    deferred = calibration.predict(blocked(outputs), **lazy)
    for name in ["point", "uncertainty", "credibility", "mmi_tv", "mmi_pi"]:
        assert_same(getattr(deferred, name), getattr(expected, name))
    ours, theirs = deferred.region(0.2), expected.region(0.2)
    for name in ["lower", "upper", "size", "empty"]:
        assert_same(getattr(ours, name), getattr(theirs, name))
    assert_same(ours.contains(da.from_array(y, 90)), theirs.contains(y))
    assert_array_equal(ours.compute().upper, theirs.upper)
    for query in [0.5, y, np.linspace(-2, 2, 7)[None], y[:, None] + [0, 1]]:
        assert_same(deferred.p_value(query), expected.p_value(query))
    assert_same(deferred.credal_set.upper((y, np.inf)), expected.credal_set.upper((y, np.inf)))
    assert_same(deferred.credal_set.lower((-1, 1)), expected.credal_set.lower((-1, 1)))
    table = expected.to_frame(0.2, backend="pandas")
    pd.testing.assert_frame_equal(deferred.to_frame(0.2).compute(), table)


def test_several_targets_in_frames(rng):
    truth, outputs = (pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["u", "v"]) for _ in "ab")
    lazy_truth, lazy = (dd.from_pandas(table, npartitions=3) for table in (truth, outputs))
    calibration = plausibly.calibrate_regression(outputs, truth, scale=[1, 2])
    from_blocks = plausibly.calibrate_regression(lazy, lazy_truth, scale=[1, 2])
    assert_same_calibration(from_blocks, calibration)
    ours = calibration.predict(lazy[["v", "u"]], scale=[1, 2]).region(0.2)
    theirs = calibration.predict(outputs, scale=[1, 2]).region(0.2)
    assert_same(ours.lower, theirs.lower)
    assert_same(ours.contains(lazy_truth[["v", "u"]]), theirs.contains(truth))


def test_a_site_may_summarize_blocks(probs, labels):
    options = {"classes": CLASSES, "site": "north", "not_private": True}
    expected = plausibly.federated.summarize(probs, labels, **options)
    assert plausibly.federated.summarize(blocked(probs), labels, **options) == expected


def test_blocks_that_reach_the_kernels_match_array_code(probs, labels, monkeypatch):
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES)
    many = np.tile(probs, (300, 1))
    expected = calibration.predict(many).p_values
    monkeypatch.setattr("plausibly._arrays.compiler.LARGE_JOB_CELLS", many.size)
    assert_same(calibration.predict(blocked(many, 50_000)).p_values, expected)


def test_a_regression_error_names_its_row():
    calibration = plausibly.calibrate_regression(np.zeros(19), np.arange(19))
    outputs = np.where(np.arange(ROWS) == 100, np.nan, 0)
    with pytest.raises(InputError, match="Row 100 of predictions"):
        calibration.predict(blocked(outputs)).point.compute()


def test_two_worker_processes(probs, labels, rng, tmp_path):
    distributed = pytest.importorskip("distributed")
    groups, y = rng.choice(2, ROWS), rng.normal(size=ROWS)
    options = {"classes": CLASSES, "groups": groups, "score": APS(randomized=True), "rng": 0}
    calibration = plausibly.calibrate(probs, labels, **options)
    expected = calibration.predict(probs, groups=groups, rng=1)
    regression = plausibly.calibrate_regression(probs[:, 0], y)
    frame = dd.from_pandas(pd.DataFrame(probs, columns=CLASSES).assign(site=groups), npartitions=4)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
        ) as cluster,
        distributed.Client(cluster) as client,
        dask.config.set(scheduler=client),
    ):
        assert len(set(client.run(os.getpid).values())) == 2
        assert_same_calibration(plausibly.calibrate(blocked(probs), labels, **options), calibration)
        deferred = calibration.predict(blocked(probs), groups=groups, rng=1)
        assert_same(deferred.region(0.3), expected.region(0.3))
        table = calibration.predict(frame, groups=frame["site"], rng=1).to_frame(0.3).compute()
        assert table["set"].tolist() == expected.sets(0.3)
        upper = regression.predict(blocked(probs[:, 0])).region(0.1).upper
        assert_same(upper, regression.predict(probs[:, 0]).region(0.1).upper)
        probs[100] = np.nan
        with pytest.raises(InputError, match="Row 100 of probs") as raised:
            calibration.predict(blocked(probs), groups=groups, rng=1).label.compute()
        assert raised.value.row == 100


def test_numpy_input_does_not_import_dask():
    code = (
        "import sys, plausibly\n"
        "plausibly.calibrate([[1, 0]], [0]).predict([[1, 0]]).p_values\n"
        "plausibly.calibrate_regression([1], [0]).predict([1]).point\n"
        "assert 'dask' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_results_join_back_to_their_frame(probs, labels, tmp_path):
    table = pd.DataFrame(probs, pd.Index(np.arange(ROWS) * 3, name="id"), CLASSES)
    table = table.assign(**{f"other_{number}": 0.0 for number in range(12)})
    dd.from_pandas(table, npartitions=12).to_parquet(tmp_path)
    calibration = plausibly.calibrate(table[CLASSES], labels)
    expected = calibration.predict(table).to_frame(0.3, backend="pandas")
    for divisions in (False, True):
        frame = dd.read_parquet(tmp_path, calculate_divisions=divisions)
        deferred = calibration.predict(frame[CLASSES])
        results = deferred.to_frame(0.3)
        assert (results.npartitions, results.divisions) == (12, frame.divisions)
        joined = frame.join(results).compute().sort_index()
        pd.testing.assert_series_equal(joined["uncertainty"], expected["uncertainty"])
        assigned = frame.assign(doubt=deferred.uncertainty).compute()
        assert_array_equal(assigned["doubt"], expected["uncertainty"])


def test_every_call_of_a_prediction_is_deferred(probs, labels, rng):
    calibration = plausibly.calibrate(probs, labels, classes=CLASSES, by_class=True)
    expected, deferred = (calibration.predict(x) for x in (probs, blocked(probs)))
    deferred, losses = pickle.loads(pickle.dumps(deferred)), rng.normal(size=(ROWS, 4))
    for ask in [
        lambda p: p.covers(labels, 0.3),
        lambda p: p.p_value(labels.tolist()),
        lambda p: p.size(0.3, allow_empty=True),
        lambda p: p.most_plausible,
        lambda p: p.credal_set.upper_expectation(losses),
        lambda p: p.credal_set.highest_density_region(0.3),
    ]:
        assert_same(ask(deferred), ask(expected))
    assert_array_equal(deferred.classes, CLASSES)
    center, y = rng.normal(size=(2, 6, 40))
    reals = plausibly.calibrate_regression(blocked(center, 2), y, joint=False, smooth=True)
    expected, deferred = (reals.predict(x, rng=4) for x in (center, blocked(center, 2)))
    assert_same(deferred.credal_set.cdf(y).lower, expected.credal_set.cdf(y).lower)
    assert_same(deferred.region(0.2).upper, expected.region(0.2).upper)


def test_sets_with_probabilities_take_dask_arrays(rng):
    probs = rng.dirichlet(np.ones(3), 400)
    labels = rng.multinomial(1, probs).argmax(axis=1)
    sets = plausibly.calibrate(probs, labels)
    calibration = plausibly.probabilities.with_probabilities(sets, probs, labels)
    eager, deferred = (
        calibration.predict(probs),
        calibration.predict(da.from_array(probs, (150, 3))),
    )
    assert np.array_equal(deferred.uncertainty.compute(), eager.uncertainty)
    assert np.array_equal(deferred.estimate.probabilities.compute(), eager.estimate.probabilities)
    alone = calibration.probabilities.predict(da.from_array(probs, (150, 3)))
    assert np.array_equal(alone.probabilities, eager.estimate.probabilities)


@pytest.mark.filterwarnings("error")
def test_a_dask_frame_of_groups_may_be_cut_otherwise_than_the_outputs(rng):
    probs, groups = (
        rng.dirichlet(np.ones(3), 400),
        pd.DataFrame(rng.integers(2, size=(400, 2)), columns=["a", "b"]),
    )
    calibration = plausibly.calibrate(probs, rng.integers(3, size=400), groups=groups)
    for given in (groups, dd.from_pandas(groups, 4)):
        deferred = calibration.predict(da.from_array(probs, (150, 3)), groups=given)
        assert np.array_equal(
            deferred.p_values.compute(), calibration.predict(probs, groups=groups).p_values
        )
