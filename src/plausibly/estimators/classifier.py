"""Conformal prediction around any classifier."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.rows import top_two
from plausibly._inputs.class_columns import as_classes
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import UNSEEN, factorize, positions
from plausibly._inputs.parameters import check_consonance
from plausibly._inputs.types import Consonance
from plausibly.cross.cross_conformal import CrossClassCalibration
from plausibly.estimators.conformal import ConformalEstimator
from plausibly.estimators.folds import take_rows
from plausibly.estimators.labels import HeldOutClassifier
from plausibly.estimators.outputs import Member
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.refusals import in_own_words
from plausibly.estimators.training import TrainingRows
from plausibly.prediction.classes import ClassPrediction
from plausibly.scores.base import Precomputed
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.registry import ScoreLike, as_score
from plausibly.split.calibration import Calibration
from plausibly.split.classification import class_calibration

CLOSEST_CALLS = 256
"""How many held-out rows are tried to find out whether a model has a decision rule of its own."""


@dataclass(eq=False, repr=False, kw_only=True)
class ConformalClassifier(HeldOutClassifier, ConformalEstimator[np.ndarray]):
    """A classifier that also predicts sets of classes, and the credal set behind them.

    For exchangeable rows, and on average over them, a set misses the true class with probability
    at most ``alpha`` after one split or `calibrate`. Across K folds of N rows in all, the bound is
    ``2 alpha + 2 (1 - alpha) (K - 1) / (N + K)``, though the rate is usually near ``alpha``.

    If a model saw some class only once, or never saw that of a held-out row, predictions have one
    more class, `plausibly.UNSEEN`, which stands for every label outside `classes_`. A class that a
    model never saw is scored as if its probability were the share of training labels seen once.

    Parameters
    ----------
    estimator
        Any classifier or pipeline with ``predict_proba`` or ``decision_function``.
    calibration_size
        The share or number of rows (of groups, with ``groups``) that a single split holds out.
    cv
        None for a single split. A number of shuffled folds, a splitter or a list of (training,
        held-out) positions for cross-conformal prediction, in which every row does both jobs.
    classes
        Every label that can occur. Others are then refused, and there is no `plausibly.UNSEEN`.
    nonconformity, by_class, consonance
        The ``score``, ``by_class`` and ``consonance`` of `plausibly.calibrate`.
    n_jobs
        How many folds to work on at once.
    random_state
        Seeds the split and a randomised score, but not the estimator.

    Attributes
    ----------
    calibration_
        After a single split, a `ClassCalibration` that can be saved on its own.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> ConformalClassifier(GaussianNB(), cv=5).fit(X, y).predict_credal(X[:1]).sets(0.1)
    [[0]]
    """

    nonconformity: ScoreLike = "lac"
    by_class: bool = False
    consonance: Consonance = "stretch"

    def predict(self, X: Rows) -> np.ndarray:
        """Return the model's own prediction; across folds, the class of top mean probability."""
        X = self._ready(X)
        if len(self._members) == 1:
            return self._members[0].predict(X)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Rows) -> np.ndarray:
        """Return the model's probabilities, averaged over the folds. They are not p-values."""
        return np.divide(sum(self._each(self._ready(X))), len(self._members))

    def predict_credal(
        self,
        X: Rows,
        *,
        coverage_groups: Rows | None = None,
        weights: ArrayLike | None = None,
        rng: int | np.random.Generator | None = None,
    ) -> ClassPrediction:
        """Return p-values, sets and the credal set. The options are required if `fit` had them.

        ``rng`` is for a randomised score.
        """
        self._check_new_rows(X, coverage_groups, weights)
        each, options = self._each(X), {"groups": coverage_groups, "rng": rng}
        with in_own_words():
            if len(self._members) > 1:
                return self.calibration_.predict(each, **options).indexed_like(X)
            return self.calibration_.predict(next(each), weights=weights, **options).indexed_like(X)

    def _read_targets(self, y: Rows, model: Model | None) -> np.ndarray:
        check_consonance(self.consonance)
        with in_own_words():
            if isinstance(as_score(self.nonconformity), Precomputed):
                raise InputError(
                    "A classifier gives probabilities, so ",
                    Option("score"),
                    " cannot be precomputed.",
                )
        labels, self._codes = self._read_labels(y, model)
        return labels

    def _train(self, training: TrainingRows, rows: np.ndarray) -> Member:
        share = int(np.count_nonzero(np.bincount(self._codes[rows]) == 1)) / len(rows)
        return replace(super()._train(training, rows), share_seen_once=share)

    def _calibration(
        self, X: Rows, rows: list[np.ndarray], outputs: list[np.ndarray], y: Rows, **beside: Any
    ) -> Calibration:
        del self._codes  # Only training needs them, and a fitted estimator keeps no labels.
        labels, by_class = np.asarray(y), bool(self.by_class)
        scorers = self._scorers(outputs[0], np.split(labels, np.cumsum(list(map(len, rows)))[:-1]))
        rng = np.random.default_rng() if self.random_state is None else self.random_state
        if len(outputs) > 1:
            options = {"by_class": by_class, "consonance": self.consonance, "rng": rng, **beside}
            return CrossClassCalibration.of_folds(outputs, labels, rows, scorers=scorers, **options)
        batch = {"probs": outputs[0], "labels": y, **beside}
        calibration = class_calibration(
            scorers[0], [batch], by_class, consonance=self.consonance, rng=rng
        )
        if self._has_own_decision_rule(X, rows[0], outputs[0]):
            return replace(calibration, provenance={"own_decision_rule": True})
        return calibration

    def _updated_calibration(self, outputs: np.ndarray, y: Rows, **options: Any) -> Calibration:
        rng = np.random.default_rng() if self.random_state is None else self.random_state
        return self.calibration_.updated(outputs, y, rng=rng, **options)

    def _scorers(self, example: np.ndarray, held_out: list[np.ndarray]) -> tuple[ClassScorer, ...]:
        """Return a scorer for each model, which its training rows alone decide."""
        seen = [as_classes(getattr(m.model, "classes_", self.classes_)) for m in self._members]
        shares = [member.share_seen_once for member in self._members]
        strangers = (
            (positions(factorize(labels, "y")[0], known) < 0).any()
            for labels, known in zip(held_out, seen, strict=True)
        )
        # Otherwise a class never seen is stranger than all n rows, and has p = 1 / (n + 1).
        meets_unseen = self.classes is None and (any(shares) or any(strangers))
        classes = [*as_classes(self.classes_), UNSEEN] if meets_unseen else self.classes_
        scorer = ClassScorer.infer(example, classes=classes, score=self.nonconformity)

        def for_model(known: tuple[Hashable, ...], share: float) -> ClassScorer:
            if not share:
                return scorer
            untrained = tuple(np.flatnonzero(positions(scorer.classes, known) < 0).tolist())
            # Listed classes divide the chance. Others cannot: held-out rows decide their number.
            takers = 1 if self.classes is None else max(len(untrained), 1)
            return replace(scorer, untrained=untrained, untrained_probability=share / takers)

        return tuple(map(for_model, seen, shares))

    def _has_own_decision_rule(self, X: Rows, rows: np.ndarray, probabilities: np.ndarray) -> bool:
        """Whether `predict` passes over the most probable class, as a tuned threshold does."""
        member, step = self._members[0], 1 + len(rows) // (16 * CLOSEST_CALLS)
        rows, probabilities = rows[::step], probabilities[::step]
        gaps = np.subtract(*top_two(probabilities))
        order = np.argsort(gaps)
        closest = order[gaps[order] > 1e-6][:CLOSEST_CALLS]  # A tie may go either way.
        if not closest.size or not hasattr(member.model, "predict"):
            return False
        most_probable = self.classes_[probabilities[closest].argmax(axis=1)]
        return not np.array_equal(member.predict(take_rows(X, rows[closest])), most_probable)
