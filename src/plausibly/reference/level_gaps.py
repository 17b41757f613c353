"""The gaps between the p-values that a reference can give, for scores that take every value."""

from functools import partial
from itertools import pairwise

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import to_numpy
from plausibly.reference.ranks import Reference


def gap_sums(
    reference: Reference,
    largest: np.ndarray,
    groups: np.ndarray | None,
    weights: np.ndarray | None,
    noise: np.ndarray | None,
) -> np.ndarray:
    """Return each row's sum of ``gap * lower level``, over 1 and the levels up to its largest.

    The parts of a group are sides that share alpha.
    """
    ceiling = largest.astype(np.float64) * (1 + 4 * float(np.finfo(largest.dtype).eps))
    weights = np.ones(len(largest)) if weights is None else weights
    groups = np.zeros(len(largest), np.intp) if groups is None else groups
    mass, knots, sides = to_numpy(reference.tail_mass), to_numpy(reference.knots), reference.parts
    first_of_ties = np.append(True, knots[1:] != knots[:-1])
    order, sums = np.argsort(groups, kind="stable"), np.zeros(len(largest))
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order], prepend=-1)))[1:]:
        starts = reference.starts[sides * groups[rows[0]] :][: sides + 1]
        masses = [mass[a:b][first_of_ties[a:b]].astype(np.float64) for a, b in pairwise(starts)]
        if not masses[0].any():
            continue
        if noise is None:
            sums[rows] = _in_closed_form(masses, weights[rows], ceiling[rows])
        else:
            columns = (values[rows, None] for values in (weights, ceiling, noise))
            sums[rows] = map_rows(
                partial(_smoothed, masses), *columns, row_cells=4 * len(masses[0])
            )
    return sums


def _in_closed_form(
    masses: list[np.ndarray], weights: np.ndarray, ceiling: np.ndarray
) -> np.ndarray:
    """The levels are ``sides (weight + mass) / (weight + total)``: their gaps are the masses'."""
    mass = np.unique(np.concatenate(masses))
    squared_gaps = np.cumsum(np.diff(mass, prepend=mass[0]) ** 2)
    factor = len(masses) / (weights + mass[-1])
    top = np.searchsorted(mass, ceiling / factor - weights, side="right") - 1
    highest, lowest = factor * (weights + mass[top]), factor * (weights + mass[0])
    below = (highest**2 - lowest**2 - factor**2 * squared_gaps[top]) / 2
    return np.where(top < 0, 0.0, np.maximum((1 - highest) * highest + below, 0))


def _smoothed(
    masses: list[np.ndarray], weights: np.ndarray, ceiling: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """List each row's levels: one between each two knots, and one on each."""
    counts = []
    for mass, share in zip(masses, (noise, 1 - noise), strict=False):
        counts += [mass + share * weights, mass[1:] + share * (weights - np.diff(mass))]
    levels = len(masses) * np.hstack(counts) / (weights + masses[0][0])
    levels = np.sort(np.where(levels <= ceiling, np.minimum(levels, 1), 0), axis=1)
    return np.sum(np.diff(levels, axis=1, append=1.0) * levels, axis=1)
