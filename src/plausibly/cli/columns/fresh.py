"""The layout of a labelled table that no calibration describes yet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from plausibly.cli.columns.binary import only_output, two_classes
from plausibly.cli.columns.classes import entries, named_columns
from plausibly.cli.columns.discovery import Discovery
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import Columns, Truth
from plausibly.cli.columns.predictions import prediction_columns
from plausibly.cli.tables.spelling import Names, key
from plausibly.cli.tables.table import Rows, Table
from plausibly.cli.terminal import CommandError


def positions(table: Table, names: Sequence[str] | str | None, option: str) -> list[int]:
    """Return the columns that an option names, which are none if it was left out."""
    listed = [names] if isinstance(names, str) else entries(table, names or ())
    found = [table.column(name, option) for name in listed]
    if len(set(found)) < len(found):
        raise CommandError(f"{option} names a column of {table.name} twice.")
    return found


def is_regression(truth: Truth, columns: Columns) -> bool:
    """Whether the options speak of regression. They must not speak of both tasks."""
    if truth.label is not None and truth.target:
        raise CommandError("Pass --label for classification or --target for regression, not both.")
    regression = bool(truth.target or columns.prediction or columns.scale)
    if regression and (columns.classes or columns.probability is not None):
        raise CommandError(
            "--classes and --probability go with --label, for classification; --prediction and "
            "--scale go with --target, for regression."
        )
    return regression


def regression_layout(table: Table, truth: Truth, columns: Columns, *, quantiles: bool) -> Layout:
    """Return the columns of targets and of predictions: one each, or two with ``quantiles``."""
    layout = _conditions(table, columns, truth.target or truth.label or "target", "--target")
    outputs = positions(table, columns.prediction, "--prediction")
    outputs = outputs or prediction_columns(table, layout.names()["truth"], quantiles=quantiles)
    return with_predictions(layout, outputs, len(layout.truth), quantiles)


def with_predictions(layout: Layout, outputs: list[int], targets: int, paired: bool) -> Layout:
    """Return the layout with these predictions, which must be as many as the targets need."""
    if len(layout.scale) not in (0, 1, targets):
        raise CommandError("--scale must name one column, or one for each target.")
    if len(outputs) != (needed := targets * (1 + paired)):
        raise CommandError(
            f"--prediction must name {needed}, not {len(outputs)}: one column for each target, or "
            "with --score quantile a low and a high one."
        )
    return replace(layout, outputs=outputs, paired=paired)


def class_layout(
    rows: Rows, truth: Truth, columns: Columns, *, summing: bool, public: bool = False
) -> Layout:
    """Return the class columns, and the classes spelled as the labels spell them.

    ``summing`` says that the outputs are probabilities. ``public`` classes are sorted and spelled
    as in the header, so that they tell nothing about the rows and agree between sites.
    """
    table = rows.table
    layout = _conditions(table, columns, "label" if truth.label is None else truth.label, "--label")
    filled = rows.with_text_in(layout.truth[0])
    labels = filled.distinct(layout.truth[0])[0]
    if columns.probability is not None:
        found = {table.column(columns.probability, "--probability"): ""}
    elif columns.classes:
        found = named_columns(table, columns.classes, labels, layout.free)
    else:
        found = _discovered(Discovery(filled, layout.free, summing=summing, public=public), labels)
    outputs, classes = list(found), list(found.values())
    if columns.probability is not None and columns.classes:
        if len(classes := entries(table, columns.classes)) != 2:
            raise CommandError("With --probability, --classes takes two: the other, then its own.")
    elif len(outputs) == 1 and not _is_only_class(filled, found, labels):
        named = classes[0] if columns.classes else table.header[outputs[0]]
        classes = two_classes(table, outputs[0], named, labels, public=public)
    typed = _typed(classes if public else _as_labelled(classes, labels))
    if len(set(typed)) < len(typed):
        repeated = next(name for name, times in Counter(typed).items() if times > 1)
        raise CommandError(
            f"Two columns of {table.name} stand for the class {repeated!r}. Remove one of them."
        )
    if public and len(outputs) > 1:
        typed, outputs = map(list, zip(*sorted(zip(typed, outputs, strict=True)), strict=True))
    return replace(layout, outputs=outputs, classes=typed)


def _discovered(discovery: Discovery, labels: Sequence[str]) -> dict[int, str]:
    found = discovery.class_columns(labels)
    kinds = len(set(map(key, labels)))
    if len(found) > 1 or len(found) == kinds == 1:
        return found
    candidates = discovery.single_outputs() if kinds <= 2 else list(found)
    table = discovery.table
    column = only_output(table, candidates, labels)
    if column not in found and discovery.may_be_confidence(column):
        raise CommandError(
            f"The column {table.header[column]!r} of {table.name} is never below 0.5, so it may be "
            "the confidence in whichever class was predicted. Write one class's probability "
            f"instead or, if it is that, pass --probability {table.header[column]!r}."
        )
    return {column: ""}


def _is_only_class(rows: Rows, found: dict[int, str], labels: Sequence[str]) -> bool:
    [(column, name)] = found.items()
    return set(map(key, labels)) == {key(name)} and bool((rows.parsed(column) == 1).all())


def _conditions(table: Table, columns: Columns, truth: Sequence[str] | str, option: str) -> Layout:
    return Layout(
        table,
        truth=positions(table, truth, option),
        scale=positions(table, columns.scale, "--scale"),
        group=positions(table, columns.group, "--group"),
        weight=positions(table, columns.weight, "--weight"),
    )


def _as_labelled(classes: list[str], labels: Sequence[str]) -> list[str]:
    names, spelled = Names(classes), list(classes)
    for label in reversed(labels):
        if len(found := names.find(label)) == 1:
            spelled[found[0]] = label
    return spelled


def _typed(classes: list[str]) -> list[Any]:
    """Return classes that are all whole numbers as numbers, as they would be in Python."""
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes)
    return [int(name) for name in classes] if whole else list(classes)
