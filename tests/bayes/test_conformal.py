from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize, special, stats

from plausibly import InputError, PlausiblyWarning, bayes, full
from plausibly._arrays.libraries import to_numpy


def direct_p_values(draws, log_likelihood, X, y, new, grid):
    """Fong and Holmes' formula, for one new row."""
    likelihoods = np.exp(log_likelihood(draws, X, y))
    own = log_likelihood(draws, None if X is None else np.repeat([new], len(grid), axis=0), grid)
    weights = special.softmax(own, axis=0)
    conformity = np.sum(weights * np.exp(own), axis=0)
    counts = np.sum(weights.T @ likelihoods <= conformity[:, None] * (1 + 1e-11), axis=1)
    return (1 + counts) / (len(y) + 1)


def gaussian(draws, X, y):
    mean = draws["coefficients"] @ X.T + draws["intercept"][:, None]
    return -(((y - mean) / draws["noise"][:, None]) ** 2) / 2 - np.log(draws["noise"])[:, None]


def linear_problem(rng, n=60, count=1500, slope=1.0):
    """Rows, and exact draws from the posterior under flat and Jeffreys priors."""
    X = rng.normal(size=(n, 2))
    y = slope * X @ [1, -2] + rng.normal(size=n)
    design = np.column_stack([X, np.ones(n)])
    center, squares = np.linalg.lstsq(design, y)[:2]
    noise = np.sqrt(squares / rng.chisquare(n - 3, count))
    steps = rng.multivariate_normal(np.zeros(3), np.linalg.inv(design.T @ design), count)
    weights = center + noise[:, None] * steps
    return {"coefficients": weights[:, :2], "intercept": weights[:, 2], "noise": noise}, X, y


@pytest.mark.parametrize("likelihood", [gaussian, bayes.GaussianLinear()])
def test_p_values_and_ends_match_the_direct_formula(rng, likelihood):
    draws, X, y = linear_problem(rng)
    new = rng.normal(size=(4, 2))
    prediction = bayes.Conformal(draws, likelihood).fit(X, y).predict_credal(new)
    grids = prediction.point[:, None] + np.linspace(-2.5, 2.5, 41)
    expected = [
        direct_p_values(draws, gaussian, X, y, *row) for row in zip(new, grids, strict=True)
    ]
    np.testing.assert_allclose(prediction.p_value(grids), expected)
    for alpha in (0.05, 0.3, 0.7):
        region = prediction.region(alpha)
        assert (region.contains(grids) == (np.array(expected) > alpha)).all()
        for row, low, high in zip(new, region.lower, region.upper, strict=True):
            ends = np.array([low, low + 4e-4, high - 4e-4, high])
            kept = direct_p_values(draws, gaussian, X, y, row, ends) > alpha
            assert kept.tolist() == [False, True, True, False]


def test_small_regions_near_the_largest_p_value_are_found(rng):
    draws, X, y = linear_problem(rng)
    new = rng.normal(size=(6, 2))
    prediction = bayes.Conformal(draws, gaussian).fit(X, y).predict_credal(new)
    grids = prediction.point[:, None] + np.linspace(-0.4, 0.4, 201)
    p_values = prediction.p_value(grids)
    assert (prediction.credibility >= p_values.max(axis=1)).all()
    for alpha in np.unique(p_values.max(axis=1)) - 1e-3:
        assert prediction.region(alpha, allow_empty=True).contains(grids)[p_values > alpha].all()


@pytest.mark.parametrize("slope", [1, 1e5])
def test_draws_agree_with_the_conjugate_model(rng, slope):
    """With a steep slope, regions are far narrower than the range of y, and some lie beyond it."""
    draws, X, y = linear_problem(rng, count=20_000, slope=slope)
    new = np.array([[0, 0], [1, 0.5], [3, -3]])
    sampled = bayes.compare(bayes.Conformal(draws, gaussian).fit(X, y), new, alpha=0.2)
    exact = bayes.compare(bayes.LinearRegression(prior_scale=np.inf).fit(X, y), new, alpha=0.2)
    assert sampled.conformal.upper[2] > y.max()
    for ours, theirs in [(sampled.conformal, exact.conformal), (sampled.bayes, exact.bayes)]:
        np.testing.assert_allclose(ours.lower, theirs.lower, atol=0.03, rtol=0)
        np.testing.assert_allclose(ours.upper, theirs.upper, atol=0.03, rtol=0)
    np.testing.assert_allclose(sampled.prediction.point, exact.prediction.point, atol=0.03, rtol=0)


