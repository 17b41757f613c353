"""Plans, files, and merging in any order."""

import json
from dataclasses import replace
from datetime import date
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import plausibly
from plausibly import InputError
from plausibly.federated import Plan, Summary, merge, summarize, summarize_regression
from plausibly.scores import RAPS

SAVED = Path(__file__).parent / "saved"
PLAN = Plan.for_classes(["cat", "dog"], bins=4)
SUMMARIES = [
    Summary("north", 99, 1.0, PLAN, (52, 31, -2, 14)),
    Summary("Zürich", 40, 0.3, PLAN, (25, 2, 19, -3)),
    Summary("east", 7, None, PLAN, (4, 2, 1, 0)),
]
PROBS, LABELS = [[0.9, 0.1], [0.3, 0.7]], ["cat", "dog"]
EXACT = {"site": "a", "not_private": True}


def saved_bytes(calibration, folder):
    calibration.save(folder / "compared")
    return (folder / "compared").read_bytes()


def test_order_grouping_and_files_change_nothing(tmp_path):
    expected = saved_bytes(merge(SUMMARIES), tmp_path)
    for first, second, third in permutations(SUMMARIES):
        pair = merge([first, second], exchangeable=True)
        pair.save(tmp_path / "pair.plausibly")
        third.save(tmp_path / "third.json")
        for sources in [
            [first, second, third],
            iter([third, pair]),
            [plausibly.load(tmp_path / "pair.plausibly"), merge(third)],
            [str(tmp_path / "third.json"), tmp_path / "pair.plausibly"],
        ]:
            assert saved_bytes(merge(sources), tmp_path) == expected


@pytest.mark.parametrize(
    "plan",
    [
        Plan.for_classes([(1, "a"), date(2020, 1, 2), b"x", 'é"\n', 2.5], score=RAPS(penalty=0.1)),
        Plan.for_classes([False, True], binary=True, logits=True, bins=1024),
        Plan.for_classes(range(3), score="precomputed", score_range=(1e6, 1e6 + 1)),
        Plan.for_regression(1e-9, score="signed", scaled=True),
        Plan.for_regression(5, score="cqr", targets=["u", "v"], bins=5),
    ],
    ids=repr,
)
def test_round_trips(plan, tmp_path):
    summary = Summary("a", plan.bins, None, plan, [1] * plan.bins)
    summary.save(tmp_path / "summary.json")
    plan.save(tmp_path / "plan.json")
    assert Summary.load(tmp_path / "summary.json") == summary
    assert Plan.load(tmp_path / "plan.json") == Plan.load(tmp_path / "summary.json") == plan
    merge(summary).save(tmp_path / "merged")
    again = merge(plausibly.load(tmp_path / "merged"))
    assert saved_bytes(again, tmp_path) == (tmp_path / "merged").read_bytes()


def test_files_of_version_1_still_open():
    north = merge(SAVED / "classification-1.json").predict([[0.95, 0.05], [0.5, 0.5]])
    assert_allclose(north.p_values, [[1, 0.164681], [0.494681, 0.494681]], atol=1e-6)
    assert north.classes.tolist() == ["cat", "dog"]
    region = merge(SAVED / "regression-1.json").predict([10.0]).region(0.2)
    assert (region.lower, region.upper) == (6, 14)
    both = merge([SAVED / "merged-1.plausibly", SAVED / "classification-1.json"])
    assert [site["rows"] for site in both.provenance["federation"]["sites"]] == [40, 7, 99]


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.name)
def test_version_1_is_written_byte_for_byte(path, tmp_path):
    (Plan if path.name.startswith("default") else Summary).load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_text("utf-8") == path.read_text("utf-8")


def test_the_default_bins_never_change():
    """Sites on different releases must still merge."""
    assert Plan.load(SAVED / "default-classes-1.json") == Plan.for_classes(range(10))
    assert Plan.load(SAVED / "default-regression-1.json") == Plan.for_regression(100)


def test_a_plan_supplies_the_options_and_matches_columns_by_name(tmp_path):
    pl = pytest.importorskip("polars")
    plan = Plan.for_classes(LABELS, score="margin", logits=True, bins=8)
    plan.save(tmp_path / "plan.json")
    summary = summarize(2 * np.array(PROBS), LABELS, plan=tmp_path / "plan.json", **EXACT)
    frame = pl.DataFrame({"dog": [0.2, 1.4], "cat": [1.8, 0.6]})
    assert summary.plan == plan
    assert summarize(frame, LABELS, plan=plan, **EXACT) == summary


def test_what_departs_from_the_plan_is_refused():
    for options, message in [
        ({"score": "aps"}, "score = {'name': 'aps'"),
        ({"classes": ["dog", "cat"]}, r"classes\[0\] = 'dog', not 'cat'"),
        ({"logits": True}, "logits = True, not False"),
        ({"score_range": 1}, "Leave score_range out"),
    ]:
        outputs = np.log(PROBS) if "logits" in options else PROBS
        with pytest.raises(InputError, match=message):
            summarize(outputs, LABELS, plan=PLAN, **options, **EXACT)
    with pytest.raises(InputError, match="is for classification"):
        summarize_regression([1], [2], plan=PLAN, **EXACT)
    with pytest.raises(InputError, match="scaled = True"):
        summarize_regression([1], [2], scale=[1], plan=Plan.for_regression(1), **EXACT)
    with pytest.raises(InputError, match="several targets"):
        Plan.for_regression(1, score="signed", targets=2)


