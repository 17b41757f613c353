"""Choosing rows to label, against the classifier's own time to predict the pool."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import plausibly
from benchmarks.harness import clock, race
from plausibly.estimators import ActiveLearner, simulate_labelling

CLASSES, FEATURES, TRAINING, CALIBRATION, BATCH = 10, 16, 200, 100, 100


def labelled_rows(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(CLASSES, size=count)
    return rng.standard_normal((count, FEATURES)) + 2 * np.eye(CLASSES, FEATURES)[labels], labels


def choosing(name, estimator, size, measure="uncertainty", within=None):
    """Race all of `ask` but the fit: calibrating, predicting the pool, measuring and selecting."""
    X, y = labelled_rows(size)
    held = labelled_rows(CALIBRATION, seed=1)
    learner = ActiveLearner(estimator, X, calibration=held, measure=measure)
    learner.tell(range(TRAINING), y[:TRAINING])
    model, _ = learner.model, learner.ask(BATCH)

    def ask():
        del learner._priorities  # Or else the last ranking would be reused.
        return learner.ask(BATCH)

    def check(chosen, probs):
        prediction = plausibly.calibrate(model.predict_proba(held[0]), held[1]).predict(probs)
        doubts = getattr(prediction, measure)
        assert np.array_equal(doubts[chosen], np.sort(doubts[TRAINING:])[::-1][:BATCH])

    work = f"{BATCH} of {size:,} rows by `{measure}`, {name}"
    own = {"name": "`predict_proba` alone", "check": check, "within": within}
    return race(work, ask, lambda: model.predict_proba(X), **own)


def rows():
    forest = RandomForestClassifier(random_state=0)
    yield choosing("100 trees", forest, 10_000)
    yield choosing("100 trees", forest, 100_000)
    yield choosing("100 trees", forest, 1_000_000, within=1.2)
    small = RandomForestClassifier(10, random_state=0)
    yield choosing("10 trees", small, 1_000_000)
    yield choosing("10 trees", small, 1_000_000, "mmi_pi")
    yield choosing("logistic regression", LogisticRegression(), 1_000_000)
    test = labelled_rows(1000, seed=2)
    for size in (1_000, 10_000, 100_000):
        X, y = labelled_rows(size)

        def simulate(X=X, y=y):
            learner = ActiveLearner(LogisticRegression(), X)
            return simulate_labelling(learner, y, *test, budget=220, batch_size=10, progress=False)

        yield clock(f"simulating 20 batches from {size:,} rows, logistic regression", simulate)
