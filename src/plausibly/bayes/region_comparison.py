"""The Bayesian, the conformal and the credal region of one model, side by side."""

from copy import copy
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, home_of, to_numpy
from plausibly._inputs.numbers import check_alpha
from plausibly.bayes.model import Model
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.real_steps import Steps
from plausibly.prediction.region import Region


def _minus(first: Region, second: Region, whole: bool) -> Region:
    """Return the closure of the difference. A count k stands for ``[k - 1/2, k + 1/2]``."""
    home = home_of(first.lower)
    first, second = (r._map(lambda ends: to_numpy(ends).astype(float)) for r in (first, second))
    ends = [end for region in (first, second) for end in (region.lower, region.upper)]
    gaps = [region.gaps.transpose(2, 0, 1) for region in (first, second) if region.gaps is not None]
    breaks = np.column_stack([*ends, *chain(*gaps)])
    breaks = np.hstack([breaks - 0.5, breaks + 0.5]) if whole else breaks
    breaks = np.sort(np.where(np.isfinite(breaks), breaks, np.inf), axis=1)
    edges = np.pad(breaks, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
    middles = np.nan_to_num(edges[:, :-1]) / 2 + np.nan_to_num(edges[:, 1:]) / 2
    middles = np.floor(middles) if whole else middles
    kept = first.contains(middles) & ~second.contains(middles) & (edges[:, :-1] < edges[:, 1:])
    return Steps(breaks, kept * 1.0).above(0.5)._map(home.put)


@dataclass(frozen=True, eq=False, repr=False)
class ThreeRegions:
    """The three paths through the diagram of Caprio's Theorem 11, for each new row.

    Each is a `Region`, or a mask by row and class.

    Attributes
    ----------
    bayes
        The highest-density region of the posterior predictive.
    conformal
        ``{y : p(y) > alpha}``, which may be empty.
    credal
        The highest-density region of the conformal credal set. It differs from ``conformal`` only
        where that is empty, and then holds the most plausible y.
    prediction, model, X
        What the regions came from.
    """

    bayes: Region | Array
    conformal: Region | Array
    credal: Region | Array
    alpha: float
    prediction: ClassPrediction | RealPrediction
    model: Model
    X: Array | None

    def _minus(self, first: Array, second: Array) -> Array:
        if self.model.outcome_ == "class":
            return first & ~second
        return _minus(first, second, self.model.outcome_ == "count")

    @property
    def bayes_only(self) -> Region | Array:
        """What the Bayesian region holds and the conformal one leaves out."""
        return self._minus(self.bayes, self.conformal)

    @property
    def conformal_only(self) -> Region | Array:
        """What the conformal region holds and the Bayesian one leaves out."""
        return self._minus(self.conformal, self.bayes)

    def _size(self, region: Array) -> Array:
        return region.sum(-1) if self.model.outcome_ == "class" else region.size

    def _distance(self, first: Array, second: Array) -> Array:
        return self._size(self._minus(first, second)) + self._size(self._minus(second, first))

    @property
    def bayes_gap(self) -> Array:
        """The length, or number of outcomes, in just one of ``bayes`` and ``conformal``."""
        return self._distance(self.bayes, self.conformal)

    @property
    def credal_gap(self) -> Array:
        """The length, or number of outcomes, in just one of ``credal`` and ``conformal``."""
        return self._distance(self.credal, self.conformal)

    def __repr__(self) -> str:
        gaps = [to_numpy(gap) for gap in (self.bayes_gap, self.credal_gap)]
        bayes, credal = (f"{gap.sum() / max(len(gap), 1):.4g}" for gap in gaps)
        return (
            f"ThreeRegions(alpha={self.alpha:g}, rows={len(gaps[0]):,}, "
            f"mean bayes_gap={bayes}, mean credal_gap={credal})"
        )


def compare(model: Model, X: ArrayLike | None = None, *, alpha: float) -> ThreeRegions:
    """Return a fitted model's Bayesian, conformal and credal regions, and how they differ.

    The last two agree wherever the conformal region is not empty. The first comes close to them
    only if the model is right and the rows are many.

    >>> model = plausibly.bayes.Normal(prior_scale=1, noise=1).fit([-1, 0, 0.5, 2])
    >>> compare(model, alpha=0.25).conformal_only
    Region([-2.25, -0.9601] and [1.56, 2.25])
    """
    prediction, alpha = model.predict_credal(X), check_alpha(alpha)
    return ThreeRegions(
        bayes=model.highest_density_region(X, alpha=alpha),
        conformal=prediction.region(alpha, allow_empty=True),
        credal=prediction.credal_set.highest_density_region(alpha),
        alpha=alpha,
        prediction=prediction,
        model=copy(model),
        X=model._new_rows(X),
    )
