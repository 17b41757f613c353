"""The predictive distribution of split regression, against its definition written out."""

from fractions import Fraction
from math import ceil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import plausibly
from plausibly import InputError, PlausiblyWarning, calibrate_regression, credal

INF = np.inf


def worked(**options):
    calibration = calibrate_regression(np.full(4, 5.0), [3, 5, 5, 8], scale=1, **options)
    return calibration.predict(10.0, scale=2).distribution


def ladder(n, **options):
    return calibrate_regression(np.zeros(n), np.arange(1, n + 1), **options)


def stocking(y, stock):
    return 3 * np.maximum(y - stock, 0) + np.maximum(stock - y, 0)


def test_worked_values():
    distribution = worked()
    assert distribution.cdf(10) == (3 / 5, 4 / 5)
    assert distribution.exceedance(10) == (1 / 5, 2 / 5)
    assert distribution.quantile(0.1) == (-INF, 6)
    assert distribution.quantile(0.75) == (10, 16)
    assert distribution.order(shortage=3, excess=1) == 16
    np.testing.assert_allclose(distribution.crps([10, 12, 20]), [5 / 8, 13 / 8, 61 / 8])
    pits = [distribution.pit(10, rng=seed) for seed in range(200)]
    assert 1 / 5 <= min(pits) < 0.22
    assert 0.78 < max(pits) <= 4 / 5
    assert distribution.expected_loss(stocking, 16).upper == INF
    bounded = worked(bounds=(0, 20))
    np.testing.assert_allclose(bounded.expected_loss(stocking, 16), [22 / 5, 10])
    np.testing.assert_allclose(bounded.expected_loss(stocking, 13), [22 / 5, 53 / 5])
    np.testing.assert_allclose(bounded.cdf([-1, 0, 20]), [[0, 0, 1], [0, 0.2, 1]])


def test_one_sided_regions_and_unequal_tails():
    assert repr(ladder(19).predict([0]).region(0.1, side="upper")) == "Region([-inf, 18])"
    prediction = ladder(19, bounds=(0, None)).predict([2])
    assert repr(prediction.region(0.1, side="upper")) == "Region([0, 20])"
    assert repr(prediction.region(0.1, side="lower")) == "Region([4, inf])"
    assert repr(prediction.region(0.2, below=0.05)) == "Region([3, 19])"
    assert ladder(48).predict(0).distribution.quantile([0.95, 0.99]).upper.tolist() == [47, INF]
    with pytest.warns(PlausiblyWarning, match="needs at least 99"):
        assert prediction.region(0.01, side="upper").upper == INF
    for wrong in ({"side": "left"}, {"below": 0.2}, {"side": "upper", "below": 0.05}):
        with pytest.raises(InputError):
            prediction.region(0.1, **wrong)


@pytest.mark.parametrize("n", [4, 9, 19, 48, 99])
def test_ranks_are_decided_on_integers(n):
    levels = [Fraction(percent, 100) for percent in range(1, 100)]
    atoms = np.array([-INF, *range(1, n + 1), INF])
    ranks = np.array([ceil(level * (n + 1)) for level in levels])
    for dtype in (np.float64, np.float32):
        bounds = ladder(n).predict(0).distribution.quantile(np.array(levels, dtype))
        np.testing.assert_array_equal(bounds, [atoms[ranks - 1], atoms[ranks]])


def sample(rows, seed, names):
    rng = np.random.default_rng(seed)
    center = rng.uniform(1, 9, rows)
    beside = {
        "scale": rng.uniform(0.5, 2, rows),
        "groups": rng.integers(0, 3, rows),
        "weights": rng.uniform(0.2, 3, rows),
    }
    y = np.clip(center + rng.normal(0.5, 2, rows), 0, 10)
    return center, y, {name: beside[name] for name in names}


