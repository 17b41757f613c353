"""What the commands make of labels, unseen classes and classes that are never found."""

import json

import numpy as np
import polars as pl
import pytest

import plausibly

CLASSES = ["cat", "dog", "émeu"]


@pytest.mark.parametrize("name", ["numbered.csv", "numbered.parquet"])
def test_whole_labels_are_never_positions_of_named_columns(run, refusal, animals, name):
    numbered = animals.with_columns(pl.col("label").replace_strict(CLASSES, [2, 0, 1]))
    numbered.write_csv("numbered.csv"), numbered.write_parquet("numbered.parquet")
    probs = animals[CLASSES].to_numpy()
    plausibly.calibrate(probs[:30], animals["label"][:30], classes=CLASSES).save("python.model")
    plausibly.federated.Plan.for_classes(CLASSES).save("plan.json")
    assert "--classes" in refusal(f"calibrate {name} -o m")
    for line in [
        f"calibrate {name} --classes cat,dog,émeu -o m",
        f"evaluate clean.model {name}",
        f"evaluate python.model {name}",
        f"abstain python.model {name} --error 0.1 -o m",
        f"summarize {name} --site a --not-private --classes cat,dog,émeu -o m",
        f"summarize {name} --site a --not-private --plan plan.json -o m",
    ]:
        assert "is not among the classes" in refusal(line)


def test_the_unseen_class_stands_in_a_set(run, animals):
    probs, labels = animals[CLASSES].to_numpy(), ["fox"] * 10 + animals["label"].to_list()[10:]
    plausibly.calibrate(probs, labels, classes=[*CLASSES, plausibly.UNSEEN]).save("open.model")
    table = run("predict open.model clean.csv").table
    assert all(json.loads(members) == [*CLASSES, "<unseen>"] for members in table["set"])
    assert table["p_value_<unseen>"].min() >= 11 / 41 - 1e-9
    run("predict open.model clean.csv -o out.parquet")
    assert pl.read_parquet("out.parquet")["set"][0].to_list() == [*CLASSES, "<unseen>"]


def test_calibration_by_class_adds_the_most_plausible_class(run, animals):
    assert "most_plausible" not in run("predict clean.model clean.csv").table
    run("calibrate clean.csv --by-class -o m")
    for row in run("predict m clean.csv").table.iter_rows(named=True):
        assert row[f"p_value_{row['most_plausible']}"] == row["credibility"]
        assert row["most_plausible"] in json.loads(row["set"])


def test_smoothing_for_regression_splits_ties(run, refusal):
    pl.DataFrame({"y": [1.0, 2.0] * 7, "prediction": 0.0}).write_csv("tied.csv")
    pl.DataFrame({"id": range(2000), "prediction": 0.0}).write_csv("new.csv")
    run("calibrate tied.csv --target y --smooth -o m")
    assert "--seed" in refusal("predict m new.csv")
    upper = run("predict m new.csv --alpha 0.2 --seed 0").table["upper"]
    # The p-value of 2 is uniform on (0, 8/15).
    assert (upper >= 2).mean() == pytest.approx(1 - 0.2 * 15 / 8, abs=0.04)


def test_a_class_that_is_never_found_is_said_first(run, rng):
    for name in "ab":
        labels = (np.arange(4000) < 76).astype(int)
        pl.DataFrame({"prob": rng.uniform(0, 0.3, 4000), "label": labels}).write_csv(f"{name}.csv")
    for line in ["calibrate a.csv -o m", "abstain m b.csv --error 0.05 -o n", "evaluate m b.csv"]:
        reading, first, *_ = run(line).err.splitlines()
        assert reading.startswith("Reading ")
        assert first.startswith("Warning: ")
        assert all(words in first for words in ("never f", "76 such rows", "with --by-class"))
