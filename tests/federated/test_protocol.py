"""The merged p-values: worked values, oracles, and coverage at every level."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import plausibly
from plausibly import PlausiblyWarning
from plausibly.federated import Plan, Summary, bin_count, merge, summarize, summarize_regression
from plausibly.federated.privacy_noise import expected_shortfall, variance
from plausibly.federated.tails import tail_bounds
from plausibly.scores import APS

LEVELS = np.linspace(0.01, 0.99, 99)


def scored(edges):
    return Plan.for_classes([0], score="precomputed", bins=edges)


def p_values(calibration, scores):
    return calibration.predict(np.asarray(scores, float)[:, None]).p_values[:, 0]


def noise_law(epsilon, reach=400):
    mass = np.exp(-epsilon / 2 * abs(np.arange(-reach, reach + 1)))
    return mass / mass.sum()


def draw_noise(rng, epsilon, size):
    return np.subtract(*rng.geometric(-np.expm1(-epsilon / 2), (2, size)))


def test_worked_values():
    shortfalls = [expected_shortfall([1.0], terms) for terms in (1, 2, 3, 15)]
    assert_allclose(shortfalls, [0.959517, 1.468054, 1.843557, 4.284388], atol=1e-6)
    calibration = merge([Summary("north", 99, 1.0, scored([1, 2, 3]), (52, 31, -2, 14))])
    expected = [1, 1, 0.494681, 0.494681, 0.164681, 0.164681]
    assert_allclose(p_values(calibration, [-9, 1, 1.5, 2, 3, 99]), expected, atol=1e-6)
    assert calibration.provenance["count_noise"] == pytest.approx((2 * variance(1.0)) ** 0.5)


@pytest.mark.parametrize("epsilons", [[0.3], [1.0, 0.5, None, 4.0], [20.0], [None]])
def test_shortfall_and_variance_against_convolution(epsilons):
    law = np.ones(1)
    for epsilon in [epsilon for epsilon in epsilons if epsilon] * 3:
        law = np.convolve(law, noise_law(epsilon))
    values = np.arange(len(law)) - len(law) // 2
    assert expected_shortfall(epsilons, 3) == pytest.approx(law @ values.clip(0), rel=1e-11)
    assert 3 * sum(map(variance, epsilons)) == pytest.approx(law @ values**2)


def test_shortfall_of_much_noise_is_the_normal_one():
    spread = (512 * 1000 * variance(1e-6)) ** 0.5
    assert expected_shortfall([1e-6] * 1000, 512) == pytest.approx(spread / (2 * np.pi) ** 0.5)


@pytest.mark.parametrize("bag", [(3, 3, 3, 3), (1, 1, 1, 9), (20, 2, 1, 1), (9, 5, 4, 2)])
def test_miscoverage_summed_over_every_held_out_row_and_every_noise(bag):
    epsilon, reach, rows = 4.0, 4, sum(bag) - 1
    law, shortfall = noise_law(epsilon, reach), expected_shortfall([epsilon], 2)
    missed = np.zeros(len(LEVELS))
    # The bin just below the middle enters no tail count.
    for first, third, fourth in product(range(-reach, reach + 1), repeat=3):
        chance = law[[first + reach, third + reach, fourth + reach]].prod()
        for held in range(4):
            counts = np.array(bag) - np.eye(4)[held] + [first, 0, third, fourth]
            p = (1 + tail_bounds(counts, rows, shortfall)[held]) / (rows + 1)
            missed += chance * bag[held] / sum(bag) * (p <= LEVELS)
    assert (missed <= LEVELS + 1e-9).all()
    assert missed.max() > 0.1


@pytest.mark.parametrize("sizes", [(3, 3, 3), (20, 60, 200)])
def test_coverage_at_every_level_with_unlike_sites(rng, sizes):
    plan, epsilons, trials = scored(np.linspace(-2, 5, 15)), [0.5, 8.0, 2.0], 1500
    inside = np.append(plan.edges, np.inf)
    laws = np.diff([norm.cdf(inside, *site) for site in [(3, 1), (1, 0.3), (0, 1)]], prepend=0)
    mixture = (np.array(sizes) + 1) @ laws / (sum(sizes) + 3)
    missed = []
    for _ in range(trials):
        summaries = [
            Summary(str(site), rows, e, plan, rng.multinomial(rows, law) + draw_noise(rng, e, 16))
            for site, (rows, e, law) in enumerate(zip(sizes, epsilons, laws, strict=True))
        ]
        missed.append(mixture @ (p_values(merge(summaries), inside)[:, None] <= LEVELS))
    error = np.std(missed, axis=0) / trials**0.5
    assert (np.mean(missed, axis=0) <= LEVELS + 3 * error).all()
    if sum(sizes) > 100:
        assert (np.mean(missed, axis=0) >= LEVELS - 0.2).all()


def test_exact_counts_with_a_bin_for_each_score_give_split_calibration():
    plan, scores = scored(np.arange(1.0, 20)), np.arange(1.0, 20)[:, None]
    summaries = [
        summarize(part, np.zeros(len(part)), site=name, plan=plan, not_private=True)
        for name, part in [("a", scores[::2]), ("b", scores[1::2])]
    ]
    new = np.arange(0, 21, 0.5)
    pooled = p_values(plausibly.calibrate(scores, np.zeros(19), score="precomputed"), new)
    assert_allclose(p_values(merge(summaries, exchangeable=True), new), pooled)
    assert_allclose(p_values(merge(summaries), new), (20 * pooled + 1) / 21)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"logits": True},
        {"normalize": True},
        {"score": "aps"},
        {"score": APS(randomized=True), "rng": 0},
        {"score": "raps"},
        {"score": "saps"},
        {"score": "margin"},
    ],
    ids=str,
)
def test_default_bins_suit_every_score(rng, options):
    logits = 2.5 * rng.normal(size=(6000, 20))
    probs = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    labels = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    outputs = logits if "logits" in options else probs
    summary = summarize(outputs, labels, site="a", not_private=True, **options)
    ours, pooled = (
        calibration.predict(outputs, rng=options.get("rng"))
        for calibration in (merge(summary), plausibly.calibrate(outputs, labels, **options))
    )
    assert (ours.p_values >= pooled.p_values - 1e-12).all()
    assert ours.region(0.1).sum() <= 1.2 * pooled.region(0.1).sum()
    assert ours.credal_set.upper([0]).shape == ours.mmi_pi.shape == (6000,)


@pytest.mark.parametrize("score", ["absolute", "signed", "quantile"])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_regression_holds_the_pooled_region_and_little_more(rng, score, unit):
    scale, point = rng.uniform(1, 2, 4000), unit * rng.normal(size=4000)
    y = point + unit * scale * (rng.exponential(size=4000) - 0.5)
    outputs = point[:, None] + [-unit, unit] if score == "quantile" else point
    options = {"score": score, "scale": scale}
    summary = summarize_regression(
        outputs, y, site="a", not_private=True, score_range=8 * unit, **options
    )
    ours, pooled = (
        calibration.predict(outputs, scale=scale)
        for calibration in (merge(summary), plausibly.calibrate_regression(outputs, y, **options))
    )
    assert (ours.p_value(y) >= pooled.p_value(y) - 1e-12).all()
    outer, inner = ours.region(0.1), pooled.region(0.1)
    assert ((outer.lower <= inner.lower) & (inner.upper <= outer.upper)).all()
    assert outer.size.sum() <= 1.2 * inner.size.sum()
    assert_array_equal(outer.contains(y), ours.p_value(y) > 0.1)
    assert (ours.mmi_pi <= 0.5).all()


def test_signed_residuals_on_the_edges_are_covered_on_both_sides():
    plan = Plan.for_regression(score="signed", bins=[-0.7, 0, 0.7])
    for point, y in [(0.2, 0.9), (0.9, 0.2), (0.1, 0.8), (0.8, 0.1), (3, 3)]:
        summary = summarize_regression(
            [point] * 99, [y] * 99, site="a", plan=plan, not_private=True
        )
        assert merge(summary).predict([point]).p_value([y]) == 1


def test_a_region_that_needs_scores_beyond_the_range_is_unbounded():
    y = np.arange(100.0)
    summary = summarize_regression(0 * y, y, site="a", score_range=50, not_private=True)
    prediction = merge(summary).predict([0.0])
    with pytest.warns(PlausiblyWarning):
        assert prediction.region(0.1).size == np.inf
    assert 30 <= prediction.region(0.7).upper <= 33


def test_several_targets_are_matched_by_name(rng):
    pd = pytest.importorskip("pandas")
    truth, outputs = (pd.DataFrame(rng.normal(size=(500, 2)), columns=["u", "v"]) for _ in "ab")
    summary = summarize_regression(outputs, truth, site="a", score_range=9, not_private=True)
    region = merge(summary).predict(outputs[["v", "u"]]).region(0.1)
    assert 0.9 <= region.contains(truth).mean() <= 0.95


def test_every_array_library(rng, asarray):
    probs, labels = rng.dirichlet(np.ones(3), 300).astype(np.float32), rng.choice(3, 300)
    summary = summarize(probs, labels, site="a", not_private=True)
    assert summarize(asarray(probs), asarray(labels), site="a", not_private=True) == summary
    region = merge(summary).predict(asarray(probs)).region(0.2)
    assert type(region) is type(asarray(probs))
    assert region.tolist() == merge(summary).predict(probs).region(0.2).tolist()


def test_bin_count_is_bounded():
    assert bin_count(10, sites=5, epsilon=0.1) == 4
    assert bin_count(10**9, sites=2) == bin_count(100, sites=1, epsilon=1e6) == 1024


@pytest.mark.parametrize("score", ["lac", "margin", "aps"])
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("logits", [False, True])
def test_a_tie_on_an_edge_survives_a_change_of_precision(score, binary, logits):
    options = {"score": score, "logits": logits}
    for chance in np.arange(1, 10) / 10:
        row = np.log([1, chance / (1 - chance)]) if logits else np.array([1 - chance, chance])
        rows, labels = np.array([row[1] if binary else row] * 20), [1] * 20
        edge = round(float(plausibly.calibrate(rows, labels, **options).reference.knots[0]), 7)
        plan = Plan.for_classes([0, 1], binary=binary, bins=[edge - 5, edge, edge + 5], **options)
        for summarized, predicted in product([np.float32, np.float64], repeat=2):
            exact = {"site": "a", "not_private": True, "plan": plan}
            calibration = merge([summarize(rows.astype(summarized), labels, **exact)])
            assert calibration.predict(rows[:1].astype(predicted)).p_values[0, 1] == 1
