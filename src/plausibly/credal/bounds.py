"""The one type for a lower and an upper value."""

from typing import NamedTuple

from plausibly._arrays.libraries import Array


class Bounds(NamedTuple):
    """The two ends of an interval, such as the least and the greatest value over a credal set."""

    lower: Array
    upper: Array
