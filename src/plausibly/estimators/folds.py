"""Dividing rows into those that train a model and those that calibrate it."""

from collections.abc import Iterator
from math import ceil
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.utils import _safe_indexing, indexable

from plausibly._inputs.errors import InputError, Option, warn
from plausibly._inputs.frames import row_count
from plausibly._inputs.names import factorize
from plausibly._inputs.numbers import require_shape
from plausibly.estimators.protocols import Folds, Rows, Seed, Splitter


def take_rows(values: Rows, rows: np.ndarray) -> Rows:
    """Return rows by position, in the container that they came in."""
    return _safe_indexing(indexable(values)[0], rows)


def is_listed(value: object) -> TypeGuard[Rows]:
    """Whether a value has entries, unlike a number or a text."""
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0


def unit_count(X: Rows, groups: Rows | None) -> int:
    """Return how many things a split has to divide: the groups, or else the rows."""
    return row_count(X) if groups is None else len(factorize(groups, "groups")[0])


def _too_few(option: Option, X: Rows, groups: Rows | None) -> InputError:
    units = f"{unit_count(X, groups)} {'sample' if groups is None else 'group'}(s)"
    return InputError(option, f" is too large for {units}. Lower it, or pass more.")


def single_split(size: float, X: Rows, groups: Rows | None, seed: Seed) -> Splitter:
    """Return the splitter that holds out this share or number.

    It is not stratified: dividing rows by their labels would break exchangeability with a new row.
    """
    share, option = isinstance(size, Real) and 0 < size < 1, Option("calibration_size", size)
    if not share and not (isinstance(size, Integral) and size > 0):
        raise InputError(
            option,
            " is neither a share between 0 and 1 nor a whole number. To calibrate a fitted model "
            "on all rows, call calibrate(X, y).",
        )
    units = unit_count(X, groups)
    if (ceil(size * units) if share else size) >= units:
        raise _too_few(option, X, groups)
    splitter = ShuffleSplit if groups is None else GroupShuffleSplit
    return splitter(1, test_size=size, random_state=seed)


def make_splitter(cv: Folds, X: Rows, groups: Rows | None, seed: Seed) -> Splitter:
    """Return the splitter that ``cv`` stands for. Like `single_split`, it ignores the labels."""
    if isinstance(cv, str) or (isinstance(cv, Real) and (not isinstance(cv, Integral) or cv < 2)):
        raise InputError(
            Option("cv", cv),
            " is neither a number of folds, at least 2, nor a splitter. Jackknife+ is "
            "cv=LeaveOneOut(), and a fitted model needs only calibrate(X, y).",
        )
    if isinstance(cv, Integral):
        if int(cv) > unit_count(X, groups):
            raise _too_few(Option("cv", cv), X, groups)
        return (KFold if groups is None else GroupKFold)(cv, shuffle=True, random_state=seed)
    if isinstance(cv, TimeSeriesSplit):
        warn(
            "TimeSeriesSplit is for rows in time order, which are not exchangeable, so coverage is "
            "not guaranteed and may fall far short. Fit on the past, and give the forecasts to "
            "plausibly.online, whose regions keep their rate on any stream."
        )
    return check_cv(cv)


def checked_folds(
    splitter: Splitter, X: Rows, y: Rows, groups: Rows | None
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
