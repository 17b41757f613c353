"""Bounds, integers and transforms keep the guarantee, and refuse what cannot be."""

import numpy as np
import pytest

import plausibly
from plausibly import InputError, RealPrediction, calibrate_regression
from plausibly.prediction.real_restricted import restricted
from plausibly.prediction.support import Support

ROOT = (np.sqrt, np.square)
SUPPORTS = [
    {"bounds": (0, 12)},
    {"bounds": (0, None), "integer": True},
    {"bounds": (0, None), "transform": "log1p"},
    {"bounds": (0, 12), "transform": "log1p", "integer": True},
    {"bounds": (0, None), "transform": ROOT, "integer": True},
]


def ladder(n=19, **options):
    return calibrate_regression(np.zeros(n), np.arange(1, n + 1), **options)


def counts(rows, seed=0):
    rng = np.random.default_rng(seed)
    mean = rng.uniform(0.2, 6, rows)
    return mean + rng.normal(0, 0.5, rows), np.minimum(rng.poisson(mean), 12).astype(float)


def test_regions_end_at_the_bounds():
    prediction = ladder(bounds=(0, None)).predict([2.0, -30.0])
    assert repr(prediction.region(0.1)) == "Region([0, 20]; [0, 0])"
    assert prediction.region(0.1, allow_empty=True).empty.tolist() == [False, True]
    assert prediction.point.tolist() == [2, 0]
    assert prediction[0].p_value([-1e-9, 0]).tolist() == [0, 0.95]
    assert prediction[0].credal_set.lower((0, np.inf)) == 1


def test_an_integer_region_shrinks_to_its_integers():
    prediction = ladder(integer=True).predict([0.4])
    assert repr(prediction.region(0.1)) == "Region([-17, 18])"
    narrow = calibrate_regression(np.full(9, 0.1), np.zeros(9), integer=True).predict([2.6])
    assert repr(narrow.region(0.2)) == "Region([3, 3])"
    assert narrow.region(0.2, allow_empty=True).empty.all()


def test_a_logarithm_makes_errors_relative():
    prediction = calibrate_regression([4, 8, 2], [8, 8, 8], transform="log").predict([100.0])
    region = prediction.region(0.5)
    np.testing.assert_allclose([region.lower, region.upper], [[50], [200]], rtol=1e-13)
    assert prediction.point == 100
    assert prediction.p_value([[0, 50.1, 401]]).tolist() == [[0.25, 0.75, 0.25]]


@pytest.mark.parametrize("options", SUPPORTS)
@pytest.mark.parametrize("score", ["absolute", "signed"])
def test_leaving_each_row_out_misses_no_more_than_alpha(options, score):
    center, y = counts(40)
    asked = [{}, {"side": "upper"}, {"side": "lower"}, {"below": 0.05}]
    misses = np.zeros(len(asked))
    for row in range(40):
        others = np.delete(center, row), np.delete(y, row)
        prediction = calibrate_regression(*others, score=score, **options).predict(center[[row]])
        regions = [prediction.region(0.2, allow_empty=True, **how) for how in asked]
        misses += [not region.contains(y[row]) for region in regions]
    assert (misses <= 8).all()
    if "transform" not in options:  # No scores tie.
        assert (misses == 8).all()


@pytest.mark.parametrize("options", SUPPORTS)
def test_a_region_is_where_the_p_value_exceeds_alpha(options):
    center, y = counts(99)
    prediction = calibrate_regression(center, y, **options).predict(counts(30, 1)[0] * 3 - 3)
    grid = np.arange(-2, 20, 0.25)[None]
    for alpha in (0.1, 0.5, 0.9):
        inside = prediction.region(alpha, allow_empty=True).contains(grid)
        assert (inside == (prediction.p_value(grid) > alpha + 1e-12)).all()
        assert (
            prediction.covers(grid, alpha) == (prediction.plausibility(grid) > alpha + 1e-12)
        ).all()


@pytest.mark.parametrize("transform", ["log", "log1p", ROOT])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_never_loses_a_target_that_ties(transform, dtype):
    targets = np.arange(1, 200, dtype=dtype) * 37
    centers = (targets * np.resize([0.3, 1.7], 199)).astype(dtype)
    options = {"bounds": (0, None), "integer": True, "transform": transform}
    groups = np.arange(199)
    calibration = calibrate_regression(centers, targets, groups=groups, **options)
    prediction = calibration.predict(centers, groups=groups)
    for side in ("both", "upper", "lower"):
        assert prediction.region(0.5, side=side).contains(targets).all()


@pytest.mark.parametrize("transform", [None, "log", "log1p"])
@pytest.mark.parametrize(("old", "new"), [(np.float64, np.float32), (np.float32, np.float64)])
def test_another_precision_never_loses_a_target_that_ties(transform, old, new):
    centers, targets, groups = np.linspace(0.9, 1.1, 400), np.ones(400), np.arange(400)
    options = {"bounds": (0.5, None), "transform": transform, "groups": groups}
    calibration = calibrate_regression(centers.astype(old), targets, **options)
    prediction = calibration.predict(centers.astype(new), groups=groups)
    for side in ("both", "upper", "lower"):
        assert prediction.region(0.5, side=side).contains(targets).all()


