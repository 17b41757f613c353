"""Probabilities beside sets, and the score for long tails, through the commands."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import plausibly
from plausibly import evaluate
from plausibly.scores import PriorAdjusted

CLASSES = ["cat", "dog", "émeu"]


@pytest.fixture
def tables(run, make_animals):
    tables = {name: make_animals(900) for name in ("first", "second", "new")}
    for name, table in tables.items():
        table.write_csv(f"{name}.csv")
    return {name: (table.select(CLASSES), table["label"]) for name, table in tables.items()}


def test_one_file_gives_sets_probabilities_and_abstention(run, tables):
    run("calibrate first.csv -o sets")
    run("calibrate first.csv --with-probabilities -o both")
    run("abstain both second.csv --error 0.2 -o rule")
    written, sets = run("predict rule new.csv").table, run("predict sets new.csv").table
    calibration = plausibly.calibrate_probabilities(*tables["first"])
    rule = evaluate.calibrate_abstention(calibration, *tables["second"], error=0.2)
    estimate = rule.predict(tables["new"][0])
    expected = estimate.to_frame()
    assert written.select(expected.columns).equals(expected)
    assert written["set"].equals(sets["set"])
    assert "confidence" not in sets.columns
    figures = json.loads(run("evaluate rule new.csv --json --report page.html").out)
    assert figures["probabilities"]["log_loss"] == evaluate.log_loss(estimate, tables["new"][1])
    assert figures["model_probabilities"]["brier_score"] == evaluate.brier_score(*tables["new"])
    assert "Log loss" in Path("page.html").read_text(encoding="utf-8")


def test_a_file_of_probabilities_from_python(run, refusal, tables):
    calibration = plausibly.calibrate_probabilities(*tables["first"])
    calibration.save("alone")
    expected = calibration.predict(tables["new"][0]).to_frame()
    assert run("predict alone new.csv").table.select(expected.columns).equals(expected)
    run("abstain alone second.csv --error 0.2 -o rule")
    out = run("evaluate rule new.csv").out
    assert "calibrated probabilities: log loss" in out
    assert "accepted" in out
    assert "repeat" in refusal("abstain alone first.csv --error 0.2 -o other")
    assert "--alpha does not go with" in refusal("predict alone new.csv --alpha 0.2")
    assert "--check does not go with" in refusal("evaluate alone new.csv --check")


def test_one_column_by_group(run):
    rows = {"risk": [0.9] * 38, "label": [1] * 19 + [0] * 19, "site": ["a"] * 19 + ["b"] * 19}
    pl.DataFrame(rows).write_csv("rows.csv")
    run("calibrate rows.csv --probability risk --group site --with-probabilities -o both")
    table = run("predict both rows.csv").table
    np.testing.assert_allclose(table["probability_1"][[0, -1]], [20 / 21, 1 / 21])
    assert table["prediction"].equals(table["label"])


def test_what_has_no_probabilities_is_refused(refusal, animals, houses):
    flag = "--with-probabilities -o both"
    assert "regression" in refusal(f"calibrate houses.csv --target price {flag}")
    assert "--score precomputed" in refusal(f"calibrate clean.csv --score precomputed {flag}")
    assert "--weight" in refusal(f"calibrate clean.csv --weight id {flag}")


def test_a_prior_is_matched_by_name(run, refusal, tables):
    run("calibrate first.csv --prior dog=20,émeu=5,cat=75 -o tail")
    expected = plausibly.calibrate(*tables["first"], score=PriorAdjusted([75, 20, 5]))
    p_values = run("predict tail new.csv").table.select("^p_value_.*$")
    np.testing.assert_allclose(p_values, expected.predict(tables["new"][0]).p_values)
    run("summarize first.csv --prior dog=20,émeu=5,cat=75 --site a --not-private -o a.json")
    run("summarize second.csv --plan a.json --site b --not-private -o b.json")
    run("merge a.json b.json -o merged")
    assert plausibly.load("merged").score == expected.score
    for prior in ("75,20,5", "cat=75,dog=20", "cat=75,dog=20,émeu=x", "cat=1,cat=2"):
        assert "prior" in refusal(f"calibrate first.csv --prior {prior} -o other")
