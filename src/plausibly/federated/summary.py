"""What a site releases."""

import os
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from numbers import Integral
from typing import Any, Self

from plausibly._inputs.errors import InputError, Option, attempting
from plausibly._inputs.types import FilePath
from plausibly.federated import documents
from plausibly.federated.documents import SummaryFile
from plausibly.federated.plan import Plan
from plausibly.federated.privacy_noise import check_epsilon, variance

MOST_ROWS = 10**12
LONGEST_NAME = 200


@dataclass(frozen=True)
class Site:
    """The public facts of one release. ``epsilon`` is None where the counts are exact."""

    site: str
    rows: int
    epsilon: float | None

    def __post_init__(self) -> None:
        check_site_name(self.site)
        if not (_is_whole(self.rows) and 1 <= self.rows <= MOST_ROWS):
            raise InputError(
                f"rows={reprlib.repr(self.rows)} must be a whole number from 1 to {MOST_ROWS:,}."
            )
        object.__setattr__(self, "rows", int(self.rows))
        if self.epsilon is not None:
            object.__setattr__(self, "epsilon", check_epsilon(self.epsilon))


def check_site_name(name: object) -> None:
    """Refuse a name that could not be shown as it is."""
    if not (
        isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= LONGEST_NAME
    ):
        raise InputError(
            Option("site", name), f" must be a name: one line of 1 to {LONGEST_NAME} characters."
        )


def _is_whole(value: object) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def as_counts(counts: Any, plan: Plan, sites: Sequence[Site]) -> tuple[int, ...]:
    """Return the counts, refusing any that these sites' rows and noise cannot have produced."""
    values = counts.tolist() if hasattr(counts, "tolist") else counts
    if not (isinstance(values, list | tuple) and all(map(_is_whole, values))):
        raise InputError("The counts must be a list of whole numbers.")
    if len(values) != plan.bins:
        raise InputError(f"There are {len(values):,} counts for {plan.bins:,} bins.")
    rows = sum(site.rows for site in sites)
    spread = sqrt(sum(variance(site.epsilon) for site in sites))
    # Honest noise passes these bounds less than once in 10^15 releases.
    floor = 40 if spread else 0
    one, together = floor + 40 * spread, floor + (40 + 10 * sqrt(plan.bins)) * spread
    if min(values) < -one or abs(sum(values) - rows) > together:
        raise InputError(
            f"The counts are too far from a histogram of {rows:,} rows for noise to explain. "
            "They were changed or damaged, so ask for the original."
        )
    return tuple(map(int, values))


@dataclass(frozen=True, repr=False)
class Summary(Site):
    """All that leaves a site. Only `counts` and `rows` depend on its data.

    Attributes
    ----------
    site
        The site's name.
    rows
        The number of calibration rows, which is public.
    epsilon
        The privacy budget that this release spent, or None if it is exact and not private.
    plan
        The score and the bins.
    counts
        The rows in each bin, plus noise. They may be negative.
    """

    plan: Plan
    counts: tuple[int, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "counts", as_counts(self.counts, self.plan, [self]))

    @property
    def private(self) -> bool:
        """Whether the counts carry noise."""
        return self.epsilon is not None

    def to_json(self) -> str:
        """Return the text that `save` writes."""
        return documents.to_json(
            SummaryFile,
            site=self.site,
            rows=self.rows,
            private=self.private,
            epsilon=self.epsilon,
            plan=self.plan.describe(),
            counts=list(self.counts),
        )

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Undo `to_json`."""
        saved = documents.parse(text, SummaryFile)
        if saved.private is not (saved.epsilon is not None):
            raise InputError('"private" must be true with an epsilon, and false with null.')
        plan = Plan.restore(saved.plan)
        return cls(saved.site, saved.rows, saved.epsilon, plan, tuple(saved.counts))

    def save(self, path: FilePath) -> None:
        """Write the summary as JSON, atomically. Saving it again spends no more privacy."""
        documents.write(path, self.to_json())

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read a summary written by `save`, in this or any earlier release."""
        with attempting(f"load {os.fspath(path)}"):
            return cls.from_json(documents.read(path))

    def __repr__(self) -> str:
        privacy = "exact, NOT private" if self.epsilon is None else f"epsilon: {self.epsilon:g}"
        return f"Summary(site: {self.site!r}; rows: {self.rows:,}; {privacy}; {self.plan})"
