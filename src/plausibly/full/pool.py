"""Training and new rows in one table, in the form that the user's estimator expects."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy import sparse

from plausibly._arrays.libraries import Array, to_numpy
from plausibly.full.ties import content_ranks


@dataclass(frozen=True, eq=False)
class Pool:
    """``take(positions)`` selects rows, and ``ranks`` orders them by their content."""

    take: Callable[[np.ndarray], Array]
    ranks: np.ndarray

    @classmethod
    def of(cls, training: Array, new: Array) -> Self:
        """Copy the rows of two frames, sparse matrices, arrays or lists of texts."""
        if all(map(nw.dependencies.is_into_dataframe, (training, new))):
            frame = _join_frames(nw.from_native(training), nw.from_native(new))
            return cls(partial(_frame_rows, frame), content_ranks(frame.iter_rows()))
        if sparse.issparse(training):
            matrix = sparse.vstack([training, sparse.csr_array(new)], format="csr")
            lists = matrix.tolil()
            return cls(matrix.__getitem__, content_ranks(zip(lists.rows, lists.data, strict=True)))
        array = np.concatenate([to_numpy(training), to_numpy(new)])
        return cls(array.__getitem__, content_ranks(array.tolist()))


def _join_frames(training: nw.DataFrame[Any], new: nw.DataFrame[Any]) -> nw.DataFrame[Any]:
    # Files read apart may hold one column as whole numbers in one and as floats in the other.
    widened = [
        nw.nth(position).cast(nw.Float64)
        for position, (ours, theirs) in enumerate(
            zip(training.schema.dtypes(), new.schema.dtypes(), strict=True)
        )
        if ours != theirs and ours.is_numeric()
    ]
    joined = nw.concat(
        [frame.with_columns(widened) if widened else frame for frame in (training, new)]
    )
    # pandas joins two columns with different categories into plain text.
    restored = [
        nw.nth(position).cast(nw.Categorical)
        for position, (before, after) in enumerate(
            zip(training.schema.dtypes(), joined.schema.dtypes(), strict=True)
        )
        if before == nw.Categorical and after != before
    ]
    return joined.with_columns(restored) if restored else joined


def _frame_rows(frame: nw.DataFrame[Any], positions: np.ndarray) -> Array:
    return nw.maybe_reset_index(frame[positions]).to_native()