def test_credal_set_is_close_to_the_exact_one(rng):
    draws, X, y = linear_problem(rng, count=5000)
    sampled = bayes.Conformal(draws, gaussian).fit(X, y).predict_credal(X[:2])
    exact = bayes.LinearRegression(prior_scale=np.inf).fit(X, y).predict_credal(X[:2])
    for offsets in [(-1, 1.5), (0.5, np.inf), (-np.inf, np.inf)]:
        event = tuple(exact.point + offset for offset in offsets)
        for bound in ("lower", "upper"):
            ours, theirs = (getattr(each.credal_set, bound)(event) for each in (sampled, exact))
            np.testing.assert_allclose(ours, theirs, atol=0.04)
    np.testing.assert_allclose(sampled.credibility, exact.credibility, atol=0.04)
    assert sampled.calibration_size == exact.calibration_size == 60
    np.testing.assert_allclose(full.mmi_lower_bounds(sampled).pi, exact.mmi_pi, atol=0.002)


def test_two_modes_give_two_pieces(rng):
    X = rng.uniform(2, 4, 50)
    y = X * rng.choice([-1, 1], 50) + rng.normal(0, 0.1, 50)
    slopes = rng.normal(1, 0.005, 500)

    def mixture(slopes, X, y):
        return np.logaddexp(*(-50 * (y + sign * np.outer(slopes, X)) ** 2 for sign in (-1, 1)))

    regions = bayes.compare(bayes.Conformal(slopes, mixture).fit(X, y), [3.0], alpha=0.1)
    grid = np.linspace(-4, 4, 801)
    expected = direct_p_values(slopes, mixture, X, y, 3.0, grid) > 0.1
    assert (regions.conformal.contains(grid[None])[0] == expected).all()
    assert len(regions.conformal.pieces(0)) == 2
    radius = 1.645 * np.hypot(0.1, 0.015)
    pieces = np.add.outer([-3, 3], [-radius, radius])
    np.testing.assert_allclose(regions.bayes.pieces(0), pieces, atol=0.005)


@pytest.mark.parametrize("alpha", [0.5, 0.1, 0.01])
@pytest.mark.parametrize(
    "family", [stats.cauchy(), stats.gamma(3), stats.lognorm(1), stats.expon()]
)
def test_densest_region_of_a_known_density(rng, family, alpha):
    def log_likelihood(draws, X, y):
        return family.logpdf(y) + 0 * draws[:, None]

    model = bayes.Conformal(np.zeros(2), log_likelihood).fit(family.rvs(30, random_state=rng))
    shortest = optimize.minimize_scalar(
        lambda tail: family.ppf(tail + 1 - alpha) - family.ppf(tail),
        bounds=(0, alpha),
        options={"xatol": 1e-10},
    )
    [(low, high)] = model.highest_density_region(alpha=alpha).pieces(0)
    assert 1 - family.cdf(high) + family.cdf(low) == pytest.approx(alpha, rel=0.02)
    assert high - low == pytest.approx(shortest.fun, rel=0.02)


def poisson(rates, X, y):
    return stats.poisson.logpmf(y, rates[:, None])


@pytest.mark.parametrize(("rate", "dtype"), [(1.5, int), (12, float), (400, int)])
def test_counts_match_enumeration(rng, rate, dtype):
    y = rng.poisson(rate, 50).astype(dtype)
    rates = rng.gamma(1 + y.sum(), 1 / 51, 1000)
    model = bayes.Conformal(rates, poisson).fit(y)
    regions, counts = bayes.compare(model, alpha=0.2), np.arange(600)
    assert model.outcome_ == "count"
    p_values = direct_p_values(rates, poisson, None, y, None, counts)
    kept = counts[p_values > 0.2]
    assert regions.conformal.pieces(0) == [(kept[0], kept[-1])]
    mass = np.exp(poisson(rates, None, counts)).mean(axis=0)
    densest = np.argsort(-mass)[: 1 + np.sum(np.cumsum(np.sort(mass)[::-1]) < 0.8)]
    assert regions.bayes.pieces(0) == [(densest.min(), densest.max())]
    assert regions.bayes_gap == len(np.setxor1d(kept, densest))
    prediction = regions.prediction
    assert prediction.credal_set.lower((kept[0], kept[-1])) == 1 - p_values[p_values <= 0.2].max()
    assert prediction.credal_set.lower((0, np.inf)) == 1
    assert prediction.p_value(-1) == 0
    assert prediction.p_value(kept[-1] + 0.5) <= 0.2
    assert prediction.credibility == 1


