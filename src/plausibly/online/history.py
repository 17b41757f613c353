"""Ranking each score of a stream among all that came before it."""

import numpy as np

_GROWTH = 16


class History:
    """All scores so far, in sorted runs that grow sixteenfold, so that a row costs O(log n).

    >>> history = History(np.array([1.0, 2.0, 3.0]))
    >>> history.add(np.array([2.0, 0.0, 2.0]))
    (array([1, 4, 1]), array([1, 0, 2]))
    """

    def __init__(self, scores: np.ndarray) -> None:
        self.runs, self.size = [np.sort(scores)], len(scores)

    def add(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Take in scores, and return how many earlier ones exceed each, and how many equal it."""
        order = np.argsort(scores, kind="stable")
        ordered, runs = scores[order], self.runs
        greater, equal = _greater_before(order), np.arange(len(scores))
        equal -= ordered.searchsorted(ordered)
        for run in runs:
            up_to = run.searchsorted(ordered, "right")
            greater += len(run) - up_to
            equal += up_to - run.searchsorted(ordered)
        runs.append(ordered)
        while len(runs) > 1 and len(runs[-2]) <= _GROWTH * max(len(runs[-1]), _GROWTH):
            runs[-2:] = [_merged(runs[-2:])]
        self.size += len(scores)
        counts = np.empty((2, len(scores)), np.intp)
        counts[:, order] = greater, equal
        return counts[0], counts[1]

    @property
    def scores(self) -> np.ndarray:
        """All the scores, sorted."""
        return _merged(self.runs)


def _merged(runs: list[np.ndarray]) -> np.ndarray:
    return np.sort(np.concatenate(runs), kind="stable")  # This sort finds and merges the runs.


def _greater_before(order: np.ndarray) -> np.ndarray:
    """For rows sorted by score, count the later ones in that order that came earlier in time.

    The rows are split by each bit of their number in turn. A row with the bit set came after
    those of its block that lack it.
    """
    size = len(order)
    rows, counts = order.astype(np.int64), np.zeros(size, np.int64)
    for bit in reversed(range((size - 1).bit_length() if size else 0)):
        is_late, half = (rows >> bit) & 1, 1 << bit
        block = rows >> (bit + 1) << (bit + 1)
        place = np.arange(size) - block
        late_before = np.cumsum(is_late) - is_late - (block >> 1)
        early_before = place - late_before
        counts += is_late * (half - early_before)
        moved = block + np.where(is_late, half + late_before, early_before)
        rows[moved], counts[moved] = rows.copy(), counts.copy()
    return counts[order]
