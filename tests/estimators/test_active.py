import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from plausibly import InputError
from plausibly.estimators import ActiveLearner, simulate_labelling
from plausibly.estimators.active.priorities import first_by

X, Y = make_blobs(300, centers=[[0, 0], [2, 0], [0, 2]], random_state=0)
HELD_X, HELD_Y = make_blobs(60, centers=[[0, 0], [2, 0], [0, 2]], random_state=1)


def started(estimator=None, pool=X, y=Y, count=70, **options):
    learner = ActiveLearner(GaussianNB() if estimator is None else estimator, pool, **options)
    rows = learner.ask(count)
    learner.tell(rows, y[rows])
    return learner


def by_definition(model, X_calibration, y_calibration, rows, measure="uncertainty"):
    own = model.predict_proba(X_calibration)[np.arange(len(y_calibration)), y_calibration]

    def key(row):
        probs = np.sort(model.predict_proba(X[[row]])[0])[::-1]
        p = [(1 + np.sum(own <= prob)) / (len(own) + 1) for prob in probs]
        doubt = {"uncertainty": p[1] / p[0], "mmi_tv": p[1]}[measure]
        return -doubt, probs[0] - probs[1]

    return sorted(rows, key=key)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), max_size=30), st.integers(0, 35))
def test_selection_is_the_start_of_a_full_sort(rows, count):
    keys = np.array(rows).reshape(-1, 3).T
    assert first_by(keys, count).tolist() == np.lexsort(keys[::-1])[:count].tolist()


@pytest.mark.parametrize("measure", ["uncertainty", "mmi_tv"])
def test_rows_come_in_the_order_of_the_definition(measure):
    learner = started(measure=measure)
    training, calibration = learner.rows[:20], learner.rows[20:]
    model = GaussianNB().fit(X[training], Y[training])
    rest = np.setdiff1d(np.arange(300), learner.rows)
    expected = by_definition(model, X[calibration], Y[calibration], rest, measure)
    assert learner.ask(300).tolist() == expected
    assert learner.ask().tolist() == expected[:1]


def test_given_calibration_rows_leave_every_label_to_train():
    learner = started(count=20, calibration=(HELD_X, HELD_Y))
    rest = np.setdiff1d(np.arange(300), learner.rows)
    assert learner.ask(50).tolist() == by_definition(learner.model, HELD_X, HELD_Y, rest)[:50]


def test_the_model_learns_from_calibration_rows_too():
    estimator = GaussianNB()
    learner = started(estimator)
    assert learner.model.class_count_.sum() == 70
    assert not hasattr(estimator, "classes_")


def test_blocks_and_kernels_change_nothing(monkeypatch, request):
    expected = started().ask(230)
    monkeypatch.setattr("plausibly.estimators.active.priorities._BLOCK_ROWS", 7)
    request.getfixturevalue("compiled")
    assert np.array_equal(started().ask(230), expected)


def test_complete_ties_are_broken_at_random_and_not_by_position():
    first, second = (started(DummyClassifier(), random_state=seed).ask(50) for seed in (0, 1))
    assert min(first.max(), second.max()) > 200
    assert set(first) != set(second)


def test_every_measure_starts_from_the_same_random_rows_in_any_batches():
    one_by_one = ActiveLearner(GaussianNB(), X, measure="mmi_pi")
    for _ in range(70):
        assert "at random" in repr(one_by_one)
        (row,) = one_by_one.ask()
        one_by_one.tell(row, Y[row])
    assert "by mmi_pi" in repr(one_by_one)
    assert one_by_one.rows.tolist() == started(measure="random").rows.tolist()


def test_known_labels_replace_the_initial_rows():
    learner = ActiveLearner(GaussianNB(), X, calibration_size=30)
    learner.tell(range(100), Y[:100])
    while "at random" in repr(learner):
        learner.tell(rows := learner.ask(), Y[rows])
    assert 100 < len(learner.rows) <= 130


def test_asking_changes_nothing_and_fits_once(monkeypatch):
    learner = started(score="raps")
    first = learner.ask(5)
    monkeypatch.delattr(GaussianNB, "fit")
    assert np.array_equal(learner.ask(9)[:5], first)


