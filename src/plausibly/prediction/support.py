"""The values that a real target can take, and the scale on which its errors are measured."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from plausibly._arrays.libraries import Array, namespace
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import require
from plausibly._inputs.parameters import check_choice

Limits: TypeAlias = tuple[float | None, float | None]
"""The least and the greatest value of a target. None is no limit."""

Transform: TypeAlias = (
    Literal["log", "log1p"] | tuple[Callable[[Array], Array], Callable[[Array], Array]]
)
"""A name, or a rising function and its inverse."""

TRANSFORMS = {"log": ("exp", 0.0), "log1p": ("expm1", -1.0)}
"""The inverse of each named transform, and where its domain begins."""


@dataclass(frozen=True)
class Support:
    """The numbers from ``lower`` to ``upper``, or the integers among them.

    A target is always there, so cutting a region down to them loses no coverage.

    >>> support = Support.of((-0.5, None), integer=True)
    >>> support.inside(np.array([-3.0, 1.2]), np.array([2.7, 1.8]))
    (array([ 0., nan]), array([ 2., nan]))
    """

    lower: float = -inf
    upper: float = inf
    integer: bool = False
    transform: Transform | None = None

    @classmethod
    def of(
        cls,
        bounds: Limits | None = None,
        *,
        integer: bool = False,
        transform: Transform | None = None,
    ) -> "Support":
        """Check what the user says of the target."""
        if bounds is None and transform is None and not integer:
            return WHOLE_LINE
        lower, upper = (-inf, inf) if bounds is None else _read_bounds(bounds)
        if isinstance(transform, str):
            start = TRANSFORMS[check_choice(transform, "transform", TRANSFORMS)][1]
            lower = max(lower, start + 1 if integer else start)
        elif transform is not None:
            transform = _read_functions(transform)
        if integer:
            lower, upper = float(np.ceil(lower)) + 0.0, float(np.floor(upper))
        if not lower < upper:
            raise InputError(
                Option("bounds", bounds), " leaves the target one value or none. Pass (low, high)."
            )
        support = cls(lower, upper, bool(integer), transform)
        if transform is not None and not np.less(*support.forward(np.array([lower, upper]))):
            raise InputError(
                Option("transform"),
                f" must be defined, and rise, from {lower:g} to {upper:g}.",
                " Say where it is with ",
                Option("bounds"),
                ".",
            )
        return support

    @property
    def restricts(self) -> bool:
        """Whether it differs from the plain real line."""
        return self.lower > -inf or self.upper < inf or self.integer or self.transform is not None

    @property
    def traits(self) -> list[str]:
        """Words for how it differs."""
        named = self.transform if isinstance(self.transform, str) else "transformed"
        holding = {
            f"from {self.lower:g} to {self.upper:g}": self.lower > -inf or self.upper < inf,
            "integer": self.integer,
            named: self.transform is not None,
        }
        return [words for words, holds in holding.items() if holds]

    def require(self, targets: Array, name: str = "targets") -> None:
        """Refuse a target that cannot be. NaN is left to the caller."""
        if not self.restricts:
            return
        xp = namespace(targets)
        limits = f"It is outside [{self.lower:g}, {self.upper:g}]. Correct it, or change "
        outside = (targets < self.lower) | (targets > self.upper)
        cause = "transform" if self.transform and self._is_domain else "bounds"
        require(~outside, targets, name, limits, Option(cause), ".")
        if self.integer:
            remedy = "It is no whole number. Correct it, or leave ", Option("integer"), " out."
            require(~(xp.floor(targets) < targets), targets, name, *remedy)

    @property
    def _is_domain(self) -> bool:
        named = isinstance(self.transform, str) and self.upper == inf
        return named and self.lower == TRANSFORMS[str(self.transform)][1]

    def clip(self, y: Array) -> Array:
        """Move values into the bounds."""
        return y.clip(self.lower, self.upper)

    def forward(self, y: Array) -> Array:
        """Return values on the transformed scale, after moving them into the bounds."""
        if self.transform is None:
            return y
        with np.errstate(all="ignore"):
            return _functions(self.transform, y)[0](self.clip(y))

    def transformed(self, values: Array, name: str) -> Array:
        """Return `forward`, refusing a value that it sends to infinity."""
        result = self.forward(values)
        remedy = (Option("transform"), " has no finite value there. Pass ", Option("bounds"))
        valid = namespace(result).isfinite(result)
        require(valid, values, name, *remedy, " within which it has, or another transform.")
        return result

    def error(self, values: Array, share: float) -> Array:
        """Return the doubt in transformed values whose originals were rounded by this share."""
        return share * (abs(values) + 1 if self.transform == "log" else abs(values))

    def require_invertible(self, targets: np.ndarray) -> None:
        """Refuse a user's transform that its inverse does not undo at these targets."""
        if isinstance(self.transform, tuple):
            error = abs(self.backward(self.forward(targets)) - targets)
            valid = error <= 1e-3 * (abs(targets) + abs(targets).max(initial=0))
            remedy = "The second function of ", Option("transform"), " does not undo the first."
            require(valid, targets, "targets", *remedy)

    def backward(self, values: Array, direction: int = 0) -> Array:
        """Undo `forward`, into the bounds. Rounding errs upwards for 1 and downwards for -1."""
        if self.transform is None:
            return self.clip(values)
        xp = namespace(values)
        inverse = _functions(self.transform, values)[1]
        first, last = self._ends(values)
        with np.errstate(all="ignore"):
            values = _nudged(values, direction)
            y = _nudged(inverse(xp.minimum(xp.maximum(values, first), last)), direction)
        y = xp.where(values >= last, self.upper, self.clip(y))
        return xp.where(values <= first, self.lower, y)

    def inside(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        """Return the least and greatest target between ends on the transformed scale, or NaN."""
        xp, (first, last) = namespace(lower), self._ends(lower)
        empty = (upper < first) | (lower > last)
        lower, upper = self.backward(lower, -1), self.backward(upper, 1)
        if self.integer:
            lower, upper = xp.ceil(lower) + 0.0, xp.floor(upper)
            empty = empty | (lower > upper)
        if xp is np and not empty.any():
            return lower, upper
        return xp.where(empty, xp.nan, lower), xp.where(empty, xp.nan, upper)

    def nearest(self, values: Array, direction: int = 0) -> Array:
        """Return the target nearest to each value on the transformed scale. Halves round down."""
        if not self.restricts:
            return values
        y = self.backward(values, direction)
        return namespace(y).ceil(y - 0.5) + 0.0 if self.integer else y

    def _ends(self, beside: Array) -> tuple[Array, Array]:
        """Return the bounds on the transformed scale."""
        if self.transform is None:
            return self.lower, self.upper
        xp, one = namespace(beside), beside[:1]
        first, last = (self.forward(xp.full_like(one, end)) for end in (self.lower, self.upper))
        return first, last


WHOLE_LINE = Support()


def _functions(transform: Transform, beside: Array) -> tuple[Callable[[Array], Array], ...]:
    """Return a transform and its inverse, for arrays like this one."""
    if not isinstance(transform, str):
        return transform
    xp = namespace(beside)
    return getattr(xp, transform), getattr(xp, TRANSFORMS[transform][0])


def _nudged(values: Array, direction: int) -> Array:
    if not direction:
        return values
    xp = namespace(values)
    return values * (1 + 4 * direction * float(xp.finfo(values.dtype).eps) * xp.sign(values))


def _read_bounds(bounds: Any) -> tuple[float, float]:
    pair = tuple(bounds) if isinstance(bounds, tuple | list | np.ndarray) else ()
    if len(pair) != 2 or not all(end is None or isinstance(end, Real) for end in pair):
        raise InputError(
            Option("bounds", bounds), " is not a pair of numbers or None, such as (0, None)."
        )
    return -inf if pair[0] is None else float(pair[0]), inf if pair[1] is None else float(pair[1])


def _read_functions(transform: Any) -> Transform:
    if isinstance(transform, tuple | list) and [*map(callable, transform)] == [True, True]:
        return transform[0], transform[1]
    raise InputError(
        Option("transform"),
        " takes 'log', 'log1p', or a rising function and its inverse, as (np.sqrt, np.square).",
    )
