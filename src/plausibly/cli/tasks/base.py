"""What the commands ask of a kind of outcome."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import plausibly
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth, positions
from plausibly.cli.options import USUAL_SCORING, Ranking, Release, Scoring
from plausibly.cli.tables.table import Table
from plausibly.split.calibration import Calibration

Roles = Mapping[str, Sequence[str]]
"""The names of the columns that play each role."""


@dataclass(frozen=True)
class Task(ABC):
    """A kind of outcome, with a command's options. Without ``truth``, a table needs none."""

    kind: ClassVar[str]
    truth_name: ClassVar[str]
    """The option for the truth, which is also its column's usual name."""

    truth: Truth | None
    columns: Columns
    scoring: Scoring = USUAL_SCORING
    seed: int | None = None

    def truth_in(self, table: Table, usual: Sequence[str] = ()) -> list[int]:
        """Return the columns of the truth that the options name, or else the usual ones."""
        if self.truth is None:
            return []
        given = self.truth.target or self.truth.label
        names = (usual or self.truth_name) if given is None else given
        return positions(table, names, f"--{self.truth_name}")

    def roles_in(self, table: Table) -> dict[str, Any]:
        """Return the columns of the truth, the scales, the groups and the weights."""
        return {"truth": self.truth_in(table)} | {
            role: positions(table, getattr(self.columns, role), f"--{role}")
            for role in ("scale", "group", "weight")
        }

    @abstractmethod
    def calibrate(self, table: Table, ranking: Ranking) -> tuple[Calibration, Labelled]:
        """Calibrate on a table. Also return what was read."""

    @abstractmethod
    def summarize(
        self, table: Table, site: str, release: Release, plan: plausibly.federated.Plan | None
    ) -> plausibly.federated.Summary:
        """Summarize a table. A plan supplies what the options leave out."""

    @abstractmethod
    def known_layout(self, table: Table, calibration: Any, saved: Roles, **roles: Any) -> Layout:
        """Add to the ``roles`` the truth and the outputs, which had the ``saved`` names."""
