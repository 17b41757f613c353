"""Conformal prediction around any classifier."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import factorize
from plausibly.cross.calibration import CrossClassCalibration
from plausibly.estimators.base import ConformalEstimator
from plausibly.estimators.outputs import Member, class_probabilities, classes_of
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.consonance import check_consonance
from plausibly.scores.base import Precomputed
from plausibly.scores.registry import ScoreLike, as_score
from plausibly.scores.scorer import Scorer
from plausibly.split.calibrate import calibrate


class ConformalClassifier(ClassifierMixin, ConformalEstimator):
    """A classifier that also predicts sets of classes, and the credal set behind them.

    For exchangeable rows, and on average over them, a set misses the true class with probability
    at most ``alpha`` after one split or `calibrate`. Across K folds of N rows in all, the bound is
    ``2 alpha + 2 (1 - alpha) (K - 1) / (N + K)``, though the rate is usually near ``alpha``.

    Parameters
    ----------
    estimator
        Any classifier or pipeline with ``predict_proba`` or ``decision_function``.
    calibration_size
        The share or number of rows (of groups, with ``groups``) that a single split holds out.
    cv
        None for a single split. A number of shuffled folds, a splitter or a list of (training,
        held-out) positions for cross-conformal prediction, in which every row does both jobs.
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
        estimator: Any,
        *,
        calibration_size: float = 0.25,
        cv: Any = None,
        nonconformity: ScoreLike = "lac",
        by_class: bool = False,
        consonance: str = "stretch",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.calibration_size = calibration_size
        self.cv = cv
        self.nonconformity = nonconformity
        self.by_class = by_class
        self.consonance = consonance
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict(self, X: Any) -> np.ndarray:
        """Return the model's own prediction; across folds, the class of top mean probability."""
        X = self._ready(X)
        if len(self._members) == 1:
            return self._members[0].predict(X)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the model's probabilities, averaged over the folds. They are not p-values."""
        return np.divide(sum(self._probabilities(self._ready(X))), len(self._members))

    def predict_credal(
        self, X: Any, *, coverage_groups: Any = None, weights: Any = None, rng: Any = None
    ) -> ClassPrediction:
        """Return p-values, sets and the credal set. The options are required if `fit` had them.

        ``rng`` is for a randomised score.
        """
        probabilities = self._probabilities(self._ready(X))
        self._check_new_rows(coverage_groups, weights)
        if len(self._members) > 1:
            return self.calibration_.predict(probabilities, groups=coverage_groups, rng=rng)
        return self.calibration_.predict(
            next(probabilities), groups=coverage_groups, weights=weights, rng=rng
        )

    def _probabilities(self, X: Any) -> Any:
        return self._each(lambda member: self._outputs(member, X, self.classes_))

    def _read_targets(self, y: Any, model: Any) -> np.ndarray:
        check_consonance(self.consonance)
        if isinstance(as_score(self.nonconformity), Precomputed):
            raise InputError(
                "A classifier gives probabilities, so the score cannot be precomputed."
            )
        labels = column_or_1d(y, warn=True)
        factorize(labels, "y")  # It names the row of a missing label.
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        if model is None:
            self.classes_ = np.unique(labels)
        elif getattr(self, "_trained_from", None) is not self.estimator:
            self.classes_ = classes_of(model)
        return labels

    def _outputs(self, member: Member, X: Any, classes: Any) -> np.ndarray:
        return class_probabilities(member.model, member.view(X), classes)

    def _calibrate_split(self, outputs: Any, y: Any, options: dict[str, Any]) -> Any:
        return calibrate(
            outputs,
            y,
            classes=self.classes_,
            score=self.nonconformity,
            **self._options(),
            **options,
        )

    def _calibrate_across(self, outputs: list[Any], y: Any, rows: list[Any], groups: Any) -> Any:
        scorer = Scorer.infer(outputs[0], classes=self.classes_, score=self.nonconformity)
        return CrossClassCalibration.of_folds(
            outputs, y, rows, groups, scorer=scorer, **self._options()
        )

    def _options(self) -> dict[str, Any]:
        rng = np.random.default_rng() if self.random_state is None else self.random_state
        return {"by_class": bool(self.by_class), "consonance": self.consonance, "rng": rng}
