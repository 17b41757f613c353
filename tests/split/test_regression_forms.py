"""What regression shares with classification: own scores, batch axes, smoothing and batches."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import plausibly
from plausibly import InputError, calibrate_regression, calibrate_regression_batches, credal
from plausibly._arrays.libraries import to_numpy
from plausibly.scores import Absolute, Quantile, RealScore, Signed

lenient = pytest.mark.filterwarnings("ignore::plausibly.PlausiblyWarning")


@dataclass(frozen=True, eq=False)
class Tilted(RealScore):
    """A residual with a cost of its own for each side."""

    costs: np.ndarray

    def distance(self, predictions, y):
        return np.maximum(self.costs[0] * (predictions - y), self.costs[1] * (y - predictions))


class Standardised(RealScore):
    output_shape = (2,)

    def distance(self, predictions, y):
        return abs(y - predictions[..., 0]) / predictions[..., 1]


@pytest.mark.parametrize(
    ("name", "score"), [("absolute", Absolute()), ("signed", Signed), ("cqr", Quantile())]
)
def test_a_name_stands_for_an_object(name, score, rng):
    y, outputs = rng.normal(size=30), rng.normal(size=(30, 2) if name == "cqr" else 30)
    named, given = (calibrate_regression(outputs, y, score=s) for s in (name, score))
    assert named.score == given.score
    assert_array_equal(named.reference.knots, given.reference.knots)
    with pytest.raises(InputError, match="not one of 'lac'"):
        plausibly.calibrate([[1, 0]], [0], score=score)


@pytest.mark.parametrize("targets", [(), (2,)])
@pytest.mark.parametrize("extra", [None, "scale", "groups", "weights"])
def test_a_function_gives_what_the_built_in_score_does(targets, extra, rng, asarray):
    center, y = rng.integers(-9, 9, (2, 60, *targets)) * 1.0
    options = {extra: rng.integers(1, 3, y.shape if extra == "scale" else 60)} if extra else {}
    own, built_in = (
        calibrate_regression(center, y, score=score, **options).predict(asarray(center), **options)
        for score in (lambda predictions, y: abs(y - predictions), "absolute")
    )
    for ask in [
        lambda p: p.region(0.2).lower,
        lambda p: p.region(0.2).upper,
        lambda p: p.p_value(y + 0.25),
        lambda p: p.credal_set.lower((-7.25, 12.25)),
    ]:
        assert_allclose(to_numpy(ask(own)), to_numpy(ask(built_in)), atol=2e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_ends_of_an_own_score_are_exact_to_the_bit(dtype, rng):
    center = rng.uniform(1, 50, 99).astype(dtype)
    y = center * rng.lognormal(size=99).astype(dtype)
    prediction = calibrate_regression(center, y, score=lambda p, y: abs(np.log(y / p))).predict(
        center
    )
    region, ratio = prediction.region(0.1), np.exp(np.sort(abs(np.log(y / center)))[89])
    assert_allclose([region.lower, region.upper], [center / ratio, center * ratio], rtol=1e-5)
    for end, outwards in [(region.lower, -np.inf), (region.upper, np.inf)]:
        assert (prediction.p_value(end) > 0.1).all()
        assert (prediction.p_value(np.nextafter(end, dtype(outwards))) <= 0.1).all()
    assert (prediction.p_value(-1) == 0.01).all()
    with pytest.warns(plausibly.PlausiblyWarning):
        assert prediction[0].region(0.001).pieces() == [(-np.inf, np.inf)]


def test_a_score_may_take_several_outputs():
    outputs = np.tile([0.0, 2.0], (19, 1))
    calibration = calibrate_regression(outputs, 2 * np.arange(1, 20), score=Standardised())
    prediction = calibration.predict([[100, 1], [100, 4]])
    assert_allclose(prediction.region(0.1).upper, [118, 172])
    assert prediction.point.tolist() == [100, 100]


@pytest.mark.parametrize(
    "score",
    [lambda p, y: y - p, lambda p, y: np.sin(3 * (y - p)) ** 2, lambda p, y: np.sqrt(y - p)],
)
def test_a_score_whose_regions_are_no_intervals_is_refused(score, rng):
    with pytest.raises(InputError, match="must rise on both sides"):
        calibrate_regression(np.zeros(50), rng.normal(size=50), score=score)


def test_an_own_score_is_saved_with_its_arrays_and_recognised(tmp_path):
    path, costs = tmp_path / "model", np.array([1.0, 2.0])
    calibrate_regression(np.zeros(19), np.arange(1, 20), score=Tilted(costs)).save(path)
    for score in (Tilted, Tilted(costs), Tilted(costs).distance):
        assert plausibly.load(path, score=score).predict(100).region(0.1).pieces() == [(64, 118)]
    for score, message in [(None, "score of your own"), (Tilted(costs[::-1]), "other scores")]:
        with pytest.raises(InputError, match=message):
            plausibly.load(path, score=score)


@pytest.mark.parametrize("score", ["absolute", "signed", "quantile"])
def test_leading_axes_are_a_batch(score, rng, asarray):
    y, scale = rng.normal(size=(6, 4, 5)), rng.uniform(1, 2, (6, 4, 5))
    outputs = rng.normal(size=(*y.shape, 2) if score == "quantile" else y.shape)
    groups, rows = np.arange(6) % 2, outputs.reshape(120, *outputs.shape[3:])
    flat = {"scale": scale.ravel(), "groups": groups.repeat(20)}
    expected = calibrate_regression(rows, y.ravel(), score=score, **flat).predict(
        asarray(rows), **flat
    )
    calibration = calibrate_regression(
        outputs, y, score=score, scale=scale, groups=groups, joint=False
    )
    images = calibration.predict(asarray(outputs), scale=scale, groups=groups)
    assert images.shape == y.shape
    for ask in [
        lambda p, y: p.region(0.2).lower,
        lambda p, y: p.p_value(y),
        lambda p, y: p.covers(y, 0.2),
        lambda p, y: p.credal_set.cdf(y).upper,
        lambda p, y: p.mmi_pi,
    ]:
        whole = to_numpy(ask(expected, y.ravel())).reshape(y.shape)
        assert_array_equal(to_numpy(ask(images, y)), whole)
        for key in [2, (slice(1, 3), 0), (..., 4), (1, 2, 3), y > 0]:
            assert_array_equal(to_numpy(ask(images[key], y[key])), whole[key])
    assert images.to_frame().equals(expected.to_frame())
    assert plausibly.evaluate.coverage(images, y, 0.2, groups=groups).rows == 120


def test_images_are_never_taken_for_several_targets():
    with pytest.raises(InputError, match="joint=False"):
        calibrate_regression(np.zeros((9, 4, 4)), np.ones((9, 4, 4)))


def test_batches_give_the_same_calibration(rng, saved_bytes):
    center, y, scale, weights = rng.uniform(1, 2, (4, 100))
    columns = {"predictions": center, "targets": y, "scale": scale, "weights": weights}
    columns["groups"] = np.repeat(["c", None, "a", "b"], 25)
    batches = ({name: v[at : at + 32] for name, v in columns.items()} for at in range(0, 100, 32))
    streamed = calibrate_regression_batches(batches, score="signed")
    assert saved_bytes(streamed) == saved_bytes(calibrate_regression(**columns, score="signed"))
    with pytest.raises(InputError, match="Row 101 of targets"):
        calibrate_regression_batches([(center, y), ([1, 1], [1, np.nan])])


POINTS = np.arange(-12, 12.25, 0.25)


@pytest.mark.parametrize("score", ["absolute", "signed", "quantile"])
@pytest.mark.parametrize("weighted", [False, True])
def test_smoothing_follows_its_definition_at_ties(score, weighted, rng):
    y, mass = rng.integers(-4, 5, 12) * 1.0, rng.integers(1, 4, 12) if weighted else np.ones(12)
    outputs = np.tile([-1.0, 1.0], (40, 1)) if score == "quantile" else np.zeros(40)
    old, new = ({"weights": mass}, {"weights": 1}) if weighted else ({}, {})
    calibration = calibrate_regression(outputs[:12], y, score=score, smooth=True, **old)
    prediction = calibration.predict(outputs, rng=np.random.default_rng(3), **new)
    share = np.random.default_rng(3).random((40, 2))[:, 1:]

    def rank(formula, share):
        known, own = formula(y)[:, None], formula(POINTS)
        return (mass @ (known > own) + share * (1 + mass @ (known == own))) / (1 + mass.sum())

    p = rank(abs, share)
    if score == "signed":
        p = 2 * np.minimum(rank(np.negative, share), rank(np.positive, 1 - share))
    assert_allclose(prediction.p_value(POINTS[None]), p)
    for alpha in (0.02, 0.2, 0.5, 0.9):
        assert_array_equal(prediction.covers(POINTS[None], alpha, allow_empty=True), p > alpha)
        assert not prediction.region(alpha).empty.any()
    assert_allclose(prediction.credibility, p.max(axis=1))
    contour = np.sort(prediction.plausibility(POINTS[None]), axis=1)
    levels = np.where(contour == 1, 0, contour)
    assert_allclose(prediction.mmi_tv, levels.max(axis=1))
    gaps = np.diff(np.sort(levels, axis=1), prepend=0, append=1)
    assert_allclose(prediction.mmi_pi, (1 - np.sum(gaps**2, axis=1)) / 2)


@pytest.mark.parametrize("score", ["absolute", "signed"])
def test_smoothing_misses_exactly_alpha_however_targets_tie(score, rng):
    torch = pytest.importorskip("torch")
    y, draws = rng.integers(-2, 3, 10) * 1.0, torch.linspace(0.0005, 0.9995, 1000, dtype=float)
    missed = [
        ~calibrate_regression(np.full(9, 100.0), 100 + np.delete(y, row), score=score, smooth=True)
        .predict(np.full(1000, 100.0), rng=draws[:, None].repeat(1, 2))
        .covers(100 + y[row], 0.13, allow_empty=True)
        for row in range(10)
    ]
    assert np.mean(missed) == pytest.approx(0.13, abs=1e-3)


def test_the_credal_set_answers_what_makes_sense_on_the_line():
    prediction = calibrate_regression([[0, 2]] * 9, np.arange(9), score="cqr").predict(
        [[0, 0], [-5, 9]]
    )
    credal_set = prediction.credal_set
    assert_array_equal(credal.mmi(credal_set), prediction.mmi_tv)
    assert_array_equal(credal.mmi_bound(credal_set), prediction.mmi_tv)
    bins = credal_set.coarsen([-3, 1, 4])
    assert_array_equal(bins.upper([0]), credal_set.upper((-np.inf, -3)))
    assert_array_equal(bins.lower([0, 1, 2]), credal_set.lower((-np.inf, 4)))
    assert credal.gamma_minimax(bins, [[0, 0, 9, 9], [1, 1, 1, 1]]).tolist() == [1, 1]
    for call, name in [
        (lambda: credal.hartley(credal_set), "credal.hartley"),
        (lambda: credal.mmi(credal_set, functions="dudley"), "credal.mmi with functions='dudley'"),
        (credal_set.to_hull, "to_hull"),
    ]:
        with pytest.raises(InputError, match=f"{name} needs finitely many outcomes"):
            call()
