from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plausibly
from plausibly import ClassPrediction, InputError


def test_both_repairs():
    raw = [[0.3, 0.1, 0.05]]
    stretched = ClassPrediction.from_p_values(raw)
    rescaled = ClassPrediction.from_p_values(raw, consonance="rescale")
    assert [stretched.sets(alpha, allow_empty=True)[0] for alpha in (0.1, 0.3)] == [[0], []]
    assert [stretched.sets(alpha)[0] for alpha in (0.1, 0.3)] == [[0], [0]]
    assert [rescaled.sets(alpha)[0] for alpha in (0.1, 0.3)] == [[0, 1, 2], [0, 1]]


def test_stretch_takes_the_largest_p_then_the_lowest_score_then_the_first():
    prediction = ClassPrediction.from_p_values(
        [[0.1, 0.2, 0.2]] * 3, scores=[[0, 2, 1], [0, 1, 1], [0, np.inf, np.inf]]
    )
    assert prediction.sets(0.5) == [[2], [1], [1]]
    assert prediction.label.tolist() == [0, 0, 0]
    assert prediction.uncertainty.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("contour", "tv", "pi"),
    [([1, 0.6, 0.3, 0.1], 0.6, 0.35), ([1, 1, 0.2], 1, 0.16), ([1, 0.9], 0.9, 0.09), ([1], 0, 0)],
)
def test_worked_imprecision(contour, tv, pi):
    prediction = ClassPrediction.from_p_values(contour)
    assert (prediction.mmi_tv, prediction.mmi_pi) == pytest.approx((tv, pi))


@pytest.mark.parametrize("consonance", ["stretch", "rescale"])
@given(st.lists(st.integers(1, 10), min_size=1, max_size=5))
def test_measures_and_regions_equal_enumeration_of_events(consonance, counts):
    prediction = ClassPrediction.from_p_values(np.array(counts) / 10, consonance=consonance)
    contour = prediction.contour
    events = np.array(list(product([False, True], repeat=len(counts))))
    upper, lower = (contour * events).max(axis=1), 1 - (contour * ~events).max(axis=1)
    assert prediction.mmi_tv == pytest.approx((upper - lower).max())
    # The integral over alpha of the most plausible class left out of the region.
    levels = np.unique(np.append(contour, 0))
    left_out = [contour[contour <= level].max(initial=0) for level in levels[:-1]]
    assert prediction.mmi_pi == pytest.approx(np.diff(levels) @ left_out)
    assert prediction.credibility == max(counts) / 10
    assert prediction.uncertainty == pytest.approx([0, *sorted(counts)][-2] / max(counts))
    for alpha in (0.1, 0.25, 0.3, 0.7):
        enough = events[lower >= 1 - alpha - 1e-9]
        smallest = enough[enough.sum(axis=1).argmin()]
        np.testing.assert_array_equal(prediction.region(alpha), smallest)
        np.testing.assert_array_equal(prediction.credal_set.highest_density_region(alpha), smallest)


@pytest.fixture
def prediction(outputs):
    calibration = plausibly.calibrate(outputs(99, 3)[0], ["a", "b", "c"] * 33, classes=[*"cab"])
    return calibration.predict(outputs(24, 3)[0].reshape(2, 3, 4, 3))


def test_leading_axes_are_a_batch(prediction):
    assert (len(prediction), prediction.shape) == (2, (2, 3, 4))
    for index in [1, (0, 2, 3), (..., 1), slice(1), [1, 0], prediction.uncertainty > 0.5]:
        np.testing.assert_array_equal(prediction[index].mmi_pi, prediction.mmi_pi[index])
        np.testing.assert_array_equal(prediction[index].label, prediction.label[index])
    assert prediction.sets(0.3)[1][2][3] == prediction[1, 2, 3].sets(0.3)
    assert [part.shape for part in prediction] == [(3, 4)] * 2


def test_events_are_class_names(prediction):
    np.testing.assert_array_equal(prediction.credal_set.upper(["a"]), prediction.contour[..., 1])


@pytest.mark.parametrize("backend", ["polars", "pandas"])
def test_frame(prediction, backend):
    frame = prediction[0, 0].to_frame(alpha=0.6, backend=backend)
    assert type(frame).__module__.startswith(backend)
    assert list(frame.columns) == [
        *["prediction", "set", "set_size", "uncertainty", "mmi_tv", "mmi_pi", "credibility"],
        *["p_value_c", "p_value_a", "p_value_b"],
    ]
    assert frame["set"].to_list() == prediction[0, 0].sets(0.6)
    assert frame["prediction"].to_list() == prediction[0, 0].label.tolist()
    assert frame["p_value_a"].to_list() == prediction.p_values[0, 0, :, 1].tolist()
    assert len(prediction[:0].to_frame(backend=backend)) == 0


def test_repr_shows_the_first_rows(prediction):
    assert "rows: 2 x 3 x 4; classes: 'c', 'a', 'b'" in repr(prediction)
    assert f"{prediction.uncertainty[0, 0, 0]:.3f}" in repr(prediction)


def test_shared_results_cannot_be_changed(prediction):
    with pytest.raises(ValueError, match="read-only"):
        prediction.p_values[0] = 0


def test_accept_needs_a_threshold(prediction):
    with pytest.raises(InputError, match="calibrate_abstention"):
        _ = prediction.accept
