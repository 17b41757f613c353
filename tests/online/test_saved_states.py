"""Files that stand for users' states. They are never remade."""

from pathlib import Path

import numpy as np
import pytest

import plausibly
from plausibly._saved import archive

SAVED = Path(__file__).parent / "saved"


def test_a_tracker_of_real_targets_goes_on():
    tracker = plausibly.load(SAVED / "regression-1.plausibly")
    assert tracker.waiting == 1
    tracker.update(13, time="2024-01-05", series="shop")
    # The errors are 2, 4, 1, 6 and 3, and at this level the debt is -0.5: the third largest counts.
    region = tracker.predict([1.0], time="2024-01-06", series="shop", scale=1).region(0.5)
    assert (region.lower, region.upper) == (0, 4)


def test_a_tracker_of_classes_goes_on():
    tracker = plausibly.load(SAVED / "classification-1.plausibly")
    assert (tracker.classes, tracker.waiting) == (("a", "b"), 1)
    # The true classes had 0.9, 0.4 and 0.7, so at this level a set takes those of 0.4 or more.
    assert tracker.predict([[0.6, 0.4], [0.7, 0.3]], time=[4, 5]).sets(0.3) == [["a", "b"], ["a"]]


def test_monitors_go_on():
    misses = plausibly.load(SAVED / "misses-1.plausibly").update([0, 1], time=[3, 4])
    assert misses.log_evidence == pytest.approx(0.250051, abs=1e-6)
    drift = plausibly.load(SAVED / "drift-1.plausibly")
    fresh = plausibly.online.DriftMonitor(np.arange(1, 10)).update([10, 11, 5, 12])
    assert drift.update([0, 0], [5, 12]).log_evidence == pytest.approx(fresh.log_evidence)


@pytest.mark.parametrize(("part", "field"), [("forecasts", "track"), ("tracks", "phase")])
def test_a_state_that_does_not_fit_together_is_refused(part, field, monkeypatch):
    fields = archive._read(SAVED / "regression-1.plausibly")
    fields[part][field] += 1
    monkeypatch.setattr(archive, "_read", lambda path: fields)
    with pytest.raises(plausibly.InputError, match="do not fit together"):
        plausibly.load("state")
