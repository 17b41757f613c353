"""The atoms of split conformal regression, searched among the residuals and never written out."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from plausibly._arrays.indexing import as_columns
from plausibly._arrays.lazy import lazy
from plausibly._arrays.lookup import Lookup, count_below
from plausibly._inputs.groups import Groups
from plausibly.prediction.atoms import TIE, Atoms, Table
from plausibly.prediction.support import Support
from plausibly.reference import Reference
from plausibly.scores.real_quantiles import mirrored
from plausibly.scores.real_residuals import Misses, residual, target
from plausibly.split.arrivals import joined, joined_groups, latest

_LARGEST = 1e300


@dataclass(frozen=True, eq=False)
class Residuals:
    """The signed residuals of the calibration rows, in the order in which those came.

    They are computed and sorted when a distribution first needs them.

    Attributes
    ----------
    batches
        Each is `Misses`, or the `Misses.tails` of some rows.
    groups, weights
        None, or one for each row of all batches.
    """

    batches: tuple[Misses | np.ndarray, ...]
    groups: Groups | None = None
    weights: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        batches: tuple[Misses | np.ndarray, ...],
        groups: Groups | None,
        weights: np.ndarray | None,
    ) -> Self:
        """Keep these rows in little memory."""
        if groups is not None:
            groups = groups._replace(codes=groups.codes.astype(np.uint32).reshape(-1))
        return cls(batches, groups, weights)

    def tails(self) -> np.ndarray:
        """Return `Misses.tails` of all rows."""
        return np.concatenate([x.tails() if isinstance(x, Misses) else x for x in self.batches])

    def joined(self, later: "Residuals", window: int | None = None) -> "Residuals":
        """Return these rows followed by others, or the last ``window`` of them all."""
        batches = self.batches + later.batches
        if window is not None:
            batches = (Residuals(batches).tails()[latest(window)].copy(),)
        groups = joined_groups(self.groups, later.groups, window)
        return Residuals(batches, groups, joined(self.weights, later.weights, window))

    @lazy
    def sorted(self) -> "SortedResiduals":
        """The residuals in order, within each group."""
        groups = self.groups and self.groups._replace(codes=self.groups.codes.astype(np.intp))
        return SortedResiduals(Reference.of(self.tails(), groups, self.weights))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, eq=False)
class SortedResiduals:
    """A reference whose part 0 ranks negated residuals, and part 1 residuals."""

    reference: Reference

    @lazy
    def position(self) -> Lookup:
        """The position of the first knot at or above a value."""
        knots = self.reference.knots
        return Lookup(knots, np.arange(len(knots)), self.reference.starts)

    @lazy
    def weights(self) -> np.ndarray:
        """The weight of each knot."""
        return np.maximum(-np.diff(self.reference.tail_mass, append=0), 0)

    @lazy
    def areas(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each knot, F just below it, and the integrals of F² up to it and (1 - F)² beyond it.

        All terms are positive, so no sum cancels, however far the residuals are from 0.
        """
        reference = self.reference
        share, before, beyond = np.zeros((3, len(reference.knots)))
        for start, stop in zip(reference.starts[1::2], reference.starts[2::2], strict=True):
            if stop - start > 1:
                mass = reference.tail_mass[start:stop]
                share[start:stop] = below = 1 - mass / mass[0]
                gaps = np.diff(reference.knots[start : stop - 1])
                before[start + 1 : stop - 1] = np.cumsum(gaps * below[1:-1] ** 2)
                beyond[start : stop - 2] = np.cumsum((gaps * (1 - below[1:-1]) ** 2)[::-1])[::-1]
        return share, before, beyond


