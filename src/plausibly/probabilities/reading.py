"""From outputs and labels as the user holds them to flat, checked arrays on the CPU."""

from typing import NamedTuple, Self

import numpy as np

from plausibly._arrays.libraries import is_traced, to_numpy
from plausibly._arrays.precision import HALF
from plausibly._inputs.errors import InputError
from plausibly._inputs.types import Names
from plausibly.scores.class_scorer import ClassScorer
from plausibly.scores.scorer import Outputs


def as_matrix(scorer: ClassScorer, given: Outputs, calibrated_in: str) -> np.ndarray:
    """Return a checked copy of the outputs, as `LAC` scores them."""
    if is_traced(given.values):
        raise InputError(
            "Probabilities are calibrated on the CPU. Call this outside jax.jit, jax.vmap, "
            "jax.grad and torch.compile."
        )
    # Finer outputs are rounded to a half precision that was calibrated in, to tie as those did.
    is_finer = calibrated_in in HALF and given.precision not in HALF
    scores = scorer.scores(given, None, calibrated_in if is_finer else given.precision)
    return to_numpy(scores).reshape(-1, len(scorer.classes))


def true_columns(
    scorer: ClassScorer, shape: tuple[int, ...], labels: Names
) -> tuple[np.ndarray, np.ndarray | slice]:
    """Return the column of each label that is neither masked nor ignored, and their flat rows."""
    columns, rows = scorer.labelled(labels, shape, scorer.ignore)
    return columns, slice(None) if rows is None else rows


class Labelled(NamedTuple):
    """For each row: `as_matrix`, its true column, how many rows it stands for, and its group."""

    outputs: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None

    def where(self, mask: np.ndarray) -> Self:
        """Return some of the rows."""
        if mask.all():
            return self
        groups = None if self.groups is None else self.groups[mask]
        return type(self)(self.outputs[mask], self.columns[mask], self.weights[mask], groups)
