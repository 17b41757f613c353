"""The commands' work for a regression model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

import plausibly
from plausibly._inputs.errors import InputError
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.layout import RealLayout
from plausibly.cli.columns.options import positions
from plausibly.cli.columns.predictions import prediction_columns
from plausibly.cli.options import Ranking, Release, given, refuse
from plausibly.cli.tables.spelling import tidy
from plausibly.cli.tables.table import Table
from plausibly.cli.tasks.base import Roles, Task
from plausibly.cli.wording import naming_lines
from plausibly.scores import Quantile


class Regression(Task):
    kind, truth_name = "regression", "target"

    def calibrate(
        self, table: Table, ranking: Ranking
    ) -> tuple[plausibly.RealCalibration, Labelled]:
        refuse(given(ranking, "by_class", "consonance"), "regression")
        score = self.scoring.for_regression()
        data = Labelled.of(self._layout(table, self.roles_in(table), score == "quantile"))
        with naming_lines(data.rows.place):
            return plausibly.calibrate_regression(
                data.outputs, data.truth, score=score, smooth=ranking.smooth, **data.conditions
            ), data

    def summarize(
        self, table: Table, site: str, release: Release, plan: plausibly.federated.Plan | None
    ) -> plausibly.federated.Summary:
        score = self.scoring.or_else(score=plan and plan.settings["score"]).for_regression()
        layout = self._layout(table, self.roles_in(table), score == "quantile")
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
        quantiles = isinstance(calibration.score, Quantile)
        return self._layout(table, roles, quantiles, targets, saved.get("outputs", ()))

    def _layout(
        self,
        table: Table,
        roles: dict[str, Any],
        quantiles: bool,
        targets: Sequence[str] = (),
        saved: Sequence[str] = (),
    ) -> RealLayout:
        """Find a prediction for each target, or two with ``quantiles``."""
        targets = [tidy(table.header[column]) for column in roles["truth"]] or targets
        outputs = positions(table, self.columns.prediction or saved, "--prediction")
        outputs = outputs or prediction_columns(table, targets, quantiles=quantiles)
        if len(roles["scale"]) not in (0, 1, len(targets)):
            raise InputError("--scale must name one column, or one for each target.")
        if len(outputs) != (needed := len(targets) * (2 if quantiles else 1)):
            raise InputError(
                f"--prediction must name {needed}, not {len(outputs)}: one column for each target, "
                "or with --score quantile a low and a high one."
            )
        return RealLayout(table, outputs, **roles, targets=targets)
