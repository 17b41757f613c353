"""The constants of a float32 exponential, which its array form and its kernel share."""

import numpy as np

POWER_OF_TWO = tuple(
    np.float32(coefficient)
    for coefficient in (0.00132647274, 0.00967151297, 0.0555073375, 0.240222421, 0.693146978, 1)
)
"""The minimax polynomial for ``2 ** x`` on [-1/2, 1/2] that is exact at 0."""

LOG2_E = np.float32(np.log2(np.e))
LEAST_EXPONENT = np.float32(-64)
"""Nothing is left of a term by then."""

LARGEST = np.finfo(np.float32).max
