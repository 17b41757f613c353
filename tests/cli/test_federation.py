"""``summarize`` and ``merge`` give what the library gives, and keep labels out of the plan."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from plausibly import federated

CLASSES = ["cat", "dog", "émeu"]


def test_sites_with_unlike_tables_merge_as_in_the_library(run, make_animals):
    north, south, west = (make_animals(rows) for rows in (200, 100, 50))
    north.write_csv("north.csv")
    south[:, ::-1].with_columns(pl.col("label").str.to_uppercase()).write_parquet("south.parquet")
    west.rename(str.upper).write_csv("west.csv", separator=";", decimal_comma=True)
    run("summarize north.csv --site north --not-private --score aps --bins 20 -o north.json")
    run("summarize south.parquet --site south --not-private --score aps --bins 20 -o south.json")
    run("summarize west.csv --site west --not-private --plan north.json -o west.json")
    run("merge south.json north.json -o two.model")
    assert "not private either" in run("merge west.json two.model -o m").err
    plan = federated.Plan.for_classes(CLASSES, score="aps", bins=20)
    expected = federated.merge(
        federated.summarize(table[CLASSES], table["label"], site=site, plan=plan, not_private=True)
        for site, table in {"north": north, "south": south, "west": west}.items()
    ).predict(north[CLASSES])
    assert np.array_equal(run("predict m north.csv").table[:, -3:], expected.p_values)
    assert json.loads(run("evaluate m north.csv --json").out)["rows"] == 200


@pytest.mark.parametrize(("score", "ends"), [("absolute", [2000]), ("signed", [-2000, 1500])])
def test_regression_merges_as_in_the_library(run, refusal, houses, score, ends):
    command = (
        f"summarize houses.csv --target price --score {score} --site a --not-private -o a.json"
    )
    assert "--score-range" in refusal(command)
    run(f"{command} --score-range {' '.join(map(str, ends))}")
    run("merge a.json -o m")
    summary = federated.summarize_regression(
        houses["prediction"],
        houses["price"],
        site="a",
        not_private=True,
        score=score,
        score_range=ends if len(ends) == 2 else ends[0],
    )
    region = federated.merge([summary]).predict(houses["prediction"]).region(0.3)
    assert np.array_equal(run("predict m houses.csv --alpha 0.3").table["upper"], region.upper)


def test_several_targets_keep_their_names(run, rng):
    pl.DataFrame(rng.normal(size=(30, 4)), ["a", "b", "a_pred", "b_pred"]).write_csv("t.csv")
    run("summarize t.csv --target a,b --site a --not-private --score-range 9 -o a.json")
    run("merge a.json -o m")
    assert run("predict m t.csv").table.columns[4:] == ["lower_a", "upper_a", "lower_b", "upper_b"]


def test_a_summary_is_private_and_unseeded_by_default(run, animals):
    pytest.importorskip("opendp")
    for name in "ab":
        assert "epsilon 1." in run(f"summarize clean.csv --site x --seed 0 -o {name}.json").err
    first, second = map(federated.Summary.load, ["a.json", "b.json"])
    assert first.epsilon == 1
    assert first.counts != second.counts


def test_without_opendp_the_error_names_the_extra(refusal, animals, monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp.measurements", None)
    assert "plausibly[privacy]" in refusal("summarize clean.csv --site a --epsilon 0.37 -o a.json")


def test_no_label_reaches_the_plan(run, refusal, rng):
    table = pl.DataFrame({"label": ["rare disease", "well"] * 5, "p_well": rng.random(10)})
    table.write_csv("t.csv")
    assert "--classes" in refusal("summarize t.csv --site a --not-private -o a.json")
    table.with_columns(label=pl.lit(1)).rename({"p_well": "p_1"}).write_csv("t.csv")
    assert "--classes" in refusal("summarize t.csv --site a --not-private -o a.json")  # 0 or -1?
    table.with_columns(label=pl.lit(0)).rename({"p_well": "p_1"}).write_csv("t.csv")
    run("summarize t.csv --site a --not-private -o a.json")
    assert federated.Plan.load("a.json").settings["classes"] == [0, 1]


@pytest.mark.parametrize(
    ("outputs", "options"),
    [("0.6,0.4,0.001", ""), ("1,2,3", "--score precomputed --score-range 3")],
)
def test_the_classes_do_not_tell_that_a_label_is_absent(run, refusal, outputs, options):
    command = f"summarize t.csv --site a --not-private -o a.json {options}"
    rows = f"label,cat,dog,rare\ncat,{outputs}\ndog,{outputs}\n"
    Path("t.csv").write_text(f"{rows}rare,{outputs}\n")
    run(command)
    assert federated.Plan.load("a.json").settings["classes"] == ["cat", "dog", "rare"]
    Path("t.csv").write_text(f"{rows}dog,{outputs}\n")
    assert "'rare', which may or may not be a class" in refusal(command)


def test_what_cannot_merge_is_named(run, refusal, animals):
    run("summarize clean.csv --site a --not-private -o a.json")
    run("summarize clean.csv --site b --not-private --score margin -o b.json")
    Path("again.json").write_bytes(Path("a.json").read_bytes())
    for other in ["b.json", "again.json", "clean.csv", "clean.model"]:
        assert other in refusal(f"merge a.json {other} -o m")
    assert "is also an input" in refusal("merge a.json -o a.json")
    summarize = "summarize clean.csv --site c -o c.json --not-private"
    assert "--epsilon does not go with" in refusal(f"{summarize} --epsilon 1")
    assert "--group does not go with" in refusal(f"{summarize} --group id")
    assert "do not follow the plan" in refusal(f"{summarize} --plan a.json --score aps")
