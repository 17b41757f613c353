"""The one error and the one warning that the library raises, and what their messages are made of.

A message is a sequence of parts. Rows and options are parts of their own, so that the estimators
and the command line can name them in their own words without reading any English.
"""

import reprlib
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import FrameType
from typing import Self, TypeAlias

_PACKAGE = str(Path(__file__).parents[1])


@dataclass(frozen=True)
class Row:
    """A row of an argument, counted from 0, or from the start of its ``block`` if it has one."""

    number: int
    argument: str | None = None
    block: int | None = None

    def __str__(self) -> str:
        block = "" if self.block is None else f" of block {self.block}"
        return f"Row {self.number}{block}" + (f" of {self.argument}" if self.argument else "")


@dataclass(frozen=True)
class Option:
    """A keyword argument, with the value that it has or should have, if the message gives one."""

    argument: str
    value: object = ...

    def __str__(self) -> str:
        return f"{self.argument}=" + ("" if self.value is ... else reprlib.repr(self.value))


Part: TypeAlias = str | Row | Option


class _Message(Exception):
    """What errors and warnings share."""

    @property
    def parts(self) -> tuple[Part, ...]:
        """The message: its text, and the rows and options that it names."""
        return self.args

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    def reworded(self, reword: Callable[[Row | Option], Part]) -> Self:
        """Return a copy with each row and option replaced."""
        return type(self)(*(part if isinstance(part, str) else reword(part) for part in self.parts))


class InputError(_Message, ValueError):
    """Input that cannot be used. The message gives the value, the bound and the remedy.

    >>> error = InputError(Row(17, "probs"), " sums to 9. Pass ", Option("logits", True), ".")
    >>> str(error), error.argument, error.row
    ('Row 17 of probs sums to 9. Pass logits=True.', 'probs', 17)
    """

    @property
    def row(self) -> int | None:
        """The position of the row at fault, counted from 0, where there is one."""
        rows = (part for part in self.parts if isinstance(part, Row) and part.block is None)
        return next((row.number for row in rows), None)

    @property
    def argument(self) -> str | None:
        """The first argument that the message names a row or a value of."""
        return next((part.argument for part in self.parts if not isinstance(part, str)), None)

    def in_block(self, block: int, first_row: int | None, strides: Mapping[str, int]) -> Self:
        """Count the row from the start of an input that came in blocks, or else name its block.

        ``strides`` says, by argument, how many rows each of those before ``first_row`` stands for.
        """

        def placed(part: Row | Option) -> Part:
            if isinstance(part, Option):
                return part
            if first_row is None:
                return replace(part, block=block)
            stride = strides.get(part.argument or "", 1)
            return replace(part, number=part.number + first_row * stride)

        return self.reworded(placed)


class PlausiblyWarning(_Message, UserWarning):
    """The result is valid but probably not what was hoped for, such as a region of everything."""


def warn(*parts: Part) -> None:
    """Issue a `PlausiblyWarning` that points at the first caller outside the library."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(PlausiblyWarning(*parts), stacklevel=level)


@contextmanager
def rewording(reword: Callable[[Row | Option], Part]) -> Iterator[None]:
    """Replace the rows and options of any `InputError` that the block raises."""
    try:
        yield
    except InputError as error:
        raise error.reworded(reword) from error.__cause__


def renaming(**names: str) -> AbstractContextManager[None]:
    """Give arguments other names in any `InputError`, for a caller whose users know them so."""

    def renamed(part: Row | Option) -> Part:
        name = names.get(part.argument or "")
        return part if name is None else replace(part, argument=name)

    return rewording(renamed)


@contextmanager
def attempting(action: str) -> Iterator[None]:
    """Begin the message of any `InputError` with "Cannot <action>"."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot {action}. ", *error.parts) from error.__cause__


@contextmanager
def restored_on_error(owner: object) -> Iterator[None]:
    """Put back the attributes that the object had, if the block fails or is interrupted."""
    before = dict(vars(owner))
    try:
        yield
    except BaseException:
        owner.__dict__ = before
        raise
