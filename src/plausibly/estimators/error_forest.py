"""A forest that learns where a regressor errs, in which direction and by how much."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from plausibly.estimators.error_features import ErrorFeatures
from plausibly.estimators.protocols import Rows, Seed

TREES = 50
LEAF_ROWS = 2
BLENDS = (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 1.0)
"""The shares of the mean scale that may be mixed into each row's. At 1 all widths are alike."""


@dataclass(frozen=True, eq=False)
class ErrorForest:
    """A row's errors are taken to be those of the training rows in its leaves, mixed over trees.

    With m their mean, the shift is ``trust * m``, and the scale is their root mean square about the
    shift, blended with its own mean. Trust and blend are those that suit the training rows best,
    each judged by the trees that left it out, so that a forest with nothing to say does no harm.

    Attributes
    ----------
    origin, spread, unit
        What features and errors are standardised by, since trees ignore very small differences.
    moments
        For each tree, the mean and the mean square of the errors in each node.
    trust, blend, typical
        One for each target. ``typical`` is the mean scale.
    """

    features: ErrorFeatures | None
    origin: np.ndarray
    spread: np.ndarray
    unit: np.ndarray
    trees: list[ExtraTreesRegressor]
    moments: list[np.ndarray]
    trust: np.ndarray
    blend: np.ndarray
    typical: np.ndarray

    @classmethod
    def of(
        cls, X: Rows | None, points: np.ndarray, errors: np.ndarray, seed: Seed, *, recenter: bool
    ) -> Self:
        """Learn from held-out predictions and their signed errors, both (rows, targets).

        Without X, the predictions are the only features.
        """
        features = None if X is None else ErrorFeatures.of(X, errors)
        table = _table(features, X, points)
        origin = np.fmin.reduce(table)
        spread, unit = np.fmax.reduce(table) - origin, np.sqrt(np.mean(errors**2, axis=0))
        spread, unit = np.where(spread > 0, spread, 1), np.where(unit > 0, unit, 1)
        table, errors = _standard(table, origin, spread), errors / unit
        forest = ExtraTreesRegressor(
            TREES, min_samples_leaf=LEAF_ROWS, bootstrap=True, random_state=seed
        ).fit(
            table, np.hstack([errors, abs(errors)])
        )  # So that splits tell sizes as well as signs.
        moments, (mean, square) = _leaf_moments(forest, table, errors)
        trust = _trust(mean, errors) if recenter else np.zeros(errors.shape[1])
        scales = _scales(mean, square, trust)
        typical = np.where(scales.any(axis=0), scales.mean(axis=0), 1)
        blend = _blend(scales, typical, errors - trust * mean)
        return cls(
            features, origin, spread, unit, forest.estimators_, moments, trust, blend, typical
        )

    def __call__(self, X: Rows, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the shift and the scale of new rows with these predictions."""
        table = _standard(_table(self.features, X, points), self.origin, self.spread)
        total = np.zeros((len(table), 2, len(self.unit)))
        for tree, moments in zip(self.trees, self.moments, strict=True):
            total += moments.take(tree.apply(table, check_input=False), axis=0)
        mean, square = total.swapaxes(0, 1) / len(self.trees)
        scales = (1 - self.blend) * _scales(mean, square, self.trust) + self.blend * self.typical
        return self.unit * self.trust * mean, self.unit * scales


def _table(features: ErrorFeatures | None, X: Rows | None, points: np.ndarray) -> np.ndarray:
    return points if features is None or X is None else np.hstack([features(X), points])


def _standard(table: np.ndarray, origin: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Return the features between 0 and 1 where they were in training, and -1 if missing."""
    standard = ((table - origin) / spread).clip(0, 1)
    return np.ascontiguousarray(np.nan_to_num(standard, nan=-1), np.float32)


def _leaf_moments(
    forest: ExtraTreesRegressor, table: np.ndarray, errors: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return each tree's moments, and each row's from the trees and the rows other than it."""
    powers = np.stack([errors, errors**2], axis=1)
    moments, others, judges = [], np.zeros_like(powers), np.zeros(len(errors))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        leaves, nodes = tree.apply(table, check_input=False), tree.tree_.node_count
        sums, counts = np.zeros((nodes, *powers.shape[1:])), np.bincount(leaves, minlength=nodes)
        np.add.at(sums, leaves, powers)
        moments.append(sums / counts.clip(1)[:, None, None])
        out = np.flatnonzero(np.bincount(drawn, minlength=len(errors)) == 0)
        others[out] += (sums[leaves[out]] - powers[out]) / (counts[leaves[out], None, None] - 1)
        judges[out] += 1
    return moments, (others / judges.clip(1)[:, None, None]).swapaxes(0, 1)


def _scales(mean: np.ndarray, square: np.ndarray, trust: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(square - trust * (2 - trust) * mean**2, 0))


def _trust(mean: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return the slope of the errors on the predicted means, less its standard error."""
    energy = np.sum(mean**2, axis=0).clip(1e-300)
    slope = np.sum(mean * errors, axis=0) / energy
    doubt = np.sqrt(np.sum((mean * (errors - slope * mean)) ** 2, axis=0)) / energy
    return (slope - doubt).clip(0, 1)


def _blend(scales: np.ndarray, typical: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return the blend under which the errors are likeliest, as Laplace's times a common factor."""
    shares = np.array(BLENDS)[:, None, None]
    blended = (1 - shares) * scales + shares * typical
    losses = np.exp(np.log(blended).mean(axis=1)) * np.mean(abs(errors) / blended, axis=1)
    return np.take(BLENDS, losses.argmin(axis=0))
