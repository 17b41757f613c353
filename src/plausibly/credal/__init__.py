"""Imprecise probability. Leading axes are a batch, and the last axis is the outcomes."""

from plausibly.credal.base import CredalSet
from plausibly.credal.belief import Belief
from plausibly.credal.capacity import Capacity
from plausibly.credal.conditional import Conditional
from plausibly.credal.contamination import Contamination
from plausibly.credal.decisions import (
    e_admissibility,
    expected_loss,
    gamma_minimax,
    hurwicz,
    interval_dominance,
    maximality,
)
from plausibly.credal.hull import Hull
from plausibly.credal.intervals import ProbabilityIntervals
from plausibly.credal.kernel_family import Kernel
from plausibly.credal.lipschitz import Dudley, Kantorovich
from plausibly.credal.measures import (
    Bounds,
    Uncertainty,
    choquet,
    decompose,
    hartley,
    lower_entropy,
    lower_entropy_bounds,
    mmi_bound,
    mutual_information,
    upper_entropy,
)
from plausibly.credal.metrics import iipm, iipm_from_samples, mmi
from plausibly.credal.pbox import PBox
from plausibly.credal.possibility import Possibility
from plausibly.credal.two_sample import (
    TwoSampleResult,
    equality_test,
    inclusion_test,
    plausibility_test,
    specification_test,
)

__all__ = [
    "Belief",
    "Bounds",
    "Capacity",
    "Conditional",
    "Contamination",
    "CredalSet",
    "Dudley",
    "Hull",
    "Kantorovich",
    "Kernel",
    "PBox",
    "Possibility",
    "ProbabilityIntervals",
    "TwoSampleResult",
    "Uncertainty",
    "choquet",
    "decompose",
    "e_admissibility",
    "equality_test",
    "expected_loss",
    "gamma_minimax",
    "hartley",
    "hurwicz",
    "iipm",
    "iipm_from_samples",
    "inclusion_test",
    "interval_dominance",
    "lower_entropy",
    "lower_entropy_bounds",
    "maximality",
    "mmi",
    "mmi_bound",
    "mutual_information",
    "plausibility_test",
    "specification_test",
    "upper_entropy",
]
