"""Conformal prediction around any regressor."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags, check_array, get_tags, indexable
from sklearn.utils.validation import column_or_1d

from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_count
from plausibly._inputs.numbers import as_finite
from plausibly.cross.calibration import CrossRealCalibration
from plausibly.cross.cv_plus import CVPlus, FoldFunctions
from plausibly.estimators.base import ConformalEstimator
from plausibly.estimators.folds import take_rows
from plausibly.estimators.outputs import Member
from plausibly.prediction.real import RealPrediction
from plausibly.split.regression import calibrate_regression
from plausibly.split.regression_inputs import Outputs, as_score_name, several_columns
from plausibly.split.regression_scores import observed_scores

TABLE_CELLS = 2**22
"""How many of the folds' predictions are held at once, where there are more than `FEW_FOLDS`."""
FEW_FOLDS = 32
LEAST_SCALE = 0.1
"""The floor under a predicted scale, as a share of the mean training error."""


class ConformalRegressor(RegressorMixin, ConformalEstimator):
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
        A regressor that learns the size of the training errors, so that intervals widen where they
        are large. For `calibrate` it is fitted already, and must predict positive numbers.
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

    def __init__(
        self,
        estimator: Any,
        *,
        calibration_size: float = 0.25,
        cv: Any = None,
        nonconformity: str = "absolute",
        scale_estimator: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.calibration_size = calibration_size
        self.cv = cv
        self.nonconformity = nonconformity
        self.scale_estimator = scale_estimator
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict(self, X: Any) -> np.ndarray:
        """Return the model's prediction, averaged over the folds and over a pair of quantiles."""
        X = self._ready(X)
        mean = sum(self._each(lambda member: np.asarray(member.predict(X)))) / len(self._members)
        return np.mean(mean, axis=-1) if self.calibration_.score == "quantile" else np.asarray(mean)

    def predict_credal(
        self, X: Any, *, coverage_groups: Any = None, weights: Any = None
    ) -> RealPrediction:
        """Return p-values, intervals and the credal set. Options are required if `fit` had them."""
        X, calibration = self._ready(X), self.calibration_
        self._check_new_rows(coverage_groups, weights)
        if len(self._members) == 1:
            predictions, scale = self._outputs(self._members[0], X)
            return calibration.predict(
                predictions, scale=scale, groups=coverage_groups, weights=weights
            )
        positions = np.arange(row_count(X))
        codes = calibration.group_codes(coverage_groups, positions.shape, positions)
        codes = np.zeros_like(positions) if codes is None else codes
        if calibration.folds <= FEW_FOLDS or calibration.folds * len(positions) <= TABLE_CELLS:
            return RealPrediction(self._functions(X, codes))
        # Copies, so that neither a change to X nor a new fit can alter the result.
        rows = deepcopy(indexable(X)[0])
        return RealPrediction(InBlocks(positions, codes, calibration, rows, copy(self)._functions))

    def _functions(self, X: Any, codes: np.ndarray) -> CVPlus:
        outputs = self._each(lambda member: self._outputs(member, X))
        return self.calibration_.functions(outputs, codes)

    @property
    def _score(self) -> str:
        return as_score_name(self.nonconformity, self.scale_estimator is not None)

    def _read_targets(self, y: Any, model: Any) -> Any:
        as_score_name(self.nonconformity, self.scale_estimator is not None)
        values = check_array(y, ensure_2d=False, ensure_all_finite=False, input_name="y")
        values = as_finite(values, "y")
        if values.ndim == 1 or values.shape[1] == 1:
            return column_or_1d(values, warn=not get_tags(self).target_tags.multi_output)
        if model is None and self.cv is not None:
            raise InputError(f"y has {values.shape[1]} targets, and CV+ takes one. Leave cv out.")
        return y if several_columns(y) else values

    def _given_member(self) -> Member:
        return Member(self.estimator, difficulty=self.scale_estimator)

    def _completed(self, member: Member, X: Any, y: Any) -> Member:
        if self.scale_estimator is None:
            return member
        truth = np.asarray(y, np.float64)
        quantiles = self._score == "quantile"
        outputs = Outputs.read(member.model.predict(X), None, truth.shape[1:], quantiles)
        low, high, _ = outputs.band("float64")
        errors = np.abs(truth - (low if high is None else (low + high) / 2))
        typical = errors.mean(axis=0)
        # A model that interpolates has no training errors, and then one scale serves all rows.
        exact = typical <= 1e-12 * np.abs(truth).mean(axis=0)
        floor = np.where(exact, np.maximum(np.abs(truth).mean(axis=0), 1), LEAST_SCALE * typical)
        difficulty = clone(self.scale_estimator, safe=False)
        difficulty.fit(X, errors)
        return replace(member, difficulty=difficulty, least_scale=floor)

    def _outputs(self, member: Member, X: Any, classes: Any = None) -> tuple[Any, Any]:
        if row_count(X) == 0:  # Models refuse to predict nothing.
            nothing = np.zeros((0, *getattr(self.calibration_, "target_shape", ())))
            return np.zeros(0), None if member.difficulty is None else nothing
        return member.predict(X), member.scale(X)

    def _calibrate_split(self, outputs: Any, y: Any, options: dict[str, Any]) -> Any:
        return calibrate_regression(outputs[0], y, score=self._score, scale=outputs[1], **options)

    def _calibrate_across(self, outputs: list[Any], y: Any, rows: list[Any], groups: Any) -> Any:
        score = self._score
        scores = [
            observed_scores(
                y[held_out].astype(np.float64),
                *Outputs.read(predictions, scale, (), score == "quantile").band("float64"),
                signed=score == "signed",
            )
            for (predictions, scale), held_out in zip(outputs, rows, strict=True)
        ]
        return CrossRealCalibration.of_folds(np.concatenate(scores), rows, groups, score)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__") and self.cv is None:
            tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags


@dataclass(frozen=True, eq=False)
class InBlocks(FoldFunctions):
    """CV+ with so many folds that their models are asked anew for each block of new rows."""

    positions: np.ndarray
    groups: np.ndarray
    calibration: CrossRealCalibration
    X: Any
    functions: Callable[[Any, np.ndarray], CVPlus]

    per_row = ("positions", "groups")

    def in_chunks(self, compute: Callable[..., Any], *arrays: np.ndarray) -> list[Any]:
        step = max(1, TABLE_CELLS // self.calibration.folds)
        blocks = [slice(start, start + step) for start in range(0, max(self.shape[0], 1), step)]
        return [compute(self.take(rows), *(values[rows] for values in arrays)) for rows in blocks]

    def steps(self) -> CVPlus:
        return self.functions(take_rows(self.X, self.positions), self.groups)

    def center(self) -> np.ndarray:
        return self._from_steps("center")
