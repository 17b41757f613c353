"""Long frames as forecasters have them: a row for each series, cutoff and time."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import column_names
from plausibly._inputs.groups import Groups
from plausibly._inputs.names import preview
from plausibly._inputs.types import Table
from plausibly.online.ordering import order_by
from plausibly.online.times import read_times

USUAL_NAMES = {
    "series": ("unique_id", "series", "item_id"),
    "time": ("ds", "time", "timestamp", "date"),
    "cutoff": ("cutoff",),
    "horizon": ("horizon",),
    "target": ("y", "target"),
}
"""The columns that need no naming."""


@dataclass(frozen=True)
class LongFrame:
    """A frame, and the columns that its user has named for some roles."""

    frame: Any
    named: dict[str, Hashable | None]

    @classmethod
    def of(cls, frame: Table, named: dict[str, Hashable | None]) -> "LongFrame":
        """Check that it is a frame, and that the roles exist."""
        if column_names(frame) is None:
            raise InputError(f"frame is a {type(frame).__name__}. Pass a pandas or Polars frame.")
        for role in named.keys() - {*USUAL_NAMES, "prediction", "scale"}:
            raise InputError(Option(role), f" is none of {preview(USUAL_NAMES)} and 'scale'.")
        given: Any = frame
        return cls(given.collect() if hasattr(type(given), "collect") else given, named)

    def name(self, role: str) -> Hashable | None:
        """Return the name of the role's column. The predictions are the only one without a role."""
        columns = column_names(self.frame) or []
        if (name := self.named.get(role)) is not None:
            if not set(_listed(name)) <= set(columns):
                raise InputError(Option(role, name), f" is not among {preview(columns)}.")
            return name
        found = [name for name in columns if name in USUAL_NAMES.get(role, ())]
        if role == "prediction":
            taken = {one for other in (*USUAL_NAMES, "scale") for one in _listed(self.name(other))}
            found = [role] if role in columns else [name for name in columns if name not in taken]
        found = [name for name in found if name not in self.named.values()]
        if len(found) > 1:
            raise InputError(
                f"The {role} may be any of {preview(found)}. Name it with ", Option(role), "."
            )
        return found[0] if found else None

    def get(self, role: str) -> Any:
        """Return the role's column, or None."""
        return None if (name := self.name(role)) is None else self.frame[name]

    def __getitem__(self, role: str) -> Any:
        if (column := self.get(role)) is None:
            raise InputError(
                f"There is no {role} among the columns {preview(column_names(self.frame) or [])}. "
                "Name it with ",
                Option(role),
                ".",
            )
        return column


def _listed(name: Any) -> list[Hashable]:
    return name if isinstance(name, list) else [name]


def steps_ahead(series: Any, time: Any, cutoff: Any = None) -> np.ndarray:
    """Return each time's place among those of its series and cutoff, from 1.

    >>> steps_ahead(None, [8, 7, 8, 9], [6, 6, 7, 7])
    array([2, 1, 1, 2])
    """
    times = read_times(time, "time", None)[0]
    keys = [np.zeros(len(times), int) if series is None else Groups.read(series, times.shape).codes]
    if cutoff is not None:
        keys.append(read_times(cutoff, "cutoff", None)[0])
    order, is_new = order_by(*keys, times)
    counts, steps = np.cumsum(is_new), np.empty(len(times), np.int64)
    steps[order] = counts - np.maximum.accumulate(np.where(order_by(*keys)[1], counts, 0)) + 1
    return steps
