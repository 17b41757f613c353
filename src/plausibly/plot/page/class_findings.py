"""What the report says of a classifier."""

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly.evaluate import coverage_band, precision_recall, probability_summary, rejection_curve
from plausibly.evaluate.probabilities import uncalibrated_summary
from plausibly.plot.curves import rejection_curves
from plausibly.plot.page.evidence import LISTED_ROWS, Evidence, embedded
from plausibly.plot.reliability import reliability_diagram
from plausibly.prediction import neglect


def applies(evidence: Evidence) -> bool:
    """Whether the prediction gives a label for each row."""
    return hasattr(evidence.prediction, "label_index")


def _correct(evidence: Evidence) -> np.ndarray:
    return (to_numpy(evidence.prediction.label_index) == evidence.true_values).reshape(-1)


def never_found(evidence: Evidence) -> dict[str, object]:
    """Name the classes, of 10 rows or more, for none of which the best guess is right."""
    classes, columns = evidence.prediction.classes, evidence.true_values.reshape(-1)
    found = neglect.found_classes(columns, _correct(evidence), len(classes))
    missed = neglect.never_found(classes, columns, found)
    return {"classes": list(missed), "rows": sum(missed.values())}


def headlines(evidence: Evidence) -> dict[str, object]:
    """Return the figures to show first."""
    return {"classes": len(evidence.prediction.classes), "accuracy": _correct(evidence).mean()}


def by_class(evidence: Evidence) -> dict[str, object]:
    """Return the precision and recall of the classes that occur or are guessed, the worst first."""
    figures = precision_recall(evidence.prediction, evidence.truth)
    order = np.argsort(figures.recall, kind="stable")
    return {
        "figures": figures,
        "precision": figures.precision,
        "recall": figures.recall,
        "order": order[(figures.rows + figures.answered)[order] > 0],
    }


def has_probabilities(evidence: Evidence) -> bool:
    """Whether the prediction carries calibrated probabilities."""
    return hasattr(evidence.prediction, "estimate")


def probabilities(evidence: Evidence) -> dict[str, object]:
    """Compare the calibrated probabilities with the model's own."""
    estimate = evidence.prediction.estimate
    figures = {
        "calibrated": probability_summary(estimate, evidence.truth),
        "the model's own": uncalibrated_summary(estimate, evidence.truth),
    }
    curves = {name: summary.reliability for name, summary in figures.items()}
    figure = embedded(lambda ax: reliability_diagram(curves, ax=ax))
    return {"figures": figures, "figure": figure, "positive": estimate.classes[-1]}


def abstention(evidence: Evidence) -> dict[str, object]:
    """Find how accuracy rises as uncertain rows are set aside, and try the calibration's rule."""
    correct, uncertainty = _correct(evidence), to_numpy(evidence.prediction.uncertainty).reshape(-1)
    rule = evidence.prediction.acceptance or getattr(
        evidence.noise["calibration"], "acceptance", None
    )
    found: dict[str, object] = {
        "rule": rule,
        "rows": correct.size,
        "wrong": np.count_nonzero(~correct),
    }
    if rule is not None and (answers := correct[uncertainty <= rule.threshold]).size:
        held = answers.mean() >= coverage_band(answers.size, rule.error)[0]
        found |= {"answered": answers.size, "error": np.mean(~answers), "held": held}
    if not correct.all():
        curve = rejection_curve(uncertainty, correct)
        figure = embedded(lambda ax: rejection_curves(curve, ax=ax).legend(handles=[]).remove())
        asides = sorted({correct.size * share // 100 for share in (0, 5, 10, 20, 30, 50)})
        found |= {"curve": curve, "figure": figure, "asides": asides}
    return found


def uncertain_rows(evidence: Evidence) -> dict[str, object]:
    """List the rows that most deserve a second look."""
    prediction, classes = evidence.prediction, evidence.prediction.classes
    uncertainty = to_numpy(prediction.uncertainty).reshape(-1)
    region = to_numpy(prediction.region(evidence.summary.alpha)).reshape(-1, len(classes))
    scores = to_numpy(prediction.scores).reshape(region.shape)
    rows = np.flatnonzero(uncertainty >= np.sort(uncertainty)[-LISTED_ROWS:][0])
    # Among equally uncertain rows, those that even their best class fits badly come first.
    order = np.lexsort((-scores[rows].min(axis=1), -uncertainty[rows]))
    labels, lines = to_numpy(prediction.label_index).reshape(-1), []
    for row in rows[order[:LISTED_ROWS]]:
        ranking, true = np.argsort(scores[row], kind="stable"), evidence.true_values.flat[row]
        guess, members = classes[labels[row]], list(classes[ranking[region[row, ranking]]])
        covered = region[row, true]
        lines.append((evidence.ids[row], uncertainty[row], guess, members, classes[true], covered))
    return {"lines": lines}
