"""The books of a pool: which rows have labels, which were skipped, and which calibrate."""

from collections.abc import Hashable

import numpy as np
from numpy.typing import ArrayLike

from plausibly._inputs.errors import InputError, Row
from plausibly._inputs.names import as_names, encode_labels, factorize
from plausibly._inputs.numbers import require_shape
from plausibly.estimators.active.priorities import first_by
from plausibly.estimators.protocols import Rows


class Ledger:
    """What is known of each row of a pool.

    Attributes
    ----------
    turn
        Each row's place in one random order, which settles every random choice.
    open
        Whether the row may still be asked for.
    calibrating
        Whether the row was drawn for calibration.
    """

    def __init__(
        self, turn: np.ndarray, calibration_turns: range, classes: tuple[Hashable, ...] | None
    ) -> None:
        self.turn = turn
        self.open = np.ones(len(turn), bool)
        self.calibrating = (calibration_turns.start <= turn) & (turn < calibration_turns.stop)
        self.classes = classes
        self.labels: dict[int, Hashable] = {}

    def record(self, rows: ArrayLike, labels: Rows | Hashable) -> None:
        """Keep the labels, or none of them if any is refused."""
        rows, labels = self.positions(rows), np.atleast_1d(as_names(labels, "labels"))
        require_shape(labels, rows.shape, "labels")
        if self.classes is None:
            names, codes = factorize(labels, "labels")
        else:
            names, codes = list(self.classes), encode_labels(labels, self.classes)
        told: dict[int, Hashable] = {}
        kept = next(iter(self.labels.values()), names[0] if names else None)
        for row, code in zip(rows.tolist(), codes.tolist(), strict=True):
            label = names[code]
            if isinstance(label, str) != isinstance(kept, str):
                raise InputError(
                    Row(row),
                    f" has the label {label!r}, and another has {kept!r}. Use text or numbers "
                    "throughout, or list the classes with classes=.",
                )
            if told.setdefault(row, label) != label:
                raise InputError(Row(row), f" is both {told[row]!r} and {label!r}. Pass one.")
        self.labels.update(told)
        self.open[rows] = False

    def drop(self, rows: ArrayLike) -> None:
        """Close rows without a label. Open rows, next in turn, replace those that calibrated."""
        rows = np.unique(self.positions(rows))
        for row in rows.tolist():
            self.labels.pop(row, None)
        lost = np.count_nonzero(self.calibrating[rows])
        self.open[rows] = self.calibrating[rows] = False
        spare = np.flatnonzero(self.open & ~self.calibrating)
        self.calibrating[spare[first_by([self.turn[spare]], int(lost))]] = True

    def labelled(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the labelled rows in ascending order, and their labels."""
        rows = sorted(self.labels)
        return np.array(rows, np.intp), np.array([self.labels[row] for row in rows])

    def trains(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Mark the rows that do not calibrate, and one of each class that they lack.

        A rare class may turn up first among the calibration rows; the model must still meet it.
        """
        trains = ~self.calibrating[rows]
        classes, first = np.unique(labels, return_index=True)
        trains[first[~np.isin(classes, labels[trains])]] = True
        return trains

    def positions(self, rows: ArrayLike) -> np.ndarray:
        """Return rows as an array, refusing what is no position in the pool."""
        numbers, size = np.atleast_1d(as_names(rows, "rows")), len(self.turn)
        if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
            raise InputError(
                f"rows holds {numbers.dtype} in shape {numbers.shape}. "
                "Pass a list of positions in the pool, as ask returns them."
            )
        if (outside := (numbers < 0) | (numbers >= size)).any():
            row = int(numbers[np.argmax(outside)])
            raise InputError(Row(row), f" is not in the pool. Positions are 0 to {size - 1}.")
        return numbers.astype(np.intp)
