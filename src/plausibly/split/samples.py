"""From batches of labelled rows to one score for each row."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, starmap
from typing import Any, NamedTuple, Self

import numpy as np

from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.dask_collections import gathered, is_dask, no_rows
from plausibly._inputs.errors import InputError
from plausibly._inputs.groups import Groups
from plausibly._inputs.index import require_same_order
from plausibly._inputs.per_row import as_generator, as_weights, draw_pairs
from plausibly._inputs.types import Data, Names, Seed
from plausibly.scores.scorer import Observed, Scorer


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
        at_most: bool = False,
        **labelled: Any,
    ) -> Self:
        """Check a batch, and score the truth of each row. ``rng`` is a generator or None."""
        given, truth = scorer.arguments
        outputs = scorer.read(labelled[given], scale)
        beside = {truth: labelled[truth], "groups": groups, "weights": weights}
        require_same_order(outputs.index, given, **beside)
        draws = None if rng is None else draw_pairs(rng, outputs.shape, outputs.values)
        return cls(
            scorer.observe(outputs, labelled[truth], draws, at_most=at_most),
            None if groups is None else Groups.read(groups, outputs.shape),
            None if weights is None else to_numpy(as_weights(weights, outputs.shape)).astype(float),
            outputs.precision,
        )

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        batches: Iterable[dict[str, Any]],
        rng: Seed | None = None,
        *,
        at_most: bool = False,
    ) -> Self:
        """Return the sample of all the batches. ``at_most`` is that of `Scorer.observe`."""
        generator = as_generator(rng, stream=0) if scorer.score.randomized else None
        take, rows = partial(cls._take, scorer, at_most=at_most), 0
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
            for sample in taken:
                rows += len(sample.observed.scores)
            samples += taken
        return samples[0] if len(samples) == 1 else cls._concatenate(samples)

    @classmethod
    def _concatenate(cls, samples: list[Self]) -> Self:
        samples = [sample for sample in samples if len(sample.observed.scores)] or samples[:1]
        if len({(s.precision, s.groups is None, s.weights is None) for s in samples}) > 1:
            raise InputError(
                "The batches must agree in precision, and in having groups or weights."
            )
        observed, groups, weights, (precision, *_) = zip(*samples, strict=True)
        scores, columns, found, logit_sizes, misses = zip(*observed, strict=True)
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
