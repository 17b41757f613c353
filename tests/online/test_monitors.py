"""Monitors against their definition, their promise, and changes that they should find."""

import numpy as np
import pytest

import plausibly
from plausibly import InputError
from plausibly.online import DriftMonitor, MissMonitor
from plausibly.online.drift import log_factors
from plausibly.online.history import History


def by_definition(factors):
    bets, evidence = np.full(len(factors), -np.inf), []
    for t, column in enumerate(factors.T, 1):
        before, reserve = np.log(10) / np.log([9 + t, 10 + t])
        bets = np.logaddexp(bets, np.log((before - reserve) / len(bets))) + np.log(column)
        evidence.append(np.logaddexp.reduce([np.log(reserve), *bets]))
    return evidence


def test_worked_examples():
    greater, equal = History(np.arange(1.0, 10)).add(np.array([10.0, 11, 5, 12]))
    p_values = (greater + (1 + equal) / 2) / np.arange(10, 14)
    np.testing.assert_allclose(p_values, [1 / 20, 1 / 22, 7 / 12, 1 / 26])
    (monitor := DriftMonitor())._bet(np.array([1 / 20, 1 / 22, 7 / 12, 1 / 26]), log_factors)
    np.testing.assert_allclose(monitor.history, [0.00445, 0.032714, -0.002136, 0.051405], atol=1e-6)
    found = MissMonitor(0.15).update([1, 1, 0, 1]).history
    np.testing.assert_allclose(found, [0.030319, 0.11844, 0.079033, 0.250051], atol=1e-6)


def test_drift_follows_the_definition(rng):
    scores = np.round(rng.normal(size=2600) * np.repeat([3, 4], 1300))
    noise = DriftMonitor(rng=5)._generator(0, 0).random(2500)
    ranks = [((scores[:i] > s).sum(), (scores[:i] == s).sum()) for i, s in enumerate(scores)][100:]
    p = (np.array(ranks)[:, 0] + noise * (1 + np.array(ranks)[:, 1])) / np.arange(101, 2601)
    sides = (p, 1 - p, 2 * np.minimum(p, 1 - p))
    factors = [b * v ** (b - 1) for b in (0.25, 0.5, 0.75, 0.9, 1.25, 2) for v in sides]
    expected, monitor = by_definition(np.array(factors)), DriftMonitor(scores[:100], rng=5)
    np.testing.assert_allclose(monitor.update(scores[100:]).history, expected, 1e-6, 1e-6)
    assert monitor.log_evidence == pytest.approx(expected[-1], abs=1e-8)
    assert monitor.alarm_row == np.argmax(expected >= np.log(100)) > 0


@pytest.mark.parametrize("start", [lambda: DriftMonitor([0, 1]), MissMonitor])
def test_batches_and_reloading_change_no_bit(rng, start, tmp_path, saved_bytes):
    values = rng.random(4000) < np.repeat([0.1, 0.3], [3700, 300])
    whole, cut = start().update(values), start()
    for number, part in enumerate(np.split(values, [0, *range(1, 300), 2900, *range(3690, 3900)])):
        if number % 100 == 0:
            cut.save(tmp_path / "state")
            cut = plausibly.load(tmp_path / "state")
        cut.update(part)
    assert saved_bytes(cut) == saved_bytes(whole)
    assert len(saved_bytes(whole)) < 12 * 4000 + 3000
    assert abs(whole.change_row - 3700) < 60
    assert whole.direction in ("higher scores", "more misses")


def test_false_alarms_are_rare_with_ties(rng):
    streams = [rng.integers(0, 3, 520) for _ in range(200)]
    monitors = [DriftMonitor(s[:20], false_alarm=0.1, rng=i) for i, s in enumerate(streams)]
    assert sum(m.update(s[20:]).alarm for m, s in zip(monitors, streams, strict=True)) <= 20
    assert sum(MissMonitor(1 / 3, false_alarm=0.1).update(s == 0).alarm for s in streams) <= 20


@pytest.mark.parametrize(
    ("shift", "spread", "direction"),
    [(1, 1, "higher"), (-1, 1, "lower"), (0, 3, "more extreme"), (0, 0.2, "less extreme")],
)
def test_an_alarm_says_when_and_which_way_and_stays(rng, shift, spread, direction):
    monitor = DriftMonitor(rng.normal(size=500)).update(rng.normal(size=500))
    assert (monitor.alarm, monitor.change_row) == (False, None)
    monitor.update(shift + spread * rng.normal(size=100)).update(rng.normal(size=3000))
    assert (monitor.alarm, monitor.direction) == (True, f"{direction} scores")
    assert abs(monitor.change_row - 500) < 25
    assert 500 < monitor.alarm_row < 600


def test_fewer_misses_raise_no_alarm():
    assert not MissMonitor().update(np.zeros(10_000)).alarm


def test_rows_with_known_times_are_skipped(rng, saved_bytes):
    scores, days = rng.normal(size=50), np.datetime64("2024-01-01") + np.arange(50) // 2
    once = DriftMonitor().update(scores, time=days)
    twice = DriftMonitor().update(scores[:30], time=days[:30])
    twice.update(scores[10:], time=days[10:]).update(scores, time=days)
    assert saved_bytes(once) == saved_bytes(twice)
    assert (once.times == days).all()
    with pytest.raises(InputError, match="had a time"):
        once.update(scores)


@pytest.mark.parametrize("options", [{}, {"by_class": True, "score": "aps"}])
def test_a_classifier_is_watched_with_labels_or_without(rng, outputs, options, tmp_path):
    (probs, labels), (new, truth) = outputs(600), outputs(600)
    calibration = plausibly.calibrate(probs, labels, **options)
    for start, given in [({}, [truth]), ({"outputs": probs}, [])]:
        monitor = DriftMonitor(calibration, **start).update(new.astype(np.float32), *given)
        assert not monitor.alarm
        monitor.save(tmp_path / "state")
        broken = rng.dirichlet(np.full(4, 0.02), 600)  # Sure of itself, and wrong.
        assert plausibly.load(tmp_path / "state").update(broken, *given).alarm_row < 700
    with pytest.raises(InputError, match="outputs alone"):
        monitor.update(new, truth)
    with pytest.raises(InputError, match="needs the labels"):
        DriftMonitor(calibration).update(new)


@pytest.mark.parametrize("score", ["absolute", "signed"])
def test_a_regression_is_watched_with_targets_or_without(rng, score):
    x, errors = rng.normal(size=(2, 1500))
    calibration = plausibly.calibrate_regression(x[:500], (x + errors)[:500], score=score, scale=2)
    monitor = DriftMonitor(calibration).update(x[500:], (x + errors)[500:], scale=2)
    assert not monitor.alarm
    assert monitor.update(x, x + errors + 2, scale=2).direction == "higher scores"
    blind = DriftMonitor(calibration, outputs=x[:500]).update(x[500:])
    assert not blind.alarm
    assert blind.update(x - 1).direction == "lower scores"


def test_bad_input_is_refused_and_changes_nothing(saved_bytes):
    for monitor, values in [(DriftMonitor([1]), [1, np.nan]), (MissMonitor(), [1, 0.5])]:
        before = saved_bytes(monitor)
        with pytest.raises(InputError, match="Row 1 of"):
            monitor.update(values, time=[1, 2])
        assert saved_bytes(monitor) == before
    with pytest.raises(InputError, match="has weights"):
        DriftMonitor(plausibly.calibrate_regression([1, 2], [2, 4], weights=[1, 2]))
