"""Trackers against the method's definition, written out plainly, and against hostile streams."""

from math import inf, log, nan

import numpy as np
import pandas as pd
import polars as pl
import pytest

import plausibly
from plausibly import InputError, PlausiblyWarning
from plausibly.online import Classification, Regression, replay

LEVELS = np.arange(1, 200) / 200


def radii_of(prediction):
    return np.stack([prediction.region(a).upper - prediction.point for a in LEVELS], axis=-1)


def by_definition(errors, scales, horizon):
    debts, window, issued = np.zeros(199), [], []
    for row, scale in enumerate(scales):
        if (past := row - horizon) >= 0 and not np.isnan(x := errors[past]):
            debts = np.maximum(debts + (x > issued[past]) - LEVELS, -20)
            if x == 0 or scales[past] > 0:
                window = [*window[-999:], x and x / scales[past]]
        targets = np.minimum.accumulate(
            (LEVELS / (LEVELS + (1 - LEVELS) * np.exp(debts / 20)))[::-1]
        )
        ranks = np.floor((targets[::-1] + 1e-12) * (len(window) + 1)).astype(int)
        issued.append(np.append(inf, scale * np.sort(window)[::-1])[ranks])
    return np.array(issued)


def stream(rng, rows):
    predictions = 10 + 5 * np.sin(np.arange(rows) * np.pi / 6) + rng.normal(size=rows)
    targets = predictions + rng.standard_t(3, rows) * np.exp(np.arange(rows) / 400 % 2)
    return predictions, np.where(rng.random(rows) < 0.05, nan, targets)


def test_worked_example():
    targets = np.array([2, 4, -1, 6, nan, 3, -8])
    prediction = replay(np.zeros(7), targets, scale=1)
    assert prediction.region(0.5).upper.tolist() == [inf, 2, 4, 2, 4, 4, 3]
    p_values = prediction.p_value(np.nan_to_num(targets))
    assert np.delete(p_values, 4).tolist() == [1, 0.495, 1, 0.245, 0.6, 0.165]


@pytest.mark.parametrize("horizon", [1, 7])
def test_radii_follow_the_definition(rng, horizon):
    errors = np.round(stream(rng, 1300)[1])
    scales = rng.choice([0, 0.5, 1, 2], 1300, p=[0.01, 0.33, 0.33, 0.33])
    found = radii_of(replay(np.zeros(1300), errors, horizon=horizon, scale=scales))
    np.testing.assert_array_equal(found, by_definition(abs(errors), scales, horizon))
    assert (found[:, :-1] >= found[:, 1:]).all()


@pytest.mark.parametrize(("alpha", "delay", "scale"), [(0.1, 1, 1), (0.3, 6, None)])
def test_a_hostile_stream_cannot_break_the_bound(alpha, delay, scale):
    tracker, targets, misses, excess = Regression(), [], 0, []
    for time in range(1300):
        upper = tracker.predict([0.0], time=time, scale=scale).region(alpha).upper[0]
        misses += upper < inf
        targets.append(upper * 1.001 + 1 if upper < inf else 0)
        if time >= delay - 1:
            tracker.update(targets[time - delay + 1], time=time - delay + 1)
        excess.append(misses - alpha * (time + 1))
    slack = 20 * log(1000 * alpha / (1 - alpha)) + delay
    assert slack - delay - 1 < max(excess) <= slack


def test_a_long_calm_banks_little_credit(rng):
    errors = np.append(np.zeros(5000), np.arange(1, 1001))
    covered = replay(np.zeros(6000), errors).covers(errors, 0.1)
    assert (~covered[5000:]).sum() <= 100 + 20 + 20 * log(1000 / 9) + 1


@pytest.mark.parametrize("horizon", [1, 4])
def test_replay_equals_stepping_and_can_be_cut_anywhere(rng, horizon, tmp_path, saved_bytes):
    (predictions, targets), rows = stream(rng, 560), 560
    whole, stepped, cut = Regression(12), Regression(12), Regression(12)
    expected = whole.replay(predictions, targets, horizon=horizon).region(0.2).upper
    for time in range(rows):
        if time >= horizon:
            stepped.update(targets[time - horizon], time=time - horizon)
        found = stepped.predict(predictions[time], time=time, horizon=horizon)
        assert found.region(0.2).upper == expected[time]
    for part in np.split(np.arange(rows), [1, 2, 100, 100, 530]):
        cut.save(tmp_path / "state")
        cut = plausibly.load(tmp_path / "state")
        found = cut.replay(predictions[part], targets[part], horizon=horizon)
        np.testing.assert_array_equal(found.region(0.2).upper, expected[part])
    assert saved_bytes(cut) == saved_bytes(whole)
    for tracker in (whole, stepped):
        tracker.update(targets, time=np.arange(rows))
    assert saved_bytes(stepped) == saved_bytes(whole)


