"""Calibration across folds: each held-out score is compared with what its own model says."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly._inputs.groups import Groups
from plausibly._inputs.types import FilePath
from plausibly.reference import Reference
from plausibly.split.calibration import Calibration


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CrossCalibration(Calibration):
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

    def save(self, path: FilePath) -> NoReturn:
        """Refuse: the scores mean nothing without the model of each fold."""
        raise InputError(
            "A calibration across folds needs the model of each fold. Save the whole estimator, "
            "as with joblib.dump, or calibrate without cv."
        )

    def __repr__(self) -> str:
        groups = "" if self.group_names is None else f"; {len(self.group_names):,} groups"
        return f"{type(self).__name__}(rows: {self.size:,}; folds: {self.folds:,}{groups})"


def group_codes(groups: Groups | None, rows: int) -> tuple[np.ndarray, int]:
    """Return each held-out score's group code, and the number of codes that a new row can have."""
    return (np.zeros(rows, np.intp), 1) if groups is None else (groups.codes, len(groups.names) + 1)
