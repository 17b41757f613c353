"""Leading axes as a batch: indexing, broadcasting, and working through the rows in chunks.

Every formula of the package is written for flat rows, and `by_rows` does the rest.
"""

from collections.abc import Callable, Iterator
from math import prod
from typing import Any, ClassVar, Self

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import NUMPY, Array, home_of, is_traced, namespace, on_host
from plausibly._inputs.errors import InputError
from plausibly.credal.basics.named_outcomes import Outcomes


class Batch:
    """Arrays that share their leading axes. Indexing and ``len`` act on those axes."""

    _batched: ClassVar[dict[str, int]]
    """The attributes that have the leading axes, and how many more axes each has."""

    @classmethod
    def _of(cls, **attributes: object) -> Self:
        """Build one from attributes that are known to be valid."""
        batch = object.__new__(cls)
        for name, value in attributes.items():
            setattr(batch, name, value)
        return batch

    def _arrays(self) -> list[Array]:
        return [getattr(self, name) for name in self._batched]

    def _with(self, *arrays: Array) -> Self:
        return self._of(**{**self.__dict__, **dict(zip(self._batched, arrays, strict=True))})

    def _row_cells(self) -> int:
        return max(prod(array.shape[len(self.shape) :]) for array in self._arrays())

    @property
    def shape(self) -> tuple[int, ...]:
        """The leading axes; ``()`` for a single set."""
        name, trailing = next(iter(self._batched.items()))
        return tuple(getattr(self, name).shape[:-trailing])

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("A single credal set has no length.")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, rows: Any) -> Self:
        index = rows if isinstance(rows, tuple) else (rows,)
        leading = len(self.shape)
        return self._with(
            *[array[index + (slice(None),) * (array.ndim - leading)] for array in self._arrays()]
        )


class SetBatch(Batch):
    """What the solvers ask of credal sets, given flat rows."""

    outcomes: Outcomes

    def _maximizer(self, f: Array) -> Array:
        """Return a distribution of the set under which f has the greatest expectation."""
        raise NotImplementedError

    def _lower_table(self) -> Array:
        """Return the lower probabilities of all events."""
        raise NotImplementedError


class _Vectors(Batch):
    """A plain array, whose last axis is the outcomes."""

    _batched: ClassVar = {"values": 1}


def common_shape(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Broadcast the shapes of batches."""
    rank = max([len(shape) for shape in shapes])
    sizes = []
    for axis in zip(*[(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes], strict=True):
        stretched = [size for size in axis if size != 1] or [1]
        if any(size != stretched[0] for size in stretched):
            raise InputError(
                f"Batches of the shapes {' and '.join(str(tuple(shape)) for shape in shapes)} do "
                "not broadcast. Pass one for all rows, or one for each row."
            )
        sizes.append(stretched[0])
    return tuple(sizes)


def _is_float(values: Array) -> bool:
    return namespace(values).isdtype(values.dtype, "real floating")


def _flatten(array: Array, leading: int, shape: tuple[int, ...]) -> Array:
    xp, trailing = namespace(array), tuple(array.shape[leading:])
    if tuple(array.shape) != shape + trailing:
        array = xp.broadcast_to(array, shape + trailing)
    return xp.reshape(array, (prod(shape), *trailing))


def by_rows(
    function: Callable[..., Any], *operands: Array, cells: int | None = None, cpu: bool = False
) -> Any:
    """Broadcast sets and arrays, and call the function on chunks of their flattened rows.

    The results get the batch's shape, the operands' library and device, and the precision of the
    first operand. ``cells`` is the work of one row; 0 keeps all rows together. With ``cpu`` the
    function is given NumPy arrays of float64 wherever the operands are; otherwise tensors become
    NumPy views only if they are on the host and no gradient or compiler follows them.
    """
    batches = [item if isinstance(item, Batch) else _Vectors._of(values=item) for item in operands]
    shape = common_shape(*[batch.shape for batch in batches])
    groups = [batch._arrays() for batch in batches]
    arrays = [array for group in groups for array in group]
    home = home_of(*arrays)
    if cpu and any(is_traced(array) for array in arrays):
        raise InputError(
            "For this kind of credal set, this runs on the CPU only. Call it outside jax.jit, "
            "jax.vmap, jax.grad and torch.compile."
        )
    plain = cpu or all(on_host(a) and not getattr(a, "requires_grad", False) for a in arrays)
    place = NUMPY if plain else home
    flat = [
        _flatten(place.put(array), len(batch.shape), shape)
        for batch, group in zip(batches, groups, strict=True)
        for array in group
    ]
    precision = flat[0].dtype

    def work(*parts: Array) -> Array:
        rest = [np.asarray(a, float) if cpu and _is_float(a) else a for a in parts]
        arguments = []
        for item, group in zip(operands, groups, strict=True):
            own, rest = rest[: len(group)], rest[len(group) :]
            arguments.append(item._with(*own) if isinstance(item, Batch) else own[0])
        return function(*arguments)

    def restore(result: Array) -> Array:
        xp = namespace(result)
        if _is_float(result) and result.dtype != precision:
            result = xp.astype(result, precision)
        result = xp.reshape(result, shape + tuple(result.shape[1:]))
        return result[()] if home.library == "numpy" else home.put(result)

    if plain:
        if cells is None:
            cells = max(batch._row_cells() for batch in batches)
        result = map_rows(work, *flat, row_cells=cells)
    else:
        result = work(*flat)
    return tuple(map(restore, result)) if isinstance(result, tuple) else restore(result)


def broadcast_rows(*arrays: tuple[Array, int]) -> list[Array]:
    """Give arrays, each paired with its number of trailing axes, one library and one batch."""
    home = home_of(*[array for array, _ in arrays])
    shape = common_shape(*[tuple(array.shape[: array.ndim - own]) for array, own in arrays])
    placed = [(home.put(array), tuple(array.shape[array.ndim - own :])) for array, own in arrays]
    return [namespace(array).broadcast_to(array, shape + trailing) for array, trailing in placed]
