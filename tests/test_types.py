"""A type checker accepts the manual's calls, and rejects the usual mistakes."""

import re
from pathlib import Path

from mypy import api

RIGHT = """
import numpy as np
import plausibly
probs, labels = np.eye(3), ["a", "b", "c"]
calibration = plausibly.calibrate(probs, labels, classes=labels, score="aps", consonance="rescale")
prediction = calibration.predict(probs, rng=0)
reals = plausibly.calibrate_regression([1.0], [2], score=plausibly.scores.Signed()).predict([1.0])
plausibly.evaluate.coverage(prediction, labels, 0.1, calibration=calibration).coverage + 1
plausibly.evaluate.coverage(reals, [1.5], 0.1), reals.region(0.1).contains(2), prediction.sets(0.1)
""".strip().split("\n")

WRONG = """
plausibly.calibrat(probs, labels)
plausibly.calibrate(probs, labels, consonance="strech")
plausibly.calibrate(probs, labels, score="absolute")
plausibly.calibrate_batches([], logit=True)
plausibly.calibrate_regression([1.0], [2], score="lac")
plausibly.evaluate.coverage(calibration, labels, 0.1)
plausibly.plot.report(calibration, labels, 0.1)
plausibly.plot.profile(reals)
plausibly.credal.upper_entrpy(prediction.credal_set)
prediction.to_frame(0.1, backend="panda")
prediction.region("0.1")
reals.sets(0.1)
calibration.predict(calibration)
""".strip().split("\n")


def test_mistakes_are_rejected(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1])
    monkeypatch.setenv("MYPYPATH", "src")
    (program := tmp_path / "program.py").write_text("\n".join(RIGHT + WRONG))
    report = api.run([str(program)])[0]
    rejected = {int(line) - len(RIGHT) for line in re.findall(r"program.py:(\d+): error", report)}
    assert rejected == set(range(1, len(WRONG) + 1)), report
