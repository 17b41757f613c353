"""The commands give what the library gives."""

import contextlib
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import kstest

import plausibly
from plausibly.cli import draws, main
from plausibly.cli.saved_model import load_model
from plausibly.scores import APS, RAPS

CLASSES = ["cat", "dog", "émeu"]


def with_conditions(table, rng):
    rows = table.height
    return table.with_columns(site=rng.choice(["a", "b"], rows), ratio=rng.uniform(0.5, 2, rows))


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("", {}),
        ("--score aps", {"score": "aps"}),
        ("--score saps", {"score": "saps"}),
        ("--score margin", {"score": "margin"}),
        ("--score raps --penalty 0.3 --free-ranks 1", {"score": RAPS(penalty=0.3, free_ranks=1)}),
        ("--score aps --randomized --seed 3", {"score": APS(randomized=True), "rng": 3}),
        ("--score precomputed --classes cat..émeu", {"score": "precomputed"}),
        ("--logits --classes cat..émeu", {"logits": True}),
        ("--normalize --classes cat..émeu", {"normalize": True}),
        ("--by-class", {"by_class": True}),
        ("--smooth", {"smooth": True}),
        ("--consonance rescale", {"consonance": "rescale"}),
        ("--group site --weight ratio", {"groups": "site", "weights": "ratio"}),
    ],
)
def test_classification_equals_the_library(
    run, make_animals, rng, small_batches, monkeypatch, options, arguments
):
    monkeypatch.setattr(draws, "generator", lambda seed, *_: np.random.default_rng(seed))
    old, new = (with_conditions(make_animals(rows), rng) for rows in (80, 25))
    if "logits" in arguments:
        old, new = (table.with_columns(pl.col(CLASSES).log()) for table in (old, new))
    old.write_csv("old.csv"), new.write_parquet("new.parquet")
    run(f"calibrate old.csv --label label {options} -o m")
    run("predict m new.parquet --alpha 0.2 --seed 5 -o out.parquet")

    def conditions(table):
        return {name: table[arguments[name]] for name in ("groups", "weights") if name in arguments}

    calibration = plausibly.calibrate(old[CLASSES], old["label"], **arguments | conditions(old))
    expected = calibration.predict(
        new[CLASSES], rng=np.random.default_rng(5), **conditions(new)
    ).to_frame(0.2)
    written = pl.read_parquet("out.parquet")
    assert_frame_equal(written, new.drop(CLASSES).hstack(expected), check_exact=True)


def test_sets_are_json_in_text(run, animals):
    written = run("predict clean.model clean.csv --alpha 0.5 --allow-empty").table
    prediction = plausibly.load("clean.model").predict(animals[CLASSES])
    assert list(map(json.loads, written["set"])) == prediction.sets(0.5, allow_empty=True)
    assert "[]" in written["set"]
    assert written.columns[:9] == [
        *["id", "label", "prediction", "set", "set_size"],
        *["uncertainty", "mmi_tv", "mmi_pi", "credibility"],
    ]


@pytest.mark.parametrize(
    ("options", "columns", "arguments"),
    [
        ("", ["prediction"], {}),
        ("--score signed", ["prediction"], {"score": "signed"}),
        ("--score quantile", ["low", "high"], {"score": "quantile"}),
        ("--scale ratio", ["prediction"], {"scale": "ratio"}),
        ("--group site --weight ratio", ["prediction"], {"groups": "site", "weights": "ratio"}),
    ],
)
def test_regression_equals_the_library(
    run, houses, rng, small_batches, options, columns, arguments
):
    table = with_conditions(houses, rng).with_columns(
        low=pl.col("prediction") - 100, high=pl.col("prediction") + 300
    )
    table.write_csv("t.csv")
    run(f"calibrate t.csv --target price {options} -o m")
    conditions = {name: table[column] for name, column in arguments.items() if name != "score"}
    outputs = table[columns].to_numpy().squeeze()
    calibration = plausibly.calibrate_regression(outputs, table["price"], **arguments | conditions)
    region = calibration.predict(outputs, **conditions).region(0.2)
    expected = table.with_columns(lower=region.lower, upper=region.upper)
    assert_frame_equal(run("predict m t.csv --alpha 0.2").table, expected, check_exact=True)


