"""Correspondences, the arrows of conformal prediction, and checks that diagrams commute."""

from plausibly.laws.arrows import bayes, conformal, credal, highest_density, predictive
from plausibly.laws.checks import commutes, consonant, permutation_invariant
from plausibly.laws.correspondence import (
    Correspondence,
    forget_topology,
    identity,
    upper_hemicontinuous,
    weakly_measurable,
)
from plausibly.laws.monad import hyperspace, join, lift, unit
from plausibly.laws.spaces import Space
from plausibly.laws.verdict import Verdict

__all__ = [
    "Correspondence",
    "Space",
    "Verdict",
    "bayes",
    "commutes",
    "conformal",
    "consonant",
    "credal",
    "forget_topology",
    "highest_density",
    "hyperspace",
    "identity",
    "join",
    "lift",
    "permutation_invariant",
    "predictive",
    "unit",
    "upper_hemicontinuous",
    "weakly_measurable",
]
