"""What the wrappers ask of models, splitters and X. None of them need come from scikit-learn."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from plausibly._inputs.types import Table


class Model(Protocol):
    """An estimator or a pipeline. What it takes and gives is its own affair."""

    def fit(self, *args: Any, **kwargs: Any) -> object: ...

    def predict(self, X: Any, /) -> Any: ...


Rows: TypeAlias = Table | Sequence[object]
"""Anything with an entry for each row, such as a list of documents."""
Fold: TypeAlias = tuple[np.ndarray | list[int], np.ndarray | list[int]]
"""The positions that train, and those that are held out."""
Seed: TypeAlias = int | np.random.RandomState | None
FitParameters: TypeAlias = Mapping[str, object]


class Splitter(Protocol):
    """A cross-validator, such as ``GroupKFold``."""

    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[Fold]: ...


Folds: TypeAlias = int | Splitter | Iterable[Fold] | None
