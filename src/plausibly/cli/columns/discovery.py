"""A classifier's outputs in a labelled table, where no option names them."""

from collections.abc import Sequence

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.columns.classes import HOW_TO_NAME, class_family, only_output, with_columns
from plausibly.cli.columns.families import Family
from plausibly.cli.columns.layout import ClassLayout
from plausibly.cli.columns.single import lone_outputs, with_one_column
from plausibly.cli.tables.spelling import key
from plausibly.cli.tables.table import Rows

SLACK = 0.05
"""How far from 1 a row of rounded probabilities may sum."""


def by_labels(
    layout: ClassLayout, rows: Rows, labels: Sequence[str], *, summing: bool
) -> ClassLayout:
    """Return the layout with the outputs that have unmistakable names.

    ``summing`` says that the outputs are probabilities.
    """
    table, kinds = layout.table, len(set(map(key, labels)))
    family = class_family(layout, labels)
    if family and family.size >= min(2, kinds):
        members = family.members | _unlabelled(family, layout.free, rows, summing)
        if len(members) > 1:
            return with_columns(layout, dict(sorted(members.items())))
    candidates = layout.free if kinds <= 2 else [at for at in layout.free if at in table.lists]
    named = lone_outputs(layout, candidates, labels)
    values = {at: rows.parsed([at], table.notation([at])) for at in named if at not in table.lists}
    # Whole numbers under a name such as y_pred are predicted labels.
    found = [at for at in named if named[at] or at in table.lists or _has_fractions(values[at])]
    column = only_output(layout, found, labels)
    if summing and not named[column] and column in values and (values[column] >= 0.5).all():
        raise InputError(
            f"The column {table.header[column]!r} of {table.name} is never below 0.5, so it may be "
            "the confidence in whichever class was predicted. Write one class's probability "
            f"instead or, if it is that, pass --probability {table.header[column]!r}."
        )
    return with_one_column(layout, column, labels)


def _unlabelled(family: Family, free: Sequence[int], rows: Rows, summing: bool) -> dict[int, str]:
    """Return the classes that no label names: those of a numbering, and those that sums need."""
    table = rows.table
    others = {
        column: name
        for column in free
        if column not in family.members and (name := family.class_of(table.header[column]))
    }
    numbered = {at: name for at, name in others.items() if family.numbered and key(name).isdigit()}
    if not (columns := np.array([at for at in others if at not in numbered], dtype=int)).size:
        return numbered
    known = [*family.members, *numbered]
    notation = table.notation(known)
    outputs, values = rows.numbers(known, notation), rows.parsed(columns.tolist(), notation)
    fits = ~np.isnan(values).all(axis=0)
    if summing:
        fits, needed = _in_sums(values, gap=1 - outputs.sum(axis=1, keepdims=True))
        if needed:
            return numbered | {column: others[column] for column in columns[fits].tolist()}
    elif family.is_bare and _has_fractions(outputs).any():
        fits = _has_fractions(values)
    if fits.any():
        names = preview([table.header[column] for column in columns[fits]])
        raise InputError(
            f"No label of {table.name} names {names}, which may or may not be a class. "
            + HOW_TO_NAME
        )
    return numbered


def _in_sums(values: np.ndarray, gap: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return which columns fit in each row's ``gap`` to 1, and whether it takes all of those."""
    fits = ((values >= 0) & (values <= np.maximum(0, gap) + SLACK)).all(axis=0)

    def distances() -> tuple[float, np.ndarray]:
        rest = gap - values[:, fits].sum(axis=1, keepdims=True)
        return np.abs(rest).max(), np.abs(rest + values).max(axis=0)

    with_all, without_each = distances()
    fits &= 2 * without_each >= with_all
    with_all, without_each = distances()
    return fits, with_all <= SLACK and bool((without_each[fits] > 2 * with_all + 1e-9).all())


def _has_fractions(values: np.ndarray) -> np.ndarray:
    return np.any(values > np.floor(values), axis=0)
