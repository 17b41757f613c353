"""Opening a saved calibration."""

import os
from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError
from plausibly._saved import archive
from plausibly.reference.table import Reference
from plausibly.scores.registry import ScoreLike
from plausibly.split.calibration import Calibration
from plausibly.split.classification import ClassCalibration
from plausibly.split.regression import RealCalibration

_KINDS: dict[str, type[Calibration]] = {
    ClassCalibration.kind: ClassCalibration,
    RealCalibration.kind: RealCalibration,
}


def load(path: str | os.PathLike[str], *, score: ScoreLike | None = None) -> Any:
    """Open a calibration written by ``save``, in this or any earlier release. No code is run.

    A calibration with a score of your own needs that ``score`` again.
    """
    try:
        settings, arrays = archive.read(path)
        try:
            reference = _checked(Reference(**arrays))
            return _KINDS[settings.pop("kind")].restore(reference, settings, score)
        except (KeyError, TypeError, IndexError) as error:
            raise InputError("Its contents do not fit together. Calibrate anew.") from error
    except InputError as error:
        raise InputError(f"Cannot load {os.fspath(path)}. ", *error.parts) from error.__cause__


def _checked(reference: Reference) -> Reference:
    """Make sure of what the kernels assume, since they do not check their bounds."""
    knots, starts, mass = reference.knots, reference.starts, reference.mass
    if len(starts) < 2 or starts[0] != 0 or starts[-1] != len(knots) or reference.sizes.min() < 0:
        raise IndexError("starts")
    last = np.zeros(len(knots), bool)
    last[starts[1:] - 1] = True
    if not ((knots[last] == np.inf).all() and ((knots[:-1] <= knots[1:]) | last[:-1]).all()):
        raise IndexError("knots")
    if mass is not None and not (
        len(mass) == len(knots)
        and np.isfinite(mass).all()
        and ((mass[:-1] >= mass[1:]) | last[:-1]).all()
    ):
        raise IndexError("mass")
    return reference
