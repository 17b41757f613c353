"""Risk control"""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
from mapie.risk_control import (
    BinaryClassificationController,
    MultiLabelClassificationController,
    SemanticSegmentationController,
)
from scipy.stats import false_discovery_control

import plausibly
from benchmarks.harness import Row, clock, memory, peak_megabytes, race

MANY_MASKS = """
import numpy as np, plausibly
rng = np.random.default_rng(0)
def batches():
    for _ in range(125):
        probs = rng.random((8, 512, 512), np.float32)
        yield probs, probs > rng.uniform(0.5, 1, (8, 1, 1))
calibration = plausibly.calibrate_risk_batches(batches())
assert 0.5 < calibration.threshold(0.1, delta=0.1) < calibration.threshold(0.1) < 1
"""


def labelled(rng, shape, rarity):
    """Return probabilities that are right, and labels of which each row has one at least."""
    probs = rng.beta(0.3, rarity, shape)
    labels = rng.random(shape) < probs
    labels |= probs == probs.max(axis=tuple(range(1, probs.ndim)), keepdims=True)
    return probs, labels


def allocated_megabytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def controller(work, kind, probs, labels):
    def ours():
        calibration = plausibly.calibrate_risk(probs, labels)
        return calibration.threshold(0.1), calibration.predict(probs).region(0.1)

    def theirs():
        fitted = kind(predict_function=lambda x: x, target_level=0.9).calibrate(probs, labels)
        return fitted.best_predict_param[0], fitted.predict(probs)

    def check(our_result, their_result):
        # MAPIE's threshold is the exact one, rounded down to its grid of hundredths.
        assert 0 <= our_result[0] - their_result[0] <= 0.01
        assert (our_result[1] <= their_result[1].reshape(probs.shape)).all()

    yield race(work, ours, theirs, name="MAPIE", check=check, faster=100)
    own, peer = allocated_megabytes(ours), allocated_megabytes(theirs)
    less = f"{peer / own:.0f}x less"
    yield Row(
        "its memory", f"{own:.1f} MB", f"MAPIE {peer:.0f} MB", less, "10x less", peer > 10 * own
    )


def sets(rng):
    probs, labels = labelled(rng, (1000, 159), 15)
    work = "recall of 1,000 x 159 labels, calibrate and predict"
    yield from controller(work, MultiLabelClassificationController, probs, labels)
    frames = pd.DataFrame(probs), pd.DataFrame(labels)
    yield clock(
        "the same from pandas",
        lambda: plausibly.calibrate_risk(*frames).predict(frames[0]).region(0.1),
    )
    for loss in ("recall", "precision"):
        yield clock(
            f"their {loss} with high probability",
            lambda loss=loss: plausibly.calibrate_risk(probs, labels, loss=loss).threshold(
                0.6, delta=0.1
            ),
        )
    calibration = plausibly.calibrate_risk(probs, labels)
    yield clock("the set of one row", lambda: calibration.predict(probs[0]).region(0.1))
    work = "recall of 100 masks of 64 x 64, calibrate and predict"
    yield from controller(work, SemanticSegmentationController, *labelled(rng, (100, 1, 64, 64), 1))
    work = "1,000 masks of 512 x 512 in batches, a quarter of them foreground"
    yield memory(work, peak_megabytes(MANY_MASKS), under=2000)


def thresholds(rng):
    probs = rng.beta(0.3, 0.6, 100_000)
    labels, both = rng.random(len(probs)) < probs, np.stack([1 - probs, probs], axis=1)

    def close(ours, theirs):
        assert np.mean(ours != theirs) < 0.02

    for promise in ("recall", "precision"):

        def theirs(promise=promise):
            fitted = BinaryClassificationController(lambda x: x, promise, 0.9, 0.95)
            return fitted.calibrate(both, labels).predict(both)

        def ours(promise=promise):
            return plausibly.calibrate_threshold(both, labels, **{promise: 0.9}).predict(both)

        yield race(
            f"threshold for a {promise}, 100,000 rows", ours, theirs, name="MAPIE", check=close
        )
    rule = plausibly.calibrate_threshold(probs, labels, recall=0.9)
    yield clock("the flag of one row", lambda: rule.predict(probs[:1]))


def discoveries(rng):
    clean, new = rng.normal(size=100_000), rng.normal(size=1_000_000)
    new[:20_000] += 4

    def plain():
        above = len(clean) - np.searchsorted(np.sort(clean), new)
        return false_discovery_control((1 + above) / (len(clean) + 1)) <= 0.1

    yield race(
        "outliers among 1,000,000 rows",
        lambda: plausibly.risk.calibrate_outliers(clean).predict(new, 0.1),
        plain,
        name="SciPy",
        check=np.testing.assert_array_equal,
    )


def rows():
    warnings.simplefilter("ignore")
    for table in (sets, thresholds, discoveries):
        yield from table(np.random.default_rng(0))
