"""The commands' work for a classifier."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import plausibly
from plausibly._inputs.errors import InputError
from plausibly._inputs.unlabelled import counting_among
from plausibly.cli.columns.classes import by_options, conformed, spelled
from plausibly.cli.columns.discovery import by_labels
from plausibly.cli.columns.known import with_known_classes
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import ClassLayout
from plausibly.cli.columns.units import unit_batches
from plausibly.cli.draws import generator
from plausibly.cli.options import Ranking, Release, Scoring, given
from plausibly.cli.tables.table import Rows, Table
from plausibly.cli.tasks.base import Roles, Task
from plausibly.cli.wording import naming_lines


@dataclass(frozen=True)
class Classification(Task):
    kind, truth_name = "classification", "label"

    joint: str | None = None
    """The column that names the units to be covered whole."""

    def calibrate(
        self, table: Table, ranking: Ranking
    ) -> tuple[plausibly.ClassCalibration, Labelled]:
        self.scoring.check_seed(self.seed)
        options = self.scoring.for_classes() | given(ranking)
        layout = ClassLayout(table, **self.roles_in(table), logits=self.scoring.logits)
        layout, rows, labels = self._by_labels(layout)
        layout = spelled(layout, labels)
        data = Labelled.of(layout, rows)
        options |= {"classes": layout.classes, "rng": self.seed}
        if self.joint is None:
            with naming_lines(rows.place):
                return plausibly.calibrate(
                    data.outputs, data.truth, **options, **data.conditions
                ), data
        batches, order = unit_batches(data, self.joint)
        with naming_lines(rows.place), counting_among(order):
            calibration = plausibly.calibrate_batches(batches, joint=True, **options)
        return replace(calibration, provenance={"unit": self.joint}), data

    def summarize(
        self, table: Table, site: str, release: Release, plan: plausibly.federated.Plan | None
    ) -> plausibly.federated.Summary:
        if not (plan or release.not_private or self.columns.classes):
            raise InputError(
                "The classes of a private summary are public, so they must not be found from its "
                "rows. Name them with --classes, as in --classes cat,dog, or pass --plan."
            )
        scoring = self.scoring if plan is None else _following(plan, self.scoring)
        scoring.check_seed(self.seed)
        options, rows = scoring.for_classes(), None
        layout = ClassLayout(table, **self.roles_in(table), logits=scoring.logits)
        if plan is not None:
            classes, binary = plan.settings["classes"], plan.settings["binary"]
            layout = with_known_classes(layout, self.columns, classes, binary)
        else:
            if release.not_private:
                layout, rows, _ = self._by_labels(layout)
            else:
                layout = by_options(layout, self.columns, names=())
            # All sites arrive at this spelling and order.
            layout = spelled(layout, labels=())
            layout = layout if layout.is_binary else conformed(layout, sorted(layout.classes))
        data = Labelled.of(layout, rows)
        options["classes"] = layout.classes
        plan = plan or plausibly.federated.Plan.for_classes(
            binary=layout.is_binary, **options, **release.binning
        )
        options |= {"plan": plan, "rng": generator(self.seed, site), **release.privacy}
        with naming_lines(data.rows.place):
            return plausibly.federated.summarize(data.outputs, data.truth, site=site, **options)

    def known_layout(
        self, table: Table, calibration: plausibly.ClassCalibration, saved: Roles, **roles: Any
    ) -> ClassLayout:
        scorer, truth = calibration.scorer, self.truth_in(table, saved.get("truth", ()))
        layout = ClassLayout(table, truth=truth, logits=scorer.logits, **roles)
        outputs = saved.get("outputs", ())
        return with_known_classes(layout, self.columns, scorer.known, scorer.binary, outputs)

    def _by_labels(self, layout: ClassLayout) -> tuple[ClassLayout, Rows, list[str]]:
        """Find the outputs with the help of the labels. Also return the rows and the labels."""
        rows, summing = layout.table.whole(), self.scoring.summing
        filled = rows.with_text_in(layout.truth[0])
        labels = filled.distinct(layout.truth[0])[0]
        if self.columns.names_classes:
            layout = by_options(layout, self.columns, labels)
        else:
            layout = by_labels(layout, filled, labels, summing=summing)
        if len(layout.classes) == 1 and not summing:
            raise InputError(f"{layout.table.name} shows only one class. Name both with --classes.")
        return layout, rows, labels


def _following(plan: plausibly.federated.Plan, scoring: Scoring) -> Scoring:
    """Take from the plan what was left out. The library refuses what contradicts it."""
    settings = dict(plan.settings["score"])
    if (name := settings.pop("name")) == "prior_adjusted":
        shares = zip(plan.settings["classes"], settings["prior"], strict=False)
        scoring = scoring.or_else(prior=",".join(f"{k}={share}" for k, share in shares))
    elif scoring.score in (None, name):
        scoring = scoring.or_else(score=name, **settings)
    return scoring.or_else(logits=plan.settings["logits"], normalize=plan.settings["normalize"])
