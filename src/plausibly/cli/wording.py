"""The library's errors and warnings, with lines for rows and options for arguments."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from plausibly._inputs.errors import InputError, Option, Part, PlausiblyWarning, Row, rewording

RENAMED = {"groups": "group", "weights": "weight", "rng": "seed"}
CLASS_OUTPUTS = (None, "probs", "outputs")


def with_options(message: BaseException | str) -> str:
    """Return an error or a warning as it reads on the command line.

    >>> with_options(InputError(Option("alpha", 90), " for site=a. Pass ", Option("groups"), "."))
    '--alpha 90 for site=a. Pass --group.'
    """
    if isinstance(message, InputError | PlausiblyWarning):
        message = message.reworded(_as_typed)
    return str(message)


def _as_typed(part: Row | Option) -> Part:
    if isinstance(part, Row):
        return part
    name = "--" + RENAMED.get(part.argument, part.argument).replace("_", "-")
    if part.value is ... or part.value is True:
        return name
    values = part.value if isinstance(part.value, list | tuple) else [part.value]
    return " ".join([name, *(str(value) or "''" for value in values)])


def naming_lines(
    place: Callable[[int], str], *, calibrated: bool = False
) -> AbstractContextManager[None]:
    """Name the ``place`` in the file of each row that an error speaks of.

    Once ``calibrated``, how outputs are read is no longer an option of the running command.
    """

    def reword(part: Row | Option) -> Part:
        if isinstance(part, Row):
            named = "" if part.argument in CLASS_OUTPUTS else f" ({part.argument})"
            return place(part.number) + named
        if calibrated and part.argument in ("logits", "normalize", "score"):
            return f"{_as_typed(part)} to calibrate"
        return part

    return rewording(reword)