def test_series_and_horizons_do_not_meet(rng):
    keys = [(series, horizon) for series in "ab" for horizon in (1, 3)]
    streams = [stream(rng, 200) for _ in keys]
    alone = [
        replay(*s, horizon=h).region(0.1).size for s, (_, h) in zip(streams, keys, strict=True)
    ]
    order = rng.permutation(800)
    series, horizon = (np.repeat(column, 200)[order] for column in zip(*keys, strict=True))
    days = np.tile(np.datetime64("2024-01-01") + np.arange(200), 4)[order]
    together = replay(*np.hstack(streams)[:, order], series=series, horizon=horizon, time=days)
    np.testing.assert_array_equal(together.region(0.1).size, np.hstack(alone)[order])


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(rng, unit):
    predictions, targets = stream(rng, 700)
    sizes = [replay(predictions * u, targets * u, period=12).size(0.1) / u for u in (1, unit)]
    np.testing.assert_allclose(*sizes, rtol=1e-6)


def test_the_same_error_again_is_covered():
    assert replay(np.full(300, 0.2), np.full(300, 0.9), scale=0.3).covers([0.9] * 300, 0.9).all()


def test_the_scale_follows_the_period_and_the_prediction(rng):
    predictions = rng.choice([1.0, 100.0], 3000)
    spread = np.where(np.arange(3000) % 24 < 12, 1, 10)
    for options, noise in [({"period": 24}, spread), ({}, predictions)]:
        targets = predictions + noise * rng.normal(size=3000)
        prediction, calm = replay(predictions, targets, **options)[1000:], noise[1000:] == 1
        sizes, covered = prediction.size(0.1), prediction.covers(targets[1000:], 0.1)
        assert sizes[calm].mean() < 0.25 * sizes[~calm].mean()
        assert abs(covered.mean() - 0.9) < 0.01


def test_rare_demand_does_not_blow_the_width_up(rng):
    demand = rng.poisson(0.05, 3000)
    assert replay(np.zeros(3000), demand).size(0.02)[200:].mean() < 3


def test_late_missing_repeated_and_unordered_targets(saved_bytes):
    tracker, again = Regression(), Regression()
    for each in (tracker, again):
        each.predict([0, 0, 0, 0], time=[1, 2, 3, 4], scale=1)
        each.update([3, nan], time=[3, 4])
        each.update([1], time=[1])
    again.update([3, 50, nan, 7], time=[3, 1, 2, 99])
    again.predict([0, 0, 0], time=[4, 2, 4], scale=1)
    assert saved_bytes(again) == saved_bytes(tracker)
    assert tracker.waiting == 2
    assert tracker.predict(0, time=5, scale=1).region(0.4).upper == 3
    assert tracker.predict(0, time=4, scale=1).region(0.4).upper == inf  # As it was issued.
    assert tracker.predict(10, time=4, scale=1).region(0.4).upper == 13  # Revised.
    before = saved_bytes(tracker)
    with pytest.warns(PlausiblyWarning, match="Row 0 is for a time whose target"):
        assert tracker.predict(0, time=3, scale=1).region(0.4).upper == inf
    assert saved_bytes(tracker) == before


def test_a_replay_run_twice_repeats_nothing_and_a_grown_one_loses_nothing(rng, saved_bytes):
    predictions, targets = stream(rng, 90)
    once, twice, time = Regression(), Regression(), np.arange(90)
    once.replay(predictions, targets, time=time, horizon=3)
    twice.replay(predictions[:50], np.append(targets[:47], [nan] * 3), time=time[:50], horizon=3)
    for _ in range(2):
        with pytest.warns(PlausiblyWarning):
            twice.replay(predictions, targets, time=time, horizon=3)
        assert saved_bytes(twice) == saved_bytes(once)


