"""Classes that no training row has, for every classifier without a held-out set."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier

from plausibly import UNSEEN, InputError, bayes, evaluate, full, plot

Y = np.array([0] * 8 + [1] * 6 + [2, 2, 3, 4, 5, 6])
X = np.random.default_rng(2).normal(size=(20, 2)) + Y[:, None]


def near_its_class(draws, X, y):
    """Equal draws are the exact posterior of a model without parameters."""
    return draws[:, None] - (X[:, 0] - y) ** 2


MODELS = [
    full.NearestNeighbors(2),
    full.Prototype(),
    full.KernelDensity(),
    full.Refit(RidgeClassifier()),
    full.Refit(KNeighborsClassifier(3)),
    bayes.Conformal(np.zeros(30), near_its_class, outcome="class"),
    bayes.DirichletCategorical(),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: repr(model)[:30])


def predict(model, training, new, **options):
    model = clone(model).set_params(**options)
    if isinstance(model, bayes.DirichletCategorical):
        return model.fit(Y[training]).predict_credal()
    return model.fit(X[training], Y[training]).predict_credal(X[new])


@each_model
def test_leaving_each_row_out_never_misses_more_than_alpha(model):
    counts = []
    for row in range(20):
        prediction = predict(model, np.arange(20) != row, [row])
        names = prediction.classes.tolist()
        assert names[-1] is UNSEEN
        assert prediction.label[0] is not UNSEEN
        column = names.index(Y[row]) if Y[row] in names else -1
        counts.append(round(20 * prediction.p_values[0, column]))
    assert counts[-4:] == [4] * 4
    # The p-values are the ranks in one order of all the rows, with ties counted upwards.
    assert all(np.sum(np.array(counts) <= count) == count for count in counts)


@each_model
def test_coverage_counts_a_class_never_seen(model):
    prediction = predict(model, slice(19), [19])
    assert UNSEEN in prediction.sets(0.15)[0]
    assert UNSEEN not in prediction.sets(0.2)[0]
    assert evaluate.coverage(prediction, Y[19:], 0.15).coverage == 1


@each_model
def test_common_classes_need_no_such_column(model):
    found, closed = (predict(model, slice(16), [0], classes=c) for c in (None, [0, 1, 2]))
    assert found.classes.tolist() == [0, 1, 2]
    np.testing.assert_array_equal(found.p_values, closed.p_values)


@each_model
def test_listed_classes_are_all_that_there_are(model):
    classes, p_values = [6, 5, 4, 3, 2, 1, 0], []
    for row in range(20):
        prediction = predict(model, np.arange(20) != row, [row], classes=classes)
        assert prediction.classes.tolist() == classes
        p_values.append(prediction.p_values[0, 6 - Y[row]])
    assert (np.sort(p_values) >= np.arange(1, 21) / 20 - 1e-12).all()
    assert (
        predict(model, slice(19), [0], classes=classes).label
        == predict(model, slice(19), [0]).label
    )
    with pytest.raises(InputError, match="Row 19 of y is 6"):
        predict(model, slice(20), [0], classes=range(6))


@pytest.mark.parametrize("model", MODELS[:4], ids=repr)
def test_point_predictions_stay_whole_numbers_that_scikit_learn_can_score(model):
    search = GridSearchCV(model, {}, scoring="accuracy", cv=KFold(2), error_score="raise").fit(X, Y)
    assert search.classes_.tolist() == list(range(7))
    assert search.predict(X).dtype == Y.dtype


@each_model
def test_it_is_neither_among_the_classes_nor_in_the_type_of_the_label(model):
    data = [Y] if isinstance(model, bayes.DirichletCategorical) else [X, Y]
    assert clone(model).fit(*data).classes_.tolist() == list(range(7))
    assert predict(model, slice(20), [0]).label.dtype == Y.dtype


def test_the_bayesian_region_never_holds_it():
    regions = bayes.compare(bayes.DirichletCategorical().fit(list("aaaaaaabc")), alpha=0.2)
    assert regions.conformal_only.tolist() == [[False, False, False, True]]
    assert plot.three_regions(regions).get_xticklabels()[-1].get_text() == "<unseen>"


def test_a_concentration_for_each_class_lists_them_all():
    model = bayes.DirichletCategorical(concentration=[1, 2]).fit(list("aab"))
    assert model.predict_credal().classes.tolist() == ["a", "b"]