@pytest.mark.parametrize("names", [(), ("scale",), ("groups", "scale"), ("weights", "groups")])
@pytest.mark.parametrize("support", ["line", "bounds", "log1p", "integer"])
def test_against_the_atoms_written_out(names, support):
    (center, y, old), (new, truth, given) = sample(60, 0, names), sample(7, 1, names)
    options = {"line": {}, "log1p": {"transform": "log1p"}, "integer": {"integer": True}}
    options = options.get(support, {}) | ({} if support == "line" else {"bounds": (0, 10)})
    y, truth = (y.round(), truth.round()) if support == "integer" else (y, truth)
    forward, back = (np.log1p, np.expm1) if support == "log1p" else (np.positive, np.positive)
    low, high = options.get("bounds", (-INF, INF))
    ours = calibrate_regression(center, y, **old, **options).predict(new, **given).distribution
    scale, groups, weights = (old.get(name, np.ones(60)) for name in ("scale", "groups", "weights"))
    residuals, levels = (forward(y) - forward(center)) / scale, np.array([0.013, 0.31, 0.77, 0.99])
    results = ours.cdf(truth), ours.quantile(levels[None]), ours.crps(truth)
    losses = ours.expected_loss(lambda y, at: np.minimum(stocking(y, at), 40), new)
    for row in range(7):
        own = {name: given.get(name, np.ones(7))[row] for name in ("scale", "groups", "weights")}
        kept = groups == own["groups"]
        order = np.argsort(residuals[kept])
        atoms = np.clip(back(forward(new[row]) + own["scale"] * residuals[kept][order]), low, high)
        atoms, mass = atoms.round() if support == "integer" else atoms, weights[kept][order]
        total = mass.sum() + own["weights"]
        below = mass[atoms <= truth[row]].sum() / total
        cdf = [1, 1] if truth[row] >= high else [below, below + own["weights"] / total]
        np.testing.assert_allclose([end[row] for end in results[0]], cdf)

        def quantiles(levels):
            ends = np.r_[low, atoms, high]  # noqa: B023
            lower = np.r_[0, mass.cumsum()] / total  # noqa: B023
            upper = lower + own["weights"] / total  # noqa: B023
            return ends[upper.searchsorted(levels)], ends[lower.searchsorted(levels)]

        np.testing.assert_allclose([end[row] for end in results[1]], quantiles(levels))
        shares = mass / mass.sum()
        energy = (
            shares @ abs(atoms - truth[row]) - shares @ abs(atoms[:, None] - atoms) @ shares / 2
        )
        np.testing.assert_allclose(results[2][row], energy)
        first, last = quantiles((np.arange(50_000) + 0.5) / 50_000)
        near = [np.floor(new[row]), np.ceil(new[row])] if support == "integer" else [new[row]]
        least = np.min([stocking(np.clip(at, first, last), new[row]) for at in near], axis=0)
        most = np.maximum(stocking(first, new[row]), stocking(last, new[row]))
        expected = [np.minimum(loss, 40).mean() for loss in (least, most)]
        np.testing.assert_allclose([end[row] for end in losses], expected, atol=2e-3)


def outputs_for(score, center):
    spread = 0.3 + center / 5
    if score == "deviation":
        return np.stack([center, spread], axis=1)
    steps = {"absolute": 0, "pair": [-1, 1], "three": [-1, 0, 2], "five": [-2, -2, 0, 0.5, 1]}[
        score
    ]
    return center if score == "absolute" else center[:, None] + spread[:, None] * steps


NAMES = {"pair": "quantile", "three": "quantile", "five": "quantile"}


@pytest.mark.parametrize("score", ["absolute", "deviation", "pair", "three", "five"])
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_leaving_each_row_out_is_exact(score, unit):
    center = np.random.default_rng(0).uniform(1, 9, 40)
    y = unit * (center + np.random.default_rng(1).normal(0, 2, 40))
    outputs, ranks, misses = unit * outputs_for(score, center), [], np.zeros(4)
    for row in range(40):
        others = np.delete(outputs, row, 0), np.delete(y, row)
        prediction = calibrate_regression(*others, score=NAMES.get(score, score)).predict(
            outputs[row]
        )
        ranks.append(int(40 * prediction.distribution.pit(y[row], rng=row)))
        asked = [{}, {"side": "upper"}, {"side": "lower"}, {"below": 0.05}]
        misses += [not prediction.region(0.3, **how).contains(y[row]) for how in asked]
    assert sorted(ranks) == list(range(40))
    assert misses.tolist() == [12] * 4