def test_memory_is_bounded(rng, saved_bytes):
    tracker, sizes = Regression(patience=50), []
    for _ in range(2):
        targets = np.where(np.arange(3000) % 2, nan, rng.normal(size=3000))
        tracker.replay(np.zeros(3000), targets)
        sizes.append(len(saved_bytes(tracker)))
    assert tracker.waiting == 25
    assert sizes[0] == sizes[1] < 70_000


def test_every_form_of_date_is_the_same_time():
    stamp = pd.Timestamp("2024-03-01")
    forms = [
        "2024-03-01",
        "2024-03",
        "2024/03/01",
        stamp,
        stamp.date(),
        np.datetime64("2024-03-01", "ns"),
    ]
    forms += [pd.Series([stamp.tz_localize("UTC").tz_convert("Asia/Tokyo")]), stamp.to_period("M")]
    for form in [*forms, pl.Series([stamp.date()]), "2024-03-01T01:00+01:00"]:
        tracker = Regression()
        tracker.predict([1.0], time=stamp)
        tracker.update([2.0], time=form)
        assert tracker.waiting == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"predictions": [1, nan]}, "Row 1 of predictions"),
        ({"targets": [inf, 1]}, "Row 0 of targets"),
        ({"targets": [1]}, "targets has shape"),
        ({"time": [7, 7]}, "Row 1 has the series, horizon and time of an earlier row"),
        ({"time": [7, 7.5]}, "Row 1 of time"),
        ({"time": ["2024-01-01", "01/02/2024"]}, "Row 1 of time is '01/02/2024'"),
        ({"time": ["2024-01-01", "2024-01-02"]}, "times so far were whole numbers"),
        ({"horizon": [1, 0]}, "Row 1 of horizon"),
        ({"cutoff": 7}, "Row 0 of cutoff"),
        ({"scale": 2}, "Rows so far had no scale"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(arguments, message, saved_bytes):
    tracker = Regression()
    tracker.replay([1, 2], [2, 3])
    before = saved_bytes(tracker)
    usual = {"predictions": [1, 2], "targets": [1, 2], "time": [7, 8], "series": "new"}
    with pytest.raises(InputError, match=message):
        tracker.replay(**usual | arguments)
    assert saved_bytes(tracker) == before


def test_results_are_ordinary_predictions(rng, asarray):
    targets = rng.normal(size=300)
    prediction = replay(asarray(np.zeros(300)), asarray(targets))
    assert type(prediction.region(0.1).lower) is type(asarray(targets))
    assert plausibly.evaluate.coverage(prediction, targets, 0.1).held
    for alpha in (0.005, 0.1, 0.1049, 0.9):
        inside = prediction.p_value(targets) > alpha + 1e-6
        np.testing.assert_array_equal(inside, prediction.covers(targets, alpha))
    assert 0 < float(prediction[250].mmi_pi) < 0.5


def test_levels_below_the_grid_need_a_finer_one(rng):
    targets = rng.normal(size=3000)
    with pytest.warns(PlausiblyWarning, match="least_alpha=0.001"):
        assert replay(np.zeros(3000), targets).size(0.001)[-1] == inf
    assert 5 < Regression(least_alpha=0.001).replay(np.zeros(3000), targets).size(0.001)[-1] < 10


def test_bounds_integers_and_transforms(rng, tmp_path):
    counts, predictions = rng.poisson(1.0, 300), rng.normal(1, 0.7, 300)
    plain = replay(predictions.clip(0), counts).region(0.1)
    tracker = Regression(bounds=(0, None), integer=True)
    region = tracker.replay(predictions, counts).region(0.1)
    np.testing.assert_array_equal(region.lower, np.ceil(plain.lower.clip(0)))
    np.testing.assert_array_equal(region.upper, np.floor(plain.upper))
    tracker.save(tmp_path / "state")
    with pytest.raises(InputError, match="Row 1 of targets has the value -1"):
        plausibly.load(tmp_path / "state").update([nan, -1], time=[1, 2])
    logs = replay(predictions, np.append(counts[:-1], nan)).region(0.1).upper
    found = Regression(transform="log").replay(np.exp(predictions), np.exp([*counts[:-1], nan]))
    np.testing.assert_allclose(found.region(0.1).upper, np.exp(logs))


def test_a_calibration_gives_a_warm_start():
    calibration = plausibly.calibrate_regression(np.zeros(19), np.arange(1, 20))
    found = Regression(calibration=calibration).predict([0, 5], time=0, series=["a", "b"])
    np.testing.assert_allclose(found.region(0.1).upper, [18, 23])
    many = plausibly.calibrate_regression(np.zeros(9999), np.arange(1, 10000))
    assert abs(Regression(calibration=many).predict(0, time=0).region(0.1).upper - 9000) < 30


@pytest.mark.parametrize("library", [pd, pl])
def test_long_frames_know_what_their_cutoffs_knew(rng, library):
    y, stepped, rows = rng.normal(size=(2, 95)), Regression(), []
    days = np.datetime64("2024-01-01", "ns") + np.arange(95) * np.timedelta64(1, "D")
    for cutoff in range(0, 90, 2):
        ahead, names = np.arange(cutoff + 1, cutoff + 4), np.repeat(["a", "b"], 3)
        known = {"unique_id": np.repeat(["a", "b"], cutoff + 1), "y": y[:, : cutoff + 1].ravel()}
        if cutoff:
            stepped.update_frame(library.DataFrame(known | {"ds": np.tile(days[: cutoff + 1], 2)}))
        coming = {
            "unique_id": names,
            "ds": np.tile(days[ahead], 2),
            "Naive": y[:, cutoff].repeat(3),
        }
        upper = stepped.predict_frame(library.DataFrame(coming)).region(0.3).upper
        rows.append(coming | {"cutoff": days[[cutoff] * 6], "y": y[:, ahead].ravel(), "up": upper})
    order = rng.permutation(270)
    columns = {name: np.concatenate([row[name] for row in rows])[order] for name in rows[0]}
    frame = library.DataFrame(columns)
    with pytest.raises(InputError, match="any of 'Naive', 'up'"):
        Regression().replay_frame(frame)
    found = Regression().replay_frame(frame, "Naive")
    np.testing.assert_array_equal(found.region(0.3).upper, columns["up"])


def test_a_pandas_index_is_kept():
    predictions = pd.Series([1.0, 2.0, 3.0], index=[7, 3, 9])
    assert list(replay(predictions, predictions).to_frame(backend="pandas").index) == [7, 3, 9]
    with pytest.raises(InputError, match="another order"):
        replay(predictions, predictions.sort_index())


def test_classes_follow_the_definition_and_resume(outputs, tmp_path):
    probs, labels = outputs(300, 3)
    scores, names = (
        1 - probs,
        np.array(["a", "b", "c", None])[np.where(np.arange(300) % 9, labels, 3)],
    )
    errors = np.where(np.arange(300) % 9, scores[np.arange(300), labels], nan)
    radii = by_definition(errors, np.ones(300), 2)
    expected = (1 + (radii[:, None] >= scores[..., None]).sum(axis=2)) / 200
    tracker = Classification(["a", "b", "c"])
    found = tracker.replay(probs[:299], names[:299], horizon=2)
    np.testing.assert_array_equal(found.p_values, expected[:299])
    stepped = Classification(["a", "b", "c"])
    for time in range(60):
        stepped.update(names[max(time - 2, 0) : max(time - 1, 0)], time=time - 2)
        assert (stepped.predict(probs[time : time + 1], time=time).p_values == expected[time]).all()
        stepped.save(tmp_path / "state")
        stepped = plausibly.load(tmp_path / "state")
    with pytest.raises(InputError, match="Row 1 of labels is 'd'"):
        tracker.update([None, "d"], time=[1, 2])


def test_classes_start_from_a_calibration_of_one_column(outputs):
    probs, labels = outputs(299, 2)
    calibration = plausibly.calibrate(probs[:199, 1], labels[:199])
    found = Classification(calibration=calibration).predict(probs[199:, 1], time=np.arange(100))
    np.testing.assert_allclose(found.p_values, calibration.predict(probs[199:, 1]).p_values)
    assert Classification(["a", "b", "c"]).predict([0.2, 0.3, 0.5], time=0).shape == ()
    assert Classification([0, 1]).replay(probs[:, 1], labels).shape == (299,)


def test_a_table_of_forecasts_may_have_a_series_in_each_column(rng):
    targets, names = rng.normal(size=(60, 3)) * [1, 5, 25], ["a", "b", "c"]
    time = np.arange(60)[:, None]
    together = plausibly.online.replay(0 * targets, targets, time=time, series=names).region(0.2)
    for column, own in enumerate(targets.T):
        assert np.array_equal(
            together.upper[:, column], plausibly.online.replay(0 * own, own).region(0.2).upper
        )
