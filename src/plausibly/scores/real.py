"""Scores for real targets, and the interval ends that invert them.

In floating point ``0.2 + (0.9 - 0.2) < 0.9``, so a plain residual can leave an observed y outside
the very interval that it defines. Residuals here are rounded up in just those cases, and ends need
no rounding of their own.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.precision import raised
from plausibly._inputs.numbers import require
from plausibly.credal.bounds import Bounds
from plausibly.scores.base import Score


class Band(NamedTuple):
    """What a `RealScore` reads from a model's outputs. For one prediction, low is high."""

    low: Array
    high: Array
    scale: Array | None = None

    @property
    def middle(self) -> Array:
        """Midway between low and high."""
        return self.low if self.low is self.high else self.low / 2 + self.high / 2


def shifted(start: Array, score: Array, scale: Array | None) -> Array:
    """Return ``start + score * scale``."""
    return start + (score if scale is None else score * scale)


def excess(y: Array, start: Array, scale: Array | None = None) -> Array:
    """Return ``(y - start) / scale``, such that start `shifted` by it is at least y.

    >>> bool(0.2 + excess(np.array(0.9), np.array(0.2)) >= 0.9)
    True
    """
    distance = y - start
    distance = raised(distance, start + distance < y)
    if scale is None:
        return distance
    score = distance / scale
    return raised(score, score * scale < distance)


class RealScore(Score):
    """A score for real targets. A subclass defines `distance`, and nothing else is needed.

    The ends of a region are then found by bisection, to the last bit.

    >>> class Relative(RealScore):
    ...     def distance(self, predictions, y):
    ...         return abs(y / predictions - 1)
    >>> calibration = plausibly.calibrate_regression([4, 8, 2], [5, 4, 2], score=Relative())
    >>> calibration.predict([100, 1000]).region(0.5)
    Region([75, 125]; [750, 1250])
    """

    output_shape: tuple[int, ...] = ()
    """The shape of what the model predicts for one target, such as (2,) for a mean and a spread."""

    @abstractmethod
    def distance(self, predictions: Array, y: Array, /) -> Array:
        """Return the score of y, entry by entry. It must rise on both sides of `center`."""

    def center(self, band: Band, /) -> Array:
        """Return the y of least score: the prediction, or the first of several outputs."""
        middle = band.middle
        return middle[(..., *(0,) * len(self.output_shape))] if self.output_shape else middle

    def landmarks(self, band: Band, /) -> Array:
        """Return what signed residuals are measured from, ascending along a further axis."""
        return self.center(band)[..., None]

    @property
    def tails(self) -> tuple["RealScore", ...]:
        """The scores that share alpha, each ranked alone: this one, or a left and a right one."""
        return (self,)

    def __call__(self, predictions: Array, noise: Array | None = None) -> Band:
        """Return what the other methods need of the predictions."""
        return Band(predictions, predictions)

    def observed(self, band: Band, y: Array, /) -> Array:
        """Return the score of y, divided by the scale. Where it is undefined, it is infinite."""
        xp, (low, high, _) = namespace(y), band
        candidates = [low]
        if low is not high:  # Rounding has left the predictions in doubt.
            nearest = y[(..., *(None,) * len(self.output_shape))]
            candidates += [high, xp.minimum(xp.maximum(nearest, low), high)]
        with np.errstate(all="ignore"):
            scores = reduce(xp.minimum, [self.distance(one, y) for one in candidates])
            scores = xp.astype(scores, y.dtype, copy=False)
            scores = scores if band.scale is None else scores / band.scale
        return xp.where(xp.isnan(scores), xp.inf, scores)

    def below(self, band: Band, threshold: Array, /) -> Bounds:
        """Return the ends of ``{y : observed(y) <= threshold}``, which cross if it is empty."""
        return Bounds(self.end(band, threshold, -1), self.end(band, threshold, 1))

    def end(self, band: Band, threshold: Array, direction: int, /) -> Array:
        """Return the upper end of `below` for the direction 1, and the lower end for -1."""
        center = self.center(band)
        xp, bits = namespace(center), 8 * center.dtype.itemsize
        infinity = xp.full_like(center, direction * xp.inf)

        def in_order(integers: Array) -> Array:
            """Turn the bits of floats into integers that rise with them, and back."""
            return xp.where(integers < 0, integers ^ (2 ** (bits - 1) - 1), integers)

        inside, outside = (in_order(y.view(getattr(xp, f"int{bits}"))) for y in (center, infinity))
        for _ in range(bits):
            middle = (inside & outside) + ((inside ^ outside) >> 1)
            holds = self.observed(band, in_order(middle).view(center.dtype)) <= threshold
            inside, outside = xp.where(holds, middle, inside), xp.where(holds, outside, middle)
        end = in_order(inside).view(center.dtype)
        end = xp.where(xp.abs(end) >= float(xp.finfo(end.dtype).max), infinity, end)
        return xp.where(self.observed(band, center) <= threshold, end, -infinity)


