"""Conformal prediction around any classifier."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from plausibly._arrays.rows import top_two
from plausibly._inputs.class_columns import as_classes
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import UNSEEN, encode_labels, factorize, name_array, positions
from plausibly._inputs.parameters import check_consonance
from plausibly._inputs.types import Consonance
from plausibly.cross.calibration import CrossCalibration
from plausibly.cross.cross_conformal import CrossClassCalibration
from plausibly.estimators.base import ConformalEstimator
from plausibly.estimators.folds import take_rows
from plausibly.estimators.outputs import Member, class_probabilities, classes_of
from plausibly.estimators.protocols import Folds, Model, Rows, Seed
from plausibly.estimators.refusals import in_own_words
from plausibly.estimators.training import TrainingRows
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.neglect import warn_if_never_found
from plausibly.reference import Reference
from plausibly.scores.base import Precomputed
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.registry import ScoreLike, as_score
from plausibly.split.calibration import Calibration
from plausibly.split.classification import ClassCalibration
from plausibly.split.samples import Sample

CLOSEST_CALLS = 256
"""How many held-out rows are tried to find out whether a model has a decision rule of its own."""


class ConformalClassifier(ClassifierMixin, ConformalEstimator[np.ndarray]):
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

    def __init__(
        self,
        estimator: Model,
        *,
        calibration_size: float = 0.25,
        cv: Folds = None,
        classes: Iterable[Hashable] | None = None,
        nonconformity: ScoreLike = "lac",
        by_class: bool = False,
        consonance: Consonance = "stretch",
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.calibration_size = calibration_size
        self.cv = cv
        self.classes = classes
        self.nonconformity = nonconformity
        self.by_class = by_class
        self.consonance = consonance
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict(self, X: Rows) -> np.ndarray:
        """Return the model's own prediction; across folds, the class of top mean probability."""
        X = self._ready(X)
        if len(self._members) == 1:
            return self._members[0].predict(X)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Rows) -> np.ndarray:
        """Return the model's probabilities, averaged over the folds. They are not p-values."""
        return np.divide(sum(self._probabilities(self._ready(X))), len(self._members))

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
        self._check_new_rows(self._ready(X), coverage_groups, weights)
        probabilities = self._probabilities(X)
        with in_own_words():
            if len(self._members) > 1:
                prediction = self.calibration_.predict(
                    probabilities, groups=coverage_groups, rng=rng
                )
            else:
                options = {"groups": coverage_groups, "weights": weights, "rng": rng}
                prediction = self.calibration_.predict(next(probabilities), **options)
        return prediction.indexed_like(X)

    def _probabilities(self, X: Rows) -> Iterator[np.ndarray]:
        return self._each(lambda member: self._outputs(member, X))

    def _read_targets(self, y: Rows, model: Model | None) -> np.ndarray:
        check_consonance(self.consonance)
        with in_own_words():
            if isinstance(as_score(self.nonconformity), Precomputed):
                raise InputError(
                    "A classifier gives probabilities, so ",
                    Option("score"),
                    " cannot be precomputed.",
                )
        labels = self._as_vector(y)
        names = factorize(labels, "y")[0]  # It names the row of a missing label.
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        if self.classes is not None:
            self.classes_ = np.sort(name_array(as_classes(self.classes)))
        elif model is None:
            self.classes_ = np.unique(labels)
        elif self._trained_from is None:
            self.classes_ = classes_of(model)
        if self.classes is not None or _are_coded_otherwise(names, as_classes(self.classes_)):
            encode_labels(labels, self.classes_, "y")  # It refuses the first that is no class.
        return labels

    def _train(self, training: TrainingRows, rows: np.ndarray) -> Member:
        counts = np.bincount(factorize(take_rows(training.y, rows), "y")[1].ravel())
        share = int(np.count_nonzero(counts == 1)) / len(rows)
        return replace(super()._train(training, rows), share_seen_once=share)

    def _outputs(self, member: Member, X: Rows) -> np.ndarray:
        return class_probabilities(member.model, member.view(X), self.classes_)

    def _calibration(
        self,
        X: Rows,
        truth: Rows,
        rows: list[np.ndarray],
        outputs: list[np.ndarray],
        per_row: dict[str, Rows],
    ) -> Calibration | CrossCalibration:
        # Otherwise a class never seen is stranger than all n rows, and has p = 1 / (n + 1).
        self._meets_unseen = self.classes is None and any(
            member.share_seen_once or self._lacks_a_class(member.model, np.asarray(truth)[held_out])
            for member, held_out in zip(self._members, rows, strict=True)
        )
        calibration = super()._calibration(X, truth, rows, outputs, per_row)
        if isinstance(calibration, Calibration) and self._has_own_decision_rule(
            X, rows[0], outputs[0]
        ):
            return replace(calibration, provenance={"own_decision_rule": True})
        return calibration

    def _lacks_a_class(self, model: Model, labels: np.ndarray) -> bool:
        seen = as_classes(getattr(model, "classes_", self.classes_))
        return bool((positions(factorize(labels, "y")[0], seen) < 0).any())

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

    def _calibrate_split(
        self, outputs: np.ndarray, y: Rows, options: dict[str, Any]
    ) -> Calibration:
        (scorer,), own = self._scorers(outputs), self._options()
        batch = {"probs": outputs, "labels": y, **options}
        observed, groups, weights, precision = Sample.of(scorer, [batch], own["rng"])
        parts: dict[str, Any] = {}
        if self.by_class:
            names = scorer.classes
            parts = {"part": observed.columns, "parts": len(names), "part_names": names}
        else:
            warn_if_never_found(scorer.classes, observed.columns, observed.found)
        reference = Reference.of(observed.scores, groups, weights, **parts)
        return ClassCalibration(
            scorer=scorer, reference=reference, precision=precision, consonance=self.consonance
        )

    def _calibrate_across(
        self, outputs: list[np.ndarray], y: np.ndarray, rows: list[np.ndarray], groups: Rows | None
    ) -> CrossCalibration:
        return CrossClassCalibration.of_folds(
            outputs, y, rows, groups, scorers=self._scorers(outputs[0]), **self._options()
        )

    def _scorers(self, example: np.ndarray) -> tuple[ClassScorer, ...]:
        """Return a scorer for each model, which its training rows alone decide."""
        classes = [*as_classes(self.classes_), UNSEEN] if self._meets_unseen else self.classes_
        scorer = ClassScorer.infer(example, classes=classes, score=self.nonconformity)

        def for_model(member: Member) -> ClassScorer:
            if not member.share_seen_once:
                return scorer
            seen = as_classes(getattr(member.model, "classes_", self.classes_))
            untrained = tuple(np.flatnonzero(positions(scorer.classes, seen) < 0).tolist())
            # Listed classes divide the chance. Others cannot: held-out rows decide their number.
            takers = 1 if self.classes is None else max(len(untrained), 1)
            probability = member.share_seen_once / takers
            return replace(scorer, untrained=untrained, untrained_probability=probability)

        return tuple(map(for_model, self._members))

    def _options(self) -> dict[str, Any]:
        rng = np.random.default_rng() if self.random_state is None else self.random_state
        return {"by_class": bool(self.by_class), "consonance": self.consonance, "rng": rng}


def _are_coded_otherwise(labels: list[Hashable], classes: tuple[Hashable, ...]) -> bool:
    """Whether these are not new classes but the same ones, all renamed or all off by one."""
    shifted = [[k + step for k in classes if isinstance(k, int | float)] for step in (-1, 1)]
    return labels in shifted or bool((positions(labels, classes) < 0).all())
