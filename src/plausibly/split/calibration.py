"""A score and a reference, put together."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from plausibly._arrays.libraries import Array
from plausibly._arrays.pytrees import register_pytrees
from plausibly._inputs.index import require_same_order
from plausibly._inputs.per_row import as_generator, draw_pairs
from plausibly._inputs.types import Data, FilePath, Names, Seed
from plausibly._saved import archive
from plausibly.prediction.base import Prediction
from plausibly.prediction.basis import Basis
from plausibly.reference import Reference
from plausibly.scores.base import Score
from plausibly.scores.scorer import Outputs, Scorer


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(ABC):
    """A score and a reference. It is immutable, and safe to share between threads.

    Attributes
    ----------
    scorer
        The score, and how outputs are read for it.
    reference
        The calibration scores, with their groups and weights.
    precision
        The floating-point precision of the outputs that were calibrated on.
    provenance
        Plain values that are saved with the calibration, such as the sites behind a merged one.
    """

    kind: ClassVar[str]

    scorer: Scorer
    reference: Reference
    precision: str = "float64"
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def score(self) -> Score:
        """The nonconformity score."""
        return self.scorer.score

    @property
    def size(self) -> int:
        """The number of calibration rows."""
        return self.reference.size

    @property
    def group_names(self) -> tuple[Hashable, ...] | None:
        """The groups, or None. If there are any, `predict` needs each row's."""
        return self.reference.group_names

    @property
    def weighted(self) -> bool:
        """Whether calibration had weights, so that `predict` needs them too."""
        return self.reference.weight_unit is not None

    @property
    def smooth(self) -> bool:
        """Whether ties are broken at random."""
        return self.reference.smooth

    @property
    def randomized(self) -> bool:
        """Whether `predict` needs ``rng``."""
        return self.smooth or self.scorer.score.randomized

    @property
    def basis(self) -> Basis:
        """How many rows stand behind each group and class."""
        return self.reference.basis

    def _read(
        self, given: Data, rng: Seed | None, scale: Data | None = None, **beside: Names | None
    ) -> tuple[Outputs, Array | None]:
        """Return new outputs, and two uniform draws for each row if they are needed."""
        register_pytrees()
        outputs = self.scorer.read(given, scale)
        if outputs.index is not None:
            require_same_order(outputs.index, self.scorer.arguments[0], **beside)
        if not (self.reference.smooth or self.scorer.score.randomized):
            return outputs, None
        return outputs, draw_pairs(as_generator(rng, stream=1), outputs.shape, outputs.values)

    def _deferred(self, rng: Seed | None, **arguments: Any) -> Any:
        """Return `predict` for Dask inputs, which reads nothing yet."""
        from plausibly.split.dask.deferred import defer

        generator = as_generator(rng, stream=1) if self.randomized else None
        return defer(self.predict, self.scorer, arguments, generator)

    @abstractmethod
    def predict(self, outputs: Any, /) -> Prediction:
        """Return the prediction for new outputs of the same model."""

    def save(self, path: FilePath) -> None:
        """Write the calibration, atomically and without pickle, for `plausibly.load`.

        The file holds every calibration score, so guard it like the data. Only a calibration merged
        from private summaries is private.
        """
        archive.save(path, self.kind, self)

    def _notes(self, traits: dict[str, bool]) -> str:
        """List for a repr the traits that hold, and those that every calibration may have."""
        shared = {
            "smoothed": self.smooth,
            f"{len(self.group_names or ()):,} groups": self.group_names is not None,
            "weighted": self.weighted,
        }
        return "".join(f"; {trait}" for trait, holds in (traits | shared).items() if holds)
