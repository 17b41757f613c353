"""What the report says of a regression."""

from math import ceil, log10

import numpy as np

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.errors import InputError
from plausibly.evaluate import conditional_coverage, distribution_scores
from plausibly.evaluate.intervals import width_ranges
from plausibly.plot.distributions import pit_histogram
from plausibly.plot.page.evidence import LISTED_ROWS, Evidence, embedded

MOST_PAIRS = 50_000_000
"""Of a row and an atom. Some distributions are scored atom by atom."""
FEWEST_ROWS = 500


def applies(evidence: Evidence) -> bool:
    """Whether the prediction gives a point for each row."""
    return hasattr(evidence.prediction, "point")


def _flat(evidence: Evidence, values: Array) -> np.ndarray:
    return to_numpy(values).reshape(evidence.summary.rows, -1)


def _errors(evidence: Evidence) -> np.ndarray:
    """Return the absolute error of each row's prediction, with a column for each target."""
    point = to_numpy(evidence.prediction.point).astype(np.float64)
    return _flat(evidence, np.abs(point - evidence.true_values))


def targets(evidence: Evidence) -> dict[str, object]:
    """Name the targets, if a row has several."""
    prediction = evidence.prediction
    shape = prediction.target_shape
    return {"targets": (prediction.target_names or range(*shape)) if shape else None}


def headlines(evidence: Evidence) -> dict[str, object]:
    """Return the figures to show first."""
    return {"errors": _errors(evidence).mean(axis=0)}


def abstention(evidence: Evidence) -> dict[str, object]:
    """Find how the error falls as the rows of widest interval are set aside."""
    sizes = to_numpy(evidence.prediction.size(evidence.summary.alpha)).reshape(-1)
    errors, (names, quarter) = _errors(evidence), width_ranges(sizes, np.sort(sizes))
    choices = (quarter <= last for last in reversed(range(len(names))))
    return {"lines": [(kept, sizes[kept].max(), errors[kept].mean(axis=0)) for kept in choices]}


def uncertain_rows(evidence: Evidence) -> dict[str, object]:
    """List the rows of widest interval, or where all are alike, those of largest error."""
    region, errors = evidence.prediction.region(evidence.summary.alpha), _errors(evidence)
    typical, alike = errors.mean(axis=0), len(evidence.summary.by_size) == 1
    if alike:
        ranking = np.max(errors / np.where(typical > 0, typical, 1), axis=1)
    else:
        ranking = to_numpy(region.size).reshape(-1)
    point, truth = _flat(evidence, evidence.prediction.point), _flat(evidence, evidence.true_values)
    covered = to_numpy(region.contains(evidence.true_values)).reshape(-1)
    lines = []
    for row in np.argsort(-ranking, kind="stable")[:LISTED_ROWS]:
        pieces = region.pieces(tuple(map(int, np.unravel_index(row, region.shape))))
        pieces = list(zip(*pieces[0], strict=True)) if region.joint else pieces
        lines.append((evidence.ids[row], point[row], pieces, truth[row], covered[row]))
    # Enough digits to show an error of the usual size, however far the targets are from 0.
    digits = min(12, 2 + ceil(log10(max(10, np.abs(truth).max() / (typical.min() or np.inf)))))
    return {"lines": lines, "alike": alike, "digits": digits, "joint": region.joint}


def has_distribution(evidence: Evidence) -> bool:
    """Whether the rows have predictive distributions."""
    try:
        return hasattr(evidence.prediction, "distribution")
    except InputError:
        return False


def distribution(evidence: Evidence) -> dict[str, object]:
    """Score the distributions, of evenly spaced rows if all would take long."""
    prediction, truth = evidence.prediction, evidence.true_values
    clusters = evidence.noise.get("clusters")
    most = max(FEWEST_ROWS, MOST_PAIRS // (prediction.calibration_size or 1))
    if truth.size > most:
        rows = np.unravel_index(np.arange(0, truth.size, ceil(truth.size / most)), truth.shape)
        prediction, truth = prediction[rows], truth[rows]
        clusters = None if clusters is None else clusters[rows]
    figure = embedded(lambda ax: pit_histogram(prediction, truth, clusters=clusters, ax=ax))
    return {"scores": distribution_scores(prediction, truth, clusters=clusters), "figure": figure}


def has_features(evidence: Evidence) -> bool:
    """Whether the rows can be binned, if only by predictions that differ."""
    if evidence.features is not None:
        return True
    if getattr(evidence.prediction, "target_shape", None) != ():
        return False
    return bool(np.ptp(to_numpy(evidence.prediction.point)))


def by_feature(evidence: Evidence) -> dict[str, object]:
    """Find the bins of lowest coverage."""
    arguments = evidence.prediction, evidence.truth, evidence.summary.alpha
    features, clusters = evidence.features, evidence.noise.get("clusters")
    return {"lines": conditional_coverage(*arguments, features=features, clusters=clusters).bins}
