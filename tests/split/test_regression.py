"""Split regression against its definition, and on the small inputs that are easy to get wrong."""

import pickle
import tracemalloc
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plausibly
from plausibly import InputError, PlausiblyWarning
from plausibly.reference import Reference
from plausibly.split.regression import RealCalibration, calibrate_regression

VERSION_1 = Path(__file__).parent / "saved" / "regression-1.plausibly"
SCORES = ["absolute", "signed", "quantile"]
lenient = pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")


def ladder(n, **options):
    """Calibrate on predictions 0 and targets 1, 2, ..., n."""
    return calibrate_regression(np.zeros(n), np.arange(1, n + 1), **options)


def interval(calibration, alpha, prediction=0.0, **options):
    region = calibration.predict([prediction], **options).region(alpha)
    return region.lower[0], region.upper[0]


def as_outputs(center, score, width=0.3):
    return np.stack([center - width, center + width], axis=-1) if score == "quantile" else center


@st.composite
def problems(draw):
    """Small whole numbers: ties abound, and every break is a whole y. The last row is new."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rows, score = draw(st.integers(2, 12)), draw(st.sampled_from(SCORES))
    center = rng.integers(-2, 3, rows) * 1.0
    options = {
        "scale": rng.choice([1.0, 2.0], rows),
        "groups": rng.choice(["a", "b"], rows),
        "weights": np.append(1.0, rng.choice([0, 0.5, 1, 4], rows - 1)),
    }
    chosen = {name: values for name, values in options.items() if draw(st.booleans())}
    outputs = as_outputs(center, score, rng.integers(-1, 3, rows))
    return score, outputs, rng.integers(-3, 4, rows) * 1.0, chosen


POINTS = np.arange(-22, 22.25, 0.25)


def by_definition(score, outputs, y, options):
    """Return the last row's p-values on POINTS."""
    low, high = np.sort(outputs).T if score == "quantile" else (outputs, outputs)
    scale, groups, weights = (
        options.get(name, np.ones(len(y))) for name in ("scale", "groups", "weights")
    )
    mass = weights[:-1] * (groups[:-1] == groups[-1])

    def rank(formula):
        old = formula(y, low, high)[:-1] / scale[:-1]
        new = formula(POINTS, low[-1], high[-1]) / scale[-1]
        if not mass.any():
            return np.ones(len(POINTS))
        return (weights[-1] + mass @ (old[:, None] >= new)) / (weights[-1] + mass.sum())

    if score != "signed":
        return rank(lambda y, low, high: np.maximum(low - y, y - high))
    left, right = rank(lambda y, low, _: low - y), rank(lambda y, _, high: y - high)
    return np.minimum(1, 2 * np.minimum(left, right))


def predict_last(score, outputs, y, options, last=-1):
    old = {name: np.delete(values, last, 0) for name, values in options.items()}
    new = {name: values[[last]] for name, values in options.items()}
    kept = np.delete(outputs, last, 0), np.delete(y, last, 0)
    return calibrate_regression(*kept, score=score, **old).predict(outputs[[last]], **new)


@lenient
@given(problems(), st.sampled_from([0.1, 0.25, 1 / 3, 0.5, 0.8]))
def test_p_values_and_regions_follow_the_definition(problem, alpha):
    prediction, p = predict_last(*problem), by_definition(*problem)
    np.testing.assert_allclose(prediction.p_value(POINTS[None])[0], p, rtol=1e-14)
    raw = prediction.region(alpha, allow_empty=True)
    np.testing.assert_array_equal(raw.contains(POINTS[None])[0], p > alpha + 1e-12)
    region = prediction.region(alpha)
    assert region.pieces(0) == (raw.pieces(0) or [(prediction.point[0],) * 2])
    assert prediction.credal_set.lower((region.lower, region.upper)) >= 1 - alpha - 1e-12


