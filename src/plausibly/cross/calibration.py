"""Calibration across folds: each held-out score is compared with what its own model says."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly._inputs.groups import Groups
from plausibly._inputs.types import FilePath, Names
from plausibly.prediction.basis import Basis
from plausibly.reference import Reference


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossCalibration:
    """The held-out scores of K folds, N in all.

    A new row has ``p = (c + sum over folds of #{held-out scores >= its score}) / (c + N)``. The
    splitter holds each row out c times, as a rule once. That is close to a weighted mean of K
    split p-values, so under exchangeability a region misses with probability at most
    ``2 alpha + 2 (1 - alpha) (K - 1) / (N + K)``, and jackknife+ with at most ``2 alpha``.

    Attributes
    ----------
    reference
        One score for each row, whatever its fold. It says which strata are too small.
    by_fold
        The scores that rank new rows: for each fold, or for each side of an interval.
    """

    weighted = False

    reference: Reference
    folds: int
    repeats: int
    by_fold: tuple[Reference, ...]

    @classmethod
    def pooled(
        cls,
        scores: np.ndarray,
        rows: Sequence[np.ndarray],
        groups: Groups | None,
        columns: np.ndarray | None = None,
        class_names: tuple[Hashable, ...] | None = None,
        **settings: Any,
    ) -> Self:
        """Take the folds' scores end to end. Groups and true classes follow the same order."""
        first = np.sort(np.unique(np.concatenate(rows), return_index=True)[1])
        reference = Reference.of(
            scores[first],
            groups=None if groups is None else groups._replace(codes=groups.codes[first]),
            part=None if columns is None else columns[first],
            parts=len(class_names or [None]),
            part_names=class_names,
        )
        repeats = -(-len(scores) // len(first))
        return cls(reference=reference, folds=len(rows), repeats=repeats, **settings)

    @property
    def basis(self) -> Basis:
        """How many rows stand behind each group and class."""
        return self.reference.basis

    @property
    def size(self) -> int:
        """The number of rows that were held out."""
        return self.reference.size

    @property
    def group_names(self) -> tuple[Hashable, ...] | None:
        """The groups, or None."""
        return self.reference.group_names

    def save(self, path: FilePath) -> NoReturn:
        """Refuse: the scores mean nothing without the model of each fold."""
        raise InputError(
            "A calibration across folds needs the model of each fold. Save the whole estimator, "
            "as with joblib.dump, or calibrate without cv."
        )

    def __repr__(self) -> str:
        groups = "" if self.group_names is None else f"; {len(self.group_names):,} groups"
        return f"{type(self).__name__}(rows: {self.size:,}; folds: {self.folds:,}{groups})"


def held_out_groups(
    groups: Names | None, rows: Sequence[np.ndarray], count: int
) -> tuple[Groups | None, np.ndarray, int]:
    """Return the group of each held-out score, its code, and the codes that a new row can have."""
    order = np.concatenate(rows)
    if groups is None:
        return None, np.zeros(len(order), np.intp), 1
    names, codes = Groups.read(groups, (count,))
    return Groups(names, codes[order]), codes[order], len(names) + 1
