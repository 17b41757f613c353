"""Coverage and size, accuracy-rejection curves, comparisons over seeds, and abstention."""

from plausibly.evaluate.abstention import abstention_threshold, calibrate_abstention
from plausibly.evaluate.comparison import Comparison, compare
from plausibly.evaluate.intervals import interval_score
from plausibly.evaluate.levels import CoverageCurve, coverage_band, coverage_curve
from plausibly.evaluate.metrics import coverage, interval_coverage, set_coverage
from plausibly.evaluate.rates import Rates, discovery_rates, set_risk, threshold_rates
from plausibly.evaluate.rejection import RejectionCurve, rejection_curve
from plausibly.evaluate.rows import is_correct
from plausibly.evaluate.summary import Breakdown, Coverage

__all__ = [
    "Breakdown",
    "Comparison",
    "Coverage",
    "CoverageCurve",
    "Rates",
    "RejectionCurve",
    "abstention_threshold",
    "calibrate_abstention",
    "compare",
    "coverage",
    "coverage_band",
    "coverage_curve",
    "discovery_rates",
    "interval_coverage",
    "interval_score",
    "is_correct",
    "rejection_curve",
    "set_coverage",
    "set_risk",
    "threshold_rates",
]
