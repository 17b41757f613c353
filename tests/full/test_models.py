"""What every model does with frames, tensors, batches and scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

from plausibly import InputError, bayes, evaluate, full

MODELS = [
    full.Ridge(0.5),
    full.KernelRidge(0.5, residual="deleted"),
    full.NearestNeighbors(2),
    full.Prototype(),
    full.KernelDensity(2),
    full.Refit(LinearRegression(), grid=3, refinements=1),
    full.Refit(GaussianNB()),
]
generator = np.random.default_rng(1)
X, NEW = (generator.integers(-40, 40, size=(rows, 3)) / 8 for rows in (24, 3))
Y = np.arange(24) % 2


@pytest.fixture(params=MODELS, ids=lambda model: repr(model)[:16])
def model(request):
    return clone(request.param)


def answer(prediction):
    if hasattr(prediction, "p_values"):
        return prediction.p_values
    return prediction.region(0.25).upper


def test_frames_are_matched_by_name(model):
    expected = answer(model.fit(X, Y).predict_credal(NEW))
    index = np.arange(24)[::-1]
    model.fit(pd.DataFrame(X, index, list("abc")), pd.Series(Y, index))
    shuffled = pd.DataFrame(NEW, columns=list("abc"))[list("cab")]
    np.testing.assert_allclose(answer(model.predict_credal(shuffled)), expected)
    model.fit(pl.DataFrame(X, list("abc")), pl.Series(Y))
    shuffled = pl.DataFrame(NEW, list("abc")).select("c", "a", "b")
    np.testing.assert_allclose(answer(model.predict_credal(shuffled)), expected)
    with pytest.raises(InputError, match="has no column 'a'"):
        model.predict_credal(shuffled.drop("a"))


def test_arrays_come_back_as_they_came(model, asarray):
    expected = answer(model.fit(X, Y).predict_credal(NEW))
    found = answer(model.fit(asarray(X), asarray(Y)).predict_credal(asarray(NEW)))
    assert type(found) is type(model.predict(asarray(NEW))) is type(asarray(NEW))
    np.testing.assert_allclose(found.tolist(), expected, rtol=1e-5)


def test_clone_pickle_and_parameters(model):
    before = repr(model)
    expected = answer(model.fit(X, Y).predict_credal(NEW))
    assert repr(model) == repr(clone(model)) == before
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(answer(restored.predict_credal(NEW)), expected)
    with pytest.raises(NotFittedError):
        clone(model).predict_credal(NEW)


def test_results_outlive_their_inputs_and_the_fit(model):
    expected = answer(model.fit(X, Y).predict_credal(NEW))
    training, new = X.copy(), NEW.copy()
    model.fit(training, Y)
    np.testing.assert_array_equal(training, X)
    training[:] = 0
    prediction = model.predict_credal(new)
    new[:] = 0
    model.fit(X[:9] * 2, Y[:9])
    np.testing.assert_array_equal(answer(prediction), expected)


def test_no_new_rows(model):
    prediction = model.fit(X, Y).predict_credal(NEW[:0])
    assert len(prediction) == len(answer(prediction)) == 0


@pytest.mark.parametrize("model", MODELS[:5], ids=repr)
def test_a_row_does_not_depend_on_its_batch(model, rng):
    model.fit(rng.normal(size=(301, 7)), rng.integers(3, size=301))
    new = rng.normal(size=(150, 7))
    alone = [answer(model.predict_credal(row))[0] for row in new]
    np.testing.assert_array_equal(answer(model.predict_credal(new)), alone)


@pytest.mark.parametrize("model", MODELS[:5], ids=repr)
def test_bad_rows(model):
    with pytest.raises(InputError, match="Row 1 of X"):
        model.fit([[0], [np.nan]], [0, 1])
    with pytest.raises(InputError, match="Row 1 of y"):
        model.fit([[0], [1]], [0, np.nan])
    with pytest.raises(InputError, match="y has shape"):
        model.fit(X, Y[1:])
    with pytest.raises(InputError, match=r"sparse matrix .* \.toarray"):
        model.fit(sparse.csr_array(X), Y)
    with pytest.raises(InputError, match="no rows"):
        model.fit(X[:0], Y[:0])
    with pytest.raises(InputError, match="2 features"):
        model.fit(X, Y).predict_credal(NEW[:, :2])


@pytest.mark.parametrize("model", [*MODELS, bayes.LinearRegression()], ids=repr)
def test_the_coverage_band_allows_for_the_training_rows(model):
    prediction, truth = model.fit(X, Y).predict_credal(X), Y
    known, told, ignored = (
        evaluate.coverage(prediction, truth, 0.25, calibration_size=size).band
        for size in (None, 24, 10**6)
    )
    assert prediction.calibration_size == 24
    assert known == told
    assert known[0] < ignored[0]


@pytest.mark.parametrize("model", [*MODELS[:2], *MODELS[5:]], ids=repr)
def test_targets_are_required(model):
    with pytest.raises(InputError, match="y is None"):
        model.fit(X, None)


def test_an_embedding_returns_a_vector_for_each_row():
    with pytest.raises(InputError, match="turned 24 rows of X into 3"):
        full.Prototype(lambda rows: rows.mean(axis=0)).fit(X)


SLOPES = {"coefficients": generator.normal(size=(400, 3)) / 20, "intercept": 0.5, "noise": 1.0}


@pytest.mark.parametrize(
    "model",
    [*MODELS[:5], bayes.LinearRegression(), bayes.Conformal(SLOPES, bayes.GaussianLinear())],
    ids=repr,
)
def test_one_row_of_a_frame_is_matched_by_name(model):
    expected = answer(model.fit(pd.DataFrame(X, columns=list("abc")), Y).predict_credal(NEW[:1]))
    row = pd.Series(NEW[0], list("abc"))[list("cab")]
    np.testing.assert_array_equal(answer(model.predict_credal(row)), expected)


def log_normal(slopes, X, y):
    return -((y - slopes @ np.asarray(X).T) ** 2) / 2


BAYES = [
    bayes.LinearRegression(prior_scale=[1, 2, 3]),
    bayes.Conformal(SLOPES, bayes.GaussianLinear()),
    bayes.Conformal(SLOPES, bayes.Logistic()),
    bayes.Conformal(SLOPES["coefficients"], log_normal, outcome="real"),
]
every_model = pytest.mark.parametrize("model", [*MODELS, *BAYES], ids=lambda m: repr(m)[:16])


@every_model
def test_a_refused_fit_changes_nothing(model):
    model = clone(model)
    with pytest.raises(InputError):
        model.fit(X, Y[1:])
    assert vars(model).keys() == vars(clone(model)).keys()
    expected = answer(model.fit(X, Y).predict_credal(NEW))
    for rows, y in [(X[:, :2], Y[1:]), (X[:9, :2], np.append(Y[:8], np.inf))]:
        with pytest.raises(InputError):
            model.fit(rows, y)
        np.testing.assert_array_equal(answer(model.predict_credal(NEW)), expected)


@every_model
def test_masked_values_are_refused(model):
    hidden = np.ma.array(X, mask=np.arange(72).reshape(24, 3) == 16)
    with pytest.raises(InputError, match="Row 5 of X is masked"):
        model.fit(hidden, Y)
    with pytest.raises(InputError, match="Row 7 of y is masked"):
        model.fit(X, np.ma.array(Y, mask=np.arange(24) == 7))
    with pytest.raises(InputError, match="Row 5 of X is masked"):
        model.fit(np.ma.array(X), np.ma.array(Y)).predict_credal(hidden)


def test_masked_observations_are_refused():
    hidden = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    for data, candidates, name in [(hidden, [1], "data"), ([1], hidden, "candidates")]:
        with pytest.raises(InputError, match=f"Row 1 of {name} is masked"):
            full.p_values(data, lambda bag, y: y, candidates)
    for model in (full.Mean(), bayes.Normal(), bayes.DirichletCategorical()):
        with pytest.raises(InputError, match=r"Row 1 of . is masked"):
            model.fit(hidden)


@every_model
def test_the_same_index_in_another_order_is_refused(model):
    rows, y = pd.DataFrame(X), pd.Series(Y)
    model.fit(rows, y.set_axis(y.index + 100))
    for method in (model.fit, getattr(model, "score", None) or model.log_density):
        with pytest.raises(InputError, match=r"y\.reindex\(X\.index\)"):
            method(rows, y[::-1])


@every_model
@pytest.mark.parametrize("table", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_predictions_can_be_pickled(model, table):
    prediction = model.fit(table(X), Y).predict_credal(table(NEW))
    restored = pickle.loads(pickle.dumps(prediction))
    np.testing.assert_array_equal(answer(restored), answer(prediction))


@every_model
def test_every_model_speaks_one_language(model):
    prediction = clone(model).set_params(**model.get_params()).fit(X, Y).predict_credal(NEW)
    model.fit(X, Y)
    np.testing.assert_array_equal(answer(prediction), answer(model.predict_credal(NEW)))
    if hasattr(prediction, "point"):
        np.testing.assert_allclose(model.predict(NEW), prediction.point)
        return
    np.testing.assert_array_equal(model.predict(NEW), prediction.label)
    rescaled = prediction.p_values / prediction.credibility[:, None]
    np.testing.assert_allclose(model.predict_credal(NEW, consonance="rescale").contour, rescaled)


def test_options_of_a_bayesian_model():
    model = bayes.Normal(noise=2).fit([1, 2, 4])
    expected = model.highest_density_region(alpha=0.1).size
    assert model.set_params(noise=6).highest_density_region(alpha=0.1).size == expected
    assert clone(model).fit([1, 2, 4]).highest_density_region(alpha=0.1).size == pytest.approx(
        3 * expected
    )
    with pytest.raises(InputError, match="'nois' must be one of"):
        model.set_params(nois=1)
    with pytest.raises(InputError, match="is for classes"):
        model.predict_credal(consonance="rescale")
