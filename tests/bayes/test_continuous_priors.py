"""Posteriors from draws, against conjugate formulas and the generalised Bayes rule on a grid."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import beta

from plausibly import InputError, PlausiblyWarning, bayes, credal

GRID = (np.arange(2000) + 0.5) / 2000
DRAWS = beta(8, 4).ppf(GRID)  # A uniform prior, then 7 heads and 3 tails.
LOG_LIKELIHOOD = 7 * np.log(GRID) + 3 * np.log(1 - GRID)
DATA = {"log_evidence": -np.log(1320), "candidates": GRID, "log_likelihood": LOG_LIKELIHOOD}


@pytest.mark.parametrize("f", [np.square, lambda bias: bias > 0.6, lambda bias: bias < 0.1])
def test_contamination_matches_the_generalised_bayes_rule(f):
    exact = bayes.Posteriors(credal.Contamination(np.full(2000, 1 / 2000), 0.2), LOG_LIKELIHOOD)
    expected = exact.lower_expectation(1.0 * f(GRID)), exact.upper_expectation(1.0 * f(GRID))
    found = bayes.ContaminatedPosteriors(DRAWS, epsilon=0.2, **DATA).expectation(f)
    assert_allclose(found, expected, rtol=1e-3, atol=1e-5)


def test_finite_set_matches_conjugate_posteriors():
    ratios = [beta(a, b).logpdf(DRAWS) + 1000 for a, b in [(1, 1), (2, 4), (5, 1)]]
    posteriors = bayes.ReweightedPosteriors({"bias": DRAWS}, ratios)
    assert_allclose(posteriors.expectation(lambda d: d["bias"]), [9 / 16, 12 / 16], atol=1e-3)
    expected = beta(9, 7).sf(0.5), beta(12, 4).sf(0.5)
    assert_allclose(posteriors.expectation(lambda d: d["bias"] > 0.5), expected, atol=2e-3)
    assert_allclose(posteriors.effective_draws[0], 2000)


def test_a_distant_prior_warns():
    with pytest.warns(PlausiblyWarning, match="Prior 1 rests on"):
        bayes.ReweightedPosteriors(DRAWS, [0 * DRAWS, beta(1, 200).logpdf(DRAWS)])


def test_evidence_with_other_constants_warns():
    with pytest.warns(PlausiblyWarning, match="same constants"):
        bayes.ContaminatedPosteriors(DRAWS, epsilon=0.1, **DATA | {"log_evidence": -np.log(11)})


def test_refusals():
    for ratios in [DRAWS, [DRAWS[1:]], [DRAWS * np.nan], [DRAWS - np.inf]]:
        with pytest.raises(InputError, match="log_prior_ratios"):
            bayes.ReweightedPosteriors(DRAWS, ratios)
    for name, value in [("log_evidence", np.nan), ("log_likelihood", [0.0]), ("epsilon", 2)]:
        with pytest.raises(InputError, match=name):
            bayes.ContaminatedPosteriors(DRAWS, **{"epsilon": 0.1, **DATA, name: value})
    with pytest.raises(InputError, match="the result of f"):
        bayes.ContaminatedPosteriors(DRAWS, epsilon=0.1, **DATA).expectation(np.mean)
