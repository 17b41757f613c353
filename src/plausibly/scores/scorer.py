"""From a model's outputs, as the user holds them, to a score for every class."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from math import prod
from typing import Any, Self

import numpy as np

from plausibly._arrays.chunks import for_chunks, map_rows
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import (
    Array,
    is_traced,
    like,
    namespace,
    on_host,
    to_numpy,
    widest_float,
)
from plausibly._arrays.precision import PRECISIONS
from plausibly._arrays.rows import row_sums
from plausibly._inputs import probabilities as checks
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names, has_float32, row_names, select_columns
from plausibly._inputs.names import positions
from plausibly._inputs.numbers import as_floats, as_numbers
from plausibly.scores.base import Function, Precomputed, Score, softmax
from plausibly.scores.columns import as_classes, is_unnamed, match_columns, missing_columns
from plausibly.scores.probability import LAC
from plausibly.scores.registry import ScoreLike, as_score, describe_score, restore_score


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """How to read a model's outputs, and the score to apply to them.

    Attributes
    ----------
    binary
        Whether the outputs have no class axis, and belong to the second of two classes.
    columns
        The frame columns that held the classes at calibration, where their names differ.
    """

    classes: tuple[Any, ...]
    score: Score
    logits: bool = False
    normalize: bool = False
    binary: bool = False
    columns: tuple[Any, ...] | None = None

    @classmethod
    def infer(
        cls,
        outputs: Any,
        *,
        classes: Iterable[Any] | None = None,
        score: ScoreLike = "lac",
        logits: bool = False,
        normalize: bool = False,
    ) -> Self:
        """Work out the classes from the outputs and the options, never from labels."""
        score = as_score(score)
        columns = column_names(outputs)
        shape = as_numbers(outputs, "probs").shape if columns is None else (0, len(columns))
        if not shape or (len(shape) > 1 and shape[-1] == 0):
            raise InputError(f"probs has shape {tuple(shape)}. Pass (rows, classes).")
        binary = len(shape) == 1
        width = 2 if binary else shape[-1]
        if isinstance(score, Precomputed) and (logits or normalize or binary):
            raise InputError(
                "Precomputed scores are a (rows, classes) array used as it is, without ",
                Option("logits", True),
                " or ",
                Option("normalize", True),
                ".",
            )
        if normalize and (logits or binary):
            raise InputError(
                Option("normalize", True), " is for (rows, classes) probabilities. Leave it out."
            )
        named = columns is not None and not is_unnamed(columns)
        if classes is None:
            classes = columns if columns is not None and named else range(width)
        names = as_classes(classes)
        if columns is not None and match_columns(names, columns) is not None:
            columns = None
        elif columns is not None and named and (positions(names, columns) >= 0).any():
            raise missing_columns(names, columns)
        elif len(names) != width:
            raise InputError(f"probs has {width} classes, but classes names {len(names)}.")
        return cls(
            classes=names,
            score=score,
            logits=bool(logits),
            normalize=bool(normalize),
            binary=binary,
            columns=as_classes(columns) if columns is not None and named else None,
        )

    def read(self, outputs: Any) -> Array:
        """Return the outputs as an array whose last axis is the classes (of length 1 if binary)."""
        if (columns := column_names(outputs)) is not None:
            frame = select_columns(outputs, self._columns_among(columns), "probs")
            outputs = as_numbers(frame, "probs")
            if outputs.dtype == np.float64 and has_float32(frame):
                outputs = outputs.astype(np.float32)  # Ties must allow for the coarsest column.
            outputs = outputs[:, 0] if self.binary and outputs.shape[1] == 1 else outputs
        elif not self.binary and (columns := row_names(outputs)):
            outputs = select_columns(outputs, self._columns_among(columns), "probs")
        array, width = as_numbers(outputs, "probs"), len(self.classes)
        if self.binary:
            if array.ndim == 2 and array.shape[1] == 2:
                raise InputError(
                    "probs has two columns, but calibration took the positive class alone. "
                    "Pass probs[:, 1]."
                )
            return array[..., None]
        if array.ndim == 1 and array.shape[0] == 0:
            return array.reshape(0, width)
        if array.ndim == 0 or array.shape[-1] != width:
            raise InputError(
                f"probs has shape {tuple(array.shape)}, but calibration had {width} classes. "
                "The last axis must hold one value for each."
            )
        return array

    def _columns_among(self, columns: list[Any]) -> list[Any]:
        if self.binary:
            return columns
        found = match_columns(self.columns, columns) if self.columns else None
        if found := found or match_columns(self.classes, columns):
            return found
        anonymous = self.columns is None and is_unnamed(self.classes)
        if is_unnamed(columns) or (anonymous and (positions(self.classes, columns) < 0).all()):
            return columns
        raise missing_columns(self.columns or self.classes, columns)

    def scores(self, outputs: Array, draws: Array | None = None) -> Array:
        """Check what `read` returned, and score it into a new array: NumPy's, if on the CPU.

        A randomised score takes its noise from the first of each row's ``draws``.
        """
        batch, (matrix, numbers, noise) = tuple(outputs.shape[:-1]), self._as_rows(outputs, draws)
        shape = (matrix.shape[0], len(self.classes))
        if type(self.score) is LAC and self.is_exact and type(matrix) is np.ndarray:
            return self._negated(matrix).reshape(*batch, shape[1])
        if not isinstance(self.score, Function):
            return map_rows(self._score_chunk, matrix, numbers, noise).reshape(*batch, shape[1])
        probabilities = like(map_rows(self._probabilities, matrix, numbers), outputs)
        given = as_floats(self.score(probabilities), "scores")
        if tuple(given.shape) != shape:
            raise InputError(f"The score returned shape {tuple(given.shape)}, not {shape}.")
        checks.check_scores(given, 0)
        return (like(given, matrix) * 1).reshape(*batch, shape[1])

    def true_scores(
        self, outputs: Array, columns: np.ndarray, draws: Array | None = None
    ) -> np.ndarray:
        """Return `scores` in one given column of each row, keeping none of the others."""

        def pick(scores: Array, rows: range) -> Array:
            own = like(columns[rows.start : rows.stop, None], scores)
            return namespace(scores).take_along_axis(scores, own, axis=1)[:, 0]

        def on_chunk(chunk: Array, rows: range, noise: Array | None) -> Array:
            return pick(self._score_chunk(chunk, rows, noise), rows)

        if not isinstance(self.score, Function):
            return to_numpy(map_rows(on_chunk, *self._as_rows(outputs, draws)))
        scores = self.scores(outputs, draws).reshape(len(columns), len(self.classes))
        return to_numpy(pick(scores, range(len(columns))))

    def _as_rows(self, outputs: Array, draws: Array | None) -> tuple[Array, range, Array | None]:
        """Return the outputs as a matrix, the numbers of its rows, and their noise."""
        rows, width = prod(outputs.shape[:-1]), outputs.shape[-1]
        matrix = (to_numpy(outputs) if on_host(outputs) else outputs).reshape(rows, width)
        noise = like(draws, matrix)[..., 0].reshape(rows, 1) if self.score.randomized else None
        return matrix, range(rows), noise

    def _score_chunk(self, chunk: Array, rows: range, noise: Array | None) -> Array:
        chunk = self._prepare(chunk, rows)
        noise = None if noise is None else namespace(noise).astype(noise, chunk.dtype)
        return (self.score.of_logits if self.logits else self.score)(chunk, noise)

    def _negated(self, matrix: np.ndarray) -> np.ndarray:
        """Write `LAC` straight into the result: so cheap a score would double with a temporary."""
        scores = np.empty(matrix.shape, np.promote_types(matrix.dtype, np.float32))

        def fill(rows: slice) -> None:
            np.negative(self._prepare(matrix[rows], range(rows.start, rows.stop)), out=scores[rows])

        for_chunks(fill, *matrix.shape)
        return scores

    def _probabilities(self, chunk: Array, rows: range) -> Array:
        chunk = self._prepare(chunk, rows)
        return softmax(chunk) if self.logits else chunk * 1

    def _prepare(self, chunk: Array, rows: range) -> Array:
        xp = namespace(chunk)
        if self.logits or self.normalize or self.binary:
            chunk = xp.astype(chunk, widest_float(xp), copy=False)
        elif chunk.dtype.itemsize < 4:
            chunk = xp.astype(chunk, xp.float32)
        if xp is np:
            chunk = np.ascontiguousarray(chunk)
        if self.binary and self.logits:
            chunk = xp.concat([xp.zeros_like(chunk), chunk], axis=1)
        if not is_traced(chunk) and rows:
            self._check(chunk, rows.start)
        if self.binary and not self.logits:
            return xp.concat([1 - chunk, chunk], axis=1)
        return chunk / row_sums(chunk)[:, None] if self.normalize else chunk

    @lazy
    def _check(self) -> Callable[[Array, int], None]:
        if isinstance(self.score, Precomputed):
            return checks.check_scores
        if self.logits:
            return checks.check_logits
        if self.binary:
            return checks.check_positive_class
        return checks.check_masses if self.normalize else checks.check_probabilities

    @property
    def is_exact(self) -> bool:
        """Whether every library and device computes the same scores."""
        computed = self.logits or self.normalize or self.binary
        return self.score.exact and not computed

    def rounding_error(self, scores: Array, precision: str, logit_size: float) -> Array:
        """Bound how far rounding the outputs to this precision moves each score: 4 ulps.

        A logit's absolute error, which grows with ``logit_size``, is a probability's relative one.
        """
        spacing, least = PRECISIONS[precision]
        magnitude = self.score.magnitude(scores)
        if self.binary and not self.logits:
            magnitude = magnitude.clip(1, None)
        error = 4 * (least + spacing * magnitude)
        if self.logits:
            error = error + min(2 * spacing * logit_size, 0.5) * magnitude.clip(None, 1)
        return error

    def describe(self) -> dict[str, Any]:
        """Return the settings as plain values."""
        settings = {field.name: getattr(self, field.name) for field in fields(self)}
        return settings | {"score": describe_score(self.score)}

    @classmethod
    def restore(cls, description: dict[str, Any], own_score: ScoreLike | None = None) -> Self:
        """Undo `describe`."""
        settings = dict(description)
        return cls(score=restore_score(settings.pop("score"), own_score), **settings)
