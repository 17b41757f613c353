"""Full conformal prediction, of 1,000 new rows unless a line says otherwise.

Letter is read from ``$PLAUSIBLY_DATA/letter.csv.gz``; without that folder, synthetic rows of its
shape stand in. Races time prediction alone on both sides.
"""

import os
from pathlib import Path

import numpy as np
from online_cp import ConformalNearestNeighboursClassifier, ConformalRidgeRegressor
from sklearn import linear_model

from benchmarks.harness import clock, memory, peak_megabytes, race
from experiments.datasets import table
from plausibly import full

NEW = 1000
ALPHA = 0.1

LARGE_RIDGE = """
import numpy as np
from plausibly import full
rng = np.random.default_rng(0)
X, y = rng.normal(size=(110_000, 20)), rng.normal(size=110_000)
prediction = full.Ridge().fit(X[:100_000], y[:100_000]).predict_credal(X[100_000:])
prediction.region(0.1), prediction.p_value(y[100_000:]), prediction[:100].mmi_pi
"""


def regression(n, width, new=NEW):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n + new, width))
    y = X @ rng.normal(size=width) + rng.normal(size=n + new)
    return X[:n], y[:n], X[n:], y[n:]


def synthetic_letters(n):
    rng = np.random.default_rng(n)
    y = rng.integers(26, size=n)
    return np.clip(rng.normal(rng.uniform(4, 11, (26, 16))[y], 2.5), 0, 15).round(), y


def letters(n):
    if not (folder := os.environ.get("PLAUSIBLY_DATA")):
        return "synthetic rows like Letter", *synthetic_letters(n)
    X, y = table(Path(folder), "letter")
    return "Letter", X[:n], y[:n]


def race_ridge(n, width, share):
    X, y, new, _ = regression(n, width)
    model = full.Ridge(1.0, fit_intercept=False).fit(X, y)
    peer = ConformalRidgeRegressor(a=1.0, studentised=True)
    peer.learn_initial_training_set(X, y)

    def check(region, intervals):
        # The peer spends alpha / 2 on each tail, so its intervals are only close to ours. Its
        # residuals must put our ends exactly where the p-value crosses alpha.
        widths = [interval.upper - interval.lower for interval in intervals]
        np.testing.assert_allclose(region.size[: len(widths)], widths, rtol=0.1)
        for row in range(20):
            rows = np.vstack([X, new[row]])
            a, b = peer.compute_A_and_B(rows, np.linalg.inv(rows.T @ rows + np.eye(width)), y)
            ends = np.add.outer(region.pieces(row)[0], [-1e-8, 1e-8]).reshape(4, 1)
            scores = np.abs(a + b * ends)
            inside = np.mean(scores >= scores[:, -1:], axis=1) > ALPHA
            assert inside.tolist() == [False, True, True, False]

    return race(
        f"ridge regions, {n:,} x {width}",
        lambda: model.predict_credal(new).region(ALPHA),
        lambda: [peer.predict(row, epsilon=ALPHA) for row in new[: int(NEW * share)]],
        name="online-cp",
        check=check,
        faster=30,
        peer_share=share,
    )


def race_neighbors(n, peer_rows):
    name, X, y = letters(n + NEW)
    model = full.NearestNeighbors().fit(X[:n], y[:n])
    peer = ConformalNearestNeighboursClassifier(k=1)
    peer.learn_initial_training_set(X[:n], y[:n])
    # The peer breaks ties at random; counting them as we do makes the p-values comparable.
    peer._compute_p_value = lambda scores, *_: np.mean(scores >= scores[-1] * (1 - 1e-12))

    def check(ours, theirs):
        np.testing.assert_allclose(ours[:peer_rows], [list(p.values()) for _, p in theirs])

    return race(
        f"1-nearest-neighbour p-values, {name}, {n:,} rows",
        lambda: model.predict_credal(X[n:]).p_values,
        lambda: [peer.predict(row, return_p_values=True) for row in X[n : n + peer_rows]],
        name="online-cp",
        check=check,
        faster=5000,
        peer_share=peer_rows / NEW,
    )


def ridge_lines(n):
    X, y, new, truth = regression(n, 20)
    yield clock(f"`Ridge.fit`, {n:,} x 20", lambda: full.Ridge().fit(X, y))
    prediction = full.Ridge().fit(X, y).predict_credal(new)
    yield clock(f"ridge regions, {n:,} x 20", lambda: prediction.region(ALPHA))
    yield clock(f"ridge p-value of one y, {n:,} x 20", lambda: prediction.p_value(truth))
    yield clock(
        f"ridge upper probability, 100 new rows, {n:,} x 20",
        lambda: prediction[:100].credal_set.upper((0, 1)),
    )


def regressor_line(model, n, new_rows=NEW):
    X, y, new, _ = regression(n, 10, new_rows)
    return clock(
        f"`{model!r}`, fit and {new_rows:,} regions, {n:,} x 10",
        lambda: model.fit(X, y).predict_credal(new).region(ALPHA),
    )


def classifier_line(model, n):
    X, y = synthetic_letters(n + NEW)
    return clock(
        f"`{model!r}`, fit and p-values of 26 classes, {n:,} x 16",
        lambda: model.fit(X[:n], y[:n]).p_values(X[n:]),
    )


def novelty_line(n):
    points = np.random.default_rng(n).normal(size=(n + NEW, 256))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return clock(
        f"`Prototype()`, fit and novelty p-values of unit vectors, {n:,} x 256",
        lambda: full.Prototype().fit(points[:n]).p_values(points[n:]),
    )


def algorithm_line(n):
    values = regression(n, 1)[1]
    return clock(
        f"`p_values`, distance to the mean, 10 candidates, {n:,} rows",
        lambda: full.p_values(values, lambda bag, y: abs(y - bag.mean()), np.arange(10.0)),
    )


def rows():
    yield race_ridge(500, 10, share=1.0)
    yield race_ridge(5000, 20, share=0.2)
    yield race_neighbors(2000, peer_rows=2)
    yield race_neighbors(5000, peer_rows=1)
    work = "peak memory of the process: ridge, 100,000 x 20 and 10,000 new rows"
    yield memory(work, peak_megabytes(LARGE_RIDGE), under=500)
    for n in (30, 10_000, 100_000):
        yield from ridge_lines(n)
    for n in (30, 300, 3000):
        yield regressor_line(full.Mean(), n)
        yield regressor_line(full.KernelRidge(), n)
        yield regressor_line(full.Refit(linear_model.Ridge(), progress=False), n, new_rows=3)
        yield algorithm_line(n)
    for n in (100, 1000, 10_000):
        for model in (full.NearestNeighbors(5), full.Prototype(), full.KernelDensity(3)):
            yield classifier_line(model, n)
        yield novelty_line(n)