@dataclass(frozen=True, eq=False)
class SplitAtoms(Atoms):
    """``C_i = prediction + scale * r_i``, over the residuals of each row's group.

    Attributes
    ----------
    landmarks
        (rows, landmarks): the prediction, or the quantiles, that residuals are measured from.
    scale, groups, weights
        None, or a column.
    rounding
        The relative error to allow in the landmarks and the scale.
    """

    landmarks: np.ndarray
    scale: np.ndarray | None
    groups: np.ndarray | None
    weights: np.ndarray | None
    residuals: SortedResiduals
    rounding: float
    support: Support

    per_row = ("landmarks", "scale", "groups", "weights")

    @property
    def row_cells(self) -> int:
        return 4 * int(self.residuals.reference.sizes.max() + 1)

    @property
    def masses(self) -> tuple[Any, Any]:
        reference = self.residuals.reference
        total = reference.tail_mass[reference.starts[self._stratum(1)]]
        return total, 1 if self.weights is None else self.weights

    def table(self) -> Table:
        reference, stratum = self.residuals.reference, self._stratum(1)
        places = reference.starts[stratum] + np.arange(reference.sizes[stratum].max(initial=1))
        places = np.minimum(places, reference.starts[stratum + 1] - 1)
        values = target(self.landmarks, reference.knots[places], self.scale)
        return Table(values, self.residuals.weights[places])

    def mass_at_most(self, y: np.ndarray) -> np.ndarray:
        return self._mass_beyond(y, -1)

    def mass_below(self, y: np.ndarray) -> np.ndarray:
        return np.maximum(self.masses[0] - self._mass_beyond(y, 1), 0)

    def ends(self, alphas: np.ndarray, direction: int) -> np.ndarray:
        reference, part = self.residuals.reference, 1 if direction > 0 else 0
        if self.weights is None:
            total, stratum = self.masses[0].astype(np.intp), self._stratum(part)
            ranks = self.ranks(alphas)
            thresholds = reference.knots[reference.starts[stratum] + total - ranks]
        else:
            thresholds = reference.threshold(alphas, self.groups, self.weights, part=part)
        if self.rounding:
            thresholds = thresholds + self.rounding * abs(thresholds)
        if self.landmarks.shape[1] == 1 and not self.rounding:
            # With the rows along the last axis, NumPy's inner loop is a long one.
            scale = None if self.scale is None else self.scale.T
            offsets = (
                direction * thresholds.T if scale is None else direction * thresholds.T * scale
            )
            return np.add(offsets, self.landmarks.T, out=None if scale is None else offsets).T
        return direction * target(self._facing(direction), thresholds, self.scale)

    def crps(self, y: np.ndarray, support: Support) -> np.ndarray:
        if self.landmarks.shape[1] > 1 or support.integer or support.transform is not None:
            return super().crps(y, support)
        scale = 1.0 if self.scale is None else self.scale
        before, beyond = self._areas((y - self.landmarks) / scale)
        if support.lower > -np.inf:
            before = before - self._areas((support.lower - self.landmarks) / scale)[0]
        if support.upper < np.inf:
            beyond = beyond - self._areas((support.upper - self.landmarks) / scale)[1]
        return np.where(self.masses[0] > 0, scale * np.maximum(before + beyond, 0), np.inf)

    def _areas(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the integrals of F² up to these residuals, and of (1 - F)² beyond them."""
        share, before, beyond = self.residuals.areas
        knots, after = self.residuals.reference.knots, self._position(z, 1)
        below = share[after]
        # Where there is no knot on a side, its factor is 0.
        left = (z - knots[after - 1]).clip(0, _LARGEST) * below**2 + before[after - 1]
        right = (knots[after] - z).clip(0, _LARGEST) * (1 - below) ** 2 + beyond[after]
        return left, right

    def _mass_beyond(self, y: np.ndarray, direction: int) -> np.ndarray:
        """Return the weight of the atoms at or above y for the direction 1, or at or below."""
        y, landmarks = direction * y.clip(-_LARGEST, _LARGEST), self._facing(direction)
        size = abs(landmarks)
        if landmarks.shape[1] > 1:  # A place among them is rounded too.
            size = 4 * landmarks.shape[1] * np.maximum(size[:, :1], size[:, -1:])
        y -= TIE * (abs(y) + size) + self.rounding * abs(y)
        with np.errstate(over="ignore"):
            if landmarks.shape[1] == 1:
                z = y - landmarks if self.scale is None else (y - landmarks) / self.scale
            else:
                z = residual(landmarks[:, None], y, self.scale)
        return self.residuals.reference.tail_mass[self._position(z, 1 if direction > 0 else 0)]

    def _position(self, z: np.ndarray, part: int) -> np.ndarray:
        if self.groups is not None:
            return self.residuals.position(z, self._stratum(part))
        reference = self.residuals.reference
        start, stop = reference.starts[part : part + 2]
        return start + count_below(reference.knots[start:stop], z)

    def _facing(self, direction: int) -> np.ndarray:
        """Return the landmarks of the target or of its negative, raised by their rounding error."""
        landmarks = self.landmarks if direction > 0 else mirrored(self.landmarks)
        if not self.rounding:
            return landmarks
        return landmarks + self.support.error(landmarks, self.rounding)

    def _stratum(self, part: int) -> np.ndarray:
        return np.array([[part]]) if self.groups is None else 2 * self.groups + part

    @classmethod
    def of(cls, landmarks: np.ndarray, scale: Any, groups: Any, weights: Any, *shared: Any) -> Self:
        """Take the fields, with one value for each row in place of a column."""
        scale, groups, weights = as_columns(scale, groups, weights)
        return cls(
            landmarks.astype(np.float64, copy=False),
            None if scale is None else scale.astype(np.float64, copy=False),
            None if groups is None else groups.astype(np.intp, copy=False),
            None if weights is None else weights.astype(np.float64, copy=False),
            *shared,
        )
