"""Messages for the person at the terminal, in the words of the command line."""

import errno
import re
import sys


def say(message: str) -> None:
    """Write a line to standard error, which leaves standard output to the data."""
    print(printable(message), file=sys.stderr)


def show(text: str) -> None:
    """Write a result to standard output, in UTF-8 like every table."""
    write_out(printable(text).encode(errors="backslashreplace") + b"\n")


def write_out(data: bytes) -> int:
    """Write bytes to standard output at once."""
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        if error.errno == errno.EINVAL:  # This is how Windows reports a closed pipe.
            raise BrokenPipeError from error
        raise
    return len(data)


def printable(text: str) -> str:
    """Spell out control characters, so that a name from a file cannot steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    """Return a number with its noun.

    >>> count(1, "row"), count(1200, "class")
    ('1 row', '1,200 classes')
    """
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")