@pytest.mark.parametrize("quantiles", [False, True])
def test_several_targets_get_a_box(run, rng, quantiles):
    names = ["a_low", "a_high", "b_low", "b_high"] if quantiles else ["a_pred", "b_pred"]
    targets, outputs = rng.normal(size=(30, 2)), np.sort(rng.normal(size=(30, len(names))))
    pl.DataFrame(np.hstack([targets, outputs]), ["a", "b", *names]).write_csv("t.csv")
    score = "quantile" if quantiles else "absolute"
    run(f"calibrate t.csv --target a,b --score {score} -o m")
    outputs = outputs.reshape(30, 2, -1).squeeze()
    region = (
        plausibly.calibrate_regression(outputs, targets, score=score).predict(outputs).region(0.1)
    )
    written = run("predict m t.csv").table
    assert np.array_equal(written["lower_a", "lower_b"], region.lower)
    assert np.array_equal(written["upper_a", "upper_b"], region.upper)
    assert json.loads(run("evaluate m t.csv --json").out)["rows"] == 30


def test_too_few_rows_warn_once_and_give_the_whole_line(run, houses, small_batches):
    result = run("predict houses.model houses.csv --alpha 0.01")
    assert result.err.count("Warning: --alpha 0.01 needs at least 99") == 1
    assert set(result.table["lower", "upper"].rows()) == {(-np.inf, np.inf)}
    summary = json.loads(run("evaluate houses.model houses.csv --alpha 0.01 --json").out)
    assert (summary["coverage"], summary["mean_size"]) == (1, None)


def test_a_calibration_from_python_serves(run, animals, houses):
    groups = np.arange(40) % 2
    plausibly.calibrate(animals[CLASSES], animals["label"], groups=groups).save("m")
    animals.with_columns(group=groups).write_csv("t.csv")
    expected = plausibly.load("m").predict(animals[CLASSES], groups=groups).uncertainty
    assert np.array_equal(run("predict m t.csv").table["uncertainty"], expected)
    plausibly.calibrate_regression(houses["prediction"], houses["price"]).save("m")
    assert run("predict m houses.csv").out == run("predict houses.model houses.csv").out


@pytest.mark.parametrize("name", ["empty.csv", "empty.parquet"])
def test_no_rows_give_a_header(run, animals, houses, name):
    for model, table in [("clean.model", animals), ("houses.model", houses)]:
        getattr(table.clear(), "write_" + name.split(".")[1])(name)
        run(f"predict {model} {name} -o out.parquet")
        header = run(f"predict {model} {name}").table
        assert header.height == 0
        assert header.columns == pl.read_parquet("out.parquet").columns


def test_evaluate_equals_the_library(run, animals, make_animals, rng):
    new = with_conditions(make_animals(200), rng)
    new.write_csv("new.csv")
    prediction = plausibly.load("clean.model").predict(new[CLASSES])
    expected = plausibly.evaluate.coverage(prediction, new["label"], 0.2, groups=new["site"])
    result = run("evaluate clean.model new.csv --alpha 0.2 --group site --json")
    assert json.loads(result.out).items() >= expected.to_dict().items()
    assert (
        json.loads(result.out)["accuracy"] == (prediction.label == new["label"].to_numpy()).mean()
    )
    assert "Warning" not in result.err
    assert (
        f"Coverage {expected.coverage:.3f}" in run("evaluate clean.model new.csv --alpha 0.2").out
    )
    assert "test nothing" in run("evaluate clean.model clean.csv").err


def test_the_report_names_rows_by_their_ids_as_text(run, animals):
    animals.with_columns(id="<b>" + pl.col("id")).write_csv("t.csv")
    run("evaluate clean.model t.csv --report report.html")
    page = Path("report.html").read_text("utf-8")
    assert "&lt;b&gt;0" in page
    assert "<b>0" not in page