def test_work_resumes_from_a_pickle_or_from_the_labels():
    learner = started()
    learner.tell(rows := learner.ask(10), Y[rows])
    again = ActiveLearner(GaussianNB(), X)
    again.tell(learner.rows[::-1], learner.labels[::-1])
    assert np.array_equal(again.ask(20), learner.ask(20))
    assert np.array_equal(pickle.loads(pickle.dumps(learner)).ask(20), learner.ask(20))


def test_a_label_can_be_corrected_or_withdrawn():
    learner = started()
    before, (first, second) = learner.model.class_count_, learner.rows[:2]
    learner.tell(first, (Y[first] + 1) % 3)
    assert learner.model.class_count_[Y[first]] == before[Y[first]] - 1
    learner.skip(second)
    assert learner.model.class_count_.sum() == 69
    assert second not in learner.ask(300)


def test_skipped_calibration_rows_are_replaced():
    learner = started(count=20)
    learner.skip(skipped := learner.ask(50))
    rows = learner.ask(50)
    assert not set(rows) & set(skipped)
    learner.tell(rows[:-1], Y[rows[:-1]])
    assert "at random" in repr(learner)
    learner.tell(rows[-1], Y[rows[-1]])
    assert "by uncertainty" in repr(learner)


def test_a_class_seen_only_in_calibration_rows_is_learnt():
    learner = ActiveLearner(LogisticRegression(), X)
    rows = learner.ask(70)
    learner.tell(rows[:-1], ["common"] * 69)
    with pytest.raises(InputError, match="needs two classes"):
        _ = learner.model
    learner.tell(rows[-1], "rare")
    assert "by uncertainty" in repr(learner)
    assert len(learner.ask(3)) == 3


@pytest.mark.parametrize("estimator", [GaussianNB(), RidgeClassifier()])
def test_a_calibration_class_that_the_model_lacks_has_the_least_p_value(estimator):
    seen = []

    def measure(prediction):
        seen.append(prediction)
        return prediction.uncertainty

    names = np.array(["b", "c", "a"])
    learner = ActiveLearner(estimator, X, calibration=(HELD_X, names[HELD_Y]), measure=measure)
    learner.tell(rows := np.flatnonzero(Y < 2)[:40], names[Y[rows]])
    learner.ask()
    assert seen[0].classes.tolist() == ["b", "c", "a"]
    assert np.all(seen[0].p_values[:, 2] == 21 / 61)


@pytest.mark.parametrize("y", [Y, Y == 0])
def test_decision_values_lead_to_the_boundary(y):
    learner = started(RidgeClassifier(), y=y, calibration=(X[:99], y[:99]))
    values = learner.model.decision_function(X)
    gaps = abs(values) if values.ndim == 1 else np.diff(np.sort(values))[:, -1]
    assert gaps[learner.ask(10)].max() < np.quantile(gaps, 0.25)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        sparse.coo_matrix,
        sparse.csr_array,
        pl.DataFrame,
        lambda values: pd.DataFrame(values, index=np.arange(300)[::-1]),
    ],
)
def test_rows_are_positions_in_any_kind_of_pool(convert):
    expected = started(MultinomialNB(), abs(X)).ask(20)
    assert np.array_equal(started(MultinomialNB(), convert(abs(X))).ask(20), expected)


def test_rows_and_labels_may_be_tensors(asarray):
    learner = ActiveLearner(GaussianNB(), X)
    learner.tell(asarray(rows := learner.ask(70)), asarray(Y[rows]))
    assert np.array_equal(learner.ask(5), started().ask(5))


