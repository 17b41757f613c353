"""Coverage and size, probabilities, rejection curves, comparisons over seeds, and abstention."""

from plausibly.evaluate.abstention import abstention_threshold, calibrate_abstention
from plausibly.evaluate.answers import PrecisionRecall, is_correct, precision_recall
from plausibly.evaluate.by_feature import ConditionalCoverage, conditional_coverage
from plausibly.evaluate.comparison import Comparison, compare
from plausibly.evaluate.coverage_tables import Breakdown, Coverage
from plausibly.evaluate.distributions import DistributionScores, distribution_scores, pinball_loss
from plausibly.evaluate.intervals import interval_score
from plausibly.evaluate.levels import CoverageCurve, coverage_band, coverage_curve
from plausibly.evaluate.metrics import coverage, interval_coverage, set_coverage
from plausibly.evaluate.probabilities import (
    ProbabilitySummary,
    Reliability,
    brier_score,
    calibration_error,
    log_loss,
    probability_summary,
    reliability,
)
from plausibly.evaluate.rates import Rates, discovery_rates, set_risk, threshold_rates
from plausibly.evaluate.rejection import RejectionCurve, rejection_curve

__all__ = [
    "Breakdown",
    "Comparison",
    "ConditionalCoverage",
    "Coverage",
    "CoverageCurve",
    "DistributionScores",
    "PrecisionRecall",
    "ProbabilitySummary",
    "Rates",
    "RejectionCurve",
    "Reliability",
    "abstention_threshold",
    "brier_score",
    "calibrate_abstention",
    "calibration_error",
    "compare",
    "conditional_coverage",
    "coverage",
    "coverage_band",
    "coverage_curve",
    "discovery_rates",
    "distribution_scores",
    "interval_coverage",
    "interval_score",
    "is_correct",
    "log_loss",
    "pinball_loss",
    "precision_recall",
    "probability_summary",
    "rejection_curve",
    "reliability",
    "set_coverage",
    "set_risk",
    "threshold_rates",
]
