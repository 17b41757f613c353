"""Reading a regression model's outputs, its targets and their scales."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.chunks import for_chunks
from plausibly._arrays.libraries import Array, namespace
from plausibly._arrays.precision import coarser, precision_of
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names, in_order, row_names
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import as_numbers, require
from plausibly.prediction.real_queries import numbers_beside

SCORES = ("absolute", "signed", "quantile")
_ALIASES = {"scaled": "absolute", "cqr": "quantile"}


def as_score_name(score: Any, scaled: bool) -> str:
    """Return "absolute", "signed" or "quantile"."""
    name = score.lower() if isinstance(score, str) else score
    if name not in (*SCORES, *_ALIASES):
        raise InputError(Option("score", score), f" is not one of {preview((*SCORES, *_ALIASES))}.")
    if name == "scaled" and not scaled:
        raise InputError(
            Option("score", "scaled"),
            " divides by a scale for each row. Pass ",
            Option("scale"),
            ".",
        )
    return _ALIASES.get(name, name)


def several_columns(frame: Any) -> tuple[Any, ...] | None:
    """Return the names of a frame's columns, if there are several."""
    names = column_names(frame)
    return tuple(names) if names is not None and len(names) > 1 else None


def scale_in_order(scale: Any, names: tuple[Any, ...] | None) -> Any:
    """Match the scales of several targets by name. A single column serves all targets."""
    by_target = names is not None and (several_columns(scale) or row_names(scale))
    return in_order(scale, names, "scale") if by_target else scale


def read_targets(targets: Any, columns: tuple[Any, ...] | None = None) -> Array:
    """Return (rows,) or (rows, targets)."""
    array = as_numbers(in_order(targets, columns, "targets"), "targets")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise InputError(
            f"targets has shape {tuple(array.shape)}. Pass (rows,), or (rows, targets) to cover "
            "several targets jointly."
        )
    return array[:, 0] if tuple(array.shape[1:]) == (1,) else array


@dataclass(frozen=True)
class Outputs:
    """Predictions of shape (rows, *targets), then 2 for quantiles, and a scale that broadcasts.

    ``single`` says that they came as one row, without an axis for the rows.
    """

    predictions: Array
    scale: Array | None
    quantiles: bool
    single: bool

    @classmethod
    def read(
        cls, predictions: Any, scale: Any, target_shape: tuple[int, ...], quantiles: bool
    ) -> "Outputs":
        """Check the shapes."""
        array, each = as_numbers(predictions, "predictions"), (*target_shape, *(2,) * quantiles)
        given = tuple(array.shape)
        single = given == each
        if single or given == (0,) or given[1:] == (1, *each):
            array = array.reshape(1 if single else given[0], *each)
        if tuple(array.shape[1:]) != each or array.ndim == 0:
            wanted = ", ".join(map(str, ("rows", *each)))
            hint = " For a low and a high quantile, calibrate with score='quantile'."
            raise InputError(
                f"predictions has shape {given}, not ({wanted})."
                + hint * (not quantiles and given[1:] == (*each, 2))
                + " The last axis holds a low and a high quantile." * quantiles
            )
        if scale is not None:
            scale = numbers_beside(scale, "scale", array)
            scale = _spread(scale, array.shape[0], target_shape)
        return cls(array, scale, quantiles, single)

    @property
    def precision(self) -> str:
        """The coarsest precision among them."""
        own = precision_of(self.predictions)
        return own if self.scale is None else coarser(own, precision_of(self.scale))

    def band(self, precision: str) -> tuple[Array, Array | None, Array | None]:
        """Check the values, and return copies of low, high (None without quantiles) and scale."""
        values = checked_copy(self.predictions, precision, "predictions")
        low, high = (values[..., 0], values[..., 1]) if self.quantiles else (values, None)
        if self.scale is None:
            return low, high, None
        scale = checked_copy(self.scale, precision, "scale", positive=True)
        return low, high, namespace(low).broadcast_to(scale, low.shape)


def _spread(scale: Array, rows: int, target_shape: tuple[int, ...]) -> Array:
    """Give the scale an axis for the rows and one for several targets, each full or of length 1."""
    given, whole = tuple(scale.shape), (rows, *target_shape)
    if given in ((), target_shape):
        return scale.reshape((1,) * (len(whole) - len(given)) + given)
    if given in (whole, (rows, 1)):
        return scale.reshape(given[: len(whole)])
    others = f", one for each target {target_shape}, or one for each row ({rows}, 1)"
    raise InputError(
        f"scale has shape {given}. Pass one for each prediction {whole}"
        f"{others * bool(target_shape)}."
    )


def checked_copy(values: Array, precision: str, name: str, *, positive: bool = False) -> Array:
    """Return a copy in this precision, refusing NaN and infinity."""
    xp = namespace(values)
    dtype = getattr(xp, precision)
    remedy = f"Every value must be a finite number{' above 0' * positive}."

    def checked(chunk: Array, first_row: int) -> Array:
        valid = xp.isfinite(chunk) & (chunk > 0) if positive else xp.isfinite(chunk)
        require(valid, chunk, name, remedy, first_row=first_row)
        return chunk

    if xp is not np:
        return checked(xp.astype(values, dtype, copy=True), 0)
    copy = np.empty(values.shape, dtype)

    def fill(rows: slice) -> None:
        copy[rows] = values[rows]
        checked(copy[rows], rows.start)

    for_chunks(fill, len(values), prod(values.shape[1:]))
    return copy
