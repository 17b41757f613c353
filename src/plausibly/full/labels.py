"""Training labels, and the p-value of a class that none of them has.

Where the classes come from the labels, a new row may hold another. Among the n + 1 rows, let one
that is alone in its class be stranger than any that is not, and tie with those that are. That order
treats the rows alike and ignores what classes are called, so its p-values are valid. In it every
class never seen has the same p-value, ``(1 + training rows alone in their class) / (n + 1)``. With
no such training row that is ``1 / (n + 1)``, which no level that n rows can test lets into a
region, so the column is left out.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, Home, home_of
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import UNSEEN, as_names, encode_labels, factorize, name_array
from plausibly._inputs.numbers import require
from plausibly._inputs.types import Consonance
from plausibly.full.features import one_for_each
from plausibly.prediction.classes import ClassPrediction

Classes = Iterable[Hashable]


@dataclass(frozen=True, eq=False)
class Labels:
    """The classes, each row's position among them, and the number of rows of each.

    ``meets_unseen`` says whether predictions end with a column for `UNSEEN`.
    """

    classes: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    meets_unseen: bool

    @classmethod
    def of(cls, y: np.ndarray, classes: Classes | None, *, closed: bool = False) -> Self:
        """Take the given classes, which are all that there are, or else those seen."""
        if classes is None:
            codes = factorize(y, "y")[1]
            names = y[np.unique(codes, return_index=True)[1]]
        else:
            names = as_names(list(classes), "classes")
            if len(factorize(names, "classes")[0]) != len(names):
                raise InputError(Option("classes", classes), " repeats a name. List each once.")
            codes, closed = encode_labels(y, names, "y"), True
        counts = np.bincount(codes, minlength=len(names))
        return cls(names, codes, counts, not closed and 1 in counts)

    @classmethod
    def read(cls, y: ArrayLike | None, rows: int, classes: Classes | None) -> Self:
        """Take one label for each row, refusing fractions."""
        labels = one_for_each(y, rows, as_names)
        if labels.dtype.kind == "f":
            whole = np.isfinite(labels) & (labels == labels.round())
            require(
                whole, labels, "y", "Labels are names or whole numbers. For targets, use Ridge."
            )
        return cls.of(labels, classes)

    @property
    def columns(self) -> np.ndarray:
        """The name of each column of a prediction."""
        return name_array([*self.classes.tolist(), UNSEEN]) if self.meets_unseen else self.classes

    def in_columns(self, values: np.ndarray, fill: float) -> np.ndarray:
        """Spread values by row and class seen over all columns, unless they fill those already."""
        if values.shape[1] == len(self.columns):
            return values
        table = np.full((len(values), len(self.columns)), fill, values.dtype)
        table[:, np.flatnonzero(self.counts)] = values
        return table

    def p_values(self, of_seen: np.ndarray) -> np.ndarray:
        """Complete the p-values with that of a class in which the new row would be alone."""
        alone = np.count_nonzero(self.counts == 1)
        return self.in_columns(of_seen, (1 + alone) / (len(self.codes) + 1))

    def prediction(
        self, p_values: np.ndarray, scores: np.ndarray, X: ArrayLike | None, consonance: Consonance
    ) -> ClassPrediction:
        """Wrap results by row and class. One without any scores infinity, so is never the label."""
        home = home_of(X)
        return ClassPrediction.from_p_values(
            home.put(self.p_values(p_values)),
            classes=self.columns,
            scores=home.put(self.in_columns(scores, np.inf)),
            consonance=consonance,
            calibration_size=len(self.codes),
        ).indexed_like(X)


def give_labels(labels: np.ndarray, home: Home) -> Array:
    """Return numbers in the caller's library, and other names in NumPy."""
    return home.put(labels) if labels.dtype.kind in "biuf" else labels


def require_stretch(consonance: Consonance) -> None:
    """Refuse another repair for real targets."""
    if consonance != "stretch":
        raise InputError(Option("consonance", consonance), " is for classes. Leave it out.")
