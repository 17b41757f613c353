"""Files of the first version, which stand for users' files and are never made again."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import plausibly

SAVED = Path(__file__).parent / "saved"


def test_a_threshold():
    # The positives were 0.50, 0.51, ..., 0.99. One miss in 50 passes at delta 0.1, and two do not.
    rule = plausibly.load(SAVED / "threshold-1.plausibly")
    assert (rule.threshold, rule.positive, rule.size, rule.positives) == (0.51, "fraud", 100, 50)
    assert rule.predict([0.505, 0.51]).tolist() == [False, True]


def test_a_review_queue():
    # The odd hundredths were positive, and each side allows one error.
    queue = plausibly.load(SAVED / "review-1.plausibly")
    assert queue.thresholds == (0.03, np.nextafter(0.96, 1))
    assert queue.predict([0.02, 0.03, 0.96, 0.97]).action.tolist() == [
        "pass",
        "review",
        "review",
        "flag",
    ]


def test_a_risk_calibration():
    # The true labels had the probabilities (.9, .6), (.8), (.7, .4, .2) and (.5, .3).
    prediction = plausibly.load(SAVED / "risk-1.plausibly").predict([[0.1, 0.2, 0.35]])
    assert prediction.p_values[0] == pytest.approx([1 / 5, 4 / 15, 11 / 30])
    assert prediction.sets(0.3) == [["c"]]


def test_a_screen():
    # Of the predictions 1 to 9, the good ones were 4, 6, 8 and 9.
    screen = plausibly.load(SAVED / "screen-1.plausibly")
    assert screen.p_values([8.5, 7.5, 6, 2.5]).tolist() == [0.1, 0.1, 0.2, 0.4]


@pytest.mark.parametrize(
    ("kind", "member", "values"),
    [
        ("threshold", "threshold", [np.nan]),
        ("risk", "knots", np.arange(8.0)[::-1]),
        ("risk", "starts", [0, 2, 3, 6, 99]),
        ("screen", "scores", [np.nan] * 9),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, kind, member, values):
    with (
        zipfile.ZipFile(SAVED / f"{kind}-1.plausibly") as old,
        zipfile.ZipFile(tmp_path / "bad", "w") as new,
    ):
        dtype = json.loads(old.read("header.json"))[member]["dtype"]
        for name in old.namelist():
            new.writestr(
                name, np.array(values, dtype).tobytes() if name == member else old.read(name)
            )
    with pytest.raises(plausibly.InputError, match="do not fit together"):
        plausibly.load(tmp_path / "bad")
