"""What calibrations for classification and regression share: groups, weights, saving."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, is_traced, like, namespace, on_host, to_numpy
from plausibly._arrays.lookup import gather
from plausibly._arrays.pytrees import register_pytrees
from plausibly._inputs.errors import InputError, Option, warn
from plausibly._inputs.names import factorize, positions, preview
from plausibly._saved import archive
from plausibly.prediction.level import rows_needed, warn_if_too_few
from plausibly.reference.table import Reference
from plausibly.split.per_row import as_weights, for_each_row

MOST_STRATA = 20_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration:
    """Calibration scores, and what is needed to rank new rows against them.

    Attributes
    ----------
    reference
        The scores. With groups, its strata run through `group_names` and then one empty group for
        names never seen; each group may be subdivided, as by class.
    size
        The number of calibration rows.
    precision
        The floating-point precision of the outputs that were calibrated on.
    group_names
        The groups, or None.
    weight_unit
        The largest calibration weight, or None. Dividing by it makes equal weights exact.
    provenance
        Plain values that are saved with the calibration, such as the sites behind a merged one.
    """

    kind: ClassVar[str]

    reference: Reference
    size: int
    precision: str = "float64"
    group_names: tuple[Any, ...] | None = None
    weight_unit: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        register_pytrees()

    @classmethod
    def of_scores(
        cls,
        scores: np.ndarray,
        *,
        groups: Any = None,
        weights: Any = None,
        parts: np.ndarray | None = None,
        part_count: int = 1,
        **settings: Any,
    ) -> Self:
        """Calibrate on one score for each row. ``parts`` subdivide every group."""
        if scores.size == 0:
            raise InputError("There are no calibration rows. Pass at least one.")
        strata, count = None if parts is None else parts.reshape(-1), part_count
        if groups is not None:
            names, codes = factorize(groups, "groups")
            codes = for_each_row(codes, scores.shape, "groups").reshape(-1)
            strata = codes if strata is None else codes * part_count + strata
            count, settings["group_names"] = count * (len(names) + 1), tuple(names)
        if count > MOST_STRATA:
            raise InputError(
                f"Groups times classes make {count:,} strata, over the limit of {MOST_STRATA:,}. "
                "Calibrate by group or by class, not both."
            )
        if weights is not None:
            weights = to_numpy(as_weights(weights, scores.shape)).reshape(-1).astype(np.float64)
            if not weights.any():
                raise InputError("Every weight is 0. Some calibration row must have weight.")
            settings["weight_unit"] = float(weights.max())
            weights /= settings["weight_unit"]
        reference = Reference.of_scores(scores.reshape(-1), strata, count, weights)
        return cls(reference=reference, size=scores.size, **settings)

    @property
    def sides(self) -> int:
        """The number of tails that share alpha, each ranked against all the rows."""
        return 1

    @property
    def part_count(self) -> int:
        """The number of strata in each group."""
        return self.sides

    @property
    def weighted(self) -> bool:
        """Whether calibration had weights, so that `predict` needs them too."""
        return self.weight_unit is not None

    @lazy
    def effective_sizes(self) -> np.ndarray:
        """The rows behind each stratum, as (groups, parts): with weights, (sum w)^2 / sum w^2."""
        sizes, starts = self.reference.sizes, self.reference.starts[:-1]
        if self.weighted:
            mass = to_numpy(self.reference.mass)
            squares = np.add.reduceat(np.maximum(-np.diff(mass, append=0), 0) ** 2, starts)
            sizes = mass[starts] ** 2 / np.where(squares > 0, squares, 1)
        elif self.reference.mass is not None:
            sizes = np.full(len(sizes), self.size)
        return sizes.reshape(-1, self.part_count)[:, :: self.sides]

    def group_codes(self, groups: Any, shape: tuple[int, ...], beside: Array) -> Array | None:
        """Return the position of each new row's group, in the library of ``beside``."""
        require_alike("groups", groups, self.group_names is not None)
        if self.group_names is None:
            return None
        unseen = len(self.group_names)
        if not on_host(groups) and all(isinstance(name, int) for name in self.group_names):
            xp, known = namespace(groups), like(np.array(self.group_names), groups)
            codes = xp.searchsorted(known, groups).clip(None, unseen - 1)
            codes = xp.where(gather(known, codes) == groups, codes, unseen)
        else:
            names, codes = factorize(groups, "groups")
            found = positions(names, self.group_names)
            if strangers := [name for name, at in zip(names, found, strict=True) if at < 0]:
                warn(
                    f"Calibration saw no row of group {preview(strangers)}, "
                    "so the regions there are everything."
                )
            codes = np.where(found < 0, unseen, found)[codes]
        return for_each_row(like(codes, beside), shape, "groups")

    def relative_weights(self, weights: Any, shape: tuple[int, ...], beside: Array) -> Array | None:
        """Return the new rows' weights in the reference's unit and the library of ``beside``."""
        require_alike("weights", weights, self.weighted)
        if self.weight_unit is None:
            return None
        weights = as_weights(like(as_weights(weights, shape), beside), shape)
        # Past this ratio every p-value rounds to 1, and an infinite one would make them NaN.
        most = min(self.weight_unit * 2.0**100, float(namespace(weights).finfo(weights.dtype).max))
        return weights.clip(None, most) / self.weight_unit

    def warn_if_vacuous(self, alpha: float, groups: Array | None, parts: Any = None) -> None:
        """Warn if some of these rows meet a stratum that is too small for alpha.

        ``parts`` names the subdivisions of a group, where they are classes.
        """
        if self.weighted or is_traced(groups) or is_traced(self.reference.knots):
            return
        if self.reference.mass is not None:
            if self.reference.threshold(alpha) == np.inf:
                warn(
                    Option("alpha", alpha),
                    " needs more rows or less noise, so the region is everything.",
                )
            return
        if self._smallest_stratum >= rows_needed(alpha / self.sides):
            return
        small = self.effective_sizes < rows_needed(alpha / self.sides)
        if groups is not None:
            small &= np.bincount(to_numpy(groups).reshape(-1), minlength=len(small))[:, None] > 0
        if not small.any():
            return
        group, part = np.argwhere(small)[0]
        place = "" if parts is None else f" of class {parts[part]!r}"
        if self.group_names is not None:
            named = group < len(self.group_names)
            place += f" in group {self.group_names[group]!r}" if named else " in a group never seen"
        effect = "the region is everything" if parts is None else "that class is in every region"
        effect += f" (likewise in {small.sum() - 1:,} more cases)" if small.sum() > 1 else ""
        rows = self.effective_sizes[group, part]
        warn_if_too_few(rows, alpha, f"calibration rows{place}", effect, sides=self.sides)

    @lazy
    def _smallest_stratum(self) -> int:
        return int(self.reference.sizes.min())

    def _once(self, prepare: Callable[[Array, Any], Any], values: Array, variant: Hashable) -> Any:
        """Return ``prepare(values, variant)``, kept for each type and device unless traced."""
        if is_traced(values):
            return prepare(values, variant)
        key = (variant, values.dtype, values.device)
        if key not in self._prepared:
            self._prepared[key] = prepare(values, variant)
        return self._prepared[key]

    @lazy
    def _prepared(self) -> dict[Hashable, Any]:
        return {}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the calibration, atomically and without pickle, for `plausibly.load`.

        The file holds every calibration score, so guard it like the data. Only a calibration merged
        from private summaries is private.
        """
        arrays = {name: getattr(self.reference, name) for name in ("knots", "starts", "mass")}
        present = {name: to_numpy(array) for name, array in arrays.items() if array is not None}
        archive.write(path, {"kind": self.kind, **self.describe()}, present)

    def describe(self) -> dict[str, Any]:
        """Return every field but the reference, as plain values."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "reference"}

    @classmethod
    def restore(cls, reference: Reference, settings: dict[str, Any], score: Any = None) -> Self:
        """Undo `describe`; ``score`` is the user's own."""
        if score is not None:
            raise InputError("It needs no score of your own. Leave ", Option("score"), " out.")
        calibration = cls(reference=reference, **settings)
        groups = 1 if calibration.group_names is None else len(calibration.group_names) + 1
        if len(reference.sizes) != groups * calibration.part_count:
            raise IndexError("strata")
        return calibration

    def _notes(self, traits: dict[str, bool]) -> str:
        """List for a repr the traits that hold, and the groups and weights."""
        shared = {
            f"{len(self.group_names or ()):,} groups": self.group_names is not None,
            "weighted": self.weighted,
        }
        return "".join(f"; {trait}" for trait, holds in (traits | shared).items() if holds)

    def __getstate__(self) -> dict[str, Any]:
        # What is cached can be large, or tied to a device.
        return {f.name: getattr(self, f.name) for f in fields(self)}


def require_alike(name: str, given: Any, calibrated: bool) -> None:
    """Refuse an argument of `predict` that calibration lacked, or the lack of one that it had."""
    if calibrated and given is None:
        raise InputError(
            f"Calibration had {name}, so the new rows need them too. Pass ", Option(name), "."
        )
    if not calibrated and given is not None:
        raise InputError(
            f"Calibration had no {name}. Calibrate with them, or leave ", Option(name), " out."
        )
