import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import binom

import plausibly
from plausibly import InputError, PlausiblyWarning, calibrate_risk, calibrate_risk_batches
from plausibly.evaluate import set_risk
from plausibly.risk import hypotheses


def draw(rng, *shape, decimals=9):
    probs = rng.beta(0.4, 0.8, shape).round(decimals)
    return probs, rng.random(shape) < probs


def recall_loss(kept, true):
    axes = tuple(range(1, kept.ndim))
    return (true & ~kept).sum(axes) / true.sum(axes).clip(1)


def miss_loss(kept, true):
    return np.ceil(recall_loss(kept, true))


def costly_loss(kept, true):
    return (true & ~kept) @ np.array([0.5, 0.25, 0.125, 0.0625, 0.0625]) / 2 + ~kept.any(1) / 4


LOSSES = [("recall", recall_loss), ("miss", miss_loss), (costly_loss, costly_loss)]


def test_the_worked_example():
    probs = np.array([[0.9, 0.6, 0], [0.8, 0, 0], [0.7, 0.4, 0.2], [0.5, 0.3, 0]])
    calibration = calibrate_risk(probs, probs > 0)
    prediction = calibration.predict([[0.1, 0.2, 0.35], [0.4, 0.3, 0.29]])
    assert prediction.p_values.ravel()[:4] == pytest.approx([1 / 5, 4 / 15, 11 / 30, 13 / 30])
    assert prediction.sets(0.3) == [[2], [0, 1]]
    assert (calibration.threshold(4 / 15), calibration.threshold(0.2)) == (0.3, 0.2)
    with pytest.warns(PlausiblyWarning, match="at least 5 calibration rows, and there are 4"):
        assert prediction.region(0.19).all()


@pytest.mark.parametrize(("loss", "oracle"), LOSSES)
@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("merged", [2**20, 7])
def test_p_values_and_regions_are_those_of_brute_force(
    rng, monkeypatch, loss, oracle, decimals, merged
):
    monkeypatch.setattr("plausibly.risk.loss_curves.MOST_MERGED_STEPS", merged)
    probs, labels = draw(rng, 39, 5, decimals=decimals)
    new = np.concatenate([probs, draw(rng, 10, 5)[0]])
    expected = np.vectorize(lambda s: (1 + oracle(probs > s, labels).sum()) / 40)(new)
    prediction = calibrate_risk(probs, labels, loss=loss).predict(new)
    assert prediction.p_values == pytest.approx(expected, abs=1e-13)
    for alpha in (0.025, 1 - 0.9, 0.25, 0.6, 0.99):
        assert (prediction.region(alpha) == (expected > alpha + 1e-12)).all()


@pytest.mark.parametrize(("loss", "oracle"), LOSSES)
def test_leaving_each_row_out_loses_at_most_alpha(rng, loss, oracle):
    probs, labels = draw(rng, 40, 5)
    others = ~np.eye(40, dtype=bool)
    alone = [calibrate_risk(probs[o], labels[o], loss=loss).predict(probs[~o]) for o in others]
    for alpha in (0.05, 0.1, 0.3):
        mean = oracle(np.concatenate([one.region(alpha) for one in alone]), labels).mean()
        assert alpha - 2 / 40 <= mean <= alpha + 1e-12


def test_a_miss_is_tested_by_the_binomial(rng):
    probs, labels = draw(rng, 200, 4)
    passing = [
        t for t in probs.flat if binom.cdf(miss_loss(probs >= t, labels).sum(), 200, 0.1) <= 0.1
    ]
    assert calibrate_risk(probs, labels, loss="miss").threshold(0.1, delta=0.1) == max(passing)


def test_betting_stops_at_the_first_failure(rng, monkeypatch):
    probs, labels = draw(rng, 100, 6)
    stakes = []
    monkeypatch.setattr(
        "plausibly.risk.loss_curves.bets",
        lambda *a, **k: stakes.append(hypotheses.bets(*a, **k)) or stakes[0],
    )
    threshold = calibrate_risk(probs, labels).threshold(0.2, delta=0.1)
    order, last = hypotheses.shuffled(100), None
    for point in np.sort(probs[labels]):
        if (
            np.cumprod(1 + stakes[0] * (0.2 - recall_loss(probs >= point, labels)[order])).max()
            < 10
        ):
            break
        last = point
    assert threshold == last


def test_a_stake_depends_on_earlier_rows_only(rng):
    losses = rng.random(400)
    changed = np.append(losses[:250], np.zeros(150))
    first, second = (hypotheses.bets(one, 0.3, 0.1) for one in (losses, changed))
    assert (first[:251] == second[:251]).all()
    assert first[251] != second[251]


def test_betting_fails_less_often_than_delta_summed_over_all_losses():
    outcomes = (np.arange(2**11)[:, None] >> np.arange(11) & 1).astype(float)
    chances = (0.4**outcomes * 0.6 ** (1 - outcomes)).prod(axis=1)
    p_values = [hypotheses.betting_p_value(o, 0.4, hypotheses.bets(o, 0.4, 0.2)) for o in outcomes]
    assert 0.1 < chances[np.array(p_values) <= 0.2].sum() <= 0.2