@pytest.mark.parametrize("bins", [3, 1025, 10.0, [1, 1, 2], [3, 2, 1], [1, 2, np.inf], [[1, 2, 3]]])
def test_bad_bins(bins):
    with pytest.raises(InputError, match="bins"):
        Plan.for_classes(LABELS, bins=bins)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (Plan.for_classes(["cat", "eel"], bins=4), r"classes\[1\] = 'eel', not 'dog'"),
        (Plan.for_classes(LABELS, bins=5), "number of bins = 5, not 4"),
        (Plan.for_classes(LABELS, bins=[-0.864, -0.5, -0.073]), r"edges\[1\] = -0.5"),
        (Plan.for_classes(LABELS, bins=4, binary=True), "binary = True"),
        (Plan.for_regression(1), "kind = 'regression'"),
    ],
)
def test_mismatched_plans_name_both_files(plan, message, tmp_path):
    SUMMARIES[0].save(tmp_path / "north.json")
    Summary("south", plan.bins, 1.0, plan, [1] * plan.bins).save(tmp_path / "south.json")
    with pytest.raises(InputError, match=rf"south\.json.*north\.json.*{message}"):
        merge([tmp_path / "north.json", tmp_path / "south.json"])


def test_a_site_counts_once():
    north = SUMMARIES[0]
    for again in [north, replace(north, site=" North"), merge(SUMMARIES)]:
        with pytest.raises(InputError, match=r"summaries\[1\].*already in summaries\[0\]"):
            merge([north, again])


def test_what_is_no_summary_is_refused(tmp_path):
    plausibly.calibrate(PROBS, [0, 1]).save(tmp_path / "local.plausibly")
    PLAN.save(tmp_path / "plan.json")
    damaged = merge(SUMMARIES)
    damaged.provenance["federation"]["counts"].pop()
    for sources, message in [
        ([], "nothing to merge"),
        ([3], "neither a summary"),
        ([tmp_path / "local.plausibly"], r"local\.plausibly.*neither a summary"),
        ([tmp_path / "plan.json"], r"plan\.json.*not a plausibly summary"),
        ([damaged], "3 counts for 4 bins"),
    ]:
        with pytest.raises(InputError, match=message):
            merge(sources)


TEXT = SUMMARIES[0].to_json()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        (TEXT[:-20], "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("PK\x03\x04", "damaged"),
        (TEXT + " " * 2**22, "over 4,194,304 bytes"),
        (TEXT.replace('"rows": 99', '"rows": 99, "rows": 98'), "'rows' repeats"),
        (TEXT.replace('"rows": 99', '"rows": 99, "ids": [1]'), "unknown field `ids`"),
        (TEXT.replace('"version": 1', '"version": 2'), "Upgrade"),
        (TEXT.replace('"rows": 99', '"rows": 9900'), "too far from a histogram"),
        (TEXT.replace("-2,", "-2.5,"), r"`int`.*counts\[2\]"),
        (TEXT.replace("31, -2", "3100, -3071"), "too far from a histogram"),
        (TEXT.replace('"private": true', '"private": false'), "private"),
        (TEXT.replace('"epsilon": 1.0', '"epsilon": NaN'), "epsilon=nan"),
        (TEXT.replace("-0.414", "NaN"), "finite"),
        (TEXT.replace("-0.414", "1" * 400), r"plan\.edges\[1\]"),
        (TEXT.replace('"logits": false', '"logits": "false"'), r"`bool`.*plan\.logits"),
    ],
    ids=range(16),
)
def test_malformed_files_are_named(text, message, tmp_path):
    (tmp_path / "bad.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"bad\.json.*{message}"):
        merge([SUMMARIES[1], tmp_path / "bad.json"])


@pytest.mark.parametrize("name", ["classification-1.json", "regression-1.json"])
@pytest.mark.parametrize("junk", [None, "x y\n", -1.5, [], [[]], {}, {"$date": 1}, ...], ids=repr)
def test_junk_in_any_field_is_refused(name, junk):
    text = (SAVED / name).read_text(encoding="utf-8")
    fields = json.loads(text)
    for inner, key in [*((False, k) for k in fields), *((True, k) for k in fields["plan"])]:
        changed = json.loads(text)
        place = changed["plan"] if inner else changed
        if junk is ...:
            del place[key]
        else:
            place[key] = junk
        if changed != fields:
            with pytest.raises(InputError):
                Summary.from_json(json.dumps(changed))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_summary_survives_an_editor(encoding, tmp_path):
    fields = json.loads(SUMMARIES[1].to_json())
    text = json.dumps(fields, indent="\t", sort_keys=True, ensure_ascii=False)
    (tmp_path / "edited.json").write_text(text, encoding=encoding, newline="\r\n")
    assert Summary.load(tmp_path / "edited.json") == SUMMARIES[1]


def test_a_plan_does_not_guess_which_named_column_is_which_class():
    probs = pd.DataFrame({"p_dog": [0.9], "p_cat": [0.1]})
    with pytest.raises(InputError, match="no column for 'cat', 'dog'"):
        summarize(probs, ["dog"], site="a", not_private=True, plan=PLAN)


def test_targets_follow_a_plan_in_any_order(rng):
    y = pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"])
    terms = {"site": "a", "not_private": True, "plan": Plan.for_regression(9, targets=["a", "b"])}
    expected = summarize_regression(y / 2, y, **terms)
    assert summarize_regression(y[["b", "a"]] / 2, y, **terms) == expected
    assert summarize_regression(y.to_numpy() / 2, y.to_numpy(), **terms) == expected
    other = y.rename(columns={"b": "c"})
    with pytest.raises(InputError, match="do not follow the plan"):
        summarize_regression(other / 2, other, **terms)
