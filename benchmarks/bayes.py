"""Conformal Bayes and the laws"""

from functools import partial

import numpy as np

from benchmarks.harness import clock, memory, peak_megabytes, race
from plausibly import bayes, credal, laws

ALPHA = 0.2


def linear_problem(rows, new_rows, draws, features=10, seed=7):
    """Regression rows, and exact draws from the posterior under flat and Jeffreys priors."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + new_rows, features))
    y = X[:rows] @ rng.normal(0, 0.25, features) + rng.normal(0, 0.7, rows)
    design = np.column_stack([X[:rows], np.ones(rows)])
    center, squares = np.linalg.lstsq(design, y)[:2]
    noise = np.sqrt(squares / rng.chisquare(rows - features - 1, draws))
    steps = rng.multivariate_normal(0 * center, np.linalg.inv(design.T @ design), draws)
    weights = center + noise[:, None] * steps
    posterior = {
        "coefficients": weights[:, :-1].copy(),
        "intercept": weights[:, -1],
        "noise": noise,
    }
    return posterior, X[:rows], y, X[rows:]


def gaussian(draws, X, y):
    """The likelihood as a user would write it. One row of X broadcasts against a grid of y."""
    mean, noise = draws["coefficients"] @ X.T + draws["intercept"][:, None], draws["noise"][:, None]
    return -0.5 * ((y - mean) / noise) ** 2 - np.log(noise)


def on_a_grid(draws, X, y, new_X):
    """One matrix product per new row, on 100 candidates. Returns the grid and what is kept."""
    grid, likelihoods = np.linspace(y.min() - 2, y.max() + 2, 100), np.exp(gaussian(draws, X, y))
    kept = []
    for row in new_X:
        weights = np.exp(gaussian(draws, row[None], grid))
        own = np.einsum("tg,tg->g", weights, weights)
        counts = np.count_nonzero(weights.T @ likelihoods <= own[:, None], axis=1)
        kept.append((1 + counts) / (len(y) + 1) > ALPHA + 1e-12)
    return grid, np.array(kept)


def conformal_region(likelihood, draws, X, y, new_X):
    return bayes.Conformal(draws, likelihood).fit(X, y).predict_credal(new_X).region(ALPHA)


def agrees_on_the_grid(region, peer):
    """Ends are rounded outwards, so a grid point may differ only if it is that close to one."""
    grid, kept = peer
    region = region[: len(kept)]
    distance = np.minimum(abs(grid - region.lower[:, None]), abs(grid - region.upper[:, None]))
    assert (region.contains(grid[None]) == kept)[distance > (grid[1] - grid[0]) / 100].all()


def from_draws():
    for rows, new_rows, draws, share, target in [
        (50, 10, 1000, 1, None),
        (309, 133, 8000, 1, 3),
        (309, 1330, 8000, 0.02, None),
        (3090, 133, 8000, 0.05, None),
    ]:
        *training, new_X = problem = linear_problem(rows, new_rows, draws)
        sample = new_X[: round(share * new_rows)]
        likelihoods = {"GaussianLinear": bayes.GaussianLinear(), "a user's likelihood": gaussian}
        for name, likelihood in list(likelihoods.items())[: 2 if target else 1]:
            yield race(
                f"regions, {name}: {draws:,} draws, {rows:,} training and {new_rows:,} new rows",
                partial(conformal_region, likelihood, *problem),
                partial(on_a_grid, *training, sample),
                name="NumPy, grid of 100",
                check=agrees_on_the_grid,
                faster=target,
                peer_share=len(sample) / new_rows,
            )
    run = "conformal_region(gaussian, *linear_problem(309, 133, 8000))"
    peak = peak_megabytes(f"from benchmarks.bayes import *\n{run}")
    yield memory("regions: 8,000 draws, 309 training and 133 new rows", peak, under=500)
    draws, X, y, new_X = linear_problem(309, 1330, 8000)
    sampled = bayes.Conformal(draws, bayes.GaussianLinear()).fit(X, y)
    logistic = bayes.Conformal(draws, bayes.Logistic()).fit(X, y > 0)
    for count in (1, 13, 133):
        yield clock(
            f"Bayesian region from 8,000 draws, {count} rows",
            partial(sampled.highest_density_region, new_X[:count], alpha=ALPHA),
        )
    for count in (10, 133, 1330):
        yield clock(
            f"logistic p-values from 8,000 draws, {count:,} rows",
            partial(logistic.predict_credal, new_X[:count]),
        )


def conjugate():
    def regression(X, y, new_X):
        return bayes.compare(bayes.LinearRegression().fit(X, y), new_X, alpha=ALPHA).bayes_gap

    def without_covariates(model, y):
        return model.fit(y).predict_credal().region(ALPHA)

    rng = np.random.default_rng(3)
    for rows, new_rows in [(50, 10), (1000, 1000), (10_000, 1000)]:
        work = f"LinearRegression, three regions: {rows:,} training and {new_rows:,} new rows"
        yield clock(work, partial(regression, *linear_problem(rows, new_rows, 1)[1:]))
    for rows in (100, 100_000, 1_000_000):
        for model, y in [
            (bayes.Normal(), rng.normal(size=rows)),
            (bayes.DirichletCategorical(), rng.integers(20, size=rows)),
        ]:
            work = f"{type(model).__name__}, {rows:,} rows"
            yield clock(work, partial(without_covariates, model, y))


def priors_and_laws():
    def bounds(priors, log_likelihood):
        posteriors = bayes.Posteriors(priors, log_likelihood)
        return posteriors.lower({0}), posteriors.confidence_set(ALPHA)

    def distance(bag, y):
        return abs(y - bag.mean())

    rng = np.random.default_rng(4)
    for values in (10, 1000, 10_000):
        priors = credal.Contamination(np.full(values, 1 / values), 0.1)
        work = f"lower posterior and confidence set, {values:,} parameter values"
        yield clock(work, partial(bounds, priors, rng.normal(size=values)))
    grid = np.linspace(-3, 3, 25)
    paths = laws.conformal(grid, ALPHA), laws.credal(grid) >> laws.highest_density(ALPHA)
    for rows in (5, 30, 300):
        inputs = [(rng.normal(size=rows), distance)]
        yield clock(
            f"Theorem 5 on 25 candidates, {rows} rows", partial(laws.commutes, *paths, inputs)
        )


def rows():
    yield from from_draws()
    yield from conjugate()
    yield from priors_and_laws()
