"""Columns that are named after classes in one pattern, such as ``proba_cat`` and ``proba_dog``."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from plausibly._arrays.lazy import lazy
from plausibly.cli.columns.vocabulary import WORD, says_only_output
from plausibly.cli.tables.spelling import key, tidy

AFFIX_WORDS = 8


@dataclass(frozen=True)
class Family:
    """A pattern, and the class name in each column that it was found in."""

    prefix: str
    suffix: str
    members: dict[int, str]

    @property
    def pattern(self) -> str:
        return f"{self.prefix}*{self.suffix}"

    @property
    def is_bare(self) -> bool:
        return not (self.prefix or self.suffix)

    @lazy
    def numbered(self) -> bool:
        return all(key(name).isdigit() for name in self.members.values())

    @lazy
    def size(self) -> int:
        return len(set(map(key, self.members.values())))

    def class_of(self, column_name: str) -> str | None:
        return between(tidy(column_name), self.prefix, self.suffix)


def between(name: str, prefix: str, suffix: str) -> str | None:
    """Return what stands between a prefix and a suffix, or None if the name lacks them.

    >>> between("P(cat)", "p(", ")")
    'cat'
    """
    start, end = len(prefix), len(name) - len(suffix)
    fits = name[:start].lower() == prefix.lower() and name[end:].lower() == suffix.lower()
    return tidy(name[start:end]) if fits and start < end else None


def families(header: Sequence[str], columns: Iterable[int], classes: Iterable[str]) -> list[Family]:
    """Return every pattern in which some of the columns name a class, the fullest first.

    >>> found = families(["p_cat", "p_dog", "cat age"], range(3), ["cat", "dog"])
    >>> [family.pattern for family in found]
    ['p_*', '* age']
    """
    wanted = set(map(key, classes))
    members: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for column in columns:
        for prefix, name, suffix in _splits(tidy(header[column])):
            if key(name) in wanted:
                members[prefix.lower(), suffix.lower()][column] = tidy(name)
    found = [Family(*affixes, named) for affixes, named in members.items()]
    return sorted(found, key=lambda family: (-family.size, len(family.pattern)))


def without_output_words(name: str) -> str:
    """Return the class in a name such as ``proba_cat``, or else the whole name.

    >>> without_output_words("P(sea lion)"), without_output_words("new_cat")
    ('sea lion', 'new_cat')
    """
    inner = [
        middle
        for prefix, middle, suffix in _splits(name)
        if any(says_only_output(f"{prefix} {suffix}", logits=logits) for logits in (False, True))
    ]
    return min(inner, key=len, default=name)


def _splits(name: str) -> Iterator[tuple[str, str, str]]:
    words = [word.span() for word in WORD.finditer(name)]
    starts = [start for start, _ in words[:AFFIX_WORDS]]
    ends = [end for _, end in words[-AFFIX_WORDS:]]
    for start, end in combinations(sorted({0, *starts, *ends, len(name)}), 2):
        if (start in starts or start == 0) and (end in ends or end == len(name)):
            yield name[:start], name[start:end], name[end:]
