"""What fitted models say of new rows."""

from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.class_columns import as_classes
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_count
from plausibly._inputs.names import encode_labels
from plausibly.estimators.protocols import Model, Rows
from plausibly.scores.base import softmax
from plausibly.scores.margins import class_margins


def is_fitted(model: object) -> bool:
    """Whether a model is fitted. One from outside scikit-learn cannot say, and is trusted."""
    try:
        if hasattr(model, "__sklearn_tags__"):
            check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def classes_of(model: object) -> np.ndarray:
    """Return the classes that a fitted model saw, in the order of its columns."""
    if not hasattr(model, "classes_"):
        raise InputError(
            f"{type(model).__name__} has no classes_ to name its columns. "
            "Pass its outputs to plausibly.calibrate instead."
        )
    return np.asarray(model.classes_)


def class_probabilities(model: Model, X: Rows, classes: np.ndarray) -> np.ndarray:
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
    if known.shape[1] > len(own):  # Told to expect more classes than its rows held.
        known = known[:, : len(own)] / known[:, : len(own)].sum(axis=1, keepdims=True)
    probabilities = np.zeros((len(known), len(classes)), known.dtype)
    probabilities[:, encode_labels(own, as_classes(classes), "the model's classes")] = known
    return probabilities


@dataclass(frozen=True, eq=False)
class Member:
    """One fitted model, with what is needed to ask it about new rows.

    Attributes
    ----------
    columns
        The training rows, where X is a precomputed kernel and so has a column for each row.
    scale_model, least_scale
        A model of the size of this one's errors, and the floor under its predictions.
    share_seen_once
        The share of a classifier's training rows that are alone in their class. It estimates the
        chance of a class never seen (Good, 1953).
    """

    model: Model
    columns: np.ndarray | None = None
    scale_model: Model | None = None
    least_scale: float | np.ndarray = -np.inf
    share_seen_once: float = 0.0

    def view(self, X: Rows) -> Rows:
        """Return X as this model expects it."""
        return X if self.columns is None else _safe_indexing(X, self.columns, axis=1)

    def predict(self, X: Rows) -> Array:
        """Return the model's predictions. One target has no axis, even if y was a column."""
        return _without_single_column(self.model.predict(self.view(X)))

    def scale(self, X: Rows) -> np.ndarray | None:
        """Return the predicted size of each error, if there is a model for it."""
        if self.scale_model is None:
            return None
        scale = _without_single_column(self.scale_model.predict(self.view(X)))
        return np.maximum(scale, self.least_scale)


def _without_single_column(values: Array) -> Array:
    return to_numpy(values)[:, 0] if np.shape(values)[1:2] == (1,) else values
