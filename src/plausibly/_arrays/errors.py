"""The one error and the one warning that the library raises."""

import re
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

    def in_block(self, block: int, first_row: int | None, strides: dict[str, int]) -> "InputError":
        """Count the row from the start of an input that came in blocks, or else name its block.

        ``strides`` says, by argument, how many rows each of those before ``first_row`` stands for.
        """
        if self.row is None or not (found := re.search(r"Row \d+ of (\w+)", str(self))):
            return self
        name = found[1]
        row = None if first_row is None else self.row + first_row * strides.get(name, 1)
        place = f"{self.row} of block {block}" if row is None else row
        return InputError(str(self).replace(found[0], f"Row {place} of {name}", 1), row)


class PlausiblyWarning(UserWarning):
    """The result is valid but probably not what was hoped for, such as a region of everything."""


def warn(message: str) -> None:
    """Issue a `PlausiblyWarning` that points at the first caller outside the library."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PlausiblyWarning, stacklevel=level)