def test_the_kind_of_outcome_follows_y_and_the_likelihood(rng):
    def normal(means, X, y):
        return -((y - means[:, None]) ** 2) / 2

    def categorical(shares, X, y):
        return np.log(shares[:, y])

    for draws, likelihood, y, outcome in [
        ([2.0], normal, [1.0, 2.0, 3.0], "real"),
        ([2.0], normal, [-1, 2, 3], "real"),
        ([2.0], normal, [1, 2, 3], "real"),
        ([2.0], lambda rate, X, y: [y * np.log(rate) - special.gammaln(y + 1)], [1, 2], "count"),
        ([2.0], poisson, [1.0, 2.0, 3.0], "count"),
        (rng.dirichlet([1, 1, 1], 5), categorical, [0, 1, 2], "class"),
    ]:
        assert bayes.Conformal(draws, likelihood).fit(y).outcome_ == outcome


def test_support_keeps_candidates_where_the_likelihood_is_defined(rng):
    y = rng.lognormal(0, 1, 30)
    means = rng.normal(np.log(y).mean(), 30**-0.5, 1000)

    def lognormal(means, X, y):
        return -((np.log(y) - means[:, None]) ** 2) / 2 - np.log(y)

    with pytest.raises(InputError, match=r"return nan.*support="):
        bayes.Conformal(means, lognormal).fit(y).predict_credal()
    prediction = bayes.Conformal(means, lognormal, support=(0, np.inf)).fit(y).predict_credal()
    grid = np.geomspace(1e-3, 30, 200)
    expected = direct_p_values(means, lognormal, None, y, None, grid) > 0.2
    assert (prediction.region(0.2).contains(grid[None])[0] == expected).all()
    with pytest.warns(PlausiblyWarning, match="training rows"):
        assert prediction.region(0.01).pieces(0) == [(0, np.inf)]


def test_miscoverage_is_exact_on_a_finite_model(rng):
    """Draws repeated in proportion to the posterior leave no Monte Carlo error."""
    y, table = np.array([0, 0, 0, 0, 0, 1, 1, 2]), np.array([[2, 1, 1], [1, 2, 1], [1, 1, 2]])
    p_values = []
    for row in range(8):
        rest = np.delete(y, row)
        draws = np.repeat(range(3), 50 * table[:, rest].prod(axis=1))
        model = bayes.Conformal(
            draws, lambda draws, X, y: np.log(table[draws][:, y] / 4), classes=range(3)
        )
        p_values.append(model.fit(rest).predict_credal().p_values[0, y[row]])
    assert (8 * np.array(p_values)).tolist() == [8, 8, 8, 8, 8, 3, 3, 1]


@pytest.mark.parametrize("classes", [["no", "yes"], ["a", "b", "c"]])
def test_logistic_matches_the_direct_formula(rng, classes):
    count = len(classes)
    X, codes = rng.normal(size=(40, 2)), np.arange(40) % count
    shape = (3,) * (count == 3)
    draws = {
        "coefficients": rng.normal(0.5, 0.3, (500, 2, *shape)),
        "intercept": rng.normal(0, 0.3, (500, *shape)),
    }

    def softmax(draws, X, y):
        logits = (
            np.einsum("nf,tf...->tn...", X, draws["coefficients"]) + draws["intercept"][:, None]
        )
        logits = np.stack([0 * logits, logits], axis=-1) if count == 2 else logits
        return special.log_softmax(logits, axis=-1)[:, np.arange(len(y)), y]

    model = bayes.Conformal(draws, bayes.Logistic()).fit(X, np.array(classes)[codes])
    prediction, every = model.predict_credal(X[:5]), np.arange(count)
    expected = [direct_p_values(draws, softmax, X, codes, row, every) for row in X[:5]]
    np.testing.assert_allclose(prediction.p_values, expected)
    probabilities = [np.exp(softmax(draws, X[:5], np.full(5, k))).mean(axis=0) for k in every]
    assert prediction.label.tolist() == [classes[k] for k in np.argmax(probabilities, axis=0)]
    np.testing.assert_allclose(np.exp(model.log_density(X[:5], classes[1])), probabilities[1])


