"""Conformal prediction around any regressor."""

from copy import copy, deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array, get_tags, indexable

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names, row_count
from plausibly._inputs.numbers import as_finite
from plausibly.cross.cv_plus import CrossRealCalibration, CVPlus
from plausibly.estimators.base import ConformalEstimator
from plausibly.estimators.folds import take_rows
from plausibly.estimators.outputs import Member
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.refusals import in_own_words
from plausibly.estimators.scales import out_of_fold_errors, with_scale
from plausibly.estimators.training import TrainingRows
from plausibly.prediction.real import RealPrediction
from plausibly.scores.real_scorer import RealScorer
from plausibly.scores.registry import RealScoreLike, as_real_score
from plausibly.split.calibration import Calibration
from plausibly.split.regression import calibrate_regression

Scaled: TypeAlias = tuple[Array, np.ndarray | None]
"""A model's predictions, and their scale if there is one."""


@dataclass(eq=False, repr=False, kw_only=True)
class ConformalRegressor(RegressorMixin, ConformalEstimator[Scaled]):
    """A regressor that also predicts intervals, and the credal set behind them.

    For exchangeable rows, and on average over them, an interval misses the truth with probability
    at most ``alpha`` after one split or `calibrate`, and ``2 alpha`` with jackknife+. For CV+ over
    K folds of N rows in all the bound is ``2 alpha + 2 (1 - alpha) (K - 1) / (N + K)``. Both are
    usually near ``alpha``.

    Parameters
    ----------
    estimator
        Any regressor or pipeline. Several targets are covered jointly, and need ``cv=None``.
    calibration_size
        The share or number of rows (of groups, with ``groups``) that a single split holds out.
    cv
        None for a single split. A number of shuffled folds, a splitter or a list of (training,
        held-out) positions for CV+. ``LeaveOneOut()`` gives jackknife+.
    nonconformity
        The ``score`` of `plausibly.calibrate_regression`. For "quantile" the estimator predicts
        a low and a high quantile, as a `QuantilePair` does.
    scale_estimator
        A regressor that learns the size of the errors, so that intervals widen where they are
        large. They are the out-of-fold errors of five more fits within each model's training rows.
        For `calibrate` it is fitted already, and must predict positive numbers.
    n_jobs
        How many folds to work on at once.
    random_state
        Seeds the split, but not the estimator.

    Attributes
    ----------
    calibration_
        After a single split, a `RealCalibration` that can be saved on its own.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> X, y = np.zeros((19, 1)), np.arange(1, 20)
    >>> model = ConformalRegressor(DummyRegressor(strategy="constant", constant=0), cv=5).fit(X, y)
    >>> model.predict_credal(X[:1]).region(0.1)
    Region([-18, 18])
    """

    nonconformity: RealScoreLike = "absolute"
    scale_estimator: Model | None = None

    def predict(self, X: Rows) -> np.ndarray:
        """Return the model's prediction, averaged over the folds and over a pair of quantiles."""
        return np.divide(sum(self._each(self._ready(X), self._point)), len(self._members))

    def predict_credal(
        self, X: Rows, *, coverage_groups: Rows | None = None, weights: ArrayLike | None = None
    ) -> RealPrediction:
        """Return p-values, intervals and the credal set. Options are required if `fit` had them."""
        self._check_new_rows(X, coverage_groups, weights)
        calibration, count = self.calibration_, row_count(X)
        with in_own_words():
            if len(self._members) == 1:
                predictions, scale = self._outputs(self._members[0], X)
                options = {"scale": scale, "groups": coverage_groups, "weights": weights}
                return calibration.predict(predictions, **options).indexed_like(X)
            if not calibration.needs_blocks(count):
                return calibration.predict(self._each(X), groups=coverage_groups).indexed_like(X)
            # Copies, so that neither a change to X nor a new fit can alter the result.
            ask = partial(copy(self)._block, deepcopy(indexable(X)[0]))
            return calibration.predict_in_blocks(ask, count, coverage_groups).indexed_like(X)

    def _block(self, X: Rows, positions: np.ndarray, codes: np.ndarray) -> CVPlus:
        with in_own_words(positions):
            return self.calibration_.functions(self._each(take_rows(X, positions)), codes)

    def _read_targets(self, y: Rows, model: Model | None) -> Rows:
        with in_own_words():
            self._score = as_real_score(self.nonconformity, self.scale_estimator is not None)
        values = check_array(y, ensure_2d=False, ensure_all_finite=False, input_name="y")
        values = as_finite(values, "y")
        self._target_shape = () if values.shape[1:] == (1,) else values.shape[1:]
        if not self._target_shape:
            return self._as_vector(values)
        if model is None and self.cv is not None:
            raise InputError(
                f"y has {values.shape[1]} targets, and CV+ takes one. Leave ", Option("cv"), " out."
            )
        return values if column_names(y) is None else y

    def _models(self) -> dict[str, Model]:
        scale = {} if self.scale_estimator is None else {"scale_estimator": self.scale_estimator}
        return super()._models() | scale

    def _train(self, training: TrainingRows, rows: np.ndarray) -> Member:
        member = super()._train(training, rows)
        if self.scale_estimator is None:
            return member
        seen = training.take(rows)
        errors = out_of_fold_errors(self.estimator, seen, self._point, self.random_state)
        with in_own_words(rows):
            as_finite(errors, "predictions")
        return with_scale(member, self.scale_estimator, seen, errors)

    def _predictions(self, member: Member, X: Rows) -> Array:
        predictions, each = member.predict(X), self._target_shape
        if (shape := np.shape(predictions)[1:]) != each + self._score.output_shape:
            raise InputError(
                f"The estimator predicts shape {shape} for each row, and y has {each}. ",
                Option("nonconformity", "quantile"),
                " takes a low and a high quantile, as from a QuantilePair; other scores do not.",
            )
        return predictions

    def _point(self, member: Member, X: Rows) -> np.ndarray:
        predictions = np.asarray(self._predictions(member, X))
        return self._score.center(self._score(predictions))

    def _outputs(self, member: Member, X: Rows) -> Scaled:
        if row_count(X) == 0:  # Models refuse to predict nothing.
            nothing = np.zeros((0, *self._target_shape))
            return np.zeros(0), None if member.scale_model is None else nothing
        return self._predictions(member, X), member.scale(X)

    def _calibration(
        self, X: Rows, rows: list[np.ndarray], outputs: list[Scaled], y: Rows, **beside: Any
    ) -> Calibration:
        if len(outputs) == 1:
            predictions, scale = outputs[0]
            return calibrate_regression(predictions, y, score=self._score, scale=scale, **beside)
        scorer = RealScorer(score=self._score, scaled=self.scale_estimator is not None)
        return CrossRealCalibration.of_folds(outputs, np.asarray(y), rows, scorer=scorer, **beside)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__") and self.cv is None:
            tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags
