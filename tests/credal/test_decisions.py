import numpy as np
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linprog

import plausibly
from plausibly import credal
from tests.credal.cases import counts, every_kind, generators


def is_best_somewhere(risks, action):
    """Look for a mixture of the points (columns) under which the action is best."""
    ones = np.ones((1, risks.shape[1]))
    return linprog(0 * ones, risks[action] - risks, np.zeros(len(risks)), ones, [1]).status == 0


@every_kind
@given(generators, counts)
@settings(max_examples=12)
def test_rules_against_their_definitions(kind, rng, count):
    case, loss = kind(rng, count), rng.integers(0, 6, (rng.integers(1, 6), count)) * 1.0
    s, risks = case.set, loss @ case.points.T
    best, worst = risks.min(axis=1), risks.max(axis=1)
    assert_allclose(credal.expected_loss(s, loss), [best, worst], atol=1e-9)
    assert worst[credal.gamma_minimax(s, loss)] == pytest.approx(worst.min(), abs=1e-9)
    blend = 0.3 * best + 0.7 * worst
    assert blend[credal.hurwicz(s, loss, optimism=0.3)] == pytest.approx(blend.min(), abs=1e-9)
    assert_array_equal(credal.interval_dominance(s, loss), best <= worst.min() + 1e-9)
    beaten = (risks[:, None] > risks + 1e-9).all(axis=2).any(axis=1)
    assert_array_equal(credal.maximality(s, loss), ~beaten)
    admissible = [is_best_somewhere(risks, action) for action in range(len(loss))]
    assert_array_equal(credal.e_admissibility(s, loss), admissible)


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_the_set_valued_rules_differ_in_any_unit(unit):
    s = credal.ProbabilityIntervals([0.2, 0.2], [0.8, 0.8])
    loss = unit * np.array([[0, 4], [4, 0], [2.2, 2.2], [0.1, 4.1], [4, 4], [2, 2]])
    assert_array_equal(credal.interval_dominance(s, loss[:5]), [1, 1, 1, 1, 0])
    assert_array_equal(credal.maximality(s, loss[:5]), [1, 1, 1, 0, 0])
    assert_array_equal(credal.e_admissibility(s, loss[:5]), [1, 1, 0, 0, 0])
    assert_array_equal(credal.e_admissibility(s, loss), [1, 1, 0, 0, 0, 1])


def test_admissibility_with_a_loss_for_each_row(rng):
    members, loss = rng.dirichlet(np.ones(6), (15, 3)), rng.random((15, 7, 6))
    risks = loss @ members.transpose(0, 2, 1)
    expected = [[is_best_somewhere(row, action) for action in range(7)] for row in risks]
    assert_array_equal(credal.e_admissibility(credal.Hull(members, member_axis=1), loss), expected)


@pytest.mark.parametrize(
    "rule",
    "expected_loss gamma_minimax hurwicz interval_dominance maximality".split(),  # noqa: SIM905
)
def test_a_conformal_set_draws_one_warning_and_the_same_answer(rule):
    prediction = plausibly.ClassPrediction.from_p_values([[0.8, 0.25], [0.1, 0.5]])
    loss, decide = [[0, 8], [1, 1]], getattr(credal, rule)
    with pytest.warns(plausibly.PlausiblyWarning, match="not a row's risk") as caught:
        found = decide(prediction.credal_set[:1], loss)
    assert len(caught) == 1
    np.testing.assert_array_equal(found, decide(credal.Possibility([[1, 0.25]]), loss))
