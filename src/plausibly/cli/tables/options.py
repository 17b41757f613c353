"""What a user can say about a table when its layout cannot be found from the file."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter, validators


@Parameter(name="*", group=Group("Reading the table", sort_key=9))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table.

    Parameters
    ----------
    encoding
        Encoding of a text file, such as cp1252 or utf-16.
    separator
        The character between cells, or "tab". Found from the file by default.
    decimal
        The decimal mark. Found from the file by default.
    quotes
        Whether quotes enclose cells, as in CSV, or are text like any other. Needed if both fit.
    header_line
        The line that holds the column names, counted from 1. Found from the file by default.
    sheet
        The sheet of a workbook. Needed if several hold numbers.
    """

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    quotes: Literal["enclose", "text"] | None = None
    header_line: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None
    sheet: str | None = None


AS_FOUND = Reading()
