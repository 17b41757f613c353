"""Coverage and size of regions, from a prediction or from plain arrays."""

from collections.abc import Hashable, Iterable

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.class_columns import is_unnamed, missing_columns
from plausibly._inputs.errors import InputError
from plausibly._inputs.flags import as_flags
from plausibly._inputs.frames import column_names
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import encode_labels, positions
from plausibly._inputs.numbers import as_floats, check_alpha, require_shape
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import counting_among
from plausibly.evaluate.arguments import Calibrated, noise_of, require_prediction, require_rows
from plausibly.evaluate.coverage_tables import Coverage
from plausibly.evaluate.intervals import in_order_of, interval_score, width_ranges
from plausibly.evaluate.judged import Judged
from plausibly.evaluate.tally import Tally
from plausibly.prediction.base import Prediction
from plausibly.prediction.basis import Basis
from plausibly.prediction.noise import CONFIDENCE, Noise
from plausibly.prediction.outcomes import Outcomes
from plausibly.prediction.region import Region


def summarize(
    judged: Judged,
    outcomes: Outcomes,
    alpha: float,
    groups: Names | None,
    noise: Noise,
    confidence: float,
) -> Coverage:
    """Average the outcomes over all rows, and over those of each class, group and size."""
    alpha, confidence = check_alpha(alpha), check_alpha(confidence, "confidence")
    require_rows(outcomes.sizes)
    outcomes, noise, clusters = judged.outcomes(outcomes), judged.noise(noise), judged.dependent
    scores = None if outcomes.hull is None else interval_score(*outcomes.hull, alpha)
    missed = np.flatnonzero(~outcomes.covered)
    sizes = outcomes.sizes.astype(np.float64, copy=False)

    tally = Tally(missed, sizes, clusters, noise, alpha, confidence)
    middle = [(sizes.size - 1) // 2, sizes.size // 2]
    if outcomes.sizes.dtype.kind == "f":
        ranked = np.sort(sizes)
        by_size, median = tally.by(*width_ranges(sizes, ranked)), ranked[middle].mean()
    else:
        by_size = tally.by(range(int(outcomes.sizes.max()) + 1), outcomes.sizes.astype(np.intp))
        median = np.take(by_size.names, by_size.rows.cumsum().searchsorted(middle, "right")).mean()
    classes, columns = outcomes.classes, outcomes.columns
    by_class = None if classes is None or columns is None else tally.by(classes, columns)
    named = judged.groups(groups)
    return Coverage(
        alpha=alpha,
        rows=sizes.size,
        coverage=(sizes.size - missed.size) / sizes.size,
        band=tally.band(),
        confidence=confidence,
        calibration_size=noise.total,
        mean_size=float(sizes.mean()),
        median_size=float(median),
        unbounded=int(np.count_nonzero(np.isinf(sizes))) / sizes.size,
        interval_score=None if scores is None else float(scores.mean(dtype=np.float64)),
        by_class=by_class,
        by_group=None if named is None else tally.by(*named),
        by_size=by_size,
        clusters=None if clusters is None else int(np.count_nonzero(np.bincount(clusters))),
    )


def coverage(
    prediction: Prediction,
    truth: Names,
    alpha: float,
    *,
    groups: Names | None = None,
    clusters: Names | None = None,
    ignore: Hashable | None = None,
    calibration: Calibrated | None = None,
    calibration_size: int | None = None,
    confidence: float = CONFIDENCE,
    allow_empty: bool = False,
) -> Coverage:
    """Return the coverage and size of a prediction's regions, overall and in parts.

    Every coverage comes with the band that chance allows. It includes the noise of the test rows
    and of the calibration rows, those of each class or group where calibration was by them, and
    assumes independent rows or clusters. Under ``joint=True`` it counts whole units. The work is
    done on the CPU.

    Parameters
    ----------
    prediction
        Of rows that calibration did not use.
    truth
        Each row's label, matched by name, or its target. Rows where it is masked are left out.
    groups
        Each row's group, for ``by_group``. Calibration need not have had groups.
    clusters
        Which rows belong together, as the visits of a patient do. By default, those in one entry of
        the first axis, if the batch has several.
    ignore
        A label whose rows are left out. By default, the one that calibration left out.
    calibration, calibration_size
        What made the prediction, or its number of rows, for a prediction that does not know it,
        such as one from ``from_p_values``.
    confidence
        The probability with which a valid method stays inside the band.
    allow_empty
        Whether to judge ``region(alpha, allow_empty=True)``.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(99), np.arange(1, 100))
    >>> prediction = calibration.predict(np.zeros(100))
    >>> coverage(prediction, np.arange(1, 101), 0.1)
    Coverage 0.900 on 100 rows at alpha=0.1: held (chance allows 0.770 to 0.980)
    mean size 180, median 180, interval score 191
    """
    require_prediction(prediction)
    require_same_order(prediction.index, "prediction", groups=groups)
    require_same_order(index_of(truth), "truth", groups=groups)
    judged = Judged.of_prediction(prediction, truth, ignore, clusters)
    prediction = judged.take(prediction)
    with counting_among(judged.rows):
        outcomes = prediction.outcomes(judged.truth, alpha, allow_empty=allow_empty)
    noise = noise_of(prediction, judged.truth, calibration, calibration_size)
    return summarize(judged, outcomes, alpha, groups, noise, confidence)


def set_coverage(
    sets: Data,
    labels: Names,
    alpha: float,
    *,
    classes: Iterable[Hashable] | None = None,
    groups: Names | None = None,
    clusters: Names | None = None,
    ignore: Hashable | None = None,
    calibration_size: int | None = None,
    confidence: float = CONFIDENCE,
) -> Coverage:
    """Return `coverage` for sets from anywhere, given as a mask of shape (rows, classes).

    ``classes`` names the columns. It defaults to those of a data frame, or else to 0, 1, ....
    A frame's columns that bear those names are matched by name.

    >>> set_coverage([[True, False], [True, True]], ["b", "b"], 0.1, classes=["a", "b"]).coverage
    0.5
    """
    require_same_order(index_of(sets), "sets", labels=labels, groups=groups)
    mask = as_flags(sets, "sets")
    if mask.ndim < 2:
        raise InputError(f"sets has shape {mask.shape}. Pass a mask of shape (rows, classes).")
    columns = column_names(sets)
    columns = None if columns is None or is_unnamed(columns) else columns
    names = list((columns or range(mask.shape[-1])) if classes is None else classes)
    if len(set(names)) != len(names) or len(names) != mask.shape[-1]:
        raise InputError(f"classes must hold {mask.shape[-1]} distinct names, one for each column.")
    names = [name.item() if isinstance(name, np.generic) else name for name in names]
    if columns and classes is not None and (found := positions(names, columns)).max() >= 0:
        if found.min() < 0:
            raise missing_columns(names, columns)
        mask = mask[..., found]
    judged = Judged.of(mask.shape[:-1], labels, ignore, clusters)
    with counting_among(judged.rows):
        outcomes = Outcomes.of_sets(judged.take(mask), encode_labels(judged.truth, names), names)
    return summarize(
        judged, outcomes, alpha, groups, Basis.of(calibration_size).noise(), confidence
    )


def interval_coverage(
    lower: Data,
    upper: Data,
    targets: Data,
    alpha: float,
    *,
    groups: Names | None = None,
    clusters: Names | None = None,
    calibration_size: int | None = None,
    confidence: float = CONFIDENCE,
) -> Coverage:
    """Return `coverage` for closed intervals from anywhere. Their bounds may be infinite.

    >>> summary = interval_coverage([0, 0, 0], [1, 1, np.inf], [0.5, 2, 2], 0.1)
    >>> round(summary.coverage, 2), summary.mean_size, summary.median_size
    (0.67, inf, 1.0)
    """
    require_same_order(index_of(lower), "lower", groups=groups)
    upper, targets = in_order_of(lower, upper, targets)
    lower, upper = to_numpy(as_floats(lower, "lower")), to_numpy(as_floats(upper, "upper"))
    require_shape(upper, lower.shape, "upper")
    judged = Judged.of(lower.shape, targets, None, clusters)
    region = Region(judged.take(lower), judged.take(upper))
    targets = to_numpy(as_floats(judged.truth, "targets"))
    require_shape(targets, region.shape, "targets")
    with counting_among(judged.rows):
        outcomes = Outcomes.of_region(region, targets, region)
        noise = Basis.of(calibration_size).noise()
        return summarize(judged, outcomes, alpha, groups, noise, confidence)
