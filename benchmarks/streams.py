"""Trackers and monitors.

MAPIE's ACI is another method, so the check is that both cover nine rows in ten. crepes bets in
another way on the same p-values, so the check is that both find the same change.
"""

import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from crepes.martingales import SimpleJumper, semi_online_p_values
from mapie.regression import TimeSeriesRegressor
from sklearn.linear_model import LinearRegression

from benchmarks.harness import clock, race
from plausibly import online

RNG = np.random.default_rng(0)
PREDICTIONS = RNG.normal(size=100_000)
TARGETS = PREDICTIONS + RNG.normal(size=100_000)
PEER_ROWS = 2000


def mapie_steps():
    X = PREDICTIONS[:, None]
    model = TimeSeriesRegressor(LinearRegression().fit([[0], [1]], [0, 1]), "aci", "prefit")
    model.fit(X[-1000:], TARGETS[-1000:])
    covered = []
    for x, y in zip(X[:PEER_ROWS, None], TARGETS[:PEER_ROWS, None], strict=True):
        lower, upper = model.predict(x, confidence_level=0.9, allow_infinite_bounds=True)[1].ravel()
        covered.append(lower <= y[0] <= upper)
        model.adapt_conformal_inference(x, y, gamma=0.01, confidence_level=0.9)
    return np.array(covered)


def both_cover(ours, theirs):
    assert abs(ours.mean() - 0.9) < 0.01
    assert abs(theirs.mean() - 0.9) < 0.02


def stepper(series):
    """Return one step of a tracker whose windows are full."""
    tracker, names = online.Regression(24), np.array([f"shop {i}" for i in range(series)])
    for part in np.array_split(names, max(1, series // 50)):
        noise = RNG.normal(size=(2, 1000 * len(part)))
        tracker.replay(noise[0], noise.sum(axis=0), series=part.repeat(1000))
    times = count(1000)

    def step():
        time, (predictions, errors) = next(times), RNG.normal(size=(2, series))
        tracker.predict(predictions, time=time, series=names).region(0.1)
        tracker.update(predictions + errors, time=time, series=names)

    return step


def tracking():
    yield race(
        "`replay`, 100,000 rows",
        lambda: online.replay(PREDICTIONS, TARGETS).covers(TARGETS, 0.1),
        mapie_steps,
        name="MAPIE",
        check=both_cover,
        faster=30,
        peer_share=PEER_ROWS / len(TARGETS),
    )
    yield clock("`predict` and `update`, one series", stepper(1))
    yield clock("`predict` and `update`, 1,000 series", stepper(1000), under=0.01)
    table = {"series": np.arange(100_000) // 1000, "time": np.arange(100_000) % 1000}
    table = pl.DataFrame(table | {"target": TARGETS, "prediction": PREDICTIONS})
    yield clock(
        "`replay_frame`, 100 series of 1,000", lambda: online.Regression().replay_frame(table)
    )
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(Path(folder) / "in.csv")
        command = [sys.executable, "-m", "plausibly", "track", "in.csv", "-o", "out.csv"]
        yield clock(
            "`plausibly track`, those rows as CSV",
            lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True),
        )


def both_find_the_change(ours, theirs):
    assert 90_000 < ours < theirs < 100_000


def monitoring():
    scores = abs(TARGETS - PREDICTIONS) * np.repeat([1, 3], [90_000, 10_000])
    yield race(
        "`DriftMonitor`, 100,000 rows",
        lambda: online.DriftMonitor().update(scores).alarm_row,
        lambda: SimpleJumper().apply(semi_online_p_values(scores, seed=0), c=100),
        name="crepes",
        check=both_find_the_change,
        faster=20,
    )
    for earlier in (1000, 1_000_000):
        monitor = online.DriftMonitor(RNG.random(earlier))
        yield clock(
            f"1,000 rows one at a time, after {earlier:,}",
            lambda monitor=monitor: [monitor.update(score) for score in RNG.random(1000)],
        )


def rows():
    yield from tracking()
    yield from monitoring()
