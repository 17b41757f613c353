"""Conformal prediction around any regressor."""

from copy import copy, deepcopy
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array, get_tags, indexable

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.errors import InputError, Option, renaming
from plausibly._inputs.frames import column_names, row_count
from plausibly._inputs.numbers import as_finite
from plausibly._inputs.parameters import check_choice
from plausibly.cross.cv_plus import CrossRealCalibration, CVPlus
from plausibly.estimators.conformal import ConformalEstimator
from plausibly.estimators.error_forest import ErrorForest
from plausibly.estimators.folds import checked_folds, single_split, take_rows
from plausibly.estimators.outputs import Member
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.quantiles import score_of_levels
from plausibly.estimators.refusals import in_own_words
from plausibly.estimators.scales import AdaptiveMember, out_of_fold_points, with_scale
from plausibly.estimators.training import TrainingRows
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.support import Limits, Support, Transform
from plausibly.scores import Deviation, Quantile, RealScore
from plausibly.scores.real_scorer import RealScorer, reads_other_outputs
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
        two or more quantiles, as `QuantilePair` and `QuantileLevels` do. For "deviation" it takes
        ``return_std=True``, or predicts a column of means and one of deviations.
    scale_estimator
        What learns the size of the errors, so that intervals widen where they are large: "auto",
        which takes any X, or a regressor. They are the out-of-fold errors of five more fits within
        each model's training rows. To `calibrate` a model fitted elsewhere, "auto" learns from half
        of the rows, while a regressor is fitted already and must predict positive numbers.
    recenter
        Whether "auto" also corrects each prediction by the error that it expects. `predict` then
        gives the corrected one, and the model's own may fall outside its interval.
    bounds, integer, target_transform
        The ``bounds``, ``integer`` and ``transform`` of `plausibly.calibrate_regression`. The
        estimator is trained on y as it is.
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
    scale_estimator: Model | Literal["auto"] | None = None
    recenter: bool = False
    bounds: Limits | None = None
    integer: bool = False
    target_transform: Transform | None = None

    def predict(self, X: Rows) -> np.ndarray:
        """Return the point prediction, averaged over the folds and moved into the bounds.

        That of a pair of quantiles is their middle, and that of more is their median.
        """
        points, support = self._each(self._ready(X), self._point), self._support
        if len(self._members) > 1 and support.transform is not None:
            return support.backward(sum(map(support.forward, points)) / len(self._members))
        return support.clip(np.divide(sum(points), len(self._members)))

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
        self._check_options()
        values = check_array(y, ensure_2d=False, ensure_all_finite=False, input_name="y")
        values = as_finite(values, "y")
        with renaming(transform="target_transform"):
            self._support.require(values, "y")
        self._target_shape = () if values.shape[1:] == (1,) else values.shape[1:]
        if not self._target_shape:
            return self._as_vector(values)
        if model is None and self.cv is not None:
            raise InputError(
                f"y has {values.shape[1]} targets, and CV+ takes one. Leave ", Option("cv"), " out."
            )
        return values if column_names(y) is None else y

    def _check_options(self) -> None:
        with renaming(transform="target_transform"):
            transform = self.target_transform
            self._support = Support.of(self.bounds, integer=self.integer, transform=transform)
        if self._is_automatic:
            check_choice(self.scale_estimator, "scale_estimator", ["auto"])
        elif self.recenter:
            raise InputError(
                Option("recenter", True), " needs ", Option("scale_estimator", "auto"), "."
            )
        if self._is_automatic and reads_other_outputs(self._score):
            raise InputError(
                Option("scale_estimator", "auto"),
                " takes point predictions or quantiles. Leave it out, or change ",
                Option("nonconformity"),
                ".",
            )

    @property
    def _is_automatic(self) -> bool:
        return isinstance(self.scale_estimator, str)

    def _models(self) -> dict[str, Model]:
        if self.scale_estimator is None or isinstance(self.scale_estimator, str):
            return super()._models()
        return super()._models() | {"scale_estimator": self.scale_estimator}

    def _train(self, training: TrainingRows, rows: np.ndarray) -> Member:
        member = super()._train(training, rows)
        if self.scale_estimator is None:
            return member
        seen = training.take(rows)
        points = out_of_fold_points(self.estimator, seen, self._point, self.random_state)
        with in_own_words(rows):
            targets, points = self._as_scored(seen.y, "targets"), self._as_scored(points)
        if isinstance(self.scale_estimator, str):
            return self._with_forest(member, seen.X, targets, points)
        return with_scale(member, self.scale_estimator, seen, targets, points)

    def _as_scored(self, values: Any, name: str = "predictions") -> np.ndarray:
        """Return targets or point predictions as (rows, targets), on the transformed scale."""
        table = to_numpy(as_finite(values, name)).astype(np.float64).reshape(row_count(values), -1)
        with renaming(transform="target_transform"):
            return self._support.transformed(table, name)

    def _with_forest(self, member: Member, X: Rows, y: np.ndarray, points: np.ndarray) -> Member:
        # The columns of a precomputed kernel are no features.
        features = None if get_tags(self).input_tags.pairwise else X
        forest = ErrorForest.of(
            features, points, y - points, self.random_state, recenter=self.recenter
        )
        return AdaptiveMember(member.model, member.columns, forest=forest)

    def _calibrate(
        self, X: Rows, per_row: dict[str, Rows], rows: list[np.ndarray], outputs: list[Scaled]
    ) -> None:
        member = self._members[0]
        if self._is_automatic and not isinstance(member, AdaptiveMember):
            halves = single_split(0.5, X, None, self.random_state)
            ((learning, ranking),) = checked_folds(halves, X, per_row["y"], None)
            with in_own_words():
                y = self._as_scored(per_row["y"], "targets")[learning]
                points = self._as_scored(self._center(member, outputs[0][0]))[learning]
            self._members = [self._with_forest(member, take_rows(X, learning), y, points)]
            rows = [ranking]
            with in_own_words(rows[0]):
                outputs = [self._outputs(self._members[0], take_rows(X, rows[0]))]
        super()._calibrate(X, per_row, rows, outputs)

    def _score_of(self, member: Member, predictions: Array) -> RealScore:
        """Return the score, which for "quantile" depends on how many the model predicts."""
        shape = np.shape(predictions)[1 + len(self._target_shape) :]
        if isinstance(self._score, Quantile) and len(shape) == 1 and shape[0] > 2:
            return score_of_levels(member.model, shape[0])
        return self._score

    def _predictions(self, member: Member, X: Rows) -> Array:
        if isinstance(self._score, Deviation) and _returns_deviation(member.model):
            model: Any = member.model
            pair = np.stack(model.predict(member.view(X), return_std=True), axis=-1)
            return pair.reshape(len(pair), *self._target_shape, 2)
        predictions, each = member.predict(X), self._target_shape
        wanted = each + self._score_of(member, predictions).output_shape
        if (shape := np.shape(predictions)[1:]) != wanted:
            raise InputError(
                f"The estimator predicts shape {shape} for each row, and y has {each}. ",
                Option("nonconformity", "quantile"),
                " takes a low and a high quantile, as from a QuantilePair, or more; 'deviation' a "
                "mean and a deviation; other scores one number.",
            )
        return predictions

    def _center(self, member: Member, predictions: Array) -> np.ndarray:
        score = self._score_of(member, predictions)
        return score.center(score(np.asarray(predictions)))

    def _point(self, member: Member, X: Rows) -> np.ndarray:
        corrected = isinstance(member, AdaptiveMember) and member.forest.trust.any()
        predictions = self._outputs(member, X)[0] if corrected else self._predictions(member, X)
        return self._center(member, predictions)

    def _outputs(self, member: Member, X: Rows) -> Scaled:
        if row_count(X) == 0:  # Models refuse to predict nothing.
            scaled = member.scale_model is not None or isinstance(member, AdaptiveMember)
            return np.zeros(0), np.zeros((0, *self._target_shape)) if scaled else None
        predictions = self._predictions(member, X)
        if not isinstance(member, AdaptiveMember):
            return predictions, member.scale(X)
        points = self._center(member, predictions)
        shift, scale = (x.reshape(points.shape) for x in member.forest(X, self._as_scored(points)))
        if member.forest.trust.any():
            support, values = self._support, to_numpy(predictions)
            shifted = support.forward(values) + (
                shift if values.ndim == shift.ndim else shift[..., None]
            )
            predictions = shifted if support.transform is None else support.backward(shifted)
        return predictions, scale

    def _calibration(
        self, X: Rows, rows: list[np.ndarray], outputs: list[Scaled], y: Rows, **beside: Any
    ) -> Calibration:
        (predictions, scale), support = outputs[0], self._support
        score = self._score_of(self._members[0], predictions)
        with renaming(transform="target_transform"):
            if len(outputs) == 1:
                beside |= {
                    "bounds": self.bounds,
                    "integer": self.integer,
                    "transform": support.transform,
                }
                return calibrate_regression(predictions, y, score=score, scale=scale, **beside)
            scorer = RealScorer(score=score, scaled=scale is not None, support=support)
            return CrossRealCalibration.of_folds(
                outputs, np.asarray(y), rows, scorer=scorer, **beside
            )

    def _updated_calibration(self, outputs: Scaled, y: Rows, **options: Any) -> Calibration:
        with renaming(transform="target_transform"):
            return self.calibration_.updated(outputs[0], y, scale=outputs[1], **options)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__") and self.cv is None:
            tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags


def _returns_deviation(model: Model) -> bool:
    while isinstance(model, Pipeline):
        model = model.steps[-1][1]
    return "return_std" in signature(model.predict).parameters
