"""From batches of labelled rows to one score for each row."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, starmap
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from plausibly._arrays.indexing import choose
from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.dask_collections import gathered, is_dask, no_rows
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.groups import Groups
from plausibly._inputs.index import require_same_order
from plausibly._inputs.per_row import as_generator, as_weights, draw_pairs
from plausibly._inputs.types import Data, Names, Seed
from plausibly._inputs.unlabelled import counting_among, labelled_rows
from plausibly.scores.scorer import Observed, Outputs, Scorer


class Sample(NamedTuple):
    """All that calibration keeps of a batch of labelled rows."""

    observed: Observed
    groups: Groups | None
    weights: np.ndarray | None
    precision: str

    @classmethod
    def _take(
        cls,
        scorer: Scorer,
        *,
        groups: Names | None = None,
        weights: Data | None = None,
        scale: Data | None = None,
        rng: Any = None,
        at_most: bool,
        leave_out: bool,
        **labelled: Any,
    ) -> tuple[Self, int]:
        """Check a batch and score each row's truth. Also count its rows, those left out too.

        ``rng`` is a generator or None.
        """
        given, name = scorer.arguments
        outputs, truth = scorer.read(labelled[given], scale), labelled[name]
        require_same_order(outputs.index, given, **{name: truth}, groups=groups, weights=weights)
        shape, rows = outputs.shape, None
        draws = None if rng is None else draw_pairs(rng, shape, outputs.values)
        if leave_out:
            truth, rows = labelled_rows(truth, shape, scorer.ignore)
        if rows is not None:  # What a model says of padding need not even be a number.
            outputs = _only(outputs, rows)
            draws = None if draws is None else choose(draws.reshape(-1, 2), rows)
        with counting_among(rows):
            observed = scorer.observe(outputs, truth, draws, at_most=at_most)
        each, counted = shape, slice(None) if rows is None else rows
        if scorer.whole_units:
            scores, counted = _worst_of_each_unit(observed.scores, shape, rows)
            observed, each = observed._replace(scores=scores), shape[:1]
        named, ratios = None, None
        if groups is not None:
            names, codes = Groups.read(groups, each)
            named = Groups(names, codes.reshape(-1)[counted])
        if weights is not None:
            ratios = to_numpy(as_weights(weights, each)).astype(float).reshape(-1)[counted]
        return cls(observed, named, ratios, outputs.precision), prod(shape)

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        batches: Iterable[dict[str, Any]],
        rng: Seed | None = None,
        *,
        at_most: bool = False,
        leave_out: bool = True,
    ) -> Self:
        """Return the sample of all the batches. ``at_most`` is that of `Scorer.observe`.

        Rows with a masked or ignored truth are left out, or without ``leave_out`` refused.
        """
        generator = as_generator(rng, stream=0) if scorer.score.randomized else None
        take, rows = partial(cls._take, scorer, at_most=at_most, leave_out=leave_out), 0
        samples: list[Self] = []
        for number, batch in enumerate(batches):
            try:
                if is_dask(batch[scorer.arguments[0]]):
                    from plausibly.split.dask.blocks import Blocks

                    taken = Blocks.of(scorer, batch, generator).collect(take)
                else:
                    taken = [take(rng=generator, **gathered(batch))]
            except InputError as error:
                raise error.in_block(number, rows, {}) from None
            for sample, count in taken:
                samples.append(sample)
                rows += count
        whole = samples[0] if len(samples) == 1 else cls._concatenate(samples)
        return whole._replace(observed=whole.observed._replace(rows_read=rows))

    @classmethod
    def _concatenate(cls, samples: list[Self]) -> Self:
        samples = [sample for sample in samples if len(sample.observed.scores)] or samples[:1]
        if len({(s.precision, s.groups is None, s.weights is None) for s in samples}) > 1:
            raise InputError(
                "The batches must agree in precision, and in having groups or weights."
            )
        observed, groups, weights, (precision, *_) = zip(*samples, strict=True)
        scores, columns, found, logit_sizes, misses, _ = zip(*observed, strict=True)
        joined = Observed(
            np.concatenate(scores), logit_size=max(logit_sizes), misses=tuple(chain(*misses))
        )
        if found[0] is not None:
            joined = joined._replace(columns=np.concatenate(columns), found=np.any(found, axis=0))
        return cls(
            joined,
            None if groups[0] is None else Groups.concatenate(list(groups)),
            None if weights[0] is None else np.concatenate(weights, axis=None),
            precision,
        )


def _only(outputs: Outputs, rows: np.ndarray) -> Outputs:
    """Return the outputs at these flat positions of the batch."""
    values, scale, total = outputs.values, outputs.scale, prod(outputs.shape)
    if tuple(values.shape[:-1]) == outputs.shape:
        values = values.reshape(total, values.shape[-1])
    if scale is not None and len(scale) == total:
        scale = choose(scale, rows)
    return Outputs(choose(values, rows), rows.shape, outputs.precision, scale=scale)


def _worst_of_each_unit(
    scores: np.ndarray, shape: tuple[int, ...], rows: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest score of each entry of the first axis with any, and where those are."""
    if len(shape) < 2:
        raise InputError(
            Option("joint", True),
            " covers all the tokens of a unit at once. Pass outputs of shape (units, tokens, "
            "classes), with padding that is masked or ignored.",
        )
    unit = (np.arange(prod(shape)) if rows is None else rows) // max(1, prod(shape[1:]))
    first = np.flatnonzero(np.diff(unit, prepend=-1))
    return np.maximum.reduceat(scores, first), unit[first]


def named_batches(
    batches: Iterable[Any], *keys: str
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """Return the first batch, to be looked at, and all of them. The first two keys are required."""

    def named(number: int, batch: Any) -> dict[str, Any]:
        if isinstance(batch, list | tuple) and len(batch) <= len(keys):
            batch = dict(zip(keys, batch, strict=False))
        if not (isinstance(batch, Mapping) and set(keys[:2]) <= set(batch) <= set(keys)):
            raise InputError(
                f"Batch {number} must be a tuple ({keys[0]}, {keys[1]}), optionally followed by "
                f"{', '.join(keys[2:])}, or a dictionary with those keys."
            )
        return dict(batch)

    rest = starmap(named, enumerate(batches))
    if (first := next(rest, None)) is None:
        raise InputError("There are no batches. Pass at least one.")
    return {name: no_rows(values) for name, values in first.items()}, chain([first], rest)
