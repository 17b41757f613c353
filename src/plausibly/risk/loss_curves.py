"""Every calibration row's loss as a function of the threshold, and the threshold that is safe."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import ceil, inf, log, log1p
from typing import Self

import numpy as np

from plausibly._arrays.bisection import first_failure
from plausibly._arrays.chunks import map_rows
from plausibly._arrays.lazy import lazy
from plausibly._inputs.errors import InputError, Option, warn
from plausibly._inputs.numbers import LEVEL_TOLERANCE
from plausibly.prediction.level import rows_needed
from plausibly.reference import Reference
from plausibly.risk.hypotheses import (
    allowed_errors,
    bets,
    betting_p_value,
    fallback,
    flawless_rows_needed,
    shuffled,
)
from plausibly.risk.label_columns import Truth, flat_rows
from plausibly.risk.losses import LossSteps

MOST_MERGED_STEPS = 2**20
"""Beyond this, searching each row's steps is quicker than merging them, and takes no memory."""


@dataclass(frozen=True, eq=False)
class RisingLosses:
    """Losses that rise with the threshold.

    Attributes
    ----------
    knots, losses
        As in `LossSteps`.
    starts
        Where each row's steps begin, then their number.
    zero_or_one
        Whether no loss can be anything else.
    """

    knots: np.ndarray
    starts: np.ndarray
    losses: np.ndarray | None
    zero_or_one: bool

    @classmethod
    def of(cls, batches: Iterable[LossSteps], *, zero_or_one: bool) -> Self:
        """Join batches, which agree in their type of number."""
        knots, counts, losses = bytearray(), [np.zeros(1, np.intp)], []
        for batch in batches:
            knots += batch.knots.data  # This grows in place, where concatenating needs two copies.
            counts.append(batch.counts)
            losses += [] if batch.losses is None else [batch.losses]
        return cls(
            np.frombuffer(knots, batch.knots.dtype),
            np.cumsum(np.concatenate(counts)),
            np.concatenate(losses) if losses else None,
            zero_or_one,
        )

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.starts) - 1

    @lazy
    def reference(self) -> Reference:
        """The negated knots, each weighing its step: ``p = (1 + sum of losses) / (n + 1)``."""
        counts = np.diff(self.starts)
        if self.losses is None:
            heights = np.repeat(1 / np.maximum(counts, 1), counts)
        else:
            heights, first = np.diff(self.losses, prepend=0), self.starts[:-1][counts > 0]
            heights[first] = self.losses[first]
        order = np.argsort(self.knots)
        # A row weighs 1 in all, so what it can never lose lies below every score.
        total = np.cumsum(heights[order]).clip(None, self.size)
        return Reference(
            knots=np.concatenate([[-inf], -self.knots[order][::-1], [inf]]),
            mass=np.concatenate([[self.size], total[::-1], [0.0]]),
            starts=np.array([0, len(order) + 2]),
            size=self.size,
        )

    def at(self, threshold: float, rows: np.ndarray) -> np.ndarray:
        """Return the losses of these rows when the labels below the threshold are dropped."""
        starts, ends = self.starts[rows], self.starts[rows + 1]
        if len(self.knots) == 0:
            return np.zeros(len(rows))
        found = first_failure(lambda at: self.knots[at] < threshold, starts, ends, self._longest)
        if self.losses is None:
            return (found - starts) / np.maximum(ends - starts, 1)
        return np.where(found > starts, self.losses[found - 1], 0.0)

    def threshold(self, alpha: float, delta: float | None) -> float:
        """Return the highest threshold whose risk is at most alpha, on average or but for delta."""
        if delta is None:
            needed = rows_needed(alpha)
        elif self.zero_or_one:
            needed = flawless_rows_needed(alpha, delta)
        else:
            needed = ceil(-log(delta) / log1p(alpha))
        if self.size < needed:
            warn(
                Option("alpha", float(f"{alpha:g}")),
                f" needs at least {needed:,} calibration rows, and there are {self.size:,}, "
                "so every label is kept.",
            )
            return -inf
        if delta is not None and not self.zero_or_one:
            return self._by_betting(alpha, delta)
        if delta is not None:
            most = float(allowed_errors(self.size, alpha, delta))
        elif len(self.knots) <= MOST_MERGED_STEPS:
            return -float(self.reference.threshold(alpha))
        else:
            most = (alpha + LEVEL_TOLERANCE) * (self.size + 1) - 1
        return self._highest(np.arange(self.size), lambda losses: losses.sum() <= most)

    def _by_betting(self, alpha: float, delta: float) -> float:
        """The stakes ignore the threshold under test, so the p-value rises with it."""
        rows = shuffled(self.size)
        pilot = rows[: min(self.size // 10 + 1, 1000)]
        guess = self._highest(pilot, lambda losses: losses.mean() <= alpha)
        stakes = bets(self.at(guess, rows), alpha, delta, known_from=len(pilot))
        return self._highest(rows, lambda losses: betting_p_value(losses, alpha, stakes) <= delta)

    def _highest(self, rows: np.ndarray, is_safe: Callable[[np.ndarray], bool]) -> float:
        """Return the highest threshold at which these rows' losses are safe.

        Bisection of a sample of the knots leaves few in doubt, so all of them are never sorted.
        """

        def is_unsafe(threshold: float) -> bool:
            return not is_safe(self.at(threshold, rows))

        if not is_unsafe(inf):
            return inf
        safe, unsafe = -inf, inf
        for stride in dict.fromkeys([len(self.knots) // MOST_MERGED_STEPS + 1, 1]):
            knots = self.knots[::stride]
            parts = np.array_split(knots, len(knots) // MOST_MERGED_STEPS + 1)
            inside = [np.unique(part[(part > safe) & (part < unsafe)]) for part in parts]
            ladder = np.sort(np.concatenate([[safe, unsafe], *inside]))
            rung = bisect_left(ladder, True, 1, len(ladder) - 1, key=is_unsafe)
            safe, unsafe = ladder[rung - 1 : rung + 1].tolist()
        return safe

    @lazy
    def _longest(self) -> int:
        return int(np.diff(self.starts).max())


def precision_candidates(logits: bool) -> np.ndarray:
    """Return thresholds from 0.007 to 0.999, evenly spaced in log odds and exact in float32."""
    log_odds = np.arange(-5, 7.1, 0.125)
    return (log_odds if logits else 1 / (1 + np.exp(-log_odds))).astype(np.float32)


def false_shares(candidates: np.ndarray, probs: np.ndarray, truth: Truth) -> np.ndarray:
    """Return, by row and candidate, the false share of the kept labels; NaN if none is kept."""
    width = len(candidates) + 1

    def shares(probs: np.ndarray, true: np.ndarray, unknown: np.ndarray | None) -> np.ndarray:
        cells = np.searchsorted(candidates, probs, side="right")
        cells = cells if unknown is None else np.where(unknown, 0, cells)
        cells += width * np.arange(len(probs))[:, None]
        kept, found = (
            np.bincount(some, minlength=width * len(probs)).reshape(-1, width)[:, :0:-1].cumsum(1)
            for some in (cells.ravel(), cells[true])
        )
        return ((kept - found) / np.where(kept > 0, kept, np.nan))[:, ::-1].astype(np.float32)

    matrices = [None if values is None else flat_rows(values) for values in (probs, *truth)]
    return map_rows(shares, *matrices, row_cells=width + flat_rows(probs).shape[1])


@dataclass(frozen=True, eq=False)
class FalseShares:
    """The `false_shares` of every row. They may rise or fall with the threshold."""

    candidates: np.ndarray
    shares: np.ndarray

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.shares)

    @property
    def reference(self) -> Reference:
        """There is none: a label has a p-value only under a loss that rises."""
        raise InputError(
            "A precision is promised only with high probability, so it has no p-values. Pass ",
            Option("delta", 0.05),
            " with alpha.",
        )

    def threshold(self, alpha: float, delta: float | None) -> float:
        """Return the lowest candidate that passes the fallback procedure, from the highest down."""
        if delta is None:
            return -float(self.reference.threshold(alpha))
        order, count = shuffled(self.size), len(self.candidates)
        p_values = np.ones(count)
        for position, shares in enumerate(self.shares.T[::-1]):
            losses = shares[order].astype(np.float64)
            losses = losses[losses == losses]
            if len(losses) and losses.mean() < alpha:
                p_values[position] = betting_p_value(losses, alpha, bets(losses, alpha, delta / 8))
        passed = fallback(p_values, np.full(count, delta / count))
        if passed.any():
            return float(self.candidates[::-1][passed][-1])
        warn(
            f"No threshold is shown to keep a precision of {1 - alpha:g}, so no label is kept. It "
            f"takes at least {ceil(log(count / delta) / log1p(alpha)):,} rows that keep only true "
            f"labels, and more with false ones; there are {self.size:,} rows in all."
        )
        return inf
