"""Possibility measures."""

from typing import Any, ClassVar

from plausibly._arrays.checks import as_floats, require
from plausibly._arrays.libraries import Array, namespace
from plausibly.credal.base import CredalSet
from plausibly.credal.outcomes import as_outcomes, require_outcome_axis


class Possibility(CredalSet):
    """The distributions with ``P(A) <= max of the contour on A`` for every event A."""

    _batched: ClassVar = {"contour": 1}

    def __init__(self, contour: Any, *, outcomes: Any = None) -> None:
        contour = require_outcome_axis(as_floats(contour, "contour"), "contour")
        xp = namespace(contour)
        require((contour >= 0) & (contour <= 1), contour, "contour", "It must lie in [0, 1].")
        peak = xp.max(contour, axis=-1)
        require(peak == 1, peak, "the contour's maxima", "Divide each row by its maximum.")
        self.contour = contour
        self.outcomes = as_outcomes(outcomes, contour.shape[-1])

    def _upper(self, event: Array) -> Array:
        return namespace(event).max(self.contour * event, axis=-1)

    def _upper_bounds(self) -> Array:
        return self.contour