def test_abstain_adds_the_library_threshold(run, refusal, animals, make_animals):
    second = make_animals(2000)
    second.write_csv("second.csv")
    run("abstain clean.model second.csv --error 0.2 -o m")
    expected = plausibly.evaluate.calibrate_abstention(
        plausibly.load("clean.model"), second[CLASSES], second["label"], error=0.2
    )
    accept = run("predict m second.csv").table["accept"]
    assert np.array_equal(accept, expected.predict(second[CLASSES]).accept)
    assert 0 < accept.mean() < 1
    assert json.loads(run("evaluate m second.csv --json").out)["abstention"]["error"] <= 0.2
    assert "nothing is accepted" in run("abstain clean.model second.csv --error 0.001 -o m").err
    animals.reverse().write_parquet("again.parquet")
    assert "was calibrated on" in refusal("abstain clean.model again.parquet --error 0.2 -o n")


def test_demo_shows_equal_sets_of_unequal_uncertainty(run):
    out = run("demo").out
    assert re.search(r"set +\[\d\] +set +\[\d\]", out)
    low, high = map(float, re.findall(r"uncertainty  (\d\.\d+)", out))
    assert high > 10 * low
    levels = re.findall(r"([\d.]+)% +([\d.]+)% to", out)
    assert levels
    assert all(float(coverage) >= float(least) for coverage, least in levels)


def test_demo_answers_each_question(run):
    out = run("demo").out

    def figures(pattern):
        return map(float, re.search(pattern, out).groups())

    before, after = figures(r"off by ([\d.]+)% on average; calibrated, by ([\d.]+)%")
    assert after < before / 2
    usual, found = figures(r"finds ([\d.]+)% .*\n +recall ([\d.]+) .*: held")
    assert usual < 100 * found
    point, lower, upper = figures(r"score at (\d+)\.\s+The 90% interval is (\d+) to (\d+)")
    assert lower < point < upper
    change, alarm = figures(r"From row (\d+) on.*\n.* alarm at row (\d+)")
    assert change <= alarm < change + 50


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("predict clean.model clean.csv --alpha 90", "--alpha 90.0 is not between 0 and 1"),
        ("predict clean.csv clean.model", "not a saved calibration"),
        ("predict clean.model clean.csv --group id", "Calibration had no --group"),
        ("predict clean.model clean.csv --prediction cat", "is for classification"),
        ("predict houses.model houses.csv --classes a,b", "is for regression"),
        ("abstain houses.model houses.csv --error 0.1 -o m", "is for regression"),
        ("calibrate clean.csv -o m --penalty 1", "--penalty does not go with --score lac"),
        ("calibrate clean.csv -o m --score raps --penalty -1", "--penalty -1.0 must be"),
        ("calibrate clean.csv -o m --score aps --randomized", "Pass --seed"),
        ("calibrate clean.csv -o m --score signed", "is for regression"),
        ("calibrate clean.csv -o m --logits --normalize --classes cat..émeu", "--normalize is for"),
        ("calibrate clean.csv -o m --encoding klingon", "not a known encoding"),
        ("calibrate houses.csv -o m --label price", "For regression, pass --target"),
        ("calibrate houses.csv -o m --target price,price", "twice"),
        ("calibrate houses.csv -o m --target ,", "no column ','"),
        ("calibrate clean.csv -o m --classes ,", "plainly named for ','"),
        ("calibrate houses.csv -o m --target price --by-class", "--by-class does not go with"),
        ("calibrate houses.csv -o m --target price --prediction price", "cannot be the model's"),
        ("calibrate houses.csv -o m --target price --weight price", "A weight must be"),
    ],
)
def test_mistakes_speak_of_options(refusal, animals, houses, command, fault):
    assert fault in refusal(command)


def test_a_row_that_needs_another_calibration_says_so(refusal, animals):
    animals.with_columns(pl.col("cat") - 5).write_csv("t.csv")
    assert "--logits to calibrate" in refusal("predict clean.model t.csv")


def test_check_sets_the_exit_status(run, refusal, animals, make_animals):
    new = make_animals(200)
    new.write_csv("good.csv")
    new.with_columns(pl.col("label").reverse()).write_csv("bad.csv")
    assert json.loads(run("evaluate clean.model good.csv --check --json").out)["held"]
    assert "NOT held" in run("evaluate clean.model bad.csv").out
    assert "NOT held" in run("evaluate clean.model bad.csv --check", status=3).out
    assert "test nothing" in refusal("evaluate clean.model clean.csv --check")


