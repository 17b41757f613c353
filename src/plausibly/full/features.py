"""Reading features, targets and labels, with the columns of a frame matched by name."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from math import prod
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import column_names, in_order, row_count, select_columns
from plausibly._inputs.names import as_names, encode_labels, factorize
from plausibly._inputs.numbers import as_finite, require, require_shape

Consonance = Literal["stretch", "rescale"]
Embedding = Callable[[Array], ArrayLike]
"""Turns a batch of rows, as they were passed, into a vector for each."""


def in_column_order(X: ArrayLike, columns: list[Hashable] | None, name: str = "X") -> Array:
    """Return a frame, or one row of it, in the column order of ``fit``. Arrays pass through."""
    if columns is None or column_names(X) is None:
        return in_order(X, columns, name)
    return select_columns(X, columns, name)


def as_doubles(values: ArrayLike, name: str) -> np.ndarray:
    """Return a finite float64 copy in NumPy, laid out by rows."""
    if hasattr(values, "toarray"):
        raise InputError(f"A sparse matrix cannot be {name}. Make it dense with .toarray().")
    return to_numpy(as_finite(values, name)).astype(np.float64, order="C")


def _one_for_each(
    y: ArrayLike | None, rows: int, read: Callable[[ArrayLike, str], np.ndarray]
) -> np.ndarray:
    if y is None:
        raise InputError("y is None. Call fit(X, y), with one y for each row.")
    values = read(y, "y")
    values = values[:, 0] if values.shape == (rows, 1) else values
    require_shape(values, (rows,), "y")
    return values


def read_targets(y: ArrayLike | None, rows: int) -> np.ndarray:
    """Return one finite number for each row."""
    return _one_for_each(y, rows, as_doubles)


def read_labels(y: ArrayLike | None, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `read_classes` of one label for each row, refusing fractions."""
    labels = _one_for_each(y, rows, as_names)
    if labels.dtype.kind == "f":
        whole = np.isfinite(labels) & (labels == labels.round())
        require(whole, labels, "y", "Labels are names or whole numbers. For targets, use Ridge.")
    return read_classes(labels)


def read_classes(
    y: np.ndarray, classes: Iterable[Hashable] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the given classes or else those seen, and each label's position among them."""
    if classes is None:
        codes = factorize(y, "y")[1]
        return y[np.unique(codes, return_index=True)[1]], codes
    names = as_names(list(classes), "classes")
    if len(factorize(names, "classes")[0]) != len(names):
        raise InputError(f"classes={names.tolist()} repeats a name. List each class once.")
    return names, encode_labels(y, names, "y")


@dataclass(frozen=True)
class FeatureReader:
    """Turns new rows into a matrix like the one that the training rows became.

    A flat array is one feature at ``fit``. Later it is one row, if there are several features.
    """

    columns: list[Hashable] | None
    width: int
    embedding: Embedding | None

    @classmethod
    def fit(cls, X: ArrayLike, embedding: Embedding | None = None) -> tuple[Self, np.ndarray]:
        """Return the reader and the training matrix."""
        matrix = _flatten(_embed(X, embedding))
        if embedding is not None and len(matrix) != row_count(X):
            raise InputError(
                f"The embedding turned {row_count(X):,} rows of X into {len(matrix):,}. It takes a "
                "batch of rows and returns a vector for each."
            )
        if len(matrix) == 0:
            raise InputError("X has no rows. Pass at least one training row.")
        return cls(column_names(X), matrix.shape[1], embedding), matrix

    def __call__(self, X: ArrayLike) -> np.ndarray:
        values = _embed(in_column_order(X, self.columns), self.embedding)
        if values.shape in ((0,), (self.width,)) and self.width:
            return values.reshape(-1, self.width)
        matrix = _flatten(values)
        if matrix.shape[1] != self.width:
            raise InputError(
                f"X has {matrix.shape[1]} features, but the training rows had {self.width}. "
                "Pass the same features, with one row for each prediction."
            )
        return matrix


def _embed(X: ArrayLike, embedding: Embedding | None) -> np.ndarray:
    if embedding is None:
        return np.atleast_1d(as_doubles(X, "X"))
    return np.atleast_1d(as_doubles(embedding(X), "the embedding of X"))


def _flatten(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), prod(values.shape[1:]))
