import warnings
from itertools import product
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pytest

import plausibly
from plausibly import InputError, PlausiblyWarning, calibrate_review, calibrate_threshold
from plausibly.evaluate import threshold_rates
from plausibly.risk import flagged_share, hypotheses


def binomial(errors, rows, alpha):
    return sum(comb(rows, k) * alpha**k * (1 - alpha) ** (rows - k) for k in range(errors + 1))


@pytest.fixture
def cases(rng):
    probs = rng.beta(0.5, 0.5, 600)
    return probs, rng.random(600) < probs


@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize(("alpha", "delta"), [(0.1, 0.1), (0.05, 0.01), (0.4, 0.3)])
def test_thresholds_are_those_of_brute_force(cases, decimals, alpha, delta):
    probs, labels = cases[0].round(decimals), cases[1]
    points = np.unique([*probs, *np.nextafter(probs, 2)])

    def passing(errors, rows):
        most = max(k for k in range(rows // 2) if binomial(k, rows, alpha) <= delta)
        return points[errors <= most]

    kept = passing((probs[labels] < points[:, None]).sum(axis=1), int(labels.sum()))
    assert calibrate_threshold(probs, labels, recall=1 - alpha, delta=delta).threshold == kept.max()
    kept = passing((probs[~labels] >= points[:, None]).sum(axis=1), int((~labels).sum()))
    rule = calibrate_threshold(probs, labels, false_positive_rate=alpha, delta=delta)
    assert rule.threshold == kept.min()


@pytest.mark.parametrize("rows", [22, 50, 173])
def test_the_chance_of_failing_is_just_under_delta(rows):
    # For uniform scores the k-th smallest misses over a tenth if fewer than k lie below a tenth.
    rule = calibrate_threshold(np.arange(rows) / rows, np.ones(rows), recall=0.9, delta=0.1)
    below = round(rule.threshold * rows)
    assert binomial(below, rows, 0.1) <= 0.1 < binomial(below + 1, rows, 0.1)


def test_on_average_the_promise_is_exact():
    probs, wrong = np.arange(40) / 40, {"recall": 0, "false_positive_rate": 0}
    for row in range(40):
        rest = np.delete(probs, row)
        rule = calibrate_threshold(rest, np.ones(39), recall=0.9, delta=None)
        wrong["recall"] += int(not rule.predict([probs[row]])[0])
        rule = calibrate_threshold(rest, np.zeros(39), false_positive_rate=0.1, delta=None)
        wrong["false_positive_rate"] += int(rule.predict([probs[row]])[0])
    assert wrong == {"recall": 4, "false_positive_rate": 4}


def test_precision_is_that_of_testing_every_rank(cases):
    probs, labels = cases
    errors = np.append(0, np.cumsum(~labels[np.argsort(-probs)]))
    shares, level, best = flagged_share.delta_by_rank(600, 0.15, 0.1), 0.0, 0
    assert shares.sum() == pytest.approx(0.1)
    for rank, share in enumerate(shares):
        level += share
        if level and binomial(errors[rank], rank, 0.15) <= level:
            best = best if share else rank
        else:
            level = 0.0
    rule = calibrate_threshold(probs, labels, precision=0.85, delta=0.1)
    assert rule.predict(probs).sum() == best > 100


def test_a_false_precision_passes_less_often_than_delta():
    # Every threshold has the precision 1/2, so to flag anything is to fail. Sum over all labels.
    outcomes = np.array(list(product([0, 1], repeat=12)))
    ranked = np.arange(12.0)[::-1]
    flagged = [
        flagged_share.rows_to_flag(ranked, np.append(0, e.cumsum()), 0.5, 0.3) for e in outcomes
    ]
    assert 0.05 < np.mean(np.array(flagged) > 0) <= 0.3


def test_precision_holds_where_it_falls_and_rises_again(rng):
    values, chances = np.array([0.9, 0.7, 0.5, 0.3]), np.array([0.79, 0.95, 0.64, 0.8])
    true = np.cumsum(chances) / np.arange(1, 5)
    flagged = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(300):
            kinds = np.sort(rng.integers(4, size=300))
            labels = rng.random(300) < chances[kinds]
            order = np.argsort(~labels, kind="stable")  # The worst order for ties.
            rule = calibrate_threshold(
                values[kinds][order], labels[order], precision=0.8, delta=0.2
            )
            flagged.append(rule.predict(values).sum())
    assert np.mean([count > 0 and true[count - 1] < 0.8 for count in flagged]) <= 0.2
    assert flagged.count(2) > 30


def test_a_promise_that_cannot_be_kept_says_what_it_takes(rng):
    probs = np.linspace(0.1, 0.9, 21)
    with pytest.warns(PlausiblyWarning, match="at least 22 positive .* there are 21, so every"):
        assert calibrate_threshold(probs, np.ones(21), recall=0.9, delta=0.1).predict([0.0])[0]
    with pytest.warns(PlausiblyWarning, match="at least 22 negative .* so no row"):
        rule = calibrate_threshold(probs, np.zeros(21), false_positive_rate=0.1, delta=0.1)
    assert not rule.predict([1.0])[0]
    with pytest.warns(PlausiblyWarning, match="No threshold reaches it"):
        calibrate_threshold(probs, probs < 0.5, precision=0.9)
    with pytest.warns(PlausiblyWarning, match="would take about") as caught:
        calibrate_threshold(probs, probs > 0.5, precision=0.9)
    more = np.linspace(0.1, 0.9, int(str(caught[0].message).split()[-2]))
    assert calibrate_threshold(more, more > 0.5, precision=0.9).predict([0.6])[0]


def test_the_fallback_procedure_carries_a_level_only_past_a_pass():
    p_values = np.array([0.0, 0.02, 0.01, 0.05, 0.01, 0.03, 0.02])
    shares = np.array([0, 0.02, 0, 0.03, 0, 0.0, 0.01])
    assert hypotheses.fallback(p_values, shares).tolist() == [0, 1, 1, 1, 1, 1, 1]
    p_values[4] = 0.06
    assert hypotheses.fallback(p_values, shares).tolist() == [0, 1, 1, 1, 0, 0, 0]


def test_every_form_of_outputs_gives_the_same_rule(cases):
    probs, labels = cases
    expected = calibrate_threshold(probs, labels, recall=0.9).predict(probs)
    names, logits = np.where(labels, "fraud", "fine"), np.log(probs / (1 - probs))
    three = np.stack([probs, (1 - probs) / 2, (1 - probs) / 2], axis=1)
    for outputs, truth, options in [
        (np.stack([1 - probs, probs], axis=1), labels.astype(int), {}),
        (probs[:, None], names, {"positive": "fraud"}),
        (probs, 2 * labels - 1, {"positive": 1}),
        (pl.Series(probs), names, {"classes": ["fine", "fraud"]}),
        (pl.DataFrame({"fraud": probs, "fine": 1 - probs}), names, {"positive": "fraud"}),
        (logits, labels, {"logits": True}),
        (three, np.where(labels, 0, 2), {"positive": 0}),
        (np.log(three) + 40, np.where(labels, 0, 1), {"positive": 0, "logits": True}),
    ]:
        rule = calibrate_threshold(outputs, truth, recall=0.9, **options)
        assert (rule.predict(outputs) == expected).all()


def test_results_go_back_where_the_rows_came_from(cases, asarray):
    probs, labels = cases[0].astype(np.float32), cases[1]
    rule = calibrate_threshold(asarray(probs), asarray(labels), false_positive_rate=0.1)
    flags = rule.predict(asarray(probs))
    assert type(flags) is type(asarray(probs))
    assert flags.tolist() == (probs >= rule.threshold).tolist()
    assert rule.predict(pd.Series([0.0, 1.0], index=[7, 3])).to_dict() == {7: False, 3: True}


@pytest.mark.parametrize(("first", "second"), list(product(["f2", "f4", "f8"], repeat=2)))
@pytest.mark.parametrize("value", [0.1, 0.7])
def test_rounding_never_goes_against_the_promise(first, second, value):
    probs, new = np.full(50, value, first), np.array([value - 0.01, value, value + 0.01], second)
    assert calibrate_threshold(probs, np.ones(50), recall=0.9).predict(new).tolist() == [0, 1, 1]
    rule = calibrate_threshold(probs, np.zeros(50), false_positive_rate=0.1)
    assert rule.predict(new).tolist() == [0, 0, 1]
    assert not (probs >= rule.threshold).any()


def test_unlabelled_rows_are_left_out(cases):
    probs, labels = np.append([np.nan] * 5, cases[0]), np.append([-100] * 5, cases[1])
    expected = calibrate_threshold(*cases, recall=0.9).threshold
    assert calibrate_threshold(probs, labels, recall=0.9, ignore=-100).threshold == expected
    assert (
        calibrate_threshold(probs, np.ma.masked_less(labels, 0), recall=0.9).threshold == expected
    )
    probs[9] = 7
    with pytest.raises(InputError, match="Row 9 of probs"):
        calibrate_threshold(probs, labels, recall=0.9, ignore=-100)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass one of recall= or precision="),
        ({"recall": 0.9, "precision": 0.9}, "calibrate_review"),
        ({"recall": 90}, "recall=90 is not between"),
        ({"precision": 0.9, "delta": None}, "only with high probability"),
        ({"recall": 0.9, "positive": "fraud"}, "not among the classes"),
        ({"recall": 0.9, "positive": 0, "classes": [0, 1]}, "not among the classes"),
    ],
)
def test_bad_options_are_refused(cases, options, message):
    with pytest.raises(InputError, match=message):
        calibrate_threshold(*cases, **options)


