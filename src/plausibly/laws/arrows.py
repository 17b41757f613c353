"""The arrows of Caprio's diagrams, over a finite list of candidates for the next observation.

::

    (data, score) ---- credal ----> credal set
          ^       \\                     |
        bayes      conformal      highest_density
          |                 \\           v
    (data, model) --- predictive ---> region

An observation is a number, a name, or a row ``(*x, y)`` of numbers. Images are sets of candidates,
in which a row is a tuple.
"""

from collections.abc import Hashable, Iterable
from copy import copy
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import encode_labels
from plausibly._inputs.numbers import check_alpha, exceeds
from plausibly.bayes.conformal import Conformal
from plausibly.bayes.model import Model
from plausibly.credal.sets.credal_set import CredalSet
from plausibly.credal.sets.possibility import Possibility
from plausibly.full import p_values
from plausibly.laws.checks import BagScore
from plausibly.laws.correspondence import Correspondence
from plausibly.prediction.classes import ClassPrediction


def _hashable(observations: ArrayLike) -> tuple[Hashable, ...]:
    rows = to_numpy(observations).tolist()
    return tuple(tuple(row) if isinstance(row, list) else row for row in rows)


def _columns(observations: ArrayLike) -> tuple[np.ndarray | None, np.ndarray]:
    rows = to_numpy(observations)
    return (None, rows) if rows.ndim == 1 else (rows[:, :-1], rows[:, -1])


def conformal(candidates: ArrayLike, alpha: float) -> Correspondence:
    """Return kappa: ``(data, score)`` goes to the candidates whose p-value exceeds alpha.

    >>> distance = lambda bag, y: abs(y - bag.mean())
    >>> sorted(conformal(range(8), 0.4)(([2, 3, 3, 5], distance)))
    [2, 3, 4, 5]
    """
    level, names = check_alpha(alpha), _hashable(candidates)

    def region(point: tuple[ArrayLike, BagScore]) -> Iterable[Hashable]:
        return compress(names, exceeds(p_values(*point, candidates), level))

    return Correspondence(region, name="conformal")


def credal(candidates: ArrayLike) -> Correspondence:
    """Return CRED: ``(data, score)`` goes to one credal set, its largest p-value raised to 1."""
    names = _hashable(candidates)

    def credal_set(point: tuple[ArrayLike, BagScore]) -> list[CredalSet]:
        contour = p_values(*point, candidates)
        stretched = ClassPrediction.from_p_values(contour[None]).credal_set.contour[0]
        return [Possibility(stretched, outcomes=names)]

    return Correspondence(credal_set, name="credal")


def highest_density(alpha: float) -> Correspondence:
    """Return IHDR, as in equation 6: a credal set goes to its plausible outcomes.

    Those are the outcomes common to all events of lower probability at least ``1 - alpha``. For a
    conformal credal set they are also the smallest such event.
    """
    level = check_alpha(alpha)
    return Correspondence(
        lambda credal_set: compress(credal_set.outcomes, credal_set.plausible_outcomes(level)),
        name="highest_density",
    )


def bayes() -> Correspondence:
    """Return BCP: ``(data, model)`` goes to one ``(data, score)``, for a conjugate model.

    The score is minus the log predictive density of the point, given the bag and the point.
    """

    def scored(point: tuple[ArrayLike, Model]) -> list[tuple[Hashable, BagScore]]:
        data, model = point

        def score(bag: np.ndarray, observation: ArrayLike) -> float:
            rows = np.concatenate([bag, np.asarray(observation)[None]])
            return -_refit(model, rows).log_density(*_columns(rows[-1:]))[0]

        return [(_hashable(data), score)]

    return Correspondence(scored, name="bayes")


def predictive(candidates: ArrayLike, alpha: float) -> Correspondence:
    """Return QUANT: ``(data, model)`` goes to the candidates in the Bayesian densest region."""
    level, names, (X, y) = check_alpha(alpha), _hashable(candidates), _columns(candidates)

    def region(point: tuple[ArrayLike, Model]) -> Iterable[Hashable]:
        data, model = point
        fitted = _refit(model, data)
        densest = fitted.highest_density_region(X, alpha=level)
        if fitted.outcome_ == "class":
            return compress(names, densest[0, encode_labels(y, fitted.classes_, "candidates")])
        return compress(names, densest.contains(y[None])[0] if X is None else densest.contains(y))

    return Correspondence(region, name="predictive")


def _refit(model: Model, observations: ArrayLike) -> Model:
    """Return a copy of a conjugate model, fitted to the observations."""
    if isinstance(model, Conformal):
        raise InputError(
            "Draws belong to one data set, so they cannot follow an arrow to another. "
            "Pass a conjugate model, or use bayes.compare on the draws."
        )
    return copy(model).fit(*_columns(observations))
