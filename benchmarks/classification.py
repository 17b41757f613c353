"""Classification: ten million cells and more, input checks on."""

import subprocess
import sys
import tracemalloc

import crepes
import numpy as np
from mapie.classification import SplitConformalClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin

import plausibly
from benchmarks.harness import Row, clock, duration, memory, race
from benchmarks.inputs import classifier_outputs

ALPHA = 0.1
SHAPES = [(1_000_000, 10, 5_000), (100_000, 100, 10_000), (25_000, 1_000, 25_000)]


class Identity(ClassifierMixin, BaseEstimator):
    """A model that costs MAPIE nothing: its inputs are its probabilities."""

    def fit(self, probs, labels):
        self.classes_ = np.arange(probs.shape[1])
        self.n_features_in_ = probs.shape[1]
        return self

    def predict_proba(self, probs):
        return probs

    def predict(self, probs):
        return probs.argmax(axis=1)


def everything(prediction):
    return prediction.p_values, prediction.region(ALPHA), prediction.mmi_tv, prediction.mmi_pi


def numpy_p_values(sorted_scores, scores):
    n = len(sorted_scores)
    return (1 + n - np.searchsorted(sorted_scores, scores)) / (n + 1)


def numpy_measures(p_values, best):
    region = p_values > ALPHA + 1e-12
    region[np.arange(len(best)), best] = True
    contour = np.sort(p_values, axis=1)
    contour[:, -1] = 1
    mmi_pi = (np.diff(contour, axis=1) * contour[:, :-1]).sum(axis=1)
    return p_values, region, contour[:, -2], mmi_pi


def all_close(ours, theirs):
    for our_part, their_part in zip(ours, theirs, strict=True):
        assert_allclose(our_part, their_part, atol=1e-12)


def mapie_region(name, score, known, labels, new):
    calibration = plausibly.calibrate(known, labels, score=score)
    peer = SplitConformalClassifier(
        Identity().fit(known, labels), 1 - ALPHA, conformity_score=score, random_state=0
    ).conformalize(known, labels)

    def check(ours, theirs):
        # MAPIE's threshold differs: it interpolates the rank, and randomises APS at calibration.
        # So our scores must give its sets at its threshold, and our sets at ours.
        scores = calibration.predict(new).scores
        threshold = peer._mapie_classifier.quantiles_[0] - (score == "lac")
        differing = (scores <= threshold) != theirs[1][..., 0]
        assert (abs(scores[differing] - threshold) < 1e-5).all()
        expected = scores <= calibration.reference.threshold(ALPHA)
        expected[np.arange(len(new)), new.argmax(axis=1)] = True
        assert_array_equal(ours, expected)

    return race(
        f"{name}: a region, {score.upper()}",
        lambda: calibration.predict(new).region(ALPHA),
        lambda: peer.predict_set(new),
        name="MAPIE",
        check=check,
        faster=5,
    )


def one_shape(rows, classes, size, dtype):
    name = f"{rows:,} x {classes:,} {dtype}"
    known, labels = classifier_outputs(size, classes, dtype, seed=1)
    new, _ = classifier_outputs(rows, classes, dtype)
    calibration = plausibly.calibrate(known, labels)
    scores = np.sort(-known[np.arange(size), labels])
    yield race(
        f"{name}: p-values, a region, both MMI",
        lambda: everything(calibration.predict(new)),
        lambda: numpy_measures(numpy_p_values(scores, -new), new.argmax(axis=1)),
        name="NumPy",
        check=all_close,
        faster=10,
    )
    few = 20_000 // classes
    peer = crepes.ConformalClassifier().fit(scores)
    yield race(
        f"{name}: p-values",
        lambda: calibration.predict(new).p_values,
        lambda: peer.predict_p(-new[:few], smoothing=False),
        name="crepes",
        check=lambda ours, theirs: assert_array_equal(ours[:few], theirs),
        faster=1000,
        peer_share=few / rows,
    )
    yield race(
        f"{name}: p-values",
        lambda: calibration.predict(new).p_values,
        lambda: new.astype(np.float64),
        name="a copy",
        check=lambda ours, copy: assert_array_equal(ours, numpy_p_values(scores, -copy)),
        within=4,
    )
    for score in ("lac", "aps"):
        yield mapie_region(name, score, known, labels, new)


def working_memory(score):
    new, labels = classifier_outputs(25_000, 1_000)
    calibration = plausibly.calibrate(new, labels, score=score)
    everything(calibration.predict(new))
    tracemalloc.start()
    results = everything(calibration.predict(new))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    extra = peak - new.nbytes - sum(result.nbytes for result in results)
    return memory(f"25,000 x 1,000, {score.upper()}: working memory", extra / 1e6, under=200)


def import_time():
    code = "import time; t = time.perf_counter(); from plausibly import calibrate; "
    command = [sys.executable, "-c", code + "print(time.perf_counter() - t)"]
    seconds = min(float(subprocess.check_output(command)) for _ in range(5))
    return Row(
        "import, NumPy included", duration(seconds), target="under 300 ms", met=seconds < 0.3
    )


def rows():
    for shape in SHAPES:
        for dtype in ("float32", "float64"):
            yield from one_shape(*shape, dtype)
    known, labels = classifier_outputs(5_000, 10)
    calibration, row = plausibly.calibrate(known, labels), known[:1]
    yield clock(
        "one row of 10: predict and a region",
        lambda: calibration.predict(row).region(ALPHA),
        under=50e-6,
    )
    yield working_memory("lac")
    yield working_memory("aps")
    yield import_time()
