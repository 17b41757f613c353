"""Where the bins of a histogram lie. They depend on public settings, never on rows."""

from collections.abc import Callable
from math import floor, inf, log, log10, sqrt
from numbers import Integral
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.numbers import as_numbers
from plausibly._inputs.types import Data
from plausibly.federated.privacy_noise import check_epsilon, variance
from plausibly.scores.base import Score
from plausibly.scores.registry import score_name

DEFAULT_BINS, FEWEST_BINS, MOST_BINS = 64, 4, 1024


def bin_count(rows: int, *, sites: int, epsilon: float = 1.0) -> int:
    """Return a number of bins that balances their coarseness against their noise.

    That is ``(rows / sqrt(sites * v))^(2/3)``, from 4 to 1,024, where v is the variance of the
    noise in one count and ``rows`` counts all sites together. A rough figure will do.

    >>> bin_count(5000, sites=5, epsilon=1.0)
    86
    """
    if not 1 <= sites <= rows < inf:
        raise InputError(f"rows={rows} and sites={sites} must have 1 <= sites <= rows.")
    spread = sqrt(sites * variance(check_epsilon(epsilon)))
    best = (rows / spread) ** (2 / 3) if spread else inf
    return round(min(max(best, FEWEST_BINS), MOST_BINS))


def as_edges(bins: Any, place: Callable[[int], np.ndarray]) -> tuple[float, ...]:
    """Return the inner edges: those given, or ``place(edge count)`` for a number of bins."""
    counted = isinstance(bins, Integral)
    edges = np.empty(0) if counted else np.asarray(as_numbers(bins, "bins"), np.float64)
    count = bins if counted else edges.size + 1
    if not FEWEST_BINS <= count <= MOST_BINS:
        raise InputError(
            f"There must be from {FEWEST_BINS} to {MOST_BINS:,} bins, not {count:,}. "
            "Pass a whole number, or the edges between the bins."
        )
    if counted:
        return _rounded(np.unique(place(count - 1)))
    if edges.ndim != 1 or not np.isfinite(edges).all() or (edges[:-1] >= edges[1:]).any():
        raise InputError("The edges of the bins must be a list of finite numbers that ascend.")
    return tuple(edges.tolist())


def _rounded(edges: np.ndarray) -> tuple[float, ...]:
    """Keep three digits of each gap, so that machines whose last bits differ make one plan."""
    gaps = np.diff(edges)
    nearest = np.minimum(np.append(gaps, inf), np.append(inf, gaps))
    return tuple(
        round(edge, 2 - floor(log10(gap) + 1e-6)) + 0.0
        for edge, gap in zip(edges.tolist(), nearest.tolist(), strict=True)
    )


def probability_edges(score: Score, classes: int, logits: bool, count: int) -> np.ndarray:
    """Return edges for a built-in score, in any order."""
    name = score_name(score)
    if name in ("lac", "prior_adjusted"):
        # A prior is 1 / classes on average.
        ratios = _probabilities(classes, count) * (1 if name == "lac" else classes)
        return -np.log(ratios) if logits else -ratios
    if name == "margin":
        return 1 - 2 * _probabilities(classes, count)
    # The rest are a mass of at most 1, plus a penalty for each rank.
    penalty = getattr(score, "penalty", 0)
    ranks = count // 2 if penalty else 0
    beyond = 1 + penalty * (np.geomspace(1, classes + 1, ranks + 1)[1:] - 1)
    return np.append(1 - _probabilities(classes, count - ranks), beyond)


def _probabilities(classes: int, count: int) -> np.ndarray:
    """Space probabilities on the logit scale, most densely at odds of ``1 / sqrt(classes)``.

    Thresholds lie between chance and one half, and above one half every set is a single class.
    """
    below = np.arange(1, count + 1)
    odds = (below / below[::-1]) ** 2 * np.exp(-log(classes) / 2)
    return odds / (1 + odds)


def range_edges(score_range: Data | None, count: int, *, negative: bool) -> np.ndarray:
    """Return edges from one end of the range to the other: even near 0, and geometric further out.

    A generous range then costs little. One number r stands for (0, r), or for (-r, r) if scores
    may be ``negative``.
    """
    if score_range is None:
        raise InputError(
            "These scores have no natural bounds, and taking bounds from the rows would leak "
            "them. Pass ",
            Option("score_range"),
            ", agreed between the sites, or a plan.",
        )
    ends = np.asarray(as_numbers(score_range, "score_range"), np.float64)
    ends = np.array([-ends if negative else 0, ends]) if ends.ndim == 0 else ends
    if ends.shape != (2,) or not (abs(ends) < 1e300).all() or not _apart(*ends):
        raise InputError(
            Option("score_range", score_range),
            " must be a finite (low, high) with low well below high, or one number above 0.",
        )
    unit = abs(ends).max() / 32
    # Integer steps keep the middle of a symmetric range at exactly 0.
    steps = np.arange(count)
    low, high = np.arcsinh(ends / unit)
    return unit * np.sinh((low * steps[::-1] + high * steps) / (count - 1))


def _apart(low: float, high: float) -> bool:
    return high - low > max(1e-9 * abs(high), 1e-290)