@pytest.mark.parametrize("score", ["absolute", "deviation", "pair", "three", "five"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_that_ties_is_on_both_of_its_bounds(score, dtype):
    rng, groups = np.random.default_rng(0), np.arange(3000)
    outputs = outputs_for(score, rng.uniform(0, 3, 3000)).astype(dtype)
    y = rng.uniform(-2, 4, 3000).astype(dtype)
    calibration = calibrate_regression(outputs, y, score=NAMES.get(score, score), groups=groups)
    prediction = calibration.predict(outputs, groups=groups)
    for side in ("both", "upper", "lower"):
        assert prediction.region(0.5, side=side).contains(y).all()
    distribution = prediction.distribution
    assert (distribution.cdf(y).lower == 0.5).all()
    assert (distribution.cdf(y - 1e-5).lower == 0).all()
    assert (distribution.cdf(distribution.quantile(0.5).upper).lower == 0.5).all()
    np.testing.assert_allclose(distribution.crps(y), 0, atol=1e-6)


def test_many_quantiles_predict_their_median():
    quantiles = np.tile([10.0, 0, 2], (19, 1))
    calibration = calibrate_regression(quantiles, np.arange(1, 20), score="quantile")
    prediction = calibration.predict([[100, 102, 110]])
    assert prediction.point == 102
    assert repr(prediction.region(0.1)) == "Region([92, 118])"
    assert repr(prediction.region(0.7)) == "Region([101, 106])"
    uneven = plausibly.scores.Quantiles((0.1, 0.3, 0.7, 0.9))
    assert uneven.center(uneven(np.array([0.0, 2, 6, 30]))) == pytest.approx(4)
    with pytest.raises(InputError, match="on both sides"):
        plausibly.scores.Quantiles((0.6, 0.7, 0.8))
    with pytest.raises(InputError, match=r"Row 1 of predictions has the value 0\. The second"):
        calibrate_regression([[1, 1], [1, 0]], [1, 2], score="deviation")


def test_it_meets_the_finite_p_box():
    distribution = ladder(9, bounds=(0, 12), integer=True).predict([0.0, 2.0]).distribution
    box, outcomes = distribution.coarsen(np.arange(12)), np.arange(13.0)
    assert isinstance(box, credal.PBox)
    ours = distribution.expected_loss(stocking, 7)
    np.testing.assert_allclose(box.lower_expectation(stocking(outcomes, 7)), ours.lower)
    np.testing.assert_allclose(box.upper_expectation(stocking(outcomes, 7)), ours.upper)


def test_crps_survives_residuals_far_from_zero():
    distribution = calibrate_regression(np.zeros(4), 1e12 + np.array([-2, 0, 0, 3])).predict(0)
    assert distribution.distribution.crps(1e12 + 1) == 13 / 16


def test_a_group_never_seen_knows_nothing():
    with pytest.warns(PlausiblyWarning, match="saw no row"):
        prediction = ladder(9, groups=["a"] * 9, bounds=(0, 20)).predict([0, 0], groups=["a", "b"])
    distribution = prediction.distribution
    assert [end[1] for end in distribution.cdf(3)] == [0, 1]
    assert [end[1] for end in distribution.quantile(0.5)] == [0, 20]
    assert [end[1] for end in distribution.expected_loss(lambda y: y)] == [0, 20]
    assert distribution.crps(3)[1] == INF


def test_batches_files_and_empty_input_agree(tmp_path):
    center, y, beside = sample(60, 0, ("groups", "weights", "scale"))
    whole = calibrate_regression(center, y, **beside)
    columns = center, y, *beside.values()
    parts = [[values[start : start + 20] for values in columns] for start in (0, 20, 40)]
    whole.save(tmp_path / "file")
    others = plausibly.calibrate_regression_batches(parts), plausibly.load(tmp_path / "file")
    expected = whole.predict(center, **beside).distribution.crps(y)
    for other in others:
        np.testing.assert_array_equal(
            other.predict(center, **beside).distribution.crps(y), expected
        )
    empty = ladder(9).predict([]).distribution
    answers = empty.crps([]), empty.quantile(0.5)[0], empty.expected_loss(abs)[0], empty.cdf(1)[0]
    assert [answer.shape for answer in answers] == [(0,)] * 4


def test_changing_the_input_changes_nothing():
    center, y, weights, groups = np.zeros(9), np.arange(1.0, 10), np.ones(9), np.zeros(9, int)
    calibration = calibrate_regression(center, y, weights=weights, groups=groups)
    center[:], y[:], weights[:5], groups[:5] = 5, 0, 9, 1
    assert calibration.predict(0, weights=1, groups=0).distribution.quantile(0.5) == (4, 5)


def test_rows_come_back_as_they_came(asarray):
    rows = asarray(np.zeros((2, 3)))
    distribution = ladder(9).predict(rows).distribution
    for answer in (
        distribution.crps(rows),
        distribution.quantile(0.5).upper,
        distribution.cdf(1)[0],
    ):
        assert (type(answer), tuple(answer.shape)) == (type(rows), (2, 3))
    series = pd.Series([0.0, 1.0], [7, 3])
    assert ladder(9).predict(series).region(0.2, side="upper").index.tolist() == [7, 3]
    with pytest.raises(InputError, match="another order"):
        ladder(9).predict(series).distribution.crps(series.sort_index())


def test_dask_answers_as_numpy_does():
    array = pytest.importorskip("dask.array")
    center, y, _ = sample(60, 0, ())
    blocks, draws = array.from_array(center, 25), np.linspace(0, 1, 60)
    lazy = calibrate_regression(blocks, y, bounds=(0, 10)).predict(blocks).distribution
    plain = calibrate_regression(center, y, bounds=(0, 10)).predict(center).distribution
    for ask in (lambda d: d.quantile(0.8).upper, lambda d: d.pit(y, rng=draws)):
        np.testing.assert_array_equal(ask(lazy).compute(), ask(plain))
    with pytest.raises(InputError, match="a uniform draw for each row"):
        lazy.pit(y, rng=0)


def test_what_has_no_signs_says_so():
    saved = Path(__file__).parent / "saved"
    prediction = plausibly.load(saved / "absolute-1.plausibly").predict([0])
    assert repr(prediction.region(0.1)) == "Region([-18, 18])"
    with pytest.raises(InputError, match="Calibrate again"):
        prediction.region(0.2, side="upper")
    signed = plausibly.load(saved / "signed-1.plausibly")
    assert signed.predict(0).distribution.quantile(0.5) == (9, 10)
    with pytest.raises(InputError, match="a low and a high quantile"):
        plausibly.federated.summarize_regression(
            np.ones((9, 3)), np.ones(9), score="quantile", site="a", score_range=5, not_private=True
        )
    with pytest.raises(InputError, match="one target"):
        _ = calibrate_regression(np.zeros((9, 2)), np.ones((9, 2))).predict([[0, 0]]).distribution


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda d: d.quantile(80), "0.8 stands for"),
        (lambda d: d.cdf(np.nan), "must be a number"),
        (lambda d: d.crps(INF), "finite"),
        (lambda d: d.order(shortage=0, excess=1), "A cost"),
        (lambda d: d.pit(1, rng=None), "rng"),
        (lambda d: d.expected_loss(lambda y: -abs(y - 10)), "rises and then falls"),
        (lambda d: d.expected_loss(lambda y: y * y - y), "undefined at y = inf"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(InputError, match=message):
        ask(worked())


@pytest.mark.parametrize("edges", [[2, 1], [1, 1], [[1, 2]]])
def test_bins_need_ascending_edges(edges):
    prediction = plausibly.calibrate_regression(np.zeros(9), np.arange(9)).predict([0])
    for whole in (prediction.distribution, prediction.credal_set):
        with pytest.raises(InputError, match="ascending edges"):
            whole.coarsen(edges)
