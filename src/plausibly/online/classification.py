"""Sets of classes that keep their rate on any stream."""

from collections.abc import Hashable, Iterable
from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.libraries import home_of, to_numpy
from plausibly._inputs.class_columns import as_classes
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import as_names, encode_labels, factorize, is_missing
from plausibly._inputs.numbers import one_for_each_row
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import counting_among, without_truth
from plausibly.online.radii import Levels, p_values
from plausibly.online.tracker import LEAST_ALPHA, PATIENCE, Tracker
from plausibly.prediction.class_functions import Known
from plausibly.prediction.classes import ClassPrediction
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.registry import ScoreLike
from plausibly.split.classification import ClassCalibration


class Classification(Tracker):
    """Sets of classes for a stream of a classifier's outputs, with the bound of `Tracker`.

    A row is known by its series and its time, so number rows that would otherwise share both.

    Parameters
    ----------
    classes, score, logits, normalize
        As for `plausibly.calibrate`.
    calibration
        A calibration, which settles those four, and whose scores every new series starts with.
    least_alpha, patience
        As for `Regression`.

    Examples
    --------
    >>> tracker = Classification(["dry", "rain"])
    >>> past = tracker.replay([[0.8, 0.2]] * 30, ["dry"] * 30)
    >>> tracker.predict([[0.9, 0.1]], time=30).sets(0.1)
    [['dry']]
    >>> tracker.update(["rain"], time=30)
    """

    kind = "online classification"

    def __init__(
        self,
        classes: Iterable[Hashable] | None = None,
        *,
        score: ScoreLike = "lac",
        logits: bool = False,
        normalize: bool = False,
        calibration: ClassCalibration | None = None,
        least_alpha: float = LEAST_ALPHA,
        patience: int = PATIENCE,
    ) -> None:
        if calibration is None and classes is not None:
            names = as_classes(classes)
            self._scorer = ClassScorer.infer(
                np.zeros((0, len(names))),
                classes=names,
                score=score,
                logits=logits,
                normalize=normalize,
            )
        elif isinstance(calibration, ClassCalibration) and classes is None:
            if (score, logits, normalize) != ("lac", False, False):
                raise InputError(Option("calibration"), " settles the score. Leave the rest out.")
            self._scorer = calibration.scorer
        else:
            raise InputError(
                "Pass either ", Option("classes"), " or a classifier's ", Option("calibration"), "."
            )
        if self._scorer.whole_units:
            raise InputError(
                "A tracker covers single rows. Calibrate without ", Option("joint"), "."
            )
        if self._scorer.score.randomized:
            raise InputError("A tracker draws no random numbers. Use a score that needs none.")
        super().__init__(least_alpha, patience, period=1, classes=len(self.classes))
        self._settled = calibration is not None
        if calibration is not None:
            self._start_from(calibration)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The name of each column."""
        return self._scorer.classes

    def predict(
        self, probs: Data, *, time: Names, series: Names | None = None, horizon: Names = 1
    ) -> ClassPrediction:
        """Return the prediction for rows whose labels are not known yet, and remember them.

        The other arguments are those of `Regression.predict`.
        """
        return self._forecast(probs, None, series=series, horizon=horizon, time=time)

    def update(self, labels: Names, *, time: Names, series: Names | None = None) -> None:
        """Learn from labels. One that is missing, came before or was not predicted is ignored."""
        require_same_order(index_of(labels), "labels", time=time, series=series)
        given = _columns(labels, self._scorer)
        columns = given.reshape(-1)
        self._resolve(
            given.shape,
            series,
            time,
            np.flatnonzero(columns >= 0),
            lambda forecasts, rows: forecasts.scores[np.arange(len(rows)), columns[rows]],
        )

    def replay(
        self,
        probs: Data,
        labels: Names,
        *,
        time: Names | None = None,
        series: Names | None = None,
        horizon: Names = 1,
        cutoff: Names | None = None,
    ) -> ClassPrediction:
        """Go through past rows as `Regression.replay` does. A missing label is None or NaN."""
        keys = {"series": series, "horizon": horizon, "time": time, "cutoff": cutoff}
        return self._forecast(probs, labels, **keys)

    def _forecast(self, probs: Data, labels: Names | None, **named: Any) -> ClassPrediction:
        scorer, replaying = self._scorer, labels is not None
        # The first outputs show how they name their columns, or that they are one of two.
        if not self._settled and (len(self.classes) == 2 or column_names(probs)):
            scorer = ClassScorer.infer(
                probs,
                classes=self.classes,
                score=scorer.score,
                logits=scorer.logits,
                normalize=scorer.normalize,
            )
        outputs = scorer.read(probs)
        require_same_order(outputs.index, "probs", labels=labels, **named)
        shape, rows = outputs.shape, prod(outputs.shape)
        scores = to_numpy(scorer.scores(outputs, None, outputs.precision)).astype(np.float64)
        flat, keys = scores.reshape(rows, len(self.classes)), self._keys(shape, replaying, **named)
        errors: Any = np.nan
        if labels is not None:
            columns = one_for_each_row(_columns(labels, scorer), shape, "labels").reshape(-1)
            errors = np.where(columns < 0, np.nan, flat[np.arange(rows), columns])
        radii = self._issue(keys, np.zeros(rows), flat, 1.0, errors, replaying=replaying)
        self._scorer, self._settled = scorer, True
        return ClassPrediction(
            Known(None, Levels.of_grid(self._tracks.grid)),
            (scores, None, p_values(radii, flat).reshape(scores.shape), None),
            scorer.classes,
            numbered=scorer.numbered,
            home=home_of(outputs.values),
            index=outputs.index,
        )


def _columns(labels: Names, scorer: ClassScorer) -> np.ndarray:
    """Return the column of each label, or -1 where it is missing."""
    names = as_names(labels, "labels", allow_missing=True)
    names = names[:, 0] if hasattr(labels, "columns") and names.shape[1:] == (1,) else names
    distinct, codes = factorize(names, "labels", allow_missing=True)
    missing = np.array([is_missing(name) for name in distinct], bool)[codes]
    if (ignored := without_truth(names, scorer.ignore)[1]) is not None:
        missing = missing | ignored
    columns, rows = np.full(names.shape, -1), np.flatnonzero(~missing)
    with counting_among(rows):
        columns[~missing] = encode_labels(names[~missing], scorer.classes, numbered=scorer.numbered)
    return columns
