"""The library's errors and warnings, with lines for rows and options for arguments."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from plausibly._inputs.errors import InputError
from plausibly.cli.tables.table import Rows
from plausibly.cli.terminal import CommandError

RENAMED = {"groups": "group", "weights": "weight", "rng": "seed"}
ARGUMENT = re.compile(
    r"\b(alpha|bins|classes|delta|epsilon|error|not_private|free_ranks|groups|logits"
    r"|normalize|penalty|plan|rng|scale|score|score_range|site|weights)=(True\b|(?=[\w'\"(\[-]))?"
)


def with_options(message: str) -> str:
    """Return a message of the library as it reads on the command line.

    >>> with_options("alpha=90 is too large. Pass logits=True or groups=.")
    '--alpha 90 is too large. Pass --logits or --group.'
    """

    def option(found: re.Match[str]) -> str:
        name = RENAMED.get(found[1], found[1]).replace("_", "-")
        return f"--{name} " if found[2] == "" else f"--{name}"

    message = re.sub(r"Pass the same score again.*", "It can only be used from Python.", message)
    return ARGUMENT.sub(option, message)


@contextmanager
def naming_lines(rows: Rows, *, calibrated: bool = False) -> Iterator[None]:
    """Name the line of the file in an error about a row of these.

    Once ``calibrated``, how outputs are read is no longer an option of the running command.
    """
    try:
        yield
    except InputError as error:
        if isinstance(error, CommandError) or error.row is None:
            raise
        message = with_options(str(error))
        if calibrated:
            message = re.sub(r"pass (--logits|--normalize)", r"calibrate again with \1", message)
        array = re.search(r"Row \d+ of (predictions|targets|weights|scale)", message)
        place = rows.place(error.row) + (f" ({array[1]})" if array else "")
        raise CommandError(
            re.sub(r"Row \d+( of \w+)?", lambda _: place, message, count=1)
        ) from None
