"""A classifier's calibration, and the predictions that it makes."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, home_of, like
from plausibly._arrays.precision import coarser, precision_of
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._inputs.dask_collections import is_dask
from plausibly._inputs.names import name_array, preview
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.consonance import check_consonance
from plausibly.reference.table import Reference
from plausibly.scores.base import Score
from plausibly.scores.scorer import Scorer
from plausibly.split.acceptance import Acceptance
from plausibly.split.calibration import Calibration
from plausibly.split.per_row import as_generator, draw_pairs
from plausibly.split.ranking import Ranking


@pytree("reference")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassCalibration(Calibration):
    """What `plausibly.calibrate` returns. It is immutable, and safe to share between threads.

    Attributes
    ----------
    scorer
        The classes, the score, and how outputs are read.
    acceptance
        The threshold for abstaining, once `plausibly.evaluate.calibrate_abstention` has set one.
    logit_size
        How large the leading logits were, which bounds their rounding error.
    """

    kind = "classification"

    scorer: Scorer
    by_class: bool = False
    smooth: bool = False
    consonance: str = "stretch"
    acceptance: Acceptance | None = None
    logit_size: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_consonance(self.consonance)

    @lazy
    def classes(self) -> np.ndarray:
        """The name of each column."""
        return name_array(self.scorer.classes)

    @property
    def score(self) -> Score:
        """The nonconformity score."""
        return self.scorer.score

    @property
    def part_count(self) -> int:
        return len(self.scorer.classes) if self.by_class else 1

    @property
    def randomized(self) -> bool:
        """Whether `predict` needs ``rng``."""
        return self.smooth or self.score.randomized

    def predict(
        self, probs: Any, *, groups: Any = None, weights: Any = None, rng: Any = None
    ) -> ClassPrediction:
        """Return the prediction for new outputs of the same model.

        Parameters
        ----------
        probs
            Outputs of the kind that was calibrated on. Leading axes are a batch, and a frame's
            columns are matched by name.
        groups, weights
            One for each row. Each is required if calibration had it.
        rng
            A seed or a generator, required by smoothing and randomised scores.
        """
        if is_dask(probs):
            from plausibly.split.dask.blockwise import predict_classes

            return predict_classes(self, probs, groups, weights, rng)
        register_pytrees()
        outputs = self.scorer.read(probs)
        shape = tuple(outputs.shape[:-1])
        draws = draw_pairs(as_generator(rng, stream=1), outputs) if self.randomized else None
        scores = self.scorer.scores(outputs, draws)
        per_row = (
            self.group_codes(groups, shape, scores),
            self.relative_weights(weights, shape, scores),
            like(draws, scores)[..., 1] * 1 if self.smooth else None,
        )
        return ClassPrediction(
            self._once(self._ranking, scores, precision_of(outputs)),
            (scores, *[None if values is None else values[..., None] for values in per_row]),
            self.scorer.classes,
            self.consonance,
            home_of(outputs),
            self.size,
            None if self.acceptance is None else self.acceptance.threshold,
        )

    def _ranking(self, scores: Array, precision: str) -> Ranking:
        """Allow for rounding wherever it could split a tie with a calibration score."""
        rounding = None
        if precision != self.precision:
            rounding = coarser(precision, self.precision)
        elif type(scores) is not np.ndarray and not self.scorer.is_exact:
            rounding = precision_of(scores)  # Devices and compilers each round their own way.
        slack = None
        if rounding is not None:
            knots = like(self.reference.knots, scores)
            slack = self.scorer.rounding_error(knots, rounding, self.logit_size)
        return Ranking(self, self.reference.beside(scores, slack))

    def describe(self) -> dict[str, Any]:
        acceptance = None if self.acceptance is None else asdict(self.acceptance)
        return super().describe() | {"scorer": self.scorer.describe(), "acceptance": acceptance}

    @classmethod
    def restore(cls, reference: Reference, settings: dict[str, Any], score: Any = None) -> Self:
        acceptance = settings["acceptance"] and Acceptance(**settings["acceptance"])
        scorer = Scorer.restore(settings["scorer"], score)
        return super().restore(reference, settings | {"scorer": scorer, "acceptance": acceptance})

    def __repr__(self) -> str:
        traits = {
            "from logits": self.scorer.logits,
            "by class": self.by_class,
            "smoothed": self.smooth,
            "rescaled": self.consonance == "rescale",
            f"{self.acceptance}": self.acceptance is not None,
        }
        return (
            f"ClassCalibration(rows: {self.size:,}; classes: {preview(self.classes)}; "
            f"score: {self.score}{self._notes(traits)})"
        )
