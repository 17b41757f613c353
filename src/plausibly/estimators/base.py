"""What the conformal classifier and regressor share: folds, fitting and scikit-learn's protocol."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_count
from plausibly._inputs.names import as_names
from plausibly._inputs.numbers import require_shape
from plausibly.estimators.folds import (
    addressed,
    checked_folds,
    make_splitter,
    take_parameters,
    take_rows,
)
from plausibly.estimators.outputs import Member
from plausibly.split.calibration import require_alike
from plausibly.split.per_row import as_weights


class ConformalEstimator(MetaEstimatorMixin, BaseEstimator):
    """Trains a model on each fold, and calibrates on what it says of the rows that it did not see.

    X goes to the models as it came, so whatever they accept works.
    """

    estimator: Any
    calibration_size: Any
    cv: Any
    random_state: Any
    n_jobs: int | None

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        groups: Any = None,
        coverage_groups: Any = None,
        weights: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Train copies of the estimator and calibrate them.

        Parameters
        ----------
        groups
            Rows of one group, such as a patient, are never on both sides of a split.
        coverage_groups
            A name for each row, to guarantee coverage within each group.
        weights
            For covariate shift, without ``cv``: each row's density ratio of new to these inputs.
        **fit_params
            For the estimator's ``fit``, such as ``sample_weight``; cut to the training rows where
            there is one for each row. In a pipeline, those that name no step go to the last.
        """
        if isinstance(self.estimator, FrozenEstimator):
            return self.calibrate(X, y, coverage_groups=coverage_groups, weights=weights)
        if self.cv is not None and weights is not None:
            raise InputError("weights need a single split. Leave cv out, or pass no weights.")
        splitter = make_splitter(
            self.cv, self.calibration_size, self.random_state, grouped=groups is not None
        )
        X, y, per_row = self._read(X, y, coverage_groups, weights, model=None)
        if get_config()["enable_metadata_routing"]:
            fit_params = process_routing(self, "fit", **fit_params).estimator.fit
        blank = clone(self)  # Workers get no models of an earlier fit.
        results = Parallel(self.n_jobs)(
            delayed(blank._fit_fold)(X, y, *fold, fit_params, getattr(self, "classes_", None))
            for fold in checked_folds(splitter, X, y, groups)
        )
        members, rows, outputs = map(list, zip(*results, strict=True))
        self._finish(members, rows, outputs, y, per_row)
        self._trained_from = self.estimator
        return self

    def calibrate(
        self, X: Any, y: Any, *, coverage_groups: Any = None, weights: Any = None
    ) -> Self:
        """Calibrate a fitted model, which is neither copied nor changed, on rows it has not seen.

        The model is the one that `fit` trained, or else ``estimator`` itself.
        """
        if getattr(self, "_trained_from", None) is not self.estimator:
            member, self._trained_from = self._given_member(), None
            if hasattr(member.model, "__sklearn_tags__"):
                check_is_fitted(member.model, msg="%(name)s is not fitted. Fit it, or call fit.")
        elif len(self._members) == 1:
            member = self._members[0]
        else:
            raise InputError("calibrate is for one model, and cv trained several. Call fit again.")
        X, y, per_row = self._read(X, y, coverage_groups, weights, model=member.model)
        outputs = self._outputs(member, X, getattr(self, "classes_", None))
        self._finish([member], [np.arange(len(y))], [outputs], y, per_row)
        return self

    @property
    def estimators_(self) -> list[Any]:
        """The fitted model of each fold."""
        check_is_fitted(self)
        return [member.model for member in self._members]

    @property
    def estimator_(self) -> Any:
        """The fitted model, where there is one."""
        if len(self.estimators_) > 1:
            raise AttributeError("cv trained a model for each fold. They are in estimators_.")
        return self.estimators_[0]

    def _read(
        self, X: Any, y: Any, groups: Any, weights: Any, *, model: Any
    ) -> tuple[Any, Any, dict[str, Any]]:
        """Check all that can be checked before a model is trained."""
        self.__dict__.pop("calibration_", None)  # A failed fit must not leave the old one in use.
        validate_data(self, X, y, skip_check_array=True)
        X, y = indexable(X)[0], self._read_targets(y, model)
        if len(y) != row_count(X):
            raise InputError(f"X has {row_count(X)} rows and y has {len(y)}. Pass one y for each.")
        per_row = {}
        if groups is not None:
            per_row["groups"] = as_names(groups, "coverage_groups")
            require_shape(per_row["groups"], (len(y),), "coverage_groups")
        if weights is not None:
            per_row["weights"] = np.asarray(as_weights(weights, (len(y),)))
        return X, y, per_row

    def _fit_fold(
        self, X: Any, y: Any, train: np.ndarray, held_out: np.ndarray, params: Any, classes: Any
    ) -> tuple[Member, np.ndarray, Any]:
        pairwise = get_tags(self).input_tags.pairwise
        if pairwise and np.shape(X) != (len(y), len(y)):
            raise InputError(f"A precomputed kernel must be square, not {np.shape(X)}.")
        member = Member(clone(self.estimator, safe=False), train if pairwise else None)
        seen, targets = member.view(take_rows(X, train)), take_rows(y, train)
        params = addressed(take_parameters(params, train, len(y)), member.model)
        member.model.fit(seen, targets, **params)
        member = self._completed(member, seen, targets)
        return member, held_out, self._outputs(member, take_rows(X, held_out), classes)

    def _finish(
        self,
        members: list[Member],
        rows: list[np.ndarray],
        outputs: list[Any],
        y: Any,
        per_row: Any,
    ) -> None:
        if len(members) == 1:
            options = {name: values[rows[0]] for name, values in per_row.items()}
            calibration = self._calibrate_split(outputs[0], take_rows(y, rows[0]), options)
        else:
            calibration = self._calibrate_across(outputs, y, rows, per_row.get("groups"))
        self._members, self.calibration_ = members, calibration

    def _ready(self, X: Any) -> Any:
        """Return new rows, once it is certain that there are models for them."""
        check_is_fitted(self)
        if self._members[0].columns is not None:
            validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def _check_new_rows(self, coverage_groups: Any, weights: Any) -> None:
        require_alike("weights", weights, self.calibration_.weighted)
        grouped = self.calibration_.group_names is not None
        require_alike("coverage_groups", coverage_groups, grouped)

    def _each(self, ask: Callable[[Member], Any]) -> Iterator[Any]:
        """Yield what each fold's model answers, holding only a few answers at a time."""
        if self.n_jobs is None or len(self._members) == 1:
            return map(ask, self._members)
        pool = Parallel(self.n_jobs, prefer="threads", return_as="generator")
        return pool(delayed(ask)(member) for member in self._members)

    def _given_member(self) -> Member:
        return Member(self.estimator)

    def _completed(self, member: Member, X: Any, y: Any) -> Member:
        """Add whatever else is learnt from the training rows."""
        return member

    def _read_targets(self, y: Any, model: Any) -> Any:
        """Check the options and y; ``model`` is the fitted one, if there is one already."""
        raise NotImplementedError

    def _outputs(self, member: Member, X: Any, classes: Any) -> Any:
        raise NotImplementedError

    def _calibrate_split(self, outputs: Any, y: Any, options: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _calibrate_across(self, outputs: list[Any], y: Any, rows: list[Any], groups: Any) -> Any:
        raise NotImplementedError

    def get_metadata_routing(self) -> MetadataRouter:
        """Route to the estimator's ``fit`` whatever it requests."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "calibration_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if not hasattr(self.estimator, "__sklearn_tags__"):
            return tags
        inner = get_tags(self.estimator)
        tags.input_tags, tags.non_deterministic = (
            deepcopy(inner.input_tags),
            inner.non_deterministic,
        )
        tags.target_tags = replace(tags.target_tags, positive_only=inner.target_tags.positive_only)
        return tags