def test_a_pipeline_reads_a_text_column():
    texts, labels = ["good fine", "bad awful"] * 50 + ["good awful"], ["up", "down"] * 50 + ["up"]
    words = make_column_transformer((CountVectorizer(), "text"))
    learner = ActiveLearner(make_pipeline(words, MultinomialNB()), pd.DataFrame({"text": texts}))
    learner.tell(range(100), labels[:100])
    assert learner.ask(5).tolist() == [100]
    assert learner.model.predict(pd.DataFrame({"text": ["bad"]})).tolist() == ["down"]


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([1, 300], [0, 0], "Row 300 is not in the pool"),
        ([-1], [0], "Row -1 is not in the pool"),
        ([True, False], [0, 0], "positions"),
        ([1.0], [0], "positions"),
        ([1, 2], [0], "one for each row"),
        ([1, 2], [0, None], "missing"),
        ([1, 2], [0, np.nan], "missing"),
        ([1, 1], [0, 2], "Row 1 is both 0 and 2"),
        ([1, 2], [0, "1"], "text or numbers"),
    ],
)
def test_a_refused_answer_leaves_no_trace(rows, labels, message):
    learner = ActiveLearner(GaussianNB(), X)
    with pytest.raises(InputError, match=message):
        learner.tell(rows, labels)
    assert (learner.remaining, len(learner.rows)) == (300, 0)


def test_listed_classes_catch_typing_errors_and_read_typed_numbers():
    learner = ActiveLearner(GaussianNB(), X, classes=[0, 1, 2])
    learner.tell([5, 6], ["2", 1])
    assert learner.labels.tolist() == [2, 1]
    with pytest.raises(InputError, match="'22', which is not among the classes"):
        learner.tell(7, "22")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimator": LinearRegression()}, "neither predict_proba"),
        ({"pool": X[:70]}, "nothing to choose"),
        ({"measure": "entropy"}, "must be one of"),
        ({"calibration_size": 0.25}, "whole number"),
        ({"calibration": 50}, r"must be \(X, y\)"),
        ({"calibration": (HELD_X, HELD_Y[1:])}, "one for each row"),
        ({"calibration": (HELD_X, HELD_Y), "classes": [0, 1]}, "not among the classes"),
        ({"score": "best"}, "not one of"),
    ],
)
def test_bad_settings_are_refused_before_any_label_is_paid_for(options, message):
    with pytest.raises(InputError, match=message):
        ActiveLearner(**{"estimator": GaussianNB(), "pool": X} | options)


@pytest.mark.parametrize(
    ("measure", "message"),
    [(lambda p: p.p_values, "one number for each"), (lambda p: p.mmi_tv * np.nan, "measure nan")],
)
def test_a_bad_measure_is_refused(measure, message):
    with pytest.raises(InputError, match=message):
        started(measure=measure).ask()


def test_the_curve_is_the_accuracy_of_refits_on_the_rows_asked_for():
    learner = ActiveLearner(GaussianNB(), X)
    curve = simulate_labelling(learner, Y, HELD_X, HELD_Y, budget=105, batch_size=10, test_every=4)
    assert curve.label_counts.tolist() == [20, 60, 100, 105]
    for count, accuracy in zip(curve.label_counts, curve.accuracy, strict=True):
        rows = learner.rows[:count]
        assert accuracy == GaussianNB().fit(X[rows], Y[rows]).score(HELD_X, HELD_Y)


def test_a_simulation_continues_and_ends_with_the_pool(capsys):
    learner = started()
    curve = simulate_labelling(
        learner, Y, HELD_X, HELD_Y, budget=999, batch_size=200, progress=True
    )
    assert curve.label_counts.tolist() == [70, 270, 300]
    assert sorted(learner.rows) == list(range(300))
    assert learner.ask(3).tolist() == []
    assert "100%" in capsys.readouterr().err


def test_a_single_class_so_far_is_its_own_prediction():
    learner = ActiveLearner(LogisticRegression(), X)
    curve = simulate_labelling(learner, np.zeros(300, int), HELD_X, HELD_Y, budget=21)
    assert curve.accuracy.tolist() == [1 / 3, 1 / 3]


def test_asking_finds_a_threshold_sooner_than_chance():
    line = np.linspace(-1, 1, 4000)[:, None]
    y = line[:, 0] > 0.3

    def error(measure, seed):
        model = LogisticRegression(C=1e6)
        learner = ActiveLearner(model, line[::2], measure=measure, random_state=seed)
        options = {"budget": 100, "batch_size": 5, "test_every": 99}
        return 1 - simulate_labelling(learner, y[::2], line[1::2], y[1::2], **options).accuracy[-1]

    chosen, random = (sum(error(m, seed) for seed in range(5)) for m in ("uncertainty", "random"))
    assert chosen < random / 2
