"""How good predictive distributions are: CRPS, pinball loss, and the histogram of the PIT."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from plausibly._arrays.libraries import Array, home_of, namespace, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import as_finite, as_floats, check_alpha, require, require_shape
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Data, Names, Seed
from plausibly._inputs.unlabelled import counting_among
from plausibly.evaluate.arguments import require_prediction, require_rows
from plausibly.evaluate.judged import Judged
from plausibly.evaluate.writing import number, strict
from plausibly.prediction.clusters import Clusters
from plausibly.prediction.noise import CONFIDENCE
from plausibly.prediction.real import RealPrediction


def pinball_loss(quantiles: Data, targets: Data, level: float) -> Array:
    """Return each target's distance from its quantile, times ``level`` above and the rest below.

    Lower is better, and the true quantile minimises the mean.

    >>> pinball_loss([10, 10], [14, 6], 0.75)
    array([3., 1.])
    """
    require_same_order(index_of(quantiles), "quantiles", targets=targets)
    level, home = check_alpha(level, "level"), home_of(quantiles, targets)
    values = home.put(as_floats(quantiles, "quantiles"))
    truth = home.put(as_finite(targets, "targets"))
    require_shape(truth, values.shape, "targets")
    require(values == values, values, "quantiles", "Every value must be a number.")
    errors = truth - values
    return namespace(errors).maximum(level * errors, (level - 1) * errors)


@dataclass(frozen=True, eq=False)
class DistributionScores:
    """What `distribution_scores` returns.

    Attributes
    ----------
    crps
        The mean over the ``rows``, in the target's units. For a point, it is the absolute error.
    levels, pinball, at_or_below
        For each level, the mean pinball loss of the quantile's upper end, and the share of targets
        at or below that, which the guarantee makes at least the level on average.
    pit
        The share of rows in each of equal bins of the probability integral transform. It is flat
        for exchangeable rows. A U says that new errors are larger, and a slope says biased.
    pit_band
        Where the shares of all bins fall together with probability 0.99, if it is flat.
    """

    rows: int
    crps: float
    levels: tuple[float, ...]
    pinball: np.ndarray
    at_or_below: np.ndarray
    pit: np.ndarray
    pit_band: tuple[float, float]

    @property
    def flat(self) -> bool:
        """Whether chance explains the height of every bin of the PIT."""
        return bool(self.pit_band[0] <= self.pit.min() and self.pit.max() <= self.pit_band[1])

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON data, in which an infinite score is None."""
        return strict(vars(self) | {"flat": self.flat})

    def __repr__(self) -> str:
        verdict = "flat" if self.flat else "NOT flat"
        lines = [
            f"CRPS {number(self.crps, 4)} on {self.rows} rows; the PIT histogram is {verdict}",
            "quantile  at or below  pinball loss",
        ]
        table = zip(self.levels, self.at_or_below, self.pinball, strict=True)
        lines += [f"{q:8g}  {share:11.3f}  {number(loss, 4):>12}" for q, share, loss in table]
        return "\n".join(lines)


def with_targets(
    prediction: RealPrediction, truth: Data, clusters: Names | None
) -> tuple[RealPrediction, np.ndarray, np.ndarray | None]:
    """Return the rows whose target is not masked, those targets, and their clusters."""
    require_prediction(prediction)
    if not isinstance(prediction, RealPrediction):
        raise InputError("Only a prediction of a real target has a distribution.")
    judged = Judged.of_prediction(prediction, truth, None, clusters)
    prediction = judged.take(prediction)
    with counting_among(judged.rows):
        targets = prediction.read_truth(judged.truth)
    require_rows(targets)
    return prediction, targets, judged.clusters


def pit_shares(
    prediction: RealPrediction, targets: np.ndarray, codes: np.ndarray | None, bins: int, rng: Seed
) -> tuple[np.ndarray, tuple[float, float]]:
    """Return the PIT histogram of rows from `with_targets`, and the band for all its bins."""
    bins = check_count(bins, "bins", 2)
    values = to_numpy(prediction.distribution.pit(targets, rng=rng)).ravel()
    places = (values * bins).astype(np.intp).clip(0, bins - 1)
    counts, confidence = np.bincount(places, minlength=bins), 1 - (1 - CONFIDENCE) / bins
    wider = 1.0
    if codes is not None:
        together, members = Clusters(codes), (np.flatnonzero(places == x) for x in range(bins))
        wider = max(together.inflation(rows, confidence).item() for rows in members)
    # A bin's rows are as many as a smoothed region would miss at the level of its width.
    noise = replace(prediction.coverage_noise(targets), ranked=False)
    covered = noise.overall_bands(values.size, [1 / bins], confidence, wider).ravel()
    fewest, most = np.round(values.size * (1 - covered[::-1])) / values.size
    return counts / values.size, (float(fewest), float(most))


def distribution_scores(
    prediction: RealPrediction,
    truth: Data,
    *,
    levels: Sequence[float] = (0.1, 0.5, 0.9),
    bins: int = 10,
    rng: Seed = 0,
    clusters: Names | None = None,
) -> DistributionScores:
    """Judge a prediction's `distribution` on rows that calibration did not use.

    Parameters
    ----------
    levels
        Those of the quantiles to judge.
    bins, rng
        The number of bins of the PIT, and the seed of its draws.
    clusters
        Those of `coverage`. They widen the band of the PIT.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(99), np.arange(1, 100))
    >>> distribution_scores(calibration.predict(np.zeros(100)), np.arange(100) + 0.5)
    CRPS 16.67 on 100 rows; the PIT histogram is flat
    quantile  at or below  pinball loss
         0.1        0.100           4.5
         0.5        0.500          12.5
         0.9        0.900           4.5
    """
    prediction, targets, codes = with_targets(prediction, truth, clusters)
    pit, band = pit_shares(prediction, targets, codes, bins, rng)
    distribution = prediction.distribution
    levels = tuple(check_alpha(level, "levels") for level in np.ravel(levels))
    grid = np.array(levels)[(None,) * targets.ndim]
    quantiles = np.moveaxis(to_numpy(distribution.quantile(grid).upper), -1, 0)
    losses = [pinball_loss(q, targets, level) for q, level in zip(quantiles, levels, strict=True)]
    return DistributionScores(
        rows=targets.size,
        crps=float(to_numpy(distribution.crps(targets)).mean(dtype=np.float64)),
        levels=levels,
        pinball=np.array([loss.mean(dtype=np.float64) for loss in losses]),
        at_or_below=np.array([np.mean(targets <= values) for values in quantiles]),
        pit=pit,
        pit_band=band,
    )
