"""Calibrating a classifier on labelled rows, all at once or batch by batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from plausibly._arrays.libraries import namespace, to_numpy
from plausibly._arrays.precision import precision_of
from plausibly._inputs.dask_collections import is_dask
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import as_names, encode_labels
from plausibly.scores.registry import ScoreLike
from plausibly.scores.scorer import Scorer
from plausibly.split.classification import ClassCalibration
from plausibly.split.per_row import as_generator, as_weights, draw_pairs, for_each_row


def calibrate(
    probs: Any,
    labels: Any,
    *,
    classes: Iterable[Any] | None = None,
    score: ScoreLike = "lac",
    logits: bool = False,
    normalize: bool = False,
    by_class: bool = False,
    groups: Any = None,
    weights: Any = None,
    smooth: bool = False,
    consonance: str = "stretch",
    rng: Any = None,
) -> ClassCalibration:
    """Calibrate a classifier on labelled rows that it was not trained on.

    A new row's class y gets ``p(y) = (1 + #{i : s_i >= s(y)}) / (n + 1)``. If new and calibration
    rows are exchangeable, the true class has ``p > alpha`` with probability at least ``1 - alpha``,
    on average over both.

    Parameters
    ----------
    probs
        The model's outputs, (rows, classes): an array, a tensor or a data frame. More leading axes
        are more rows. One-dimensional outputs are the positive class of a binary model.
    labels
        The true class of each row, by name.
    classes
        The name of each column. By default a frame's column names, or else 0, 1, 2 and so on.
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
        A name for each row, to guarantee coverage within each group.
    weights
        For covariate shift: each row's density ratio of new to calibration inputs.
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
    calibrate_on: Any = calibrate_batches
    if is_dask(probs):
        from plausibly.split.dask.blockwise import calibrate_blocks

        calibrate_on = calibrate_blocks
    return calibrate_on(
        [(probs, labels, groups, weights)],
        classes=classes,
        score=score,
        logits=logits,
        normalize=normalize,
        by_class=by_class,
        smooth=smooth,
        consonance=consonance,
        rng=rng,
    )


def calibrate_batches(
    batches: Iterable[Any],
    *,
    by_class: bool = False,
    smooth: bool = False,
    consonance: str = "stretch",
    rng: Any = None,
    **reading: Any,
) -> ClassCalibration:
    """`calibrate` on a stream of batches, as from a DataLoader, keeping one score for each row.

    A batch is ``(probs, labels)``, optionally followed by groups and weights, or a dictionary with
    those keys. The options are those of `calibrate`, and so is the result.

    >>> calibrate_batches(([[0.9, 0.1], [0.3, 0.7]], [0, 1]) for _ in range(50)).size
    100
    """
    samples: list[Sample] = []
    rows = 0
    for batch in batches:
        parts = _unpack(batch, len(samples))
        if not samples:
            scorer = Scorer.infer(parts[0], **reading)
            generator = as_generator(rng, stream=0) if scorer.score.randomized else None
        try:
            samples.append(take_sample(scorer, *parts, generator=generator))
        except InputError as error:
            raise error.in_block(len(samples), rows, {}) from None
        rows += len(samples[-1].scores)
    if not samples:
        raise InputError("There are no batches. Pass at least one.")
    return assemble(scorer, samples, by_class=by_class, smooth=smooth, consonance=consonance)


def _unpack(batch: Any, number: int) -> list[Any]:
    keys = ("probs", "labels", "groups", "weights")
    if isinstance(batch, list | tuple) and len(batch) <= len(keys):
        batch = dict(zip(keys, batch, strict=False))
    if not (isinstance(batch, Mapping) and set(keys[:2]) <= set(batch) <= set(keys)):
        raise InputError(
            f"Batch {number} must be a tuple (probs, labels), optionally followed by groups and "
            "weights, or a dictionary with those keys."
        )
    return [batch.get(key) for key in keys]


@dataclass(frozen=True)
class Sample:
    """All that calibration keeps of a batch: vectors with an entry for each row."""

    scores: np.ndarray
    labels: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray | None
    precision: str
    logit_size: float


def take_sample(
    scorer: Scorer,
    probs: Any,
    labels: Any,
    groups: Any = None,
    weights: Any = None,
    *,
    generator: Any = None,
) -> Sample:
    """Check a batch and score the true class of each row."""
    outputs = scorer.read(probs)
    shape = tuple(outputs.shape[:-1])
    labels = as_names(labels, "labels")
    if labels.shape not in (shape, (*shape, 1)):
        raise InputError(
            f"labels has shape {labels.shape}, not {shape}. Pass one class name for each row."
        )
    columns = encode_labels(labels, scorer.classes).reshape(-1)
    draws = None if generator is None else draw_pairs(generator, outputs)
    scores = scorer.true_scores(outputs, columns, draws)
    if groups is not None:
        groups = for_each_row(as_names(groups, "groups"), shape, "groups").flatten()
    if weights is not None:
        weights = to_numpy(as_weights(weights, shape)).flatten()
    logit_size = 0.0
    if scorer.logits and len(columns):
        leading = to_numpy(namespace(outputs).max(outputs, axis=-1))
        logit_size = float(abs(leading[np.isfinite(leading)]).max(initial=0))
    return Sample(scores, columns, groups, weights, precision_of(outputs), logit_size)


def assemble(
    scorer: Scorer, samples: list[Sample], *, by_class: bool, smooth: bool, consonance: str
) -> ClassCalibration:
    """Calibrate on the samples together."""
    samples = [sample for sample in samples if len(sample.scores)] or samples[:1]
    if len({(s.precision, s.groups is None, s.weights is None) for s in samples}) > 1:
        raise InputError("The batches must agree in precision, and in having groups or weights.")

    def joined(name: str) -> Any:
        parts = [getattr(sample, name) for sample in samples]
        return None if parts[0] is None else np.concatenate(parts)

    return ClassCalibration.of_scores(
        joined("scores"),
        groups=joined("groups"),
        weights=joined("weights"),
        parts=joined("labels") if by_class else None,
        part_count=len(scorer.classes) if by_class else 1,
        precision=samples[0].precision,
        logit_size=max(sample.logit_size for sample in samples),
        scorer=scorer,
        by_class=bool(by_class),
        smooth=bool(smooth),
        consonance=consonance,
    )
