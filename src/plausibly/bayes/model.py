"""What every Bayesian model here offers: a conformal prediction, and its own predictive."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from plausibly._arrays.libraries import Array, home_of, to_numpy
from plausibly._inputs.errors import InputError
from plausibly._inputs.names import as_names, encode_labels
from plausibly._inputs.numbers import LEVEL_TOLERANCE, check_alpha, without_single_column
from plausibly._inputs.pairing import check_rows
from plausibly._inputs.parameters import check_choice
from plausibly._inputs.types import Consonance
from plausibly.full.fitting import Learner
from plausibly.full.labels import Labels, give_labels, require_stretch
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.real_functions import PValueFunctions
from plausibly.prediction.real_queries import Layout
from plausibly.prediction.region import Region

Outcome = Literal["real", "count", "class"]


@dataclass(eq=False, repr=False)
class Model(Learner):
    """A Bayesian model whose posterior predictive density is the conformity score.

    The score of each row is its density given all n + 1 rows, so it treats them alike, and under
    exchangeability the conformal region covers even if the prior or the likelihood is wrong.
    Without covariates, pass y alone to `fit`, and no X afterwards for a batch of one row.
    Everything runs in NumPy on the CPU and comes back in the library of X.

    Attributes
    ----------
    outcome_
        "real", "count" or "class".
    classes_
        The classes, if the outcome is one. A prediction may have `UNSEEN` besides.
    size_
        The number of training rows.
    """

    outcome_: Outcome = field(default="real", init=False)
    size_: int = field(default=0, init=False)
    _labels: Labels = field(init=False)

    @abstractmethod
    def _fit(self, X: ArrayLike | None, y: np.ndarray) -> None:
        """Learn from a flat y, and from X unless it is None."""

    @abstractmethod
    def _log_density(self, X: Array | None, y: np.ndarray) -> np.ndarray:
        """Return the log predictive density at y of shape (rows, points); classes are positions."""

    def _read(self, X: ArrayLike) -> Array:
        """Return a checked copy of new rows."""
        return X

    def _class_p_values(self, X: Array | None) -> np.ndarray:
        """Return p by row and class. A model of classes defines this."""
        raise NotImplementedError

    def _functions(self, X: Array | None) -> PValueFunctions:
        """Return the p-value functions. A model of numbers defines this and `_densest`."""
        raise NotImplementedError

    def _densest(self, X: Array | None, alpha: float) -> Region:
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the options as they were passed, which `sklearn.clone` copies."""
        return {option.name: getattr(self, option.name) for option in fields(self) if option.init}

    def set_params(self, **options: object) -> Self:
        """Change options for the next `fit`."""
        for name in options:
            check_choice(name, "option", self.get_params())
        vars(self).update(options)
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self._labels.classes

    def _learn(self, X: Array, y: Array) -> None:
        X, y = (None, as_names(X, "y")) if y is None else (X, as_names(y, "y"))
        y = without_single_column(y)
        if y.ndim != 1 or len(y) == 0 or (X is not None and np.shape(X)[:1] != y.shape):
            shapes = "" if X is None else f" and X {np.shape(X)}"
            raise InputError(
                f"y has shape {y.shape}{shapes}. Pass one y for each of one or more training rows."
            )
        self._fit(X, y)
        self.size_, self._has_covariates = len(y), X is not None

    def _new_rows(self, X: ArrayLike | None) -> Array | None:
        if not self.size_:
            raise InputError(f"This {type(self).__name__} has no data yet. Call fit first.")
        if self._has_covariates == (X is None):
            need = "with covariates. Pass" if X is None else "without covariates. Leave out"
            raise InputError(f"The model was fitted {need} X.")
        return None if X is None else self._read(X)

    def predict_credal(
        self, X: ArrayLike | None = None, *, consonance: Consonance = "stretch"
    ) -> ClassPrediction | RealPrediction:
        """Return the conformal p-values, regions and credal set of each new row."""
        rows = self._new_rows(X)
        if self.outcome_ != "class":
            require_stretch(consonance)
            return RealPrediction(self._functions(rows), home=home_of(X)).indexed_like(X)
        scores = -self._class_log_densities(rows)
        return self._labels.prediction(self._class_p_values(rows), scores, X, consonance)

    def predict(self, X: ArrayLike | None = None) -> Array:
        """Return the y, or the class, of highest predictive density for each new row."""
        rows, home = self._new_rows(X), home_of(X)
        if self.outcome_ != "class":
            return home.put(self._functions(rows).center())
        return give_labels(self._labels.classes[self._class_log_densities(rows).argmax(1)], home)

    def _class_log_densities(self, X: Array | None) -> np.ndarray:
        every = np.arange(len(self._labels.classes))
        return self._log_density(X, np.tile(every, (count_rows(X), 1)))

    def highest_density_region(self, X: ArrayLike | None = None, *, alpha: float) -> Array:
        """Return the smallest level set of the predictive density with mass ``1 - alpha``.

        It is a `Region`, or a mask by row and class. It covers only if the model is right.
        """
        rows, alpha, home = self._new_rows(X), check_alpha(alpha), home_of(X)
        if self.outcome_ != "class":
            return self._densest(rows, alpha)._map(home.put)
        log_density = self._class_log_densities(rows)
        ranked = np.sort(log_density, axis=1)
        mass = np.cumsum(np.exp(ranked - ranked[:, -1:]), axis=1)
        left_out = np.sum(mass[:, :-1] <= (alpha + LEVEL_TOLERANCE) * mass[:, -1:], axis=1)
        densest = log_density >= np.take_along_axis(ranked, left_out[:, None], axis=1)
        return home.put(self._labels.in_columns(densest, False))

    def log_density(self, X: ArrayLike | None, y: ArrayLike | None = None) -> Array:
        """Return the log posterior predictive density of one y per row, or of a grid per row."""
        return self._at(self._log_density, X, y)

    def _at(self, compute: Callable[[Array, np.ndarray], np.ndarray], X: Array, y: Array) -> Array:
        X, y = (None, X) if y is None else (X, y)
        check_rows(X=X, y=y)
        rows, home = self._new_rows(X), home_of(X, y)
        if self.outcome_ == "class":
            y = encode_labels(y, self._labels.classes, "y")
        shape = tuple(np.shape(y)) if X is None else (count_rows(rows),)
        layout = Layout(shape, (), None, None, np.empty(0), home)
        queries, is_grid = layout.queries(y, "y")
        points = to_numpy(queries).astype(np.intp if self.outcome_ == "class" else np.float64)
        values = compute(rows, points.reshape(1, -1) if X is None else points)
        return layout.answer(values.reshape(points.shape), is_grid)

    def __repr__(self) -> str:
        state = f"{self.outcome_} outcome, {self.size_:,} rows" if self.size_ else "not fitted"
        return f"{type(self).__name__}({state})"


def count_rows(X: Array | None) -> int:
    """Return the number of new rows, which is one where there are no covariates."""
    return 1 if X is None else len(X)
