"""``track`` and ``monitor``, run as daily jobs are: in parts, twice, and cut short."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from plausibly import load, online


@pytest.fixture
def forecasts(run, rng):
    days = np.datetime64("2024-01-01") + np.arange(60)
    table = pl.DataFrame(
        {
            "series": np.tile(["a", "b"], 120),
            "time": days.repeat(4),
            "horizon": np.tile([1, 1, 3, 3], 60),
            "target": rng.normal(size=(60, 1, 2)).repeat(2, axis=1).ravel().round(2),
            "prediction": rng.normal(size=240).round(2),
        }
    )
    table.write_csv("all.csv")
    return table


def unknown_after(table, rows):
    return table.with_columns(pl.when(pl.int_range(pl.len()) < rows).then("target"))


def test_track_gives_what_replay_does(run, forecasts):
    found = run("track all.csv --alpha 0.3 --bounds -9,inf --period 7 --report page.html").table
    keys = {name: forecasts[name] for name in ("series", "time", "horizon")}
    outputs = forecasts["prediction"], forecasts["target"]
    region = online.replay(*outputs, bounds=(-9, None), period=7, **keys).region(0.3)
    assert found.columns == [*forecasts.columns, "lower", "upper"]
    np.testing.assert_array_equal(found["lower", "upper"], np.c_[region.lower, region.upper])
    page = Path("page.html").read_text(encoding="utf-8")
    assert (page.count("<img"), "No alarm was raised" in page) == (3, True)


def test_a_table_in_parts_or_growing_or_twice_gives_the_same(run, forecasts, monkeypatch):
    expected = run("track all.csv --alpha 0.3 --state whole").table
    monkeypatch.setattr("plausibly.cli.commands.track._BATCH_ROWS", 7)
    for start in (0, 80, 160):
        forecasts[start : start + 80].write_parquet("part.parquet")
        unknown_after(forecasts[: start + 80], start + 76).write_csv("grown.csv")
        for _ in range(2):
            part = run("track part.parquet --alpha 0.3 --state parts").table
            assert part.equals(expected[start : start + 80])
            grown = run("track grown.csv --alpha 0.3 --state grown").table
            assert grown["upper"].equals(expected["upper"][: start + 80])
    run("track all.csv --alpha 0.3 --state grown")
    assert Path("grown").read_bytes() == Path("whole").read_bytes()


def test_a_job_that_fails_to_write_loses_nothing(run, refusal, forecasts, monkeypatch):
    forecasts[:120].write_csv("first.csv")
    forecasts[120:].write_csv("second.csv")
    run("track first.csv --state state")
    before = Path("state").read_bytes()

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("plausibly.cli.commands.track.write_table", full_disk)
        refusal("track second.csv --state state -o out.csv")
    assert Path("state").read_bytes() == before
    assert run("track second.csv --state state").table.equals(run("track all.csv").table[120:])
    forecasts[:40].write_csv("old.csv")
    assert "later targets" in refusal("track old.csv --state state -o out.csv")
    assert "another --period" in refusal("track all.csv --state state --period 7")
    assert "named twice" in refusal("track all.csv --state new.csv -o new.csv")


def test_a_backtest_then_coming_forecasts_then_their_targets(run, rng):
    cutoffs = np.arange(30).repeat(2)
    backtest = {"unique_id": "a", "ds": cutoffs + np.tile([1, 2], 30), "cutoff": cutoffs}
    backtest = pl.DataFrame(backtest | {"y": rng.normal(size=60), "Naive": 0.0})
    coming = pl.DataFrame({"unique_id": "a", "ds": [32, 33], "Naive": 1.0})
    backtest.write_csv("backtest.csv")
    coming.write_csv("coming.csv")
    run("track backtest.csv --state state")
    (tracker := online.Regression()).replay_frame(backtest)
    expected = tracker.predict_frame(coming).region(0.1).upper
    np.testing.assert_array_equal(run("track coming.csv --state state").table["upper"], expected)
    Path("actual.csv").write_text("unique_id,ds,y,Naive\na,32,0.5,\na,33,NA,\n")
    assert run("track actual.csv --state state").table["upper"].is_null().all()
    assert load("state").waiting == 1
    Path("actual.csv").write_text("unique_id,ds,y,price\na,33,0.5,7\n")
    assert "targets alone" in run("track actual.csv --state state").err
    assert load("state").waiting == 0
    assert "Give a calibration" in run("predict state coming.csv", status=1).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,y,prediction\n1,2,3\n1,2,4\n", "Line 3 of bad.csv has the series, horizon and time"),
        ("time,y,prediction\n1,2,3\n2,x,4\n", "Line 3 of bad.csv, column 'y'"),
        ("time,y,prediction\n2024-01-02,2,3\n1/3/24,2,4\n", "Line 3 of bad.csv (time) is '1/3/24'"),
        ("time,y,prediction,horizon\n2,2,3,0\n1,2,4,1\n", "Line 2 of bad.csv (horizon)"),
        ("day,y,prediction\n1,2,3\n", "Name the right one with --time"),
    ],
)
def test_track_names_the_line_at_fault(refusal, text, message):
    Path("bad.csv").write_text(text)
    assert message in refusal("track bad.csv --state state -o out.csv")


def test_classes_are_tracked_from_a_calibration(run, animals, make_animals):
    table = make_animals(50).with_columns(pl.when(pl.col("id") < "045").then("label"))
    table.write_csv("new.csv")
    line = "track new.csv --time id --calibration clean.model --state state"
    first, tracker = run(line).table, online.Classification(calibration=load("clean.model"))
    sizes = tracker.replay(table.drop("id", "label"), table["label"]).size(0.1)
    assert first["set_size"].to_list() == sizes.tolist()
    assert run(line).table.equals(first)
    Path("new.csv").write_text("id,label,cat,dog,émeu\n050,cat,,,\n", encoding="utf-8")
    run(line)
    assert load("state").waiting == 5


def test_monitor_counts_each_row_once_and_exits_with_3(run, refusal, houses, rng):
    price = rng.normal(0, 300, 300) * np.repeat([1, 8], [200, 100])
    table = pl.DataFrame({"day": np.arange(300) + 1000, "price": price, "prediction": 0.0})
    for rows in (100, 200, 200, 100):
        table[:rows].write_csv("new.csv")
        assert "No alarm" in run("monitor houses.model new.csv --state state").out
    table[200:].write_csv("last.csv")
    line = "monitor houses.model last.csv --state state --json --report page.html"
    found = json.loads(run(line, status=3).out)
    expected = online.DriftMonitor(load("houses.model")).update(np.zeros(300), price)
    assert (found["rows"], found["log_evidence"]) == (300, expected.log_evidence)
    assert "There were higher scores" in Path("page.html").read_text(encoding="utf-8")
    assert "another --tolerated" in refusal(f"{line} --tolerated 0.2")
    for part, status in [(table[:150], 0), (table[100:].reverse(), 3)]:
        part.write_csv("new.csv")
        line = "monitor houses.model new.csv --state misses --time day --tolerated 0.25"
        result = run(line, status=status)
    assert "Skipped 50 rows" in result.err
    assert "more misses since about time 120" in result.out


def test_monitor_needs_no_labels_with_a_baseline(run, animals, make_animals):
    make_animals(100).drop("label").write_csv("fine.csv")
    Path("stuck.csv").write_text("cat,dog,émeu\n" + "0.34,0.33,0.33\n" * 50, encoding="utf-8")
    run("monitor clean.model fine.csv --baseline clean.csv --state state --report page.html")
    assert "higher scores" in run("monitor clean.model stuck.csv --state state", status=3).out


def test_update_equals_calibrating_on_the_latest_rows(run, refusal, animals, make_animals):
    (later := make_animals(30)).write_csv("later.csv")
    pl.concat([animals[20:], later]).write_csv("both.csv")
    run("update clean.model later.csv --window 50 -o updated.model")
    run("calibrate both.csv -o fresh.model")
    assert run("predict updated.model both.csv").out == run("predict fresh.model both.csv").out
    assert "these rows already" in refusal("update updated.model later.csv -o again.model")
