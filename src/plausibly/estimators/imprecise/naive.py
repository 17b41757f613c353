"""The naive credal classifier (Zaffalon, 2002)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from plausibly._arrays.bisection import bisect
from plausibly._arrays.chunks import map_rows
from plausibly._inputs.errors import restored_on_error
from plausibly._inputs.names import factorize, positions
from plausibly._inputs.pairing import check_rows, require_unmasked
from plausibly._inputs.parameters import check_positive
from plausibly.estimators.protocols import Rows

HALVINGS = 40
TIE = 1e-11


def least_log_odds(
    counts: np.ndarray, totals: np.ndarray, strength: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the infimum of the log odds of class c to class d, and whether a prior attains it.

    ``counts`` is (rows, classes, k features), and both results are (rows, c, d). The odds are
    ``((n(d) + x) / (n(c) + s - x)) ** (k - 1) * prod(n(a_i, c) / (n(a_i, d) + x))``, for x between
    0 and s. Their logarithm is convex in x.
    """
    rows, classes, features = counts.shape
    shape = (rows, classes, classes)
    own = np.broadcast_to(totals[:, None] + strength, shape)
    rival = np.broadcast_to(totals, shape)
    rival_counts = np.broadcast_to(counts[:, None], (*shape, features))

    def slope(x: np.ndarray, pairs: np.ndarray | slice) -> np.ndarray:
        rising = (features - 1) * (1 / (rival[pairs] + x) + 1 / (own[pairs] - x))
        return rising - (1 / (rival_counts[pairs] + x[..., None])).sum(axis=-1)

    with np.errstate(divide="ignore"):
        ends = np.zeros(shape), np.full(shape, strength)
        falls, rises = slope(ends[0], slice(None)) < 0, slope(ends[1], slice(None)) > 0
        x, inside = np.where(falls, strength, 0.0), falls & rises
        low, high = (end[inside] for end in ends)
        x[inside] = bisect(lambda middle: slope(middle, inside) < 0, low, high, HALVINGS)[1]
        odds = np.log(counts).sum(axis=-1)[:, :, None]
        odds = odds - np.log(rival_counts + x[..., None]).sum(axis=-1)
    odds += (features - 1) * np.log((rival + x) / (own - x))
    itself = np.eye(classes, dtype=bool)
    return np.where(itself, 0.0, odds), inside | itself


@dataclass(eq=False, repr=False, kw_only=True)
class NaiveCredal(ClassifierMixin, BaseEstimator):
    """Naive Bayes on categorical features, under every Dirichlet prior of one ``strength``.

    Each distinct value of a column is a category, so cut measurements into bins first. A value
    that training never saw rules no class out.

    Examples
    --------
    >>> X, y = [["red"]] * 5 + [["green"]] * 4, ["ripe"] * 7 + ["unripe"] * 2
    >>> NaiveCredal(strength=1.0).fit(X, y).predict_undominated([["red"], ["green"]])
    array([[ True, False],
           [ True,  True]])
    """

    strength: float = 1.0

    def fit(self, X: Rows, y: Rows) -> Self:
        """Count the rows of each class that have each value of each feature."""
        check_rows(X=X, y=y)
        self._checked_strength()
        with restored_on_error(self):
            rows, truth = validate_data(self, X, y, dtype=None)
            check_classification_targets(truth)
            self.classes_, labels = np.unique(truth, return_inverse=True)
            self.class_count_ = np.bincount(labels).astype(float)
            self.categories_, self._tables = [], []
            for column in rows.T:
                names, codes = factorize(column, "X")
                table = np.zeros((len(names) + 1, len(self.classes_)))  # Last comes any new value.
                np.add.at(table, (codes, labels), 1)
                self.categories_.append(names)
                self._tables.append(table)
        return self

    def _checked_strength(self) -> float:
        return check_positive(self.strength, "strength")

    def _counts(self, X: Rows) -> np.ndarray:
        """Return how many training rows share each value, as (rows, classes, features)."""
        check_is_fitted(self)
        require_unmasked(X=X)
        columns, counts = validate_data(self, X, dtype=None, reset=False).T, []
        for column, known, table in zip(columns, self.categories_, self._tables, strict=True):
            names, codes = factorize(column, "X")
            counts.append(table[positions(names, known)[codes]])
        return np.stack(counts, axis=-1)

    def _least_log_odds(self, X: Rows) -> tuple[np.ndarray, np.ndarray]:
        counts, strength = self._counts(X), self._checked_strength()
        return map_rows(
            lambda part: least_log_odds(part, self.class_count_, strength),
            counts,
            row_cells=counts[0].size * len(self.classes_),
        )

    def predict_least_odds(self, X: Rows) -> np.ndarray:
        """Return the infimum of ``P(c | row) / P(d | row)`` over the priors, as (rows, c, d)."""
        with np.errstate(over="ignore"):
            return np.exp(self._least_log_odds(X)[0])

    def predict_undominated(self, X: Rows) -> np.ndarray:
        """Return the mask of the ``classes_`` that no one class beats under every prior."""
        odds, attained = self._least_log_odds(X)
        return np.all(odds <= np.where(attained, TIE, -TIE), axis=1)

    def predict_proba(self, X: Rows) -> np.ndarray:
        """Return the probabilities under the prior that spreads its strength evenly."""
        counts, share = self._counts(X), self._checked_strength() / len(self.classes_)
        sizes = np.array([len(names) for names in self.categories_])
        joint = np.log(counts + share / sizes).sum(axis=-1)
        return softmax(joint - (len(sizes) - 1) * np.log(self.class_count_ + share), axis=1)

    def predict(self, X: Rows) -> np.ndarray:
        """Return the likeliest class by `predict_proba`, which is always undominated."""
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags
