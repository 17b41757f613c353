"""Credal sets on the real line, and how the calls of the package reach them."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, NoReturn, ParamSpec, TypeVar

from plausibly._inputs.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _refused(call: str) -> Any:
    def refuse(self: "RealCredalSet", *arguments: object, **options: object) -> NoReturn:
        """Refuse: this needs finitely many outcomes."""
        self._refuse(call)

    return refuse


class RealCredalSet:
    """The base of the credal sets whose outcomes are real numbers.

    A subclass answers the function ``credal.name`` if it has the method ``_name``. That is given
    the function's other arguments, with their defaults: ``credal.mmi(s)`` is
    ``s._mmi(functions="total_variation")``. It answers a method of `CredalSet` by overriding it.
    All else is refused by name.
    """

    def _refuse(self, call: str) -> NoReturn:
        raise InputError(
            f"{call} needs finitely many outcomes, but this {type(self).__name__} is on the real "
            "line. Its lower(event) and upper(event) bound the probability of any interval."
        )

    coarsen = _refused("coarsen")
    condition = _refused("condition")
    contains = _refused("contains")
    contaminate = _refused("contaminate")
    extreme_points = _refused("extreme_points")
    includes = _refused("includes")
    lower_expectation = _refused("lower_expectation")
    upper_expectation = _refused("upper_expectation")
    to_belief = _refused("to_belief")
    to_capacity = _refused("to_capacity")
    to_hull = _refused("to_hull")
    to_intervals = _refused("to_intervals")
    union = _refused("union")


def require_finite(value: object, call: str) -> None:
    """Refuse a set on the real line."""
    if isinstance(value, RealCredalSet):
        value._refuse(call)


def asks_the_set(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Let the first `RealCredalSet` among a function's arguments answer in its place."""

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        given = [*arguments, *options.values()]
        if not (real_sets := [value for value in given if isinstance(value, RealCredalSet)]):
            return function(*arguments, **options)
        bound = signature(function).bind(*arguments, **options)
        bound.apply_defaults()
        asked, others = real_sets[0], list(bound.args)
        del others[[value is asked for value in others].index(True)]
        if not hasattr(asked, f"_{function.__name__}"):
            asked._refuse(f"credal.{function.__name__}")
        return getattr(asked, f"_{function.__name__}")(*others, **bound.kwargs)

    return call