def test_mmi_is_of_the_whole_line():
    assert calibrate_regression([1] * 3, [2, 3, 4], transform="log").predict(5).mmi_tv == 1
    with pytest.raises(InputError, match="whole line"):
        _ = ladder(bounds=(0, None)).predict([1]).mmi_tv


@pytest.mark.parametrize(
    ("options", "targets", "message"),
    [
        (
            {"bounds": (0, None)},
            [1, -2],
            r"Row 1 of targets has the value -2. It is outside \[0, inf",
        ),
        ({"integer": True}, [1, 2.5], "Row 1 of targets has the value 2.5. It is no whole"),
        ({"transform": "log"}, [1, 0], "Row 1 of targets has the value 0. transform="),
        ({"transform": "log"}, [1, -1], "Row 1 of targets .* or change transform="),
        ({"transform": "exp"}, [1, 2], "must be one of"),
        ({"transform": np.sqrt}, [1, 2], "and its inverse"),
        ({"transform": ROOT}, [1, 2], "must be defined, and rise"),
        ({"transform": (np.sqrt, np.exp), "bounds": (0, None)}, [1, 2], "does not undo"),
        ({"bounds": 0}, [1, 2], "not a pair"),
        ({"bounds": (3, 1)}, [1, 2], "one value or none"),
        ({"bounds": (np.nan, 1)}, [1, 2], "one value or none"),
    ],
)
def test_refusals(options, targets, message):
    with pytest.raises(InputError, match=message):
        calibrate_regression([1, 1], targets, **options)


def test_evaluation_refuses_an_impossible_target_and_a_logarithm_its_prediction():
    with pytest.raises(InputError, match="Row 1 of targets"):
        plausibly.evaluate.coverage(ladder(bounds=(0, None)).predict([1, 1]), [1, -1], 0.1)
    with pytest.raises(InputError, match="Row 1 of predictions has the value -3"):
        calibrate_regression([1, 1], [1, 2], transform="log").predict([1, -3])


def test_a_box_is_cut_in_every_target():
    errors = np.arange(1, 20)[:, None] * [1, 1]
    prediction = calibrate_regression(np.zeros((19, 2)), errors, bounds=(0, 30)).predict([[2, 20]])
    assert repr(prediction.region(0.1)) == "Region([0, 20] x [2, 30])"
    assert prediction.p_value([[[2, 20], [2, 31]]]).tolist() == [[1, 0]]
    assert prediction.credal_set.lower(([0, 0], [30, 30])) == 1


def test_any_method_can_be_restricted():
    functions = plausibly.full.Mean().fit([0.3, 0.4, 0.6, 0.7]).predict_credal().functions
    prediction = RealPrediction(restricted(functions, Support.of((0.2, 1))))
    assert repr(prediction.region(0.2)) == "Region([0.2, 0.8333])"


def test_the_support_is_saved(tmp_path):
    center, y = counts(50)
    for options in SUPPORTS:
        calibration = calibrate_regression(center, y, **options)
        calibration.save(tmp_path / "file")
        own = {"transform": ROOT} if options.get("transform") is ROOT else {}
        loaded = plausibly.load(tmp_path / "file", **own)
        assert loaded.predict(center).to_frame().equals(calibration.predict(center).to_frame())
    with pytest.raises(InputError, match="never saved"):
        plausibly.load(tmp_path / "file")
    with pytest.raises(InputError, match="not the one"):
        plausibly.load(tmp_path / "file", transform=(np.log1p, np.expm1))


def test_results_stay_in_their_library(asarray):
    center, y = counts(99)
    calibration = calibrate_regression(center, y, **SUPPORTS[3])
    ours, plain = (calibration.predict(values) for values in (asarray(center), center))
    for how in ({}, {"side": "upper"}):
        upper = ours.region(0.1, **how).upper
        assert type(upper) is type(asarray(center))
        np.testing.assert_array_equal(upper, plain.region(0.1, **how).upper)


def test_a_restricted_region_compiles():
    jax = pytest.importorskip("jax")
    center, y = counts(99)
    calibration = calibrate_regression(center, y, **SUPPORTS[3])
    upper = jax.jit(lambda held, x: held.predict(x).region(0.1).upper)(calibration, center)
    np.testing.assert_array_equal(upper, calibration.predict(center).region(0.1).upper)
    with pytest.raises(InputError, match="outside the compiled function"):
        jax.jit(lambda x: calibration.predict(x).region(0.1, side="upper").upper)(center)


def test_a_box_that_holds_no_integers_keeps_the_nearest():
    errors = np.full((19, 2), 0.1)
    calibration = plausibly.calibrate_regression(errors, 0 * errors, integer=True)
    prediction = calibration.predict([[2.4, 6.7]])
    assert prediction.region(0.1).pieces(0) == [([2, 7], [2, 7])]
    assert prediction.region(0.1, allow_empty=True).empty.all()


def test_unequal_tails_that_hold_no_integer_keep_the_nearest():
    calibration = plausibly.calibrate_regression(np.full(99, 0.1), np.zeros(99), integer=True)
    prediction = calibration.predict([2.5, 2.1])
    assert prediction.region(0.2, below=0.05).lower.tolist() == [2, 2]
    assert prediction.region(0.2, below=0.05, allow_empty=True).empty.tolist() == [True, False]
