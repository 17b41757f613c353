"""Labels are never passed over, and what a mask hides is never read."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from plausibly import InputError, credal

P = np.array([[0.7, 0.2, 0.1], [0.2, 0.5, 0.3]])
HIDDEN = np.ma.array(P, mask=[[0, 0, 0], [0, 1, 0]])
HULL = credal.Hull(P)
FRAME = pd.DataFrame(P, index=[10, 20], columns=["a", "b", "c"])
TURNED = FRAME[::-1]


@pytest.mark.parametrize("values", [HIDDEN, list(HIDDEN)], ids=["array", "list"])
@pytest.mark.parametrize(
    "call",
    [
        credal.Hull,
        credal.mmi,
        credal.Kantorovich,
        HULL.upper_expectation,
        HULL.contains,
        lambda p: HULL.upper([row > 0.15 for row in p]),
        lambda p: HULL.upper(np.ma.asarray(p) > 0.15),
        lambda p: HULL.upper_expectation({0: p[0], 1: p[1], 2: p[0]}),
        lambda p: credal.Possibility([row / row.data.max() for row in p]),
        lambda p: credal.Contamination(p, 0.1),
        lambda p: credal.Contamination(P[0], p[1]),
        lambda p: credal.ProbabilityIntervals(p, np.ones(3)),
        lambda p: credal.Belief(np.eye(3, dtype=bool), p),
        lambda p: credal.Belief(np.ma.asarray(p) > 0.15, [0.5, 0.5]),
        lambda p: credal.Belief([row > 0.15 for row in p], [0.5, 0.5]),
        lambda p: credal.expected_loss(HULL, p),
        lambda p: credal.mmi(HULL, functions=p),
        lambda p: credal.iipm_from_samples(p, P),
    ],
)
def test_masked_values_are_refused(call, values):
    with pytest.raises(InputError, match=r"nan|masked"):
        call(values)


def test_a_mask_that_hides_nothing_changes_nothing():
    assert_allclose(credal.Hull(np.ma.array(P)).upper(np.ma.array(P > 0.15)), [0.9, 1])
    belief = credal.Belief(np.ma.array(P > 0.15), [0.5, 0.5])
    assert type(belief.focal_sets) is np.ndarray
    assert_allclose(belief.upper_bounds, [1, 1, 0.5])


@pytest.mark.parametrize("names", [[0, 1, 2], [2, 0, 1], range(1, 4)])
def test_a_series_with_integer_labels_is_read_as_a_row_of_a_frame(names):
    frame = pd.DataFrame(P, columns=list(names))
    turned = frame.iloc[:, [1, 2, 0]]
    s, row = credal.Hull(turned, outcomes=names), turned.iloc[0]
    assert_allclose(s.members, P)
    assert_allclose(credal.Contamination(row, 0, outcomes=names).center, P[0])
    assert_allclose(credal.Hull([frame.iloc[0], turned.iloc[1]]).members, P)
    assert_allclose(credal.Contamination([frame.iloc[0], turned.iloc[1]], 0).center, P)
    assert_allclose(credal.ProbabilityIntervals(frame.iloc[0], row).upper_bounds, P[0])
    assert s.upper_expectation(row) == s.upper_expectation(turned)[0] == pytest.approx(0.54)
    assert s.upper(row > 0.5) == 0.7
    assert s.contains(row)


def test_a_series_without_labels_is_read_by_position():
    s = credal.Hull(P, outcomes=[1, 2, 3])
    assert s.upper_expectation(pd.Series([1, 0, 0])) == 0.7
    assert_allclose(credal.ProbabilityIntervals(pd.Series(P[0]), FRAME.iloc[0]).upper_bounds, P[0])


@pytest.mark.parametrize(
    "call",
    [
        lambda: credal.Hull([FRAME, TURNED], member_axis=0),
        lambda: credal.ProbabilityIntervals(FRAME / 9, TURNED),
        lambda: credal.PBox(FRAME.cumsum(axis=1), TURNED * 0 + 1),
        lambda: credal.Contamination(FRAME, TURNED["a"]),
        lambda: credal.Belief(FRAME > 0.25, pd.Series([0.25, 0.75], [20, 10])),
        lambda: HULL.upper_expectation({0: FRAME["a"], 1: TURNED["b"], 2: FRAME["c"]}),
    ],
)
def test_the_same_rows_in_another_order_are_refused(call):
    with pytest.raises(InputError, match=r"same index.*another order.*reindex"):
        call()


def test_unrelated_indexes_pair_by_position():
    s = credal.Contamination(FRAME, pd.Series([0, 1.0]))
    assert_allclose(s.lower_bounds, [P[0], [0, 0, 0]])


@pytest.mark.parametrize("kind", [credal.Kantorovich, credal.Dudley, credal.Kernel])
def test_points_labelled_in_another_order_than_the_outcomes_are_refused(kind):
    s, points = credal.Hull(P, outcomes=FRAME.columns), pd.Series([0, 1, 5], FRAME.columns)
    assert credal.mmi(s, functions=kind(points)) == credal.mmi(s, functions=kind([0, 1, 5]))
    with pytest.raises(InputError, match="in the order"):
        credal.mmi(s, functions=kind(points[::-1]))


def test_the_columns_of_distances_follow_its_rows():
    distances = pd.DataFrame(1 - np.eye(3), FRAME.columns, FRAME.columns).iloc[:, ::-1]
    assert credal.mmi(HULL, functions=credal.Kantorovich(distances=distances)) == pytest.approx(0.5)


@pytest.mark.parametrize("kind", [credal.Kantorovich, credal.Dudley, credal.Kernel])
def test_families_and_results_can_be_pickled_after_use(kind):
    family, s = kind([0, 1, 5]), HULL.to_intervals().to_capacity().condition([0, 1])
    expected = credal.mmi(s, functions=family), credal.decompose(s), credal.expected_loss(s, P)
    s, family, (imprecision, parts, losses) = pickle.loads(pickle.dumps((s, family, expected)))
    assert credal.mmi(s, functions=family) == imprecision
    assert credal.decompose(s).total == parts.total
    assert_allclose(credal.expected_loss(s, P), losses)


def test_the_labels_of_one_row_are_not_mistaken_for_an_index_of_rows():
    lower = pd.DataFrame(np.eye(3) / 2, index=[2, 0, 1])
    assert_allclose(credal.ProbabilityIntervals(lower, pd.Series([1, 1, 1])).lower_bounds, lower)
