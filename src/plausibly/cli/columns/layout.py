"""The part that each column plays, and the arrays that the library takes from them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from plausibly._arrays.lazy import lazy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import as_objects, preview
from plausibly.cli.tables.spelling import Names, key, tidy
from plausibly.cli.tables.table import Rows, Table
from plausibly.cli.tables.totals import Totals
from plausibly.cli.tables.written_numbers import Notation
from plausibly.cli.terminal import count, say

ROLES = ("outputs", "truth", "scale", "group", "weight")


@dataclass(frozen=True)
class Layout(ABC):
    """The positions of the columns that play each role.

    Attributes
    ----------
    group_names
        The groups of the calibration, whose spelling the table's groups take.
    """

    table: Table
    outputs: Sequence[int] = ()
    truth: Sequence[int] = ()
    scale: Sequence[int] = ()
    group: Sequence[int] = ()
    weight: Sequence[int] = ()
    group_names: Sequence[object] = ()

    def __post_init__(self) -> None:
        for column in set(self.outputs) & {*self.truth, *self.group, *self.weight}:
            raise InputError(
                f"The column {self.table.header[column]!r} cannot be the model's output and also "
                "the truth, a group or a weight."
            )

    @property
    def free(self) -> list[int]:
        """The columns that play no role."""
        taken = {column for role in ROLES for column in getattr(self, role)}
        return [column for column in range(len(self.table.header)) if column not in taken]

    @property
    def kept(self) -> list[int]:
        """The columns that ``predict`` passes on."""
        return list(range(len(self.table.header)))

    @property
    def numeric_truth(self) -> Sequence[int]:
        return ()

    @lazy
    def notation(self) -> Notation:
        return self.table.notation([*self.outputs, *self.numeric_truth, *self.scale, *self.weight])

    @property
    def plain_numbers(self) -> list[int]:
        """The columns that Polars may parse as it reads them."""
        return [*self.outputs, *self.numeric_truth] if self.notation.is_plain else []

    def names(self) -> dict[str, list[str]]:
        """Return each role's column names, by which a later command finds the same columns."""
        header = self.table.header
        return {role: [tidy(header[at]) for at in getattr(self, role)] for role in ROLES}

    def announce(self) -> None:
        """Say which columns were taken."""
        captions = [*self._captions, "scales", "groups", "weights"]
        parts = zip(captions, self.names().values(), strict=True)
        taken = "; ".join(f"{what} from {preview(columns)}" for what, columns in parts if columns)
        say(f"Reading {self.table.name}: {taken}.")

    @property
    @abstractmethod
    def _captions(self) -> tuple[str, str]:
        """What to call the outputs and the truth."""

    def read_outputs(self, rows: Rows, totals: Totals | None = None) -> np.ndarray:
        """Return the model's outputs in the shape that the library takes."""
        values = rows.numbers(self.outputs, self.notation)
        (totals or Totals()).check(rows, values, self.outputs)
        return values

    @abstractmethod
    def read_truth(self, rows: Rows) -> np.ndarray:
        """Return the targets, or the labels spelled as their classes are."""

    def results(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return those columns of a prediction's frame that ``predict`` adds."""
        return frame

    def header_of(self, frame: pl.DataFrame) -> list[str]:
        """Return the names of the `kept` columns, and then new ones that differ from them."""
        header = [self.table.header[column] for column in self.kept]
        for name in frame.columns[len(header) :]:
            while self.table.names.find(name):
                name = f"conformal_{name}"
            header.append(name)
        return header

    def read_conditions(self, rows: Rows) -> dict[str, Any]:
        """Return the groups, weights and scales, as keyword arguments of the library."""
        conditions = {"scale": rows.numbers(self.scale, self.notation)} if self.scale else {}
        if self.weight:
            conditions["weights"] = rows.numbers(self.weight, self.notation)[:, 0]
        if self.group:
            conditions["groups"] = self._read_groups(rows)
        return conditions

    def _read_groups(self, rows: Rows) -> np.ndarray:
        spellings, codes = rows.distinct(self.group[0])
        known, new = Names(self.group_names), dict[str, str]()
        names: list[object] = []
        for spelling in spellings:
            if len(found := known.find(spelling)) == 1:
                names.append(self.group_names[found[0]])
                continue
            names.append(new.setdefault(key(spelling), spelling))
        if merged := [one for one in spellings if new.get(key(one), one) != one]:
            say(f"Counting {preview(merged)} as {preview([new[key(one)] for one in merged])}.")
        return as_objects(names)[codes]


@dataclass(frozen=True)
class ClassLayout(Layout):
    """The columns of a classifier.

    Attributes
    ----------
    classes
        A binary model's one column belongs to the second.
    listed
        Where each class stands in the lists, if the outputs are one column of lists.
    """

    classes: Sequence[Any] = ()
    listed: Sequence[int] = ()
    logits: bool = False

    @property
    def is_binary(self) -> bool:
        """Whether one number stands for two classes."""
        return len(self.classes) == 2 and len(self.outputs) == 1 and not self.listed

    @property
    def kept(self) -> list[int]:
        return sorted(set(super().kept) - set(self.outputs))  # The p-values stand for them.

    @property
    def _captions(self) -> tuple[str, str]:
        if self.is_binary:
            return f"class {self.classes[1]!r} against {self.classes[0]!r}", "labels"
        return count(len(self.classes), "class"), "labels"

    def read_outputs(self, rows: Rows, totals: Totals | None = None) -> np.ndarray:
        if self.listed:
            return rows.lists(self.outputs[0], len(self.listed))[:, list(self.listed)]
        values = super().read_outputs(rows, totals)
        return values[:, 0] if self.is_binary else values

    def read_truth(self, rows: Rows) -> np.ndarray:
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
        return as_objects([self.classes[matches[0]] for matches in found])[codes]


class WholeClassLayout(ClassLayout):
    """A classifier's columns, which are all passed on."""

    @property
    def kept(self) -> list[int]:
        return list(range(len(self.table.header)))


@dataclass(frozen=True)
class RealLayout(Layout):
    """The columns of a regression model: a prediction or two quantiles for each of ``targets``."""

    targets: Sequence[str] = ()
    _captions = ("predictions", "targets")

    @property
    def numeric_truth(self) -> Sequence[int]:
        return self.truth

    def read_outputs(self, rows: Rows, totals: Totals | None = None) -> np.ndarray:
        values = super().read_outputs(rows, totals)
        axes = len(self.targets), len(self.outputs) // len(self.targets)
        return values.reshape(len(values), *(length for length in axes if length > 1))

    def read_truth(self, rows: Rows) -> np.ndarray:
        values = rows.numbers(self.truth, self.notation)
        return values[:, 0] if len(self.truth) == 1 else values

    def results(self, frame: pl.DataFrame) -> pl.DataFrame:
        # The table has the predictions already, and knows several targets by its own names.
        ends = frame.select(pl.col("^(lower|upper).*$")).fill_nan(None)
        if len(self.targets) > 1:
            ends.columns = [f"{end}_{y}" for y in self.targets for end in ("lower", "upper")]
        return ends
