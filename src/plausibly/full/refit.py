"""Full conformal prediction around any scikit-learn estimator, by refitting it."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from plausibly._arrays.libraries import Array, home_of, library_of, to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names, row_count
from plausibly._inputs.names import positions
from plausibly._inputs.numbers import as_numbers, require, require_shape
from plausibly._inputs.pairing import check_rows
from plausibly._inputs.parameters import check_choice, check_consonance, check_count
from plausibly._inputs.types import Consonance
from plausibly.full.features import as_doubles, in_column_order, read_targets
from plausibly.full.fitting import Learner
from plausibly.full.jobs import count_each
from plausibly.full.labels import Classes, Labels, give_labels, require_stretch
from plausibly.full.pool import Pool
from plausibly.full.refit_search import RefitFunctions, grid_around, read_grid
from plausibly.full.ties import TOLERANCE, count_as_strange, magnitude
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.real import RealPrediction
from plausibly.scores.margins import class_margins

Score = Callable[[BaseEstimator, Array, np.ndarray], ArrayLike]


def absolute_residuals(model: BaseEstimator, X: ArrayLike, y: np.ndarray) -> np.ndarray:
    """Return ``|y - prediction|``."""
    return np.abs(y - np.reshape(model.predict(X), y.shape))


def class_scores(model: BaseEstimator, X: ArrayLike) -> np.ndarray:
    """Return minus the probability of each class, or failing that minus its decision function."""
    if hasattr(model, "predict_proba"):
        return -np.asarray(model.predict_proba(X), np.float64)
    return -class_margins(model, X)


def label_scores(model: BaseEstimator, X: ArrayLike, y: np.ndarray) -> np.ndarray:
    """Return `class_scores` at each row's label, and infinity for a label the model never saw."""
    columns = positions(y.tolist(), model.classes_.tolist())
    return np.where(columns < 0, np.inf, class_scores(model, X)[np.arange(len(y)), columns])


