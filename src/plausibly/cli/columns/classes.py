"""A classifier's outputs, from the options and the header alone."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview
from plausibly.cli.columns.families import Family, between, families, without_output_words
from plausibly.cli.columns.layout import ClassLayout
from plausibly.cli.columns.options import Columns, entries
from plausibly.cli.columns.single import lone_outputs, two_classes, with_one_column
from plausibly.cli.columns.vocabulary import LOGIT, may_hold_labels, output_words, words
from plausibly.cli.tables.spelling import Names, key, tidy
from plausibly.cli.tables.table import Table
from plausibly.cli.terminal import count

HOW_TO_NAME = (
    "Name the class columns with --classes, as a list (cat,dog), a pattern ('proba_*'), a range "
    "(cat..dog) or pairs of label and column (0=cat,1=dog)."
)


def by_options(layout: ClassLayout, columns: Columns, names: Sequence[str]) -> ClassLayout:
    """Return the layout with the outputs that ``--classes`` or ``--probability`` names.

    ``names`` are labels or classes known so far, by which ``new_cat`` is read as ``cat``.
    """
    table = layout.table
    asked = entries(table, columns.classes)
    if columns.probability is not None:
        column = table.column(columns.probability, "--probability")
        return with_one_column(layout, column, names, asked)
    expanded = [_expand(table, entry, layout.free) for entry in asked]
    if not all(expanded):
        return by_names(layout, asked, in_order=True)
    found = {column: name for part in expanded for column, name in part.items()}
    if len(found) < sum(map(len, expanded)):
        raise InputError(f"--classes names a column of {table.name} twice.")
    if len(found) == 1:
        [(column, name)] = found.items()
        if column in table.lists:
            return with_one_column(layout, column, names)
        return replace(layout, outputs=[column], classes=two_classes(table, column, name, names))
    whole = {column: name for column, name in found.items() if name == tidy(table.header[column])}
    known = names or [without_output_words(name) for name in whole.values()]
    for family in families(table.header, whole, known)[:1]:
        found |= {column: family.class_of(name) or name for column, name in whole.items()}
    return with_columns(layout, found)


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
        if not table.ordered:
            raise InputError(f"The keys of {table.name} have no order. Give --classes as a list.")
        first, last = sorted(table.column(end, "--classes") for end in entry.split("..", 1))
        return {column: tidy(table.header[column]) for column in free if first <= column <= last}
    return {}


def by_names(
    layout: ClassLayout,
    classes: Sequence[str],
    *,
    binary: bool | None = None,
    in_order: bool = False,
) -> ClassLayout:
    """Return the layout with the outputs for these classes whose names are unmistakable.

    ``binary`` says whether they are one number, if that is known, and ``in_order`` that a list
    follows the order of the classes.
    """
    table = layout.table
    family = None if binary else class_family(layout, classes)
    may_be_binary = len(classes) == 2 and binary is not False
    candidates = [at for at in layout.free if may_be_binary or at in table.lists]
    found = [
        column
        for column, name in lone_outputs(layout, candidates, classes).items()
        if name or column in table.lists or not may_hold_labels(table.header[column])
        if not (binary and key(name) == key(classes[0]))
    ]
    if family and (family.size > 1 or not found):
        return conformed(with_columns(layout, family.members), classes)
    column = only_output(layout, found, classes)
    order = classes if in_order and column in table.lists else ()
    return with_one_column(layout, column, classes, order)


def class_family(layout: ClassLayout, names: Sequence[str]) -> Family | None:
    """Return the pattern that names most classes: alone, or beside a word for an output."""
    table, marks = layout.table, output_words(logits=layout.logits)
    found = families(table.header, layout.free, names)
    found = [family for family in found if family.is_bare or words(family.pattern) & marks]
    if not found:
        return None
    best = found[0]
    readings = [list(family.members) for family in found if family.size == best.size]
    if best.is_bare and best.numbered and best.size == 2:  # Features are numbered so too.
        lone = lone_outputs(layout, layout.free, ())
        readings += [[at] for at in lone if not may_hold_labels(table.header[at])]
    if len(readings) > 1 and best.size > 1:
        raise _two_readings(table, readings)
    return best


def only_output(layout: ClassLayout, found: list[int], names: Sequence[str]) -> int:
    """Return the one column that was found, or else say what was looked for."""
    table = layout.table
    if len(found) == 1:
        return found[0]
    if found:
        raise _two_readings(table, [[column] for column in found])
    remedies = [HOW_TO_NAME, "For one column, pass --probability."]
    for family in families(table.header, layout.free, names)[:1]:
        if family.size > 1:
            example = table.header[min(family.members)]
            remedies.insert(0, f"If {example!r} is one, pass --classes '{family.pattern}'.")
    if not layout.logits and any(words(name) & LOGIT for name in table.header):
        remedies.insert(0, "For logits, pass --logits.")
    if len(names) > len(table.header):
        remedies.append("For regression, pass --target in place of --label.")
    raise table.lacks(f"outputs that are plainly named for {preview(names, 4)}", " ".join(remedies))


def _two_readings(table: Table, readings: Sequence[Sequence[int]]) -> InputError:
    first, second = (preview([table.header[at] for at in one], 3) for one in readings[:2])
    return InputError(
        f"The outputs in {table.name} may be {first}, or {second}. {HOW_TO_NAME} For one column, "
        "pass --probability."
    )


def with_columns(layout: ClassLayout, classes: dict[int, str]) -> ClassLayout:
    """Return the layout with a column for each class."""
    return replace(layout, outputs=list(classes), classes=list(classes.values()))


def conformed(layout: ClassLayout, classes: Sequence[object]) -> ClassLayout:
    """Return the layout with its outputs in the order of these classes, and spelled as they are."""
    table, wanted = layout.table, [str(name) for name in classes]
    names = Names(own := layout.classes)
    found = [names.find(name) for name in wanted]
    if missing := [name for name, matches in zip(wanted, found, strict=True) if not matches]:
        which = "the class" if len(missing) == 1 else f"{count(len(missing), 'class')}:"
        raise table.lacks(f"column for {which} {preview(missing)}", HOW_TO_NAME)
    for name, matches in zip(wanted, found, strict=True):
        if len(matches) > 1:
            raise InputError(
                f"Two outputs in {table.name} stand for the class {name!r}. Rename or remove one."
            )
    order = [matches[0] for matches in found]
    if len(set(order)) < len(order):
        raise table.lacks(f"column of its own for each of {preview(wanted)}", HOW_TO_NAME)
    if layout.is_binary and order != [0, 1]:
        raise InputError(
            f"The column {table.header[layout.outputs[0]]!r} of {table.name} is taken for the "
            f"class {own[1]!r}, but one for {wanted[-1]!r} is needed. Name it with --probability "
            f"and --classes {','.join(wanted)}."
        )
    if layout.listed:
        if len(order) < len(own):
            raise InputError(f"--classes must name just the classes {preview(wanted)}.")
        return replace(layout, classes=classes, listed=[layout.listed[at] for at in order])
    outputs = layout.outputs if layout.is_binary else [layout.outputs[at] for at in order]
    return replace(layout, outputs=outputs, classes=classes)


def spelled(layout: ClassLayout, labels: Sequence[str]) -> ClassLayout:
    """Return the layout with classes spelled as the labels are, or as numbers if all are whole."""
    classes = [str(name) for name in layout.classes]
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
