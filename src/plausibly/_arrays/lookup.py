"""Step functions: the look-up that turns a score into its rank among sorted knots."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plausibly._arrays.chunks import CHUNK_CELLS, for_chunks
from plausibly._arrays.compiler import worth_compiling
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, explicit_sharding, like, namespace

_FEWEST_HALVED, _BLOCK_CELLS = 1000, 2**14


def count_below(knots: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return ``knots.searchsorted(x)`` for values in no order, none of which is NaN.

    NumPy's search mispredicts half of its branches. Halving for all values at once has none.

    >>> count_below(np.array([1.0, 2.0, 2.0]), np.tile([0.0, 2.0, 3.0], 500))[:3]
    array([0, 1, 3])
    """
    if x.size < _FEWEST_HALVED or not len(knots):
        return np.asarray(knots.searchsorted(x))
    flat, counts = x.reshape(-1), np.zeros(x.size, np.intp)
    for start in range(0, x.size, _BLOCK_CELLS):
        values, found = flat[start : start + _BLOCK_CELLS], counts[start : start + _BLOCK_CELLS]
        possible = len(knots) + 1
        while half := possible // 2:
            found += (knots[half - 1 :].take(found, mode="clip") < values) * half
            possible -= half
    return counts.reshape(x.shape)


def gather(table: Array, index: Array) -> Array:
    """Return ``table[index]`` in the library of the index."""
    if type(index) is np.ndarray:
        return table.take(index)
    if (sharding := explicit_sharding(index)) is not None:
        return like(table, index).at[index].get(out_sharding=sharding)
    return like(table, index)[index]


@dataclass(frozen=True, eq=False)
class Lookup:
    """Several step functions, laid end to end.

    Function ``f`` owns positions ``starts[f]`` up to ``starts[f + 1]``. Its knots ascend to a final
    infinity, and it takes ``values[i]`` at the first ``i`` with ``knots[i] >= x``.

    >>> lookup = Lookup(np.array([1.0, 2.0, np.inf]), np.array([30, 20, 10]), np.array([0, 3]))
    >>> lookup(np.array([0.0, 2.0, 2.5]))
    array([30, 20, 10])
    """

    knots: Array
    values: Array
    starts: np.ndarray

    def __call__(self, x: Array, which: Array | None = None) -> Array:
        """Evaluate function ``which``, broadcast against x; None if there is only one."""
        if type(x) is not np.ndarray or which is not None or x.size <= CHUNK_CELLS:
            return self._evaluate(x, which)
        flat, result = x.reshape(-1), np.empty(x.size, self.values.dtype)
        for_chunks(lambda cells: self._evaluate(flat[cells], None, result[cells]), x.size, 1)
        return result.reshape(x.shape)

    def _evaluate(self, x: Array, which: Array | None, out: np.ndarray | None = None) -> Array:
        if worth_compiling("lookup" if which is None else "stratified lookup", x):
            return self._index(
                x, which, np.empty(x.size, self.values.dtype) if out is None else out
            )
        positions = self._positions(x, which)
        return (
            gather(self.values, positions) if out is None else self.values.take(positions, out=out)
        )

    def _positions(self, x: Array, which: Array | None) -> Array:
        if which is None and type(x) is np.ndarray:
            return count_below(self.knots, x)
        xp = namespace(x)
        if which is None and explicit_sharding(x) is None:
            return xp.asarray(xp.searchsorted(self.knots, x))
        which = xp.asarray(0) if which is None else which
        found, last = (gather(ends, which) for ends in self._ends)
        for bit in reversed(range(self.knots.shape[0].bit_length())):
            probe = xp.minimum(found + (2**bit - 1), last)
            found = found + (gather(self.knots, probe) < x) * 2**bit
        return xp.asarray(found)

    @lazy
    def _ends(self) -> tuple[Array, Array]:
        """The first and the last position of each function, uploaded once."""
        return like(self.starts[:-1], self.knots), like(self.starts[1:] - 1, self.knots)

    @lazy
    def _index(self) -> Any:
        from plausibly._arrays.lookup_kernels import BucketIndex

        return BucketIndex(self.knots, self.values, self.starts)
