"""P-values for outliers and for good rows, and discoveries at a false discovery rate."""

from dataclasses import dataclass, field
from math import ceil
from typing import Any, Literal

import numpy as np

from plausibly._arrays.libraries import Array, home_of, on_host, to_numpy
from plausibly._arrays.precision import precision_of
from plausibly._inputs.errors import Option, warn
from plausibly._inputs.flags import as_flags
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import (
    as_finite,
    as_floats,
    as_numbers,
    check_alpha,
    exceeds,
    one_for_each_row,
    require,
    without_single_column,
)
from plausibly._inputs.types import Data
from plausibly._inputs.unlabelled import counting_among, labelled_rows
from plausibly._saved.archive import Savable
from plausibly.reference import Reference
from plausibly.risk.cutting import rank, with_index_of


def discoveries(p_values: Data, rate: float = 0.1) -> Array:
    """Mark the k smallest of m p-values, for the largest k with ``p_(k) <= rate k / m``.

    This is the procedure of Benjamini and Hochberg. For `outlier_p_values` and
    `selection_p_values` of independent rows, the expected share of false discoveries is at most
    ``rate``. That is not known for weighted p-values, nor for those of `plausibly.full`. Unlike
    other results, a row's depends on the rest of its batch.

    >>> discoveries([0.05, 0.1, 0.1, 0.55, 0.9], rate=0.2)
    array([ True,  True,  True, False, False])
    """
    rate, given = check_alpha(rate, "rate"), as_floats(p_values, "p_values")
    values = to_numpy(given)
    require((values >= 0) & (values <= 1), values, "p_values", "It must be between 0 and 1.")
    small = np.sort(values[~exceeds(values, rate)])
    levels: Array = rate * np.arange(1, small.size + 1) / max(1, values.size)
    passed = ~exceeds(small, levels)
    return with_index_of(p_values, given <= float(small[passed].max(initial=-1)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Screen(Savable):
    """What `calibrate_outliers` and `calibrate_selection` return.

    Attributes
    ----------
    seeks
        "outliers" or "good rows".
    reference
        The calibration scores. A good row has minus infinity, and so counts against no new row.
    calibrated_in
        Their floating-point precision.
    """

    kind = "screen"

    seeks: Literal["outliers", "good rows"]
    reference: Reference
    calibrated_in: str
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of calibration rows."""
        return self.reference.size

    def p_values(self, scores: Data) -> Array:
        """Return a p-value for each new row, which is small for those that are sought."""
        values, precision = _read(scores, "scores")
        home, values = home_of(values), to_numpy(values) if on_host(values) else values
        p_values = rank(self.reference, values, (self.calibrated_in, precision))
        return with_index_of(scores, home.put(p_values))

    def predict(self, scores: Data, rate: float = 0.1) -> Array:
        """Return the `discoveries` among new rows, and warn if calibration is too small for any."""
        p_values = self.p_values(scores)
        found, values = discoveries(p_values, rate), to_numpy(p_values)
        extreme = np.count_nonzero(values < 1.5 / (self.size + 1))
        # Twice as many as chance would put beyond every calibration row.
        if extreme > 2 * values.size / (self.size + 1) + 2 and not to_numpy(found).any():
            warn(
                f"Nothing is discovered, though {extreme:,} of {values.size:,} rows have the least "
                f"p-value that {self.size:,} calibration rows can give. At ",
                Option("rate", rate),
                f", so few would need {ceil(values.size / (rate * extreme)):,} calibration rows.",
            )
        return found

    def __repr__(self) -> str:
        return f"Screen(for {self.seeks}; rows: {self.size:,})"


def _read(scores: Data, name: str) -> tuple[Array, str]:
    """Return finite scores, without the axis of a single column, and their precision."""
    values = without_single_column(as_numbers(scores, name))
    return as_finite(values, name), precision_of(values)


def calibrate_outliers(clean_scores: Data) -> Screen:
    """Keep a detector's scores on clean rows that it never saw. Larger scores are stranger.

    scikit-learn's ``score_samples`` is larger for ordinary rows, so negate it.
    """
    values, precision = _read(clean_scores, "clean_scores")
    reference = Reference.of(to_numpy(values).ravel())
    return Screen(seeks="outliers", reference=reference, calibrated_in=precision)


def calibrate_selection(predictions: Data, good: Data) -> Screen:
    """Keep a model's predictions on rows that it never saw, and whether each turned out good.

    A larger prediction must promise a better row. Rows where ``good`` is masked are left out.
    """
    require_same_order(index_of(predictions), "predictions", good=good)
    values, precision = _read(predictions, "predictions")
    scores = to_numpy(values)
    good, rows = labelled_rows(good, scores.shape)
    scores = scores if rows is None else scores.ravel()[rows]
    with counting_among(rows):
        flags = as_flags(good, "good")
    flags = one_for_each_row(flags, scores.shape, "good")
    reference = Reference.of(np.where(flags.ravel(), -np.inf, scores.ravel()))
    return Screen(seeks="good rows", reference=reference, calibrated_in=precision)


def outlier_p_values(clean_scores: Data, new_scores: Data) -> Array:
    """Return ``(1 + #{i : s_i >= s}) / (n + 1)``, against the scores of `calibrate_outliers`.

    A new row that is exchangeable with the clean ones has ``p <= alpha`` with probability at most
    alpha.

    >>> outlier_p_values(np.arange(1, 20), [25, 19, 18.5, 10, 3])
    array([0.05, 0.1 , 0.1 , 0.55, 0.9 ])
    """
    return calibrate_outliers(clean_scores).p_values(new_scores)


def selection_p_values(predictions: Data, good: Data, new_predictions: Data) -> Array:
    """Return ``(1 + #{i not good : prediction_i >= prediction}) / (n + 1)`` (Jin and Candès).

    The chance that a new row is not good and has ``p <= alpha`` is at most alpha.

    >>> predictions = np.arange(1, 10)
    >>> selection_p_values(predictions, np.isin(predictions, [4, 6, 8, 9]), [8.5, 7.5, 6, 2.5])
    array([0.1, 0.1, 0.2, 0.4])
    """
    return calibrate_selection(predictions, good).p_values(new_predictions)
