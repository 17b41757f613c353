import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import plausibly

NAMES = ["joy", "fear", "anger"]


@pytest.fixture
def payments(run, rng):
    probs = rng.beta(0.4, 0.8, 800).round(4)
    status = np.where(rng.random(800) < probs, "fraud", "fine")
    table = pl.DataFrame({"status": status, "p_fraud": probs})
    table[:400].write_csv("old.csv")
    table[400:].write_csv("new.csv")
    return probs, status == "fraud"


@pytest.fixture
def comments(run, rng):
    probs = rng.beta(0.4, 0.8, (300, 3)).round(4)
    labels = rng.random((300, 3)) < probs
    table = pl.DataFrame(probs, [f"p_{name}" for name in NAMES])
    table = table.hstack(
        pl.DataFrame(labels.astype(int), [f"is_{name}" for name in NAMES])[:, ::-1]
    )
    return (
        probs,
        labels,
        table.with_columns(tags=pl.Series([np.compress(row, NAMES).tolist() for row in labels])),
    )


def test_a_threshold_is_that_of_the_library(run, payments, small_batches):
    probs, fraud = payments
    assert "flag 'fraud'" in run("threshold old.csv --label status --recall 0.9 -o rule").err
    expected = plausibly.calibrate_threshold(probs[:400], fraud[:400], recall=0.9).predict(
        probs[400:]
    )
    table = run("predict rule new.csv").table
    assert table.columns == ["status", "p_fraud", "flag"]
    assert table["flag"].to_list() == expected.tolist()
    result = json.loads(run("evaluate rule new.csv --json --check --report page.html").out)
    assert result["recall"] == expected[fraud[400:]].mean()
    assert "The guarantee held" in Path("page.html").read_text(encoding="utf-8")
    pl.read_csv("new.csv").with_columns(pl.col("p_fraud") / 4).write_csv("shifted.csv")
    assert "NOT held" in run("evaluate rule shifted.csv --check", status=3).out


def test_two_promises_make_a_queue(run, payments):
    probs, fraud = payments
    run("threshold old.csv --label status --recall 0.9 --false-positive-rate 0.05 -o queue")
    queue = plausibly.calibrate_review(
        probs[:400], fraud[:400], recall=0.9, false_positive_rate=0.05
    )
    assert (
        run("predict queue new.csv").table["action"].to_list()
        == queue.predict(probs[400:]).action.tolist()
    )


def test_the_class_to_flag_is_never_guessed(run, refusal, animals):
    assert "--positive" in refusal("threshold clean.csv --recall 0.5 -o rule")
    assert "--positive fox is not among" in refusal(
        "threshold clean.csv --recall 0.5 --positive fox -o rule"
    )
    run("threshold clean.csv --recall 0.5 --positive dog -o rule")
    threshold = plausibly.load("rule").threshold
    assert run("predict rule clean.csv").table["flag"].equals(animals["dog"] >= threshold)
    assert "--alpha does not go with a threshold" in refusal("predict rule clean.csv --alpha 0.2")
    assert "--delta does not go" in refusal("predict clean.model clean.csv --delta 0.1")
    assert "--recall or --precision" in refusal("threshold clean.csv --positive dog -o other")
    assert "was calibrated on" in refusal("evaluate rule clean.csv --check")
    assert "is for threshold" in refusal("abstain rule clean.csv --error 0.1 -o other")


@pytest.mark.parametrize("form", ["bars", "python", "parquet", "columns"])
def test_labels_are_read_in_every_form(run, comments, form):
    probs, labels, table = comments
    name, label = (
        "t.parquet" if form == "parquet" else "t.csv",
        "is_*" if form == "columns" else "tags",
    )
    if form == "parquet":
        table.write_parquet(name)
    else:
        cells = [
            str(tags) if form == "python" else "|".join(tags) for tags in table["tags"].to_list()
        ]
        table.with_columns(tags=pl.Series(cells)).write_csv(name)
    run(f"risk {name} --classes 'p_*' --label '{label}' -o tagger")
    prediction = plausibly.calibrate_risk(probs, labels, classes=NAMES).predict(probs)
    sets = run(f"predict tagger {name} --alpha 0.2 --delta 0.1").table["set"]
    assert list(map(json.loads, sets)) == prediction.sets(0.2, delta=0.1)
    result = json.loads(run(f"evaluate tagger {name} --alpha 0.2 --json").out)
    assert result == plausibly.evaluate.set_risk(prediction, labels, 0.2).to_dict()


def test_bad_labels_are_refused_by_line(run, refusal):
    Path("t.csv").write_text("a,b,label\n0.1,0.9,b\n0.5,0.5,a;c\n")
    assert "Line 3 of t.csv, column 'label': 'c' is not" in refusal("risk t.csv --classes a,b -o m")
    Path("t.csv").write_text("a,b,label\n0.1,0.9,b\n0.5,1.5,\n")
    assert "Line 3 of t.csv has the value 1.5" in refusal("risk t.csv --classes a,b -o m")
    assert "Line 3 of t.csv, column 'label'" in refusal(
        "screen t.csv --prediction a --label label -o m"
    )


def test_whole_sentences_and_clusters(run, refusal, animals, rng):
    sentence = rng.integers(15, size=40)
    table = animals.with_columns(sentence=sentence, site=sentence % 2)
    table.write_csv("tokens.csv")
    run("calibrate tokens.csv --joint sentence --group site -o tagger")
    own = np.array([row[row["label"]] for row in table.iter_rows(named=True)])
    worst = [-own[sentence == one].min() for one in np.unique(sentence)]
    knots = plausibly.load("tagger").reference.knots
    assert sorted(knots[knots < np.inf]) == sorted(worst)
    result = json.loads(run("evaluate tagger tokens.csv --alpha 0.3 --json --report page.html").out)
    assert result["rows"] == len(worst)
    result = json.loads(run("evaluate clean.model tokens.csv --cluster sentence --json").out)
    assert (result["rows"], result["clusters"]) == (40, len(worst))
    assert "one value" in refusal("calibrate tokens.csv --joint sentence --group label -o other")


def test_discoveries_are_among_all_rows_at_once(run, rng, small_batches):
    clean, outlier = rng.normal(size=300).round(3), np.arange(200) < 30
    scores = (rng.normal(size=200) - 4 * outlier).round(3)
    pl.DataFrame({"score": clean}).write_csv("clean.csv")
    pl.DataFrame({"score": scores, "label": outlier}).write_csv("new.csv")
    run("screen clean.csv --reverse -o outliers")
    run("screen new.csv --label label --reverse -o good")
    for name, p_values in [
        ("outliers", plausibly.risk.outlier_p_values(-clean, -scores)),
        ("good", plausibly.risk.selection_p_values(-scores, outlier, -scores)),
    ]:
        table = run(f"predict {name} new.csv --alpha 0.2").table
        assert table["p_value"].to_numpy() == pytest.approx(p_values)
        assert table["discovery"].to_list() == plausibly.risk.discoveries(p_values, 0.2).tolist()
    assert json.loads(run("evaluate outliers new.csv --json --check").out)["recall"] > 0.8
