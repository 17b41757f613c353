"""The lowest threshold that can be shown to keep a precision, which need not rise with it."""

from bisect import bisect_left
from math import ceil

import numpy as np

from plausibly.risk.hypotheses import binomial_p_values, fallback, flawless_rows_needed, shuffled

STARTS = np.array([1.5, 3, 4.5, 6, 8, 16, 64])
"""Where tests begin, in multiples of the rows that a flawless model needs."""
WEIGHTS = np.array([2, 4, 8, 8, 6, 1, 1])


def delta_by_rank(rows: int, alpha: float, delta: float) -> np.ndarray:
    """Share delta among the tests of the top 0, 1, ..., n rows. No row has a say in it.

    Too early a start fails by chance, and too late a start is past the answer, so there are
    several. Those that the rows cannot reach give way to the others.
    """
    fewest = flawless_rows_needed(alpha, delta)
    ranks = np.ceil(STARTS * fewest).astype(np.intp)
    usable = ranks <= rows // 2
    if not usable.any():
        return np.bincount([min(fewest, rows)], [delta], rows + 1)
    return np.bincount(ranks[usable], delta * WEIGHTS[usable] / WEIGHTS[usable].sum(), rows + 1)


def rows_to_flag(ranked: np.ndarray, errors: np.ndarray, alpha: float, delta: float) -> int:
    """Return the most top rows whose false share is shown to be at most alpha; 0 if none is.

    Every rank k is tested in turn by the binomial law of its ``errors[k]``, under the fallback
    procedure. That is valid although the rows place the thresholds. With ties broken at random the
    false share is continuous in the threshold, so a stretch of good thresholds has the share alpha
    at both ends, and so have the rows between them. Given how many rows lie there and above, which
    fixes the level that reaches its lower end, the errors at that end are exactly binomial.
    """
    shares, ranks = delta_by_rank(len(ranked), alpha, delta), np.arange(len(errors))
    # A p-value rises only at an error, so other ranks pass whenever the one before does.
    tested = (shares > 0) | (np.diff(errors, prepend=0) > 0)
    p_values, hopeful = np.where(tested, 1.0, 0.0), tested & (errors < alpha * ranks)
    p_values[hopeful] = binomial_p_values(errors[hopeful], ranks[hopeful], alpha)
    # A start vouches for the thresholds below it, and a threshold cannot part a tie.
    whole = np.concatenate([[False], ranked[:-1] > ranked[1:], [True]])
    return int(np.flatnonzero(fallback(p_values, shares) & (shares == 0) & whole).max(initial=0))


def by_evidence(evidence: np.ndarray, positive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the evidence in falling order, and the negatives among the top 0, 1, ..., n rows."""
    order = np.argsort(-evidence)
    ranked = evidence[order]
    if (ranked[:-1] == ranked[1:]).any():
        order = shuffled(len(evidence))
        order = order[np.argsort(-evidence[order])]
    return ranked, np.append(0, np.cumsum(~positive[order]))


def rows_it_would_take(errors: np.ndarray, alpha: float, delta: float) -> int | None:
    """Estimate how many rows like these would show the precision; None if they fall short of it."""
    ranks = np.arange(1, len(errors))
    margins = (alpha * ranks - errors[1:]) / np.sqrt(ranks)
    if margins.max() <= 0:
        return None
    best = int(margins.argmax()) + 1

    def passes(flagged: int) -> bool:
        wrong = ceil(errors[best] * flagged / best)
        return bool(binomial_p_values(wrong, flagged, alpha) <= delta / 4)

    return ceil(len(ranks) * max(1.5, bisect_left(range(2**30), True, key=passes) / best))
