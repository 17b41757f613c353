"""Predictive distributions"""

import tracemalloc

import numpy as np
from crepes import ConformalPredictiveSystem
from sklearn.linear_model import Ridge

import plausibly
from benchmarks.harness import clock, memory, race
from benchmarks.regression import same, sample

PERCENTILES = [5, 25, 50, 75, 95]
LEVELS = np.array([PERCENTILES]) / 100


def races():
    """Start from a ready calibration of 10,000 rows, and time `predict` too."""
    (center, y, scale), (new, truth, new_scale) = sample(10_000, 0), sample(100_000, 1)
    ours = plausibly.calibrate_regression(center, y, scale=scale)
    theirs = ConformalPredictiveSystem().fit(y - center, sigmas=scale)

    def distribution():
        return ours.predict(new, scale=new_scale).distribution

    yield race(
        "five percentiles, 100,000 rows",
        lambda: distribution().quantile(LEVELS).upper,
        lambda: theirs.predict(new, sigmas=new_scale, higher_percentiles=PERCENTILES),
        name="crepes",
        check=same,
        faster=30,
    )
    yield race(
        "p-values (PIT), 100,000 rows",
        lambda: distribution().pit(truth, rng=0),
        lambda: theirs.predict(new, sigmas=new_scale, y=truth, smoothing=False),
        name="crepes",
        check=lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4),  # Only ours is smoothed.
        faster=30,
    )
    # With a scale, the CRPS of crepes is not that of its atoms.
    plain, peer = (
        plausibly.calibrate_regression(center, y),
        ConformalPredictiveSystem().fit(y - center),
    )
    few, their_truth = new[:10_000], truth[:10_000]

    def crps():
        return plain.predict(few).distribution.crps(their_truth).mean()

    yield race(
        "CRPS, 10,000 rows",
        crps,
        lambda: peer.evaluate(few, their_truth, metrics=["CRPS"])["CRPS"],
        name="crepes",
        check=lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3),
        faster=500,
    )
    tracemalloc.start()
    plausibly.calibrate_regression(center, y).predict(few).distribution.crps(their_truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield memory("allocated to calibrate and for that CRPS", peak / 1e6, under=10)


def features():
    (center, y, scale), (new, truth, new_scale) = sample(10_000, 2), sample(100_000, 3)
    center, y, new, truth = (np.exp(x / 3 + 2) for x in (center, y, new, truth))
    y, truth, groups = y.round(), truth.round(), np.arange(100_000) % 10
    three, new_three = (x[:, None] * [0.5, 1, 2] for x in (center, new))
    calibrate = plausibly.calibrate_regression
    counts = calibrate(center, y, bounds=(0, None), integer=True, transform="log1p")
    bounded, grouped = (
        calibrate(center, y, bounds=(0, None)),
        calibrate(center, y, groups=groups[:10_000]),
    )
    weighted, quantiles = calibrate(center, y, weights=scale), calibrate(three, y, score="quantile")
    predictions = {
        "bounds": lambda rows: bounded.predict(new[rows]),
        "integers and log1p": lambda rows: counts.predict(new[rows]),
        "10 groups": lambda rows: grouped.predict(new[rows], groups=groups[rows]),
        "weights": lambda rows: weighted.predict(new[rows], weights=new_scale[rows]),
        "three quantiles": lambda rows: quantiles.predict(new_three[rows]),
    }
    every, some = slice(None), slice(1000)
    for name, predict in predictions.items():
        yield clock(f"{name}: intervals, 100,000 rows", lambda p=predict: p(every).region(0.1))
        yield clock(
            f"{name}: five percentiles", lambda p=predict: p(every).distribution.quantile(LEVELS)
        )
        yield clock(
            f"{name}: CRPS, 1,000 rows", lambda p=predict: p(some).distribution.crps(truth[some])
        )
    yield clock(
        "one row: a percentile", lambda: bounded.predict(new[:1]).distribution.quantile(0.8)
    )
    yield clock(
        "expected loss, 1,000 rows",
        lambda: bounded.predict(new[some]).distribution.expected_loss(lambda y: abs(y - 9)),
    )


def estimators():
    rng = np.random.default_rng(4)
    X, new = rng.normal(size=(10_000, 10)), rng.normal(size=(10_000, 10))
    y = X[:, 0] + np.exp(X[:, 1] / 2) * rng.normal(size=10_000)
    automatic = plausibly.ConformalRegressor(Ridge(), scale_estimator="auto")
    yield clock('"auto" around ridge: fit, 10,000 x 10', lambda: automatic.fit(X, y))
    yield clock('"auto": intervals, 10,000 rows', lambda: automatic.predict_credal(new).region(0.1))
    models = {
        "CV+": plausibly.ConformalRegressor(Ridge(), cv=5),
        "full ridge": plausibly.full.Ridge(),
    }
    for name, model in models.items():
        prediction = model.fit(X, y).predict_credal(new[:1000])
        yield clock(
            f"{name}: five percentiles, 1,000 rows",
            lambda p=prediction: p.distribution.quantile(LEVELS),
        )


def rows():
    yield from races()
    yield from features()
    yield from estimators()
