"""Classes that a model never saw are covered like any other."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from plausibly import UNSEEN, ConformalClassifier, InputError, load, scores

pytestmark = pytest.mark.filterwarnings("ignore:The number of unique classes")


def covers(model, X, labels, alpha):
    sets = model.predict_credal(X).sets(alpha, allow_empty=True)
    names = [label if label in model.classes_ else UNSEEN for label in labels.tolist()]
    return np.array([name in members for name, members in zip(names, sets, strict=True)])


def left_out_in_turn(rng, estimator, strangers, alphas, *, split=False, **options):
    """Return 40 labels, and whether each is missed at each alpha when the rest calibrate."""
    labels = np.concatenate([np.arange(100 - strangers) % 2, 2 + np.arange(strangers) // 2])
    X = rng.normal(size=(100, 2)) + labels[:, None] % 2
    missed = []
    for row in range(60, 100):
        held_out = np.delete(np.arange(60, 100), row - 60)
        if split:
            rows, cv = np.r_[:60, held_out], [(np.arange(60), np.arange(60, 99))]
            model = ConformalClassifier(estimator, cv=cv, **options).fit(X[rows], labels[rows])
        else:
            model = ConformalClassifier(estimator.fit(X[:60], labels[:60]), **options)
            model.calibrate(X[held_out], labels[held_out])
        missed.append([not covers(model, X[[row]], labels[[row]], alpha)[0] for alpha in alphas])
    return labels[60:], np.array(missed)


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("strangers", [0, 1, 2, 7])
@pytest.mark.parametrize("estimator", [GaussianNB(), DecisionTreeClassifier(random_state=0)])
def test_no_more_than_alpha_of_the_rows_are_missed(rng, estimator, strangers, split):
    _, missed = left_out_in_turn(rng, estimator, strangers, [0.025, 0.1, 0.3], split=split)
    assert (missed.sum(axis=0) <= [1, 4, 12]).all()
    if isinstance(estimator, GaussianNB):  # Only the strangers tie.
        assert missed[:, 2].sum() == 12


@pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")
@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("strangers", [1, 2, 7])
def test_by_class_covers_each_class_and_those_never_seen_together(rng, strangers, split):
    labels, missed = left_out_in_turn(
        rng, GaussianNB(), strangers, [0.2], split=split, by_class=True
    )
    for label in [0, 1]:
        assert missed[labels == label].sum() == np.sum(labels == label) // 5
    # A lone stranger leaves no sign of itself among the other rows.
    assert missed[labels > 1].sum() <= (1 if strangers == 1 else strangers // 5)


@pytest.mark.parametrize("cv", [None, 5])
def test_a_long_tail_is_covered(rng, cv):
    shares, centers = 1 / np.arange(1, 301), 3 * rng.normal(size=(300, 8))
    labels = rng.choice(300, 2500, p=shares / shares.sum())
    X = centers[labels] + rng.normal(size=(2500, 8))
    model = ConformalClassifier(KNeighborsClassifier(), cv=cv).fit(X[:500], labels[:500])
    assert np.isin(labels[500:], model.classes_).mean() < 0.9
    assert covers(model, X[500:], labels[500:], 0.05).mean() >= 0.95
    assert model.predict_credal(X[:1]).classes.tolist() == [*np.unique(labels[:500]), UNSEEN]
    assert model.predict_proba(X[:9]).shape == (9, len(np.unique(labels[:500])))
    assert model.predict(X[:9]).dtype == model.classes_.dtype == labels.dtype


@pytest.mark.parametrize("cv", [None, 3])
def test_common_classes_and_a_closed_list_get_no_extra_class(rng, cv):
    X, labels = rng.normal(size=(90, 2)), np.array(["a", "b", "c"] * 30)
    model = ConformalClassifier(GaussianNB(var_smoothing=0.1), cv=cv).fit(X, labels)
    assert model.predict_credal(X).classes.tolist() == ["a", "b", "c"]
    labels[:12] = list("defghijklmno")
    assert model.fit(X, labels).predict_credal(X).classes[-1] is UNSEEN
    model.set_params(classes=list("zabcdefghijklmno")).fit(X, labels)
    assert model.predict_credal(X).classes.tolist() == list("abcdefghijklmnoz")
    assert not model.predict_proba(X)[:, -1].any()
    with pytest.raises(InputError, match="Row 1 of y is 'e'"):
        model.set_params(classes=list("abcd")).fit(X, labels)


@pytest.mark.parametrize("recode", [lambda y: y + 1, lambda y: y - 1, np.array(list("abc")).take])
def test_labels_in_another_code_are_not_taken_for_new_classes(rng, recode):
    X, labels = rng.normal(size=(30, 2)), np.arange(30) % 3
    with pytest.raises(InputError, match="not among the classes 0, 1, 2"):
        ConformalClassifier(GaussianNB().fit(X, labels)).calibrate(X, recode(labels))


def test_dates_are_classes_too(rng):
    X, days = rng.normal(size=(31, 2)), np.r_[9, np.arange(30) % 3].astype("M8[D]").astype("M8[ns]")
    model = ConformalClassifier(GaussianNB(), cv=3)
    assert len(model.fit(X[1:], days[1:]).predict_credal(X).classes) == 3
    assert len(model.fit(X, days).predict_credal(X).classes) == 5


def long_tail(rng, rows, classes):
    shares, centers = 1 / np.arange(1, classes + 1), 3 * rng.normal(size=(classes, 8))
    labels = rng.choice(classes, rows, p=shares / shares.sum())
    return centers[labels] + rng.normal(size=(rows, 8)), labels


@pytest.mark.parametrize("classes", [None, range(60)])
@pytest.mark.parametrize("score", ["lac", "aps", "raps", "saps", "margin"])
def test_p_values_are_ranks_in_one_order_of_all_rows(rng, score, classes):
    (X, labels), p_values = long_tail(rng, 60, 60), []
    assert not np.isin(labels[40:], labels[:40]).all()
    options = {"nonconformity": score, "classes": classes, "cv": [(range(40), range(40, 59))]}
    for row in range(40, 60):
        model = ConformalClassifier(GaussianNB(var_smoothing=0.5), **options)
        prediction = model.fit(np.delete(X, row, 0), np.delete(labels, row)).predict_credal(X)
        assert (prediction.label == model.predict(X)).all()
        p_values.append(prediction.p_value(labels)[row])
    counts = np.rint(20 * np.array(p_values))
    assert all(np.sum(counts <= count) == count for count in counts)


@pytest.mark.parametrize("score", ["lac", scores.APS(randomized=True)])
@pytest.mark.parametrize("cv", [None, 5])
def test_a_class_never_seen_enters_a_set_without_all_others(rng, cv, score):
    X, labels = long_tail(rng, 1500, 300)
    model = ConformalClassifier(LogisticRegression(max_iter=500), cv=cv, nonconformity=score)
    prediction = model.fit(X[:500], labels[:500]).predict_credal(X[500:], rng=1)
    assert 0.9 < prediction.covers(labels[500:], 0.05).mean() < 0.99
    assert prediction.size(0.05).mean() < len(prediction.classes) / 3
    assert prediction.label.dtype == labels.dtype


def test_a_saved_calibration_scores_it_alike(rng, tmp_path):
    X, labels = long_tail(rng, 200, 60)
    model = ConformalClassifier(GaussianNB(var_smoothing=0.5)).fit(X, labels)
    model.calibration_.save(tmp_path / "saved")
    loaded, probs = load(tmp_path / "saved"), model.predict_proba(X)
    p_values = model.predict_credal(X).p_values
    np.testing.assert_array_equal(loaded.predict(probs).p_values, p_values)
    assert (loaded.predict(probs.astype(np.float16)).p_values >= p_values).all()
