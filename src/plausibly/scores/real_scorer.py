"""From a regression model's outputs and their scales, as the user holds them, to scores."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import reduce
from math import prod
from typing import Self

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import Array, namespace, to_numpy
from plausibly._arrays.precision import coarser, precision_of, spacing_at
from plausibly._inputs.errors import InputError, Option, Row
from plausibly._inputs.frames import in_order, row_names, several_columns
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import (
    as_numbers,
    checked_copies,
    checked_copy,
    numbers_beside,
    require_shape,
)
from plausibly._inputs.per_row import require_alike
from plausibly._inputs.types import Data, Names
from plausibly.prediction.support import WHOLE_LINE, Support
from plausibly.scores.real import Band, Quantile, RealScore, Residual
from plausibly.scores.real_quantiles import Quantiles
from plausibly.scores.real_residuals import Misses
from plausibly.scores.registry import RealScoreLike, as_real_score
from plausibly.scores.scorer import Observed, Outputs, Scorer


def over_targets(values: Array, extreme: str, target_shape: tuple[int, ...]) -> Array:
    """Return the "min" or "max" along the last axis, if there are several targets."""
    if not target_shape:
        return values
    xp = namespace(values)
    if values.shape[-1] <= 16:  # NumPy is slow to reduce a short axis.
        columns = [values[..., target] for target in range(values.shape[-1])]
        return reduce(getattr(xp, extreme + "imum"), columns)
    return getattr(xp, extreme)(values, axis=-1)


@dataclass(frozen=True, kw_only=True)
class RealScorer(Scorer):
    """How to read a regression model's outputs, and the score to apply to them.

    Attributes
    ----------
    scaled
        Whether each row comes with a scale.
    target_shape
        () for one target, or (targets,). A row's score is then the largest of theirs.
    target_names, columns
        The names of several targets, and of the predictions' columns, where they came in frames.
    support
        What the targets can be, and the transform on whose scale they are scored.
    """

    arguments = ("predictions", "targets")

    score: RealScore
    scaled: bool = False
    target_shape: tuple[int, ...] = ()
    target_names: tuple[Hashable, ...] | None = None
    columns: tuple[Hashable, ...] | None = None
    support: Support = WHOLE_LINE

    def __post_init__(self) -> None:
        if self.support.transform is not None and reads_other_outputs(self.score):
            raise InputError(
                Option("transform"),
                " applies to predictions in the target's units, and this score reads other outputs "
                "too. Pass the point predictions alone, and any deviation as ",
                Option("scale"),
                ".",
            )

    @classmethod
    def infer(
        cls,
        predictions: Data,
        targets: Data,
        *,
        score: RealScoreLike = "absolute",
        scaled: bool = False,
        joint: bool = True,
        support: Support = WHOLE_LINE,
    ) -> Self:
        """Work out the targets from their shape and their names."""
        rule = as_real_score(score, scaled)
        if isinstance(score, str) and isinstance(rule, Quantile):
            rule = fitting_outputs(rule, _shape_of(predictions, "predictions"), targets)
        columns, names = several_columns(predictions), several_columns(targets)
        if not joint:
            if names:
                raise InputError(Option("joint", False), " takes arrays. Pass targets.to_numpy().")
            return cls(score=rule, scaled=scaled, columns=columns, support=support)
        if columns and not rule.output_shape and (names is None or set(names) & set(columns)):
            names = columns
        given = _shape_of(targets, "targets")
        shape = (0, len(names)) if names and several_columns(targets) else tuple(given)
        if len(shape) not in (1, 2) or 0 in shape[1:]:
            raise InputError(
                f"targets has shape {shape}. Pass (rows,), or (rows, targets) to cover several "
                "targets jointly. To make every entry a row, as for pixels, pass ",
                Option("joint", False),
                ".",
            )
        target_shape = () if shape[1:] == (1,) else shape[1:]
        return cls(
            score=rule,
            scaled=scaled,
            target_shape=target_shape,
            target_names=names,
            columns=columns,
            support=support,
        )

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.target_shape + self.score.output_shape

    @property
    def truth_shape(self) -> tuple[int, ...]:
        return self.target_shape

    def numbers(self, outputs: Data) -> Array:
        array = as_numbers(in_order(outputs, self.columns, "predictions"), "predictions")
        given, each = tuple(array.shape), self.row_shape
        if given == (0,) or given[1:] == (1, *each):
            return array.reshape(given[0], *each)
        batch = given[: len(given) - len(each)]
        if given != batch + each or (len(batch) > 1 and several_columns(outputs)):
            raise self._misshapen(given)
        return array

    def _misshapen(self, given: tuple[int, ...]) -> InputError:
        wanted = ", ".join(map(str, ("rows", *self.row_shape)))
        problem = f"predictions has shape {given}, not ({wanted})."
        if isinstance(self.score, Quantile):
            return InputError(problem, " The last axis holds a low and a high quantile.")
        if given[1:] != (*self.row_shape, 2):
            return InputError(problem)
        remedy = " For a low and a high quantile, calibrate with "
        return InputError(problem, remedy, Option("score", "quantile"), ".")

    def read(self, outputs: Data, scale: Data | None = None) -> Outputs:
        """Return the predictions with one axis for the rows, and a scale that broadcasts."""
        require_alike("scale", scale, self.scaled)
        array, each = self.numbers(outputs), self.row_shape
        shape = tuple(array.shape[: array.ndim - len(each)])
        index, precision = index_of(outputs) if shape else None, precision_of(array)
        if scale is not None:
            require_same_order(index, "predictions", scale=scale)
            scale = self._spread(scale, shape, array)
            precision = coarser(precision, precision_of(scale))
        values = array if len(shape) == 1 else array.reshape(prod(shape), *each)
        return Outputs(values, shape, precision, index, scale)

    def _spread(self, scale: Data, shape: tuple[int, ...], beside: Array) -> Array:
        """Give the scale an axis for the rows and one for several targets, each full or of 1."""
        if self.target_names and (several_columns(scale) or row_names(scale)):
            scale = in_order(scale, self.target_names, "scale")
        array, targets = numbers_beside(scale, "scale", beside), self.target_shape
        given, whole = tuple(array.shape), (*shape, *targets)
        if given in ((), targets):
            return array.reshape((1,) * (1 + len(targets) - len(given)) + given)
        if given in (whole, (*shape, 1)) or (not shape and given == (1, *targets)):
            return array.reshape((prod(shape), *given[-1:] * len(targets)))
        others = f", one for each target {targets}, or one for each row {(*shape, 1)}"
        raise InputError(
            f"scale has shape {given}. Pass one for each prediction {whole}"
            f"{others if targets else ''}."
        )

    def band(self, outputs: Outputs, precision: str) -> Band:
        """Check the values, and return what the score reads from a copy in this precision."""
        if outputs.scale is None:
            return self.score(checked_copy(outputs.values, precision, "predictions"))
        values, scale = checked_copies(outputs.values, outputs.scale, precision)
        band = self.score(values)
        shape = band.low.shape[: outputs.values.ndim - len(self.score.output_shape)]
        scale = scale if band.scale is None else scale * band.scale
        return band._replace(scale=namespace(scale).broadcast_to(scale, shape))

    def transformed(self, band: Band) -> Band:
        """Return the band on the scale on which the targets are scored."""
        if self.support.transform is None:
            return band
        low = self.support.transformed(band.low, "predictions")
        same = band.high is band.low
        high = low if same else self.support.transformed(band.high, "predictions")
        return Band(low, high, band.scale)

    def observe(
        self, outputs: Outputs, truth: Names, draws: Array | None = None, *, at_most: bool = False
    ) -> Observed:
        y = to_numpy(given := as_numbers(in_order(truth, self.target_names, "targets"), "targets"))
        shape = (*outputs.shape, *self.target_shape)
        if y.shape not in ((*shape, 1), (1, *shape)) or y.size != prod(shape):
            if len(outputs.shape) > 1 and y.shape == (shape[0], *self.target_shape):
                raise self._misshapen((*outputs.shape, *self.row_shape))
            require_shape(y, shape, "targets")
        precisions = precision_of(outputs.values), precision_of(given)
        wide = at_most or self.support.transform is not None or "float64" in precisions
        working = "float64" if wide else "float32"
        y = checked_copy(y.reshape(-1, *self.target_shape), working, "targets")
        if self.support.restricts:
            y = self._transformed_targets(y, precisions[1])
        low, high, scale = band = self.transformed(self.band(in_numpy(outputs), working))
        if at_most and isinstance(self.score, Quantiles):
            raise InputError("A summary takes a low and a high quantile. Pass only those two.")
        if at_most:  # Each end moves away from the truth by all that rounding can have hidden.
            error = spacing_at(np.maximum(abs(low), abs(high)), precisions[0])
            error = (error + spacing_at(y, precisions[1])) / 2
            low, high = (
                (low, high) if precisions == ("float64",) * 2 else (low + error, high - error)
            )

        def on_chunk(y: Array, rows: range, low: Array, high: Array, scale: Array) -> Array:
            band = Band(low, low if high is None else high, scale)
            tails = [tail.observed(band, y) for tail in self.score.tails]
            if not isinstance(self.score, Residual):
                self._require_rising(band, y, tails[0], rows.start)
            tails = [over_targets(scores, "max", self.target_shape) for scores in tails]
            return tails[0] if len(tails) == 1 else np.stack(tails, axis=-1)

        columns = range(len(y)), low, None if high is low else high, scale
        scores = map_rows(on_chunk, y, *columns, row_cells=4 * prod(self.target_shape))
        if at_most and scale is not None and outputs.precision != "float64":
            scores = scores + spacing_at(scores, outputs.precision)
        if self.target_shape:
            return Observed(scores)
        return Observed(scores, misses=(Misses(self.score.landmarks(band), y, scale),))

    def _transformed_targets(self, y: np.ndarray, precision: str) -> np.ndarray:
        # A target that was on a bound before float32 rounded it is on that bound.
        self.support.require(y.astype(np.float32) if precision == "float32" else y)
        if self.support.transform is None:
            return y
        transformed = self.support.transformed(y, "targets")
        self.support.require_invertible(y)
        return transformed

    def _require_rising(self, band: Band, y: Array, scores: Array, first_row: int) -> None:
        """Refuse a user's score whose regions would not be intervals, where these rows show it."""
        require_shape(scores, y.shape, "What the score returned")
        center = self.score.center(band)
        least, between = (self.score.observed(band, at) for at in (center, center / 2 + y / 2))
        with np.errstate(invalid="ignore"):
            falls = (least - between > 1e-5 * abs(least)) | (between - scores > 1e-5 * abs(scores))
        if (wrong := over_targets(falls | np.isinf(scores), "max", self.target_shape)).any():
            raise InputError(
                Row(first_row + int(wrong.argmax()), "targets"),
                " has no finite score, or one that falls on the way from the prediction to the "
                "target. A score must rise on both sides of the prediction, as abs(y - it) does.",
            )

    def probe(self) -> Array:
        cells = np.arange(6 * prod(self.row_shape)).reshape(6, *self.row_shape)
        band = self.score(0.2 + np.sin(cells) ** 2 * (1 + cells % 7) ** 2 / 4)
        center = self.score.center(band)
        y = center * np.resize([0.1, 1.5, 0.8, 30], center.shape)
        return self.score.observed(band, y).reshape(6, -1)[:, :4]


def reads_other_outputs(score: RealScore) -> bool:
    """Whether the model predicts something besides values of the target, such as a deviation."""
    return bool(score.output_shape) and not isinstance(score, Quantile | Quantiles)


def _shape_of(values: Data, name: str) -> tuple[int, ...]:
    return tuple(getattr(values, "shape", None) or as_numbers(values, name).shape)


def fitting_outputs(score: RealScore, outputs: tuple[int, ...], targets: Data) -> RealScore:
    """Return the score, or `Quantiles` in place of `Quantile` for three or more to a target."""
    if isinstance(score, Quantile) and len(outputs) > 1 and outputs[-1] > 2:
        shape = _shape_of(targets, "targets")
        if len(outputs) > len(shape) or shape[-1] == 1:
            return Quantiles.evenly(outputs[-1])
    return score


def in_numpy(outputs: Outputs) -> Outputs:
    """Return the outputs as NumPy arrays."""
    if type(outputs.values) is np.ndarray:
        return outputs
    scale = None if outputs.scale is None else to_numpy(outputs.scale)
    return replace(outputs, values=to_numpy(outputs.values), scale=scale)
