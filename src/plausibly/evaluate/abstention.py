"""A threshold on uncertainty under which the error rate is guaranteed."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from math import inf, prod
from typing import Any, TypeVar

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option, warn
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import as_finite, check_alpha
from plausibly._inputs.types import Data, Names
from plausibly.evaluate.answers import labelled_part
from plausibly.evaluate.arguments import ranked_rows
from plausibly.prediction.acceptance import Acceptance
from plausibly.prediction.neglect import found_classes, never_found
from plausibly.probabilities.calibration import ProbabilityCalibration
from plausibly.probabilities.with_sets import CalibrationWithProbabilities
from plausibly.risk.hypotheses import binomial_p_values, fallback, flawless_rows_needed
from plausibly.split.classification import ClassCalibration

CANDIDATES = 50

Calibrated = TypeVar("Calibrated", bound=ClassCalibration | ProbabilityCalibration)


def candidate_thresholds(smallest: float = 1e-4) -> np.ndarray:
    """Return thresholds that are evenly spaced on the logit scale up to 0.99, and then 1."""
    odds = np.geomspace(smallest / (1 - smallest), 99, CANDIDATES - 1)
    # A threshold that float32 holds exactly decides alike in both precisions.
    return np.append(odds / (1 + odds), 1).astype(np.float32).astype(np.float64)


def abstention_threshold(
    uncertainty: Data,
    correct: Data,
    *,
    error: float,
    delta: float = 0.05,
    candidates: Data | None = None,
) -> float:
    """Return a threshold t with ``P(wrong | uncertainty <= t) <= error``, or minus infinity.

    That holds with probability ``1 - delta`` over the labelled rows, if they and the future rows
    are independent draws from one distribution, and played no part in building the measure.

    Each of J candidates gets the exact binomial test behind the Clopper-Pearson bound. They are
    tested from the smallest up, each at level ``delta / J`` plus the level of the one before if
    that one passed, and the largest to pass is returned. This fallback procedure keeps the chance
    of any false pass under delta, and passes whatever Bonferroni's correction would.

    Parameters
    ----------
    uncertainty, correct
        For each labelled row, any measure of uncertainty and whether the prediction is right.
    error
        The largest error rate to allow among the accepted rows.
    candidates
        Thresholds to try, chosen without looking at these rows. The default suits a measure that
        runs from 0 to 1.

    Examples
    --------
    >>> uncertainty = np.linspace(0, 1, 5000)
    >>> round(abstention_threshold(uncertainty, uncertainty < 0.5, error=0.05), 2)
    0.5
    """
    error, delta = check_alpha(error, "error"), check_alpha(delta, "delta")
    ranked, wrong = ranked_rows(uncertainty, correct)
    if candidates is None and not 0 <= ranked[0] <= ranked[-1] <= 1:
        raise InputError(
            f"uncertainty runs from {ranked[0]:.6g} to {ranked[-1]:.6g}, outside 0 to 1. Pass the "
            "thresholds to try as candidates=, chosen without looking at these rows."
        )
    given = candidate_thresholds() if candidates is None else as_finite(candidates, "candidates")
    # In the measure's own precision, as `uncertainty <= threshold` will compare them.
    thresholds = np.unique(to_numpy(given).astype(ranked.dtype))
    if thresholds.size == 0:
        raise InputError("candidates is empty. Pass at least one threshold to try.")
    accepted = np.searchsorted(ranked, thresholds, side="right")
    p_values = binomial_p_values(np.searchsorted(wrong, thresholds, side="right"), accepted, error)
    passed = fallback(p_values, np.full(thresholds.size, delta / thresholds.size))
    if not passed.any():
        needed = flawless_rows_needed(error, delta / thresholds.size)
        warn(
            f"No threshold is certain to keep the error under {error:g}, so nothing is accepted. "
            f"It takes at least {needed} accepted rows without a mistake, and more with some; "
            f"there are {ranked.size} rows in all. Label more rows, or allow a larger error."
        )
    return float(thresholds[passed].max(initial=-inf))


def _reappear(known: np.ndarray, scores: np.ndarray) -> bool:
    """Whether nearly every score that calibration saw once is among these exactly once.

    However scores tie, independent rows hit a given rare value exactly once with a probability of
    about 1/e at most, so with 40 such values they are mistaken less than once in 10^10.
    """
    values, counts = np.unique(known.astype(scores.dtype), return_counts=True)
    rare, ranked = values[counts == 1], np.sort(scores, axis=None)
    hits = np.searchsorted(ranked, rare, side="right") - np.searchsorted(ranked, rare)
    return rare.size >= 40 and bool(np.mean(hits == 1) > 0.9)


def _warn_if_only_wrong(
    classes: Sequence[Hashable], columns: np.ndarray, correct: np.ndarray, accepted: np.ndarray
) -> None:
    """Warn of the classes that the rule accepts, but always as another class."""
    found = found_classes(columns, accepted & correct, len(classes))
    answered = np.bincount(columns[accepted], minlength=len(classes))
    if missed := never_found(classes, columns, found | (answered == 0)):
        warn(
            f"Class {preview(missed)} is never found: of {sum(missed.values()):,} such rows, each "
            "one that this rule accepts gets a wrong label. The error rate is an average over all "
            "accepted rows, and hides that. To find the class, calibrate with ",
            Option("by_class", True),
            ", and review each row whose set holds it; ",
            "or flag it at a guaranteed recall, with calibrate_threshold.",
        )


def _fixed_beforehand(
    calibration: ClassCalibration | ProbabilityCalibration,
) -> tuple[np.ndarray, np.ndarray]:
    """Return scores of the calibration's own rows, and the thresholds to try on other rows."""
    if isinstance(calibration, ProbabilityCalibration):
        return calibration.landmarks, calibration.candidates
    known = to_numpy(calibration.reference.knots)
    if isinstance(calibration, CalibrationWithProbabilities):
        return known, calibration.probabilities.candidates
    return known, candidate_thresholds(1 / (calibration.size + 1))


