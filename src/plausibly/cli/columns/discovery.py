"""Finding the class columns of a labelled table, from the labels and from what sums to 1."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from plausibly._inputs.names import preview
from plausibly.cli.columns.classes import HOW_TO_NAME, two_readings
from plausibly.cli.columns.families import Family, families
from plausibly.cli.tables.spelling import key
from plausibly.cli.tables.table import Rows
from plausibly.cli.terminal import CommandError

SLACK = 0.05
"""How far from 1 a typical row of rounded probabilities may sum."""

CLEARLY = 1.5
"""The factor by which a column must change the rows' distance from 1 to count as evidence."""


class Discovery:
    """The search through one table. ``summing`` says that the outputs are probabilities.

    A ``public`` search does not drop a column that one label could have made a class, since the
    classes would then tell that no row has that label.
    """

    def __init__(self, rows: Rows, free: Collection[int], *, summing: bool, public: bool) -> None:
        self.table, self.summing, self.public = rows.table, summing, public
        self.values = np.full((len(self.table.header), rows.frame.height), np.nan)
        for column in free:
            self.values[column] = rows.parsed(column).to_numpy()
        self.numeric = np.flatnonzero(np.isnan(self.values).mean(axis=1) <= 0.5).tolist()
        self.has_fractions = (self.values > np.floor(self.values)).any(axis=1)
        # A cell that is no number gets its own error later, and must not hide the others' sums.
        np.nan_to_num(self.values, copy=False, posinf=9, neginf=-9)

    def class_columns(self, labels: Sequence[str]) -> dict[int, str]:
        """Return the class of each class column: none, or one, if the outputs are one column."""
        found = families(self.table.header, self.numeric, labels)
        strong = [family for family in found if 2 * family.size >= found[0].size]
        fitting = [
            family
            for family in strong
            if self._sums_to_one([*family.members, *self._candidates(family)]) == self.summing
        ]
        rivals = fitting or strong
        best = [family for family in rivals if family.size == rivals[0].size]
        if len(best) > 1 and best[0].size > 1:
            raise two_readings(self.table, best)
        return self._completed(best[0]).members if len(best) == 1 else {}

    def single_outputs(self) -> list[int]:
        """Return the columns that could be a binary model's only output."""
        fractions = [column for column in self.numeric if self.has_fractions[column]]
        in_range = [at for at in fractions if np.median(np.abs(self.values[at] - 0.5)) <= 0.5]
        # Logits without their option are taken too, so that the error can name it.
        return (in_range if self.summing else []) or fractions

    def may_be_confidence(self, column: int) -> bool:
        """Whether a lone output could be the probability of whichever class was predicted."""
        values = self.values[column]
        return self.summing and bool(((values >= 0.5) & (values <= 1)).all())

    def _completed(self, family: Family) -> Family:
        """Add the columns of classes that no label names."""
        candidates = self._candidates(family)
        if self.summing:
            if not self._sums_to_one([*family.members, *candidates]):
                return family
            effects = self._effects(family, candidates)
            candidates = [at for at in candidates if self.public or effects[at] >= 0]
            unclear = [
                at for at, effect in self._effects(family, candidates).items() if effect <= 0
            ]
        else:
            unclear = candidates
        if unclear := [at for at in unclear if not self._named_alike(family, at)]:
            names = preview([self.table.header[at] for at in unclear])
            raise CommandError(
                f"No label of {self.table.name} names {names}, which may or may not be a class. "
                + HOW_TO_NAME
            )
        added = {at: family.class_of(self.table.header[at]) or "" for at in candidates}
        return replace(family, members=dict(sorted((family.members | added).items())))

    def _candidates(self, family: Family) -> list[int]:
        others = [
            column
            for column in self.numeric
            if column not in family.members and family.class_of(self.table.header[column])
        ]
        if not self.summing:
            if self.public and not self.has_fractions[list(family.members)].all():
                return others
            return [at for at in others if self.has_fractions[at] or self._named_alike(family, at)]
        room = np.maximum(0, self._gap(family.members)) + SLACK
        return [at for at in others if not ((self.values[at] < 0) | (self.values[at] > room)).any()]

    def _effects(self, family: Family, candidates: list[int]) -> dict[int, int]:
        """Return 1 for each column that brings the sums closer to 1, -1 for further, or else 0."""
        gap = self._gap([*family.members, *candidates])
        inside = np.abs(gap).mean()
        outside = {at: np.abs(gap + self.values[at]).mean() for at in candidates}
        return {
            at: int(distance > CLEARLY * inside) - int(inside > CLEARLY * distance)
            for at, distance in outside.items()
        }

    def _gap(self, columns: Collection[int]) -> np.ndarray:
        return 1 - self.values[list(columns)].sum(axis=0)

    def _sums_to_one(self, columns: Collection[int]) -> bool:
        return bool(np.median(np.abs(self._gap(columns))) <= SLACK)

    def _named_alike(self, family: Family, column: int) -> bool:
        """Whether a column shares the family's prefix, or is a number like all of its names."""
        return family.pattern != "*" or (
            family.numbered and key(self.table.header[column]).isdigit()
        )
