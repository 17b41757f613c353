"""The columns that hold the classes of a calibration or a plan."""

from collections.abc import Sequence
from dataclasses import replace

from plausibly._inputs.errors import InputError
from plausibly.cli.columns.classes import by_names, by_options, conformed
from plausibly.cli.columns.layout import ClassLayout
from plausibly.cli.columns.options import Columns
from plausibly.cli.columns.single import two_classes, with_one_column
from plausibly.cli.tables.table import Table


def _present(table: Table, names: Sequence[str]) -> list[int]:
    """Return the columns of these names if each stands once, or else none."""
    columns = [found[0] for name in names if len(found := table.names.find(name)) == 1]
    return columns if len(set(columns)) == len(names) else []


def with_known_classes(
    layout: ClassLayout,
    columns: Columns,
    classes: Sequence[object],
    binary: bool,
    saved: Sequence[str] = (),
) -> ClassLayout:
    """Return the layout with outputs for these classes: one column, if ``binary``."""
    if columns.prediction:
        raise InputError(
            "This calibration is for classification: name its outputs with --classes or "
            "--probability."
        )
    table, names = layout.table, [str(name) for name in classes]
    present = _present(table, saved)
    if binary and columns.probability is not None and not columns.classes:
        column = table.column(columns.probability, "--probability")
        order = two_classes(table, column, table.header[column], names, usual=names)
        layout = with_one_column(layout, column, names, order)
    elif columns.names_classes:
        layout = by_options(layout, columns, names)
    elif len(present) == len(names) and not binary:
        return replace(layout, outputs=present, classes=classes)
    elif len(present) == 1 and (binary or present[0] in table.lists):
        layout = with_one_column(layout, present[0], names, names)
    elif binary and saved:
        raise table.lacks(f"column {saved[0]!r}", "Name the right one with --probability.")
    else:
        layout = by_names(layout, names, binary=binary)
    if binary and not layout.is_binary:
        raise InputError(f"One column is needed, for {names[1]!r}. Name it with --probability.")
    if layout.is_binary and not binary:
        raise InputError("A column is needed for each class. Name them with --classes.")
    return conformed(layout, classes)