def test_sorted_rows_do_not_break_the_bound(rng):
    # The true labels are uniform, so that a threshold is its own risk.
    draws = [np.sort(rng.random((150, 1)), axis=0)[::-1] for _ in range(100)]
    risks = np.array([calibrate_risk(p, p >= 0).threshold(0.2, delta=0.1) for p in draws])
    assert np.mean(risks > 0.2) <= 0.1
    assert risks.mean() > 0.12


def test_precision_is_the_fallback_procedure_on_rows_that_keep_a_label(rng):
    probs, labels = draw(rng, 500, 6)
    grid = np.array([0.2, 0.4, 0.5, 0.6, 0.8, 0.999999])
    calibration = calibrate_risk(probs, labels, loss="precision", thresholds=grid)
    level, expected = 0.0, None
    for point in grid[::-1]:
        kept, true = (one[hypotheses.shuffled(500)] for one in (probs >= point, labels))
        losses, level = recall_loss(true, kept)[kept.any(axis=1)], level + 0.1 / 6
        wealth = np.cumprod(1 + hypotheses.bets(losses, 0.3, 0.1 / 8) * (0.3 - losses))
        level, expected = (level, point) if wealth.max(initial=1) >= 1 / level else (0, expected)
    assert calibration.threshold(0.3, delta=0.1) == expected
    assert 0.2 < expected < 0.8
    rates = set_risk(calibration.predict(probs), labels, 0.3, delta=0.1)
    assert rates.checks[0].observed == pytest.approx(1 - rates.precision)
    with pytest.raises(InputError, match="delta="):
        calibration.predict(probs).region(0.3)
    with pytest.warns(PlausiblyWarning, match="takes at least 412 rows"):
        assert not calibration.predict(probs).region(0.01, delta=0.1).any()


def test_a_grid_rounds_the_threshold_down(rng):
    probs, labels = draw(rng, 30, 70, 70)
    with pytest.raises(InputError, match="thresholds="):
        calibrate_risk(probs, labels, loss=recall_loss)
    grid, exact = np.linspace(0, 1, 21), calibrate_risk(probs, labels).threshold(0.2)
    rounded = calibrate_risk(probs, labels, loss=recall_loss, thresholds=grid).threshold(0.2)
    assert rounded == grid[grid <= exact].max()


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda kept, true: kept.mean(axis=1), "0 when every label is kept"),
        (lambda kept, true: kept.sum(axis=1) % 2, "may only rise"),
        (lambda kept, true: (~kept).sum(axis=1), "between 0 and 1"),
        (lambda kept, true: 0.0, "has shape"),
        ("f1", "must be one of"),
    ],
)
def test_an_unusable_loss_is_refused(rng, loss, message):
    with pytest.raises(InputError, match=message):
        calibrate_risk(*draw(rng, 9, 4), loss=loss)


def test_every_form_of_labels_is_read_alike(rng):
    probs, labels = draw(rng, 50, 3)
    expected, names = calibrate_risk(probs, labels).threshold(0.2), ["a", "b", "c"]
    frame = pd.DataFrame(probs, columns=names, index=np.arange(50)[::-1])
    lists = [np.compress(row, names).tolist() for row in labels]
    for outputs, truth in [
        (frame, lists),
        (frame, pl.Series(lists)),
        (frame, pd.Series(lists, frame.index)),
        (frame, [set(row) for row in lists]),
        (frame, pd.DataFrame(labels, frame.index, names)[["c", "a", "b"]]),
        (probs, [np.flatnonzero(row) for row in labels]),
        (probs, labels.astype(int).tolist()),
        (probs, sparse.csr_array(labels)),
        ([np.stack([1 - column, column], axis=1) for column in probs.T], labels),
    ]:
        assert calibrate_risk(outputs, truth).threshold(0.2) == expected
    prediction = calibrate_risk(frame, lists).predict(frame[["c", "b", "a"]])
    table = prediction[:9].to_frame(0.2, backend="pandas")
    assert table["set"].tolist() == [
        np.compress(row, names).tolist() for row in probs[:9] >= expected
    ]
    assert table.index.equals(frame.index[:9])
    for truth, message in [
        ([["a"], ["a", "z"], *lists[2:]], "Row 1 of labels is 'z'"),
        (labels & False, "No calibration row has a true label"),
        (labels * 2, "must be true or false"),
        (labels.argmax(axis=1), "has shape"),
        (lists[1:], "has shape"),
        (pd.DataFrame(labels, columns=names).set_index(frame.index).sort_index(), "another order"),
        (pd.DataFrame(labels, frame.index, ["a", "b", "z"]), "no column for 'c'"),
    ]:
        with pytest.raises(InputError, match=message):
            calibrate_risk(frame, truth)