def calibrate_abstention(
    calibration: Calibrated,
    outputs: Data,
    labels: Names,
    *,
    error: float,
    delta: float = 0.05,
    **predict_options: Any,
) -> Calibrated:
    """Return a copy of the calibration whose predictions say which rows to ``accept``.

    With probability ``1 - delta`` over these labelled rows, at most a share ``error`` of the
    accepted future rows have the wrong ``label``. That is an average over the accepted rows and no
    bound for any one of them. If no threshold qualifies, nothing is accepted and a warning says so.
    The threshold is saved with the calibration; `abstention_threshold` gives the method.

    Parameters
    ----------
    calibration
        From `plausibly.calibrate_probabilities`, whose fitted ranking usually accepts more rows, or
        from `plausibly.calibrate`.
    outputs, labels
        Rows drawn like the future ones, which neither training nor calibration has used.
    predict_options
        What ``calibration.predict`` requires, such as ``groups``.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> probs = rng.dirichlet([0.1] * 3, 6000)
    >>> labels = rng.multinomial(1, probs).argmax(axis=1)
    >>> calibration = plausibly.calibrate(probs[:1000], labels[:1000])
    >>> calibration = calibrate_abstention(calibration, probs[1000:], labels[1000:], error=0.05)
    >>> calibration.predict([[0.999, 0.001, 0.0], [0.5, 0.4, 0.1]]).accept
    array([ True, False])
    """
    if not isinstance(calibration, ClassCalibration | ProbabilityCalibration):
        raise InputError(
            f"Abstention needs a classifier's calibration, not a {type(calibration).__name__}. "
            "Pass the result of plausibly.calibrate or plausibly.calibrate_probabilities."
        )
    if calibration.provenance.get("own_decision_rule"):
        raise InputError(
            "The estimator's predict is not its most probable class, as with a tuned threshold, so "
            "this rule would vouch for answers that it does not give. Use "
            "abstention_threshold(prediction.uncertainty, model.predict(X) == y, error=...)."
        )
    error, delta = check_alpha(error, "error"), check_alpha(delta, "delta")
    known, candidates = _fixed_beforehand(calibration)
    prediction: Any = calibration.predict(outputs, **predict_options)
    prediction = prediction.compute() if hasattr(prediction, "compute") else prediction
    if prod(prediction.shape[1:]) > 1:
        raise InputError(
            f"outputs is a batch of shape {prediction.shape}, and the guarantee needs independent "
            "rows, which the tokens of a sentence or the pixels of an image are not. Pass one of "
            "each, chosen at random, or flatten the batch if its rows are independent."
        )
    prediction, columns = labelled_part(prediction, labels)
    scores = to_numpy(prediction.scores).reshape(len(columns), -1)[np.arange(len(columns)), columns]
    if _reappear(known, scores):
        raise InputError(
            "These rows repeat those that were calibrated on. The guarantee needs labelled rows "
            "that calibration did not use, so split them in two."
        )
    uncertainty = to_numpy(prediction.uncertainty).reshape(-1)
    correct = to_numpy(prediction.label_index).reshape(-1) == columns
    threshold = abstention_threshold(
        uncertainty, correct, error=error, delta=delta, candidates=candidates
    )
    _warn_if_only_wrong(calibration.scorer.classes, columns, correct, uncertainty <= threshold)
    return replace(calibration, acceptance=Acceptance(max(threshold, -1.0), error, delta))
