"""Belief functions."""

from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, library_of, like, namespace
from plausibly._arrays.rows import row_sums
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import column_names
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import factorize
from plausibly._inputs.numbers import require
from plausibly.credal.basics.batch import broadcast_rows, by_rows
from plausibly.credal.basics.last_axis import constant, copied, row_dot, take
from plausibly.credal.basics.named_outcomes import (
    Event,
    Names,
    Outcomes,
    as_event,
    as_list,
    as_outcomes,
    by_name,
    readable,
    require_unmasked,
)
from plausibly.credal.basics.validation import as_distributions
from plausibly.credal.sets.credal_set import CredalSet
from plausibly.credal.sets.formulas import TwoMonotone
from plausibly.credal.solvers import events
from plausibly.credal.solvers.programs import reaching, smallest_by_integer_program


class RandomSet(TwoMonotone, CredalSet):
    """The formulas of a set that is given by masses on focal sets."""

    def _focal(self) -> tuple[Array, Array]:
        """Return the masses (rows, sets) and the focal sets (rows, sets, outcomes)."""
        raise NotImplementedError

    def to_belief(self) -> "Belief":
        """Return the same set as a belief function."""
        masses, focal_sets = by_rows(lambda rows: rows._focal(), self)
        return Belief._of(masses=masses, focal_sets=focal_sets, outcomes=self.outcomes)

    def _upper_chain(self, order: Array) -> Array:
        masses, sets = self._focal()
        xp = namespace(sets)
        ordered = take(sets, xp.broadcast_to(order[:, None, :], sets.shape))
        first_met = xp.argmax(xp.astype(ordered, xp.int8), axis=-1)
        is_met = first_met[:, :, None] <= like(np.arange(sets.shape[-1]), sets)
        return xp.sum(masses[:, :, None] * is_met, axis=1)

    def _upper_choquet(self, f: Array) -> Array:
        masses, sets = self._focal()
        xp = namespace(sets)
        return row_dot(masses, xp.max(xp.where(sets, f[:, None, :], -xp.inf), axis=-1))

    def _lower_table(self) -> Array:
        def beliefs(rows: RandomSet) -> np.ndarray:
            masses, sets = rows._focal()
            count = sets.shape[-1]
            table = np.zeros((len(masses), 2**count))
            np.add.at(
                table, (np.arange(len(masses))[:, None], sets @ 2 ** np.arange(count)), masses
            )
            return events.subset_transform(table, 1)

        return by_rows(beliefs, self, cpu=True)

    def _hartley(self) -> Array:
        masses, sets = self._focal()
        return row_dot(masses, namespace(sets).log2(row_sums(constant(sets, masses))))


class Belief(RandomSet):
    """The distributions that share out the mass of each focal set among its outcomes.

    The lower probability of an event is the mass of the focal sets inside it.

    Parameters
    ----------
    focal_sets
        Boolean masks (..., sets, outcomes), or a list of sets of names.
    masses
        The mass of each focal set (..., sets), summing to 1.
    outcomes
        The outcomes' names; for sets of names the default is the names in them, sorted.

    Examples
    --------
    >>> witness = Belief([{"ann"}, {"ann", "bo"}, {"ann", "bo", "cy"}], [0.5, 0.25, 0.25])
    >>> print(witness.lower({"ann", "bo"}), witness.upper("bo"))
    0.75 0.5
    """

    _batched: ClassVar = {"masses": 1, "focal_sets": 2}

    def __init__(
        self, focal_sets: ArrayLike | Iterable[Event], masses: ArrayLike, *, outcomes: Names = None
    ) -> None:
        require_same_order(index_of(focal_sets), "focal_sets", masses=masses)
        sets, self.outcomes = _as_focal_sets(focal_sets, outcomes)
        masses = as_distributions(masses, "masses")
        if sets.ndim < 2 or sets.shape[-2] != masses.shape[-1]:
            raise InputError(
                f"focal_sets has shape {tuple(sets.shape)}, but its last axes must be "
                f"({masses.shape[-1]}, outcomes): one set for each mass."
            )
        filled = namespace(sets).any(sets, axis=-1)
        require(filled, filled, "the sizes of focal_sets", "Leave out the empty set.")
        self.masses, self.focal_sets = broadcast_rows((masses, 1), (sets, 2))

    def _focal(self) -> tuple[Array, Array]:
        return self.masses, self.focal_sets

    def _upper(self, event: Array) -> Array:
        masses, sets = self._focal()
        return row_dot(masses, namespace(sets).any(sets & event[:, None, :], axis=-1))

    def _lower(self, event: Array) -> Array:
        masses, sets = self._focal()
        return row_dot(masses, namespace(sets).all(~sets | event[:, None, :], axis=-1))

    def _upper_bounds(self) -> Array:
        masses, sets = self._focal()
        return namespace(sets).sum(masses[:, :, None] * sets, axis=1)

    def _lower_bounds(self) -> Array:
        masses, sets = self._focal()
        alone = masses * (row_sums(constant(sets, masses)) == 1)
        return namespace(sets).sum(alone[:, :, None] * sets, axis=1)

    def _region(self, level: float) -> np.ndarray:
        if len(self.outcomes) <= 16:
            return super()._region(level)
        regions = [_region(*row, level) for row in zip(self.masses, self.focal_sets, strict=True)]
        return np.array(regions, bool).reshape(len(self), len(self.outcomes))

    def _contaminate(self, epsilon: float) -> CredalSet:
        xp, sets = namespace(self.masses), self.focal_sets
        doubt = xp.full_like(self.masses[..., :1], epsilon)
        masses = xp.concat([(1 - epsilon) * self.masses, doubt], axis=-1)
        return self._with(masses, xp.concat([sets, xp.ones_like(sets[..., :1, :])], axis=-2))


def _as_focal_sets(focal_sets: Any, outcomes: Names) -> tuple[Array, Outcomes]:
    require_unmasked(readable(focal_sets), "focal_sets")
    if column_names(focal_sets):
        focal_sets = np.asarray(by_name(focal_sets, outcomes, "focal_sets"))
    if library_of(focal_sets) == "numpy" and not isinstance(focal_sets, np.ndarray):
        groups = [as_list(group) for group in as_list(focal_sets)]
        names = [name for group in groups for name in group]
        if not all(isinstance(name, bool | np.bool_ | list | np.ndarray) for name in names):
            outcomes = factorize(names, "focal_sets")[0] if outcomes is None else outcomes
            outcomes = as_outcomes(outcomes, len(outcomes))
            return np.array([as_event(group, outcomes) for group in groups]), outcomes
        focal_sets = np.asarray(groups if len(set(map(len, groups))) == 1 else 0)
    if focal_sets.dtype != namespace(focal_sets).bool or focal_sets.ndim == 0:
        raise InputError("focal_sets must be boolean masks of one length, or sets of names.")
    return copied(like(focal_sets, focal_sets)), as_outcomes(outcomes, focal_sets.shape[-1])


def _region(masses: np.ndarray, sets: np.ndarray, level: float) -> np.ndarray:
    """Choose outcomes and focal sets; a focal set counts only if all its outcomes are chosen."""
    from scipy.sparse import eye_array, vstack

    count = sets.shape[1]
    owner, outcome = np.nonzero(sets)
    variables = eye_array(count + len(masses), format="csr")
    worth, limit = reaching(np.concatenate([np.zeros(count), masses])[None], level)
    return smallest_by_integer_program(
        vstack([variables[outcome] - variables[count + owner], worth]),
        np.append(np.zeros(len(owner)), limit),
        count,
        lambda event: masses @ (event | ~sets).all(axis=1) >= level,
    )
