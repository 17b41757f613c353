"""The files that a command writes, and the checks on them that come before any work."""

import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from plausibly._inputs.errors import InputError
from plausibly._saved.files import atomic_write, require_writable
from plausibly.cli.terminal import say


def check_output(output: Path | None, inputs: Iterable[Path | None], option: str = "-o") -> None:
    """Refuse an output that is an input under any name, or that has no place. None is stdout."""
    if output is not None:
        if str(output) == "-":
            raise InputError(f"{option} needs the name of a file here.")
        if output.is_dir():
            raise InputError(f"{output} is a folder. Give {option} the name of a file.")
        if not output.parent.is_dir():
            raise InputError(f"There is no folder {output.parent} to write {output.name} in.")
        require_writable(output)
    elif sys.stdout is None:
        raise InputError("Standard output is closed. Send it to a file or a pipe.")
    written = _identity(output or sys.stdout)
    for path in filter(None, inputs):
        if output and path.is_dir() and path.resolve() in output.resolve().parents:
            raise InputError(f"{output} would be part of {path}. Give {option} another folder.")
        if written and written == _identity(sys.stdin if str(path) == "-" else path):
            raise InputError(
                f"{output or 'Standard output'} is also an input, and would be overwritten. "
                f"Give {option} another name."
            )


def _identity(file: Path | IO[str] | None) -> tuple[int, int] | Path | None:
    if file is None:
        return None
    with suppress(OSError):
        status = os.stat(file if isinstance(file, Path) else file.fileno())  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            return None
        if status.st_ino:
            return status.st_dev, status.st_ino
        if isinstance(file, Path):  # Some drives on Windows give every file the inode 0.
            return file.resolve()
    return None


def write_page(page: str, path: Path) -> None:
    """Write a report, whole or not at all."""
    with atomic_write(path) as file:
        file.write(page.encode())
    say(f"Wrote {path}.")
