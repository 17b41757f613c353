"""One calibration from sites that cannot pool their rows, with differential privacy.

Each site calls `summarize` and sends the result; anyone may `merge`.
"""

from plausibly.federated.bins import bin_count
from plausibly.federated.merging import merge
from plausibly.federated.plan import Plan
from plausibly.federated.summarizing import summarize, summarize_regression
from plausibly.federated.summary import Summary

__all__ = ["Plan", "Summary", "bin_count", "merge", "summarize", "summarize_regression"]
