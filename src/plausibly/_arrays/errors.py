"""The one error and the one warning that the library raises."""

import sys
import warnings
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parents[1])


class InputError(ValueError):
    """Input that cannot be used. The message gives the value, the bound and the remedy.

    Attributes
    ----------
    row
        The position of the row at fault, counted from 0, where there is one. The message then
        names it as ``Row 17``.
    """

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


class PlausiblyWarning(UserWarning):
    """The result is valid but probably not what was hoped for, such as a region of everything."""


def warn(message: str) -> None:
    """Issue a `PlausiblyWarning` that points at the first caller outside the library."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PlausiblyWarning, stacklevel=level)
