"""Accuracy against the share of rows set aside, the most uncertain first."""

from dataclasses import dataclass

import numpy as np

from plausibly._arrays.libraries import Array, home_of
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import LEVEL_TOLERANCE
from plausibly._inputs.types import Data
from plausibly.evaluate.arguments import ranked_rows


@dataclass(frozen=True, eq=False)
class RejectionCurve:
    """The accuracy of the rows that remain after rejecting 0, 1, ..., n - 1 of n.

    Attributes
    ----------
    rejected
        The shares rejected, ``0, 1/n, ..., (n - 1)/n``.
    accuracy
        The accuracy of the rest, averaged over every order of tied rows.
    area
        The mean of ``accuracy``. A measure that ranks at random scores the overall accuracy.
    """

    rejected: Array
    accuracy: Array
    area: float

    def at(self, share: float) -> float:
        """Return the accuracy after rejecting as many rows as fit in this share."""
        if not 0 <= share < 1:
            raise InputError(f"share={share} must be at least 0 and below 1, such as 0.2 for 20%.")
        rows = len(self.accuracy)
        return float(self.accuracy[min(rows - 1, int((share + LEVEL_TOLERANCE) * rows))])

    def __repr__(self) -> str:
        return (
            f"RejectionCurve(rows={len(self.accuracy)}, area={self.area:.4f}, "
            f"accuracy {self.at(0):.4f} on all rows and {self.at(0.5):.4f} on the surer half)"
        )


def rejection_curve(uncertainty: Data, correct: Data) -> RejectionCurve:
    """Return the accuracy-rejection curve of any measure of uncertainty.

    Among tied rows the expected number of errors grows linearly with the number kept, so the
    average over all tie orders is exact, and the order of the rows does not matter. The work is
    done on the CPU, and the curve comes back in the library of ``uncertainty``.

    Parameters
    ----------
    uncertainty
        One number for each row; the largest is rejected first. Negate a measure of confidence.
    correct
        Whether each row's prediction is right, as from `is_correct`.

    Examples
    --------
    >>> curve = rejection_curve([0.1, 0.5, 0.5, 0.9], [True, True, False, False])
    >>> curve.accuracy.round(3)
    array([0.5  , 0.667, 0.75 , 1.   ])
    >>> round(curve.area, 3)
    0.729
    """
    ranked, wrong = ranked_rows(uncertainty, correct)
    rows = ranked.size
    # The errors of a run of ties land on its first row, and are then spread evenly over the run.
    errors = np.bincount(np.searchsorted(ranked, wrong), minlength=rows)
    starts_run = np.concatenate([[True], ranked[1:] != ranked[:-1]])
    if starts_run.all():
        expected = np.cumsum(errors, dtype=np.float64)
    else:
        starts = np.flatnonzero(starts_run)
        before = np.concatenate([[0], np.cumsum(errors[starts])])
        expected = np.interp(np.arange(1.0, rows + 1), np.append(starts, rows), before)
    counts = np.arange(rows + 1, dtype=np.float64)
    accuracy = 1 - expected[::-1] / counts[:0:-1]
    home = home_of(uncertainty)
    return RejectionCurve(home.put(counts[:-1] / rows), home.put(accuracy), float(accuracy.mean()))
