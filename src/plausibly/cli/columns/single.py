"""A single column of outputs: a binary model's number, or a list with a number for each class."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.columns.families import families
from plausibly.cli.columns.layout import ClassLayout
from plausibly.cli.columns.vocabulary import NEGATIVE, says_only_output, words
from plausibly.cli.tables.spelling import key
from plausibly.cli.tables.table import Table

PAIRS = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("negative", "positive")]
"""Labels of which everyone takes the second for the positive class."""


def lone_outputs(
    layout: ClassLayout, columns: Collection[int], names: Sequence[str]
) -> dict[int, str]:
    """Return the columns named like ``prob`` or ``p_spam``, with the class that each names."""
    header, logits = layout.table.header, layout.logits
    found = {at: "" for at in columns if says_only_output(header[at], logits=logits)}
    for family in families(header, columns, names):
        if family.is_bare or says_only_output(family.pattern, logits=logits):
            found |= family.members
    return dict(sorted(found.items()))


def with_one_column(
    layout: ClassLayout, column: int, names: Sequence[str], order: Sequence[str] = ()
) -> ClassLayout:
    """Return the layout with this output. Without an ``order``, the classes must be plain.

    ``names`` are the labels, or the classes of a calibration.
    """
    table = layout.table
    if column not in table.lists:
        if len(order) not in (0, 2):
            raise InputError("With --probability, --classes takes two: the other, then its own.")
        classes = order or two_classes(table, column, table.header[column], names)
        return replace(layout, outputs=[column], classes=classes)
    if not order and {key(name) for name in names} != set(map(str, range(len(names) or 1))):
        raise InputError(
            f"The lists in {table.header[column]!r} of {table.name} do not say which class comes "
            f"first. Pass --classes in their order, such as {preview(names, 3) or '0,1,2'}."
        )
    classes = order or sorted(names, key=lambda name: int(key(name)))
    return replace(layout, outputs=[column], classes=classes, listed=range(len(classes)))


def two_classes(
    table: Table, column: int, name: str, labels: Sequence[str], usual: Sequence[str] = ()
) -> list[str]:
    """Return the other class, then that of a column: the one in its ``name``, or else the usual.

    >>> two_classes(None, 0, "p_no", ["yes", "no"]), two_classes(None, 0, "risk", ["yes", "no"])
    (['yes', 'no'], ['no', 'yes'])
    """
    pair = list(dict.fromkeys(map(key, labels)))[:2]
    if known := [list(known) for known in PAIRS if pair and set(pair) <= set(known)]:
        pair, usual = known[0], usual or known[0]
    found = families([name], [0], pair)
    named = {key(family.members[0]) for family in found}
    rest = found[0].pattern if found else name
    if not words(rest) & NEGATIVE:
        if len(named) == 1:
            return sorted(pair, key=named.__contains__)
        if usual and not named:
            return list(usual)
    raise InputError(
        f"The column {table.header[column]!r} of {table.name} does not say which of two classes "
        f"it belongs to. Pass --probability {table.header[column]!r} --classes OTHER,ITS_CLASS."
    )