@lenient
@given(problems(), st.lists(st.integers(-6, 6), min_size=2, max_size=2).map(sorted))
def test_credal_set_and_imprecision_follow_the_definition(problem, event):
    prediction, p = predict_last(*problem), by_definition(*problem)
    mode = prediction.functions.mode() == POINTS
    assert p[mode] == p.max() == pytest.approx(prediction.credibility[0])
    contour, inside = np.where(mode, 1, p), (event[0] <= POINTS) & (event[1] >= POINTS)
    assert prediction.credal_set.upper(event)[0] == pytest.approx(contour[inside].max())
    assert prediction.credal_set.lower(event)[0] == pytest.approx(1 - contour[~inside].max())
    lower, upper = prediction.credal_set.cdf(event[1])
    assert upper[0] == pytest.approx(contour[event[1] >= POINTS].max())
    assert lower[0] == pytest.approx(1 - contour[event[1] < POINTS].max())
    assert prediction.credal_set.lower((-np.inf, np.inf)) == 1
    levels = np.sort(contour)
    assert prediction.mmi_tv[0] == pytest.approx(levels[-2])
    assert prediction.mmi_pi[0] == pytest.approx((1 - np.sum(np.diff(levels, prepend=0) ** 2)) / 2)


def test_imprecision_of_distinct_scores_depends_on_their_number_alone():
    prediction = ladder(9).predict([0.0, 3.7])
    np.testing.assert_array_equal(prediction.mmi_tv, 1)
    np.testing.assert_allclose(prediction.mmi_pi, 0.45)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("targets", [(), (3,)])
@pytest.mark.parametrize("extra", [None, "scale", "groups"])
def test_leaving_each_row_out_misses_exactly_alpha(rng, score, targets, extra):
    shape = (40, *targets)
    outputs, y = as_outputs(rng.normal(size=shape), score), rng.normal(size=shape)
    options = {"scale": rng.uniform(0.5, 2, shape), "groups": np.arange(40) % 2}
    options = {extra: options[extra]} if extra else {}
    predictions = [predict_last(score, outputs, y, options, row) for row in range(40)]
    small = [one.p_value(y[[row]])[0] <= 0.2 + 1e-12 for row, one in enumerate(predictions)]
    missed = [not one.region(0.2).contains(y[[row]])[0] for row, one in enumerate(predictions)]
    assert small == missed
    if score == "signed" and targets:  # One row can be extreme on both sides.
        assert 4 <= sum(missed) <= 8
    else:
        assert sum(missed) == 8


@lenient
def test_weighted_miscoverage_is_at_most_alpha_under_the_shifted_law(rng):
    y, weights = rng.normal(size=30), rng.uniform(0, 3, 30)
    missed = [
        ~predict_last("absolute", 0 * y, y, {"weights": weights}, row).region(0.3).contains(y[row])
        for row in range(30)
    ]
    share = weights @ np.ravel(missed) / weights.sum()
    assert 0.3 - weights.max() / weights.sum() <= share <= 0.3


@pytest.mark.parametrize("score", SCORES)
def test_boxes_have_the_probabilities_of_their_best_points(rng, score):
    center, y = rng.integers(-1, 2, (2, 10, 2)) * 1.0
    problem = as_outputs(center, score, rng.integers(0, 3, (10, 2))), y
    prediction = predict_last(score, *problem, {"scale": np.tile([1.0, 2.0], (10, 1))})
    grid = np.stack(np.meshgrid(*[np.arange(-10, 10.25, 0.25)] * 2), axis=-1).reshape(-1, 2)
    contour = prediction.credal_set.contour(grid[None])[0]
    for low, high in np.sort(rng.integers(-4, 5, (30, 2, 2)), axis=1):
        inside = np.all((low <= grid) & (grid <= high), axis=1)
        assert prediction.credal_set.upper((low, high))[0] == contour[inside].max()
        assert prediction.credal_set.lower((low, high))[0] == 1 - contour[~inside].max()
    gaps = np.diff(np.sort(contour), prepend=0)
    assert prediction.mmi_pi[0] == pytest.approx((1 - np.sum(gaps**2)) / 2)


@pytest.mark.parametrize(
    ("n", "alpha", "end"),
    [(6, 0.2, 6), (19, 0.1, 18), (19, 1 - 0.9, 18), (19, 0.05, 19), (9, 0.7, 3), (99, 0.45, 55)],
)
def test_the_rank_is_exact(n, alpha, end):
    assert interval(ladder(n), alpha) == (-end, end)


def test_too_few_rows_give_the_whole_line():
    with pytest.warns(PlausiblyWarning, match="alpha=0.1 needs at least 9 calibration rows"):
        assert interval(ladder(5), 0.1) == (-np.inf, np.inf)
    with pytest.warns(PlausiblyWarning, match="alpha=0.1 needs at least 19 calibration rows"):
        assert interval(ladder(18, score="signed"), 0.1) == (-np.inf, np.inf)
    assert interval(ladder(19, score="signed"), 0.1) == (1, 19)


