"""Figures and the HTML report. Each figure draws on ``ax``, or on a new one, and returns it."""

from plausibly.plot.bands import band, contour
from plausibly.plot.curves import learning_curves, rejection_curves
from plausibly.plot.diagnostics import coverage_by, coverage_curve, set_sizes
from plausibly.plot.distributions import fan, pit_histogram
from plausibly.plot.page.report import report
from plausibly.plot.page.risk_report import risk_report
from plausibly.plot.page.stream_report import stream_report
from plausibly.plot.profiles import profile
from plausibly.plot.reliability import reliability_diagram
from plausibly.plot.streams import evidence, rolling_coverage, rolling_size
from plausibly.plot.three_regions import three_regions
from plausibly.plot.triangle import simplex

__all__ = [
    "band",
    "contour",
    "coverage_by",
    "coverage_curve",
    "evidence",
    "fan",
    "learning_curves",
    "pit_histogram",
    "profile",
    "rejection_curves",
    "reliability_diagram",
    "report",
    "risk_report",
    "rolling_coverage",
    "rolling_size",
    "set_sizes",
    "simplex",
    "stream_report",
    "three_regions",
]