@pytest.mark.parametrize("distance", [15, 40, 1000])
def test_a_collapsed_sample_keeps_its_candidates_and_warns(rng, distance):
    draws, X, y = linear_problem(rng)
    new = np.array([[0, 0], [distance, distance]])
    model = bayes.Conformal(draws, gaussian).fit(X, y)
    prediction = model.predict_credal(new)
    exact = bayes.LinearRegression(prior_scale=np.inf).fit(X, y).predict_credal(new).region(0.1)
    with pytest.warns(PlausiblyWarning, match="In 1 of the new rows, first in row 1, the eff"):
        region = prediction.region(0.1)
    assert region.size[0] < 5
    assert region.pieces(1) == [(-np.inf, np.inf)]
    far = np.clip(exact.upper, -1e4, 1e4) - 0.1
    with pytest.warns(PlausiblyWarning, match="effective sample size"):
        assert (prediction.p_value(far) > 0.1).all()
    sizes = model.effective_sample_size(new, far)
    weights = special.softmax(gaussian(draws, new, far), axis=0)
    np.testing.assert_allclose(sizes, 1 / np.sum(weights**2, axis=0))


def test_far_candidates_of_an_ordinary_row_need_no_warning(rng):
    draws, X, y = linear_problem(rng, n=200, count=4000)
    prediction = bayes.Conformal(draws, gaussian).fit(X, y).predict_credal([[0.0, 0.0]])
    assert (prediction.p_value([[-1e300, -50, 50, np.inf]]) == 1 / 201).all()


def test_a_class_that_few_draws_support_is_kept(rng):
    X, y = np.linspace(-1, 1, 30), np.arange(30) % 2
    draws = {"coefficients": rng.normal(3, 1, 200)}
    likelihood = bayes.Logistic(intercept=None)
    with pytest.warns(PlausiblyWarning, match="sample size of a class"):
        kept = bayes.Conformal(draws, likelihood).fit(X, y).predict_credal([5.0])
    plain = bayes.Conformal(draws, likelihood, least_sample_size=0).fit(X, y)
    assert kept.p_values[0, 0] > plain.predict_credal([5.0]).p_values[0, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_repeated_row_ties_with_itself(rng, dtype):
    draws = {name: values.astype(dtype) for name, values in linear_problem(rng)[0].items()}
    for row in rng.normal(size=(10, 2)).astype(dtype):
        X, y = np.tile(row, (19, 1)), np.full(19, row @ [1, -2] + 0.3)
        assert bayes.Conformal(draws, gaussian).fit(X, y).predict_credal(row).p_value(y[0]) == 1


def test_every_form_of_draws_gives_the_same_region(rng):
    xarray = pytest.importorskip("xarray")
    draws, X, y = linear_problem(rng, count=600)
    dataset = xarray.Dataset(
        {
            name: (("chain", "draw", "feature")[: 1 + v.ndim], v.reshape(2, 300, *v.shape[1:]))
            for name, v in draws.items()
        }
    )
    forms = [
        dataset.transpose("feature", "draw", "chain"),
        dataset.stack(sample=("chain", "draw")),
        dataset.assign_coords(draw=range(300)).stack(pooled=("chain", "draw")),
        xarray.DataTree.from_dict({"posterior": dataset}),
        SimpleNamespace(posterior=dataset),
        SimpleNamespace(get_samples=lambda: draws),
    ]
    expected = bayes.Conformal(draws, gaussian).fit(X, y).predict_credal(X[:2]).region(0.2)
    for form in forms:
        region = bayes.Conformal(form, gaussian).fit(X, y).predict_credal(X[:2]).region(0.2)
        np.testing.assert_allclose(region.lower, expected.lower)
    with pytest.raises(InputError, match="no group named posterior"):
        bayes.Conformal({"prior": dataset}, gaussian).fit(X, y)


def test_a_likelihood_may_compute_in_the_callers_library(rng, asarray):
    y = rng.normal(size=20)
    X, means = np.ones(20), rng.normal(y.mean(), 20**-0.5, 400)

    def log_likelihood(means, X, y):
        return -((y - means[:, None] * X) ** 2) / 2

    def in_library(means, X, y):
        return asarray(to_numpy(log_likelihood(means, X, y)))

    expected = bayes.Conformal(means, log_likelihood).fit(X, y).predict_credal(X[:3]).region(0.2)
    model = bayes.Conformal(asarray(means), in_library).fit(asarray(X), asarray(y))
    region = model.predict_credal(asarray(X[:3])).region(0.2)
    assert type(region.lower) is type(asarray(y))
    np.testing.assert_allclose(to_numpy(region.lower), expected.lower, atol=1e-3)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_reach_the_likelihood_matched_by_name(rng, library):
    frame = pytest.importorskip(library).DataFrame
    draws, X, y = linear_problem(rng, count=600)
    expected = bayes.Conformal(draws, gaussian).fit(X, y).predict_credal(X[:3]).region(0.2)

    def by_name(draws, X, y):
        return gaussian(draws, np.column_stack([X["a"], X["b"]]), y)

    for likelihood in (by_name, bayes.GaussianLinear()):
        model = bayes.Conformal(draws, likelihood).fit(frame({"a": X[:, 0], "b": X[:, 1]}), y)
        region = model.predict_credal(frame({"b": X[:3, 1], "a": X[:3, 0]})).region(0.2)
        np.testing.assert_allclose(region.upper, expected.upper, atol=1e-3)


def test_a_row_depends_on_neither_its_batch_nor_later_changes(rng, monkeypatch):
    draws, X, y = linear_problem(rng, count=600)
    model, new = bayes.Conformal(draws, gaussian).fit(X, y), X[:7].copy()
    alone = [model.predict_credal(row).region(0.2).lower[0] for row in new]
    assert len(bayes.compare(model, new[:0], alpha=0.2).bayes_gap) == 0
    monkeypatch.setattr("plausibly.bayes.outline.CHUNK_ROWS", 3)
    prediction = model.predict_credal(new)
    new[:], draws["noise"][:] = 9, 9
    model.fit(X[:9], y[:9])
    np.testing.assert_allclose(prediction.region(0.2).lower, alone)
    np.testing.assert_allclose(prediction[[5, 1]].region(0.2).lower, [alone[5], alone[1]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda values: values.T, r"shape \(1, 50\) for 50 draws and 1 rows"),
        (lambda values: values.sum(axis=1), "with no sum"),
        (lambda values: np.where(np.arange(values.shape[1]) == 7, np.nan, values), "Row 7.*nan"),
        (lambda values: values + np.inf, "return inf"),
        (lambda values: values - np.inf, "rows that gave the draws"),
    ],
)
def test_a_bad_log_likelihood_is_refused(rng, change, message):
    draws, X, y = linear_problem(rng, count=50)
    with pytest.raises(InputError, match=message):
        bayes.Conformal(draws, lambda *arguments: change(gaussian(*arguments))).fit(X, y)


