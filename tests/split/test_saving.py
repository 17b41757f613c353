import json
import pickle
import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pytest

import plausibly
from plausibly import InputError
from plausibly._saved import archive
from plausibly._saved.archive import described, restored
from plausibly.prediction.acceptance import Acceptance
from plausibly.scores import RAPS

VERSION_1 = Path(__file__).parent / "saved" / "classification-1.plausibly"


def test_a_file_of_format_1_opens():
    """Group "n" has the scores 0, 1.25 and 0 with the weights 1, 2 and 4. Never remake the file."""
    calibration = plausibly.load(VERSION_1)
    assert calibration.score == RAPS(penalty=0.5, free_ranks=1)
    assert calibration.acceptance == Acceptance(0.5, 0.1, 0.05)
    assert calibration.provenance == {"note": "kept"}
    prediction = calibration.predict([[0.75, 0.25], [0.125, 0.875]], groups="n", weights=1)
    assert prediction.p_values.tolist() == [[1, 3 / 8], [1 / 8, 1]]
    assert prediction.sets(0.2) == [["cat", "émeu"], ["émeu"]]
    assert prediction.accept.tolist() == [True, True]


def test_files_of_format_2_open():
    """Never remake the files.

    Two cats had the chances 3/4 and 5/8, and two emus 1/2 and 7/8. The scaled residuals are -2, 0,
    0 and 3.
    """
    calibration = plausibly.load(VERSION_1.with_name("classification-2.plausibly"))
    prediction = calibration.predict([[0.6875, 0.3125]], groups=[("n", None)])
    assert prediction.p_values.tolist() == [[2 / 3, 1 / 3]]
    assert (prediction.covers([0], 0.4).tolist(), prediction.accept.tolist()) == ([True], [True])
    reals = plausibly.load(VERSION_1.with_name("regression-2.plausibly"))
    prediction = reals.predict([1.0], scale=1)
    assert prediction.region(0.2).pieces(0) == [(0, 4)]
    assert prediction.distribution.quantile(0.75) == (1, 4)
    assert reals.updated([0.0], [1.0], scale=1, window=2).reference.knots.tolist() == [1, 3, np.inf]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"score": RAPS(penalty=0.3, randomized=True), "smooth": True, "rng": 0},
        {"logits": True, "by_class": True, "consonance": "rescale"},
        {"normalize": True, "groups": [(1, "a"), (2, "b")] * 30, "weights": np.arange(60)},
    ],
)
def test_a_round_trip_changes_nothing(options, outputs, tmp_path, saved_bytes):
    probs, labels = outputs(60)
    probs = np.log(probs) if "logits" in options else probs
    classes = [b"\xff", date(2020, 1, 2), datetime(2020, 1, 2, 3), 1.5]
    labels = np.array(classes, object)[labels]
    calibration = plausibly.calibrate(probs.astype("f4"), labels, classes=classes, **options)
    calibration.save(tmp_path / "model")
    extras = {name: options[name] for name in ("groups", "weights", "rng") if name in options}
    expected = calibration.predict(probs, **extras)
    for copy in (plausibly.load(tmp_path / "model"), pickle.loads(pickle.dumps(calibration))):
        assert saved_bytes(copy) == saved_bytes(calibration)
        np.testing.assert_array_equal(copy.predict(probs, **extras).p_values, expected.p_values)


def test_a_score_of_ones_own_is_passed_again(outputs, tmp_path):
    probs, labels = outputs(20)
    calibration = plausibly.calibrate(probs, labels, score=np.cos)
    calibration.save(tmp_path / "model")
    with pytest.raises(InputError, match="score="):
        plausibly.load(tmp_path / "model")
    found = plausibly.load(tmp_path / "model", score=np.cos).predict(probs).p_values
    np.testing.assert_array_equal(found, calibration.predict(probs).p_values)
    with pytest.raises(InputError, match="Leave score= out"):
        plausibly.load(VERSION_1, score=np.cos)


def test_a_score_that_differs_from_the_saved_one_is_noticed(outputs, tmp_path):
    probs, labels = outputs(20)
    plausibly.calibrate(probs, labels, score=lambda p: 1 - p).save(tmp_path / "model")
    assert plausibly.load(tmp_path / "model", score=lambda p: -p + 1).size == 20
    with pytest.raises(InputError, match="other scores than"):
        plausibly.load(tmp_path / "model", score=np.negative)


def test_truncated_and_foreign_files(tmp_path):
    whole, path = VERSION_1.read_bytes(), tmp_path / "model"
    np.savez(tmp_path / "arrays.npz", knots=[1])
    foreign = [pickle.dumps({}), b"id,label\n", (tmp_path / "arrays.npz").read_bytes()]
    for content in [*foreign, *(whole[:size] for size in range(0, len(whole), 37))]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"Cannot load .*model. It is not a saved calibration"):
            plausibly.load(path)


def test_a_changed_byte_is_refused_or_harmless(tmp_path, saved_bytes):
    whole, path = VERSION_1.read_bytes(), tmp_path / "model"
    original = plausibly.load(VERSION_1)
    for position in [*range(0, len(whole) - 250, 7), *range(len(whole) - 250, len(whole))]:
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        try:
            loaded = plausibly.load(path)
        except InputError:
            continue
        assert saved_bytes(loaded) == saved_bytes(original)
        np.testing.assert_array_equal(loaded.reference.mass, original.reference.mass)


def rewritten(path, **changes):
    with zipfile.ZipFile(VERSION_1) as source, zipfile.ZipFile(path, "w") as target:
        members = {name: source.read(name) for name in source.namelist()}
        header = json.loads(members["header.json"]) | changes.pop("header", {})
        for name, content in (members | {"header.json": json.dumps(header)} | changes).items():
            target.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"version": 99}}, "version 99.*Upgrade plausibly"),
        ({"header": {"kind": "other"}}, "holds a 'other'. Upgrade"),
        ({"header": {"group_names": [*"abcde"]}}, "do not fit"),
        ({"header": {"by_class": True}}, "do not fit"),
        ({"starts": np.array([0, 99]).tobytes()}, "do not fit"),
        ({"knots": np.full(7, np.nan).tobytes()}, "do not fit"),
    ],
)
def test_newer_and_inconsistent_files(changes, message, tmp_path):
    with pytest.raises(InputError, match=message):
        plausibly.load(rewritten(tmp_path / "model", **changes))


def test_the_size_limit_holds_both_ways(monkeypatch, tmp_path):
    calibration = plausibly.load(VERSION_1)
    monkeypatch.setattr(archive, "MOST_UNPACKED_BYTES", 100)
    for call in (lambda: plausibly.load(VERSION_1), lambda: calibration.save(tmp_path / "model")):
        with pytest.raises(InputError, match="over the limit of 100"):
            call()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("part", ["residuals", "arrivals"])
@pytest.mark.parametrize("field", ["groups", "weights"])
def test_rows_that_do_not_fit_their_reference_are_refused(rng, part, field):
    beside = {"groups": np.arange(20) % 2, "weights": rng.random(20)}
    fields = described(
        "regression", plausibly.calibrate_regression(*rng.normal(size=(2, 20)), **beside)
    )
    fields[part][field] = fields[part][field] + 2
    with pytest.raises(InputError, match="do not fit together"):
        restored(fields, None)
