"""Dates or whole numbers as time."""

from datetime import UTC, date, datetime
from typing import Literal, TypeAlias

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option, Row
from plausibly._inputs.names import as_names, factorize
from plausibly._inputs.numbers import as_numbers, require
from plausibly._inputs.types import Names

Clock: TypeAlias = Literal["whole numbers", "dates"]
NEVER = np.iinfo(np.int64).min


def read_times(times: Names, name: str, clock: Clock | None) -> tuple[np.ndarray, Clock | None]:
    """Return times as integers, and their kind, which must be the ``clock`` if there is one.

    Dates count microseconds, in UTC where they have a zone.

    >>> read_times(["1970-01-01T00:00:01", "1970-01-01T01:00:02+01:00"], "time", None)
    (array([1000000, 2000000]), 'dates')
    """
    if getattr(getattr(times, "dtype", None), "tz", None) is not None:
        times = np.asarray(times, "M8[us]")  # pandas would make an object of each.
    values = as_names(times, name)
    if not values.size:
        return np.zeros(values.shape, np.int64), clock
    if values.dtype.kind in "OUT":
        distinct, codes = factorize(values, name)
        if all(isinstance(one, int | float) for one in distinct):
            values = np.array(distinct)[codes]
        else:
            dates = [_as_date(one) for one in distinct]
            values = np.array(dates, "M8[us]")[codes]
            if np.isnat(values).any():
                row = int(np.argmax(np.isnat(values)))
                raise InputError(
                    Row(row, name),
                    f" is {distinct[codes.flat[row]]!r}. A time is a whole number, a date, or "
                    "text such as 2024-01-31 or 2024-01-31 18:00.",
                )
    found: Clock = "dates" if values.dtype.kind == "M" else "whole numbers"
    if clock not in (None, found):
        raise InputError(Option(name), f" holds {found}, where times so far were {clock}.")
    if found == "dates":
        return np.asarray(values, "M8[us]").astype(np.int64), found
    return whole_numbers(values, name), found


def _as_date(time: object) -> date | None:
    if hasattr(time, "to_timestamp"):  # A pandas Period.
        time = time.to_timestamp()
    if isinstance(time, str):
        text = time.replace("/", "-")  # Only a date that begins with its year is then read.
        try:
            time = datetime.fromisoformat(f"{text}-01" if text[4:-2] == "-" else text)
        except ValueError:
            return None
    if isinstance(time, datetime) and time.tzinfo is not None:
        return time.astimezone(UTC).replace(tzinfo=None)
    return time if isinstance(time, date) else None


def whole_numbers(values: Names, name: str) -> np.ndarray:
    """Return 64-bit integers, refusing a fraction."""
    array = to_numpy(values)
    if array.dtype.kind not in "iu":
        array = as_numbers(array, name)
        whole = (array == np.round(array)) & (abs(array) < 2.0**63)
        require(whole, array, name, "It must be a whole number.")
    return array.astype(np.int64)


def spread(values: np.ndarray, shape: tuple[int, ...], name: str) -> np.ndarray:
    """Return one of the values for each row of a batch, flattened."""
    if values.shape in (shape, (*shape, 1)):
        return values.reshape(-1)
    try:
        return np.broadcast_to(values, shape).reshape(-1)
    except ValueError:
        raise InputError(
            f"{name} has shape {values.shape}, not {shape}. Pass one for each row, or one for all."
        ) from None
