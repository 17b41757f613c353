"""Decisions under a loss matrix (..., actions, outcomes), where less is better.

Each rule is exact for the credal set that it is given. What it says of the real loss depends on
whether the set holds the real distribution. A conformal set need not, and draws a warning.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from plausibly._arrays.libraries import Array, namespace, torch_is_compiling
from plausibly._inputs.errors import InputError, warn
from plausibly.credal.basics.batch import Batch, by_rows
from plausibly.credal.basics.named_outcomes import Function, Outcomes, as_function
from plausibly.credal.basics.validation import as_share, comparison_tolerance
from plausibly.credal.bounds import Bounds
from plausibly.credal.real_line import asks_the_set
from plausibly.credal.sets.credal_set import CredalSet, SetLike, as_credal_set
from plausibly.credal.sets.possibility import Possibility
from plausibly.credal.solvers.best_actions import counts_errors, possible_modes, settle
from plausibly.credal.solvers.column_generation import least_violation


class _Losses(Batch):
    _batched: ClassVar = {"values": 2}
    values: Array


def as_loss(loss: Function, outcomes: Outcomes) -> Array:
    """Return a loss of shape (..., actions, outcomes), with named outcomes put in order."""
    loss = as_function(loss, outcomes, "loss")
    if loss.ndim < 2 or loss.shape[-2] == 0:
        raise InputError(
            f"loss has shape {tuple(loss.shape)}, but needs a row for each action and a column "
            "for each outcome."
        )
    return loss


def _problem(s: SetLike, loss: Function) -> tuple[CredalSet, Array]:
    s = as_credal_set(s, "s")
    loss = as_loss(loss, s.outcomes)
    if isinstance(s, Possibility) and s._from_p_values and not torch_is_compiling():
        warn(
            "A conformal credal set is valid on average over rows. Its bounds are not a row's "
            "risk, and decisions by them can lose more than the model's own. To act on a loss "
            "matrix, use plausibly.calibrate_probabilities(...).predict(...).decide(loss)."
        )
        s = Possibility._of(contour=s.contour, outcomes=s.outcomes)  # One rule may call another.
    return s._coherent(), loss


def _upper_losses(s: CredalSet, loss: Array) -> Array:
    columns = [s.upper_expectation(loss[..., action, :]) for action in range(loss.shape[-2])]
    return namespace(*columns).stack(columns, axis=-1)


@asks_the_set
def expected_loss(s: SetLike, loss: Function) -> Bounds:
    """Return the least and the greatest expected loss of each action.

    >>> expected_loss(plausibly.credal.Possibility([1, 0.25]), [[0, 8], [1, 1]])
    Bounds(lower=array([0., 1.]), upper=array([2., 1.]))
    """
    s, loss = _problem(s, loss)
    return Bounds(0 - _upper_losses(s, -loss), _upper_losses(s, loss))


@asks_the_set
def gamma_minimax(s: SetLike, loss: Function) -> Array:
    """Return the position of the first action whose greatest expected loss is least.

    >>> print(gamma_minimax(plausibly.credal.Possibility([1, 0.25]), [[0, 8], [1, 1]]))
    1
    """
    worst = _upper_losses(*_problem(s, loss))
    return namespace(worst).argmin(worst, axis=-1)


@asks_the_set
def hurwicz(s: SetLike, loss: Function, *, optimism: float = 0.5) -> Array:
    """Return the first action that minimises ``optimism * lower + (1 - optimism) * upper`` loss.

    >>> print(hurwicz(plausibly.credal.Possibility([1, 0.25]), [[0, 8], [1, 1]], optimism=0.9))
    0
    """
    weight = as_share(optimism, "optimism", zero=True)
    best, worst = expected_loss(s, loss)
    return namespace(best).argmin(weight * best + (1 - weight) * worst, axis=-1)


@asks_the_set
def interval_dominance(s: SetLike, loss: Function) -> Array:
    """Return the mask of the actions whose best case is no worse than every other's worst case.

    >>> interval_dominance(plausibly.credal.Possibility([1, 0.25]), [[0, 8], [1, 1], [3, 3]])
    array([ True,  True, False])
    """
    return _undominated(*expected_loss(s, loss))


def _undominated(best: Array, worst: Array) -> Array:
    xp = namespace(best)
    rounding = 64 * xp.finfo(best.dtype).eps * xp.maximum(xp.abs(best), xp.abs(worst))
    return best - rounding <= xp.min(worst + rounding, axis=-1, keepdims=True)


@asks_the_set
def maximality(s: SetLike, loss: Function) -> Array:
    """Return the mask of the actions that no other beats under every distribution. On the CPU.

    >>> maximality(plausibly.credal.Hull([[1, 0], [0, 1]]), [[0, 2], [2, 0], [1, 3]])
    array([ True,  True, False])
    """
    return _choose(_maximal, s, loss)


@asks_the_set
def e_admissibility(s: SetLike, loss: Function) -> Array:
    """Return the mask of the actions that are best under some distribution. On the CPU.

    They are among those of `maximality`, which are among those of `interval_dominance`.

    >>> e_admissibility(plausibly.credal.Hull([[1, 0], [0, 1]]), [[0, 2], [2, 0], [1.5, 1.5]])
    array([ True,  True, False])
    """
    return _choose(_admissible, s, loss)


def _choose(rule: Callable[..., np.ndarray], s: SetLike, loss: Function) -> Array:
    s, loss = _problem(s, loss)
    tolerance = comparison_tolerance(s._arrays()[0])
    return by_rows(
        lambda rows, losses, candidates: rule(rows, losses.values, candidates.copy(), tolerance),
        s,
        _Losses._of(values=loss),
        interval_dominance(s, loss),
        cells=s._row_cells() * loss.shape[-2],
        cpu=True,
    )


def _unit(differences: np.ndarray) -> np.ndarray:
    """Scale each difference of losses to a maximum of 1, so that no tolerance has a unit."""
    return differences / np.maximum(np.abs(differences).max(axis=-1, keepdims=True), 1e-300)


def _maximal(
    s: CredalSet,
    loss: np.ndarray,
    kept: np.ndarray,
    tolerance: float,
    among: np.ndarray | None = None,
) -> np.ndarray:
    # Whatever beats an action is beaten in turn or kept, so only kept actions need to be rivals.
    among = kept if among is None else among
    for action in np.flatnonzero(among.any(axis=0)):
        row, rival = np.nonzero(among[:, action, None] & kept)
        regret = s[row]._upper_expectation(_unit(loss[row, rival] - loss[row, action]))
        kept[row[regret < -tolerance], action] = False
    return kept


def _admissible(s: CredalSet, loss: np.ndarray, kept: np.ndarray, tolerance: float) -> np.ndarray:
    if isinstance(s, Possibility) and counts_errors(loss):
        return kept & possible_modes(s.contour, tolerance)
    kept, is_open = settle(s, loss, kept, tolerance)
    kept = _maximal(s, loss, kept, tolerance, among=is_open)
    # With one or two maximal actions, each is best under some distribution.
    doubtful = kept & is_open & (kept.sum(axis=1, keepdims=True) > 2)
    for action in np.flatnonzero(doubtful.any(axis=0)):
        rows = np.flatnonzero(doubtful[:, action])
        regrets = _unit(loss[rows, action, None] - loss[rows])[:, kept[rows].any(axis=0)]
        kept[rows, action] = least_violation(s[rows], regrets) <= tolerance
    return kept
