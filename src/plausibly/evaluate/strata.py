"""Which calibration rows stand behind each test row."""

from typing import Any

import numpy as np

from plausibly._arrays.checks import require_shape
from plausibly._arrays.errors import InputError
from plausibly._arrays.libraries import to_numpy
from plausibly._arrays.names import factorize, positions
from plausibly.evaluate.noise import Noise
from plausibly.evaluate.outcomes import Outcomes

Division = tuple[list[Any], np.ndarray]
"""Names, and each row's position among them."""


def read_groups(groups: Any, shape: tuple[int, ...]) -> Division | None:
    """Return the names of the groups and each row's, flattened."""
    if groups is None:
        return None
    names, codes = factorize(groups, "groups")
    require_shape(codes, shape, "groups")
    return names, codes.reshape(-1)


def _stratum_sizes(calibration: Any) -> np.ndarray:
    """Return the rows of each stratum, or the number of plain rows that are as informative."""
    reference = calibration.reference
    if reference.mass is None:
        return reference.sizes.astype(np.float64)
    if not calibration.weighted:
        return np.array([calibration.size], dtype=np.float64)
    mass = to_numpy(reference.mass).astype(np.float64)
    totals = mass[reference.starts[:-1]]
    weights = np.maximum(0, mass - np.append(mass[1:], 0))
    shares = weights / np.repeat(np.where(totals > 0, totals, 1), reference.sizes + 1)
    concentration = np.add.reduceat(shares**2, reference.starts[:-1])
    return np.divide(1, concentration, out=np.zeros(totals.size), where=totals > 0)


def noise_of(
    outcomes: Outcomes, groups: Division | None, calibration: Any, calibration_size: int | None
) -> Noise:
    """Return the sampling noise of these rows, as far as the arguments tell it."""
    if calibration is None:
        return Noise.of_size(calibration_size)
    if calibration_size is not None:
        raise InputError("Pass calibration or calibration_size, not both.")
    if not hasattr(calibration, "reference"):
        raise InputError(
            f"calibration is a {type(calibration).__name__}. Pass the result of calibrate or "
            "calibrate_regression, or else the number of rows as calibration_size."
        )
    known = calibration.group_names
    sizes = _stratum_sizes(calibration).reshape(-1, _class_strata(calibration))
    strata = outcomes.columns if sizes.shape[1] > 1 else None
    if known is not None and groups is not None:
        # A group that calibration never saw takes a last stratum of no rows.
        sizes = np.vstack([sizes[: len(known)], np.zeros(sizes.shape[1])])
        group = (positions(groups[0], known) % len(sizes))[groups[1]]
        strata = group if strata is None else group * sizes.shape[1] + strata
    else:
        sizes = sizes.sum(axis=0)
    ranked = calibration.reference.mass is None and not getattr(calibration, "smooth", False)
    return Noise(sizes.reshape(-1), strata, ranked)


def _class_strata(calibration: Any) -> int:
    return len(calibration.classes) if getattr(calibration, "by_class", False) else 1
