"""Checks of the numbers and words that configure a method."""

from collections.abc import Collection
from math import inf
from numbers import Integral, Real
from typing import Any, get_args

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import preview
from plausibly._inputs.types import Consonance


def check_positive(value: Any, name: str, *, or_zero: bool = False) -> float:
    """Return a finite number above 0, or at least 0."""
    if not (isinstance(value, Real) and 0 <= float(value) < inf and (or_zero or value != 0)):
        bound = "at least" if or_zero else "above"
        raise InputError(Option(name, value), f" must be a finite number {bound} 0.")
    return float(value)


def check_count(value: Any, name: str, least: int) -> int:
    """Return a whole number of at least ``least``."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(Option(name, value), f" must be a whole number of at least {least}.")
    return int(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    """Return one of the words."""
    if not (isinstance(value, str) and value in choices):
        raise InputError(Option(name, value), f" must be one of {preview(choices)}.")
    return value


def check_consonance(consonance: Consonance) -> Consonance:
    """Refuse an unknown repair."""
    check_choice(consonance, "consonance", get_args(Consonance))
    return consonance