@pytest.mark.parametrize("alpha", [90, np.nan, 0, 1])
def test_a_level_that_is_no_error_rate_is_refused(alpha):
    with pytest.raises(InputError, match="alpha"):
        interval(ladder(19), alpha)


def test_the_new_row_has_weight_too():
    calibration = ladder(4, weights=[1, 1, 1, 6])
    assert interval(calibration, 0.5, weights=[1]) == (-4, 4)
    assert interval(calibration, 0.5, weights=[20]) == (-np.inf, np.inf)


@lenient
@pytest.mark.parametrize("score", ["absolute", "signed"])
def test_equal_weights_change_nothing(score):
    plain, weighted = ladder(19, score=score), ladder(19, score=score, weights=[0.1] * 19)
    for alpha in np.arange(1, 100) / 100:
        assert interval(weighted, alpha, weights=[0.1]) == interval(plain, alpha)


def test_a_group_never_seen_gets_the_whole_line():
    calibration = ladder(20, groups=["a", "b"] * 10)
    with pytest.warns(PlausiblyWarning) as caught:
        region = calibration.predict([0, 0], groups=["b", "c"]).region(0.1)
    assert "'c'" in str(caught[0].message)
    assert (region.lower.tolist(), region.upper.tolist()) == ([-20, -np.inf], [20, np.inf])


def test_a_series_is_its_values():
    def series(*values):
        return pd.Series(values, index=[7, 3, 9])

    calibration = calibrate_regression(
        series(0, 1, 2), pd.Series([1, 3, 5]), scale=series(1, 1, 2), groups=series(*"aaa")
    )
    region = calibration.predict(series(0, 1, 2), scale=series(1, 2, 3), groups=series(*"aaa"))
    assert region.region(0.5).upper.tolist() == [1.5, 4, 6.5]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(frame):
    calibration = calibrate_regression(
        frame({"u": [0, 0, 0], "v": [10, 10, 10]}),
        frame({"v": [10, 14, 10], "u": [1, 0, 3]}),
        scale=frame({"v": [2, 2, 2], "u": [1, 1, 1]}),
    )
    prediction = calibration.predict(frame({"v": [10], "id": ["x"], "u": [0]}), scale=[1, 2])
    assert prediction.region(0.5).pieces(0) == [([-2, 6], [2, 14])]
    truth = frame({"v": [13], "u": [0]})
    assert prediction.region(0.5).contains(truth)[0]
    assert prediction.p_value(truth)[0] == 0.75
    assert prediction.to_frame(0.5).row(0, named=True)["upper_v"] == 14
    with pytest.raises(InputError, match="no column 'v'"):
        calibration.predict(frame({"u": [0], "w": [0]}), scale=[1, 2])
    quantiles = calibrate_regression(frame({"low": [0], "high": [1]}), [2], score="cqr")
    assert quantiles.predict(frame({"high": [5], "low": [3]})).region(0.5).pieces(0) == [(2, 6)]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["predictions", "targets", "weights", "scale"])
