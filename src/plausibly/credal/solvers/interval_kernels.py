"""Depth-first searches over the vertices of probability intervals."""

import numpy as np

from plausibly._arrays.compiler import kernel

_FULL, _PARTLY, _EMPTY = 1, 2, 3
_ROUNDING = 1e-14


@kernel(inline="always")
def _gain(low: float, extra: float) -> float:
    """Return the rise of ``-p log2 p`` from ``low`` to ``low + extra``."""
    return low * np.log2(low + 1e-300) - (low + extra) * np.log2(low + extra + 1e-300)


@kernel
def least_entropy_gain(
    low: np.ndarray, widths: np.ndarray, slopes: np.ndarray, budget: int
) -> np.ndarray:
    """Return the least entropy that sharing out the spare mass can add; NaN past the budget.

    At a vertex every outcome is full or empty, but for one that takes what is left. Entropy lies
    above its chords, so filling by the chords' slopes, which ascend along each row, is a bound.
    """
    rows, count = low.shape
    result = np.full(rows, np.nan)
    choice, partly = np.empty(count + 1, np.int64), np.empty(count + 1, np.int64)
    spare, cost = np.empty(count + 1), np.empty(count + 1)
    for row in range(rows):
        base, width, slope = low[row], widths[row], slopes[row]
        used, total = 0, 0.0
        for outcome in range(count):
            used += slope[outcome] < np.inf
            total += base[outcome]
        room = 0.0
        for outcome in range(used):
            room += width[outcome]
        best, depth, steps = np.inf, 0, 0
        choice[0], partly[0], spare[0], cost[0] = 0, -1, min(max(1 - total, 0.0), room), 0.0
        while depth >= 0 and steps < budget:
            left, free = spare[depth], partly[depth]
            if choice[depth] == 0:
                steps += 1
                share = min(left, width[free]) if free >= 0 else 0.0
                gain = _gain(base[free], share) if share > 0 else 0.0
                if left - share <= _ROUNDING:
                    best = min(best, cost[depth] + gain)
                bound = _chord_bound(width, slope, depth, used, left, share, gain)
                if depth == used or left <= _ROUNDING or cost[depth] + bound >= best - 1e-12:
                    depth -= 1
                    continue
                # An outcome never gets more than one that starts as high and has as much room.
                for other in range(depth):
                    if (
                        choice[other] == _EMPTY
                        and base[other] >= base[depth] - 1e-15
                        and width[other] >= width[depth] - 1e-15
                    ):
                        choice[depth] = _PARTLY
                        break
            choice[depth] += 1
            if choice[depth] > _EMPTY:
                depth -= 1
            elif (choice[depth] != _FULL or width[depth] <= left) and (
                choice[depth] != _PARTLY or free < 0
            ):
                taken = width[depth] if choice[depth] == _FULL else 0.0
                spare[depth + 1], cost[depth + 1] = left - taken, cost[depth] + taken * slope[depth]
                partly[depth + 1] = depth if choice[depth] == _PARTLY else free
                depth += 1
                choice[depth] = 0
        if depth >= 0:
            break
        result[row] = best
    return result


@kernel(inline="always")
def _chord_bound(
    width: np.ndarray,
    slope: np.ndarray,
    start: int,
    stop: int,
    left: float,
    share: float,
    gain: float,
) -> float:
    """Fill the undecided outcomes, and one more with room ``share``, by ascending slope."""
    bound, own_slope = 0.0, gain / share if share > 0 else 0.0
    for outcome in range(start, stop):
        if share > 0 and own_slope <= slope[outcome]:
            taken = min(left, share)
            bound, left, share = bound + taken * own_slope, left - taken, 0.0
        taken = min(left, width[outcome])
        bound, left = bound + taken * slope[outcome], left - taken
        if left <= 0:
            break
    return bound + left * own_slope if left <= share + _ROUNDING else np.inf


@kernel
def even_split(ascending: np.ndarray, enough: np.ndarray, budget: int) -> np.ndarray:
    """Return the lighter side of the most even split, or of one that is enough; or else NaN.

    Korf's complete Karmarkar-Karp search: the two greatest widths give way to their difference, if
    they go to opposite sides, or else to their sum.
    """
    rows, count = ascending.shape
    result = np.full(rows, np.nan)
    # Row n of the stack holds n widths.
    stack, totals = np.empty((count + 1, count)), np.zeros(count + 1)
    tried = np.empty(count + 1, np.int64)
    for row in range(rows):
        size, tried[count], totals[count] = count, 0, 0.0
        for place in range(count):
            stack[count, place] = ascending[row, place]
            totals[count] += ascending[row, place]
        gap = totals[count]
        for _ in range(budget):
            if size > count or (totals[count] - gap) / 2 >= enough[row]:
                result[row] = (totals[count] - gap) / 2
                break
            greatest = stack[size, size - 1]
            if size == 1 or 2 * greatest >= totals[size]:
                gap = min(gap, 2 * greatest - totals[size])
                size += 1
            elif tried[size] == 2:
                size += 1
            else:
                second = stack[size, size - 2]
                merged = greatest + second if tried[size] else greatest - second
                totals[size - 1] = totals[size] - greatest - second + merged
                for place in range(size - 1):
                    below = stack[size, place - 1] if place else 0.0
                    above = stack[size, place] if place < size - 2 else np.inf
                    stack[size - 1, place] = min(max(merged, below), above)
                tried[size] += 1
                size -= 1
                tried[size] = 0
    return result
