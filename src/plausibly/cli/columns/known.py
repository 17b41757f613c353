"""The layout of a table that holds what a calibration was made from."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

from plausibly.cli.columns.classes import columns_of, in_order, named_columns
from plausibly.cli.columns.families import families
from plausibly.cli.columns.fresh import is_regression, positions, with_predictions
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import NO_TRUTH, Columns, Truth
from plausibly.cli.columns.predictions import prediction_columns
from plausibly.cli.tables.table import Table
from plausibly.cli.terminal import CommandError


def known_layout(table: Table, calibration: Any, columns: Columns, truth: Truth | None) -> Layout:
    """Return the columns that options name, or else those with the names seen at calibration.

    Without ``truth`` the table needs no labels, and may have no groups unless calibration had.
    """
    regression = calibration.kind == "regression"
    if is_regression(NO_TRUTH, columns) > regression or (
        regression and (columns.classes or columns.probability)
    ):
        mine = "--prediction" if regression else "--classes or --probability"
        raise CommandError(
            f"This calibration is for {calibration.kind}: name its outputs with {mine}."
        )
    saved = _saved_names(calibration)

    def role(name: str, given: Sequence[str] | str | None, needed: bool) -> list[int]:
        if given and not needed:
            raise CommandError(f"Calibration had no --{name}. Leave it out, or calibrate with it.")
        return positions(table, given or saved.get(name) or name, f"--{name}") if needed else []

    grouped = calibration.group_names is not None
    layout = Layout(
        table,
        scale=role("scale", columns.scale, regression and calibration.scaled),
        group=role("group", columns.group, grouped or bool(truth and columns.group)),
        weight=role("weight", columns.weight, calibration.weighted),
        group_names=calibration.group_names or (),
    )
    outcomes = target_names(calibration) if regression else saved.get("truth") or ["label"]
    if truth is not None:
        given = truth.target or truth.label or outcomes
        layout = replace(
            layout, truth=positions(table, given, "--target" if regression else "--label")
        )
    names = saved.get("outputs", [])
    outputs = [found[0] for name in names if len(found := table.names.find(name)) == 1]
    outputs = outputs if len(set(outputs)) == len(names) else []
    if regression:
        targets = layout.names()["truth"] or outcomes
        return _with_predictions(layout, calibration, columns, outputs, names, targets)
    classes = calibration.classes.tolist()
    spelled = [str(name) for name in classes]
    if calibration.scorer.binary:
        outputs = _binary_output(layout, spelled, columns, outputs, names)
    elif columns.probability is not None:
        raise CommandError("This calibration takes a column for each class, not --probability.")
    elif columns.classes:
        named = named_columns(table, columns.classes, spelled, layout.free)
        outputs = list(in_order(table, named, spelled))
    elif len(outputs) != len(classes):
        outputs = list(columns_of(table, spelled, layout.free))
    return replace(layout, outputs=outputs, classes=classes)


def target_names(calibration: Any) -> list[str]:
    """Return the names that the targets of a regression had, or else usual ones."""
    names = _saved_names(calibration).get("truth") or calibration.target_names
    usual = range(calibration.target_shape[0]) if calibration.target_shape else ["target"]
    return [str(name) for name in names or usual]


def _saved_names(calibration: Any) -> dict[str, list[str]]:
    """Return what `Layout.names` left in the provenance, which Python code is free to replace."""
    saved = calibration.provenance.get("columns")
    roles = saved.items() if isinstance(saved, dict) else ()
    return {role: list(map(str, names)) for role, names in roles if isinstance(names, list)}


def _with_predictions(
    layout: Layout,
    calibration: Any,
    columns: Columns,
    outputs: list[int],
    names: list[str],
    targets: list[str],
) -> Layout:
    table, quantiles = layout.table, calibration.score == "quantile"
    if layout.truth and len(layout.truth) != prod(calibration.target_shape):
        raise CommandError(
            f"--target must name {prod(calibration.target_shape)}, as at calibration."
        )
    if columns.prediction or (names and not outputs):
        outputs = positions(table, columns.prediction or names, "--prediction")
    outputs = outputs or prediction_columns(table, targets, quantiles=quantiles)
    return with_predictions(layout, outputs, prod(calibration.target_shape), quantiles)


def _binary_output(
    layout: Layout, classes: list[str], columns: Columns, outputs: list[int], names: list[str]
) -> list[int]:
    table = layout.table
    if columns.probability is not None or (names and not outputs):
        return [table.column(columns.probability or names[0], "--probability")]
    patterns = families(table.header, layout.free, classes[1:])
    if len(found := outputs or [column for family in patterns for column in family.members]) != 1:
        raise table.lacks(f"one column for the class {classes[1]!r}", "Name it with --probability.")
    return found
