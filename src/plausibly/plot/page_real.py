"""What the report says of a regression."""

from dataclasses import dataclass
from math import ceil, log10
from typing import Any, ClassVar

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import to_numpy
from plausibly.evaluate import Coverage
from plausibly.evaluate.intervals import width_ranges
from plausibly.evaluate.summary import number
from plausibly.plot.markup import Markup, join, name_tag, percent, table, tag
from plausibly.plot.page_classes import LISTED_ROWS
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.region import Region


@dataclass(frozen=True, eq=False)
class Findings:
    """A prediction beside its true targets."""

    answer: ClassVar = "interval"

    prediction: RealPrediction
    targets: np.ndarray
    summary: Coverage

    def _flat(self, values: Any) -> np.ndarray:
        return to_numpy(values).reshape(self.summary.rows, -1)

    @lazy
    def region(self) -> Region:
        """The regions at the report's level."""
        return self.prediction.region(self.summary.alpha)

    @lazy
    def errors(self) -> np.ndarray:
        """The absolute error of each row's prediction, with a column for each target."""
        return np.abs(
            self._flat(self.prediction.point).astype(np.float64) - self._flat(self.targets)
        )

    @lazy
    def sizes(self) -> np.ndarray:
        """The size of each row's region."""
        return self._flat(self.region.size)[:, 0]

    def introduction(self) -> str:
        """Say what is being checked."""
        text = (
            "For each row the model gives an interval that should hold the true value. This page "
            "checks those intervals against rows whose true value is known."
        )
        if not self.region.joint:
            return text
        names = ", ".join(map(str, self.prediction.target_names or range(self.errors.shape[1])))
        return (
            f"{text} Each target ({names}) has an interval. A row counts as covered only if all of "
            "them hold, and its size is the product of their widths."
        )

    def headlines(self) -> dict[str, str]:
        """Return the figures to show first."""
        summary = self.summary
        size = {"size of an interval on average": number(summary.mean_size)}
        if summary.unbounded:
            size = {"of the intervals are unbounded": percent(summary.unbounded)}
        return size | {"mean error of the single best guess": _numbers(self.errors.mean(axis=0))}

    def abstention(self) -> Markup:
        """Show how the error falls as the rows of widest interval are set aside."""
        names, quarter = width_ranges(self.sizes, np.sort(self.sizes))
        if len(names) == 1:
            return tag(
                "p",
                "Nothing here: every interval has the same size, so they cannot tell hard rows "
                "from easy ones. Calibrating with a scale, or on quantiles, lets the size vary.",
            )
        lines = []
        for last in reversed(range(len(names))):
            kept = quarter <= last
            errors = _numbers(self.errors[kept].mean(axis=0))
            lines.append(
                [
                    f"{1 - kept.mean():.0%}",
                    f"{kept.sum():,}",
                    number(self.sizes[kept].max()),
                    errors,
                ]
            )
        return join(
            tag(
                "p",
                "The model can hand the rows with the widest intervals to a person and answer the "
                f"rest. Setting aside {lines[1][0]} of the rows takes the mean error of its "
                f"best guess from {lines[0][3]} to ",
                tag("b", lines[1][3]),
                ". This is what happened on these rows, not a guarantee.",
            ),
            table(["Set aside", "Rows answered", "Widest interval left", "Mean error"], lines),
        )

    def rows(self, ids: np.ndarray) -> Markup:
        """List the rows of widest interval, or where all are alike, those of largest error."""
        if len(self.summary.by_size) > 1:
            ranking, note = self.sizes, "These rows have the widest intervals."
        else:
            typical = self.errors.mean(axis=0)
            ranking = np.max(self.errors / np.where(typical > 0, typical, 1), axis=1)
            note = "None stands out, as the intervals are alike. These rows had the largest errors."
        point, targets = self._flat(self.prediction.point), self._flat(self.targets)
        covered = self._flat(self.region.contains(self.targets))[:, 0]
        # Enough digits to show an error of the usual size, however far the targets are from 0.
        ratio = np.abs(targets).max() / (self.errors.mean(axis=0).min() or np.inf)
        digits = min(12, 2 + ceil(log10(max(10, ratio))))
        lines = []
        for row in np.argsort(-ranking, kind="stable")[:LISTED_ROWS]:
            pieces = self.region.pieces(tuple(map(int, np.unravel_index(row, self.region.shape))))
            pieces = list(zip(*pieces[0], strict=True)) if self.region.joint else pieces
            spans = (f"{number(low, digits)} to {number(high, digits)}" for low, high in pieces)
            lines.append(
                [
                    name_tag(ids[row]),
                    _numbers(point[row], digits),
                    ("; " if self.region.joint else " or ").join(spans),
                    _numbers(targets[row], digits),
                    "yes" if covered[row] else tag("span", "no", class_="alarm"),
                ]
            )
        return join(
            tag("h2", "Which rows are most uncertain?"),
            tag("p", note),
            table(["Row", "Best guess", "Interval", "Truth", "Covered"], lines, kind="words"),
        )


def _numbers(values: np.ndarray, digits: int = 3) -> str:
    return "; ".join(number(value, digits) for value in values)
