"""Reading features and targets, with the columns of a frame matched by name."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from plausibly._arrays.checks import as_finite, require_shape
from plausibly._arrays.errors import InputError
from plausibly._arrays.frames import column_names, select_columns
from plausibly._arrays.libraries import to_numpy


def in_column_order(X: Any, columns: list[Any] | None) -> Any:
    """Return a frame's columns in the order they had at ``fit``. Arrays pass through."""
    if columns is None or column_names(X) in (None, columns):
        return X
    return select_columns(X, columns, "X")


def as_doubles(values: Any, name: str) -> np.ndarray:
    """Return a finite float64 copy in NumPy, laid out by rows."""
    return to_numpy(as_finite(values, name)).astype(np.float64, order="C")


def read_targets(y: Any, rows: int) -> np.ndarray:
    """Return one finite number for each row."""
    targets = as_doubles(y, "y")
    targets = targets[:, 0] if targets.shape == (rows, 1) else targets
    require_shape(targets, (rows,), "y")
    return targets


@dataclass(frozen=True)
class FeatureReader:
    """Turns new rows into a matrix like the one that the training rows became.

    A flat array is one feature at ``fit``. Later it is one row, if there are several features.
    """

    columns: list[Any] | None
    width: int
    embedding: Callable[[Any], Any] | None

    @classmethod
    def fit(
        cls, X: Any, embedding: Callable[[Any], Any] | None = None
    ) -> tuple["FeatureReader", np.ndarray]:
        """Return the reader and the training matrix."""
        matrix = _flatten(_embed(X, embedding))
        if len(matrix) == 0:
            raise InputError("X has no rows. Pass at least one training row.")
        return cls(column_names(X), matrix.shape[1], embedding), matrix

    def __call__(self, X: Any) -> np.ndarray:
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


def _embed(X: Any, embedding: Callable[[Any], Any] | None) -> np.ndarray:
    if embedding is None:
        return np.atleast_1d(as_doubles(X, "X"))
    return np.atleast_1d(as_doubles(embedding(X), "the embedding of X"))


def _flatten(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), prod(values.shape[1:]))