def test_pixels_are_not_taken_for_independent_rows(cases):
    probs, labels = np.stack([1 - cases[0], cases[0]], axis=1), cases[1]
    with pytest.raises(InputError, match="Use calibrate_risk"):
        calibrate_threshold(probs.reshape(6, 100, 2), labels.reshape(6, 100), recall=0.9)


def test_a_queue_keeps_each_promise_at_half_of_delta(cases):
    probs, labels = cases
    queue = calibrate_review(probs, labels, recall=0.95, precision=0.85, delta=0.1)
    low = calibrate_threshold(probs, labels, recall=0.95, delta=0.05).threshold
    high = calibrate_threshold(probs, labels, precision=0.85, delta=0.05).threshold
    assert queue.thresholds == (low, high)
    expected = np.where(probs >= high, "flag", np.where(probs >= low, "review", "pass"))
    action = queue.predict(pd.Series(probs, index=np.arange(600)[::-1])).action
    assert (action.to_numpy() == expected).all()
    assert action.index[0] == 599
    rates = threshold_rates(queue, probs, labels)
    assert rates.reviewed == np.mean(expected == "review") > 0
    assert rates.recall == np.mean(expected[labels] != "pass")
    assert rates.precision == labels[expected == "flag"].mean()
    assert rates.held
    assert not any(check.held for check in threshold_rates(queue, probs, ~labels).checks)


