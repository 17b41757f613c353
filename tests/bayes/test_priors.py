from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from plausibly import InputError, bayes, credal


def random_priors(kind, rng):
    members = rng.dirichlet(np.ones(4), 3)
    return {
        "hull": lambda: credal.Hull(members),
        "contamination": lambda: credal.Contamination(members[0], 0.3),
        "intervals": lambda: credal.ProbabilityIntervals(members.min(0), members.max(0)),
        "possibility": lambda: credal.Possibility(members[0] / members[0].max()),
    }[kind]()


def vertices(priors):
    """A hull's members, or the marginal vectors of a 2-monotone lower probability."""
    if isinstance(priors, credal.Hull):
        return priors.members
    points = np.zeros((24, 4))
    for point, order in zip(points, permutations(range(4)), strict=True):
        point[list(order)] = np.diff([priors.lower(set(order[:k])) for k in range(5)])
    return points


KINDS = st.sampled_from(["hull", "contamination", "intervals", "possibility"])


@settings(max_examples=16)
@given(KINDS, st.integers(0, 10**6))
def test_bounds_are_attained_at_a_vertex(kind, seed):
    rng = np.random.default_rng(seed)
    priors, table, f = random_priors(kind, rng), rng.dirichlet([1, 1], 4), rng.normal(size=4)
    likelihood = table[:, 0] ** 3 * table[:, 1]
    each = vertices(priors) * likelihood
    each /= each.sum(axis=1, keepdims=True)
    posteriors = bayes.Posteriors(priors, np.log(likelihood) - 5000)
    for lower, upper, values in [
        (posteriors.lower_expectation(f), posteriors.upper_expectation(f), each @ f),
        (posteriors.lower({0, 2}), posteriors.upper({0, 2}), each[:, 0] + each[:, 2]),
        (posteriors.lower_predictive(table), posteriors.upper_predictive(table), each @ table),
    ]:
        np.testing.assert_allclose([lower, upper], [values.min(0), values.max(0)], atol=1e-8)


def test_bounds_hold_when_the_data_are_decisive():
    posteriors = bayes.Posteriors(credal.Possibility([1, 0.5, 0.2]), [-90, -80, 0])
    assert posteriors.lower({2}) == pytest.approx(0, abs=1e-12)
    assert posteriors.upper({0}) == pytest.approx(1)
    assert posteriors.upper({1}) == pytest.approx(1 / (1 + np.exp(-10)))


def test_priors_that_rule_the_data_out_are_dropped():
    priors = credal.Hull([[1, 0, 0], [0.5, 0.25, 0.25]])
    posteriors = bayes.Posteriors(priors, [-np.inf, 0, np.log(3)])
    assert (posteriors.lower({2}), posteriors.upper({2})) == pytest.approx((0.75, 0.75))


@given(KINDS, st.integers(0, 10**6), st.sampled_from([0.05, 0.3, 0.7]))
def test_e_values_have_expectation_one_and_their_sets_cover(kind, seed, alpha):
    rng = np.random.default_rng(seed)
    priors, table = random_priors(kind, rng), rng.dirichlet(np.ones(3), 4)
    likelihoods = np.array([table[:, data].prod(axis=1) for data in product(range(3), repeat=4)])
    posteriors = bayes.Posteriors(priors, np.log(likelihoods))
    np.testing.assert_allclose(np.sum(likelihoods * posteriors.e_values, axis=0), 1)
    np.testing.assert_allclose(posteriors.e_posterior * posteriors.e_values, 1)
    kept = posteriors.confidence_set(alpha)
    assert (kept == (posteriors.e_values < 1 / alpha)).all()
    assert (np.sum(likelihoods * kept, axis=0) >= 1 - alpha).all()


def test_the_upper_posterior_is_no_e_posterior():
    likelihoods = stats.binom.pmf(np.arange(4)[:, None], 3, [0.25, 0.75])
    posteriors = bayes.Posteriors(credal.Hull([[0.5, 0.5]]), np.log(likelihoods))
    assert likelihoods[:, 0] @ (1 / posteriors.upper({0})) == pytest.approx(2)
    assert likelihoods[:, 0] @ posteriors.e_values[:, 0] == pytest.approx(1)


def test_an_impossible_value_has_infinite_evidence_against_it(asarray):
    log_likelihood = asarray([-np.inf, -3000.0, 0.0])
    posteriors = bayes.Posteriors(credal.Contamination(np.ones(3) / 3, 0.1), log_likelihood)
    assert type(posteriors.e_values) is type(log_likelihood)
    assert posteriors.e_values.tolist() == pytest.approx([np.inf, np.inf, 1 / 3])
    assert posteriors.confidence_set(0.05).tolist() == [False, False, True]


def test_bad_input_is_refused():
    vacuous = credal.Hull(np.eye(2))
    for call, message in [
        (lambda: bayes.Posteriors([0.5, 0.5], [0, 0]), "credal.Hull"),
        (lambda: bayes.Posteriors(vacuous, [0, 0, 0]), "2 values"),
        (lambda: bayes.Posteriors(vacuous, [0, np.nan]), "Row 1"),
        (lambda: bayes.Posteriors(credal.Hull([[1, 0]]), [-np.inf, 0]), "rules these data out"),
        (lambda: bayes.Posteriors(vacuous, [0, 0]).e_values, "every prior gives some"),
        (lambda: bayes.Posteriors(vacuous, [0, 0]).lower_predictive([0.5]), "a row for each"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
