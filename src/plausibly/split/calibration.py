"""A score and a reference, put together."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from plausibly._arrays.libraries import Array
from plausibly._arrays.pytrees import register_pytrees
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.index import require_same_order
from plausibly._inputs.parameters import check_count
from plausibly._inputs.per_row import as_generator, draw_pairs, require_alike
from plausibly._inputs.types import Data, Names, Seed
from plausibly._saved.archive import Savable
from plausibly.prediction.base import Prediction
from plausibly.prediction.basis import Basis
from plausibly.reference import Reference
from plausibly.scores.base import Score
from plausibly.scores.scorer import Outputs, Scorer
from plausibly.split.arrivals import Arrivals
from plausibly.split.samples import Sample


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Calibration(Savable, ABC):
    """A score and a reference. It is immutable, and safe to share between threads.

    Attributes
    ----------
    scorer
        The score, and how outputs are read for it.
    reference
        The calibration scores, with their groups and weights.
    arrivals
        The same in the order of the rows, or None if that is unknown.
    precision
        The floating-point precision of the outputs that were calibrated on.
    provenance
        Plain values that are saved with the calibration, such as the sites behind a merged one.
    """

    scorer: Scorer
    reference: Reference
    arrivals: Arrivals | None = None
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

    def updated(self, outputs: Any, truth: Any, /, *, window: int | None = None) -> Self:
        """Return a calibration with further rows. Only one for sets or intervals can take any."""
        raise InputError(
            f"A {type(self).__name__} cannot take further rows. Make it anew from all the rows."
        )

    def _with_rows(
        self, batch: dict[str, Any], window: int | None, rng: Seed | None = None
    ) -> tuple[Self, Sample]:
        """Return a copy whose reference holds the batch too, and the batch's sample."""
        reference, arrivals = self.reference, self.arrivals
        if window is not None:
            window = check_count(window, "window", 1)
            if arrivals is None:
                raise InputError(
                    Option("window"),
                    " needs the order of the rows, which this calibration lacks: a file of "
                    "version 1, a merged one or one of over 10 million rows has none. Leave it "
                    "out, or calibrate anew.",
                )
        require_alike("groups", batch["groups"], self.group_names is not None)
        require_alike("weights", batch["weights"], self.weighted)
        if self.score.randomized and isinstance(rng, int | np.integer):
            rng = as_generator(rng, stream=0)
            cast(Any, rng).bit_generator.advance(
                2 * (arrivals.rows_read if arrivals else self.size)
            )
        sample = Sample.of(self.scorer, [batch], rng)
        later = Arrivals.of(sample, by_class=reference.part_names is not None)
        if len(later.scores) and sample.precision != self.precision:
            raise InputError(
                f"The calibration's outputs were {self.precision}, and these are "
                f"{sample.precision}. Convert them, so that equal outputs get equal scores."
            )
        if arrivals is not None:
            arrivals = arrivals.joined(later, window)
            settings: dict[str, Any] = {
                "part_names": reference.part_names,
                "smooth": reference.smooth,
            }
            reference = Reference.of(*arrivals[:-1], reference.parts, **settings)
        elif len(later.scores):
            reference = reference.updated(*later[:-1])
        # A fingerprint stands for the former rows alone.
        provenance = {key: value for key, value in self.provenance.items() if key != "fingerprint"}
        return replace(self, reference=reference, arrivals=arrivals, provenance=provenance), sample

    def _as_pytree(self) -> Self:
        return replace(self, arrivals=None)  # They would have each calibration compiled anew.

    def _notes(self, traits: dict[str, bool]) -> str:
        """List for a repr the traits that hold, and those that every calibration may have."""
        shared = {
            "smoothed": self.smooth,
            f"{len(self.group_names or ()):,} groups": self.group_names is not None,
            "weighted": self.weighted,
        }
        return "".join(f"; {trait}" for trait, holds in (traits | shared).items() if holds)
