"""Recall, precision and loss on new labelled rows, against what `plausibly.risk` promised."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass, replace
from math import nan
from typing import Any, NamedTuple

import numpy as np

from plausibly import risk
from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.flags import as_flags
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import LEVEL_TOLERANCE, check_alpha, exceeds, require_shape
from plausibly._inputs.types import Data, Names
from plausibly._inputs.unlabelled import without_truth
from plausibly.evaluate.arguments import require_rows
from plausibly.evaluate.levels import coverage_band
from plausibly.evaluate.writing import number, strict
from plausibly.prediction.noise import CONFIDENCE
from plausibly.risk.label_columns import flat_rows, known_rows
from plausibly.risk.losses import row_losses


@dataclass(frozen=True)
class Check:
    """One promise, and what the ``rows`` that bear on it showed: NaN if there are none.

    ``limit`` is the worst that chance allows where the promise holds.
    """

    name: str
    promised: float
    at_least: bool
    observed: float
    limit: float
    rows: int

    @property
    def held(self) -> bool:
        """Whether the rows bear the promise out."""
        shortfall = self.limit - self.observed if self.at_least else self.observed - self.limit
        return not shortfall > LEVEL_TOLERANCE

    def __str__(self) -> str:
        bound, verdict = "least" if self.at_least else "most", "held" if self.held else "NOT held"
        promise = f"promised at {bound} {self.promised:g}"
        if self.rows == 0:
            return f"{self.name}: no rows to check it on, {promise}"
        return (
            f"{self.name} {self.observed:.3f} on {self.rows} rows, {promise}: {verdict} "
            f"(chance allows {self.limit:.3f})"
        )


class LabelRates(NamedTuple):
    """How one label fared, which nothing is promised of."""

    name: Hashable
    rows: int
    recall: float
    precision: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Rates:
    """How a threshold, sets of labels or discoveries fared. A share of nothing is NaN.

    Attributes
    ----------
    checks
        Each promise, with the verdict on it.
    recall, precision, false_positive_rate
        For sets, the mean over the rows that have one. A queue's recall counts the rows that it
        reviews, and the other two do not.
    kept
        The share of rows flagged, or the mean number of labels kept.
    reviewed
        The share of rows that a queue sends to a person, or None.
    by_label
        For a table of labels, each one's recall and precision.
    calibration_size
        The calibration rows whose noise the limits include. A promise with ``delta`` needs none.
    """

    rows: int
    checks: tuple[Check, ...] = ()
    recall: float
    precision: float
    false_positive_rate: float
    kept: float
    reviewed: float | None = None
    by_label: tuple[LabelRates, ...] | None = None
    confidence: float = CONFIDENCE
    calibration_size: int | None = None

    @property
    def held(self) -> bool:
        """Whether every promise is borne out."""
        return all(check.held for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        """Return everything as strict JSON data, in which NaN is None."""
        checks = tuple(asdict(check) | {"held": check.held} for check in self.checks)
        labels = None if self.by_label is None else tuple(line._asdict() for line in self.by_label)
        return strict({"held": self.held} | vars(self) | {"checks": checks, "by_label": labels})

    def __repr__(self) -> str:
        reviewed = "" if self.reviewed is None else f", reviewed {self.reviewed:.3f}"
        figures = (
            f"On {self.rows} rows: recall {self.recall:.3f}, precision {self.precision:.3f}, false "
            f"positive rate {self.false_positive_rate:.3f}, kept {number(self.kept)}{reviewed}"
        )
        return "\n".join([figures, *map(str, self.checks)])


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else nan


def _check(
    name: str, losses: np.ndarray, alpha: float, size: int | None, confidence: float
) -> Check:
    """Judge losses between 0 and 1, which vary no more than errors of the same mean do."""
    limit, loss = 1.0, _mean(losses)
    if losses.size:
        limit -= coverage_band(losses.size, alpha, calibration_size=size, confidence=confidence)[0]
    if name in ("recall", "precision"):
        return Check(name, round(1 - alpha, 12), True, 1 - loss, 1 - limit, losses.size)
    return Check(name, round(alpha, 12), False, loss, limit, losses.size)


def _of_flags(flagged: np.ndarray, positive: np.ndarray, confidence: float) -> Rates:
    require_rows(flagged)
    return Rates(
        rows=flagged.size,
        recall=_mean(flagged[positive]),
        precision=_mean(positive[flagged]),
        false_positive_rate=_mean(flagged[~positive]),
        kept=_mean(flagged),
        confidence=check_alpha(confidence, "confidence"),
    )


def threshold_rates(
    rule: "risk.ThresholdRule | risk.ReviewQueue",
    probs: Data,
    labels: Names,
    *,
    confidence: float = CONFIDENCE,
) -> Rates:
    """Check a threshold or a review queue on independent rows that calibration did not use.

    >>> probs = np.arange(200) / 200
    >>> rule = plausibly.calibrate_threshold(probs, probs >= 0.5, recall=0.9)
    >>> threshold_rates(rule, probs + 0.001, probs >= 0.5)
    On 200 rows: recall 0.960, precision 1.000, false positive rate 0.000, kept 0.48
    recall 0.960 on 100 rows, promised at least 0.9: held (chance allows 0.820)
    """
    if not isinstance(rule, risk.ThresholdRule | risk.ReviewQueue):
        raise InputError(
            f"rule is a {type(rule).__name__}. Pass the result of calibrate_threshold or "
            "calibrate_review."
        )
    rules = [rule] if isinstance(rule, risk.ThresholdRule) else [rule.catching, rule.flagging]
    evidence, positive, precision = rules[0].reader.cases(probs, labels)
    flags = [one.flags(evidence, precision) for one in rules]
    flagged, caught = flags[-1], flags[0] | flags[-1]
    errors = {
        "recall": (~caught[positive], rules[0].positives),
        "false_positive_rate": (flagged[~positive], rules[0].size - rules[0].positives),
        "precision": (~positive[flagged], None),
    }
    checks, on_average = [], rules[0].delta is None
    for one in rules:
        (losses, size), name = errors[one.promise], one.promise.replace("_", " ")
        checks.append(_check(name, losses, one.alpha, size if on_average else None, confidence))
    return replace(
        _of_flags(flagged, positive, confidence),
        checks=tuple(checks),
        recall=_mean(caught[positive]),
        reviewed=_mean(caught & ~flagged) if len(rules) > 1 else None,
        calibration_size=rules[0].size if on_average else None,
    )


def set_risk(
    prediction: "risk.RiskPrediction",
    labels: Names,
    alpha: float,
    *,
    delta: float | None = None,
    confidence: float = CONFIDENCE,
) -> Rates:
    """Check ``prediction.region(alpha, delta=delta)`` on rows that calibration did not use.

    The labels are read as at calibration.

    >>> probs = np.arange(200).reshape(100, 2) / 200
    >>> prediction = plausibly.calibrate_risk(probs, probs > 0).predict(probs)
    >>> print(set_risk(prediction, probs > 0, 0.1).checks[0])
    recall loss 0.090 on 100 rows, promised at most 0.1: held (chance allows 0.230)
    """
    if not isinstance(prediction, risk.RiskPrediction):
        raise InputError(
            f"prediction is a {type(prediction).__name__}. Pass the result of "
            "calibrate_risk(...).predict; for a classifier's sets there is coverage."
        )
    calibration, region = prediction.calibration, to_numpy(prediction.region(alpha, delta=delta))
    if calibration.loss == "own":
        raise InputError(
            "A loss of your own is not saved. Open the file with load(path, score=loss)."
        )
    if region.ndim < 2:
        raise InputError(f"The prediction has shape {region.shape}. Its first axis must be rows.")
    require_same_order(prediction.index, "prediction", labels=labels)
    region, truth = known_rows(region, calibration.reader.truth(labels, region.shape))
    require_rows(region)
    losses = row_losses(calibration.loss, region, truth)
    name, size = f"{calibration.loss_name} loss", calibration.size if delta is None else None
    known = np.ones(region.shape, bool) if truth.unknown is None else ~truth.unknown
    cells = [flat_rows(mask) for mask in (region & truth.true, truth.true, region & known, known)]
    found, true, kept, judged = (np.count_nonzero(mask, axis=1) for mask in cells)
    by_label = None
    if calibration.classes is not None:
        columns = zip(calibration.classes.tolist(), *(mask.T for mask in cells[1:3]), strict=True)
        by_label = tuple(
            LabelRates(label, int(has.sum()), _mean(keeps[has]), _mean(has[keeps]))
            for label, has, keeps in columns
        )
    return Rates(
        rows=len(region),
        checks=(_check(name, losses[losses == losses], check_alpha(alpha), size, confidence),),
        recall=_mean_share(found, true),
        precision=_mean_share(found, kept),
        false_positive_rate=_mean_share(kept - found, judged - true),
        kept=_mean(kept),
        by_label=by_label,
        confidence=confidence,
        calibration_size=size,
    )


def _mean_share(parts: np.ndarray, wholes: np.ndarray) -> float:
    return _mean(parts[wholes > 0] / wholes[wholes > 0])


def discovery_rates(
    screen: "risk.Screen",
    scores: Data,
    sought: Data,
    rate: float = 0.1,
    *,
    confidence: float = CONFIDENCE,
) -> Rates:
    """Check the discoveries among rows of which it is known whether each is ``sought``.

    The recall is the power, and one minus the precision is this batch's share of false
    discoveries. Only its mean over batches is promised, so the check is of what that rests on:
    that few rows which are not sought have a p-value of at most ``rate``.

    >>> screen = plausibly.risk.calibrate_outliers(np.arange(99))
    >>> discovery_rates(screen, [200, 150, 120, 50], [True, True, False, False]).precision
    0.666...
    """
    if not isinstance(screen, risk.Screen):
        raise InputError(
            f"screen is a {type(screen).__name__}. Pass the result of risk.calibrate_outliers or "
            "risk.calibrate_selection."
        )
    require_same_order(index_of(scores), "scores", sought=sought)
    p_values, (truth, absent) = to_numpy(screen.p_values(scores)), without_truth(sought)
    flags = as_flags(truth if absent is None else np.where(absent, 0, truth), "sought")
    require_shape(flags, p_values.shape, "sought")
    known = np.ones(flags.shape, bool) if absent is None else ~absent
    found, flags = to_numpy(screen.predict(scores, rate))[known], flags[known]
    alarms = ~exceeds(p_values[known], rate) & ~flags
    alarms = alarms[~flags] if screen.seeks == "outliers" else alarms
    check = _check("false alarms", alarms, rate, screen.size, confidence)
    return replace(
        _of_flags(found, flags, confidence), checks=(check,), calibration_size=screen.size
    )
