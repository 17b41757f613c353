"""How good the single answer of each row is: right or wrong, and precision and recall by class."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from plausibly._arrays.libraries import Array, like, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import require_same_order
from plausibly._inputs.names import name_array
from plausibly._inputs.types import Names
from plausibly._inputs.unlabelled import counting_among, labelled_rows
from plausibly.evaluate.arguments import require_prediction, require_rows
from plausibly.prediction.answers import Answers
from plausibly.prediction.base import Prediction

Result = TypeVar("Result", bound=Answers)


def labelled_part(prediction: Result, labels: Names) -> tuple[Result, np.ndarray]:
    """Return the rows whose label is neither masked nor ignored, and their flat true columns."""
    require_same_order(prediction.index, "prediction", labels=labels)
    known, rows = labelled_rows(labels, prediction.shape, prediction.ignore)
    if rows is not None:
        require_rows(rows)
        prediction = prediction[np.unravel_index(rows, prediction.shape)]
    with counting_among(rows):
        truth = prediction.read_truth(known).reshape(-1)
    require_rows(truth)
    return prediction, truth


def is_correct(prediction: Prediction | Answers, labels: Names) -> Array:
    """Return whether each row's predicted class is its label. Labels are matched by name.

    Where some are masked, or were ignored at calibration, the result is a NumPy masked array.

    >>> prediction = plausibly.ClassPrediction.from_p_values([[0.9, 0.1]] * 2, classes=["a", "b"])
    >>> is_correct(prediction, ["a", "b"])
    array([ True, False])
    """
    if not isinstance(prediction, Answers):
        require_prediction(prediction)
        raise InputError("Only a class is right or wrong. For real targets, see evaluate.coverage.")
    predicted = prediction.label_index
    known, rows = labelled_rows(labels, prediction.shape, prediction.ignore)
    if rows is None:
        return predicted == like(prediction.read_truth(labels), predicted)
    require_same_order(prediction.index, "prediction", labels=labels)
    correct = np.ma.masked_all(prediction.shape, bool)
    where = np.unravel_index(rows, prediction.shape)
    with counting_among(rows):
        correct[where] = to_numpy(predicted)[where] == prediction[where].read_truth(known)
    return correct


@dataclass(frozen=True, eq=False)
class PrecisionRecall:
    """For each class: the rows that have it, those that are given it, and those with both."""

    classes: np.ndarray
    rows: np.ndarray
    answered: np.ndarray
    found: np.ndarray

    @property
    def precision(self) -> np.ndarray:
        """How often each answer is right; NaN for one that is never given."""
        return self.found / np.where(self.answered > 0, self.answered, np.nan)

    @property
    def recall(self) -> np.ndarray:
        """How often each class is found; NaN for one that never occurs."""
        return self.found / np.where(self.rows > 0, self.rows, np.nan)

    def __repr__(self) -> str:
        names = ["class", *map(str, self.classes)]
        lines = zip(self.rows, self.precision, self.recall, strict=True)
        figures = [
            "   rows  precision  recall",
            *(f"{n:7,}  {p:9.3f}  {r:6.3f}" for n, p, r in lines),
        ]
        width = max(map(len, names))
        return "\n".join(f"{a:{width}}  {b}" for a, b in zip(names, figures, strict=True))


def precision_recall(prediction: Answers, labels: Names) -> PrecisionRecall:
    """Return the precision and the recall of a prediction's or an estimate's ``label``, by class.

    >>> prediction = plausibly.ClassPrediction.from_p_values([[0.9, 0.1]] * 3 + [[0.1, 0.9]])
    >>> precision_recall(prediction, [0, 0, 1, 1])
    class     rows  precision  recall
    0            2      0.667   1.000
    1            2      1.000   0.500
    """
    if not isinstance(prediction, Answers):
        kind = type(prediction).__name__
        raise InputError(f"prediction is a {kind}. Pass the result of a classifier's predict.")
    judged, truth = labelled_part(prediction, labels)
    answers = to_numpy(judged.label_index).ravel()
    parts, width = (truth, answers, truth[truth == answers]), len(prediction.names)
    counts = (np.bincount(columns, minlength=width) for columns in parts)
    return PrecisionRecall(name_array(prediction.names), *counts)
