"""The one archive: a zip of a JSON header and named, raw arrays. It holds no code."""

import json
import os
import zipfile
import zlib
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from plausibly._inputs.errors import InputError, attempting
from plausibly._inputs.types import FilePath
from plausibly._saved.files import atomic_write
from plausibly._saved.plain import from_plain, to_plain
from plausibly._saved.schema import MISFIT

KINDS = {
    "online regression": "plausibly.online.saving:SavedRegression",
    "online classification": "plausibly.online.saving:SavedClassification",
    "drift monitor": "plausibly.online.saving:SavedDriftMonitor",
    "miss monitor": "plausibly.online.saving:SavedMissMonitor",
    "classification": "plausibly.split.saving:SavedClassCalibration",
    "regression": "plausibly.split.saving:SavedRealCalibration",
    "threshold": "plausibly.risk.saving:SavedThreshold",
    "review": "plausibly.risk.saving:SavedReview",
    "risk": "plausibly.risk.saving:SavedRisk",
    "screen": "plausibly.risk.saving:SavedScreen",
    "probabilities": "plausibly.probabilities.saving:SavedProbabilities",
    "classification with probabilities": "plausibly.probabilities.saving:SavedWithProbabilities",
}
"""The `Schema` of each kind of file, which is imported when such a file is met."""

FORMAT = "plausibly calibration"
MOST_UNPACKED_BYTES = 2**30
MOST_HEADER_BYTES = 2**26

_HEADER = "header.json"
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class Savable:
    """The base of what has a line in `KINDS`."""

    kind: ClassVar[str]

    def save(self, path: FilePath) -> None:
        """Write it to a file for `plausibly.load`, atomically and without pickle.

        The file holds scores of the rows that it has seen, so guard it like the data.
        """
        save(path, self.kind, self)


def save(path: FilePath, kind: str, value: object) -> None:
    """Write the file atomically. The same value always gives the same bytes."""
    arrays: dict[str, np.ndarray] = {}
    header = json.dumps(to_plain({"format": FORMAT} | described(kind, value), arrays), indent=1)
    _check_size(len(header), len(header) + sum(array.nbytes for array in arrays.values()))
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(name), array.tobytes())


def load(path: FilePath, *, score: object = None, transform: object = None) -> Any:
    """Open what ``save`` wrote, in this or any earlier release. No code is run.

    A calibration with a score of your own needs that ``score`` again, or its class if it is a
    dataclass. One that scores a few made-up rows otherwise than the saved one did is refused. The
    same goes for a regression's ``transform`` of your own.
    """
    with attempting(f"load {os.fspath(path)}"):
        fields = _read(path)
        try:
            if fields["kind"] not in KINDS:
                raise InputError(f"It holds a {fields['kind']!r}. Upgrade plausibly to open it.")
            own = {} if transform is None else {"transform": transform}
            return restored(fields, score, **own)
        except InputError:
            raise
        except _MALFORMED as error:
            raise InputError(MISFIT) from error


def described(kind: str, value: object) -> dict[str, Any]:
    """Return a value's kind, version and fields, for a file of its own or a part of another."""
    schema = resolve_name(KINDS[kind])
    return {"kind": kind, "version": schema.version()} | schema.of(value).fields()


def restored(fields: dict[str, Any], score: object, **own: object) -> Any:
    """Return the value that was `described`, by this or any earlier release."""
    return resolve_name(KINDS[fields.pop("kind")]).read(fields).restore(score, **own)


def _read(path: FilePath) -> dict[str, Any]:
    """Return the header with its arrays in place, refusing a foreign or damaged file."""

    def member(name: str) -> bytes:
        # Reading each once, and no more than its declared size, bounds what a file can unpack.
        with archive.open(name) as stream:
            return stream.read(sizes.pop(name))

    def array(name: str, dtype: str, shape: Any = -1) -> np.ndarray:
        return np.frombuffer(member(name), dtype).reshape(shape).copy()

    def untagged(mapping: dict[str, Any]) -> Any:
        if "$array" in mapping:
            return array(mapping["$array"], mapping["dtype"], mapping["shape"])
        return from_plain(mapping)

    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with zipfile.ZipFile(file) as archive:
                sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
                _check_size(sizes[_HEADER], sum(sizes.values()))
                fields = json.loads(member(_HEADER), object_hook=untagged)
                if fields.pop("format") != FORMAT:
                    raise KeyError(FORMAT)
                listed = fields.pop("arrays", [])  # The first files list their vectors by name.
                return fields | {n: array(n, "<i8" if n == "starts" else "<f8") for n in listed}
        except InputError:
            raise
        except (*_UNREADABLE, *_MALFORMED) as error:
            raise InputError(
                "It is not a saved calibration, or it was cut short or damaged. "
                "Copy it again, or calibrate anew."
            ) from error


def _check_size(header: int, total: int) -> None:
    for size, most in [(header, MOST_HEADER_BYTES), (total, MOST_UNPACKED_BYTES)]:
        if size > most:
            raise InputError(
                f"The calibration unpacks to {size:,} bytes, over the limit of {most:,}. "
                "Calibrate on fewer rows, classes or groups."
            )
