"""Coverage at many levels at once, read from the p-values of the truth."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import check_alpha, level_tolerance
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import counting_among
from plausibly.evaluate.arguments import Calibrated, noise_of, require_prediction, require_rows
from plausibly.evaluate.judged import Judged
from plausibly.prediction.base import Prediction
from plausibly.prediction.basis import Basis
from plausibly.prediction.clusters import Clusters
from plausibly.prediction.noise import CONFIDENCE


@dataclass(frozen=True, eq=False)
class CoverageCurve:
    """Coverage against alpha.

    Attributes
    ----------
    coverage
        At each of the ``alphas``, the share of rows whose region holds the truth.
    raw_coverage
        The same with ``allow_empty=True``. Without ties this one follows ``1 - alpha``.
    low, high
        The band that chance allows at each level, taken alone.
    """

    alphas: np.ndarray
    coverage: np.ndarray
    raw_coverage: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __repr__(self) -> str:
        below = np.count_nonzero(self.coverage < self.low)
        return f"CoverageCurve({self.alphas.size} levels, below the band at {below})"


def _as_cuts(alphas: np.ndarray, p_values: np.ndarray) -> np.ndarray:
    """Return what these p-values must exceed at each level."""
    return (alphas + level_tolerance(p_values)).astype(p_values.dtype)


def _share_above(p_values: Data, alphas: np.ndarray) -> np.ndarray:
    ranked = np.sort(to_numpy(p_values), axis=None)
    levels = _as_cuts(alphas, ranked)
    return (ranked.size - np.searchsorted(ranked, levels, side="right")) / ranked.size


def coverage_curve(
    prediction: Prediction,
    truth: Names,
    alphas: Data | None = None,
    *,
    clusters: Names | None = None,
    ignore: Hashable | None = None,
    calibration: Calibrated | None = None,
    calibration_size: int | None = None,
    confidence: float = CONFIDENCE,
) -> CoverageCurve:
    """Return the coverage at each alpha, by default 0.01, 0.02, ..., 0.5, without making regions.

    The other arguments are those of `coverage`. The results are NumPy arrays.

    >>> prediction = plausibly.calibrate_regression(np.zeros(9), np.arange(1, 10)).predict([0] * 10)
    >>> coverage_curve(prediction, np.arange(1, 11), [0.1, 0.3]).coverage
    array([0.9, 0.7])
    """
    given = np.arange(1, 51) / 100 if alphas is None else to_numpy(alphas).reshape(-1)
    levels = np.array([check_alpha(alpha) for alpha in given])
    if levels.size == 0:
        raise InputError("alphas is empty. Pass at least one level.")
    require_prediction(prediction)
    judged = Judged.of_prediction(prediction, truth, ignore, clusters)
    prediction, truth = judged.take(prediction), judged.truth
    with counting_among(judged.rows):
        require_rows(prediction.read_truth(truth))
    raw = judged.least(to_numpy(prediction.p_value(truth)))
    contour = judged.least(to_numpy(prediction.plausibility(truth)))
    noise = judged.noise(noise_of(prediction, truth, calibration, calibration_size))
    inflation = np.ones(len(levels))
    if judged.dependent is not None:
        together, confidence = Clusters(judged.dependent), check_alpha(confidence, "confidence")
        inflation = together.inflation_by_level(contour, _as_cuts(levels, contour), confidence)
    low, high = noise.overall_bands(contour.size, levels, confidence, inflation)
    return CoverageCurve(
        levels, _share_above(contour, levels), _share_above(raw, levels), low, high
    )


def coverage_band(
    rows: int, alpha: float, *, calibration_size: int | None = None, confidence: float = CONFIDENCE
) -> tuple[float, float]:
    """Return the range in which a valid method's coverage on this many test rows falls.

    The range is exact for split calibration with distinct scores and independent rows. Ties, and
    regions that are never empty, raise coverage, so only falling below it is a fault.

    Examples
    --------
    >>> coverage_band(10_000, 0.1)  # the test rows' noise alone
    (0.8922, 0.9077)
    >>> coverage_band(10_000, 0.1, calibration_size=499)
    (0.8616, 0.9322)
    """
    rows, noise = check_count(rows, "rows", 1), Basis.of(calibration_size).noise()
    low, high = noise.overall_bands(rows, [check_alpha(alpha)], confidence)
    return low.item(), high.item()