@dataclass(frozen=True, eq=False)
class Trial:
    """Refits with a candidate. With ``open_classes``, a row alone in its class is strangest."""

    estimator: BaseEstimator
    pool: Pool
    targets: np.ndarray
    score: Score
    deleted: bool
    open_classes: bool
    n_jobs: int | None
    progress: bool | None

    def p_values(self, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the p-value of each pair of a new row and a candidate."""
        jobs = list(zip(rows, y[:, None], strict=True))
        return count_each(self._count, jobs, self.n_jobs, self.progress) / (len(self.targets) + 1)

    def _count(self, row: int, candidate: np.ndarray) -> int:
        n = len(self.targets)
        members, y = np.append(np.arange(n), n + row), np.append(self.targets, candidate)
        # An estimator may depend on the order of the rows, which must not reveal the new one.
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        order = np.lexsort([codes, self.pool.ranks[members]])
        members, y, every = members[order], y[order], np.arange(n + 1)
        folds = ((every != i, every == i) for i in every) if self.deleted else [(every, every)]
        try:
            scores = np.concatenate([self._scores(members, y, *fold) for fold in folds])
        except ValueError as error:
            remedy = "" if is_classifier(self.estimator) else " Choose possible targets with grid=."
            error.add_note(
                f"The refit gave new row {row} the candidate {y[order.argmax()]}.{remedy}"
            )
            raise
        if self.open_classes:
            scores[counts[codes[order]] == 1] = np.inf
        is_residual = self.score is absolute_residuals
        tolerance = TOLERANCE * magnitude(y - y.mean(), y.mean()) if is_residual else None
        return count_as_strange(scores, int(order.argmax()), tolerance)

    def _scores(
        self, members: np.ndarray, y: np.ndarray, fitted: np.ndarray, scored: np.ndarray
    ) -> np.ndarray:
        model = clone(self.estimator).fit(self.pool.take(members[fitted]), y[fitted])
        name = "the scores of a refit"
        scores = self.score(model, self.pool.take(members[scored]), y[scored])
        scores = to_numpy(as_numbers(scores, name)).astype(np.float64)
        require_shape(scores, y[scored].shape, name)
        require(~np.isnan(scores), scores, name, "Every score must be a number.")
        return scores


@dataclass(eq=False, repr=False)
class Refit(Learner, MetaEstimatorMixin, BaseEstimator):
    """Full conformal prediction around any classifier, regressor or pipeline.

    Each candidate target of each new row costs a fit to all n + 1 rows, so scaling and tuning
    inside the estimator are allowed. If the rows are exchangeable, ``P(p(Y) <= alpha) <= alpha``.
    p-values are exact. A regressor's regions come from a grid and bisection: ends are rounded
    outwards, and a region that reaches an end of the grid is unbounded. The prediction is always
    tried, but a further piece that lies wholly between two grid points is missed.

    Parameters
    ----------
    estimator
        Features reach it as they came: frames, sparse matrices, texts or (tensors too) arrays.
    nonconformity
        ``nonconformity(fitted estimator, X, y)`` scores each row. The default is the absolute
        residual, or minus the probability (or else the decision function) of the label.
    classes
        Every label that can occur. By default those seen and, if one is seen only once, `UNSEEN`.
    residual
        "in_sample" scores rows by the one fit. "deleted" refits without each row, which takes
        n + 1 times as long and suits models that interpolate, such as trees.
    grid
        For a regressor, the candidate targets, or how many to spread around each prediction out to
        10,000 standard deviations.
    refinements
        How often the bracket around each end of a region is halved.
    n_jobs, progress
        As in `p_values`.
    random_state
        The seed for parts of the estimator whose ``random_state`` is None.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> model = Refit(DummyRegressor()).fit(np.zeros((4, 1)), [0.3, 0.4, 0.6, 0.7])
    >>> model.predict_credal([[0]]).p_value([[0, 0.35, 0.5, 1]])
    array([[0.2, 0.8, 1. , 0.2]])
    """

    estimator: BaseEstimator
    _: KW_ONLY
    nonconformity: Score | None = None
    classes: Classes | None = None
    residual: Literal["in_sample", "deleted"] = "in_sample"
    grid: ArrayLike = 41
    refinements: int = 12
    n_jobs: int | None = None
    progress: bool | None = None
    random_state: int | None = 0

    def _learn(self, X: Array, y: Array) -> None:
        check_choice(self.residual, "residual", ("in_sample", "deleted"))
        check_count(self.refinements, "refinements", 0)
        if get_tags(self.estimator).input_tags.pairwise:
            raise InputError(
                "A precomputed kernel lacks each new row's value with itself, which a refit needs. "
                "Pass the features, and give the estimator the kernel as a function."
            )
        self._grid, self._columns = read_grid(self.grid), column_names(X)
        self._training = deepcopy(self._read(X))
        if (n := row_count(X)) == 0:
            raise InputError("X has no rows. Pass at least one training row.")
        if is_classifier(self.estimator):
            self._labels = Labels.read(y, n, self.classes)
            self.classes_ = self._labels.classes
            self._targets = self.classes_[self._labels.codes]
        elif self.classes is not None:
            raise InputError(Option("classes"), " is for a classifier. Leave it out.")
        else:
            self._targets = read_targets(y, n)
        seeds = {
            name: self.random_state
            for name, value in self.estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        self._template = clone(self.estimator).set_params(**seeds)
        self.estimator_ = clone(self._template).fit(self._training, self._targets)

    def _read(self, X: ArrayLike) -> Array:
        return in_column_order(X, self._columns) if library_of(X) == "numpy" else to_numpy(X)

    def predict(self, X: ArrayLike) -> Array:
        """Return the prediction of the fit to the training rows."""
        check_is_fitted(self)
        return give_labels(np.asarray(self.estimator_.predict(self._read(X))), home_of(X))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return the estimator's own measure of its point predictions, such as accuracy or R²."""
        check_is_fitted(self)
        check_rows(X=X, y=y)
        return self.estimator_.score(self._read(X), y)

    def __sklearn_tags__(self) -> Tags:
        tags = get_tags(self.estimator)
        return replace(tags, target_tags=replace(tags.target_tags, multi_output=False))

    @property
    def n_features_in_(self) -> int:
        """The number of features, if the estimator counts them."""
        return self.estimator_.n_features_in_

    def predict_credal(
        self, X: ArrayLike, *, consonance: Consonance = "stretch"
    ) -> ClassPrediction | RealPrediction:
        """Return p-values, regions and credal sets. A regressor is refitted only on demand."""
        check_is_fitted(self)
        rows = self._read(X)
        n, count, classifies = len(self._targets), row_count(rows), is_classifier(self._template)
        if not count:
            rows = Pool.of(self._training, self._training).take(np.arange(1))
        model = self.estimator_
        outputs = class_scores(model, rows) if classifies else model.predict(rows)
        outputs = as_doubles(outputs, "the estimator's predictions")[:count]
        score = self.nonconformity or (label_scores if classifies else absolute_residuals)
        pool, deleted = Pool.of(self._training, rows), self.residual == "deleted"
        open_classes = classifies and self._labels.meets_unseen
        options = score, deleted, open_classes, self.n_jobs, self.progress
        evaluate = Trial(self._template, pool, self._targets, *options).p_values
        if classifies:
            check_consonance(consonance)
            columns = positions(self.classes_.tolist(), model.classes_.tolist())
            scores = np.where(columns < 0, np.inf, outputs[:, columns])
            row, labels = np.indices(scores.shape).reshape(2, -1)
            p_values = evaluate(row, self.classes_[labels]).reshape(scores.shape)
            return self._labels.prediction(p_values, scores, X, consonance)
        require_stretch(consonance)
        point = outputs.reshape(count)
        spread = self._targets.std() or np.abs(self._targets).max() or 1.0
        grid = grid_around(point, spread, self._grid)
        table = np.full(grid.shape, np.nan)
        functions = RefitFunctions(
            point, np.arange(count), grid, table, n, False, evaluate, self.refinements
        )
        return RealPrediction(functions, home=home_of(X)).indexed_like(X)
