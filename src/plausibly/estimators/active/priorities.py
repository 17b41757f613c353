"""Ranking the rows of a pool by how much a fitted classifier doubts them."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import to_numpy
from plausibly._arrays.rows import top_two
from plausibly._inputs.errors import InputError, PlausiblyWarning, Row
from plausibly._inputs.names import factorize, name_array, positions
from plausibly.estimators.folds import take_rows
from plausibly.estimators.outputs import class_probabilities, classes_of
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.refusals import in_own_words
from plausibly.prediction.classes import ClassPrediction
from plausibly.scores.base import Score
from plausibly.split.classification import ClassCalibration, calibrate

Measure: TypeAlias = Callable[[ClassPrediction], ArrayLike]

MEASURES: dict[str, Measure | None] = {
    **{name: attrgetter(name) for name in ("uncertainty", "mmi_tv", "mmi_pi")},
    "random": None,
}

_BLOCK_ROWS, _BLOCK_CELLS = 2**16, 2**22


def first_by(keys: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Return the first positions in ascending order of the keys, each breaking the last one's ties.

    Only the chosen positions are sorted, so the time is linear in the others, however they tie.

    >>> first_by([np.array([1, 0, 1, 1]), np.array([9, 9, 7, 8])], 3)
    array([1, 2, 3])
    """
    tied = np.arange(len(keys[0]))
    count = min(count, len(tied))
    ahead = tied[:0]
    for key in keys if count else ():
        values, last = key[tied], count - len(ahead) - 1
        cut = np.partition(values, last)[last]
        ahead, tied = np.append(ahead, tied[values < cut]), tied[values == cut]
    chosen = np.append(ahead, tied[: count - len(ahead)])
    return chosen[np.lexsort([key[chosen] for key in reversed(keys)])]


def score_gap(scores: np.ndarray) -> np.ndarray:
    """Return how far each row's lowest score is below its next: under LAC, the margin.

    >>> score_gap(np.array([[-0.25, -0.625, -0.125]]))
    array([0.375])
    """
    return np.subtract(*top_two(-scores))


@dataclass(frozen=True)
class Ranker:
    """A fitted classifier and its calibration."""

    model: Model
    calibration: ClassCalibration
    seed: int

    @classmethod
    def of(cls, model: Model, X: Rows, y: np.ndarray, *, score: Score, seed: int) -> Self:
        """Calibrate the model on rows that may hold classes it has not met."""
        known, present = classes_of(model).tolist(), factorize(y, "calibration labels")[0]
        unmet = [present[k] for k in np.flatnonzero(positions(present, known) < 0)]
        classes = name_array(known + unmet)
        probs = class_probabilities(model, X, classes)
        # Early on, a model misses whole classes as a matter of course, and no set is promised.
        with warnings.catch_warnings(action="ignore", category=PlausiblyWarning):
            return cls(model, calibrate(probs, y, classes=classes, score=score, rng=seed), seed)

    def priorities(self, pool: Rows, rows: np.ndarray, measure: Measure) -> np.ndarray:
        """Return minus the measure, and the `score_gap`, of these rows, a block at a time."""
        classes, generator = self.calibration.classes, np.random.default_rng(self.seed)
        step = min(_BLOCK_ROWS, 1 + _BLOCK_CELLS // len(classes))
        keys = np.empty((2, len(rows)))
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            probs = class_probabilities(self.model, take_rows(pool, rows[block]), classes)
            with in_own_words(rows[block]):
                prediction = self.calibration.predict(probs, rng=generator)
            keys[0, block] = -_doubts(measure(prediction), rows[block])
            keys[1, block] = map_rows(score_gap, to_numpy(prediction.scores))
        return keys


def _doubts(values: ArrayLike, rows: np.ndarray) -> np.ndarray:
    doubts = to_numpy(values).astype(float, copy=False)
    if doubts.shape != rows.shape:
        raise InputError(
            f"The measure returned shape {doubts.shape}, not {rows.shape}. "
            "Return one number for each row of the prediction."
        )
    if (missing := np.isnan(doubts)).any():
        row = int(rows[np.argmax(missing)])
        raise InputError(Row(row, "the pool"), " has the measure nan. Return a number.")
    return doubts
