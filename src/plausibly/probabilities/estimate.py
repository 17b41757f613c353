"""The calibrated chances of a batch of rows."""

from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plausibly import credal
from plausibly._arrays.chunks import map_rows, part_of_job
from plausibly._arrays.indexing import choose
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, Home, to_numpy
from plausibly._inputs.frames import make_frame, name_column
from plausibly._inputs.index import Index
from plausibly._inputs.numbers import check_alpha
from plausibly._inputs.types import Backend
from plausibly.credal.basics.batch import common_shape
from plausibly.credal.basics.named_outcomes import Function
from plausibly.credal.bounds import Bounds
from plausibly.prediction.acceptance import Acceptance
from plausibly.prediction.answers import Answers
from plausibly.prediction.class_tables import by_class
from plausibly.probabilities.accuracy_bins import clopper_pearson
from plausibly.probabilities.error_ranking import Ranking
from plausibly.probabilities.isotonic import point
from plausibly.probabilities.steps import Steps


@dataclass(frozen=True, eq=False, repr=False)
class ProbabilityEstimate(Answers):
    """The calibrated chance of each class, for each row of a batch.

    Everything is computed on the CPU when first asked for, and comes back in the library and on the
    device of the input. A chance is a rate among rows that the model scores alike.

    Attributes
    ----------
    acceptance
        The rule behind `accept`, if one was calibrated.
    index
        The index of the pandas rows that the estimate is for, or None.
    """

    _ranking: Ranking
    _steps: Steps
    _bins: Steps
    _outputs: np.ndarray
    """(rows, classes), as `LAC` scores them."""
    _groups: np.ndarray | None
    _rounded: bool
    """Whether the outputs come in another precision than the calibration's."""
    _shape: tuple[int, ...]
    names: tuple[Hashable, ...]
    numbered: bool
    ignore: Hashable | None
    acceptance: Acceptance | None
    home: Home
    index: Index | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @lazy
    def probabilities(self) -> Array:
        """The chance of each class. Rows sum to 1."""
        return self._give(self._distribution(self._chance))

    @property
    def scores(self) -> Array:
        """Minus the model's own probability of every class; from logits, minus its logarithm."""
        return self._give(self._outputs.copy())

    @property
    def label_index(self) -> Array:
        """The column of each row's `label`."""
        return self._give(self._label_index.copy())

    @property
    def label(self) -> Array:
        """The answer: the likelier of two classes, or among more the model's own.

        Names that are not numbers come as a NumPy array.
        """
        labels = self.classes[self._label_index]
        return self._give(labels) if labels.dtype.kind in "biuf" else labels.reshape(self.shape)

    @property
    def confidence(self) -> Array:
        """The chance that `label` is right."""
        return self._give(np.where(self._answers_event, self._chance, 1 - self._chance))

    @property
    def uncertainty(self) -> Array:
        """The finest ranking of errors, from 0 to 1; larger is less sure.

        `confidence` moves in steps, and so ties many rows. This is not a calibrated chance.
        """
        return self._give(self._uncertainty.copy())

    @lazy
    def credal_set(self) -> "credal.Hull":
        """The hull of the two distributions of Venn-Abers, which holds `probabilities`.

        It is wide where one more label would move the estimate far. It is no confidence region for
        a row's true distribution: for that purpose see `interval`.
        """
        members = np.stack([self._distribution(ends) for ends in self._bounds.T], axis=1)
        return credal.Hull._of(members=self._give(members), outcomes=self.names)

    def interval(self, alpha: float = 0.1) -> Bounds:
        """Return a confidence interval, at level ``1 - alpha``, for the accuracy of such rows.

        The calibration rows are cut by score into ``round(n^(1/3))`` bins. This is the
        Clopper-Pearson interval for how often the row's answer is right in its bin. It concerns the
        bin as a whole, so a row at the edge of one may have its `confidence` outside.
        """
        alpha, (hits, misses) = check_alpha(alpha), self._bins.pairs.T
        bins = self._bins.positions(self._scores, self._groups)
        sides = clopper_pearson(hits, misses, alpha), clopper_pearson(misses, hits, alpha)
        ends = (
            np.where(self._answers_event, a[bins], b[bins]) for a, b in zip(*sides, strict=True)
        )
        return Bounds(*map(self._give, ends))

    def expected_loss(self, loss: Function) -> Array:
        """Return each action's expected loss, given a loss of shape (actions, classes).

        A frame's columns are matched by name. Leading axes give each row a matrix of its own.
        """
        return self.home.put(self._expected_loss(loss))

    def decide(self, loss: Function) -> Array:
        """Return the position of the first action of least `expected_loss`."""
        return self.home.put(self._expected_loss(loss).argmin(axis=-1))

    def to_frame(self, *, backend: Backend = "polars") -> Any:
        """Return a Polars or pandas table with a line for each row of the flattened batch.

        A pandas table has the `index` of the input.
        """
        table = {"prediction": name_column(self.classes, self._label_index, backend)}
        table["uncertainty"] = self._uncertainty.copy()
        if self.acceptance is not None:
            table["accept"] = to_numpy(self.accept).ravel()
        return make_frame(table | self._chance_columns(), backend, self.index)

    def _chance_columns(self) -> dict[str, np.ndarray]:
        columns = by_class("probability", self._distribution(self._chance), self.classes)
        return {"confidence": to_numpy(self.confidence).ravel()} | columns

    def _take(self, rows: Any) -> Self:
        outputs = choose(self._outputs.reshape(*self.shape, len(self.names)), rows, trailing=1)
        groups = self._groups
        if groups is not None:
            groups = np.ravel(choose(groups.reshape(self.shape), rows))
        flat = outputs.reshape(-1, len(self.names))
        return replace(self, _outputs=flat, _groups=groups, _shape=outputs.shape[:-1], index=None)

    def __repr__(self) -> str:
        return self._text("ProbabilityEstimate")

    def _lines(self) -> list[str]:
        return ["confidence", *(f"{value:10.3f}" for value in to_numpy(self.confidence))]

    def _expected_loss(self, loss: Function) -> np.ndarray:
        from plausibly.credal.measures.decisions import as_loss  # It loads every kind of set.

        matrix = to_numpy(as_loss(loss, self.names))
        common_shape(self.shape, matrix.shape[:-2])
        chances = self._distribution(self._chance).reshape(*self.shape, len(self.names))
        return np.einsum("...k,...ak->...a", chances, matrix)

    @lazy
    def _bounds(self) -> np.ndarray:
        """(rows, 2): the Venn-Abers ends for the event that was calibrated."""
        scores, groups = self._scores, self._groups
        with part_of_job(self._outputs.size):
            if not self._rounded:
                return self._steps(scores, groups)
            # A score that only rounding parts from a calibration score ties with it.
            lower = self._steps(scores + self._rounding, groups)[:, 0]
            upper = self._steps(scores - self._rounding, groups)[:, 1]
        return np.stack([np.minimum(lower, upper), np.maximum(lower, upper)], axis=1)

    @lazy
    def _chance(self) -> np.ndarray:
        return map_rows(lambda ends: point(ends[:, 0], ends[:, 1]), self._bounds)

    def _give(self, values: np.ndarray) -> Array:
        return self.home.put(values.reshape(self.shape + values.shape[1:]))

    @property
    @abstractmethod
    def _scores(self) -> np.ndarray:
        """What Venn-Abers is applied to. It rises with the chance of the event."""

    @property
    @abstractmethod
    def _rounding(self) -> np.ndarray:
        """How far single precision can move each score."""

    @property
    @abstractmethod
    def _answers_event(self) -> np.ndarray | bool:
        """Whether the answer is right if the event occurs, and not if it fails to."""

    @property
    @abstractmethod
    def _label_index(self) -> np.ndarray: ...

    @property
    @abstractmethod
    def _uncertainty(self) -> np.ndarray: ...

    @abstractmethod
    def _distribution(self, chance: np.ndarray) -> np.ndarray:
        """Return every class's chance as a new array, given that of the event."""