@dataclass(frozen=True)
class RealFunction(RealScore):
    """A user's function of the predictions and y."""

    function: Callable[[Array, Array], Array]

    def distance(self, predictions: Array, y: Array) -> Array:
        return self.function(predictions, y)


class Residual(RealScore):
    """``max(low - y, y - high) / scale``, whose regions have a closed form."""

    def distance(self, predictions: Array, y: Array) -> Array:
        return self.observed(self(predictions), y)

    def center(self, band: Band) -> Array:
        return band.middle

    def observed(self, band: Band, y: Array) -> Array:
        xp, (low, high, scale) = namespace(y), band
        if low is high:
            side = xp.sign(y - low)
            return excess(side * y, side * low, scale)
        return xp.maximum(excess(-y, -low, scale), excess(y, high, scale))

    def end(self, band: Band, threshold: Array, direction: int) -> Array:
        if direction < 0:
            return shifted(band.low, -threshold, band.scale)
        return shifted(band.high, threshold, band.scale)


@dataclass(frozen=True)
class Absolute(Residual):
    """``|y - prediction|``.

    >>> Absolute().distance(np.array([10.0]), np.array([7.0]))
    array([3.])
    """


@dataclass(frozen=True)
class _Tail(Residual):
    """``y - prediction`` for the direction 1, and its negative for -1."""

    direction: int

    def observed(self, band: Band, y: Array) -> Array:
        if self.direction < 0:
            return excess(-y, -band.low, band.scale)
        return excess(y, band.high, band.scale)


@dataclass(frozen=True)
class Signed(Residual):
    """The residual, with each side ranked alone at ``alpha / 2``, for skewed or biased errors."""

    tails = (_Tail(-1), _Tail(1))


@dataclass(frozen=True, kw_only=True)
class Quantile(Residual):
    """``max(low - y, y - high)`` for two predicted quantiles (Romano, Patterson, Candès).

    The smaller of a row's two is the low one, unless ``sort`` is false.

    >>> Quantile().distance(np.array([[4.0, 8.0], [8.0, 4.0]]), np.array([9.0, 5.0]))
    array([ 1., -1.])
    """

    sort: bool = True
    output_shape = (2,)

    def __call__(self, predictions: Array, noise: Array | None = None) -> Band:
        xp, first, second = namespace(predictions), predictions[..., 0], predictions[..., 1]
        if not self.sort or (xp is np and not (first > second).any()):
            return Band(first, second)
        return Band(xp.minimum(first, second), xp.maximum(first, second))

    def landmarks(self, band: Band) -> Array:
        xp = namespace(band.low)
        return xp.stack([band.low, band.high if self.sort else xp.maximum(*band[:2])], axis=-1)


@dataclass(frozen=True)
class Deviation(Residual):
    """``|y - mean| / deviation``, for a model that predicts both, in that order.

    >>> Deviation().distance(np.array([[10.0, 2.0]]), np.array([7.0]))
    array([1.5])
    """

    output_shape = (2,)

    def __call__(self, predictions: Array, noise: Array | None = None) -> Band:
        mean, deviation = predictions[..., 0], predictions[..., 1]
        remedy = "The second output is a deviation, and must be above 0."
        require(deviation > 0, deviation, "predictions", remedy)
        return Band(mean, mean, deviation)
