"""Columns are found by name, and never guessed where two readings fit."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import plausibly

CLASSES = ["cat", "dog", "émeu"]
LIST = pl.List(pl.Float64)


def found(run, table, options=""):
    """Return the classes, and the columns that they were taken from."""
    table.write_csv("t.csv")
    run(f"calibrate t.csv -o m {options}")
    calibration = plausibly.load("m")
    return calibration.classes.tolist(), calibration.provenance["columns"]["outputs"]


def renamed(table, pattern):
    return table.rename({name: pattern.format(name) for name in CLASSES})


@pytest.mark.parametrize("pattern", ["{}", "proba_{}", "P({})", "{} probability", "score.{}.v2"])
def test_classes_are_found_among_other_numbers(run, animals, rng, pattern):
    table = renamed(animals, pattern).with_columns(age=np.arange(40), ratio=rng.random(40))
    assert found(run, table.with_row_index("")) == (CLASSES, list(map(pattern.format, CLASSES)))
    assert run("predict clean.model t.csv").table.columns[:5] == ["", "id", "label", "age", "ratio"]


def test_the_command_says_what_it_took(run, animals):
    assert "3 classes from 'cat', 'dog', 'émeu'" in run("calibrate clean.csv -o m").err


@pytest.mark.parametrize("pattern", ["{}", "p_{}"])
def test_a_class_without_a_label_keeps_its_column(run, animals, pattern):
    table = renamed(animals.filter(pl.col("label") != "dog"), pattern).with_columns(p_rate=0.01)
    assert found(run, table)[0] == CLASSES


def test_numbered_classes_are_told_from_numbered_features(run, animals, rng):
    numbers = dict(zip(CLASSES, ["0", "1", "2"], strict=True))
    table = animals.rename({name: f"p{number}" for name, number in numbers.items()}).with_columns(
        pl.col("label").replace(numbers) + ".0", **{f"x{at}": rng.random(40) for at in range(12)}
    )
    assert found(run, table) == ([0, 1, 2], ["p0", "p1", "p2"])


def test_classes_that_differ_only_in_case_stay_apart(run, animals):
    letters = dict(zip(CLASSES, "aAb", strict=True))
    table = animals.rename(letters).with_columns(pl.col("label").replace(letters))
    assert found(run, table)[0] == ["a", "A", "b"]


def test_two_models_in_one_table_need_a_choice(run, refusal, animals):
    table = renamed(animals, "old_p_{}").hstack(renamed(animals[CLASSES], "new_p_{}"))
    table.write_csv("t.csv")
    for command in ["calibrate t.csv -o m", "predict clean.model t.csv"]:
        assert "may be 'old_p_cat', 'old_p_dog', 'old_p_émeu', or 'new_p_cat'" in refusal(command)
    new = [f"new_p_{name}" for name in CLASSES]
    for choice in ["'new_p_*'", "new_p_cat..new_p_émeu", ",".join(new), " ".join(new)]:
        assert found(run, table, f"--classes {choice}") == (CLASSES, new)
        assert "from 'new_p_cat'" in run(f"predict clean.model t.csv --classes {choice}").err
    assert "from 'new_p_cat'" in run("predict m t.csv").err


def test_a_pattern_that_does_not_speak_of_outputs_needs_the_option(run, refusal, animals):
    table = renamed(animals, "days_{}")
    table.write_csv("t.csv")
    for command in ["calibrate t.csv -o m", "predict clean.model t.csv"]:
        assert "pass --classes 'days_*'" in refusal(command)
    assert found(run, table, "--classes 'days_*'")[0] == CLASSES


def test_logits_are_told_from_probabilities(run, animals):
    table = renamed(animals, "p_{}").hstack(renamed(animals[CLASSES] * 5, "logit_{}"))
    assert found(run, table)[1][0] == "p_cat"
    assert found(run, table, "--logits")[1][0] == "logit_cat"


@pytest.mark.parametrize(("value", "options"), [(0.0, ""), (0.25, "--logits")])
def test_a_column_that_may_be_a_class_needs_a_choice(run, refusal, animals, value, options):
    table = animals.with_columns(pl.col(CLASSES) * (2 if "--logits" in options else 1), fox=value)
    table.write_csv("t.csv")
    assert "'fox', which may or may not be a class" in refusal(f"calibrate t.csv -o m {options}")
    assert found(run, table, f"{options} --classes cat..émeu")[0] == CLASSES


def test_among_counts_any_column_of_numbers_may_be_a_class(refusal):
    Path("t.csv").write_text("label,cat,dog,rare\ncat,3,2,1\ndog,1,2,3\n")
    assert "'rare', which may or may not be" in refusal("calibrate t.csv --normalize -o m")


def test_labels_that_are_positions_need_pairs(run, refusal, animals):
    table = animals.with_columns(pl.col("label").replace(CLASSES, ["1", "2", "3"]))
    table.write_csv("t.csv")
    assert "(0=cat,1=dog)" in refusal("calibrate t.csv -o m")
    assert found(run, table, "--classes 1=cat,2=dog,3=émeu") == ([1, 2, 3], CLASSES)


@pytest.mark.parametrize("name", ["label", "dog"])
def test_a_needed_column_must_stand_once(refusal, animals, name):
    animals.with_columns(copy=pl.col(name)).write_csv("t.csv")
    Path("t.csv").write_bytes(Path("t.csv").read_bytes().replace(b"copy", name.encode()))
    for command in ["calibrate t.csv -o m", "evaluate clean.model t.csv"]:
        assert repr(name) in refusal(command)


def test_a_missing_class_is_named(refusal, animals):
    animals.drop("dog").write_csv("t.csv")
    assert "no column for the class 'dog'" in refusal("predict clean.model t.csv")


@pytest.mark.parametrize(
    ("labels", "column", "options", "classes"),
    [
        (["0", "1"], "score", "", [0, 1]),
        (["No", "Yes"], "y_prob", "", ["No", "Yes"]),
        (["No", "Yes"], "risk", "--probability risk", ["No", "Yes"]),
        (["0", "1"], "y_pred", "", [0, 1]),
        (["1", "0"], "p_0", "", [1, 0]),
        (["ham", "spam"], "proba_spam", "", ["ham", "spam"]),
        (["ham", "spam"], "score", "--classes spam=score", ["ham", "spam"]),
        (["ham", "spam"], "score", "--probability score --classes ham,spam", ["ham", "spam"]),
    ],
)
def test_one_column_is_a_binary_model(run, rng, labels, column, options, classes):
    chance = rng.random(40)
    truth = (rng.random(40) < chance).astype(int)
    table = pl.DataFrame({"age": range(40), "label": np.take(labels, truth), column: chance})
    assert found(run, table, options) == (classes, [column])
    written = run("predict m t.csv").table[[f"p_value_{name}" for name in classes]]
    assert np.array_equal(written, plausibly.calibrate(chance, truth).predict(chance).p_values)


def test_a_binary_column_is_not_guessed(refusal, rng):
    table = pl.DataFrame({"label": ["ham", "spam"] * 5, "score": rng.random(10)})
    table.write_csv("t.csv")
    assert "--classes OTHER,ITS_CLASS" in refusal("calibrate t.csv -o m")
    pl.DataFrame({"label": [0, 1] * 5, "x1": rng.random(10), "b": rng.random(10)}).write_csv(
        "t.csv"
    )
    assert "--probability" in refusal("calibrate t.csv -o m")


def test_confidence_in_the_predicted_class_is_not_taken_for_a_probability(run, refusal, rng):
    table = pl.DataFrame({"label": [0, 1] * 5, "score": rng.uniform(0.5, 1, 10)})
    table.write_csv("t.csv")
    assert "'score' of t.csv is never below 0.5" in refusal("calibrate t.csv -o m")
    assert found(run, table, "--probability score") == ([0, 1], ["score"])
    assert found(run, table.rename({"score": "p_1"})) == ([0, 1], ["p_1"])


def test_a_column_of_logits_is_told_its_option(refusal):
    pl.DataFrame({"label": [0, 1] * 5, "logit": [-2.5, 3.5] * 5}).write_csv("t.csv")
    assert "pass --logits" in refusal("calibrate t.csv -o m")


@pytest.fixture
def patients(run, rng):
    chance = rng.random(60)
    label = (rng.random(60) < chance).astype(int)
    return pl.DataFrame(
        {"id": range(60), "stage_1": rng.random(60), "prob": chance, "label": label}
    )


def test_a_feature_named_after_a_class_is_not_its_probability(run, refusal, patients):
    plausibly.calibrate(patients["prob"], patients["label"]).save("python")
    assert found(run, patients) == ([0, 1], ["prob"])
    run("summarize t.csv --site a --not-private -o a.json")
    run("merge a.json -o merged")
    for model in ["python", "merged"]:
        expected = plausibly.load(model).predict(patients["prob"]).p_values
        assert np.array_equal(run(f"predict {model} t.csv").table[:, -2:], expected)
    for name in ["risk", "prediction", "p_0", "prob_negative"]:
        patients.rename({"prob": name}).write_csv("t.csv")
        assert "--probability" in refusal("predict python t.csv")
    assert "--classes" in refusal("predict python t.csv --probability prob_negative")
    patients.with_columns(p_0=1 - pl.col("prob")).rename({"prob": "p_1"}).write_csv("t.csv")
    assert "from 'p_1'" in run("predict python t.csv").err
    assert "is taken for the class '0'" in refusal("predict python t.csv --probability p_0")


def test_numbered_features_are_no_logits(run, refusal, patients, rng):
    x0, x1, logit = rng.normal(size=(3, 60))
    table = pl.DataFrame({"x0": x0, "x1": x1, "logit": logit, "label": patients["label"]})
    assert found(run, table, "--logits") == ([0, 1], ["logit"])
    assert found(run, table, "--logits --classes 0,1") == ([0, 1], ["logit"])
    table.rename({"x0": "0", "x1": "1"}).write_csv("t.csv")
    assert "may be '0', '1', or 'logit'" in refusal("calibrate t.csv --logits -o n")
    table.drop("x0", "x1").rename({"logit": "logit_a"}).with_columns(label=pl.lit("a")).write_csv(
        "t.csv"
    )
    assert "only one class" in refusal("calibrate t.csv --logits -o n")


@pytest.mark.parametrize("name", ["prob_negative", "p_False", "p_no", "prob_not_1"])
def test_the_negative_class_is_not_taken_for_the_positive(run, refusal, patients, name):
    table = patients.with_columns((1 - pl.col("prob")).alias(name)).drop("prob")
    table.write_csv("t.csv")
    assert "--probability" in refusal("calibrate t.csv -o m")
    assert "--classes OTHER,ITS_CLASS" in refusal(f"calibrate t.csv -o m --probability {name}")
    assert found(run, table, f"--probability {name} --classes 1,0") == ([1, 0], [name])


def test_predicted_labels_are_no_probabilities(run, refusal, patients):
    table = patients.with_columns(y_pred=pl.col("prob").round())
    assert found(run, table) == ([0, 1], ["prob"])
    table.with_columns(score=pl.col("stage_1")).write_csv("t.csv")
    assert "may be 'prob', or 'score'" in refusal("calibrate t.csv -o n")


def test_the_names_of_tidymodels_and_h2o(run, animals, houses):
    for guess, pattern in [(".pred_class", ".pred_{}"), ("predict", "{}")]:
        table = renamed(animals, pattern).with_columns(pl.col("label").alias(guess))
        assert found(run, table) == (CLASSES, list(map(pattern.format, CLASSES)))
    ends = {".pred_lower": pl.col("prediction") - 1, ".pred_upper": pl.col("prediction") + 1}
    for name in [".pred", "predict"]:
        houses.with_columns(**ends).rename({"prediction": name}).write_csv("t.csv")
        command = "calibrate t.csv --target price -o m"
        assert f"predictions from '{name}';" in run(command).err
        assert "from '.pred_lower', '.pred_upper';" in run(f"{command} --score quantile").err


@pytest.mark.parametrize("write", ["write_parquet", "write_ipc", "write_ndjson"])
def test_a_list_column_holds_every_class(run, refusal, animals, small_batches, write):
    def save(order, kind=LIST, table=animals):
        lists = table.select("id", "label", probs=pl.concat_list(order).cast(kind))
        getattr(lists, write)("t")

    expected = run("predict clean.model clean.csv").out
    save(CLASSES[::-1], pl.Array(pl.Float64, 3))
    for command in ["calibrate t -o m", "predict clean.model t"]:
        assert "which class comes first" in refusal(command)
    assert run("predict clean.model t --classes émeu,dog,cat").out == expected
    assert "Row 1 of t, column 'probs': the list has 3" in refusal("calibrate t -o m --classes a,b")
    save(CLASSES)
    run("calibrate t -o m --probability probs --classes cat,dog,émeu")
    assert run("predict m t").out == run("predict m clean.csv").out == expected
    save(CLASSES, table=animals.with_columns(pl.col("label").replace(CLASSES, ["0", "1", "2"])))
    run("calibrate t -o m")
    assert np.array_equal(run("predict m t").table[:, -3:], pl.read_csv(expected.encode())[:, -3:])


def test_a_name_in_a_message_stands_as_typed(run, animals):
    animals.with_columns(group=pl.lit("a")).write_csv("t.csv")
    run("calibrate t.csv --group group -o m")
    animals.with_columns(group=pl.lit("site=south")).write_csv("t.csv")
    assert "group 'site=south'" in run("predict m t.csv").err


def test_leading_zeros_do_not_hide_a_class(run, animals):
    def numbered(columns, labels):
        table = animals.rename(dict(zip(CLASSES, columns, strict=True)))
        return found(run, table.with_columns(pl.col("label").replace(CLASSES, labels)))

    padded = ["p00", "p01", "p10"]
    assert numbered(padded, ["0", "1", "10"]) == ([0, 1, 10], padded)
    apart = ["1", "01", "001"]
    assert numbered(apart, apart) == (apart, apart)


def test_predictions_are_found_by_their_usual_names(run, refusal, houses):
    houses.rename({"prediction": "Predicted Price"}).write_csv("t.csv")
    assert "predictions from 'Predicted Price'" in run("calibrate t.csv --target price -o m").err
    assert "--prediction" in refusal("predict houses.model t.csv")
    houses.with_columns(y_hat=1).write_csv("t.csv")
    assert "any of 'prediction', 'y_hat'" in refusal("calibrate t.csv --target price -o m")


def test_spellings_of_a_group_are_one_group(run, animals):
    animals.with_columns(site=pl.Series(["North", "North", "north ", "South"] * 10)).write_csv(
        "t.csv"
    )
    assert "Counting 'north' as 'North'" in run("calibrate t.csv --group site -o m").err
    assert plausibly.load("m").group_names == ("North", "South")
    animals.with_columns(SITE=pl.Series(["SOUTH", "east"] * 20)).write_csv("t.csv")
    result = run("predict m t.csv")
    assert "no row of group 'east'" in result.err
    assert result.table["set_size"][1::2].min() == 3 > result.table["set_size"].min()
