"""A set on the real line answers the calls that it has a method for, and refuses the rest."""

import inspect

import numpy as np
import pytest

from plausibly import InputError, credal, plot
from plausibly.credal.real_line import RealCredalSet

FINITE = credal.PBox([0.25, 1], [0.5, 1])
FUNCTIONS = [
    function
    for function in (getattr(credal, name) for name in credal.__all__)
    if inspect.isfunction(function) and "s" in inspect.signature(function).parameters
]
REQUIRED = {"lower", "upper", "plausible_outcomes", "highest_density_region"}
METHODS = [
    name
    for name, _ in inspect.getmembers(credal.PBox, inspect.isfunction)
    if not name.startswith("_") and name not in REQUIRED
]


class Answering(RealCredalSet):
    def _mmi(self, *, functions):
        return functions

    def _choquet(self, f, *, upper):
        return f, upper

    def _iipm(self, other, *, functions):
        return other


def arguments(function, s):
    values = {"s": s, "t": FINITE, "f": [0, 1], "loss": np.eye(2)}
    return {name: values[name] for name in inspect.signature(function).parameters if name in values}


@pytest.mark.parametrize("function", FUNCTIONS)
def test_functions_refuse_by_name(function):
    message = rf"credal\.{function.__name__} needs finitely many outcomes.* RealCredalSet"
    given = arguments(function, RealCredalSet())
    with pytest.raises(InputError, match=message):
        function(**given)
    with pytest.raises(InputError, match=message):
        function(*given.values())


@pytest.mark.parametrize("function", [f for f in FUNCTIONS if f is not credal.mutual_information])
def test_a_p_box_has_finitely_many_outcomes(function):
    def values(s):
        result = function(**arguments(function, s))
        return list(vars(result).values()) if isinstance(result, credal.Uncertainty) else result

    same = credal.Hull([[0.25, 0.75], [0.5, 0.5]])
    np.testing.assert_allclose(values(FINITE), values(same), atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_methods_refuse_by_name(method):
    with pytest.raises(InputError, match=f"{method} needs finitely many outcomes"):
        getattr(RealCredalSet(), method)()


@pytest.mark.parametrize("call", [FINITE.includes, FINITE.union, plot.simplex])
def test_calls_on_finite_sets_refuse_a_set_on_the_line(call):
    with pytest.raises(InputError, match=f"{call.__name__} needs finitely many outcomes"):
        call(RealCredalSet())


def test_a_method_is_given_the_other_arguments_and_their_defaults():
    s = Answering()
    assert credal.mmi(s) == "total_variation"
    assert credal.mmi(s=s, functions="kantorovich") == "kantorovich"
    assert credal.choquet(abs, s) == (abs, False)
    assert credal.iipm(FINITE, s) is credal.iipm(s, t=FINITE) is FINITE
    assert credal.iipm(s, s) is s
