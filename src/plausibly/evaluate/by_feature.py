"""Coverage within bins of each feature, where an average over all rows can hide a failure."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import compress
from math import ceil, prod
from typing import Any

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.features import feature_columns
from plausibly._inputs.frames import column_names, row_count
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Data, Names
from plausibly.evaluate.arguments import require_prediction, require_rows
from plausibly.evaluate.coverage_tables import Breakdown
from plausibly.evaluate.judged import Judged
from plausibly.evaluate.tally import Tally
from plausibly.evaluate.writing import number
from plausibly.prediction.base import Prediction
from plausibly.prediction.noise import CONFIDENCE


@dataclass(frozen=True, eq=False)
class ConditionalCoverage:
    """What `conditional_coverage` returns.

    Attributes
    ----------
    bins
        A line for each bin of each feature. Their bands hold for all lines at once.
    """

    bins: Breakdown

    @property
    def worst(self) -> float:
        """The lowest coverage of any bin. By chance alone it is somewhat below ``1 - alpha``."""
        return float(self.bins.coverage.min())

    @property
    def worst_bin(self) -> str:
        """The feature and the values of that bin."""
        return self.bins.names[self.bins.coverage.argmin()]

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON data."""
        return {"worst": self.worst, "worst_bin": self.worst_bin, "bins": self.bins.to_records()}

    def __repr__(self) -> str:
        return (
            f"Worst bin: coverage {self.worst:.3f} for {self.worst_bin}\n"
            f"under-covered bins: {len(self.bins.undercovered)} of {len(self.bins)}"
        )


def conditional_coverage(
    prediction: Prediction,
    truth: Names,
    alpha: float,
    *,
    features: Data | None = None,
    bins: int = 5,
    clusters: Names | None = None,
) -> ConditionalCoverage:
    """Return the coverage in bins of each feature, and of the point prediction of one target.

    Numbers and dates are cut at their quantiles. Each text has a bin, and so do missing values. A
    bin with under a quarter of ``rows / bins`` rows is left out. No method guarantees the coverage
    of every bin, but one that falls below its band shows where regions are too small.
    ``clusters`` are those of `coverage`.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(99), np.arange(1, 100))
    >>> y = np.arange(1, 101)
    >>> conditional_coverage(calibration.predict(np.zeros(100)), y, 0.1, features=y)
    Worst bin: coverage 0.500 for feature 0: 81 to 100
    under-covered bins: 1 of 6
    """
    require_prediction(prediction)
    judged = Judged.of_prediction(prediction, truth, None, clusters)
    columns = _columns(prediction, truth, features, prod(prediction.shape))
    columns = {name: judged.take(x.reshape(judged.shape)).ravel() for name, x in columns.items()}
    prediction, truth = judged.take(prediction), judged.truth
    outcomes, bins = prediction.outcomes(truth, alpha), check_count(bins, "bins", 2)
    require_rows(outcomes.sizes)
    missed, noise = np.flatnonzero(~outcomes.covered), prediction.coverage_noise(truth)
    confidence = 1 - (1 - CONFIDENCE) / len(columns)
    tally = Tally(missed, outcomes.sizes, judged.clusters, noise, alpha, confidence)
    names, tables = [], []
    for feature, column in columns.items():
        lines = tally.by(*_binned(column, bins))
        kept = lines.rows >= _fewest(column, bins)
        names += [f"{feature}: {label}" for label in compress(lines.names, kept)]
        tables.append(
            np.stack([lines.rows, lines.coverage, lines.low, lines.high, lines.mean_size])[:, kept]
        )
    rows, *figures = np.hstack(tables)
    return ConditionalCoverage(Breakdown(tuple(names), rows.astype(int), *figures))


def _columns(
    prediction: Any, truth: Names, features: Data | None, rows: int
) -> dict[Hashable, np.ndarray]:
    columns: dict[Hashable, np.ndarray] = {}
    if features is not None:
        require_same_order(prediction.index, "prediction", features=features)
        require_same_order(index_of(truth), "truth", features=features)
        if row_count(features) != rows:
            raise InputError(f"features has {row_count(features)} rows, not {rows}. Pass one each.")
        columns = feature_columns(features)
        if column_names(features) is None:
            columns = {f"feature {name}": column for name, column in columns.items()}
    if getattr(prediction, "target_shape", None) == ():
        columns["the prediction"] = to_numpy(prediction.point).ravel()
    if not columns:
        raise InputError("There is nothing to bin the rows by. Pass features, such as X.")
    return columns


def _fewest(column: np.ndarray, bins: int) -> int:
    return ceil(len(column) / (4 * bins))


def _binned(column: np.ndarray, bins: int) -> tuple[list[str], np.ndarray]:
    """Return the names of a column's bins, and each row's."""
    if column.dtype.kind == "O":
        texts, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        common = counts >= _fewest(column, bins)
        places = np.where(common, common.cumsum() - 1, common.sum())
        return [*texts[common], "any other"], places[codes]
    known = column == column
    ranked = np.sort(column[known])
    cuts = ranked[len(ranked) * np.arange(1, bins) // bins] if len(ranked) else ranked
    # Equal values stay together, and one that fills a bin gets that bin to itself.
    starts = ranked.searchsorted(cuts)
    stops = ranked.searchsorted(cuts, "right")
    edges = np.unique([0, *starts, *stops[stops - starts >= len(ranked) / bins], len(ranked)])
    ends = zip(ranked[edges[:-1]], ranked[edges[1:] - 1], strict=True)
    names = [" to ".join(dict.fromkeys(map(_written, pair))) for pair in ends]
    codes = ranked[edges[1:-1]].searchsorted(column, "right")
    return [*names, "missing"], np.where(known, codes, len(names))


def _written(value: Any) -> str:
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, "auto"))
    return number(float(value), 4)
