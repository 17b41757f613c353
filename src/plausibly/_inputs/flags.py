"""Truth values, given as such or as 0 and 1."""

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import Part
from plausibly._inputs.numbers import as_floats, require
from plausibly._inputs.types import Data


def as_flags(values: Data, name: str, *remedy: Part) -> np.ndarray:
    """Return NumPy booleans, refusing anything but true, false, 0 and 1."""
    flags = to_numpy(values)
    if flags.dtype == bool and not np.ma.is_masked(values):
        return flags
    if flags.dtype.kind not in "iu" or np.ma.is_masked(values):
        flags = to_numpy(as_floats(values, name))
    true = flags == 1
    require(true | (flags == 0), flags, name, "It must be true or false.", *remedy)
    return true
