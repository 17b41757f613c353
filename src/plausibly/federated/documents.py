"""Plans and summaries as JSON that a person can read, and that a stranger may have written."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from msgspec import Meta

from plausibly._inputs.errors import InputError, attempting
from plausibly._inputs.types import FilePath
from plausibly._saved.files import atomic_write
from plausibly._saved.plain import from_plain, to_plain
from plausibly._saved.schema import Schema

MOST_BYTES = 2**22


class SavedClassPlan(Schema, tag_field="kind", tag="classification"):
    classes: list[Any]
    score: dict[str, Any]
    logits: bool
    normalize: bool
    binary: bool
    edges: list[float]


class SavedRealPlan(Schema, tag_field="kind", tag="regression"):
    score: str
    scaled: bool
    targets: int | list[Any]
    edges: list[float]


class SavedSite(Schema):
    site: str
    rows: int
    epsilon: float | None


class PlanFile(Schema):
    format: ClassVar[str] = "plausibly plan"
    plan: SavedClassPlan | SavedRealPlan


class SummaryFile(PlanFile, kw_only=True):
    format = "plausibly summary"
    site: str
    rows: int
    private: bool
    epsilon: float | None
    counts: list[int]


class SavedFederation(Schema):
    """What a merged calibration keeps, so that it can be merged again."""

    sites: Annotated[list[SavedSite], Meta(min_length=1)]
    plan: SavedClassPlan | SavedRealPlan
    counts: list[int]


File = TypeVar("File", bound=PlanFile)


def to_json(schema: type[PlanFile], **fields: object) -> str:
    """Return the document, with one field to a line."""
    header = {"format": schema.format, "version": schema.version()}
    return _lines(to_plain(header | fields), "") + "\n"


def _lines(value: object, indent: str) -> str:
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


def parse(content: bytes | str, *schemas: type[File]) -> File:
    """Return a document that is in one of these formats."""
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Copy it again.") from None
    stated = fields.pop("format", None) if isinstance(fields, dict) else None
    for schema in schemas:
        if stated == schema.format:
            return schema.read(fields)
    raise InputError(f"It is not a {' or a '.join(schema.format for schema in schemas)}.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Any:
    # Otherwise a person could approve the first value while the program uses the last.
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError(f"{Counter(name for name, _ in pairs).most_common(1)[0][0]!r} repeats")
    return from_plain(fields)
