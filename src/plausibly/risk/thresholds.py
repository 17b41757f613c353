"""One threshold with a guaranteed recall, precision or false positive rate."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from math import inf
from typing import Any, Literal, Self, TypeAlias

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import InputError, Option, warn
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.types import Data, Names
from plausibly._saved.archive import Savable
from plausibly.prediction.level import allowed_misses, rows_needed
from plausibly.risk.cutting import at_least, just_above, with_index_of
from plausibly.risk.flagged_share import by_evidence, rows_it_would_take, rows_to_flag
from plausibly.risk.hypotheses import allowed_errors, flawless_rows_needed
from plausibly.risk.positive_class import Cases, PositiveClass

Promise: TypeAlias = Literal["recall", "precision", "false_positive_rate"]


def calibrate_threshold(
    probs: Data,
    labels: Names,
    *,
    recall: float | None = None,
    precision: float | None = None,
    false_positive_rate: float | None = None,
    delta: float | None = 0.05,
    positive: Hashable | None = None,
    classes: Iterable[Hashable] | None = None,
    logits: bool = False,
    ignore: Hashable | None = None,
) -> "ThresholdRule":
    """Choose the threshold for flagging a class that keeps one promise.

    If these rows and the future ones are independent draws from one distribution, the promise
    holds with probability ``1 - delta`` over these rows. Where no threshold can be shown to keep
    it, the rule flags every row (for a recall) or none, and a warning says what it would take.

    Parameters
    ----------
    probs, labels
        Outputs on rows that the model was not trained on, and their classes, as for
        `plausibly.calibrate`. A vector belongs to the positive class.
    recall
        The least share of positives to flag.
    precision
        The least share of flagged rows that are positive.
    false_positive_rate
        The largest share of negatives to flag.
    delta
        The chance that the promise fails. None promises a recall or a false positive rate on
        average over calibrations, which needs exchangeable rows only.
    positive
        The class to find, against all others. By default the second of two.
    classes, ignore
        As in `plausibly.calibrate`.
    logits
        Whether the outputs are logits, or a vector of any other scores that are larger for
        positives. The threshold is then on that scale: for several columns, the class's log odds.

    Examples
    --------
    >>> probs = np.arange(200) / 200
    >>> rule = calibrate_threshold(probs, probs >= 0.5, recall=0.9, delta=0.05)
    >>> rule.threshold, rule.predict([0.3, 0.7])
    (0.52, array([False,  True]))
    """
    promise, level = one_promise(
        recall=recall, precision=precision, false_positive_rate=false_positive_rate
    )
    reader = PositiveClass.infer(
        probs, labels, classes=classes, positive=positive, logits=logits, ignore=ignore
    )
    return ThresholdRule.of(reader, reader.cases(probs, labels), promise, level, delta)


def one_promise(**levels: Any) -> tuple[Any, float]:
    """Return the only promise that was made among these, and its level."""
    made = [(name, level) for name, level in levels.items() if level is not None]
    if len(made) != 1:
        options = [part for name in levels for part in (" or ", Option(name))][1:]
        queue = " To keep a recall and another at once, use calibrate_review."
        raise InputError(
            "Pass one of ", *options, "." + (queue if len(levels) > 2 and made else "")
        )
    ((name, level),) = made
    return name, check_alpha(level, name)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ThresholdRule(Savable):
    """What `plausibly.calibrate_threshold` returns.

    Attributes
    ----------
    threshold
        A row is flagged if its probability is at least this. It may be infinite.
    promise, level, delta
        What is promised, such as a "recall" of 0.9, and the chance that it fails.
    size, positives
        The number of calibration rows, and of the positives among them.
    calibrated_in
        The floating-point precision of their outputs.
    """

    kind = "threshold"

    reader: PositiveClass
    threshold: float
    promise: Promise
    level: float
    delta: float | None
    size: int
    positives: int
    calibrated_in: str
    provenance: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        reader: PositiveClass,
        cases: Cases,
        promise: Promise,
        level: float,
        delta: float | None,
    ) -> Self:
        """Find the threshold that keeps a promise on these cases."""
        delta = None if delta is None else check_alpha(delta, "delta")
        if len(cases.evidence) == 0:
            raise InputError("There are no calibration rows. Pass at least one.")
        # The log odds of several logits are computed in float64.
        scale = "float64" if cases.evidence.dtype == np.float64 else cases.precision
        if promise == "recall":
            threshold = -_bound(-cases.evidence[cases.positive], promise, level, delta)
        elif promise == "false_positive_rate":
            threshold = just_above(
                _bound(cases.evidence[~cases.positive], promise, level, delta), scale
            )
        else:
            threshold = just_above(_precision_bound(cases, level, delta), scale)
        return cls(
            reader=reader,
            threshold=threshold,
            promise=promise,
            level=level,
            delta=delta,
            size=len(cases.evidence),
            positives=int(np.count_nonzero(cases.positive)),
            calibrated_in=cases.precision,
        )

    @property
    def positive(self) -> Hashable:
        """The class that is flagged."""
        return self.reader.classes[self.reader.column]

    @property
    def alpha(self) -> float:
        """The promise as the largest share of errors."""
        return _as_error_rate(self.promise, self.level)

    def predict(self, probs: Data) -> Array:
        """Return whether to flag each row. Rows from pandas give a Series with their index."""
        return with_index_of(probs, self.flags(*self.reader.evidence(probs)))

    def flags(self, evidence: Array, precision: str) -> Array:
        """Decide on evidence that is already read. Rounding never goes against the promise."""
        precisions = self.calibrated_in, precision
        return at_least(evidence, self.threshold, precisions, in_doubt=self.promise == "recall")

    def describe(self) -> str:
        """Return the promise in words."""
        bound = "at most" if self.promise == "false_positive_rate" else "at least"
        how = "on average" if self.delta is None else f"with probability {1 - self.delta:g}"
        return f"{self.promise.replace('_', ' ')} {bound} {self.level:g} {how}"

    def __repr__(self) -> str:
        return (
            f"ThresholdRule(flag {self.positive!r} from {self.threshold:.4g}; {self.describe()}; "
            f"rows: {self.size:,}; positives: {self.positives:,})"
        )


def _as_error_rate(promise: Promise, level: float) -> float:
    return level if promise == "false_positive_rate" else 1 - level


def _bound(scores: np.ndarray, promise: Promise, level: float, delta: float | None) -> float:
    """Return the order statistic above which lies no more of the scores' law than is promised."""
    rows, alpha = len(scores), _as_error_rate(promise, level)
    if delta is None:
        errors, needed = int(allowed_misses(rows, alpha)) - 1, rows_needed(alpha)
    else:
        errors, needed = allowed_errors(rows, alpha, delta), flawless_rows_needed(alpha, delta)
    if errors >= 0:
        return float(np.partition(scores, rows - 1 - errors)[rows - 1 - errors])
    kind, flagged = ("positive", "every") if promise == "recall" else ("negative", "no")
    warn(
        Option(promise, level),
        f" needs at least {needed:,} {kind} calibration rows, and there are {rows:,}, "
        f"so {flagged} row is flagged.",
    )
    return inf


def _precision_bound(cases: Cases, level: float, delta: float | None) -> float:
    """Return the least evidence above which the precision is shown to hold."""
    if delta is None:
        raise InputError(
            "A precision can be promised only with high probability. Pass ",
            Option("delta", 0.05),
            ".",
        )
    ranked, errors = by_evidence(cases.evidence, cases.positive)
    if flagged := rows_to_flag(ranked, errors, 1 - level, delta):
        return float(ranked[flagged]) if flagged < len(ranked) else -inf
    needed = rows_it_would_take(errors, 1 - level, delta)
    remedy = (
        "No threshold reaches it on these rows, and even a flawless model must flag more than "
        f"{flawless_rows_needed(1 - level, delta):,}. Promise less, or improve the model."
        if needed is None
        else f"At the precision seen here it would take about {float(f'{needed:.2g}'):,.0f} rows."
    )
    warn(
        Option("precision", level),
        f" cannot be shown from {len(ranked):,} rows, so no row is flagged. {remedy}",
    )
    return inf
