"""Checks on an output path that come before any work."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from plausibly.cli.terminal import CommandError


def check_output(output: Path | None, inputs: Iterable[Path | None], option: str = "-o") -> None:
    """Refuse an output that is an input under any name, or that has no place. None is stdout."""
    if output is not None:
        if str(output) == "-":
            raise CommandError(f"{option} needs the name of a file here.")
        if output.is_dir():
            raise CommandError(f"{output} is a folder. Give {option} the name of a file.")
        if not output.parent.is_dir():
            raise CommandError(f"There is no folder {output.parent} to write {output.name} in.")
    elif sys.stdout is None:
        raise CommandError("Standard output is closed. Send it to a file or a pipe.")
    written = _identity(output or sys.stdout)
    for path in filter(None, inputs):
        if written and written == _identity(sys.stdin if str(path) == "-" else path):
            raise CommandError(
                f"{output or 'Standard output'} is also an input, and would be overwritten. "
                f"Give {option} another name."
            )


def _identity(file: Path | IO[str] | None) -> tuple[int, int] | None:
    if file is None:
        return None
    with suppress(OSError):
        status = os.stat(file if isinstance(file, Path) else file.fileno())  # noqa: PTH116
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None
