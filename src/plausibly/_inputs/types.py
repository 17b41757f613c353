"""The types of what users pass."""

from collections.abc import Hashable, Iterable, Sequence
from os import PathLike
from typing import Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike


class Table(Protocol):
    """An array, a sparse matrix, or a frame or column of any library."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Data: TypeAlias = ArrayLike | Table | Sequence[object]
"""Numbers: a list, an array of any library, or a frame."""

Names: TypeAlias = Data | Iterable[Hashable]
"""Labels or groups, of any type that can be compared."""

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | ArrayLike
"""A seed or a generator; under a compiler, a JAX key or a tensor of draws."""

FilePath: TypeAlias = str | PathLike[str]
Backend: TypeAlias = Literal["polars", "pandas"]
Consonance: TypeAlias = Literal["stretch", "rescale"]
