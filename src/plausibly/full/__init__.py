"""Full conformal prediction: every row both trains and calibrates."""

from plausibly.full.transducer import p_values

__all__ = ["p_values"]
