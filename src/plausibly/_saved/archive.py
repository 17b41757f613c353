"""The saved file: a zip of a JSON header and raw little-endian arrays. It holds no code."""

import json
import os
import zipfile
import zlib
from datetime import date, datetime
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly._saved.files import atomic_write

FORMAT = "plausibly calibration"
VERSION = 1
MOST_UNPACKED_BYTES = 2**30
MOST_HEADER_BYTES = 2**26

_HEADER = "header.json"
_ARRAYS = {"knots": "<f8", "starts": "<i8", "mass": "<f8"}
_TAGS: dict[str, tuple[type, Any, Any]] = {
    "$tuple": (tuple, list, tuple),
    "$bytes": (bytes, bytes.hex, bytes.fromhex),
    "$datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "$date": (date, date.isoformat, date.fromisoformat),
}


def to_plain(value: Any) -> Any:
    """Return the value for JSON, tagging the types that JSON would lose."""
    value = value.item() if isinstance(value, np.generic) else value
    for tag, (kind, encode, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: to_plain(encode(value))}
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [to_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"{value!r} cannot be saved. Name classes and groups with text, numbers, dates or tuples."
    )


def from_plain(mapping: dict[str, Any]) -> Any:
    """Undo `to_plain`, as the ``object_hook`` of a JSON reader."""
    if len(mapping) == 1 and (tag := next(iter(mapping))) in _TAGS:
        return _TAGS[tag][2](mapping[tag])
    return mapping


def _check_size(header: int, total: int) -> None:
    for size, most in [(header, MOST_HEADER_BYTES), (total, MOST_UNPACKED_BYTES)]:
        if size > most:
            raise InputError(
                f"The calibration unpacks to {size:,} bytes, over the limit of {most:,}. "
                "Calibrate on fewer rows, classes or groups."
            )


def write(
    path: str | os.PathLike[str], settings: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    """Write the file atomically. The same calibration always gives the same bytes."""
    contents = {"format": FORMAT, "version": VERSION, "arrays": list(arrays), **settings}
    header = json.dumps(to_plain(contents), indent=1)
    _check_size(len(header), len(header) + sum(8 * array.size for array in arrays.values()))
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(name), array.astype(_ARRAYS[name]).tobytes())


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    # Reading no more than the declared size bounds what a false declaration can unpack.
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def read(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the settings and arrays of a file, refusing a foreign, damaged or newer one."""
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with zipfile.ZipFile(file) as archive:
                sizes = {member.filename: member.file_size for member in archive.infolist()}
                _check_size(sizes[_HEADER], sum(sizes.values()))
                settings = json.loads(_member(archive, _HEADER), object_hook=from_plain)
                if settings.pop("format") != FORMAT:
                    raise KeyError(FORMAT)
                if (version := settings.pop("version")) > VERSION:
                    raise InputError(
                        f"It has format version {version}, and this release reads up to {VERSION}. "
                        "Upgrade plausibly."
                    )
                return settings, {
                    name: np.frombuffer(_member(archive, name), _ARRAYS[name]).copy()
                    for name in settings.pop("arrays")
                }
        except InputError:
            raise
        except _UNREADABLE as error:
            raise InputError(
                "It is not a saved calibration, or it was cut short or damaged. "
                "Copy it again, or calibrate anew."
            ) from error


_UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    AttributeError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)
