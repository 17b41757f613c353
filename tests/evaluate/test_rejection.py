from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plausibly import InputError
from plausibly._arrays.libraries import to_numpy
from plausibly.evaluate import rejection_curve

values = st.sampled_from([-np.inf, -1.0, -0.0, 0.0, 0.5, 2.0, np.inf])


@given(st.lists(st.tuples(values, st.booleans()), min_size=1, max_size=6))
def test_curve_is_the_mean_over_all_tie_orders(rows):
    curves = [
        np.cumsum([right for _, right in sorted(order, key=lambda row: row[0])])
        / np.arange(1, len(rows) + 1)
        for order in permutations(rows)
    ]
    expected = np.mean(curves, axis=0)[::-1]
    curve = rejection_curve(*zip(*rows, strict=True))
    np.testing.assert_allclose(curve.accuracy, expected, atol=1e-12)
    np.testing.assert_allclose(curve.rejected, np.arange(len(rows)) / len(rows))
    assert curve.area == pytest.approx(expected.mean())


def test_distinct_values_follow_one_sort(rng, asarray):
    uncertainty, correct = rng.permutation(500).astype(np.float32), rng.random(500) < 0.8
    expected = np.cumsum(correct[np.argsort(uncertainty)]) / np.arange(1, 501)
    curve = rejection_curve(asarray(uncertainty.reshape(20, 25)), asarray(correct.reshape(20, 25)))
    assert type(curve.accuracy) is type(asarray(uncertainty))
    np.testing.assert_allclose(to_numpy(curve.accuracy), expected[::-1], rtol=1e-6)
    assert curve.at(0.29) == pytest.approx(expected[354])


def test_a_constant_measure_scores_the_accuracy(rng):
    correct = np.sort(rng.random(1000) < 0.7)
    assert rejection_curve(np.ones(1000), correct).area == pytest.approx(correct.mean())


@pytest.mark.parametrize(
    ("uncertainty", "correct", "message"),
    [
        ([0.1, np.nan], [1, 0], "Row 1 of uncertainty"),
        ([0.1, 0.2], [1, 2], "Row 1 of correct"),
        ([0.1, 0.2], [1], "shape"),
        ([], [], "no rows"),
    ],
)
def test_bad_rows_are_refused(uncertainty, correct, message):
    with pytest.raises(InputError, match=message):
        rejection_curve(uncertainty, correct)


def test_a_share_given_in_percent_is_refused():
    with pytest.raises(InputError, match="share=20"):
        rejection_curve([0.1], [True]).at(20)
