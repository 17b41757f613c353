"""Compiled loops over the members of hulls, which have the shape (rows, members, outcomes)."""

import numpy as np

from plausibly._arrays.compiler import kernel

_ANY_ORDER = {"reassoc", "contract"}
_GAP = 1e-9


@kernel(fastmath=_ANY_ORDER)
def diameter(members: np.ndarray) -> np.ndarray:
    """Return the greatest total variation between two members."""
    rows, size, count = members.shape
    result = np.empty(rows)
    for row in range(rows):
        widest = 0.0
        for first in range(size):
            for second in range(first):
                total = 0.0
                for outcome in range(count):
                    total += abs(members[row, first, outcome] - members[row, second, outcome])
                widest = max(widest, total)
        result[row] = widest / 2
    return result


@kernel(inline="always")
def _fill_subset_sums(masses: np.ndarray, sums: np.ndarray) -> None:
    for outcome in range(len(masses)):
        known = np.uint64(1 << outcome)
        for event in range(known):
            sums[known + event] = sums[event] + masses[outcome]


@kernel
def fill_lower_table(members: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Write the least sum over the members of every event."""
    rows, size, count = members.shape
    # An event's sum is that over the first outcomes plus that over the rest.
    split = min(count, 6)
    first, rest = np.zeros(1 << split), np.zeros(1 << (count - split))
    for row in range(rows):
        least = table[row]
        least[:] = np.inf
        for member in range(size):
            _fill_subset_sums(members[row, member, :split], first)
            _fill_subset_sums(members[row, member, split:], rest)
            for block in range(len(rest)):
                offset, start = rest[block], np.uint64(block << split)
                for event in range(np.uint64(len(first))):
                    total, known = first[event] + offset, least[start + event]
                    least[start + event] = total if total < known else known
    return table


@kernel(fastmath=_ANY_ORDER, inline="always")
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for position in range(len(first)):
        total += first[position] * second[position]
    return total


@kernel(fastmath=_ANY_ORDER)
def _solve(matrix: np.ndarray, sides: np.ndarray) -> None:
    """Solve in place, by Cholesky's method, for two right sides. Reads the lower triangle."""
    size = len(matrix)
    for i in range(size):
        for j in range(i + 1):
            entry = matrix[i, j]
            for k in range(j):
                entry -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = entry * matrix[j, j]
            else:
                # The diagonal keeps reciprocals. Equal members make the matrix nearly singular.
                matrix[i, i] = 1 / np.sqrt(max(entry, 1e-14 * matrix[i, i]))
        for side in range(2):
            for k in range(i):
                sides[side, i] -= matrix[i, k] * sides[side, k]
            sides[side, i] *= matrix[i, i]
    for i in range(size - 1, -1, -1):
        for side in range(2):
            sides[side, i] *= matrix[i, i]
            for k in range(i):
                sides[side, k] -= matrix[i, k] * sides[side, i]


@kernel(fastmath=_ANY_ORDER)
def entropy_maximizers(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mixture weights of greatest entropy, and that entropy in bits.

    A primal-dual interior-point method. No mixture has more entropy than the greatest
    cross-entropy of a member against the present one, and it stops when that gap is 1e-9 nats.
    """
    rows, size, count = members.shape
    weights, result = np.full((rows, size), 1 / size), np.empty(rows)
    mixture, surprise, scaled = np.empty(count), np.empty(count), np.empty(count)
    cross, dual, step = np.empty(size), np.empty(size), np.empty((2, size))
    hessian = np.empty((size, size))
    for row in range(rows):
        points, weight = members[row], weights[row]
        barrier, shrink = np.inf, 0.1
        for iteration in range(1000):
            mixture[:] = 1e-300
            for member in range(size):
                for outcome in range(count):
                    mixture[outcome] += weight[member] * points[member, outcome]
            for outcome in range(count):
                surprise[outcome] = -np.log(mixture[outcome])
            bound = -np.inf
            for member in range(size):
                cross[member] = _dot(points[member], surprise)
                bound = max(bound, cross[member])
            value = _dot(weight, cross)
            if bound - value <= _GAP:
                break
            if iteration == 0:
                for member in range(size):
                    dual[member] = 2 * bound - value - cross[member]
            barrier = min(barrier, shrink * max(_dot(weight, dual), bound - value) / size)
            for outcome in range(count):
                mixture[outcome] = 1 / mixture[outcome]
            for member in range(size):
                for outcome in range(count):
                    scaled[outcome] = points[member, outcome] * mixture[outcome]
                for other in range(member + 1):
                    hessian[member, other] = _dot(scaled, points[other])
                hessian[member, member] += dual[member] / weight[member]
                step[0, member] = cross[member] - value + barrier / weight[member]
                step[1, member] = 1.0
            _solve(hessian, step)
            shrink = 0.02 if _advance(weight, dual, step, barrier) > 0.7 else 0.3
        else:
            raise RuntimeError("The search for the upper entropy did not converge.")
        result[row] = max(value, 0.0) / np.log(2)
    return weights, result


@kernel
def _advance(weight: np.ndarray, dual: np.ndarray, step: np.ndarray, barrier: float) -> float:
    """Take as much of the Newton step as keeps all variables positive, and return that share."""
    drift = across = total = 0.0
    for member in range(len(weight)):
        drift, across = drift + step[0, member], across + step[1, member]
    primal_fall = dual_fall = 0.99
    for member in range(len(weight)):
        move = step[0, member] - drift / across * step[1, member]
        step[0, member] = move
        step[1, member] = (barrier - dual[member] * move) / weight[member] - dual[member]
        primal_fall = max(primal_fall, -move / weight[member])
        dual_fall = max(dual_fall, -step[1, member] / dual[member])
    for member in range(len(weight)):
        weight[member] += 0.99 / primal_fall * step[0, member]
        dual[member] += 0.99 / dual_fall * step[1, member]
        total += weight[member]
    for member in range(len(weight)):
        weight[member] /= total
    return 0.99 / max(primal_fall, dual_fall)


@kernel
def likeliest_events(
    masses: np.ndarray, mixture: np.ndarray, sizes: np.ndarray, level: float, budget: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the event of a given size with the most lower probability, if it reaches the level.

    ``masses`` is (rows, outcomes, members), in the descending order of a mixture of the members.
    The second result says whether the search ended within the budget.
    """
    rows, count, size = masses.shape
    events, settled = np.zeros((rows, count), np.bool_), np.zeros(rows, np.bool_)
    largest, held = np.zeros((count + 1, size)), np.zeros((count + 1, size))
    tail, mixed = np.zeros(count + 1), np.zeros(count + 1)
    picks = np.empty(count + 1, np.int64)
    for row in range(rows):
        for outcome in range(count - 1, -1, -1):
            tail[outcome] = tail[outcome + 1] + mixture[row, outcome]
            for member in range(size):
                mass = masses[row, outcome, member]
                largest[outcome, member] = max(largest[outcome + 1, member], mass)
        needed, depth, picks[0] = level, 0, -1
        for _ in range(budget):
            picks[depth] += 1
            outcome, left = picks[depth], sizes[row] - depth
            bound = -1.0
            if outcome + left <= count:
                bound = mixed[depth] + tail[outcome] - tail[outcome + left] + 1e-14
                for member in range(size):
                    bound = min(bound, held[depth, member] + left * largest[outcome, member])
            if bound < needed:
                depth -= 1
                if depth < 0:
                    settled[row] = True
                    break
                continue
            lower = np.inf
            for member in range(size):
                held[depth + 1, member] = held[depth, member] + masses[row, outcome, member]
                lower = min(lower, held[depth + 1, member])
            if left > 1:
                mixed[depth + 1] = mixed[depth] + mixture[row, outcome]
                depth += 1
                picks[depth] = outcome
            elif lower >= needed:
                needed = lower + 1e-12
                events[row, :] = False
                for place in range(depth + 1):
                    events[row, picks[place]] = True
    return events, settled
