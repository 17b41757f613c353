"""The rule for answering or abstaining that a calibration may carry."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Acceptance:
    """Accept a row if its uncertainty is at most ``threshold``; -1 accepts nothing.

    With probability ``1 - delta`` over the rows that chose the threshold, at most a share ``error``
    of accepted rows get a wrong label.
    """

    threshold: float
    error: float
    delta: float
