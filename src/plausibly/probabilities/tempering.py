"""Log-probabilities with a floor and a temperature.

Outputs arrive here as `LAC` scores them: minus the probability, or from logits minus its logarithm.
"""

from dataclasses import dataclass, replace
from math import log
from typing import NamedTuple, Self

import numpy as np

from plausibly._arrays.rows import least_column, row_sums

RIVALS = 3
_LOWEST_LOG = -1e4
"""A logit this far below the best is a mask, such as the lowest float, and stands for -inf."""
_FITTED_CELLS = 2**21


class Contest(NamedTuple):
    """How each row's top class stands against the others, once tempered.

    Attributes
    ----------
    top, rivals
        The column of the top class, and those of its best rivals in order.
    shares
        How the other classes share the chance that the top one is wrong.
    rival_shares
        The shares of the best rivals alone.
    log_odds, lead
        The logarithm of the top class's odds against all others, and against the best.
    """

    top: np.ndarray
    rivals: np.ndarray
    shares: np.ndarray
    rival_shares: np.ndarray
    log_odds: np.ndarray
    lead: np.ndarray


@dataclass(frozen=True)
class Tempering:
    """``floor`` is the least log-probability: that of half the smallest seen at calibration."""

    logits: bool
    floor: float
    inverse_temperature: float = 1.0

    @classmethod
    def of(cls, outputs: np.ndarray, logits: bool) -> Self:
        """Find the floor, and leave the temperature at 1."""
        even = -log(outputs.shape[1])
        if logits:
            least = -float(outputs.max(where=outputs < -_LOWEST_LOG, initial=0))
        else:
            least = log(-float(outputs.max(where=outputs < 0, initial=-1)))
        return cls(logits, min(least, even) - log(2))

    def logs(self, outputs: np.ndarray) -> np.ndarray:
        """Return the floored log-probabilities, as a new array."""
        logs = np.negative(outputs, dtype=np.float64, order="C")
        if not self.logits:
            np.log(np.maximum(logs, 5e-324, out=logs), out=logs)
        return np.maximum(logs, self.floor, out=logs)

    def fitted(self, outputs: np.ndarray, columns: np.ndarray) -> Self:
        """Choose the inverse temperature in [0.001, 20] of least log loss, by Newton's method."""
        every = max(1, min(outputs.size // _FITTED_CELLS, len(outputs) // 2000))
        gaps, columns = self.logs(outputs[::every]), columns[::every]
        gaps -= gaps.max(axis=1, keepdims=True)
        observed = gaps[np.arange(len(gaps)), columns].sum()
        low, high, power = 0.001, 20.0, 1.0
        for _ in range(40):
            masses = np.exp(power * gaps)
            totals, masses = row_sums(masses), masses * gaps
            means = row_sums(masses) / totals
            slope = means.sum() - observed
            curvature = (np.einsum("rk,rk->r", masses, gaps) / totals - means**2).sum()
            low, high = (low, power) if slope > 0 else (power, high)
            newton = power - slope / max(curvature, 1e-12)
            before, power = power, newton if low <= newton <= high else (low * high) ** 0.5
            if abs(power - before) < 1e-3 * power:
                break
        return replace(self, inverse_temperature=float(power))

    def contest(self, outputs: np.ndarray, logs: np.ndarray) -> Contest:
        """Compare the classes of rows that have at least two, given their `logs`."""
        rows, width = logs.shape
        starts, top = np.arange(0, logs.size, width), least_column(outputs)
        masses = logs * self.inverse_temperature
        at = starts + top
        best = masses.take(at)
        masses.put(at, -np.inf)
        second = masses.take(starts + masses.argmax(axis=1))
        np.exp(np.subtract(masses, second[:, None], out=masses), out=masses)
        totals = row_sums(masses)
        shares = masses / totals[:, None]
        masses.put(at, -1)
        places = np.empty((rows, min(RIVALS, width - 1)), np.intp)
        for rank in range(places.shape[1]):
            places[:, rank] = at = starts + masses.argmax(axis=1)
            masses.put(at, -1)
        leading, lead = shares.take(places), best - second
        leading /= row_sums(leading)[:, None]
        return Contest(top, places - starts[:, None], shares, leading, lead - np.log(totals), lead)
