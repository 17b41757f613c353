"""The commands' work for a regression model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import polars as pl

import plausibly
from plausibly._inputs.errors import InputError
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import RealLayout
from plausibly.cli.columns.options import positions
from plausibly.cli.columns.predictions import prediction_columns
from plausibly.cli.options import Ranking, Release, given, refuse
from plausibly.cli.real_options import ANY_TARGET, Target, listed_levels
from plausibly.cli.tables.spelling import tidy
from plausibly.cli.tables.table import Table
from plausibly.cli.tasks.base import Roles, Task
from plausibly.cli.wording import naming_lines
from plausibly.scores import Quantile, Quantiles, RealScore
from plausibly.scores.registry import as_real_score


@dataclass(frozen=True)
class Regression(Task):
    kind, truth_name = "regression", "target"

    target: Target = ANY_TARGET

    def calibrate(
        self, table: Table, ranking: Ranking
    ) -> tuple[plausibly.RealCalibration, Labelled]:
        refuse(given(ranking, "by_class", "consonance"), "regression")
        roles = self.roles_in(table)
        score = self._score(table, len(roles["truth"]))
        data = Labelled.of(self._layout(table, roles, score))
        options = data.conditions | self.target.support
        with naming_lines(data.rows.place):
            return plausibly.calibrate_regression(
                data.outputs, data.truth, score=score, smooth=ranking.smooth, **options
            ), data

    def _score(self, table: Table, targets: int) -> RealScore:
        """Return the score, which for quantiles depends on how many columns are named."""
        name = self.scoring.for_regression()
        if name != "quantile":
            refuse(given(self.target, "levels"), f"--score {name}")
            return as_real_score(name)
        if self.target.levels is not None:
            return Quantiles(tuple(listed_levels(self.target.levels, "--levels").values()))
        count = len(positions(table, self.columns.prediction, "--prediction")) // targets
        return Quantiles.evenly(count) if count > 2 else as_real_score(name)

    def summarize(
        self, table: Table, site: str, release: Release, plan: plausibly.federated.Plan | None
    ) -> plausibly.federated.Summary:
        score = self.scoring.or_else(score=plan and plan.settings["score"]).for_regression()
        layout = self._layout(table, self.roles_in(table), as_real_score(score))
        data, names = Labelled.of(layout), layout.targets
        plan = plan or plausibly.federated.Plan.for_regression(
            score=score, scaled=bool(layout.scale), targets=names, **release.binning
        )
        targets: Any = data.truth
        if isinstance(plan.settings["targets"], list):  # Another site's targets must be these.
            targets = pl.DataFrame(targets.reshape(-1, len(names)), names, orient="row")
        options = {"plan": plan, "score": score, **data.conditions, **release.privacy}
        with naming_lines(data.rows.place):
            return plausibly.federated.summarize_regression(
                data.outputs, targets, site=site, **options
            )

    def known_layout(
        self, table: Table, calibration: plausibly.RealCalibration, saved: Roles, **roles: Any
    ) -> RealLayout:
        if self.columns.names_classes:
            raise InputError(
                "This calibration is for regression: name its outputs with --prediction."
            )
        usual = range(calibration.target_shape[0]) if calibration.target_shape else ["target"]
        targets = list(map(str, saved.get("truth") or calibration.target_names or usual))
        roles["truth"] = self.truth_in(table, targets)
        if len(roles["truth"]) not in (0, len(targets)):
            raise InputError(f"--target must name {len(targets)}, as at calibration.")
        score = calibration.scorer.score
        return self._layout(table, roles, score, targets, saved.get("outputs", ()))

    def _layout(
        self,
        table: Table,
        roles: dict[str, Any],
        score: RealScore,
        targets: Sequence[str] = (),
        saved: Sequence[str] = (),
    ) -> RealLayout:
        """Find for each target the columns that the score reads."""
        targets = [tidy(table.header[column]) for column in roles["truth"]] or targets
        outputs = positions(table, self.columns.prediction or saved, "--prediction")
        if not outputs and (not score.output_shape or isinstance(score, Quantile)):
            outputs = prediction_columns(table, targets, quantiles=isinstance(score, Quantile))
        if len(roles["scale"]) not in (0, 1, len(targets)):
            raise InputError("--scale must name one column, or one for each target.")
        if len(outputs) != (needed := len(targets) * prod(score.output_shape)):
            raise InputError(
                f"--prediction must name {needed}, not {len(outputs)}: one column for each target, "
                "or with --score quantile a low and a high one or more, or with --score deviation "
                "a mean and a deviation."
            )
        return RealLayout(table, outputs, **roles, targets=targets)
