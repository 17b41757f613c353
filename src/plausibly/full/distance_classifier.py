"""What the classifiers that work on distances share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.libraries import Array, home_of
from plausibly._inputs.errors import InputError
from plausibly._inputs.types import Consonance
from plausibly.full.features import Embedding, FeatureReader
from plausibly.full.fitting import ScoredLearner
from plausibly.full.labels import Classes, Labels, give_labels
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


@dataclass(eq=False, repr=False, kw_only=True)
class DistanceClassifier(ScoredLearner, ClassifierMixin, BaseEstimator):
    """Tries each class on each new row. Runs in NumPy and returns the caller's kind of array."""

    embedding: Embedding | None = None
    classes: Classes | None = None

    _detects_novelty = True

    @abstractmethod
    def _fit(self, bag: Bag) -> None:
        """Keep what the scores of the training rows are updated from."""

    @abstractmethod
    def _compare(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return, by row and class, how many training rows are as strange, and the own score."""

    def _learn(self, X: Array, y: Array) -> None:
        if y is None and not self._detects_novelty:
            raise InputError(f"{type(self).__name__} needs labels. Without any, use Prototype.")
        reader, points = FeatureReader.fit(X, self.embedding)
        if y is None:
            self._labels = Labels.of(np.zeros(len(points), int), [0])
        else:
            self._labels = Labels.read(y, len(points), self.classes)
        seen = self._labels.counts > 0
        self._fit(Bag.of(points, (np.cumsum(seen) - 1)[self._labels.codes]))
        self._reader, self._labelled, self._seen = reader, y is not None, self._labels.classes[seen]
        self.classes_, (self.size_, self.n_features_in_) = self._labels.classes, points.shape

    def _p_values(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        counts, scores = self._compare(self._reader(X))
        return (1 + counts) / (self.size_ + 1), scores

    def p_values(self, X: ArrayLike) -> Array:
        """Return the prediction's raw p-values, or one for each row after a fit without labels."""
        p_values = self._p_values(X)[0]
        return home_of(X).put(self._labels.p_values(p_values) if self._labelled else p_values[:, 0])

    def outlier_scores(self, X: ArrayLike) -> Array:
        """Return each row's lowest score over the classes, which is larger for stranger rows.

        On clean rows that `fit` did not see, these calibrate `plausibly.risk.calibrate_outliers`,
        whose p-values keep a false discovery rate. Those of `p_values` are not known to.
        """
        return home_of(X).put(self._p_values(X)[1].min(axis=1))

    def predict_credal(
        self, X: ArrayLike, *, consonance: Consonance = "stretch"
    ) -> ClassPrediction:
        """Return the p-values, regions and credal set of each row."""
        p_values, scores = self._p_values(X)
        return self._labels.prediction(p_values, scores, X, consonance)

    def predict(self, X: ArrayLike) -> Array:
        """Return each row's class of lowest score."""
        scores = self._p_values(X)[1]
        return give_labels(self._seen[scores.argmin(axis=1)], home_of(X))
