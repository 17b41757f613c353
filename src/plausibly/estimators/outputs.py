"""What fitted models say of new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_count
from plausibly._inputs.names import encode_labels
from plausibly.scores.base import softmax
from plausibly.scores.margins import class_margins


def classes_of(model: object) -> np.ndarray:
    """Return the classes that a fitted model saw, in the order of its columns."""
    if not hasattr(model, "classes_"):
        raise InputError(
            f"{type(model).__name__} has no classes_ to name its columns. "
            "Pass its outputs to plausibly.calibrate instead."
        )
    return np.asarray(model.classes_)


def class_probabilities(model: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """Return a column for every class, with 0 for those that the model never saw.

    A model without ``predict_proba`` gives the softmax of its ``decision_function``.
    """
    if row_count(X) == 0:
        return np.zeros((0, len(classes)))
    if hasattr(model, "predict_proba"):
        known = np.asarray(model.predict_proba(X))
    else:
        known = softmax(class_margins(model, X))
    own = getattr(model, "classes_", classes)
    if np.array_equal(own, classes) and known.shape[1] == len(classes):
        return known
    probabilities = np.zeros((len(known), len(classes)), known.dtype)
    probabilities[:, encode_labels(own, classes, "the model's classes")] = known[:, : len(own)]
    return probabilities


@dataclass(frozen=True, eq=False)
class Member:
    """One fitted model, with what is needed to ask it about new rows.

    Attributes
    ----------
    columns
        The training rows, where X is a precomputed kernel and so has a column for each row.
    difficulty, least_scale
        A model of the size of this one's errors, and the floor under its predictions.
    """

    model: Any
    columns: np.ndarray | None = None
    difficulty: Any = None
    least_scale: Any = -np.inf

    def view(self, X: Any) -> Any:
        """Return X as this model expects it."""
        return X if self.columns is None else _safe_indexing(X, self.columns, axis=1)

    def predict(self, X: Any) -> Any:
        """Return the model's predictions."""
        return self.model.predict(self.view(X))

    def scale(self, X: Any) -> np.ndarray | None:
        """Return the predicted size of each error, if there is a model for it."""
        if self.difficulty is None:
            return None
        return np.maximum(self.difficulty.predict(self.view(X)), self.least_scale)
