"""Plans and summaries as JSON that a person can read, and that a stranger may have written."""

import json
import os
import reprlib
from collections import Counter
from pathlib import Path
from typing import Any, TypeAlias

from plausibly._inputs.errors import InputError, attempting
from plausibly._inputs.names import preview
from plausibly._saved.files import atomic_write
from plausibly._saved.plain import from_plain, to_plain

FilePath: TypeAlias = str | os.PathLike[str]

PLAN, SUMMARY = "plausibly plan", "plausibly summary"
VERSION = 1
MOST_BYTES = 2**22


def to_json(format_name: str, fields: dict[str, Any]) -> str:
    """Return the document, with one field to a line."""
    return _lines(to_plain({"format": format_name, "version": VERSION, **fields}), "") + "\n"


def _lines(value: Any, indent: str) -> str:
    if not isinstance(value, dict) or len(indent) > 2:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    fields = ",\n".join(f'{inner}"{name}": {_lines(item, inner)}' for name, item in value.items())
    return f"{{\n{fields}\n{indent}}}"


def write(path: FilePath, text: str) -> None:
    """Write a document atomically, unless it is too large to be read again."""
    with attempting(f"save {os.fspath(path)}"), atomic_write(path) as file:
        file.write(_within_limit(text.encode()))


def read(path: FilePath) -> bytes:
    """Return a file's bytes, reading no further than the limit."""
    with Path(path).open("rb") as file:
        return _within_limit(file.read(MOST_BYTES + 1))


def _within_limit(content: bytes) -> bytes:
    if len(content) > MOST_BYTES:
        raise InputError(f"It is over {MOST_BYTES:,} bytes, the limit for a summary or a plan.")
    return content


def parse(content: bytes | str, *format_names: str) -> dict[str, Any]:
    """Return the fields of a document in one of these formats, without format and version."""
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Copy it again.") from None
    if not isinstance(fields, dict) or fields.pop("format", None) not in format_names:
        raise InputError(f"It is not a {' or a '.join(format_names)}.")
    version = fields.pop("version", None)
    if type(version) is not int or version < 1:
        raise InputError(f"Its version, {reprlib.repr(version)}, is not written like 1 or 2.")
    if version > VERSION:
        raise InputError(
            f"It has format version {version}, and this release reads up to {VERSION}. "
            "Upgrade plausibly."
        )
    return fields


def _without_repeats(pairs: list[tuple[str, Any]]) -> Any:
    # Otherwise a person could approve the first value while the program uses the last.
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(f"{Counter(name for name, _ in pairs).most_common(1)[0][0]!r} repeats")
    return from_plain(fields)


def take(fields: Any, what: str, *names: str) -> list[Any]:
    """Return these fields, which must be the only ones."""
    if not isinstance(fields, dict):
        raise InputError(f"{what} must be an object with the fields {preview(names)}.")
    if missing := [name for name in names if name not in fields]:
        raise InputError(f"{what} lacks the field {preview(missing)}.")
    if unknown := [name for name in fields if name not in names]:
        raise InputError(f"{what} has the unknown field {preview(unknown)}.")
    return [fields[name] for name in names]
