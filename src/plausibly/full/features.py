"""Reading features and targets, with the columns of a frame matched by name."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import column_names, in_order, row_count, select_columns
from plausibly._inputs.numbers import as_finite, one_for_each_row
from plausibly._inputs.pairing import require_unmasked

Embedding = Callable[[Array], ArrayLike]
"""Turns a batch of rows, as they were passed, into a vector for each."""


def in_column_order(X: ArrayLike, columns: list[Hashable] | None, name: str = "X") -> Array:
    """Return a frame, or one row of it, in the column order of ``fit``. Arrays pass through."""
    require_unmasked(**{name: X})
    if columns is None or column_names(X) is None:
        return in_order(X, columns, name)
    return select_columns(X, columns, name)


def as_doubles(values: ArrayLike, name: str) -> np.ndarray:
    """Return a finite float64 copy in NumPy, laid out by rows."""
    if hasattr(values, "toarray"):
        raise InputError(f"A sparse matrix cannot be {name}. Make it dense with .toarray().")
    return to_numpy(as_finite(values, name)).astype(np.float64, order="C")


def one_for_each(
    y: ArrayLike | None, rows: int, read: Callable[[ArrayLike, str], np.ndarray]
) -> np.ndarray:
    """Return y as ``read`` gives it, flat and with one entry for each row."""
    if y is None:
        raise InputError("y is None. Call fit(X, y), with one y for each row.")
    return one_for_each_row(read(y, "y"), (rows,), "y")


def read_targets(y: ArrayLike | None, rows: int) -> np.ndarray:
    """Return one finite number for each row."""
    return one_for_each(y, rows, as_doubles)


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
