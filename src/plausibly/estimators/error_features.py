"""Any X as a table of numbers from which a forest can learn a model's errors."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from plausibly._inputs.features import feature_columns
from plausibly.estimators.protocols import Rows

MOST_FEATURES = 64
"""Of more, those are kept that correlate most with the errors or with their size."""
FEWEST_ROWS = 10
"""A text that fewer rows share says too little of its own errors."""


@dataclass(frozen=True, eq=False)
class ErrorFeatures:
    """Numbers stay, and a date adds its hour, weekday and month. A text becomes its length, and the
    mean error and mean absolute error of the training rows that share it.

    Attributes
    ----------
    readers
        For each column, what turns it into features. None where X is numbers throughout.
    chosen
        The positions of the features that are kept.
    """

    readers: dict[Hashable, Callable[[np.ndarray], list[np.ndarray]]] | None
    chosen: np.ndarray | slice

    @classmethod
    def of(cls, X: Rows, errors: np.ndarray) -> Self:
        """Learn from the training rows and their errors, of shape (rows, targets)."""
        readers = None
        if not _is_numbers(X):
            readers = {name: _reader(one, errors[:, 0]) for name, one in feature_columns(X).items()}
        table = cls(readers, slice(None))._all(X)
        if table.shape[1] <= MOST_FEATURES:
            return cls(readers, slice(None))
        return cls(readers, np.sort(np.argsort(-_relevance(table, errors))[:MOST_FEATURES]))

    def __call__(self, X: Rows) -> np.ndarray:
        """Return the features, with NaN for what is missing or infinite."""
        table = self._all(X)[:, self.chosen]
        table = (table.toarray() if sparse.issparse(table) else table).astype(np.float64)
        return np.where(np.isfinite(table), table, np.nan)

    def _all(self, X: Any) -> Any:
        if self.readers is None and sparse.issparse(X):
            return sparse.csr_array(X)
        if self.readers is None and _is_numbers(X):
            return X.reshape(len(X), -1)
        columns = feature_columns(X)
        if self.readers is None:
            return np.column_stack([_numbers(column)[0] for column in columns.values()])
        if columns.keys() != self.readers.keys() and isinstance(X, np.ndarray):
            columns = dict(zip(self.readers, columns.values(), strict=True))
        absent = np.full(len(X), np.nan)
        parts = [read(columns.get(name, absent)) for name, read in self.readers.items()]
        return np.column_stack([absent, *(feature for part in parts for feature in part)])[:, 1:]


def _is_numbers(X: object) -> bool:
    return sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")


def _reader(column: np.ndarray, errors: np.ndarray) -> Callable[[np.ndarray], list[np.ndarray]]:
    if column.dtype.kind != "O":
        return _dates if column.dtype.kind == "M" else _numbers
    texts, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    sums = [np.bincount(codes, values - values.mean()) for values in (errors, abs(errors))]
    means = np.stack(sums, axis=1) / (counts + FEWEST_ROWS)[:, None]
    common = counts >= FEWEST_ROWS
    return partial(_texts, dict(zip(texts[common], means[common].tolist(), strict=True)))


def _numbers(column: np.ndarray) -> list[np.ndarray]:
    return [column if column.dtype.kind == "f" else np.full(len(column), np.nan)]


def _dates(column: np.ndarray) -> list[np.ndarray]:
    column = column if column.dtype.kind == "M" else np.full(len(column), "NaT", "M8[s]")
    hours, days, months = (
        np.where(np.isnat(column), np.nan, column.astype(f"M8[{unit}]").astype(np.int64))
        for unit in "hDM"
    )
    return [hours, hours % 24, days % 7, months % 12]


def _texts(means: dict[str, list[float]], column: np.ndarray) -> list[np.ndarray]:
    # In a batch where every text is missing, the column comes as NaN.
    texts = ["missing" if value != value else str(value) for value in column.tolist()]
    return list(np.array([[*means.get(text, (0, 0)), len(text)] for text in texts]).T)


def _relevance(table: Any, errors: np.ndarray) -> np.ndarray:
    """Return each column's largest absolute correlation with an error or its size."""
    table = table.astype(np.float64)
    values = table.data if sparse.issparse(table) else table
    values[~np.isfinite(values)] = 0
    signals = np.hstack([errors, abs(errors)])
    signals = (signals - signals.mean(axis=0)) / signals.std(axis=0).clip(1e-300)
    variances = (table**2).mean(axis=0) - table.mean(axis=0) ** 2
    covariances = abs(table.T @ signals).max(axis=1)
    return covariances / np.sqrt(np.where(variances > 0, variances, np.inf))
