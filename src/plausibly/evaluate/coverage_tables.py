"""The results of evaluating regions: one summary, with a table for each way to divide the rows."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from plausibly.evaluate.writing import number, strict


@dataclass(frozen=True, eq=False)
class Breakdown:
    """Coverage and size for each class, group or size that occurs among the test rows.

    Attributes
    ----------
    names
        What each line of the table stands for.
    rows, coverage, mean_size
        The number of test rows, the share of them covered, and their regions' mean size.
    low, high
        The band in which coverage would fall if these rows had the promised coverage. The bands
        hold for all lines at once, so a table of many classes raises no more false alarms.
    """

    names: tuple[Any, ...]
    rows: np.ndarray
    coverage: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mean_size: np.ndarray

    @property
    def undercovered(self) -> list[Any]:
        """The names whose coverage is below its band, the lowest first."""
        return [self.names[line] for line in self.order if self.coverage[line] < self.low[line]]

    @property
    def order(self) -> np.ndarray:
        """The lines in order of concern: those below their band first, then by coverage."""
        return np.lexsort((self.coverage, self.coverage >= self.low))

    def to_records(self) -> list[dict[str, Any]]:
        """Return a dictionary for each line, ready for strict JSON or for a data frame."""
        columns = {field.name: getattr(self, field.name).tolist() for field in fields(self)[1:]}
        columns |= {"undercovered": (self.coverage < self.low).tolist()}
        return [
            {"name": strict(name)} | {key: strict(column[line]) for key, column in columns.items()}
            for line, name in enumerate(self.names)
        ]

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        shown = np.arange(len(self)) if len(self) <= 20 else self.order[:20]
        width = max(len(str(self.names[line])) for line in shown)
        lines = [f"{'':{width}}      rows  coverage  band            mean size"]
        lines += [
            f"{self.names[line]!s:{width}}  {self.rows[line]:8}  {self.coverage[line]:8.3f}  "
            f"{self.low[line]:.3f} to {self.high[line]:.3f}  {number(self.mean_size[line]):>9}"
            + ("  under-covered" if self.coverage[line] < self.low[line] else "")
            for line in shown
        ]
        if len(shown) < len(self):
            lines.append(f"and {len(self) - len(shown)} more of less concern")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class Coverage:
    """How often regions held the truth, how large they were, and whether chance explains it.

    The guarantee is an average over all rows, and over the rows of each class or group only where
    calibration was by class or by group. It never speaks of the rows of one size.

    Attributes
    ----------
    coverage
        The share of the ``rows`` whose region holds the truth.
    band
        Where a valid method's coverage falls with probability ``confidence``.
    calibration_size
        The calibration rows whose noise the band includes, or None if they are not known.
    clusters
        How many clusters the rows came in, which the bands allow for, or None.
    mean_size, median_size
        Classes in a set, or the width of a real region (its volume, for several targets).
    unbounded
        The share of regions of infinite size.
    interval_score
        The mean `interval_score` of the regions' hulls; None for classification.
    by_class, by_group, by_size
        Tables by true class, by group and by the size of the region; None where there is none.
    """

    alpha: float
    rows: int
    coverage: float
    band: tuple[float, float]
    confidence: float
    calibration_size: int | None
    mean_size: float
    median_size: float
    unbounded: float
    interval_score: float | None
    by_class: Breakdown | None
    by_group: Breakdown | None
    by_size: Breakdown
    clusters: int | None = None

    @property
    def held(self) -> bool:
        """Whether the guarantee is borne out, which is when coverage is not below the band."""
        return self.coverage >= self.band[0]

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON data, in which an infinite size or score is None."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"held": self.held} | {
            key: value.to_records() if isinstance(value, Breakdown) else strict(value)
            for key, value in values.items()
        }

    def __repr__(self) -> str:
        low, high = self.band
        verdict = "held" if self.held else "NOT held"
        rows = f"{self.rows} rows" + (f" in {self.clusters} clusters" if self.clusters else "")
        lines = [
            f"Coverage {self.coverage:.3f} on {rows} at alpha={self.alpha:g}: {verdict} "
            f"(chance allows {low:.3f} to {high:.3f})",
            f"mean size {number(self.mean_size, 4)}, median {number(self.median_size, 4)}"
            + (
                ""
                if self.interval_score is None
                else f", interval score {number(self.interval_score, 4)}"
            ),
        ]
        for kind, table in [("classes", self.by_class), ("groups", self.by_group)]:
            if table is not None:
                lines.append(f"under-covered {kind}: {len(table.undercovered)} of {len(table)}")
        return "\n".join(lines)
