"""Class columns that are named with ``--classes``, or that a calibration's classes point to."""

from collections.abc import Collection, Sequence

from plausibly._inputs.names import preview
from plausibly.cli.columns.families import Family, between, families
from plausibly.cli.tables.spelling import Names, tidy
from plausibly.cli.tables.table import Table
from plausibly.cli.terminal import CommandError, count

HOW_TO_NAME = (
    "Name the class columns with --classes, as a list (cat,dog), a pattern ('proba_*'), a range "
    "(cat..dog) or pairs of label and column (0=cat,1=dog)."
)


def entries(table: Table, values: Sequence[str]) -> list[str]:
    """Split an option's values at commas, except those that are a column's whole name."""
    parts = ([value] if table.names.find(value) else value.split(",") for value in values)
    listed = [tidy(entry) for part in parts for entry in part if entry.strip()]
    return listed or list(values)


def named_columns(
    table: Table, values: Sequence[str], names: Sequence[str], free: Collection[int]
) -> dict[int, str]:
    """Return the class of each column that ``--classes`` names.

    ``names`` are labels or classes known so far, by which ``proba_cat`` is read as ``cat``.
    """
    asked = entries(table, values)
    expanded = [_expand(table, entry, free) for entry in asked]
    if not all(expanded):
        return columns_of(table, asked, free)
    columns = {column: name for part in expanded for column, name in part.items()}
    if len(columns) < sum(map(len, expanded)):
        raise CommandError(f"--classes names a column of {table.name} twice.")
    bare = {column: name for column, name in columns.items() if name == tidy(table.header[column])}
    for family in families(table.header, bare, names)[:1]:
        columns |= {column: family.class_of(name) or name for column, name in bare.items()}
    return columns


def _expand(table: Table, entry: str, free: Collection[int]) -> dict[int, str]:
    if table.names.find(entry):
        column = table.column(entry, "--classes")
        return {column: tidy(table.header[column])}
    if "=" in entry:
        label, _, name = entry.partition("=")
        return {table.column(name, "--classes"): tidy(label)}
    if "*" in entry:
        prefix, _, suffix = entry.partition("*")
        found = {column: between(tidy(table.header[column]), prefix, suffix) for column in free}
        if not any(found.values()):
            raise table.lacks(f"column like {entry!r}", "Correct --classes.")
        return {column: name for column, name in found.items() if name}
    if ".." in entry:
        first, last = sorted(table.column(end, "--classes") for end in entry.split("..", 1))
        return {column: tidy(table.header[column]) for column in free if first <= column <= last}
    return {}


def columns_of(table: Table, classes: Sequence[str], free: Collection[int]) -> dict[int, str]:
    """Return the columns, in the order of the classes, of the one pattern that names them all."""
    found = families(table.header, free, classes)
    complete = [family for family in found if not _missing(family.members, classes)]
    if len(complete) > 1:
        raise two_readings(table, complete)
    return in_order(table, (complete or found)[0].members if found else {}, classes)


def in_order(table: Table, columns: dict[int, str], classes: Sequence[str]) -> dict[int, str]:
    """Return one of the columns for each class."""
    if missing := _missing(columns, classes):
        which = "the class" if len(missing) == 1 else f"{count(len(missing), 'class')}:"
        raise table.lacks(f"column for {which} {preview(missing)}", HOW_TO_NAME)
    names, positions = Names(columns.values()), list(columns)
    ordered: dict[int, str] = {}
    for name in classes:
        column, *others = (positions[at] for at in names.find(name))
        if others:
            raise CommandError(
                f"Columns {column + 1} and {others[0] + 1} of {table.name} both stand for the "
                f"class {name!r}. Rename or remove one of them."
            )
        if column in ordered:
            raise table.lacks(
                f"columns of their own for {ordered[column]!r} and {name!r}", HOW_TO_NAME
            )
        ordered[column] = name
    return ordered


def _missing(columns: dict[int, str], classes: Sequence[str]) -> list[str]:
    names = Names(columns.values())
    return [name for name in classes if not names.find(name)]


def two_readings(table: Table, readings: Sequence[Family]) -> CommandError:
    first, second = (preview([table.header[at] for at in one.members], 3) for one in readings[:2])
    return CommandError(
        f"The class columns of {table.name} may be {first}, or {second}. {HOW_TO_NAME}"
    )
