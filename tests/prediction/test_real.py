"""Step functions and the prediction over them, against evaluation at every point that matters."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plausibly import InputError
from plausibly._arrays.chunks import CHUNK_CELLS
from plausibly._arrays.libraries import home_of, to_numpy
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps
from plausibly.prediction.region import Region

# Ends are whole numbers, so these points meet every break and every cell.
POINTS = np.arange(-1, 7.25, 0.25)
ends = st.sampled_from([-np.inf, 0, 1, 2, 3, 4, 5, 6, np.inf])
batches = st.integers(1, 6).flatmap(
    lambda count: st.lists(
        st.lists(st.tuples(ends, ends).map(sorted), min_size=count, max_size=count),
        min_size=1,
        max_size=3,
    )
)


def predict(intervals):
    """Return the prediction that counts intervals, and its p-values on POINTS by brute force."""
    lower, upper = np.moveaxis(np.array(intervals, float), -1, 0)
    total = lower.shape[1] + 2
    counts = np.sum((lower[..., None] <= POINTS) & (upper[..., None] >= POINTS), axis=1)
    steps = Steps.from_intervals(lower, upper, base=1, total=total, point=np.full(len(lower), 2.5))
    return RealPrediction(steps), (1 + counts) / total


def stretched(prediction, p):
    return np.where(prediction.functions.mode()[:, None] == POINTS, 1, p)


@given(batches, st.sampled_from([0.05, 0.25, 1 / 3, 0.5, 0.75, 0.9]))
def test_p_values_and_regions_count_intervals(intervals, alpha):
    prediction, p = predict(intervals)
    np.testing.assert_array_equal(prediction.p_value(POINTS[None]), p)
    np.testing.assert_array_equal(prediction.p_value(3), p[:, POINTS == 3][:, 0])
    np.testing.assert_array_equal(prediction.credibility, p.max(axis=1))
    raw = prediction.region(alpha, allow_empty=True)
    np.testing.assert_array_equal(raw.contains(POINTS[None]), p > alpha)
    np.testing.assert_array_equal(raw.empty, p.max(axis=1) <= alpha)
    region = prediction.region(alpha)
    np.testing.assert_array_equal(region.contains(POINTS[None]), stretched(prediction, p) > alpha)
    for row in range(len(p)):
        pieces = raw.pieces(row)
        assert raw.size[row] == sum(high - low for low, high in pieces)
        assert np.all(np.diff(np.ravel(pieces))[1::2] > 0)


@given(batches, st.tuples(ends, ends).map(sorted).filter(lambda e: -np.inf < e[1] and e[0] < 9))
def test_credal_set_takes_suprema_of_the_stretched_contour(intervals, event):
    prediction, p = predict(intervals)
    contour, credal_set = stretched(prediction, p), prediction.credal_set
    inside = (event[0] <= POINTS) & (event[1] >= POINTS)
    np.testing.assert_array_equal(credal_set.contour(POINTS[None]), contour)
    np.testing.assert_array_equal(credal_set.upper(event), contour[:, inside].max(axis=1))
    np.testing.assert_array_equal(
        credal_set.lower(event), 1 - contour[:, ~inside].max(axis=1, initial=0)
    )
    lower, upper = credal_set.cdf(POINTS[None, :-1])
    np.testing.assert_array_equal(upper, np.maximum.accumulate(contour, axis=1)[:, :-1])
    beyond = np.maximum.accumulate(contour[:, ::-1], axis=1)[:, ::-1]
    # Between two of the points the contour takes the raw value of the cell there.
    np.testing.assert_array_equal(lower, 1 - beyond[:, 1:])


@given(batches)
def test_imprecision_is_that_of_the_contour_on_all_points(intervals):
    prediction, p = predict(intervals)
    levels = np.sort(stretched(prediction, p), axis=1)
    np.testing.assert_array_equal(prediction.mmi_tv, levels[:, -2])
    gaps = np.diff(levels, axis=1, prepend=0)
    np.testing.assert_allclose(prediction.mmi_pi, (1 - np.sum(gaps**2, axis=1)) / 2, atol=1e-15)


@dataclass(frozen=True, eq=False)
class Shifted(PValueFunctions):
    """Two nested intervals and a far one, around each row's shift, too large for one chunk."""

    shift: np.ndarray
    per_row = ("shift",)
    row_cells = CHUNK_CELLS // 2

    def steps(self):
        assert len(self.shift) <= 2
        far = np.where(self.shift % 3 == 0, 5, 0)
        lower = self.shift[:, None] + np.stack([far, 0 * far - 1, 0 * far - 2], axis=1)
        upper = lower + np.array([1, 2, 4])
        return Steps.from_intervals(lower, upper, base=1, total=5, point=self.shift)


