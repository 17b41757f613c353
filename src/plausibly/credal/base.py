"""What every credal set can do."""

from typing import Any

from plausibly._arrays.checks import check_alpha, exceeds
from plausibly._arrays.libraries import Array
from plausibly.credal.batch import Batch, by_rows
from plausibly.credal.outcomes import Outcomes, as_event


class CredalSet(Batch):
    """A batch of closed convex sets of distributions over the same finite outcomes."""

    outcomes: Outcomes

    def lower(self, event: Any) -> Array:
        """Return the least probability of an event: a boolean mask, names, or one name."""
        return by_rows(type(self)._lower, self, as_event(event, self.outcomes))

    def upper(self, event: Any) -> Array:
        """Return the greatest probability of an event: a boolean mask, names, or one name."""
        return by_rows(type(self)._upper, self, as_event(event, self.outcomes))

    def plausible_outcomes(self, alpha: float) -> Array:
        """Return the mask of the outcomes whose upper probability exceeds alpha."""
        level = check_alpha(alpha)
        return by_rows(lambda rows: exceeds(rows._upper_bounds(), level), self)

    def highest_density_region(self, alpha: float) -> Array:
        """Return the mask of a smallest event with lower probability at least ``1 - alpha``."""
        return self.plausible_outcomes(alpha)

    def _upper(self, event: Array) -> Array:
        raise NotImplementedError

    def _upper_bounds(self) -> Array:
        raise NotImplementedError

    def _lower(self, event: Array) -> Array:
        return 1 - self._upper(~event)
