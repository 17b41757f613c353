"""Names that people would call the same: ``Dog``, ``dog `` and ``DOG``, or ``3`` and ``3.0``."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(2**17)
def tidy(name: str) -> str:
    """Return a name without surrounding spaces, separate accents or a whole number's ``.0``."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFC", name).strip())


@lru_cache(2**17)
def key(name: str) -> str:
    """Return what all spellings of a name share.

    >>> key(" Sea_Lion"), key("3.0"), key("03")
    ('sea lion', '3', '3')
    """
    name = tidy(unicodedata.normalize("NFKC", name))
    if name.isdecimal():
        return name.lstrip("0") or "0"
    return " ".join(name.casefold().replace("_", " ").split())


class Names:
    """Known names, to be looked up in any spelling. An exact spelling wins over a loose one."""

    def __init__(self, names: Iterable[object]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._loose: dict[str, list[int]] = {}
        for position, name in enumerate(map(str, names)):
            self._exact.setdefault(tidy(name), []).append(position)
            self._loose.setdefault(key(name), []).append(position)

    def find(self, name: str) -> list[int]:
        """Return the position of every known name that fits."""
        return self._exact.get(tidy(name)) or self._loose.get(key(name), [])
