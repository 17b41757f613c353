"""What every wrapper that holds rows out shares: folds, fitting and scikit-learn's protocol."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from plausibly._inputs.errors import InputError, restored_on_error
from plausibly._inputs.frames import row_count
from plausibly._inputs.pairing import require_paired, require_unmasked
from plausibly._inputs.per_row import as_weights, require_alike
from plausibly._saved.archive import Savable
from plausibly.estimators.folds import (
    checked_folds,
    is_listed,
    make_splitter,
    single_split,
    take_rows,
)
from plausibly.estimators.outputs import Member, is_fitted
from plausibly.estimators.protocols import FitParameters, Folds, Model, Rows, Seed
from plausibly.estimators.refusals import in_own_words
from plausibly.estimators.training import TrainingRows, fit_router, parameters_by_model

Outputs = TypeVar("Outputs")
"""What one model says of some rows."""


@dataclass(eq=False, repr=False)
class HeldOutEstimator(MetaEstimatorMixin, BaseEstimator, Generic[Outputs]):
    """Trains a model on each fold, and calibrates on what it says of the rows that it did not see.

    X and y go to the models as they came, so whatever they accept works. A refused call changes
    nothing.
    """

    estimator: Model
    _: KW_ONLY
    calibration_size: float = 0.25
    cv: Folds = None
    n_jobs: int | None = None
    random_state: Seed = 0

    # Under metadata routing, a search or a pipeline hands over its groups unasked.
    __metadata_request__fit: ClassVar = {"groups": True}

    def _fit(
        self,
        X: Rows,
        y: Rows,
        groups: Rows | None,
        coverage_groups: Rows | None,
        weights: ArrayLike | None,
        fit_params: FitParameters,
    ) -> Self:
        """Train a copy of the estimator on each fold, and calibrate on the rows held out."""
        if isinstance(self.estimator, FrozenEstimator):
            return self._calibrate_fitted(X, y, coverage_groups, weights)
        with restored_on_error(self):
            self._trained_from: Model | None = self.estimator
            X, per_row = self._read(
                X, y, coverage_groups, weights, {"groups": groups, **fit_params}, model=None
            )
            training = self._training_rows(X, y, groups, fit_params)
            if self.cv is None:
                splitter = single_split(self.calibration_size, X, groups, self.random_state)
            else:
                splitter = make_splitter(self.cv, X, groups, self.random_state)
            results = Parallel(self.n_jobs)(
                delayed(self._fit_fold)(training, *fold)
                for fold in checked_folds(splitter, X, per_row["y"], groups)
            )
            self._members, rows, outputs = map(list, zip(*results, strict=True))
            self._calibrate(X, per_row, rows, outputs)
        return self

    def _calibrate_fitted(
        self, X: Rows, y: Rows, coverage_groups: Rows | None, weights: ArrayLike | None
    ) -> Self:
        """Calibrate the model that `_fit` trained, or else ``estimator`` itself."""
        with restored_on_error(self):
            if getattr(self, "_trained_from", None) is not self.estimator:
                member = Member(self.estimator, scale_model=self._models().get("scale_estimator"))
                self._trained_from = None
                if not is_fitted(member.model):
                    name = type(member.model).__name__
                    raise NotFittedError(f"{name} is not fitted. Fit it, or call fit.")
            elif len(self._members) == 1:
                member = self._members[0]
            else:
                raise InputError("calibrate is for one model, and cv trained several. Fit again.")
            X, per_row = self._read(X, y, coverage_groups, weights, {}, model=member.model)
            self._members, rows = [member], np.arange(row_count(X))
            self._calibrate(X, per_row, [rows], [self._outputs(member, X)])
        return self

    @property
    def estimators_(self) -> list[Model]:
        """The fitted model of each fold."""
        check_is_fitted(self)
        return [member.model for member in self._members]

    @property
    def estimator_(self) -> Model:
        """The fitted model, where there is one."""
        if len(self.estimators_) > 1:
            raise AttributeError("cv trained a model for each fold. They are in estimators_.")
        return self.estimators_[0]

    def _read(
        self,
        X: Rows,
        y: Rows,
        coverage_groups: Rows | None,
        weights: ArrayLike | None,
        others: FitParameters,
        *,
        model: Model | None,
    ) -> tuple[Rows, dict[str, Rows]]:
        """Check all that can be checked before a model is trained."""
        for name in ("calibration_", "_members"):  # Workers get no models of an earlier fit.
            self.__dict__.pop(name, None)
        validate_data(self, X, y, skip_check_array=True)
        require_unmasked(y=y, **others)
        require_paired(X=X, y=y, coverage_groups=coverage_groups, weights=weights, **others)
        X = indexable(X)[0]
        per_row = {"y": require_one_each(X, self._read_targets(y, model), "y")}
        if coverage_groups is not None:
            per_row["groups"] = require_one_each(X, coverage_groups, "coverage_groups")
        if weights is not None:
            per_row["weights"] = np.asarray(as_weights(weights, (row_count(X),)))
        return X, per_row

    def _as_vector(self, y: Rows) -> np.ndarray:
        """Flatten one target. scikit-learn expects a column to draw a warning from someone."""
        silent = isinstance(self.estimator, BaseEstimator) and _has_many_outputs(self.estimator)
        return column_or_1d(y, warn=silent and not _has_many_outputs(self))

    def _training_rows(
        self, X: Rows, y: Rows, groups: Rows | None, fit_params: FitParameters
    ) -> TrainingRows:
        pairwise = get_tags(self).input_tags.pairwise
        if pairwise and (shape := np.shape(cast(ArrayLike, X))) != (row_count(X),) * 2:
            raise InputError(f"A precomputed kernel must be square, not {shape}.")
        if groups is not None:
            require_one_each(X, groups, "groups")
        parameters = parameters_by_model(self, self._models(), fit_params, groups)
        y = y if hasattr(y, "shape") else np.asarray(y)
        return TrainingRows(X, y, groups, parameters, pairwise)

    def _fit_fold(
        self, training: TrainingRows, train: np.ndarray, held_out: np.ndarray
    ) -> tuple[Member, np.ndarray, Outputs]:
        member = self._train(training, train)
        return member, held_out, self._outputs(member, take_rows(training.X, held_out))

    def _calibrate(
        self, X: Rows, per_row: dict[str, Rows], rows: list[np.ndarray], outputs: list[Outputs]
    ) -> None:
        """Calibrate on each model's outputs for its rows of X."""
        order = np.concatenate(rows)
        held_out = {name: take_rows(values, order) for name, values in per_row.items()}
        with in_own_words(order):
            self.calibration_: Any = self._calibration(X, rows, outputs, **held_out)

    def _ready(self, X: Rows) -> Rows:
        """Return new rows, once it is certain that there are models for them."""
        check_is_fitted(self)
        if self._members[0].columns is not None:
            validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _check_new_rows(self, X: Rows, coverage_groups: object, weights: object) -> None:
        self._ready(X)
        require_alike("weights", weights, self.calibration_.weighted)
        grouped = self.calibration_.group_names is not None
        require_alike("coverage_groups", coverage_groups, grouped)
        require_paired(X=X, coverage_groups=coverage_groups, weights=weights)
        if is_listed(coverage_groups):
            require_one_each(X, coverage_groups, "coverage_groups")

    def _each(self, X: Rows, ask: Callable[[Member, Rows], Any] | None = None) -> Iterator[Any]:
        """Yield each model's `_outputs` for X, or another answer, holding only a few at a time."""
        ask = ask or self._outputs
        if self.n_jobs is None or len(self._members) == 1:
            return (ask(member, X) for member in self._members)
        pool = Parallel(self.n_jobs, prefer="threads", return_as="generator")
        return pool(delayed(ask)(member, X) for member in self._members)

    def _models(self) -> dict[str, Model]:
        """Return the models that `fit` trains, by the name of their option."""
        return {"estimator": self.estimator}

    def _train(self, training: TrainingRows, rows: np.ndarray) -> Member:
        return training.train(self.estimator, rows)

    def _read_targets(self, y: Rows, model: Model | None) -> Rows:
        """Check the options and y; ``model`` is the fitted one, if there is one already."""
        raise NotImplementedError

    def _outputs(self, member: Member, X: Rows) -> Outputs:
        raise NotImplementedError

    def _calibration(
        self, X: Rows, rows: list[np.ndarray], outputs: list[Outputs], y: Rows, **beside: Any
    ) -> Savable:
        """Take the targets of the folds' ``rows`` in turn, with any groups and weights."""
        raise NotImplementedError

    def get_metadata_routing(self) -> MetadataRouter:
        """Route to each model's ``fit`` whatever it requests."""
        return fit_router(self, self._models()).add_self_request(self)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "calibration_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if not hasattr(self.estimator, "__sklearn_tags__"):
            return tags
        inner = get_tags(self.estimator)
        tags.input_tags = deepcopy(inner.input_tags)
        tags.non_deterministic = inner.non_deterministic
        tags.target_tags = replace(tags.target_tags, positive_only=inner.target_tags.positive_only)
        return tags


def _has_many_outputs(estimator: BaseEstimator) -> bool:
    return get_tags(estimator).target_tags.multi_output


def require_one_each(X: Rows, values: Rows, name: str) -> Rows:
    if (count := row_count(values) if is_listed(values) else 1) != row_count(X):
        raise InputError(f"X has {row_count(X)} rows and {name} has {count}. Pass one for each.")
    return values