def test_nan_and_infinity_are_refused_by_row(name, bad):
    arguments = {key: np.ones(200_000) for key in ["predictions", "targets", "weights", "scale"]}
    calibration = calibrate_regression(**{key: values[:3] for key, values in arguments.items()})
    arguments[name][150_000] = bad
    with pytest.raises(InputError, match=f"Row 150000 of {name}"):
        calibrate_regression(**arguments)
    if arguments.pop("targets") is not None and name != "targets":
        with pytest.raises(InputError, match=f"Row 150000 of {name}"):
            calibration.predict(**arguments)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ladder(3, score="relative"), "not one of"),
        (lambda: ladder(3, score="scaled"), "Pass scale="),
        (lambda: ladder(3, scale=[1, 0, 1]), "Row 1 of scale"),
        (lambda: ladder(3, scale=[1, 1]), "scale has shape"),
        (lambda: ladder(3, score="quantile"), "a low and a high"),
        (lambda: ladder(0), "no calibration rows"),
        (lambda: calibrate_regression(np.ones((3, 2)), np.ones(3)), "score='quantile'"),
        (lambda: calibrate_regression(np.ones(4), np.ones(3)), "targets has shape"),
        (lambda: calibrate_regression(np.ones((3, 2, 2)), np.ones((3, 2, 2))), "targets has shape"),
        (lambda: ladder(3, scale=1).predict([0]), "Pass scale="),
        (lambda: ladder(3).predict([0], scale=1), "leave scale= out"),
        (lambda: ladder(3, groups=[1, 1, 1]).predict([0]), "Pass groups="),
        (lambda: ladder(3, weights=[1, 1, 1]).predict([0]), "Pass weights="),
        (lambda: ladder(3).predict(pl.DataFrame(np.ones((2, 3)))), "predictions has shape"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("score", SCORES)
def test_rows_do_not_depend_on_their_batch_or_on_later_changes(rng, score):
    rows = 70_000  # More than one chunk.
    outputs = as_outputs(rng.normal(size=rows), score)
    y = rng.normal(size=rows)
    options = {
        "scale": rng.uniform(1, 2, rows),
        "groups": rng.integers(0, 3, rows),
        "weights": rng.uniform(1, 2, rows),
    }

    def part(rows):
        return {name: values[rows] for name, values in options.items()}

    calibration = calibrate_regression(outputs[:300], y[:300], score=score, **part(slice(300)))
    whole = calibration.predict(outputs, **options)
    alone = {row: calibration.predict(outputs[row], **part(row)) for row in [0, 40_000, rows - 1]}
    before = whole.region(0.1).upper
    for values in [outputs, whole.point, *options.values()]:
        values[:] = 1
    np.testing.assert_array_equal(whole.region(0.1).upper, before)
    p_values = whole.p_value(y)
    for row, one in alone.items():
        assert one.shape == ()
        assert one.region(0.1).upper == before[row]
        assert one.p_value(y[row]) == p_values[row] == whole[row].p_value(y[row])
        assert one.mmi_pi == whole.mmi_pi[row]


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("extra", [None, "groups", "weights"])
def test_kernels_agree_with_array_code(rng, request, score, extra):
    outputs, grid = as_outputs(rng.normal(size=60), score), rng.normal(size=(60, 3))
    options = {extra: rng.integers(1, 3, 60)} if extra else {}

    def answers():
        calibration = calibrate_regression(outputs, grid[:, 0], score=score, **options)
        prediction = calibration.predict(outputs, **options)
        return prediction.p_value(grid), prediction.region(0.2).upper, prediction.mmi_pi

    expected = answers()
    request.getfixturevalue("compiled")
    np.testing.assert_equal(answers(), expected)


@pytest.mark.parametrize("factor", [1e9, 1e-9])
def test_bounds_follow_the_unit(factor):
    calibration = calibrate_regression(np.ones(19) * factor, np.arange(2, 21) * factor)
    np.testing.assert_allclose(interval(calibration, 0.1, factor), [-17 * factor, 19 * factor])


def test_quantiles_that_cross_after_correction_leave_the_midpoint():
    calibration = calibrate_regression([[0, 2]] * 19, [1] * 19, score="quantile")
    prediction = calibration.predict([[4, 5], [4, 8]])
    assert [prediction.region(0.1).pieces(row) for row in (0, 1)] == [[(4.5, 4.5)], [(5, 7)]]
    raw = prediction.region(0.1, allow_empty=True)
    assert (raw.empty.tolist(), raw.size.tolist(), raw.pieces(0)) == ([True, False], [0, 2], [])
    assert not raw.contains(4.5).any()


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("scale", [None, 0.7])
@pytest.mark.parametrize("old", [np.float32, np.float64])
@pytest.mark.parametrize("new", [np.float32, np.float64])
def test_a_pair_that_was_observed_is_in_its_region(rng, score, scale, old, new):
    pairs = rng.normal(size=(30, 2)) * 10.0 ** rng.integers(-3, 4, (30, 2))
    center, y = np.vstack([[0.2, 0.9], pairs, pairs[:, [0, 0]] * [1, 1.001]]).T
    outputs, groups = as_outputs(center, score), np.arange(len(y))
    calibration = calibrate_regression(
        np.repeat(outputs, 19, 0).astype(old),
        np.repeat(y, 19).astype(old),
        score=score,
        scale=scale and old(scale),
        groups=np.repeat(groups, 19),
    )
    prediction = calibration.predict(outputs.astype(new), scale=scale and new(scale), groups=groups)
    assert prediction.region(0.1).contains(y.astype(new)).all()
    assert prediction.region(0.1).contains(y).all()
    np.testing.assert_array_equal(prediction.p_value(y.astype(new)), 1)


def test_rounding_widens_an_interval_by_no_more_than_it_must():
    lower, upper = interval(calibrate_regression([0.2] * 19, [0.9] * 19), 0.1, 0.2)
    assert 0 <= Fraction(upper) - Fraction(0.9) <= 2**-52
    assert lower == pytest.approx(-0.5, abs=1e-15)


def test_memory_is_linear_in_the_rows(rng):
    center, y, weights = rng.uniform(1, 2, (3, 100_000))
    tracemalloc.start()
    prediction = calibrate_regression(center, y, weights=weights).predict(center, weights=weights)
    covered = prediction.region(0.1).contains(y).mean()
    assert np.mean(prediction.p_value(y) > 0.1) == covered == pytest.approx(0.9, abs=0.01)
    assert prediction.mmi_pi.shape == (100_000,)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("targets", [(), (2,)])
def test_no_new_rows_give_an_empty_result(rng, score, targets):
    y = rng.normal(size=(20, *targets))
    prediction = calibrate_regression(as_outputs(0 * y, score), y, score=score).predict([])
    assert prediction.region(0.1).lower.shape == (0, *targets)
    assert prediction.p_value(y[:0]).shape == prediction.mmi_pi.shape == (0,)
    assert len(prediction) == len(prediction.to_frame()) == 0


def test_a_column_is_one_target():
    calibration = calibrate_regression(np.zeros((19, 1)), np.arange(1, 20)[:, None])
    assert calibration.predict([[0], [1]]).region(0.1).upper.tolist() == [18, 19]


def test_bins_of_noisy_counts_serve_as_a_reference():
    knots, mass = np.array([1, 2, 3, np.inf]), np.array([99, 47, 14, 14.0])
    reference = Reference(knots=knots, starts=np.array([0, 4]), mass=mass, size=99)
    prediction = RealCalibration(reference=reference, scorer=ladder(1).scorer).predict([10.0])
    assert prediction.region(0.2).pieces(0) == [(8, 12)]
    np.testing.assert_allclose(prediction.p_value([[10, 11.5, 50]]), [[1, 0.48, 0.15]])
    assert prediction.mmi_pi[0] == pytest.approx(0.52 * 0.48 + 0.33 * 0.15)


def saved_example():
    y = np.stack([np.arange(1.0, 21), np.arange(20.0, 0, -1)], axis=1)
    return calibrate_regression(
        pl.DataFrame({"u": np.zeros(20), "v": np.zeros(20)}),
        y,
        score="signed",
        scale=[1, 2],
        groups=["north", "south"] * 10,
        weights=np.ones(20),
    )


@pytest.mark.parametrize("source", ["memory", "file", "pickle", "first format"])
def test_saved_calibrations_predict_alike(tmp_path, source):
    saved_example().save(tmp_path / "model")
    calibration = {
        "memory": saved_example,
        "file": lambda: plausibly.load(tmp_path / "model"),
        "pickle": lambda: pickle.loads(pickle.dumps(saved_example())),
        "first format": lambda: plausibly.load(VERSION_1),
    }[source]()
    assert repr(calibration) == (
        "RealCalibration(rows: 20; score: signed; scaled; 2 targets; 2 groups; weighted)"
    )
    new = pl.DataFrame({"v": [100.0], "u": [0.0]})
    with warnings.catch_warnings(action="error"):
        prediction = calibration.predict(new, scale=[1, 2], groups=["south"], weights=[1])
    assert prediction.region(0.2).pieces(0) == [([0.5, 101], [20, 140])]


def test_a_large_batch_gets_the_intervals_of_its_parts(rng):
    calibration = plausibly.calibrate_regression(*rng.normal(size=(2, 99)), score="signed")
    predictions = rng.normal(size=600_000)
    whole = calibration.predict(predictions).region(0.2)
    parts = [calibration.predict(part).region(0.2) for part in np.split(predictions, 6)]
    assert np.array_equal(whole.lower, np.concatenate([part.lower for part in parts]))
    assert np.array_equal(whole.upper, np.concatenate([part.upper for part in parts]))


def test_a_box_of_many_targets_is_as_wide_as_the_largest_error(rng):
    targets = rng.normal(size=(19, 20))
    calibration = plausibly.calibrate_regression(np.zeros_like(targets), targets)
    radius = np.sort(abs(targets).max(axis=1))[17]
    assert calibration.predict(np.zeros((1, 20))).region(0.1).upper.tolist() == [[radius] * 20]