def test_a_method_supplies_steps_a_few_rows_at_a_time(asarray):
    shift = np.arange(7.0)
    prediction = RealPrediction(Shifted(shift), home=home_of(asarray(shift)))
    region = prediction.region(0.2)
    assert type(region.lower) is type(prediction.mmi_pi) is type(asarray(shift))
    assert region.pieces(3) == [(1, 5), (8, 9)]
    assert region.pieces(4) == [(2, 6)]
    np.testing.assert_array_equal(to_numpy(region.size), [5, 4, 4, 5, 4, 4, 5])
    np.testing.assert_array_equal(to_numpy(region.contains(asarray(shift + 5))), shift % 3 == 0)
    np.testing.assert_allclose(to_numpy(prediction.p_value(asarray(shift + 1.5))), 0.4)
    np.testing.assert_array_equal(to_numpy(prediction.region(0.9).upper), shift)
    np.testing.assert_array_equal(to_numpy(prediction.uncertainty), [2] * 7)


def test_rows_are_selected_as_in_numpy():
    prediction = RealPrediction(Shifted(np.arange(7.0)))
    assert (len(prediction), repr(prediction)) == (7, "RealPrediction(7 rows)")
    for rows in [slice(1, 6, 2), [5, 0], np.arange(7) > 4, [], -1]:
        np.testing.assert_array_equal(prediction[rows].point, prediction.point[rows], strict=True)
        part, whole = prediction[rows].region(0.2), prediction.region(0.2)[rows]
        np.testing.assert_array_equal(part.size, whole.size, strict=True)
    assert [one.p_value(0) for one in prediction] == prediction.p_value(0).tolist()
    assert prediction[3].p_value([3, 8.5, 20]).tolist() == [0.6, 0.4, 0.2]
    assert prediction[3].region(0.2).pieces() == [(1, 5), (8, 9)]


@pytest.mark.parametrize("backend", ["polars", "pandas"])
def test_frame(backend):
    frame = RealPrediction(Shifted(np.arange(2.0))).to_frame(0.2, backend=backend)
    assert list(frame.columns) == ["prediction", "lower", "upper", "size"]
    assert frame.to_numpy().tolist() == [[0, -2, 6, 5], [1, -1, 3, 4]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.p_value([1, 2]), r"grid\[None\]"),
        (lambda p: p.p_value([1, np.nan, 2]), "Row 1 of y"),
        (lambda p: p.region(0.2).contains(np.zeros((2, 3))), "shape"),
        (lambda p: p.region(0.2).pieces(), "one row"),
        (lambda p: p.credal_set.upper(3), "pair"),
        (lambda p: p.credal_set.upper(([0, 0, 2], 1)), "Row 2 of a"),
        (lambda p: p.credal_set.lower((np.zeros((3, 2)), np.ones((3, 4)))), "one size"),
    ],
)
def test_bad_queries_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(RealPrediction(Shifted(np.arange(3.0))))


def test_boxes():
    region = Region(np.array([[0, 0], [1, -np.inf]]), np.array([[2, 3], [1, np.inf]]), joint=True)
    assert region.size.tolist() == [6, 0]
    assert region.contains([[1, 4], [1, 4]]).tolist() == [False, True]
    assert region.pieces(0) == [([0, 0], [2, 3])]
    assert repr(region) == "Region([0, 2] x [0, 3]; [1, 1] x [-inf, inf])"