def test_bad_draws_and_rows_are_refused(rng):
    draws, X, y = linear_problem(rng, count=50)
    fitted = bayes.Conformal(draws, gaussian).fit(X, y)
    for call, message in [
        (
            lambda: bayes.Conformal(draws | {"noise": [1, 2]}, gaussian).fit(X, y),
            "lengths of the draws",
        ),
        (lambda: bayes.Conformal([1, np.nan], gaussian).fit(X, y), "Row 1 of draws"),
        (lambda: bayes.Conformal(draws, np.zeros((50, 60))).fit(X, y), "must be a function"),
        (lambda: bayes.Conformal(draws, bayes.GaussianLinear(noise="s")).fit(X, y), "no variable"),
        (lambda: bayes.Conformal(draws, bayes.GaussianLinear()).fit(X[:, :1], y), "1 features"),
        (lambda: bayes.Conformal(draws, gaussian, outcome="count").fit(X, abs(y)), "is whole"),
        (lambda: bayes.Conformal(draws, gaussian, support=(0, 1)).fit(X, y), "outside support"),
        (lambda: bayes.Conformal([0.5], poisson).fit([0, 1, 0]), "outcome='count'"),
        (lambda: fitted.predict_credal([[0, 0], [0, np.nan]]), "Row 1 with"),
        (lambda: fitted.predict_credal(np.ones((2, 3))), "same features"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("name", ["intercept", "noise"])
def test_a_built_in_likelihood_refuses_a_parameter_for_each_row(rng, name):
    X, y = rng.normal(size=(9, 2)), rng.normal(size=9)
    draws = {"coefficients": np.ones((50, 2)), "intercept": 0.0, "noise": np.ones((50, 1))}
    assert bayes.GaussianLinear()(draws, X, y).shape == (50, 9)
    with pytest.raises(InputError, match=rf"draws\['{name}'\] has shape \(50, 9\)"):
        bayes.Conformal(draws | {name: np.ones((50, 9))}, bayes.GaussianLinear()).fit(X, y)


def spike_and_slab(width, center=20):
    def log_likelihood(slopes, X, y):
        spike = -(((y - np.outer(slopes, X)) / width) ** 2) / 2 - np.log(width)
        return np.logaddexp(spike, -(((y - center) / 10) ** 2) / 2 - np.log(10))

    return log_likelihood


def spiked_rows(rng, width, center=20):
    X = rng.normal(size=260)
    y = np.where(rng.random(260) < 0.5, rng.normal(3 * X, width), rng.normal(center, 10, 260))
    return rng.normal(3, width / 10, 200), X[:200], y[:200], X[200:], y[200:]


@pytest.mark.parametrize(
    ("width", "center", "candidates"), [(0.03, 20, ()), (0.03, 0, ()), (1e-5, 20, lambda X: 3 * X)]
)
def test_a_narrow_mode_beside_a_broad_one_is_in_the_region(rng, width, center, candidates):
    slopes, X, y, new_X, new_y = spiked_rows(rng, width, center)
    likelihood = spike_and_slab(width, center)
    model = bayes.Conformal(slopes, likelihood, candidates=candidates).fit(X, y)
    grids = np.column_stack([new_y, 3 * new_X[:, None] + width * np.array([-4, -1, 0, 1, 4])])
    expected = [
        direct_p_values(slopes, likelihood, X, y, *row) for row in zip(new_X, grids, strict=True)
    ]
    prediction = model.predict_credal(new_X)
    for alpha in (0.1, 0.6):
        assert (prediction.region(alpha).contains(grids) == (np.array(expected) > alpha)).all()
    assert model.highest_density_region(new_X, alpha=0.6).contains(3 * new_X).all()
    np.testing.assert_allclose(prediction.point, 3 * new_X, atol=width)


def test_a_mode_too_narrow_to_find_is_refused(rng):
    slopes, X, y, *_ = spiked_rows(rng, 1e-7)
    with pytest.raises(InputError, match=r"of y lies in a mode .* candidates="):
        bayes.Conformal(slopes, spike_and_slab(1e-7)).fit(X[:30], y[:30])
    with pytest.raises(InputError, match=r"candidates returned shape \(\)"):
        bayes.Conformal(slopes, spike_and_slab(1e-7), candidates=np.mean).fit(X, y)


def test_narrow_modes_without_covariates(rng):
    places, shares = np.array([1.234, 7.77, 0]), [0.4, 0.02, 0.58]
    scales = np.array([1e-4, 1e-4, 10])

    def mixture(draws, X, y):
        terms = stats.norm.logpdf(y[:, None], places, scales) + np.log(shares)
        return draws[:, None] + special.logsumexp(terms, axis=1)

    kinds = rng.choice(3, 400, p=shares)
    model = bayes.Conformal(np.zeros(30), mixture).fit(rng.normal(places[kinds], scales[kinds]))
    assert model.predict_credal().region(0.55).contains(places[None, :2]).all()


def test_whole_targets_of_a_gaussian_likelihood_are_real(rng):
    draws, X, y = linear_problem(rng)
    draws["intercept"] += 20
    whole = np.round(y + 20).astype(int)
    regions = [
        bayes.Conformal(draws, gaussian, least_sample_size=0)
        .fit(X, targets)
        .predict_credal([[-5, 10]])
        .region(0.2)
        for targets in (whole, whole * 1.0)
    ]
    assert regions[0].pieces(0) == regions[1].pieces(0)
    assert regions[0].contains(-5)


def test_imprecision_is_exact_or_refused(rng):
    means, y = rng.normal(0, 0.2, 500), rng.normal(size=25)
    model = bayes.Conformal(means, lambda means, X, y: -((y - means[:, None]) ** 2) / 2)
    assert model.fit(y).predict_credal().mmi_pi == pytest.approx(25 / 52)
    with pytest.raises(InputError, match="mmi_lower_bounds"):
        _ = model.fit(np.append(y, [y[0], y[0]])).predict_credal().mmi_pi


def test_a_density_without_a_finite_peak(rng):
    def gamma(scales, X, y):
        return -0.7 * np.log(y) - y / scales[:, None] - 0.3 * np.log(scales[:, None])

    y, scales, grid = rng.gamma(0.3, 1, 50), rng.normal(1, 0.05, 200), np.geomspace(1e-4, 3, 20)
    prediction = bayes.Conformal(scales, gamma, support=(0, np.inf)).fit(y).predict_credal()
    expected = direct_p_values(scales, gamma, None, y, None, grid)
    np.testing.assert_allclose(prediction.p_value(grid[None])[0], expected)
