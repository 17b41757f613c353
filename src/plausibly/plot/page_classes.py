"""What the report says of a classifier."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import to_numpy
from plausibly.evaluate import Coverage, coverage_band, rejection_curve
from plausibly.evaluate.summary import number
from plausibly.plot.curves import rejection_curves
from plausibly.plot.markup import (
    Markup,
    counted,
    figure,
    join,
    name_list,
    name_tag,
    percent,
    table,
    tag,
)
from plausibly.prediction.classes import ClassPrediction
from plausibly.split.acceptance import Acceptance

LISTED_ROWS = 15


@dataclass(frozen=True, eq=False)
class Findings:
    """A prediction beside the columns of its true classes."""

    answer: ClassVar = "set"

    prediction: ClassPrediction
    columns: np.ndarray
    summary: Coverage
    acceptance: Acceptance | None

    @lazy
    def correct(self) -> np.ndarray:
        """Whether each row's best guess is right."""
        return (to_numpy(self.prediction.label_index) == self.columns).reshape(-1)

    @lazy
    def uncertainty(self) -> np.ndarray:
        """Each row's uncertainty."""
        return to_numpy(self.prediction.uncertainty).reshape(-1)

    def introduction(self) -> str:
        """Say what is being checked."""
        return (
            "For each row the model gives a set of possible classes: one where it is sure, several "
            "where it is not. This page checks those sets against rows whose true class is known."
        )

    def headlines(self) -> dict[str, str]:
        """Return the figures to show first."""
        return {
            f"classes in a set on average, of {len(self.prediction.classes):,}": number(
                self.summary.mean_size
            ),
            "accuracy of the single best guess": percent(self.correct.mean()),
        }

    def abstention(self) -> Markup:
        """Show how accuracy rises as the most uncertain rows are set aside."""
        rows, wrong = self.correct.size, np.count_nonzero(~self.correct)
        if not wrong:
            return join(
                tag("p", "Nothing here: the best guess was right for every row."), self._rule()
            )
        curve = rejection_curve(self.uncertainty, self.correct)
        lines = []
        for aside in sorted({rows * share // 100 for share in (0, 5, 10, 20, 30, 50)}):
            accuracy = curve.accuracy[aside]
            avoided = max(0, round(1 - (1 - accuracy) * (rows - aside) / wrong, 9))
            lines.append(
                [f"{aside / rows:.0%}", f"{rows - aside:,}", percent(accuracy), percent(avoided)]
            )
        return join(
            tag(
                "p",
                "The model can hand its most uncertain rows to a person and answer the rest. "
                "Setting aside a fifth of the rows takes the accuracy of its best guess from "
                f"{percent(curve.at(0))} to ",
                tag("b", percent(curve.at(0.2))),
                ". This is what happened on these rows, not a guarantee.",
            ),
            self._rule(),
            table(["Set aside", "Rows answered", "Accuracy", "Mistakes avoided"], lines),
            tag("p", "Setting aside 20% at random would avoid 20% of the mistakes.", class_="note"),
            figure(
                lambda ax: rejection_curves(curve, ax=ax).legend(handles=[]).remove(),
                "Accuracy against the share of rows set aside",
                "The faster the line rises, the better the model knows when it is wrong.",
            ),
        )

    def _rule(self) -> Markup:
        """Check the calibration's own rule for abstaining, if it has one."""
        if self.acceptance is None:
            return join()
        answers = self.correct[self.uncertainty <= self.acceptance.threshold]
        target = self.acceptance.error
        aim = f"The saved rule for abstaining aims at an error rate of at most {100 * target:g}%. "
        if not answers.size:
            return tag("p", aim, "It answers none of these rows.")
        held = answers.mean() >= coverage_band(answers.size, target)[0]
        error = np.mean(~answers)
        outcome = (
            "That meets the aim."
            if error <= target
            else "That is above the aim, but within what chance allows."
        )
        return tag(
            "p",
            aim,
            f"It answers {counted(answers.size, 'row', 'rows')} "
            f"({percent(answers.size / self.correct.size)}) "
            f"and gets {percent(error, against=[target])} of them wrong. ",
            tag("b", outcome)
            if held
            else tag("b", "That misses the aim by more than chance.", class_="alarm"),
        )

    def rows(self, ids: np.ndarray) -> Markup:
        """List the rows that most deserve a second look."""
        prediction = self.prediction
        classes = prediction.classes
        region = to_numpy(prediction.region(self.summary.alpha)).reshape(-1, len(classes))
        scores = to_numpy(prediction.scores).reshape(region.shape)
        lines = []
        rows = np.flatnonzero(self.uncertainty >= np.sort(self.uncertainty)[-LISTED_ROWS:][0])
        # Among equally uncertain rows, those that even their best class fits badly come first.
        order = np.lexsort((-scores[rows].min(axis=1), -self.uncertainty[rows]))
        for row in rows[order[:LISTED_ROWS]]:
            ranking, true = np.argsort(scores[row], kind="stable"), self.columns.flat[row]
            lines.append(
                [
                    name_tag(ids[row]),
                    f"{self.uncertainty[row]:.2f}",
                    name_tag(classes[ranking[0]]),
                    name_list(list(classes[ranking[region[row, ranking]]]), 4),
                    name_tag(classes[true]),
                    "yes" if region[row, true] else tag("span", "no", class_="alarm"),
                ]
            )
        return join(
            tag("h2", "Which rows are most uncertain?"),
            tag(
                "p",
                "Uncertainty runs from 0, where one class stands out, to 1, where a second class "
                "fits as well as the best. These rows are the first to hand to a person.",
            ),
            table(
                ["Row", "Uncertainty", "Best guess", "Set", "Truth", "Covered"], lines, kind="words"
            ),
        )
