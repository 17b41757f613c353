"""The groups that rows belong to, from one column or several."""

from collections.abc import Hashable, Iterable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from plausibly._arrays.libraries import Array, like, namespace, on_host, to_numpy
from plausibly._arrays.lookup import Lookup, gather
from plausibly._inputs.errors import warn
from plausibly._inputs.frames import column_names, select_columns
from plausibly._inputs.names import factorize, is_missing, positions, preview, spelling
from plausibly._inputs.per_row import for_each_row
from plausibly._inputs.types import Names


class Groups(NamedTuple):
    """Distinct names, and each row's position among them.

    >>> Groups.read(["b", None, "a", "b"], (4,))
    Groups(names=('a', 'b', None), codes=array([1, 2, 0, 1]))
    """

    names: tuple[Hashable, ...]
    codes: np.ndarray

    @classmethod
    def read(cls, values: Names, shape: tuple[int, ...]) -> "Groups":
        """Read one name for each row of a batch, for each entry of its first axes, or for all.

        Several columns make tuples. A missing value is the name None, and a range is its text.
        """
        columns = column_names(values) or ()
        if len(columns) > 1:
            groups = cls._of_columns(select_columns(values, [name], "groups") for name in columns)
        elif (
            isinstance(values, np.ndarray) and values.ndim == 2 > len(shape) and values.shape[1] > 1
        ):
            groups = cls._of_columns(values.T)
        else:
            groups = cls._of(*factorize(values, "groups", allow_missing=True))
        return cls(groups.names, for_each_row(groups.codes, shape, "groups"))

    @classmethod
    def concatenate(cls, parts: list["Groups"]) -> "Groups":
        """Join the rows of several batches."""
        starts = np.cumsum([0, *(len(part.names) for part in parts)])
        codes = [part.codes.reshape(-1) + start for part, start in zip(parts, starts, strict=False)]
        return cls._of([name for part in parts for name in part.names], np.concatenate(codes))

    def take(self, rows: slice) -> "Groups":
        """Return some rows, without the names that none of them has."""
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.names)) > 0
        return Groups(tuple(compress(self.names, present)), (np.cumsum(present) - 1)[codes])

    @classmethod
    def _of_columns(cls, columns: Iterable[Names]) -> "Groups":
        names: list[tuple[Hashable, ...]] = [()]
        codes = np.zeros((), np.intp)
        for column in columns:
            own, own_codes = factorize(column, "groups", allow_missing=True)
            pairs, codes = factorize(codes * len(own) + own_codes, "groups")
            names = [(*names[pair // len(own)], own[pair % len(own)]) for pair in pairs]
        return cls._of(names, codes)

    @classmethod
    def _of(cls, names: list, codes: np.ndarray) -> "Groups":
        """Give the names their plain form, and an order that the order of rows does not decide."""
        plain = [_plain(name) for name in names]
        try:
            ordered = sorted(set(plain), key=lambda name: (name is None, name))
        except TypeError:
            ordered = sorted(set(plain), key=repr)
        if ordered == plain:
            return cls(tuple(plain), codes)
        position = {name: code for code, name in enumerate(ordered)}
        return cls(tuple(ordered), to_numpy([position[name] for name in plain])[codes])


def _plain(name: Hashable) -> Hashable:
    if isinstance(name, str | int):
        return name
    if isinstance(name, tuple):
        return tuple(map(_plain, name))
    if hasattr(name, "closed_left"):  # A pandas Interval, as from `cut`.
        left, right = (spelling(getattr(name, end)) for end in ("left", "right"))
        return f"{str(name)[0]}{left}, {right}{str(name)[-1]}"
    return None if is_missing(name) else name


def codes_among(
    names: Any,
    groups: Array,
    shape: tuple[int, ...],
    beside: Array,
    effect: str = "the regions there are everything",
) -> Array:
    """Return each new row's position among the names, or their number for a name never seen.

    A warning gives the ``effect`` of such a name.
    """
    if (
        type(beside) is not np.ndarray
        and not on_host(groups)
        and all(isinstance(name, int) for name in names)
    ):
        xp, known = namespace(groups), like(np.array(names), groups)
        places = like(np.arange(len(names)), groups)
        codes = Lookup(known, places, np.array([0, len(names)]))(xp.minimum(groups, known[-1]))
        codes = xp.where(gather(known, codes) == groups, codes, len(names))
        return for_each_row(like(codes, beside), shape, "groups")
    given = Groups.read(groups, shape)
    found = positions(given.names, names)
    if strangers := [name for name, at in zip(given.names, found, strict=True) if at < 0]:
        warn(f"Calibration saw no row of group {preview(strangers)}, so {effect}.")
    return like(np.where(found < 0, len(names), found)[given.codes], beside)
