"""The part that each column plays, and the arrays that the library takes from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from plausibly._inputs.names import preview
from plausibly.cli.tables.spelling import Names, key, tidy
from plausibly.cli.tables.table import Rows, Table
from plausibly.cli.tables.totals import Totals
from plausibly.cli.terminal import CommandError, count, say

ROLES = ("outputs", "truth", "scale", "group", "weight")


@dataclass(frozen=True)
class Layout:
    """The positions of the columns that play each role.

    Attributes
    ----------
    classes
        None for regression. With one output column, it belongs to the second of two classes.
    paired
        Whether the outputs are a low and a high quantile for each target.
    group_names
        The groups of the calibration, whose spelling the table's groups take.
    """

    table: Table
    outputs: Sequence[int] = ()
    truth: Sequence[int] = ()
    scale: Sequence[int] = ()
    group: Sequence[int] = ()
    weight: Sequence[int] = ()
    classes: Sequence[Any] | None = None
    paired: bool = False
    group_names: Sequence[Any] = ()

    def __post_init__(self) -> None:
        for column in set(self.outputs) & {*self.truth, *self.group, *self.weight}:
            raise CommandError(
                f"The column {self.table.header[column]!r} cannot be the model's output and also "
                "the truth, a group or a weight."
            )

    @property
    def free(self) -> list[int]:
        """The columns that play no role."""
        taken = {column for role in ROLES for column in getattr(self, role)}
        return [column for column in range(len(self.table.header)) if column not in taken]

    def names(self) -> dict[str, list[str]]:
        """Return each role's column names, by which a later command finds the same columns."""
        header = self.table.header
        return {role: [tidy(header[at]) for at in getattr(self, role)] for role in ROLES}

    def announce(self) -> None:
        """Say which columns were taken."""
        names = self.names()
        outputs, truth = "predictions", "targets"
        if self.classes is not None:
            outputs, truth = count(len(self.classes), "class"), "labels"
            if len(self.outputs) < len(self.classes):
                outputs = f"class {self.classes[1]!r} against {self.classes[0]!r}"
        parts = zip([outputs, truth, "scales", "groups", "weights"], names.values(), strict=True)
        taken = "; ".join(f"{what} from {preview(columns)}" for what, columns in parts if columns)
        say(f"Reading {self.table.name}: {taken}.")

    def read_outputs(self, rows: Rows, totals: Totals | None = None) -> np.ndarray:
        """Return the model's outputs, without a class axis where there is one column."""
        values = rows.numbers(self.outputs)
        (totals or Totals()).check(rows, values, self.outputs)
        if self.paired and len(self.outputs) > 2:
            return values.reshape(len(values), len(self.outputs) // 2, 2)
        return values if len(self.classes or ()) == 1 else _squeezed(values)

    def read_truth(self, rows: Rows) -> np.ndarray:
        """Return the targets, or the labels spelled as their classes are."""
        if self.classes is None:
            return _squeezed(rows.numbers(self.truth))
        labels, codes = rows.distinct(self.truth[0])
        classes = Names(self.classes)
        found = [classes.find(label) for label in labels]
        if (unknown := np.array([len(matches) != 1 for matches in found])).any():
            row = int(unknown[codes].argmax())
            raise rows.refuse(
                row,
                self.truth[0],
                f"{labels[codes[row]]!r} is not among the classes {preview(self.classes)}. Correct "
                "the label, or name every class's column with --classes.",
            )
        return _objects([self.classes[matches[0]] for matches in found])[codes]

    def read_conditions(self, rows: Rows) -> dict[str, np.ndarray]:
        """Return the groups, weights and scales, as keyword arguments of the library."""
        conditions = {"scale": rows.numbers(self.scale)} if self.scale else {}
        if self.weight:
            conditions["weights"] = rows.numbers(self.weight)[:, 0]
        if self.group:
            conditions["groups"] = self._read_groups(rows)
        return conditions

    def _read_groups(self, rows: Rows) -> np.ndarray:
        spellings, codes = rows.distinct(self.group[0])
        known, new = Names(self.group_names), dict[str, str]()
        names = []
        for spelling in spellings:
            if len(found := known.find(spelling)) == 1:
                names.append(self.group_names[found[0]])
                continue
            names.append(new.setdefault(key(spelling), spelling))
        if merged := [one for one in spellings if new.get(key(one), one) != one]:
            say(f"Counting {preview(merged)} as {preview([new[key(one)] for one in merged])}.")
        return _objects(names)[codes]


def _squeezed(values: np.ndarray) -> np.ndarray:
    return values[:, 0] if values.shape[1] == 1 else values


def _objects(names: list[Any]) -> np.ndarray:
    return np.fromiter(names, object, len(names))
