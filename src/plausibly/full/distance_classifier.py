"""What the classifiers that work on distances share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.libraries import Array, home_of
from plausibly._inputs.errors import InputError
from plausibly.full.features import Consonance, Embedding, FeatureReader, read_labels
from plausibly.prediction.classes import ClassPrediction

LARGE_CHUNKS = 4
"""Tables of distances are cut this much coarser than usual, to spread the loop over classes."""


@dataclass(frozen=True)
class Bag:
    """Training rows sorted by class; class c has the rows from ``edges[c]`` to ``edges[c + 1]``."""

    points: np.ndarray
    labels: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, labels: np.ndarray) -> "Bag":
        order = np.argsort(labels, kind="stable")
        return cls(points[order], labels[order], np.append(0, np.cumsum(np.bincount(labels))))

    @property
    def members(self) -> list[slice]:
        """The rows of each class."""
        return list(map(slice, self.edges[:-1], self.edges[1:]))


def count_at_least(sorted_scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return how many of the scores reach each threshold."""
    return len(sorted_scores) - np.searchsorted(sorted_scores, thresholds)


class DistanceClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Tries each class on each new row. Runs in NumPy and returns the caller's kind of array."""

    embedding: Embedding | None
    _detects_novelty = True

    @abstractmethod
    def _fit(self, bag: Bag) -> None:
        """Keep what the scores of the training rows are updated from."""

    @abstractmethod
    def _compare(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, by row and class, how many training rows are as strange, and the own score."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from every row. Labels may be of any type; without any, the model tests novelty."""
        if y is None and not self._detects_novelty:
            raise InputError(f"{type(self).__name__} needs labels. Without any, use Prototype.")
        reader, points = FeatureReader.fit(X, self.embedding)
        classes, labels = read_labels(np.zeros(len(points), int) if y is None else y, len(points))
        self._fit(Bag.of(points, labels))
        self._reader, self._labelled = reader, y is not None
        self.classes_, (self.size_, self.n_features_in_) = classes, points.shape
        return self

    def _p_values(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        counts, scores = self._compare(self._reader(X))
        return (1 + counts) / (self.size_ + 1), scores

    def p_values(self, X: ArrayLike) -> Array:
        """Return raw p-values by row and class, or one for each row after a fit without labels."""
        p_values = self._p_values(X)[0]
        return home_of(X).put(p_values if self._labelled else p_values[:, 0])

    def predict_credal(
        self, X: ArrayLike, *, consonance: Consonance = "stretch"
    ) -> ClassPrediction:
        """Return the p-values, regions and credal set of each row."""
        p_values, scores = map(home_of(X).put, self._p_values(X))
        return ClassPrediction.from_p_values(
            p_values,
            classes=self.classes_,
            scores=scores,
            consonance=consonance,
            calibration_size=self.size_,
        )

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's class of lowest score."""
        return self.predict_credal(X).label
