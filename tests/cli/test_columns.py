"""Columns are found by name, and never guessed where two readings fit."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import plausibly

CLASSES = ["cat", "dog", "émeu"]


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
    table = renamed(animals, "old_{}").hstack(renamed(animals[CLASSES], "new_{}"))
    table.write_csv("t.csv")
    for command in ["calibrate t.csv -o m", "predict clean.model t.csv"]:
        assert "may be 'old_cat', 'old_dog', 'old_émeu', or 'new_cat'" in refusal(command)
    for choice in [
        "'new_*'",
        "new_cat..new_émeu",
        "new_cat,new_dog,new_émeu",
        "new_cat new_dog new_émeu",
    ]:
        assert found(run, table, f"--classes {choice}") == (CLASSES, [f"new_{c}" for c in CLASSES])
        assert "from 'new_cat'" in run(f"predict clean.model t.csv --classes {choice}").err
    assert "from 'new_cat'" in run("predict m t.csv").err


def test_logits_are_told_from_probabilities(run, animals):
    table = renamed(animals, "p_{}").hstack(renamed(animals[CLASSES] * 5, "z_{}"))
    assert found(run, table)[1][0] == "p_cat"
    assert found(run, table, "--logits")[1][0] == "z_cat"


@pytest.mark.parametrize(("value", "options"), [(0.0, ""), (0.25, "--logits")])
def test_a_column_that_may_be_a_class_needs_a_choice(run, refusal, animals, value, options):
    table = animals.with_columns(fox=value)
    table.write_csv("t.csv")
    assert "'fox', which may or may not be a class" in refusal(f"calibrate t.csv -o m {options}")
    assert found(run, table, f"{options} --classes cat..émeu")[0] == CLASSES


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
        (["No", "Yes"], "risk", "", ["No", "Yes"]),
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
    pl.DataFrame({"label": [0, 1] * 5, "z": [-2.5, 3.5] * 5}).write_csv("t.csv")
    assert "pass --logits" in refusal("calibrate t.csv -o m")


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
