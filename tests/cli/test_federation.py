"""``summarize`` and ``merge`` give what the library gives, and keep labels out of the plan."""

import csv
import io
import json
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from plausibly import federated
from plausibly.cli import main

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
        assert (
            "epsilon 1."
            in run(f"summarize clean.csv --classes cat..émeu --site x --seed 0 -o {name}.json").err
        )
    first, second = map(federated.Summary.load, ["a.json", "b.json"])
    assert first.epsilon == 1
    assert first.counts != second.counts


def test_without_opendp_the_error_names_the_extra(refusal, animals, monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp.measurements", None)
    assert "plausibly[privacy]" in refusal(
        "summarize clean.csv --classes cat..émeu --site a --epsilon 0.37 -o a.json"
    )


@pytest.fixture
def release(run, monkeypatch):
    """Return the private summary of a table with the noise left out, or None if it is refused."""
    monkeypatch.setattr("plausibly.federated.summarizing.mechanism", lambda epsilon: list)

    def release(text, options):
        Path("t.csv").write_text(text, "utf-8")
        if main(["summarize", "t.csv", "--site", "a", "-o", "a.json", *options.split()]):
            return None
        return json.loads(Path("a.json").read_text("utf-8"))

    return release


def test_a_private_summary_is_told_its_classes(refusal, release):
    text = "label,p_flu,p_cold,p_smoker\nFLU,0.7,0.3,0\nCold,0.2,0.8,1\n"
    for classes in ["flu,cold", "p_flu,p_cold", "p_flu..p_cold", "flu=p_flu,cold=p_cold"]:
        summary = release(text, f"--classes {classes}")
        assert (summary["private"], summary["plan"]["classes"]) == (True, ["cold", "flu"])
    Path("plan.json").write_text(json.dumps(summary))
    assert release(text, "--plan plan.json") == summary
    for options in ["", "--probability p_flu"]:
        assert "--classes" in refusal(f"summarize t.csv --site a -o b.json {options}")


def test_no_label_reaches_the_plan(release):
    text = "label,p_well\nrare disease,0.2\nwell,0.7\n"
    assert release(text, "--classes p_well") is None
    text = "label,prob\n1,0.2\n1,0.7\n"
    assert release(text, "--classes 0,1")["plan"]["classes"] == [0, 1]
    assert release(text, "--classes=-1,1")["plan"]["classes"] == [-1, 1]


def test_no_row_chooses_how_the_others_are_read(release):
    options = "--target y --score-range 10"
    for last in ["1.5;2.5", "1,5;2,5", "1;2"]:
        assert release(f"y;pred\n1.000;2.000\n{last}\n", options) is None
    assert release("y;pred\n1.000;2.000\n1,5;2,5\n", f"{options} --decimal ,")["rows"] == 2
    assert release("Title\ny,pred\n1,2\n", options) is None
    assert release("Title\ny,pred\n1,2\n", f"{options} --header-line 2")["rows"] == 1


NUMBERS = st.sampled_from(
    ["1.000", "2.500", "7", "0.5", "0,5", "1,250", "1.250,5", "1,250.5", "5%"]
)
NOTES = st.sampled_from(["", "0,5", "0.5", "a|b|c|d|e|f", "a;b", "y", "03.2024"])
NUMBER_ROWS = st.tuples(NUMBERS, NUMBERS, NOTES)
CLASS_ROWS = st.tuples(
    st.sampled_from(["flu", "FLU", "cold", "Cold "]),
    st.sampled_from([("0.7", "0.3"), ("1.000", "0"), ("20%", "80%"), ("0.5", "0.47")]),
    st.sampled_from(["0", "1", "0.03", "0,5", ""]),
).map(lambda row: (row[0], *row[1], row[2]))


@pytest.mark.parametrize(
    ("header", "rows", "options"),
    [
        (("y", "pred", "note"), NUMBER_ROWS, "--target y --score-range 3000"),
        (("y", "pred", "note"), NUMBER_ROWS, "--target y --score-range 3000 --decimal ,"),
        (("label", "p_flu", "p_cold", "p_smoker"), CLASS_ROWS, "--classes flu,cold"),
        (("label", "p_flu", "p_cold", "p_smoker"), CLASS_ROWS, "--classes p_* --normalize"),
    ],
)
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data(), separator=st.sampled_from(",;\t"), copies=st.integers(3, 5))
def test_neighbouring_tables_differ_in_two_counts_at_most(
    release, header, rows, options, data, separator, copies
):
    def summary(*lines):
        csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(lines)
        return release(text.getvalue(), options)

    common, place = [data.draw(rows)] * copies, data.draw(st.integers(0, copies))
    tables = ([*common[:place], data.draw(rows), *common[place:]] for _ in range(3))
    released = filter(None, [summary(header, *table) for table in tables])
    for one, other in combinations(released, 2):
        assert one | {"counts": None} == other | {"counts": None}
        assert np.abs(np.subtract(one["counts"], other["counts"])).sum() <= 2


def test_sites_that_share_a_seed_do_not_share_their_draws(run, animals):
    def counts(site):
        options = "--not-private --score aps --randomized --seed 0"
        run(f"summarize clean.csv --site {site} {options} -o a.json")
        return federated.Summary.load("a.json").counts

    assert counts("north") == counts("north") != counts("south")


@pytest.mark.parametrize(
    ("outputs", "options"),
    [("0.6,0.4,0.001", ""), ("1,2,3", "--score precomputed --score-range 3")],
)
def test_the_classes_do_not_tell_that_a_label_is_absent(release, outputs, options):
    rows = f"label,cat,dog,rare\ncat,{outputs}\ndog,{outputs}\n"
    for last in ["rare", "dog"]:
        summary = release(f"{rows}{last},{outputs}\n", f"--classes cat..rare {options}")
        assert summary["plan"]["classes"] == ["cat", "dog", "rare"]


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