def test_masks_of_any_size_with_unknown_pixels(rng):
    small, large = draw(rng, 20, 4, 4), draw(rng, 20, 6, 6)
    padding = [(0, 0), (0, 2), (0, 2)]
    probs = np.concatenate([np.pad(small[0], padding, constant_values=1), large[0], large[0][:1]])
    labels = np.pad(small[1].astype(np.uint8), padding, constant_values=255)
    labels = np.concatenate([labels, large[1], np.full((1, 6, 6), 255)])
    for loss in ("recall", "precision"):
        expected = calibrate_risk_batches([small, large], loss=loss).threshold(0.4, delta=0.3)
        for truth, ignore in [(labels, 255), (np.ma.masked_equal(labels, 255), None)]:
            calibration = calibrate_risk(probs[:, None], truth, loss=loss, ignore=ignore)
            assert (calibration.size, calibration.threshold(0.4, delta=0.3)) == (40, expected)
            assert set_risk(calibration.predict(probs), truth, 0.4, delta=0.3).rows == 40
    large[0][3, 2, 2] = np.nan
    with pytest.raises(InputError, match="Row 23 of probs"):
        calibrate_risk_batches([small, large])


def test_batches_are_not_kept(rng):
    probs = rng.random((4, 128, 128), np.float32)
    tracemalloc.start()
    calibration = calibrate_risk_batches((probs + 0, probs > 0.99) for _ in range(100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert calibration.size == 400
    assert peak < 10 * probs.nbytes


def test_results_go_back_where_the_rows_came_from(rng, asarray):
    probs, labels = draw(rng, 50, 3, 3)
    logits = (probs * 10 - 5).astype(np.float32)
    expected = calibrate_risk(logits, labels, logits=True).predict(logits)
    prediction = calibrate_risk(asarray(logits), asarray(labels), logits=True).predict(
        asarray(logits)
    )
    assert type(prediction.p_values) is type(prediction.region(0.1)) is type(asarray(logits))
    assert prediction.region(0.1).tolist() == expected.region(0.1).tolist()
    assert np.array(prediction.p_values.tolist()) == pytest.approx(expected.p_values)
    with pytest.raises(InputError, match="logits=True"):
        calibrate_risk(asarray(logits), labels)


@pytest.mark.parametrize(
    ("first", "second"), [("f8", "f4"), ("f4", "f8"), ("f8", "f2"), ("f2", "f4")]
)
def test_ties_survive_another_precision(first, second):
    for value in (0.1, 0.7):
        calibration = calibrate_risk(np.full((19, 1), value, first), np.ones((19, 1)))
        prediction = calibration.predict(np.array([[value], [value - 0.01]], second))
        assert prediction.region(0.1).ravel().tolist() == [True, False]
        assert prediction.p_values.ravel().tolist() == [1, 0.05]


def test_the_input_may_change_after_predict(rng):
    probs, labels = draw(rng, 30, 3)
    calibration = calibrate_risk(probs, labels)
    prediction, expected = calibration.predict(probs), probs >= calibration.threshold(0.2)
    probs[:] = 0
    assert (prediction.region(0.2) == expected).all()


@pytest.mark.parametrize("loss", ["recall", "miss", "precision", costly_loss])
def test_saving_and_the_metrics(rng, tmp_path, loss):
    probs, labels = draw(rng, 300, 5)
    calibration = calibrate_risk(probs, labels, loss=loss, classes=list("abcde"))
    calibration.save(tmp_path / "risk")
    prediction = plausibly.load(tmp_path / "risk", score=loss).predict(probs)
    kept = prediction.region(0.3, delta=0.1)
    assert (kept == calibration.predict(probs).region(0.3, delta=0.1)).all()
    rates = set_risk(prediction, labels, 0.3, delta=0.1)
    assert rates.held
    assert rates.recall == pytest.approx(1 - recall_loss(kept, labels)[labels.any(axis=1)].mean())
    assert rates.kept == kept.sum(axis=1).mean()
    assert rates.by_label[1] == (
        "b",
        labels[:, 1].sum(),
        kept[labels[:, 1], 1].mean(),
        labels[kept[:, 1], 1].mean(),
    )
    assert not set_risk(prediction, ~labels, 0.3, delta=0.1).held or loss is costly_loss


def test_sets_of_labels_make_a_table_of_sets_and_p_values(rng):
    probs = rng.random((200, 3))
    prediction = plausibly.calibrate_risk(probs, rng.random((200, 3)) < probs).predict(probs[:9])
    table, p_values = prediction.to_frame(0.2, backend="pandas"), prediction.p_values
    assert table["set"].tolist() == prediction.sets(0.2) == prediction[:].sets(0.2)
    assert np.array_equal(table[[f"p_value_{k}" for k in range(3)]], p_values)
    assert repr(prediction[2:5]) == "RiskPrediction(3 x 3; loss: recall)"
