"""How the estimators refuse a call: in their own words, and with nothing changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from plausibly._inputs.errors import InputError, Option, Part, Row, renaming
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import as_names

_OWN_NAMES = {
    "groups": "coverage_groups",
    "labels": "y",
    "predictions": "the estimator's predictions",
    "probs": "the estimator's probabilities",
    "scale": "scale_estimator",
    "score": "nonconformity",
    "scores": "the nonconformity scores",
    "targets": "y",
}


@contextmanager
def in_own_words(rows: np.ndarray | None = None) -> Iterator[None]:
    """Reword a calibration's errors for one who called an estimator. It saw these rows of X."""

    def reword(part: Row | Option) -> Part:
        if part.argument in ("logits", "normalize") and isinstance(part, Option):
            return f"them to plausibly.calibrate with {part}"
        if rows is not None and isinstance(part, Row):
            return replace(part, number=int(rows[part.number]))
        return part

    try:
        with renaming(**_OWN_NAMES):
            yield
    except InputError as error:
        raise error.reworded(reword) from error.__cause__


@contextmanager
def restored_on_error(owner: object) -> Iterator[None]:
    """Put back the attributes that the object had, if the block fails."""
    before = dict(vars(owner))
    try:
        yield
    except Exception:
        owner.__dict__ = before
        raise


def require_paired(arguments: dict[str, object]) -> None:
    """Refuse pandas arguments that have the same rows in different orders."""
    indexed = {name: values for name, values in arguments.items() if index_of(values) is not None}
    while indexed:
        name = next(iter(indexed))
        require_same_order(index_of(indexed.pop(name)), name, **indexed)


def require_unmasked(arguments: dict[str, object]) -> None:
    """Refuse a masked entry, whose hidden value a model would use."""
    for name, values in arguments.items():
        if isinstance(values, np.ma.MaskedArray) and values.ndim:
            hidden = np.ma.getmaskarray(values).any(axis=tuple(range(1, values.ndim)))
            as_names(np.ma.masked_array(hidden, hidden), name)
