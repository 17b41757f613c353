"""Dividing rows into those that train a model and those that calibrate it."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, KFold, ShuffleSplit, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable

from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_count
from plausibly._inputs.names import factorize
from plausibly._inputs.numbers import require_shape


def take_rows(values: Any, rows: np.ndarray) -> Any:
    """Return rows by position, in the container that they came in."""
    return _safe_indexing(indexable(values)[0], rows)


def take_parameters(parameters: Mapping[str, Any], rows: np.ndarray, count: int) -> dict[str, Any]:
    """Return arguments for ``fit``, with those that have an entry for each row cut to these."""

    def is_per_row(value: Any) -> bool:
        array = isinstance(value, list | tuple) or (hasattr(value, "__array__") and np.ndim(value))
        return bool(array) and row_count(value) == count

    return {
        name: take_rows(value, rows) if is_per_row(value) else value
        for name, value in parameters.items()
    }


def addressed(parameters: Mapping[str, Any], model: Any) -> dict[str, Any]:
    """Send arguments that name no step of a pipeline, such as ``sample_weight``, to its last."""
    if not isinstance(model, Pipeline) or get_config()["enable_metadata_routing"]:
        return dict(parameters)
    step, last = model.steps[-1]
    plain = {name: value for name, value in parameters.items() if "__" not in name}
    named = {name: value for name, value in parameters.items() if name not in plain}
    return named | {f"{step}__{name}": value for name, value in addressed(plain, last).items()}


def make_splitter(cv: Any, calibration_size: Any, random_state: Any, *, grouped: bool) -> Any:
    """Return the splitter that the options stand for.

    None is stratified: dividing rows by their labels would break exchangeability with a new row.
    """
    if cv is None:
        share = isinstance(calibration_size, Real) and 0 < float(calibration_size) < 1
        if not share and not (isinstance(calibration_size, Integral) and int(calibration_size) > 0):
            raise InputError(
                f"calibration_size={calibration_size!r} is neither a share between 0 and 1 nor a "
                "whole number. To calibrate a fitted model on all rows, call calibrate(X, y)."
            )
        single = GroupShuffleSplit if grouped else ShuffleSplit
        return single(1, test_size=calibration_size, random_state=random_state)
    if isinstance(cv, str) or (isinstance(cv, Real) and (not isinstance(cv, Integral) or cv < 2)):
        raise InputError(
            f"cv={cv!r} is neither a number of folds, at least 2, nor a splitter. Jackknife+ is "
            "cv=LeaveOneOut(), and a fitted model needs only calibrate(X, y)."
        )
    if isinstance(cv, Integral):
        return (GroupKFold if grouped else KFold)(cv, shuffle=True, random_state=random_state)
    return check_cv(cv)


def checked_folds(
    splitter: Any, X: Any, y: Any, groups: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield training and held-out positions, refusing a row or a group that is on both sides."""
    positions = np.arange(row_count(X))
    names, codes = (positions, positions) if groups is None else factorize(groups, "groups")
    require_shape(codes, positions.shape, "groups")
    found = False
    for number, fold in enumerate(splitter.split(X, y, groups)):
        train, held_out = (positions[part] for part in fold)
        if not len(train) or not len(held_out):
            raise InputError(f"Fold {number} has an empty side. Each needs rows on both.")
        shared = np.isin(codes[held_out], codes[train])
        if shared.any():
            name = names[codes[held_out[shared.argmax()]]]
            culprit, remedy = (
                (f"row {name}", "Calibration needs rows that the model has not seen.")
                if groups is None
                else (f"group {name!r}", "Use a splitter for groups, such as GroupKFold, or cv=5.")
            )
            raise InputError(f"Fold {number} both trains and calibrates on {culprit}. {remedy}")
        found = True
        yield train, held_out
    if not found:
        raise InputError("cv gave no folds. A generator is spent after one use; pass a list.")
