"""From each row's radii to its p-values: split conformal prediction with scores of its own."""

from dataclasses import dataclass

import numpy as np

from plausibly._arrays.bisection import first_failure
from plausibly._arrays.libraries import Array
from plausibly._inputs.errors import Option, warn
from plausibly.prediction.basis import Basis
from plausibly.prediction.level import allowed_misses
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_steps import Steps
from plausibly.prediction.region import Region
from plausibly.scores.real import excess


class Levels(Basis):
    """The basis of a tracker, which has no calibration set but a grid of levels."""

    @classmethod
    def of_grid(cls, grid: int) -> "Levels":
        """Return the basis of the levels ``k / grid``."""
        return cls(None, np.full((1, 1), np.inf), np.full((1, 1), 1 / grid))

    def warn_if_vacuous(self, alpha: float, groups: Array | None = None) -> None:
        if not allowed_misses(round(1 / self._worst) - 1, alpha):
            warn(
                Option("alpha", float(f"{alpha:g}")),
                f" is below the tracker's least level, {self._worst:g}, so the region is "
                "everything. Start a tracker with ",
                Option("least_alpha", float(f"{alpha:g}")),
                ".",
            )


def p_values(radii: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return ``(1 + #{k : r_k >= score}) / (radii + 1)``, for (rows, radii) that descend.

    >>> p_values(np.array([[5.0, 3.0, 1.0]]), np.array([[0.0, 3.0, 4.0, 9.0]]))
    array([[1.  , 0.75, 0.5 , 0.25]])
    """
    rows, size = np.arange(len(radii))[:, None], radii.shape[1]
    start = np.zeros(scores.shape, np.intp)
    count = first_failure(lambda at: radii[rows, at] >= scores, start, size, size)
    return (1 + count) / (size + 1)


def distance(y: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Return ``|y - prediction|``, rounded so that an interval of that radius holds y."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.maximum(excess(y, predictions), excess(-y, -predictions))


@dataclass(frozen=True, eq=False)
class RadiusFunctions(PValueFunctions):
    """``p(y)`` is the rank of ``|y - prediction|`` among the row's radii."""

    predictions: np.ndarray
    radii: np.ndarray

    per_row = ("predictions", "radii")
    unimodal = True

    @property
    def basis(self) -> Basis:
        return Levels.of_grid(self.radii.shape[1] + 1)

    @property
    def row_cells(self) -> int:
        return 4 * self.radii.shape[1]

    def steps(self) -> Steps:
        center, total = self.predictions[:, None], self.radii.shape[1] + 1
        ends = center - self.radii, center + self.radii
        return Steps.from_intervals(*ends, base=1, total=total, point=self.predictions)

    def mode(self) -> np.ndarray:
        return self.predictions

    def at(self, y: np.ndarray) -> np.ndarray:
        return p_values(self.radii, distance(y.astype(np.float64), self.predictions[:, None]))

    def above(self, alpha: float) -> Region:
        level = int(allowed_misses(self.radii.shape[1], alpha))
        radius = self.radii[:, level - 1] if level else np.inf
        return Region(self.predictions - radius, self.predictions + radius)
