"""Scores for a model that predicts many quantiles, which are joined by straight lines."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plausibly._arrays.libraries import Array, namespace
from plausibly._inputs.errors import InputError, Option
from plausibly.scores.real import Band, RealScore, excess, shifted


def value_at(quantiles: Array, place: Array) -> Array:
    """Interpolate along the last axis of ascending quantiles, whose places are 0, 1, 2, ...

    Both have the same number of axes, and the last of ``place`` holds any number of them.

    >>> value_at(np.array([[0.0, 10.0, 30.0]]), np.array([[0.5, 1.5, 2.0]]))
    array([[ 5., 20., 30.]])
    """
    xp, last = namespace(quantiles), quantiles.shape[-1] - 1
    place = place.clip(0, last)
    whole = xp.floor(place)
    index = xp.astype(whole, xp.asarray(0).dtype)
    start, stop = (
        xp.take_along_axis(quantiles, at, axis=-1) for at in (index, (index + 1).clip(0, last))
    )
    return xp.minimum(start + (place - whole) * (stop - start), stop)


def place_of(quantiles: Array, y: Array) -> Array:
    """Return the first place whose `value_at` is at least y, or the last. y has one axis less."""
    xp, last = namespace(y), quantiles.shape[-1] - 1
    widths, passed = quantiles[..., 1:] - quantiles[..., :-1], y[..., None] - quantiles[..., :-1]
    shares = xp.where(passed >= widths, 1.0, passed / xp.where(widths > 0, widths, 1.0))
    place = xp.sum(xp.where(passed > 0, shares, 0.0), axis=-1)
    short = value_at(quantiles, place[..., None])[..., 0] < y
    return xp.where(short, place + 4 * last * float(xp.finfo(y.dtype).eps), place).clip(0, last)


def mirrored(quantiles: Array) -> Array:
    """Return the quantiles of the negated target."""
    return -namespace(quantiles).flip(quantiles, axis=-1)


@dataclass(frozen=True)
class Quantiles(RealScore):
    """Nested intervals from three or more predicted quantiles, at these ascending ``levels``.

    The score is -1 at the median, which is the point prediction, and rises from one quantile to the
    next, to 0 at the outermost. Beyond them it is the distance, as for `Quantile`. So the region at
    each alpha comes from the quantiles that suit it. Quantiles that cross are put in order.

    >>> Quantiles((0.1, 0.5, 0.9)).distance(np.array([[0.0, 2.0, 10.0]]), np.array([1, 2, 8, 13.0]))
    array([-0.5 , -1.  , -0.25,  3.  ])
    """

    levels: tuple[float, ...]

    def __post_init__(self) -> None:
        levels = np.asarray(self.levels, np.float64).ravel()
        rising = len(levels) >= 3 and (np.diff(levels) > 0).all()
        if not (rising and 0 <= levels[0] < 0.5 < levels[-1] <= 1):
            raise InputError(
                Option("levels", self.levels),
                " must be three or more ascending levels between 0 and 1, on both sides of 0.5.",
            )
        vars(self).update(levels=tuple(levels.tolist()), output_shape=(len(levels),))

    @classmethod
    def evenly(cls, count: int) -> Self:
        """Return the score for this many quantiles with the median in the middle."""
        return cls(tuple(np.arange(1, count + 1) / (count + 1)))

    def __call__(self, predictions: Array, noise: Array | None = None) -> Band:
        xp = namespace(predictions)
        if xp is not np or (predictions[..., 1:] < predictions[..., :-1]).any():
            predictions = xp.sort(predictions, axis=-1)
        return Band(predictions, predictions)

    def distance(self, predictions: Array, y: Array) -> Array:
        return self.observed(self(predictions), y)

    def center(self, band: Band) -> Array:
        return self._median(band.middle)

    def landmarks(self, band: Band) -> Array:
        return band.low

    def observed(self, band: Band, y: Array) -> Array:
        xp = namespace(y)
        sides = [self._side(band, direction, direction * y) for direction in (-1, 1)]
        return xp.maximum(*sides)

    def end(self, band: Band, threshold: Array, direction: int) -> Array:
        half = self._half(band, direction)
        xp, outermost = namespace(half), half[..., -1]
        threshold = threshold + xp.zeros_like(outermost)
        within = value_at(half, ((threshold + 1) * (half.shape[-1] - 1))[..., None])[..., 0]
        within = xp.where(threshold < -1, -xp.inf, within)
        beyond = shifted(outermost, threshold, band.scale)
        return direction * xp.where(threshold >= 0, beyond, within)

    def _side(self, band: Band, direction: int, y: Array) -> Array:
        half = self._half(band, direction)
        xp, steps = namespace(y), half.shape[-1] - 1
        within = place_of(half, y) / steps - 1
        short = value_at(half, ((within + 1) * steps)[..., None])[..., 0] < y
        within = xp.where(short, within + 4 * float(xp.finfo(y.dtype).eps), within).clip(-1, 0)
        with np.errstate(invalid="ignore"):
            return xp.where(y > half[..., -1], excess(y, half[..., -1], band.scale), within)

    def _half(self, band: Band, direction: int) -> Array:
        """Return the median and the quantiles above it, or the same for the negated target."""
        quantiles = band.high if direction > 0 else band.low
        median = direction * self._median(quantiles)[..., None]
        count = sum(1 for level in self.levels if direction * (level - 0.5) > 0)
        outer = (quantiles if direction > 0 else mirrored(quantiles))[..., -count:]
        return namespace(outer).concat([median, outer], axis=-1)

    def _median(self, quantiles: Any) -> Array:
        above = next(at for at, level in enumerate(self.levels) if level > 0.5)
        start, stop = self.levels[above - 1 : above + 1]
        low, high = quantiles[..., above - 1], quantiles[..., above]
        return low if start == 0.5 else low + (0.5 - start) / (stop - start) * (high - low)
