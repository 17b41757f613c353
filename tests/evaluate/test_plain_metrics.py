import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from plausibly import InputError
from plausibly._arrays.libraries import to_numpy
from plausibly.evaluate import interval_coverage, interval_score, set_coverage


def test_tables_match_a_group_by(rng, asarray):
    sets, labels = rng.random((400, 6)) < 0.6, rng.choice([0, 1, 3, 5], 400)
    groups = rng.choice(["north", "south"], 400)
    frame = pd.DataFrame({"hit": sets[np.arange(400), labels], "size": sets.sum(axis=1)})
    summary = set_coverage(asarray(sets), asarray(labels), 0.1, groups=groups)
    assert (summary.rows, summary.coverage) == (400, frame["hit"].mean())
    assert (summary.mean_size, summary.median_size) == (
        frame["size"].mean(),
        frame["size"].median(),
    )
    tables = [summary.by_class, summary.by_group, summary.by_size]
    for table, keys in zip(tables, [labels, groups, sets.sum(axis=1)], strict=True):
        expected = frame.groupby(keys).mean()
        assert list(table.names) == list(expected.index)
        np.testing.assert_array_equal(table.rows, frame.groupby(keys).size())
        np.testing.assert_allclose(table.coverage, expected["hit"])
        np.testing.assert_allclose(table.mean_size, expected["size"])
    assert not summary.held
    assert "NOT held" in repr(summary)


@pytest.mark.parametrize("classes", [255, 256, 70_000])
def test_large_sets_are_counted_in_full(classes):
    sets = np.ones((classes, 2), bool).T
    sets[1, 1:] = False
    summary = set_coverage(sets, [1, 1], 0.1)
    assert (summary.by_size.names, summary.median_size) == ((1, classes), (classes + 1) / 2)
    assert summary.coverage == 0.5


def test_labels_are_matched_by_name():
    sets = pd.DataFrame({"dog": [True, False, True], "cat": [False, True, False]})
    labels = pd.Series(["dog", "cat", "cat"], index=[7, 3, 9])
    table = set_coverage(sets, labels, 0.1).by_class
    assert dict(zip(table.names, table.coverage, strict=True)) == {"dog": 1, "cat": 0.5}
    with pytest.raises(InputError, match="Row 1 of labels is 'cow'"):
        set_coverage(sets, ["dog", "cow", "cat"], 0.1)


def test_many_classes_raise_no_false_alarms_and_hide_no_true_one(rng):
    labels = np.repeat(np.arange(100), 60)

    def flagged(chances):
        sets = np.broadcast_to((rng.random(6000) < chances[labels])[:, None], (6000, 100))
        return set_coverage(sets, labels, 0.1, confidence=0.9).by_class.undercovered

    assert np.mean([bool(flagged(np.full(100, 0.9))) for _ in range(300)]) <= 0.05
    assert flagged(np.where(np.arange(100) == 7, 0.5, 0.95)) == [7]


def test_interval_score_is_twice_the_pinball_losses_over_alpha(rng, asarray):
    lower, targets = rng.normal(size=(2, 50))
    upper = lower + rng.random(50)

    def pinball(quantile, level):
        return np.maximum(level * (targets - quantile), (level - 1) * (targets - quantile))

    scores = interval_score(asarray(lower), asarray(upper), targets, 0.2)
    assert type(scores) is type(asarray(lower))
    expected = (pinball(lower, 0.1) + pinball(upper, 0.9)) * 10
    np.testing.assert_allclose(to_numpy(scores), expected, rtol=1e-4)


def test_infinite_bounds_are_accepted_and_give_strict_json():
    days = [date(2020, 1, day) for day in (1, 1, 2, 2)]
    summary = interval_coverage(
        [-np.inf, 0, 0, 0], [np.inf, 1, 1, 2], [9, 1, 2, 0], 0.1, groups=days
    )
    assert (summary.coverage, summary.unbounded, summary.median_size) == (0.75, 0.25, 1.5)
    assert summary.mean_size == summary.interval_score == np.inf
    assert summary.by_size.names == ("1", "2", "unbounded")
    data = json.loads(json.dumps(summary.to_dict(), allow_nan=False))
    assert data["mean_size"] is None
    assert [(line["name"], line["mean_size"]) for line in data["by_group"]] == [
        ("2020-01-01", None),
        ("2020-01-02", 1.5),
    ]
    assert interval_coverage([-np.inf], [np.inf], [0], 0.1).by_size.names == ("unbounded",)


def test_widths_fall_into_quarters_and_equal_ones_stay_together(rng):
    centers = rng.normal(size=400).astype(np.float32) * 100
    assert len(interval_coverage(centers - 0.7, centers + 0.7, centers, 0.1).by_size) == 1
    table = interval_coverage(np.zeros(400), 1 + rng.permutation(400), np.ones(400), 0.1).by_size
    assert table.names == ("1 to 100", "101 to 200", "201 to 300", "301 to 400")
    assert table.rows.tolist() == [100] * 4


@pytest.mark.parametrize(
    ("lower", "upper", "targets", "message"),
    [
        ([0, np.nan], [1, 1], [0, 0], "Row 1 of lower"),
        ([0, 2], [1, 1], [0, 0], "Row 1 of upper"),
        ([0, 0], [1, 1], [0, np.inf], "Row 1 of targets"),
        ([0, 0], [1, 1], [0], "targets has shape"),
        ([], [], [], "no rows"),
    ],
)
def test_bad_intervals_are_refused(lower, upper, targets, message):
    with pytest.raises(InputError, match=message):
        interval_coverage(lower, upper, targets, 0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sets": [[0.7, 0.3]]}, "Row 0 of sets"),
        ({"sets": [True, False]}, "sets has shape"),
        ({"labels": [0, 1]}, "labels has shape"),
        ({"classes": [0, 0]}, "distinct"),
        ({"groups": ["a", "b"]}, "groups has shape"),
        ({"alpha": 90}, "alpha"),
    ],
)
def test_bad_sets_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        set_coverage(**{"sets": [[True, False]], "labels": [0], "alpha": 0.1} | options)


def test_frames_are_matched_by_name():
    sets = pd.DataFrame({"a": [True] * 3, "b": [False] * 3})
    assert set_coverage(sets, ["a"] * 3, 0.1, classes=["b", "a"]).coverage == 1
    assert set_coverage(sets, ["x"] * 3, 0.1, classes=["x", "y"]).coverage == 1
    assert set_coverage(sets.set_axis(["column_0", "column_1"], axis=1), [0] * 3, 0.1).coverage == 1
    with pytest.raises(InputError, match="no column for 'c'"):
        set_coverage(sets, ["a"] * 3, 0.1, classes=["c", "a"])
    y = pd.DataFrame({"a": [0.0, 1.0], "b": [100.0, 200.0]})
    swapped = y[["b", "a"]]
    assert interval_coverage(y - 1, swapped + 1, swapped, 0.1).coverage == 1
    assert (interval_score(y - 1, swapped + 1, swapped, 0.1) == 2).all()
