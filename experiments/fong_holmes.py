"""Conformal Bayes on the diabetes data, after Fong and Holmes (2021).

    python -m experiments.fong_holmes [--splits 50]

The data (Efron, Hastie, Johnstone and Tibshirani, 2004) come with scikit-learn.
"""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS
from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split

from plausibly import bayes

ALPHA = 0.2
DRAWS = 8000
PUBLISHED = {
    (1.0, "Bayes"): (0.806, 1.84),
    (1.0, "conformal Bayes"): (0.808, 1.87),
    (0.02, "Bayes"): (0.563, 1.14),
    (0.02, "conformal Bayes"): (0.809, 1.87),
}


def sparse_linear_model(gram, rows, noise_prior):
    """The Gaussian likelihood, from the Gram matrix of the columns (1, X, y)."""
    spread = numpyro.sample("spread", distributions.Gamma(1.0, 1.0))
    coefficients = numpyro.sample(
        "coefficients", distributions.Laplace(0.0, spread).expand([len(gram) - 2])
    )
    flat = distributions.ImproperUniform(distributions.constraints.real, (), ())
    intercept = numpyro.sample("intercept", flat)
    noise = numpyro.sample("noise", distributions.HalfNormal(noise_prior))
    contrast = jnp.concatenate([intercept[None], coefficients, -jnp.ones(1)])
    squared_error = contrast @ gram @ contrast
    numpyro.factor("likelihood", -rows * jnp.log(noise) - squared_error / (2 * noise**2))


@jax.jit
def sample_posterior(key, gram, rows, noise_prior):
    """One compiled sampler serves every split and both priors."""
    sampler = MCMC(
        NUTS(sparse_linear_model, dense_mass=True),
        num_warmup=1000,
        num_samples=DRAWS,
        progress_bar=False,
    )
    sampler.run(key, gram, rows, noise_prior)
    return sampler.get_samples(), sampler.get_extra_fields()["diverging"].sum()


def run_split(X, y, seed, noise_prior):
    """Return the coverage and length of each method, and the sampler's diagnostics."""
    X, new_X, y, new_y = train_test_split(X, y, train_size=int(0.7 * len(y)), random_state=seed)
    columns = np.column_stack([np.ones(len(y)), X, y])
    draws, divergences = sample_posterior(
        jax.random.key(seed), columns.T @ columns, len(y), noise_prior
    )
    model = bayes.Conformal(draws, bayes.GaussianLinear()).fit(X, y)
    regions = {
        "Bayes": model.highest_density_region(new_X, alpha=ALPHA),
        "conformal Bayes": model.predict_credal(new_X).region(ALPHA),
    }
    conformal = regions["conformal Bayes"]
    ends = np.column_stack([conformal.lower, conformal.upper])
    figures = {
        method: (region.contains(new_y).mean(), region.size.mean())
        for method, region in regions.items()
    }
    return figures, int(divergences), model.effective_sample_size(new_X, ends).min()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--splits", type=int, default=50)
    splits = parser.parse_args().splits
    numpyro.enable_x64()
    X, y = ((values - values.mean(0)) / values.std(0) for values in load_diabetes(return_X_y=True))
    print("| c | method | coverage | published | length | published |\n|---|---|---|---|---|---|")
    notes = []
    for noise_prior in (1.0, 0.02):
        runs = [run_split(X, y, 100 + split, noise_prior) for split in range(splits)]
        figures, divergences, sample_sizes = zip(*runs, strict=True)
        for method in figures[0]:
            values = np.array([split[method] for split in figures])
            (coverage, length), errors = values.mean(0), values.std(0) / np.sqrt(splits)
            published = PUBLISHED[noise_prior, method]
            print(
                f"| {noise_prior:g} | {method} | {coverage:.3f} ± {errors[0]:.3f} | {published[0]} "
                f"| {length:.2f} ± {errors[1]:.2f} | {published[1]} |",
                flush=True,
            )
        notes.append(
            f"c = {noise_prior:g}: {sum(divergences)} divergent transitions; the smallest "
            f"effective sample size at an end of a region is {min(sample_sizes):.0f}."
        )
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
