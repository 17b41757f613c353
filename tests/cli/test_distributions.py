"""The commands' options for bounds, quantiles and distributions."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import plausibly


@pytest.fixture
def ladder(run):
    pl.DataFrame({"sold": range(1, 20), "prediction": 0.0}).write_csv("old.csv")
    pl.DataFrame({"prediction": [2.0, 2.4]}).write_csv("new.csv")
    run("calibrate old.csv --target sold --bounds 0,inf --integer -o model")


def test_bounds_sides_and_quantiles(run, ladder):
    assert run("predict model new.csv").table.rows() == [(2, 0, 20), (2.4, 0, 20)]
    asked = "--side lower --quantiles 0.1,0.5,0.99 --exceed -1,12 --shortage 3 --excess 1"
    assert run(f"predict model new.csv {asked}").table.row(0, named=True) == {
        "prediction": 2,
        "lower": 4,
        "upper": np.inf,
        "quantile_0.1": 4,
        "quantile_0.5": 12,
        "quantile_0.99": np.inf,
        "exceeds_-1_lower": 1,
        "exceeds_-1_upper": 1,
        "exceeds_12_lower": 0.45,
        "exceeds_12_upper": 0.5,
        "order": 17,
    }
    assert run("predict model new.csv --alpha 0.2 --below 0.05").table.row(0) == (2, 3, 19)


@pytest.mark.parametrize(
    ("options", "columns", "python"),
    [
        ("--transform log --prediction b", "b", {"transform": "log"}),
        ("--bounds -5,40 --prediction b", "b", {"bounds": (-5, 40)}),
        ("--score deviation --prediction b,a", "ba", {"score": "deviation"}),
        ("--score quantile --prediction a,b,c", "abc", {"score": "quantile"}),
        (
            "--score quantile --prediction a,b,c --levels 0.1,0.7,0.9",
            "abc",
            {"score": plausibly.scores.Quantiles((0.1, 0.7, 0.9))},
        ),
    ],
)
def test_they_agree_with_python(run, rng, small_batches, options, columns, python):
    table = pl.DataFrame(np.sort(rng.uniform(1, 30, (40, 3))), list("abc"), orient="row")
    table = table.with_columns(y=rng.uniform(1, 30, 40))
    table.write_csv("rows.csv")
    run(f"calibrate rows.csv --target y {options} -o model")
    found = run("predict model rows.csv --alpha 0.6 --quantiles 0.8").table
    outputs = table.select(list(columns)).to_numpy().squeeze()
    prediction = plausibly.calibrate_regression(outputs, table["y"], **python).predict(outputs)
    np.testing.assert_allclose(found["upper"], prediction.region(0.6).upper)
    np.testing.assert_allclose(found["quantile_0.8"], prediction.distribution.quantile(0.8).upper)


def test_evaluate_judges_distributions_and_bins(run, ladder):
    sold = np.arange(200) % 20 + 1
    columns = {"shop": np.where(sold > 18, "mall", "street"), "size": [None, *sold[1:] % 2]}
    pl.DataFrame({"sold": sold, "prediction": 0.0, **columns}).write_csv("test.csv")
    line = "evaluate model test.csv --quantiles 0.5,0.99 --features shop,size"
    found = json.loads(run(f"{line} --json --report page.html").out)
    assert found["distribution"]["at_or_below"] == [0.5, 1]
    assert found["distribution"]["pinball"] == [2.5, None]
    assert (found["by_feature"]["worst"], found["by_feature"]["worst_bin"]) == (0, "shop: mall")
    assert "shop: mall" in Path("page.html").read_text(encoding="utf-8")
    assert "Worst bin: coverage 0.000 for shop: mall" in run(line).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "calibrate old.csv --target sold --bounds 0,9 -o m",
            "of old.csv (targets) has the value 10",
        ),
        ("calibrate old.csv --target sold --bounds 0 -o m", "--bounds takes two numbers"),
        ("calibrate old.csv --target sold --levels 0.1,0.5,0.9 -o m", "--levels does not go with"),
        ("calibrate old.csv --target sold --score deviation -o m", "--prediction must name 2"),
        ("calibrate clean.csv --integer -o m", "--integer does not go with classification"),
        ("predict clean.model clean.csv --side upper", "--side does not go with classification"),
        ("evaluate clean.model clean.csv --quantiles 0.5", "Only a prediction of a real target"),
        ("predict model new.csv --quantiles 10,50", "is not between 0 and 1"),
        ("predict model new.csv --quantiles median", "takes numbers between commas"),
        ("predict model new.csv --shortage 3", "go together"),
        ("predict model new.csv --below 0.5", "--below 0.5 must be a part of alpha"),
    ],
)
def test_refusals(refusal, ladder, animals, line, message):
    assert message in refusal(line)
