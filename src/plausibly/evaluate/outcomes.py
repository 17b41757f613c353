"""What became of each row: whether its region held the truth, and how large the region was."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import Array, like, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import column_names, row_names, select_columns
from plausibly._inputs.names import encode_labels, positions, preview
from plausibly._inputs.numbers import as_finite, require_shape
from plausibly.evaluate.intervals import interval_score
from plausibly.evaluate.rows import require_rows
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.region import Region


def count_classes(sets: np.ndarray) -> np.ndarray:
    """Return the size of each set of a mask whose last axis is the classes, flattened."""

    def count(rows: np.ndarray) -> np.ndarray:
        # Unlike sum, einsum is quick on short rows, and adds bytes without widening them.
        total = np.min_scalar_type(rows.shape[1])
        return np.einsum("ij->i", rows.view(np.uint8), dtype=total)

    return map_rows(count, sets.reshape(-1, sets.shape[-1]))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Flat arrays with one entry for each row of a batch of this ``shape``.

    Classification has ``classes`` and ``columns``, each row's true class among them. Regression of
    one target has ``interval_scores``.
    """

    shape: tuple[int, ...]
    covered: np.ndarray
    sizes: np.ndarray
    classes: list[Any] | None = None
    columns: np.ndarray | None = None
    interval_scores: np.ndarray | None = None

    @classmethod
    def of_sets(cls, sets: np.ndarray, columns: np.ndarray, classes: Any) -> Self:
        """Judge a mask whose last axis is the classes."""
        require_shape(columns, sets.shape[:-1], "labels")
        require_rows(columns)
        flat, true = sets.reshape(columns.size, -1), columns.reshape(-1)
        covered = flat.take(np.arange(0, flat.size, flat.shape[1]) + true)
        names = classes.tolist() if isinstance(classes, np.ndarray) else list(classes)
        return cls(columns.shape, covered, count_classes(flat), names, true)

    @classmethod
    def of_region(cls, region: Region, targets: np.ndarray, scores: Any) -> Self:
        """Judge a region of the real line, or a box."""
        require_rows(targets)
        covered, sizes = to_numpy(region.contains(targets)), to_numpy(region.size)
        scores = None if scores is None else to_numpy(scores).reshape(-1)
        return cls(region.shape, covered.reshape(-1), sizes.reshape(-1), interval_scores=scores)


def is_regression(prediction: Any) -> bool:
    """Tell the two kinds of prediction apart, and refuse anything else."""
    if hasattr(prediction, "compute"):
        raise InputError(
            f"prediction is a {type(prediction).__name__}, whose rows have not been read. "
            "Pass prediction.compute(), which reads them into memory."
        )
    if not isinstance(prediction, ClassPrediction | RealPrediction):
        raise InputError(
            f"prediction is a {type(prediction).__name__}. Pass the result of calibration.predict "
            "or predict_credal; for plain arrays there are set_coverage and interval_coverage."
        )
    return isinstance(prediction, RealPrediction)


def _read_targets(targets: Any, names: tuple[Any, ...] | None) -> np.ndarray:
    if names is not None and (given := column_names(targets) or row_names(targets)):
        found = positions(names, given)
        if (found < 0).any():
            raise InputError(f"The truth has columns {preview(given)}, not {preview(names)}.")
        targets = select_columns(targets, [given[column] for column in found], "truth")
    return to_numpy(as_finite(targets, "targets"))


def read_truth(prediction: Any, truth: Any) -> np.ndarray:
    """Return each row's true column or its targets, matching labels and frame columns by name."""
    if is_regression(prediction):
        name, values = "targets", _read_targets(truth, prediction.target_names)
        shape = (*prediction.shape, *prediction.functions.target_shape)
    else:
        name, values, shape = "labels", encode_labels(truth, prediction.classes), prediction.shape
    values = values[..., 0] if values.shape == (*shape, 1) else values
    require_shape(values, shape, name)
    return values


def is_correct(prediction: Any, labels: Any) -> Array:
    """Return whether each row's predicted class is its label. Labels are matched by name.

    >>> prediction = plausibly.ClassPrediction.from_p_values([[0.9, 0.1]] * 2, classes=["a", "b"])
    >>> is_correct(prediction, ["a", "b"])
    array([ True, False])
    """
    if is_regression(prediction):
        raise InputError("Only a class is right or wrong. For real targets, see evaluate.coverage.")
    predicted = prediction.label_index
    return predicted == like(read_truth(prediction, labels), predicted)


def judge(prediction: Any, truth: np.ndarray, alpha: float, allow_empty: bool = False) -> Outcomes:
    """Return the outcomes of a prediction's regions, given the result of `read_truth`."""
    region = prediction.region(alpha, allow_empty=allow_empty)
    if not is_regression(prediction):
        return Outcomes.of_sets(to_numpy(region), truth, prediction.classes)
    if region.joint:
        return Outcomes.of_region(region, truth, None)
    # An empty region has no ends, so it is scored as the single point that would stand in for it.
    hull = prediction.region(alpha) if allow_empty else region
    return Outcomes.of_region(region, truth, interval_score(hull.lower, hull.upper, truth, alpha))
