"""Calibrated probabilities"""

import warnings

import numpy as np
import pandas as pd
from mapie.calibration import VennAbersCalibrator
from sklearn.base import BaseEstimator, ClassifierMixin
from venn_abers import VennAbers
from venn_abers.venn_abers import predict_proba_prefitted_va

import plausibly
from benchmarks.harness import Row, clock, race, timed
from plausibly import evaluate

CALIBRATION_ROWS = 10_000


class Given(ClassifierMixin, BaseEstimator):
    """A fitted model whose features are its probabilities."""

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def outputs(rng, rows, classes, bias=0.7):
    """Return outputs that are too sure, and biased by class so that the ranking is fitted."""
    logits = 3 * rng.standard_normal((rows, classes))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    masses = np.exp(1.5 * logits + bias * np.sin(np.arange(classes)))
    return masses / masses.sum(axis=1, keepdims=True), labels


def by_mapie(probs, labels, new):
    with warnings.catch_warnings(action="ignore"):
        calibrator = VennAbersCalibrator(Given().fit(probs, labels), cv="prefit")
        return calibrator.fit(probs, labels).predict_proba(new)


def by_venn_abers(probs, labels, new):
    with warnings.catch_warnings(action="ignore"):
        if probs.shape[1] == 2:
            return VennAbers().fit(probs, labels).predict_proba(new)[0]
        return predict_proba_prefitted_va(probs, labels, new, va_tpe="one_vs_all")[0]


def against_peers(rng, classes, count, faster):
    """Race the faster peer. With many classes the methods differ, so compare the log loss."""
    probs, labels = outputs(rng, CALIBRATION_ROWS, classes)
    new, truth = outputs(rng, count, classes)
    peers = {"venn-abers": by_venn_abers}
    if classes <= 10:  # MAPIE takes every pair of classes, which is minutes for 100.
        peers["MAPIE"] = by_mapie
    name = min(peers, key=lambda name: timed(lambda: peers[name](probs, labels, new), 0)[1])

    def ours():
        calibration = plausibly.calibrate_probabilities(probs, labels)
        assert classes == 2 or calibration.is_ranking_fitted
        return calibration.predict(new).probabilities

    def check(found, theirs):
        if classes == 2:
            np.testing.assert_allclose(found, theirs, atol=1e-9 if name == "venn-abers" else 0.02)
        else:
            assert evaluate.log_loss(found, truth) < 1.02 * evaluate.log_loss(theirs, truth)

    work = f"calibrate on {CALIBRATION_ROWS:,} rows, predict {count:,} x {classes}"
    return race(
        work, ours, lambda: peers[name](probs, labels, new), name=name, check=check, faster=faster
    )


def under_a_strong_bias(rng):
    """Our answer stays the model's, which costs where a bias by class often makes it wrong."""
    (probs, labels), (new, truth) = (outputs(rng, n, 10, bias=2) for n in (10_000, 20_000))
    found = plausibly.calibrate_probabilities(probs, labels).predict(new).probabilities
    ours, theirs = (evaluate.log_loss(p, truth) for p in (found, by_venn_abers(probs, labels, new)))
    work = "log loss, 10 classes with logits biased by up to 2"
    return Row(work, f"{ours:.3f}", f"venn-abers {theirs:.3f}", f"{ours / theirs - 1:+.0%}")


def rows():
    rng = np.random.default_rng(15)
    for classes in (2, 10, 100):
        probs, labels = outputs(rng, CALIBRATION_ROWS, classes)
        calibration = plausibly.calibrate_probabilities(probs, labels)
        yield clock(
            f"one row of {classes} classes",
            lambda c=calibration, row=probs[:1]: c.predict(row).probabilities,
            under=100e-6,
        )
    yield against_peers(rng, 2, 1_000_000, faster=4)
    yield against_peers(rng, 10, 100_000, faster=5)
    yield against_peers(rng, 100, 2000, faster=30)
    yield under_a_strong_bias(rng)
    probs, labels = outputs(rng, 1_000_000, 10)
    yield clock(
        "calibrate on 1,000,000 x 10", lambda: plausibly.calibrate_probabilities(probs, labels)
    )
    calibration, frame = plausibly.calibrate_probabilities(probs, labels), pd.DataFrame(probs)
    yield clock(
        "pandas frame to pandas frame, 1,000,000 x 10",
        lambda: calibration.predict(frame).to_frame(backend="pandas"),
    )
    yield clock(
        "log loss, Brier score and calibration error, 1,000,000 x 10",
        lambda: evaluate.probability_summary(probs, labels),
    )
