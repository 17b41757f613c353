"""The imprecise Dirichlet model and the conditional value at risk, in each array library."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from plausibly import InputError, soft
from plausibly.credal import Contamination


def test_counts_give_the_hull_of_the_extreme_priors():
    counts = np.array([[6, 3, 0], [0, 0, 0], [0.2, 0.1, 0]])
    means = (counts[:, None] + 2 * np.eye(3)) / (counts.sum(axis=1) + 2)[:, None, None]
    assert_allclose(Contamination.from_counts(counts, strength=2).to_hull().members, means)


@pytest.mark.parametrize("level", [0, 0.1, 0.4, 0.5, 0.85, 1])
def test_cvar_matches_a_linear_program(level):
    risks = np.random.default_rng(0).normal(size=(3, 5))
    cap = 1 / ((1 - level) * 5) if level < 1 else 1
    programs = [linprog(-row, A_eq=[[1] * 5], b_eq=[1], bounds=(0, cap)) for row in risks]
    assert_allclose(soft.cvar(risks, level), [-program.fun for program in programs])


def test_gradients_in_torch():
    torch = pytest.importorskip("torch")
    risks = torch.tensor([1.0, 2.0, 6.0], requires_grad=True)
    soft.cvar(risks, torch.tensor(0.5)).backward()
    assert_allclose(risks.grad, [0, 1 / 3, 2 / 3], rtol=1e-6)
    lower = Contamination.from_counts(risks).lower(2)
    assert_allclose(torch.autograd.grad(lower, risks)[0], [-0.06, -0.06, 0.04], rtol=1e-5)


def test_compiled_by_jax():
    jax = pytest.importorskip("jax")
    risks = jax.numpy.array([1.0, 2.0, 6.0])
    assert_allclose(jax.jit(jax.grad(soft.cvar))(risks, 0.5), [0, 1 / 3, 2 / 3], rtol=1e-6)
    assert_allclose(jax.jit(lambda n: Contamination.from_counts(n).upper(2))(risks), 0.7, rtol=1e-6)


def test_refusals():
    with pytest.raises(InputError, match="Row 1 of counts"):
        Contamination.from_counts([[1, 2], [1, -1]])
    with pytest.raises(InputError, match="strength"):
        Contamination.from_counts([1, 2], strength=0)
    with pytest.raises(InputError, match="level"):
        soft.cvar([1, 2], 1.1)
