"""Entries that have no truth, such as padding: masked ones, and those with a label to ignore."""

from collections.abc import Hashable
from contextlib import AbstractContextManager
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError, Option, Part, Row, rewording
from plausibly._inputs.names import as_names, factorize, is_missing, positions


def check_ignore(ignore: Any) -> Hashable | None:
    """Return one label as a plain Python value."""
    ignore = ignore.item() if getattr(ignore, "shape", None) == () else ignore
    if ignore is not None and (not isinstance(ignore, int | float | str) or is_missing(ignore)):
        raise InputError(
            Option("ignore", ignore),
            " must be one label, such as -100. To leave out others, pass a NumPy masked array.",
        )
    return ignore


def without_truth(truth: Any, ignore: Hashable | None = None) -> tuple[Any, np.ndarray | None]:
    """Return the truth, and which of its entries to leave out: None if there are none.

    Where there are some, the truth comes as a plain array.

    >>> without_truth(np.ma.array([3, -100, 5], mask=[0, 0, 1]), ignore=-100)[1]
    array([False,  True,  True])
    """
    if isinstance(truth, list | tuple) and hasattr(next(iter(truth), None), "recordmask"):
        truth = np.ma.asarray(truth)
    masked = hasattr(truth, "recordmask")
    if ignore is None and not masked:
        return truth, None
    values = as_names(truth.data if masked else truth, "labels", allow_missing=True)
    absent = np.ma.getmaskarray(truth) if masked else np.zeros(values.shape, bool)
    if isinstance(check_ignore(ignore), Real) and values.dtype.kind in "biuf":
        absent = absent | (values == ignore)
    elif ignore is not None:
        names, codes = factorize(values, "labels", allow_missing=True)
        absent = absent | (positions(names, [ignore]) == 0)[codes]
    return (values, absent) if absent.any() else (truth, None)


def labelled_rows(
    truth: Any, shape: tuple[int, ...], ignore: Hashable | None = None
) -> tuple[Any, np.ndarray | None]:
    """Return the truth of the batch's rows that have one, and their flat positions or None for all.

    A row with only some of its targets stays masked, to be refused: it would be too easy to cover.
    So does a truth of the wrong shape.
    """
    values, absent = without_truth(truth, ignore)
    if absent is None or absent.shape[: len(shape)] != shape:
        return truth, None
    each = absent.shape[len(shape) :]
    values, absent = values.reshape(-1, *each), absent.reshape(-1, *each)
    rows = np.flatnonzero(~absent.all(axis=tuple(range(1, absent.ndim))))
    return (np.ma.array(values, mask=absent) if absent[rows].any() else values)[rows], rows


def counting_among(rows: np.ndarray | None) -> AbstractContextManager[None]:
    """Let an error about one of these rows give its number among all."""

    def placed(part: Row | Option) -> Part:
        if rows is None or isinstance(part, Option):
            return part
        return replace(part, number=int(rows[part.number]))

    return rewording(placed)
