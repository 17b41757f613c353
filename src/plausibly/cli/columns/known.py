"""The layout of a table that holds what a calibration was made from."""

from collections.abc import Sequence
from dataclasses import replace

from plausibly._inputs.errors import InputError
from plausibly.cli.columns.classes import by_names, by_options, conformed
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth, positions
from plausibly.cli.columns.predictions import prediction_columns, with_predictions
from plausibly.cli.columns.single import two_classes, with_one_column
from plausibly.cli.model import ClassOutputs, Model, RealOutputs
from plausibly.cli.tables.table import Table


def known_layout(table: Table, model: Model, columns: Columns, truth: Truth | None) -> Layout:
    """Return the columns that options name, or else those with the names seen at calibration.

    Without ``truth`` the table needs no labels, and may have no groups unless calibration had.
    """

    def role(name: str, given: Sequence[str] | str | None, needed: bool) -> list[int]:
        if given and not needed:
            raise InputError(f"Calibration had no --{name}. Leave it out, or calibrate with it.")
        names = given or model.columns.get(name) or name
        return positions(table, names, f"--{name}") if needed else []

    outputs, saved = model.outputs, model.columns.get("outputs", [])
    grouped = model.group_names is not None or bool(truth and columns.group)
    layout = Layout(
        table,
        scale=role("scale", columns.scale, model.scaled),
        group=role("group", columns.group, grouped),
        weight=role("weight", columns.weight, model.weighted),
        group_names=model.group_names or (),
    )
    given = truth and (truth.target or truth.label)
    if isinstance(outputs, RealOutputs):
        if truth is not None:
            layout = replace(layout, truth=positions(table, given or outputs.targets, "--target"))
        return _with_known_predictions(layout, outputs, columns, saved)
    if truth is not None:
        label = given or model.columns.get("truth") or "label"
        layout = replace(layout, truth=positions(table, label, "--label"))
    return with_known_classes(layout, outputs, columns, saved)


def _present(table: Table, names: Sequence[str]) -> list[int]:
    """Return the columns of these names if each stands once, or else none."""
    columns = [found[0] for name in names if len(found := table.names.find(name)) == 1]
    return columns if len(set(columns)) == len(names) else []


def _with_known_predictions(
    layout: Layout, expected: RealOutputs, columns: Columns, saved: Sequence[str]
) -> Layout:
    if columns.names_classes:
        raise InputError("This calibration is for regression: name its outputs with --prediction.")
    table, targets = layout.table, layout.names()["truth"] or expected.targets
    if len(targets) != len(expected.targets):
        raise InputError(f"--target must name {len(expected.targets)}, as at calibration.")
    outputs = positions(table, columns.prediction or saved, "--prediction")
    outputs = outputs or prediction_columns(table, targets, quantiles=expected.quantiles)
    return with_predictions(layout, outputs, len(targets), quantiles=expected.quantiles)


def with_known_classes(
    layout: Layout, expected: ClassOutputs, columns: Columns, saved: Sequence[str] = ()
) -> Layout:
    """Return the layout with the outputs that a calibration or a plan expects."""
    if columns.prediction:
        raise InputError(
            "This calibration is for classification: name its outputs with --classes or "
            "--probability."
        )
    table, names = layout.table, [str(name) for name in expected.classes]
    present = _present(table, saved)
    if expected.binary and columns.probability is not None and not columns.classes:
        column = table.column(columns.probability, "--probability")
        order = two_classes(table, column, table.header[column], names, usual=names)
        layout = with_one_column(layout, column, names, order)
    elif columns.names_classes:
        layout = by_options(layout, columns, names, logits=expected.logits)
    elif len(present) == len(names) and not expected.binary:
        return replace(layout, outputs=present, classes=expected.classes)
    elif len(present) == 1 and (expected.binary or present[0] in table.lists):
        layout = with_one_column(layout, present[0], names, names)
    elif expected.binary and saved:
        raise table.lacks(f"column {saved[0]!r}", "Name the right one with --probability.")
    else:
        layout = by_names(layout, names, logits=expected.logits, binary=expected.binary)
    if expected.binary and not layout.is_binary:
        raise InputError(f"One column is needed, for {names[1]!r}. Name it with --probability.")
    if layout.is_binary and not expected.binary:
        raise InputError("A column is needed for each class. Name them with --classes.")
    return conformed(layout, expected.classes)
