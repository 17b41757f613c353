"""From a classifier's outputs, as the user holds them, to a score for every class."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Self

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
from plausibly._arrays.logits import SUM_ERROR
from plausibly._arrays.precision import HALF, PRECISIONS, precision_of, rounded, spacing_at
from plausibly._arrays.rows import column_mask, least_column, row_sums, top_two
from plausibly._inputs import output_checks as checks
from plausibly._inputs.class_columns import ClassColumns
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.index import index_of
from plausibly._inputs.names import UNSEEN
from plausibly._inputs.numbers import as_floats
from plausibly._inputs.per_row import require_alike
from plausibly._inputs.types import Data, Names
from plausibly.scores.base import Function, Precomputed, Score
from plausibly.scores.probability import LAC
from plausibly.scores.registry import ScoreLike, as_score
from plausibly.scores.rounding import Rounded
from plausibly.scores.scorer import Observed, Outputs, Scorer
from plausibly.scores.surprisals import Surprisals, observed_surprisals


@dataclass(frozen=True, kw_only=True)
class ClassScorer(ClassColumns, Scorer):
    """How to read a classifier's outputs, and the score to apply to them.

    Attributes
    ----------
    refuses_probabilities
        Whether logits that are evidently probabilities are refused.
    untrained, untrained_probability
        The columns of classes that the model never saw. Each is scored as if it alone had this
        probability, or half of the row's largest if that is less, so that it is never the label.
    sums_in_float32
        Whether logits in less than double precision are scored as `Surprisals`. Calibration and
        prediction must agree on it, since it moves a score's last digits.
    """

    arguments = ("probs", "labels")

    score: Score
    logits: bool = False
    normalize: bool = False
    refuses_probabilities: bool = True
    untrained: tuple[int, ...] = ()
    untrained_probability: float = 0.0
    ignore: Hashable | None = None
    whole_units: bool = False
    sums_in_float32: bool = False

    @classmethod
    def infer(
        cls,
        outputs: Data,
        *,
        classes: Iterable[Hashable] | None = None,
        score: ScoreLike = "lac",
        logits: bool = False,
        normalize: bool = False,
    ) -> Self:
        """Work out the classes from the outputs and the options, never from labels."""
        score = as_score(score)
        precomputed = isinstance(score, Precomputed)
        columns = ClassColumns.of(outputs, classes, may_be_binary=not (precomputed or normalize))
        if precomputed and (logits or normalize or columns.binary):
            raise InputError(
                "Precomputed scores are a (rows, classes) array used as it is, without ",
                Option("logits", True),
                " or ",
                Option("normalize", True),
                ".",
            )
        if normalize and (logits or columns.binary):
            raise InputError(
                Option("normalize", True), " is for (rows, classes) probabilities. Leave it out."
            )
        score = score.for_classes(columns.classes)
        return cls(**vars(columns), score=score, logits=bool(logits), normalize=bool(normalize))

    def read(self, outputs: Data, scale: Data | None = None) -> Outputs:
        """Return the outputs with the classes along a last axis, which has length 1 if binary."""
        require_alike("scale", scale, False)
        array = self.numbers(outputs)[..., None] if self.binary else self.numbers(outputs)
        index = index_of(outputs) if array.ndim == 2 else None
        if self.classes[-1] is UNSEEN:  # The model gives it no probability.
            xp = namespace(array)
            array = xp.concat([array, xp.zeros_like(array[..., :1])], axis=-1)
        return Outputs(array, tuple(array.shape[:-1]), precision_of(array), index)

    def scores(self, outputs: Outputs, draws: Array | None, calibrated_in: str) -> Array:
        """Check the outputs, and score them into a new array: NumPy's, if on the CPU.

        A randomised score takes its noise from the first of each row's ``draws``. Outputs finer
        than the half precision that they were ``calibrated_in`` are rounded to it. Outputs in
        another half precision get the least score that they can have had.
        """
        matrix, numbers, noise = self.as_rows(outputs, draws)
        precisions = outputs.precision, calibrated_in
        mixed = self.mixes_half_precision(outputs, calibrated_in)
        plain = type(self.score) is LAC and self.is_exact and not self.untrained
        if plain and type(matrix) is np.ndarray and not mixed:
            scores = self.negated(matrix)
        elif self.sums_in_float32_for(outputs, calibrated_in):
            scores = Surprisals.of(matrix).table()
        else:
            scorer, in_chunks = self._for(outputs)
            score = partial(scorer._score_rounded, *precisions) if mixed else scorer._score_chunk
            scores = in_chunks(score, matrix, numbers, noise)
        return scores.reshape(*outputs.shape, len(self.classes))

    @staticmethod
    def mixes_half_precision(outputs: Outputs, calibrated_in: str) -> bool:
        """Whether the precision has changed to or from a half one."""
        given = outputs.precision
        return given != calibrated_in and (given in HALF or calibrated_in in HALF)

    def for_speed(self, outputs: Data) -> Self:
        """Return the scorer with `sums_in_float32`, if it applies and these are on the CPU."""
        applies = self.logits and type(self.score) is LAC and not self.binary and on_host(outputs)
        return replace(self, sums_in_float32=True) if applies else self

    def sums_in_float32_for(self, outputs: Outputs, calibrated_in: str) -> bool:
        """Whether these outputs are scored as `Surprisals`."""
        return (
            self.sums_in_float32
            and outputs.precision != "float64"
            and not self.mixes_half_precision(outputs, calibrated_in)
            and on_host(outputs.values)
        )

    def observe(
        self, outputs: Outputs, truth: Names, draws: Array | None = None, *, at_most: bool = False
    ) -> Observed:
        columns = self.columns_of(truth, outputs.shape)
        found = np.zeros(len(self.classes), bool)
        if self.sums_in_float32 and outputs.precision != "float64" and not at_most:
            logits = to_numpy(self.as_rows(outputs, None)[0])
            scores, is_label, top = observed_surprisals(logits, columns)
            found[columns[is_label]] = True
            return Observed(scores, columns, found, float(abs(top).max(initial=0)))
        scorer, in_chunks = self._for(outputs)

        def on_chunk(chunk: Array, rows: range, noise: Array | None) -> Array:
            own, scores = columns[rows.start : rows.stop], scorer._score_chunk(chunk, rows, noise)
            for part in (slice(256), slice(256, None)):  # A few rows usually find every class.
                if not found.all():
                    right = to_numpy(least_column(scores[part])) == own[part]
                    found[own[part][right]] = True
            if at_most and outputs.precision != "float64":
                return scorer._greatest(outputs.precision, chunk, like(own, chunk), noise)
            return self.score.observed(scores, like(own, scores))

        scores = to_numpy(in_chunks(on_chunk, *self.as_rows(outputs, draws)))
        logit_size = 0.0
        if self.logits and len(columns):
            leading = to_numpy(namespace(outputs.values).max(outputs.values, axis=-1))
            logit_size = float(abs(leading[np.isfinite(leading)]).max(initial=0))
        return Observed(scores, columns, found, logit_size)

    def probe(self) -> Array:
        cells = np.arange(3 * len(self.classes)).reshape(3, -1)
        masses = np.exp(3 * np.sin(cells**2 + 1.0))
        probabilities, noise = masses / masses.sum(axis=1, keepdims=True), np.full((3, 1), 0.3)
        if self.logits:
            return self.score.of_logits(np.log(probabilities), noise)[:, :8]
        return self.score(probabilities, noise)[:, :8]

    @property
    def is_exact(self) -> bool:
        """Whether every library and device computes the same scores."""
        return self.score.exact and not (self.logits or self.normalize or self.binary)

    def rounding_error(self, scores: Array, precision: str, logit_size: float) -> Array:
        """Bound how far single or double precision moves each score: 4 ulps.

        A logit's absolute error, which grows with ``logit_size``, is a probability's relative one.
        """
        spacing, least = PRECISIONS[precision]
        magnitude = self.score.magnitude(scores)
        if self.binary and not self.logits:
            magnitude = magnitude.clip(1, None)
        error = 4 * (least + spacing * magnitude)
        if self.logits:
            error = error + min(2 * spacing * logit_size, 0.5) * magnitude.clip(None, 1)
        if self.sums_in_float32 and precision != "float64":
            error = error + SUM_ERROR * magnitude.clip(None, 1)
        return error

    def as_rows(self, outputs: Outputs, draws: Array | None) -> tuple[Array, range, Array | None]:
        """Return the outputs as a matrix, the numbers of its rows, and their noise."""
        values, rows = outputs.values, prod(outputs.shape)
        matrix = (to_numpy(values) if on_host(values) else values).reshape(rows, values.shape[-1])
        if self.logits and self.refuses_probabilities and type(matrix) is np.ndarray:
            checks.refuse_probabilities(matrix)
        noise = like(draws, matrix)[..., 0].reshape(rows, 1) if self.score.randomized else None
        return matrix, range(rows), noise

    def _for(self, outputs: Outputs) -> tuple[Self, Callable[..., Array]]:
        """Return the scorer to run on these outputs, and how: a user's function gets them whole."""
        if not isinstance(self.score, Function):
            return self, map_rows

        def checked(probabilities: Array) -> Array:
            scores = as_floats(self.score(like(probabilities * 1, outputs.values)), "scores")
            if tuple(scores.shape) != (shape := tuple(probabilities.shape)):
                raise InputError(f"The score returned shape {tuple(scores.shape)}, not {shape}.")
            checks.check_scores(scores, 0)
            return like(scores, probabilities) * 1

        return replace(self, score=Function(checked)), lambda score, *arrays: score(*arrays)

    def negated(self, matrix: np.ndarray) -> np.ndarray:
        """Check a matrix, and write minus it straight into the result, with no temporary."""
        scores = np.empty(matrix.shape, np.promote_types(matrix.dtype, np.float32))

        def fill(rows: slice) -> None:
            chunk = np.ascontiguousarray(matrix[rows], scores.dtype)
            if len(chunk):
                self._check(chunk, rows.start)
            np.negative(chunk, out=scores[rows])

        for_chunks(fill, *matrix.shape)
        return scores

    def _score_chunk(self, chunk: Array, rows: range, noise: Array | None) -> Array:
        return self._score(self._checked(chunk, rows), noise)

    def _score(self, chunk: Array, noise: Array | None) -> Array:
        noise = None if noise is None else namespace(noise).astype(noise, chunk.dtype)
        if self.binary:
            chunk = self._both_classes(chunk)
        if self.logits:
            return self.score.of_logits(chunk, noise)
        chunk = chunk / row_sums(chunk)[:, None] if self.normalize else chunk
        return self._with_untrained(self.score, chunk, noise)

    def _with_untrained(
        self, score: Callable[[Array, Array | None], Array], chunk: Array, noise: Array | None
    ) -> Array:
        """Score the chunk. No score depends on how many of its columns are `untrained`."""
        if not self.untrained:
            return score(chunk, noise)
        xp, last, columns = namespace(chunk), self.untrained[-1], np.arange(chunk.shape[1])
        share = (top_two(chunk)[0][:, None] / 2).clip(None, self.untrained_probability)
        theirs = score(xp.where(like(columns == last, chunk), share, chunk), noise)[:, last, None]
        return xp.where(like(np.isin(columns, self.untrained), chunk), theirs, score(chunk, noise))

    def _score_rounded(
        self, given: str, calibrated: str, chunk: Array, rows: range, noise: Array | None
    ) -> Array:
        chunk = self._checked(chunk, rows)
        xp = namespace(chunk)
        if calibrated in HALF:
            chunk = rounded(chunk, calibrated)
            if not (self.logits or self.normalize or self.binary):
                chunk = xp.astype(chunk, xp.float32)
        if given not in HALF:
            return self._score(chunk, noise)
        least = partial(self._least, given, calibrated)
        return self._with_untrained(least, xp.astype(chunk, widest_float(xp)), noise)

    def _least(self, given: str, calibrated: str, chunk: Array, noise: Array | None) -> Array:
        xp, error = namespace(chunk), spacing_at(chunk, given) / 2
        if calibrated in HALF:  # Two roundings in turn may part from the one by a whole step.
            error = error + spacing_at(chunk, calibrated)
        ends = [
            self._both_classes(end) if self.binary else end
            for end in (chunk - error, chunk + error)
        ]
        bounds = xp.minimum(*ends), xp.maximum(*ends)
        known = Rounded.between(*bounds, logits=self.logits, normalize=self.normalize)
        return self.score.least(known, None if noise is None else xp.astype(noise, chunk.dtype))

    def _greatest(self, precision: str, chunk: Array, own: Array, noise: Array | None) -> Array:
        """Score each true class with its rivals rounded up: all of them, or those ahead of it.

        Classes that tie with it in half precision may have been ahead too.
        """
        xp = namespace(chunk)
        chunk = xp.astype(chunk, widest_float(xp))
        error = spacing_at(chunk, precision) / 2
        directions = [1.0, -1.0]
        if not self.binary:
            value = xp.take_along_axis(chunk, own[:, None], axis=1)
            is_own = column_mask(own, chunk.shape[1]) if precision in HALF else chunk == value
            rivals_up = xp.where(is_own, -1.0, 1.0)
            directions += [rivals_up, xp.where(chunk < value, -1.0, rivals_up)]
        scores = [self._score(chunk + direction * error, noise) for direction in directions]
        return xp.max(xp.stack([self.score.observed(table, own) for table in scores]), axis=0)

    def _both_classes(self, column: Array) -> Array:
        xp = namespace(column)
        return xp.concat([xp.zeros_like(column) if self.logits else 1 - column, column], axis=1)

    def _checked(self, chunk: Array, rows: range) -> Array:
        """Return a chunk in the precision that it is scored in."""
        xp = namespace(chunk)
        if self.logits or self.normalize or self.binary:
            chunk = xp.astype(chunk, widest_float(xp), copy=False)
        elif chunk.dtype.itemsize < 4:
            chunk = xp.astype(chunk, xp.float32)
        if xp is np:
            chunk = np.ascontiguousarray(chunk)
        if not is_traced(chunk) and rows:
            self._check(chunk, rows.start)
        return chunk

    @lazy
    def _check(self) -> Callable[[Array, int], None]:
        if isinstance(self.score, Precomputed):
            return checks.check_scores
        if self.logits:
            return partial(
                checks.check_logits, binary=self.binary, or_probabilities=self.refuses_probabilities
            )
        if self.binary:
            return checks.check_positive_class
        return checks.check_masses if self.normalize else checks.check_probabilities
