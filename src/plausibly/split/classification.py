"""Split conformal prediction for classes."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plausibly._arrays.indexing import as_columns
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import home_of, like
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._inputs.dask_collections import is_dask, no_rows
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.names import name_array, preview
from plausibly._inputs.parameters import check_consonance
from plausibly._inputs.types import Consonance, Data, Names, Seed
from plausibly._inputs.unlabelled import check_ignore
from plausibly.prediction.acceptance import Acceptance
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.neglect import warn_if_never_found
from plausibly.reference import Reference
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.registry import ScoreLike
from plausibly.split.arrivals import Arrivals
from plausibly.split.calibration import Calibration
from plausibly.split.ranking import ranked
from plausibly.split.samples import Sample, named_batches


def calibrate(
    probs: Data,
    labels: Names,
    *,
    classes: Iterable[Hashable] | None = None,
    score: ScoreLike = "lac",
    logits: bool = False,
    normalize: bool = False,
    by_class: bool = False,
    groups: Names | None = None,
    weights: Data | None = None,
    ignore: Hashable | None = None,
    joint: bool = False,
    smooth: bool = False,
    consonance: Consonance = "stretch",
    rng: Seed | None = None,
) -> "ClassCalibration":
    """Calibrate a classifier on labelled rows that it was not trained on.

    A new row's class y gets ``p(y) = (1 + #{i : s_i >= s(y)}) / (n + 1)``. If new and calibration
    rows are exchangeable, the true class has ``p > alpha`` with probability at least ``1 - alpha``,
    on average over both.

    Parameters
    ----------
    probs
        The model's outputs, (rows, classes): an array, a tensor or a data frame. More leading axes
        are more rows. A vector or a single column is the positive class of a binary model.
    labels
        The true class of each row: its name, or its number where ``classes`` are words.
    classes
        The name of each column, as a list or as a mapping from its number. By default a frame's
        column names, or else 0, 1, 2 and so on.
    score
        "lac", "aps", "raps", "saps", "margin", an object of `plausibly.scores`, a function from
        probabilities to scores, or "precomputed" if ``probs`` holds the scores.
    logits
        Whether the outputs are logits.
    normalize
        Whether to divide each row by its sum.
    by_class
        Whether to guarantee coverage within each true class.
    groups
        A name for each row, or several columns of them, to guarantee coverage within each group.
    weights
        For covariate shift: each row's density ratio of new to calibration inputs.
    ignore
        A label whose rows are left out, such as the -100 of padding. So are masked labels.
    joint
        Whether to cover all the tokens or pixels in an entry of the first axis at once. Its score
        is the largest of theirs, it has one group and weight, and such units are what must be
        exchangeable.
    smooth
        Whether to break ties at random, which makes raw coverage exactly ``1 - alpha``.
    consonance
        "stretch" raises a row's best p-value to 1; "rescale" divides by it, for larger regions.
    rng
        A seed or a generator, required by a randomised score.

    Examples
    --------
    >>> probs = [[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.6, 0.4]]
    >>> calibration = calibrate(probs, ["cat", "cat", "dog", "dog"], classes=["cat", "dog"])
    >>> calibration.predict([[0.85, 0.15], [0.5, 0.5]]).sets(0.25)
    [['cat'], ['cat', 'dog']]
    """
    batch = {"probs": probs, "labels": labels, "groups": groups, "weights": weights}
    scorer = ClassScorer.infer(
        no_rows(probs), classes=classes, score=score, logits=logits, normalize=normalize
    ).for_speed(probs)
    return class_calibration(scorer, [batch], by_class, ignore, joint, smooth, consonance, rng)


def calibrate_batches(
    batches: Iterable[Any],
    *,
    classes: Iterable[Hashable] | None = None,
    score: ScoreLike = "lac",
    logits: bool = False,
    normalize: bool = False,
    by_class: bool = False,
    ignore: Hashable | None = None,
    joint: bool = False,
    smooth: bool = False,
    consonance: Consonance = "stretch",
    rng: Seed | None = None,
) -> "ClassCalibration":
    """`calibrate` on a stream of batches, as from a DataLoader, keeping one score for each row.

    A batch is ``(probs, labels)``, optionally followed by groups and weights, or a dictionary with
    those keys. The options are those of `calibrate`, and so is the result.

    >>> calibrate_batches(([[0.9, 0.1], [0.3, 0.7]], [0, 1]) for _ in range(50)).size
    100
    """
    first, named = named_batches(batches, "probs", "labels", "groups", "weights")
    scorer = ClassScorer.infer(
        first["probs"], classes=classes, score=score, logits=logits, normalize=normalize
    ).for_speed(first["probs"])
    return class_calibration(scorer, named, by_class, ignore, joint, smooth, consonance, rng)


def class_calibration(
    scorer: ClassScorer,
    batches: Iterable[dict[str, Any]],
    by_class: bool,
    ignore: Hashable | None = None,
    joint: bool = False,
    smooth: bool = False,
    consonance: Consonance = "stretch",
    rng: Seed | None = None,
) -> "ClassCalibration":
    """Calibrate batches that this scorer reads, with the options of `calibrate`."""
    if joint and (by_class or smooth):
        raise InputError(
            Option("joint", True),
            " gives a unit one score, of no one class or draw. Leave out ",
            Option("by_class" if by_class else "smooth", True),
            ".",
        )
    if joint or ignore is not None:
        scorer = replace(scorer, ignore=check_ignore(ignore), whole_units=bool(joint))
    observed, groups, weights, precision = sample = Sample.of(scorer, batches, rng)
    scores, columns, found, logit_size, *_ = observed
    parts: dict[str, Any] = {}
    if by_class:
        parts = {"part": columns, "parts": len(scorer.classes), "part_names": scorer.classes}
    reference = Reference.of(scores, groups, weights, smooth=bool(smooth), **parts)
    if not (by_class or joint):
        warn_if_never_found(scorer.classes, columns, found)
    return ClassCalibration(
        scorer=scorer,
        reference=reference,
        arrivals=Arrivals.of(sample, by_class),
        precision=precision,
        logit_size=logit_size,
        consonance=consonance,
    )


@pytree("reference")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassCalibration(Calibration):
    """What `plausibly.calibrate` returns.

    Attributes
    ----------
    acceptance
        The threshold for abstaining, once `plausibly.evaluate.calibrate_abstention` has set one.
    logit_size
        How large the leading logits were, which bounds their rounding error.
    """

    kind = "classification"

    scorer: ClassScorer
    consonance: Consonance = "stretch"
    acceptance: Acceptance | None = None
    logit_size: float = 0.0

    def __post_init__(self) -> None:
        register_pytrees()
        check_consonance(self.consonance)

    @lazy
    def classes(self) -> np.ndarray:
        """The name of each column."""
        return name_array(self.scorer.classes)

    @property
    def by_class(self) -> bool:
        """Whether coverage is guaranteed within each true class."""
        return self.reference.part_names is not None

    def predict(
        self,
        probs: Data,
        *,
        groups: Names | None = None,
        weights: Data | None = None,
        rng: Seed | None = None,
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
            return self._deferred(rng, probs=probs, groups=groups, weights=weights)
        outputs, draws = self._read(probs, rng, groups=groups, weights=weights)
        scorer, reference = self.scorer, self.reference
        transducer, scores, own = ranked(
            scorer, outputs, draws, self.precision, reference, self.logit_size
        )
        codes, ratios = reference.place(outputs.shape, scores, groups, weights)
        noise = like(draws, scores)[..., 1] * 1 if reference.smooth else None
        return ClassPrediction(
            transducer,
            (scores, *as_columns(codes, ratios, noise), *own),
            scorer.classes,
            self.consonance,
            self.acceptance,
            scorer.numbered,
            home=home_of(outputs.values),
            index=outputs.index,
            ignore=scorer.ignore,
            whole_units=scorer.whole_units,
        )

    def updated(
        self,
        probs: Data,
        labels: Names,
        *,
        groups: Names | None = None,
        weights: Data | None = None,
        window: int | None = None,
        rng: Seed | None = None,
    ) -> Self:
        """Return what `calibrate` gives for the former rows followed by these.

        A ``window`` keeps only that many of the latest rows. Any threshold for abstaining is left
        behind, since it belongs to the former p-values.

        >>> first = calibrate([[0.9, 0.1], [0.3, 0.7]], [0, 1])
        >>> first.updated([[0.6, 0.4]] * 2, [0, 1], window=3).size
        3
        """
        batch = {"probs": probs, "labels": labels, "groups": groups, "weights": weights}
        grown, sample = self._with_rows(batch, window, rng)
        logit_size = max(self.logit_size, sample.observed.logit_size)
        return replace(grown, acceptance=None, logit_size=logit_size)

    def __repr__(self) -> str:
        traits = {
            "from logits": self.scorer.logits,
            "by class": self.by_class,
            "joint": self.scorer.whole_units,
            "rescaled": self.consonance == "rescale",
            f"{self.acceptance}": self.acceptance is not None,
        }
        return (
            f"ClassCalibration(rows: {self.size:,}; classes: {preview(self.classes)}; "
            f"score: {self.score}{self._notes(traits)})"
        )
