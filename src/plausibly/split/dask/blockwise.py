"""Calibrating and predicting on Dask inputs. This module is imported only for them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import dask.array as da
import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.dask_collections import as_array, no_rows
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import as_names
from plausibly._inputs.numbers import as_numbers
from plausibly.scores.scorer import Scorer
from plausibly.split.calibrate import Sample, assemble, take_sample
from plausibly.split.classification import ClassCalibration
from plausibly.split.dask.blocks import Blocks
from plausibly.split.dask.deferred import (
    DeferredClassPrediction,
    DeferredRealPrediction,
    read_columns,
)
from plausibly.split.per_row import as_generator


def calibrate_blocks(
    batches: list[tuple[Any, Any, Any, Any]],
    *,
    by_class: bool,
    smooth: bool,
    consonance: str,
    rng: Any,
    **reading: Any,
) -> ClassCalibration:
    """Score the blocks of one Dask batch where they lie, and bring back one score for each row."""
    ((probs, labels, groups, weights),) = batches
    scorer = Scorer.infer(no_rows(probs), **reading)
    blocks, shape = _class_blocks(scorer, probs, labels=labels, groups=groups, weights=weights)
    if scorer.score.randomized:
        blocks = _drawing(blocks, shape, as_generator(rng, stream=0))
    samples = blocks.collect(partial(_take_sample, scorer))
    return assemble(scorer, samples, by_class=by_class, smooth=smooth, consonance=consonance)


def _take_sample(scorer: Scorer, rng: Any = None, **arguments: Any) -> Sample:
    return take_sample(scorer, generator=rng, **arguments)


def predict_classes(calibration: Any, probs: Any, groups: Any, weights: Any, rng: Any) -> Any:
    """Return a prediction that reads nothing yet."""
    if _is_one_row(probs, () if calibration.scorer.binary else (len(calibration.classes),)):
        return calibration.predict(probs.compute(), groups=groups, weights=weights, rng=rng)
    blocks, shape = _class_blocks(calibration.scorer, probs, groups=groups, weights=weights)
    if calibration.randomized:
        blocks = _drawing(blocks, shape, as_generator(rng, stream=1))
    calibration.predict(**blocks.sample())
    return DeferredClassPrediction(calibration, blocks, (blocks.lead.shape[0], *shape[1:]))


def predict_reals(calibration: Any, predictions: Any, **per_row: Any) -> Any:
    """Return a prediction that reads nothing yet."""
    if _is_one_row(
        predictions, calibration.target_shape + (2,) * (calibration.score == "quantile")
    ):
        return calibration.predict(predictions.compute(), **per_row)
    array = as_array(predictions, partial(read_columns, calibration.columns, "predictions"))
    blocks = Blocks.of("predictions", array)
    if (scale := per_row.pop("scale")) is not None:
        scale = as_array(scale, partial(read_columns, calibration.target_names, "scale"))
        shared = scale.shape in ((), calibration.target_shape)
        blocks = blocks.sharing(scale=scale) if shared else blocks.beside("scale", scale)
    blocks = _with_vectors(blocks, per_row)
    calibration.predict(**blocks.sample())
    return DeferredRealPrediction(calibration, blocks, blocks.lead.shape[:1])


def _is_one_row(values: Any, row_shape: tuple[int, ...]) -> bool:
    return isinstance(values, da.Array) and values.shape == row_shape


def _class_blocks(scorer: Scorer, probs: Any, **per_row: Any) -> tuple[Blocks, tuple[Any, ...]]:
    """Return the blocks and the shape of the batch."""
    blocks = Blocks.of("probs", as_array(probs, partial(_read_probs, scorer)))
    if blocks.lead.ndim == 1 and not scorer.binary:
        raise InputError(f"probs has one axis, but calibration had {len(scorer.classes)} classes.")
    blocks = _with_vectors(blocks, per_row)
    shape = blocks.lead.shape if scorer.binary else blocks.lead.shape[:-1]
    # Errors count the rows of a flattened batch, except among weights.
    strides = dict.fromkeys(("probs", "logits", "scores", "labels"), prod(shape[1:]))
    if "groups" in blocks.arrays:
        strides["groups"] = prod(blocks.arrays["groups"].shape[1:])
    return replace(blocks, strides=strides), shape


def _read_probs(scorer: Scorer, frame: Any) -> np.ndarray:
    outputs = scorer.read(frame)
    return outputs[..., 0] if scorer.binary else outputs


def _with_vectors(blocks: Blocks, vectors: dict[str, Any]) -> Blocks:
    for name, values in vectors.items():
        if values is not None:
            read: Callable[..., Any] = as_numbers if name == "weights" else _read_names
            array = as_array(values, partial(read, name=name))
            blocks = blocks.beside(name, array) if array.ndim else blocks.sharing(**{name: array})
    return blocks


def _read_names(values: Any, name: str) -> np.ndarray:
    # A partition is checked later, where the number of its first row is known.
    return to_numpy(values) if hasattr(values, "shape") else as_names(values, name)


def _drawing(blocks: Blocks, shape: tuple[Any, ...], generator: Any) -> Blocks:
    if not isinstance(generator, np.random.Generator):
        raise InputError("With Dask inputs, rng must be a seed or a numpy.random.Generator.")
    return blocks.drawing(generator, 2 * prod(shape[1:]))
