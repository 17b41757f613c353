"""The smallest event to which every member of a hull gives enough probability.

No event is likelier under all members than under a mixture of them, so the top outcomes of a
well-chosen mixture bound a search. The rare row that outlasts it goes to an integer program.
"""

import numpy as np

from plausibly.credal.basics.last_axis import for_kernel, take
from plausibly.credal.solvers.programs import reaching, smallest_by_integer_program

ATTEMPTS = ((0, 2_000), (100, 2_000_000))
"""The rounds spent on choosing the mixture, and the steps then allowed to the search."""


def smallest_events(members: np.ndarray, level: float) -> np.ndarray:
    """Return each row's mask, for members of the shape (rows, members, outcomes)."""
    from plausibly.credal.solvers.hull_kernels import likeliest_events

    rows, _, count = members.shape
    tops = np.cumsum(np.sort(members, axis=2)[:, :, ::-1], axis=2).min(axis=1)
    sizes = 1 + (tops[:, :-1] < level).sum(axis=1)
    regions = np.ones((rows, count), bool)
    active = np.arange(rows)
    for rounds, budget in ATTEMPTS:
        unsettled = []
        while len(active := active[sizes[active] < count]):
            mixture = _bounding_mixture(members[active], sizes[active], rounds)
            order = np.argsort(-mixture, axis=1, kind="stable")
            ordered = take(members[active], order[:, None, :]).transpose(0, 2, 1)
            chosen, settled = likeliest_events(
                for_kernel(ordered), take(mixture, order), sizes[active], level, budget
            )
            # No smaller size is left, so a search that was cut short has still found a smallest.
            found = chosen.any(axis=1) & (settled | (budget == ATTEMPTS[-1][1]))
            regions[active[found]] = take(chosen, np.argsort(order, axis=1))[found]
            unsettled.extend(active[~settled & ~found])
            active = active[settled & ~found]
            sizes[active] += 1
        active = np.array(unsettled, int)
    for row in active:
        regions[row] = _by_integer_program(members[row], level)
    return regions


def _bounding_mixture(members: np.ndarray, sizes: np.ndarray, rounds: int) -> np.ndarray:
    """Return a mixture whose top outcomes have little mass, by multiplicative weights."""
    weights = np.full(members.shape[:2], 1 / members.shape[1])
    best, least = members.mean(axis=1), np.full(len(members), np.inf)
    for step in range(rounds):
        mixture = np.einsum("rm,rmk->rk", weights, members)
        top = mixture >= take(np.sort(mixture, axis=1), -sizes[:, None])
        masses = np.einsum("rmk,rk->rm", members, 1.0 * top)
        bound = np.einsum("rm,rm->r", weights, masses)
        best[bound < least], least = mixture[bound < least], np.minimum(least, bound)
        excess = masses - bound[:, None]
        weights *= np.exp(-2 * 0.96**step * excess / (np.ptp(excess, axis=1)[:, None] + 1e-300))
        weights /= weights.sum(axis=1, keepdims=True)
    return best


def _by_integer_program(members: np.ndarray, level: float) -> np.ndarray:
    return smallest_by_integer_program(
        *reaching(members, level), members.shape[1], lambda event: (members @ event).min() >= level
    )
