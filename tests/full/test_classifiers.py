"""The exact classifiers against Algorithm 1, on small whole numbers so that rows repeat and tie."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone

import plausibly
from plausibly import InputError, full
from plausibly._arrays import chunks


def split_by_class(bag, row):
    same = bag[:, 0] == row[0]
    return bag[same, 1:] - row[1:], bag[~same, 1:] - row[1:]


def neighbor_score(k):
    def score(bag, row):
        near, far = (
            np.sort(np.linalg.norm(gaps, axis=1))[:k].mean() if len(gaps) else np.inf
            for gaps in split_by_class(bag, row)
        )
        return 1 if near == far else near / far if far else np.inf

    return score


def prototype_score(bag, row):
    gaps = split_by_class(bag, row)[0]
    return np.sum(gaps.mean(axis=0) ** 2) if len(gaps) else np.inf


def density_score(bandwidth):
    def score(bag, row):
        gaps = split_by_class(bag, row)[0]
        return -np.logaddexp.reduce(-np.sum(gaps**2, axis=1) / (2 * bandwidth**2))

    return score


CASES = {
    "1 neighbour": (full.NearestNeighbors(), neighbor_score(1)),
    "2 neighbours": (full.NearestNeighbors(2), neighbor_score(2)),
    "5 neighbours": (full.NearestNeighbors(5), neighbor_score(5)),
    "prototype": (full.Prototype(), prototype_score),
    "density": (full.KernelDensity(1.5), density_score(1.5)),
}
each_case = pytest.mark.parametrize(("model", "score"), CASES.values(), ids=CASES)


def algorithm_1(X, y, new, score):
    candidates = [[label, *row] for row in new for label in np.unique(y)]
    data = np.column_stack([y, X])
    return full.p_values(data, score, candidates, tolerance=1e-11).reshape(len(new), -1)


@st.composite
def tied_problems(draw):
    n, width = draw(st.integers(1, 10)), draw(st.integers(1, 2))
    X = draw(arrays(int, (n + 3, width), elements=st.integers(0, 3), fill=st.nothing()))
    y = draw(arrays(int, n, elements=st.integers(0, draw(st.integers(0, 2))), fill=st.nothing()))
    X = X * draw(st.sampled_from([1, 0.1]))
    return X[:n], y, X[n:]


@each_case
@given(tied_problems())
def test_equal_to_algorithm_1_with_ties(model, score, problem):
    X, y, new = problem
    found = clone(model).set_params(classes=np.unique(y)).fit(X, y).predict_credal(new).p_values
    np.testing.assert_array_equal(found, algorithm_1(X, y, new, score))
    np.testing.assert_array_equal(model.fit(X, y).p_values(new)[:, : found.shape[1]], found)


@each_case
def test_equal_to_algorithm_1_in_small_chunks(model, score, rng, monkeypatch):
    for module in ("_arrays.chunks", "full.neighbors"):
        monkeypatch.setattr(f"plausibly.{module}.CHUNK_CELLS", 16)
    sizes, for_chunks = [], chunks.for_chunks

    def in_pairs(work, rows, row_cells):
        for_chunks(
            lambda part: (sizes.append(part.stop - part.start), work(part)), rows, 1, chunk_cells=2
        )

    for module in ("_arrays.chunks", "full.prototype"):
        monkeypatch.setattr(f"plausibly.{module}.for_chunks", in_pairs)
    y = rng.integers(4, size=40)
    X, new = rng.normal(size=(40, 6)) + y[:, None] / 2, rng.normal(size=(6, 6))
    model.fit(X, y)
    sizes.clear()
    np.testing.assert_array_equal(model.p_values(new), algorithm_1(X, y, new, score))
    assert len(sizes) >= 3
    assert max(sizes) == 2


def test_prototype_on_the_unit_sphere_where_many_rows_nearly_tie(rng):
    points = rng.normal(size=(3300, 64))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    bags = (np.vstack([points[:3000], point]) for point in points[3000::10])
    scores = (np.sum((bag - (bag.sum(axis=0) - bag) / 3000) ** 2, axis=1) for bag in bags)
    found = full.Prototype().fit(points[:3000]).p_values(points[3000:])
    np.testing.assert_array_equal(found[::10], [np.mean(s >= s[-1]) for s in scores])


def test_densities_that_underflow_keep_their_order():
    X, new = np.array([0.0, 1, 300, 700]), np.array([[100.0], [-350], [2000]])
    expected = algorithm_1(X, np.zeros(4), new, density_score(1))[:, 0]
    assert expected.tolist() == [3 / 5, 2 / 5, 1 / 5]
    np.testing.assert_array_equal(full.KernelDensity().fit(X).p_values(new), expected)


def test_novelty_under_an_embedding(rng):
    weights, images = rng.normal(size=(9, 4)), rng.random((25, 3, 3))

    def embed(batch):
        return np.maximum(batch.reshape(-1, 9) @ weights, 0)

    def score(bag, image):
        return np.sum((embed(image) - embed(bag).mean(axis=0)) ** 2)

    new = np.concatenate([images[20:], images[:2], 50 * images[:1]])
    found = full.Prototype(embed).fit(images[:20]).p_values(new)
    np.testing.assert_array_equal(found, full.p_values(images[:20], score, new))
    assert found[-1] == 1 / 21


@pytest.mark.parametrize("model", [full.Prototype(), full.KernelDensity()], ids=repr)
@pytest.mark.parametrize("offset", [0, 1e6])
def test_symmetric_ties_survive_rounding(model, offset):
    bag = np.array([0.1, 0.1, 0.7, 0.7]) + offset
    assert all(model.fit(np.delete(bag, i)).p_values(bag[[i]]) == 1 for i in range(4))


def test_prototype_scale_widens_intervals_away_from_the_data(rng):
    prototype = full.Prototype().fit(rng.normal(size=(50, 2)))
    scale = prototype.scale(rng.normal(size=(99, 2)))
    calibration = plausibly.calibrate_regression(np.zeros(99), rng.normal(size=99), scale=scale)
    new_scale = prototype.scale([prototype.prototypes_[0], [9, 9]])
    near, far = calibration.predict(np.zeros(2), scale=new_scale).region(0.1).size
    assert new_scale[0] == 1
    assert far / near == pytest.approx(new_scale[1])
    assert new_scale[1] > 5


@each_case
def test_labels_keep_their_names(model, score):
    X, y = [10, 11, 12, 13, 0, 1, 2, 3], ["dog"] * 4 + ["cat"] * 4
    assert list(model.fit(X, y).predict([1.5, 11.5])) == ["cat", "dog"]
    assert model.predict_credal([1.5, 11.5]).sets(0.25) == [["cat"], ["dog"]]
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (full.NearestNeighbors(0), [0, 1], "k=0"),
        (full.NearestNeighbors(1.5), [0, 1], "whole number"),
        (full.NearestNeighbors(), None, "labels"),
        (full.NearestNeighbors(), [1.0, 2.5], "Row 1 of y.*use Ridge"),
        (full.KernelDensity(0), [0, 1], "bandwidth=0"),
        (full.Prototype(), ["a", None], "Row 1 of y"),
        (full.Prototype(lambda X: [[1], [np.nan]]), [0, 1], "Row 1 of the embedding"),
    ],
)
def test_bad_settings(model, y, message):
    with pytest.raises(InputError, match=message):
        model.fit([1, 2], y)
