"""A review queue: pass a row, flag it, or send it to a person."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from plausibly._arrays.libraries import Array, to_numpy
from plausibly._inputs.frames import make_frame, name_column
from plausibly._inputs.index import index_of
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.types import Backend, Data, Names
from plausibly._saved.archive import Savable
from plausibly.risk.cutting import with_index_of
from plausibly.risk.positive_class import PositiveClass
from plausibly.risk.thresholds import ThresholdRule, one_promise

_ACTIONS = np.array(["pass", "review", "flag"])


def calibrate_review(
    probs: Data,
    labels: Names,
    *,
    recall: float,
    precision: float | None = None,
    false_positive_rate: float | None = None,
    delta: float | None = 0.05,
    positive: Hashable | None = None,
    classes: Iterable[Hashable] | None = None,
    logits: bool = False,
    ignore: Hashable | None = None,
) -> "ReviewQueue":
    """Choose two thresholds, between which a person decides.

    At least a share ``recall`` of the positives is flagged or reviewed, and the rows flagged
    without review keep the ``precision`` or the ``false_positive_rate``. Each promise spends half
    of delta, so both hold at once with probability ``1 - delta``. The options are those of
    `calibrate_threshold`.

    Examples
    --------
    >>> probs = np.arange(1000) / 1000
    >>> labels = np.random.default_rng(0).random(1000) < probs
    >>> queue = calibrate_review(probs, labels, recall=0.95, false_positive_rate=0.05)
    >>> queue.predict([0.05, 0.5, 0.95]).action.tolist()
    ['pass', 'review', 'flag']
    """
    promises = (
        one_promise(recall=recall),
        one_promise(precision=precision, false_positive_rate=false_positive_rate),
    )
    reader = PositiveClass.infer(
        probs, labels, classes=classes, positive=positive, logits=logits, ignore=ignore
    )
    cases = reader.cases(probs, labels)
    half = None if delta is None else check_alpha(delta, "delta") / 2
    catching, flagging = (ThresholdRule.of(reader, cases, *promise, half) for promise in promises)
    return ReviewQueue(catching, flagging)


@dataclass(frozen=True, eq=False)
class Triage:
    """Whether each row is passed, sent for review or flagged. Exactly one of them is true."""

    passed: Array
    review: Array
    flagged: Array

    @property
    def action(self) -> Array:
        """The word for each row: "pass", "review" or "flag"."""
        return with_index_of(self.flagged, _ACTIONS[self._codes])

    def to_frame(self, *, backend: Backend = "polars") -> Any:
        """Return a table with the column ``action``. A pandas table has the index of the input."""
        column = name_column(_ACTIONS, self._codes.ravel(), backend)
        return make_frame({"action": column}, backend, index_of(self.flagged))

    @property
    def _codes(self) -> np.ndarray:
        return np.where(to_numpy(self.flagged), 2, to_numpy(self.review))


@dataclass(frozen=True, eq=False, repr=False)
class ReviewQueue(Savable):
    """What `plausibly.calibrate_review` returns.

    Attributes
    ----------
    catching
        The rule that keeps the recall. What it finds is never passed.
    flagging
        The rule by which rows are flagged without review.
    """

    kind = "review"

    catching: ThresholdRule
    flagging: ThresholdRule
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def thresholds(self) -> tuple[float, float]:
        """Rows pass below the first and are flagged from the second, which may be the same."""
        return min(self.catching.threshold, self.flagging.threshold), self.flagging.threshold

    def predict(self, probs: Data) -> Triage:
        """Return what to do with each row."""
        evidence = self.flagging.reader.evidence(probs)
        caught, flagged = self.catching.flags(*evidence), self.flagging.flags(*evidence)
        masks = ~(caught | flagged), caught & ~flagged, flagged
        return Triage(*(with_index_of(probs, mask) for mask in masks))

    def __repr__(self) -> str:
        low, high = self.thresholds
        return (
            f"ReviewQueue(pass below {low:.4g}, flag {self.flagging.positive!r} from {high:.4g}; "
            f"{self.catching.describe()}; {self.flagging.describe()})"
        )
