"""Figures of predictive distributions: the fan chart, and the histogram of the PIT."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import ArrayLike

from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.types import Names, Seed
from plausibly.evaluate.distributions import pit_shares, with_targets
from plausibly.plot.bands import draw_bands, require_one_target
from plausibly.plot.canvas import BLUE, GRAY, RED, Axes, canvas, in_percent, legend
from plausibly.prediction.real import RealPrediction


def fan(
    prediction: RealPrediction,
    x: ArrayLike | Sequence[date] | None = None,
    alpha: float | Sequence[float] | np.ndarray = (0.05, 0.2, 0.5),
    *,
    truth: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's median and central quantiles, with half of each ``alpha`` in either tail.

    It takes the arguments of `band`, and unlike that shows the skew of the errors.

    >>> prediction = plausibly.calibrate_regression(np.zeros(99), np.arange(99)).predict([0, 9])
    >>> [text.get_text() for text in fan(prediction).get_legend().get_texts()]
    ['median', '95% region', '80% region', '50% region']
    """
    require_one_target(prediction)
    levels = sorted(check_alpha(level) for level in np.ravel(alpha))
    regions = [prediction.region(level, below=level / 2) for level in levels]
    median = prediction.distribution.quantile(0.5).upper
    return draw_bands(prediction, x, ("median", median), levels, regions, truth, ax)


def pit_histogram(
    prediction: RealPrediction,
    truth: ArrayLike,
    *,
    bins: int = 10,
    rng: Seed = 0,
    clusters: Names | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw where the targets fall in their distributions, with the band that chance allows.

    A bar outside the band is red. The options are those of `evaluate.distribution_scores`.

    >>> prediction = plausibly.calibrate_regression(np.zeros(99), np.arange(99)).predict([0] * 50)
    >>> len(pit_histogram(prediction, np.arange(0, 100, 2), bins=5).containers[0])
    5
    """
    shares, (fewest, most) = pit_shares(*with_targets(prediction, truth, clusters), bins, rng)
    ax = canvas(ax, xlabel="place of the target in its distribution (PIT)", ylabel="share of rows")
    colors = [BLUE if fewest <= share <= most else RED for share in shares]
    ax.bar((np.arange(bins) + 0.5) / bins, shares, 0.9 / bins, color=colors, zorder=2)
    chance = ax.axhspan(fewest, most, color=GRAY, alpha=0.5, linewidth=0)
    ax.set(xlim=(0, 1), ylim=(0, 1.25 * max(most, shares.max())))
    in_percent(ax.xaxis, ax.yaxis)
    legend(ax, [(chance, "range of chance")], loc="upper center")
    return ax
