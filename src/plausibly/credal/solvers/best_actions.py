"""Whether an action is best under some distribution, for all rows and actions at once.

Frank-Wolfe steps move a distribution against the rivals that beat the action there. They stop at
a proof either way: a distribution under which it beats them all, or a mixture of rivals that beats
it under every distribution. The few close cases are left open, for an exact program.
"""

import numpy as np

from plausibly.credal.basics.batch import SetBatch

MOST_STEPS = 60


def settle(
    sets: SetBatch, loss: np.ndarray, candidates: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the candidates that may be best somewhere, and those of them that are not proven so.

    ``loss`` is (rows, actions, outcomes). A proof clears ``tolerance`` times the largest loss.
    """
    kept, is_open = candidates.copy(), np.zeros_like(candidates)
    row, action = np.nonzero(candidates)
    margins = 4 * tolerance * np.abs(loss[:1] if loss.strides[0] == 0 else loss).max(axis=(1, 2))
    margins = np.broadcast_to(margins, len(loss))

    def times(vectors: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        """Multiply each open case's vector by the matrix of its row."""
        if matrices.strides[0] == 0:
            return vectors @ matrices[0]
        table = np.zeros((*candidates.shape, vectors.shape[1]))
        table[row, action] = vectors
        return (table @ matrices)[row, action]

    expected = times(sets[row]._maximizer(-loss[row, action]), loss.mT)
    for step in range(MOST_STEPS):
        regrets = expected[np.arange(len(row)), action, None] - expected + margins[row, None]
        regrets[np.arange(len(row)), action] = 0
        worst = regrets.max(axis=1, keepdims=True)
        beaten = worst[:, 0] > 0
        row, action, expected = row[beaten], action[beaten], expected[beaten]
        if not len(row):
            break
        rivals = np.maximum(regrets[beaten] / worst[beaten], 0)
        rivals /= rivals.sum(axis=1, keepdims=True)
        advantage = times(rivals, loss) - loss[row, action]
        best = sets[row]._maximizer(advantage)
        hopeful = np.einsum("ik,ik->i", advantage, best) >= -margins[row]
        kept[row, action] = hopeful
        row, action, expected = row[hopeful], action[hopeful], expected[hopeful]
        expected += (times(best[hopeful], loss.mT) - expected) / (step + 2)
    is_open[row, action] = True
    return kept, is_open


def counts_errors(loss: np.ndarray) -> bool:
    """Whether action k names outcome k in every row, and every mistake costs the same."""
    tables, count = loss[:1] if loss.strides[0] == 0 else loss, loss.shape[2]
    if loss.shape[1] != count or count < 2:
        return False
    right, wrong = tables[:, :1, :1], tables[:, :1, 1:2]
    return bool((right < wrong).all() and (tables == np.where(np.eye(count), right, wrong)).all())


def possible_modes(contour: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the outcomes that are most probable under some member of a possibility measure.

    An outcome can take its plausibility. The j more plausible ones must share ``1 - c_(j + 1)``.

    >>> possible_modes(np.array([[1, 0.5, 0.3], [0.3, 1, 0.6]]), 0)
    array([[ True,  True, False],
           [False,  True,  True]])
    """
    order = np.argsort(-contour, axis=1)
    descending = np.take_along_axis(contour, order, axis=1)
    shares = (1 - descending) / np.arange(contour.shape[1]).clip(1)
    modes = np.empty(contour.shape, bool)
    np.put_along_axis(
        modes, order, descending >= np.maximum.accumulate(shares, axis=1) - tolerance, axis=1
    )
    return modes