def test_check_holds_each_group_to_its_own_guarantee(run, rng):
    def save(name, north, south):
        errors = np.r_[rng.uniform(0, north, 950), rng.uniform(0, south, 50)]
        sites = ["north"] * 950 + ["south"] * 50
        pl.DataFrame({"site": sites, "target": errors, "pred": 0.0}).write_csv(name)

    save("old.csv", 1, 1), save("same.csv", 1, 1), save("new.csv", 0.9, 3)
    run("calibrate old.csv --target target -o pooled")
    run("calibrate old.csv --target target --group site -o grouped")
    run("evaluate grouped same.csv --check")
    run("evaluate pooled new.csv --check --group site")
    assert "not hold for 'south'" in run("evaluate grouped new.csv --check", status=3).err


@pytest.mark.parametrize("differing", ["name", "id"])
def test_one_seed_gives_each_one_row_table_draws_of_its_own(run, differing):
    # All scores tie, so a smoothed p-value is the draw itself.
    plausibly.calibrate([[0.5, 0.5]] * 9, ["a"] * 9, classes=["a", "b"], smooth=True).save("m")

    def p_value(number, seed=0):
        name, id = (f"{number}.csv", 0) if differing == "name" else ("row.csv", number)
        Path(name).write_text(f"id,a,b\n{id},0.5,0.5\n")
        return run(f"predict m {name} --seed {seed}").table["p_value_a"].item()

    p_values = [p_value(number) for number in range(40)]
    assert kstest(p_values, "uniform").pvalue > 0.01
    assert p_value(0) == p_values[0] != p_value(0, seed=1)


def test_draws_do_not_depend_on_the_batches(run, animals, request):
    run("calibrate clean.csv --smooth -o m")
    whole = run("predict m clean.csv --seed 1").out
    request.getfixturevalue("small_batches")
    assert run("predict m clean.csv --seed 1").out == whole


def edits(value):
    """Yield copies of a JSON document with one value replaced or left out."""
    yield from [None, "x", -1, [1, "x"]]
    if isinstance(value, dict):
        for key in value:
            yield {name: item for name, item in value.items() if name != key}
            yield from (value | {key: edited} for edited in edits(value[key]))


@pytest.mark.parametrize(
    ("model", "table"), [("careful.model", "clean.csv"), ("houses.model", "houses.csv")]
)
def test_an_edited_model_gives_no_traceback(run, animals, make_animals, houses, model, table):
    make_animals(300).write_csv("second.csv")
    run("abstain clean.model second.csv --error 0.4 -o careful.model")
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for header in edits(json.loads(members["header.json"])):
        with zipfile.ZipFile("edited", "w") as archive:
            for name, content in (members | {"header.json": json.dumps(header)}).items():
                archive.writestr(name, content)
        with contextlib.suppress(plausibly.InputError):
            load_model(Path("edited"), seed=0)
            for command in ["predict", "evaluate"]:
                assert main([command, "edited", table, "--seed", "0"]) in (0, 1), header


def test_a_malformed_command_line_has_status_2(run):
    assert "--output" in run("calibrate t.csv", status=2).err
    assert "calibrate" in run("calibrat", status=2).err


def test_check_agrees_with_the_table_that_it_prints(run):
    def save(name, missed):
        sites, rows = np.divmod(np.arange(2000), 100)
        errors = np.where(sites == 0, 100.0 * (rows < missed), 0) if missed else rows
        pl.DataFrame({"site": sites, "target": errors, "pred": 0.0}).write_csv(name)

    save("old.csv", 0), run("calibrate old.csv --target target --group site -o m")
    verdicts = set()
    for missed in range(22, 38, 2):
        save("new.csv", missed)
        marked = json.loads(run("evaluate m new.csv --json").out)["by_group"][0]["undercovered"]
        run("evaluate m new.csv --check", status=3 if marked else 0)
        verdicts.add(marked)
    assert verdicts == {False, True}
