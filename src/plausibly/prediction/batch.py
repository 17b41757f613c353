"""A batch of results as the user holds it: with a shape, and perhaps a pandas index."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self, cast

from plausibly._inputs.index import Index, index_at, index_of


class Batch(ABC):
    """The base of frozen dataclasses whose rows can be counted and chosen."""

    index: Index | None

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of the batch; () for a single row."""

    @abstractmethod
    def _take(self, rows: Any) -> Self:
        """Return the rows that NumPy's rules choose from the batch."""

    def indexed_like(self, rows: object) -> Self:
        """Return the result with the index of these pandas rows, if that is what they are."""
        index = index_of(rows)
        return (
            self._with_index(index) if index is not None and self.shape == (len(index),) else self
        )

    def _with_index(self, index: Index) -> Self:
        return replace(cast(Any, self), index=index)

    def __len__(self) -> int:
        return self.shape[0] if self.shape else 1

    def __getitem__(self, rows: Any) -> Self:
        if not self.shape:
            raise IndexError("The result for a single row has no rows to choose from.")
        part = self._take(rows)
        return part if self.index is None else part._with_index(index_at(self.index, rows))


def shape_text(shape: tuple[int, ...]) -> str:
    """Write the shape of a batch for reading.

    >>> shape_text((2000, 8)), shape_text(())
    ('2,000 x 8', '1')
    """
    return " x ".join(f"{length:,}" for length in shape or (1,))
