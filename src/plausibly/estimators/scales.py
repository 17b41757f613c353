"""Learning how large a regressor's errors are on rows that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import row_count
from plausibly.estimators.error_forest import ErrorForest
from plausibly.estimators.folds import checked_folds, make_splitter, take_rows, unit_count
from plausibly.estimators.outputs import Member
from plausibly.estimators.protocols import Model, Rows, Seed
from plausibly.estimators.training import TrainingRows, fitted_copy

SCALE_FOLDS = 5
LEAST_SCALE = 0.1
"""The floor under a predicted scale, as a share of the mean error."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AdaptiveMember(Member):
    """A fitted model with a forest of its errors."""

    forest: ErrorForest


def out_of_fold_points(
    estimator: Model,
    training: TrainingRows,
    point: Callable[[Member, Rows], np.ndarray],
    seed: Seed,
) -> np.ndarray:
    """Return each row's predictions, as (rows, targets), by a copy that did not train on it."""
    X, y, groups = training.X, training.y, training.groups
    if (units := unit_count(X, groups)) < 2:
        raise InputError(
            Option("scale_estimator"),
            " learns from held-out errors, so each model needs two training rows or groups.",
        )
    splitter = make_splitter(min(SCALE_FOLDS, units), X, groups, seed)
    points = np.array(y, np.float64).reshape(row_count(y), -1)
    for train, held_out in checked_folds(splitter, X, y, groups):
        predicted = point(training.train(estimator, train), take_rows(X, held_out))
        points[held_out] = predicted.reshape(len(held_out), -1)
    return points


def with_scale(
    member: Member,
    scale_estimator: Model,
    training: TrainingRows,
    targets: np.ndarray,
    points: np.ndarray,
) -> Member:
    """Return the member with a model of the absolute errors of these predictions."""
    targets, errors = (x[:, 0] if x.shape[1] == 1 else x for x in (targets, abs(targets - points)))
    typical, size = errors.mean(axis=0), np.abs(targets).mean(axis=0)
    # Where the model makes no errors at all, one scale serves all rows.
    floor = np.where(typical <= 1e-12 * size, np.maximum(size, 1), LEAST_SCALE * typical)
    parameters = training.parameters["scale_estimator"]
    scale_model = fitted_copy(scale_estimator, training.X, errors, parameters)
    return replace(member, scale_model=scale_model, least_scale=floor)
