"""Two NP-hard quantities of probability intervals, found exactly or refused."""

from bisect import insort

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly.credal.basics.last_axis import entropy, for_kernel, information, take

MOST_WORK = 2**29
"""The steps of one row's search times its outcomes: enough for the least entropy of any 20."""

MOST_SUMS = 2**20
"""The subset sums listed for each half of a row's outcomes: enough for any 40 outcomes."""

_PRECISION = 1e-12


def least_entropy(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return the least entropy between reachable bounds, by branch and bound over the vertices."""
    from plausibly.credal.solvers.interval_kernels import least_entropy_gain

    widths = high - low
    gains = information(high) - information(low)
    slopes = np.divide(gains, widths, out=np.full_like(gains, np.inf), where=widths > 1e-16)
    order = np.argsort(slopes, axis=1, kind="stable")
    columns = [for_kernel(take(values, order)) for values in (low, widths, slopes)]
    count = low.shape[1]
    steps = MOST_WORK // count
    gain = least_entropy_gain(*columns, steps)
    if np.isnan(gain).any():
        raise InputError(
            f"lower_entropy of intervals is NP-hard, and a row of these {count} outcomes "
            f"was not settled in {steps:,} steps, as any of up to 20 outcomes is. "
            "lower_entropy_bounds encloses it at any size."
        )
    return np.maximum(entropy(low) + gain, 0)


def widest_event(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return ``max_A up(A) - lo(A)``, which is the widths' most even split, up to a cap."""
    widths = high - low
    total, widest = widths.sum(axis=1), widths.max(axis=1)
    cap = np.clip(np.minimum(1 - low.sum(axis=1), high.sum(axis=1) - 1), 0, None)
    split = np.minimum(cap, total - widest)
    # Either one width outweighs the rest, or none is wide enough to jump over [cap, total - cap].
    hard = np.flatnonzero((2 * widest < total) & (widest > total - 2 * cap))
    if len(hard):
        ascending, enough = for_kernel(np.sort(widths[hard], axis=1)), cap[hard] - _PRECISION
        split[hard] = _search(ascending, enough, MOST_WORK // 64)
        for row in np.flatnonzero(np.isnan(split[hard])):
            found = _meet_in_the_middle(ascending[row], enough[row])
            if np.isnan(found):
                # Its steps are cheap, and rows of real 100-class ensembles need up to half of them.
                found = _search(ascending[[row]], enough[[row]], 8 * MOST_WORK)[0]
            if np.isnan(found):
                raise InputError(
                    f"mmi of intervals is NP-hard, and a row of these {low.shape[1]} outcomes was "
                    "not settled, as any of up to 40 outcomes is. mmi_bound is an upper bound in "
                    "linear time."
                )
            split[hard[row]] = found
    return np.minimum(split, cap)


def _search(ascending: np.ndarray, enough: np.ndarray, work: int) -> np.ndarray:
    """Return the most even splits, or NaN. Even the first split takes K² time and memory."""
    from plausibly.credal.solvers.interval_kernels import even_split

    rows, count = ascending.shape
    if count**2 > min(work, 2**24):
        return np.full(rows, np.nan)
    return even_split(ascending, enough, work // count)


def _meet_in_the_middle(ascending: np.ndarray, enough: float) -> float:
    """List the distinct subset sums of two groups of widths, and pair them up.

    If the lists fill up, the remaining widths are split by differencing. That settles the row only
    if the result is enough, as it is with many widths of like size; otherwise this returns NaN.
    """
    widths = [width for width in ascending[::-1] if width > 1e-16]
    half = sum(widths) / 2
    sums = [np.zeros(1), np.zeros(1)]
    while widths and 2 * len(sums[0]) <= MOST_SUMS:
        merged = np.sort(np.concatenate([sums[0], sums[0] + widths.pop()]), kind="stable")
        is_new = np.diff(np.floor(merged * 1e14), prepend=-1) > 0
        sums = sorted([merged[is_new], sums[1]], key=len)
    rest = sorted([0.0, *widths])
    while len(rest) > 1:
        insort(rest, rest.pop() - rest.pop())
    first, second = sums[0] + (sum(widths) - rest[0]) / 2, sums[1]
    after = np.searchsorted(second, half - first)
    neighbours = second[np.clip([after - 1, after], 0, len(second) - 1)]
    split = half - np.abs(first + neighbours - half).min()
    return np.nan if widths and split < enough else split
