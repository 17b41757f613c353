"""`LAC` on logits of single or half precision, which never widens a whole row to float64."""

from typing import NamedTuple

import numpy as np

from plausibly._arrays.chunks import CHUNK_CELLS, for_chunks, map_rows
from plausibly._arrays.logits import in_float32, surprisals, top_and_tail
from plausibly._inputs.output_checks import check_logits


class Surprisals(NamedTuple):
    """Minus the log-probabilities, as ``negated + top + tail``. The last two are columns."""

    negated: np.ndarray
    top: np.ndarray
    tail: np.ndarray

    @classmethod
    def of(cls, logits: np.ndarray) -> "Surprisals":
        """Check a matrix of logits, and make its one copy."""
        negated = np.empty(logits.shape, np.float32)
        if logits.size <= CHUNK_CELLS:
            top, tail = _reduced(logits, 0, negated)
            return cls(negated, top[:, None], tail[:, None])
        top, tail = np.empty((len(logits), 1), np.float32), np.empty((len(logits), 1))

        def fill(rows: slice) -> None:
            top[rows, 0], tail[rows, 0] = _reduced(logits[rows], rows.start, negated[rows])

        for_chunks(fill, *logits.shape)
        return cls(negated, top, tail)

    def table(self) -> np.ndarray:
        """Return the score of every class."""
        return map_rows(surprisals, *self)


def observed_surprisals(
    logits: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the score of one column in each row, whether it is the label, and the top logit."""

    def on_chunk(chunk: np.ndarray, rows: range, own: np.ndarray) -> tuple[np.ndarray, ...]:
        top, tail = _reduced(chunk, rows.start)
        chosen = chunk[np.arange(len(own)), own]
        is_label = chosen == top
        if len(may_tie := np.flatnonzero(is_label & (tail > 0.69))):  # A tie has half at most.
            is_label[may_tie] = chunk[may_tie].argmax(axis=1) == own[may_tie]
        return surprisals(-chosen, top, tail), is_label, top

    return map_rows(on_chunk, logits, range(len(logits)), columns)


def _reduced(
    chunk: np.ndarray, first_row: int, negated: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    chunk = in_float32(chunk)
    if (found := top_and_tail(chunk, negated)) is None:
        check_logits(chunk, first_row)
    assert found is not None
    return found
