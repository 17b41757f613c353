"""The layout of a labelled table that no calibration describes yet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from plausibly._inputs.errors import InputError
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth, positions
from plausibly.cli.columns.predictions import prediction_columns, with_predictions
from plausibly.cli.tables.spelling import Names
from plausibly.cli.tables.table import Table


def labelled_layout(table: Table, truth: Truth, columns: Columns) -> Layout:
    """Return the columns of the truth, the groups, the weights and the scales."""
    if is_regression(truth, columns):
        outcomes = positions(table, truth.target or truth.label or "target", "--target")
    else:
        outcomes = positions(table, "label" if truth.label is None else truth.label, "--label")
    return Layout(
        table,
        truth=outcomes,
        scale=positions(table, columns.scale, "--scale"),
        group=positions(table, columns.group, "--group"),
        weight=positions(table, columns.weight, "--weight"),
    )


def is_regression(truth: Truth, columns: Columns) -> bool:
    """Whether the options speak of regression. They must not speak of both tasks."""
    if truth.label is not None and truth.target:
        raise InputError("Pass --label for classification or --target for regression, not both.")
    regression = bool(truth.target or columns.prediction or columns.scale)
    if regression and columns.names_classes:
        raise InputError(
            "--classes and --probability go with --label, for classification; --prediction and "
            "--scale go with --target, for regression."
        )
    return regression


def regression_layout(layout: Layout, columns: Columns, *, quantiles: bool) -> Layout:
    """Return the layout with a prediction for each target, or two with ``quantiles``."""
    table, targets = layout.table, layout.names()["truth"]
    outputs = positions(table, columns.prediction, "--prediction")
    outputs = outputs or prediction_columns(table, targets, quantiles=quantiles)
    return with_predictions(layout, outputs, len(targets), quantiles=quantiles)


def spelled(layout: Layout, labels: Sequence[str]) -> Layout:
    """Return the layout with classes spelled as the labels are, or as numbers if all are whole."""
    classes = [str(name) for name in layout.classes or ()]
    names = Names(classes)
    for label in reversed(labels):
        if len(found := names.find(label)) == 1:
            classes[found[0]] = label
    for name, times in Counter(classes).most_common(1):
        if times > 1:
            raise InputError(
                f"Two outputs in {layout.table.name} stand for the class {name!r}. Remove one."
            )
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes)
    return replace(layout, classes=[int(name) for name in classes] if whole else classes)