def test_nothing_is_reviewed_if_one_threshold_keeps_both_promises(cases):
    queue = calibrate_review(*cases, recall=0.5, false_positive_rate=0.5)
    assert queue.thresholds[0] == queue.thresholds[1]
    assert not queue.predict(cases[0]).review.any()


def test_rules_survive_saving(cases, tmp_path):
    probs, names = cases[0], np.where(cases[1], "fraud", "fine")
    with pytest.warns(PlausiblyWarning):
        queue = calibrate_review(probs, names, recall=0.9, precision=0.9999, positive="fraud")
    for rule in (queue, queue.catching, queue.flagging):
        rule.save(tmp_path / "rule")
        loaded = plausibly.load(tmp_path / "rule")
        assert repr(loaded) == repr(rule)
        assert (
            threshold_rates(loaded, probs, names).to_dict()
            == threshold_rates(rule, probs, names).to_dict()
        )


def test_a_queue_makes_a_table_with_the_index_of_the_rows(rng):
    probs = np.arange(1000) / 1000
    labels = rng.random(1000) < probs
    queue = plausibly.calibrate_review(probs, labels, recall=0.95, false_positive_rate=0.05)
    triage = queue.predict(pd.Series([0.99, 0.01, 0.5], index=[7, 3, 9]))
    table = triage.to_frame(backend="pandas")
    assert table["action"].to_dict() == {7: "flag", 3: "pass", 9: "review"}
    assert triage.to_frame()["action"].to_list() == triage.action.tolist()
