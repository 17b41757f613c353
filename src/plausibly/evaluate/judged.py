"""The rows of a batch that an evaluation counts, and the clusters that they come in."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self, TypeVar, cast

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.groups import Groups
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.types import Names
from plausibly._inputs.unlabelled import labelled_rows
from plausibly.prediction.base import Prediction
from plausibly.prediction.noise import Noise
from plausibly.prediction.outcomes import Outcomes

Rows = TypeVar("Rows", bound=Prediction | np.ndarray)


@dataclass(frozen=True, eq=False)
class Judged:
    """The rows that have a truth, in a batch of this ``shape``.

    Attributes
    ----------
    truth
        Theirs alone.
    rows
        Their flat positions, or None for all.
    clusters
        The code of each one's cluster, or None if they are independent.
    whole_units
        Whether a cluster counts as one row, which is covered only if all of it is.
    """

    shape: tuple[int, ...]
    truth: Any
    rows: np.ndarray | None
    clusters: np.ndarray | None
    whole_units: bool

    @classmethod
    def of(
        cls,
        shape: tuple[int, ...],
        truth: Names,
        ignore: Hashable | None,
        clusters: Names | None,
        *,
        whole_units: bool = False,
    ) -> Self:
        """Unless ``clusters`` are named, a batch with several axes has them along the first."""
        require_same_order(index_of(truth), "truth", clusters=clusters)
        truth, rows = labelled_rows(truth, shape, ignore)
        codes = None
        if clusters is not None:
            codes = Groups.read(clusters, shape).codes.reshape(-1)
        elif prod(shape[1:]) > 1:
            codes = np.repeat(np.arange(shape[0]), prod(shape[1:]))
        elif whole_units and len(shape) < 2:
            raise InputError(
                "This calibration covers whole units, and these rows have no axis for them. Pass "
                "(units, tokens), or name each row's unit with ",
                Option("clusters"),
                ".",
            )
        codes = codes if codes is None or rows is None else codes[rows]
        return cls(shape, truth, rows, codes, whole_units and codes is not None)

    @classmethod
    def of_prediction(
        cls, prediction: Prediction, truth: Names, ignore: Hashable | None, clusters: Names | None
    ) -> Self:
        """Count as the prediction's calibration did, unless there is another label to ignore."""
        require_same_order(prediction.index, "prediction", clusters=clusters)
        ignore = prediction.ignore if ignore is None else ignore
        judged = cls.of(
            prediction.shape, truth, ignore, clusters, whole_units=prediction.whole_units
        )
        if judged.rows is not None:  # Otherwise the prediction checks this as it reads the truth.
            require_same_order(prediction.index, "prediction", truth=truth)
        return judged

    def take(self, batch: Rows) -> Rows:
        """Return the judged rows of a prediction, or of an array that leads with the batch."""
        if self.rows is None:
            return batch
        if not self.shape:
            raise InputError("There are no rows to evaluate. Pass at least one labelled row.")
        return cast(Rows, batch[np.unravel_index(self.rows, self.shape)])

    def groups(self, groups: Names | None) -> Groups | None:
        """Return the group of each row that is counted."""
        if groups is None:
            return None
        names, codes = Groups.read(groups, self.shape)
        codes = self.take(codes).reshape(-1)
        if self.whole_units:
            unit, first = self._units
            if (codes != codes[first][unit]).any():
                raise InputError("The rows of a unit are judged as one, so give them one group.")
            codes = codes[first]
        return Groups(names, codes)

    @property
    def dependent(self) -> np.ndarray | None:
        """The clusters among the rows that are counted. Whole units are independent."""
        return None if self.whole_units else self.clusters

    def outcomes(self, outcomes: Outcomes) -> Outcomes:
        """Return them for the rows that are counted. A unit's size is the mean of its rows'."""
        if not self.whole_units:
            return outcomes
        unit, first = self._units
        sizes = np.bincount(unit, outcomes.sizes) / np.bincount(unit)
        return Outcomes(first.shape, self.least(outcomes.covered), sizes)

    def noise(self, noise: Noise) -> Noise:
        """Return it for the rows that are counted."""
        if not self.whole_units or noise.strata is None:
            return noise
        return replace(noise, strata=noise.strata[self._units[1]])

    def least(self, values: np.ndarray) -> np.ndarray:
        """Return a value for each row that is counted: for a unit, the least of its rows'."""
        values = values.reshape(-1)
        if not self.whole_units:
            return values
        unit, first = self._units
        least = values[first]
        np.minimum.at(least, unit, values)
        return least

    @lazy
    def _units(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's unit, and each unit's first row."""
        _, first, unit = np.unique(np.asarray(self.clusters), True, True)
        return unit, first
