"""Calibrated probabilities around any classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from plausibly._inputs.errors import InputError, Option, renaming, restored_on_error
from plausibly._inputs.frames import row_count
from plausibly._inputs.pairing import require_paired
from plausibly.estimators.labels import HeldOutClassifier
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.refusals import in_own_words
from plausibly.evaluate.abstention import calibrate_abstention
from plausibly.probabilities.calibration import ProbabilityCalibration, calibrate_probabilities
from plausibly.probabilities.estimate import ProbabilityEstimate


@dataclass(eq=False, repr=False, kw_only=True)
class VennAbersClassifier(HeldOutClassifier):
    """A classifier whose probabilities are calibrated by `plausibly.calibrate_probabilities`.

    Parameters
    ----------
    estimator
        Any classifier or pipeline with ``predict_proba`` or ``decision_function``.
    calibration_size
        The share or number of rows (of groups, with ``groups``) that a single split holds out.
    cv
        None for a single split. With folds, every row calibrates, by the output of a model that did
        not see it, and one more model is trained on all rows to predict. That model resembles the
        others but is none of them, so the guarantee is approximate.
    classes
        Every label that can occur, where the model or y may lack some.
    exact
        As in `plausibly.calibrate_probabilities`.
    n_jobs, random_state
        How many folds to work on at once, and the seed of the split.

    Attributes
    ----------
    calibration_
        A `ProbabilityCalibration` of the model's probabilities, which can be saved on its own.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> VennAbersClassifier(GaussianNB(), cv=5).fit(X, y).predict_proba(X[:1]).round(2)
    array([[0.99, 0.01]])
    """

    exact: bool = False

    def fit(
        self,
        X: Rows,
        y: Rows,
        *,
        groups: Rows | None = None,
        coverage_groups: Rows | None = None,
        **fit_params: Any,
    ) -> Self:
        """Train a copy of the estimator and calibrate it.

        Parameters
        ----------
        groups
            Rows of one group, such as a patient, are never on both sides of a split.
        coverage_groups
            A name for each row, to calibrate within each group.
        **fit_params
            For the estimator's ``fit``. Calibration uses ``sample_weight`` too, as the number of
            rows that each stands for; to balance classes in training alone, set ``class_weight``.
        """
        if "weights" in fit_params:
            raise InputError(
                "Probabilities cannot be corrected for covariate shift by ",
                Option("weights"),
                ". If a row stands for several, pass ",
                Option("sample_weight"),
                ".",
            )
        with restored_on_error(self):
            self._fit(X, y, groups, coverage_groups, fit_params.get("sample_weight"), fit_params)
            if len(self._members) > 1:
                training = self._training_rows(X, y, groups, fit_params)
                self._members = [self._train(training, np.arange(row_count(X)))]
        return self

    def calibrate(
        self,
        X: Rows,
        y: Rows,
        *,
        coverage_groups: Rows | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Calibrate a fitted model, which is neither copied nor changed, on rows it has not seen.

        The model is the one that `fit` trained, or else ``estimator`` itself.
        """
        return self._calibrate_fitted(X, y, coverage_groups, sample_weight)

    def calibrate_abstention(
        self,
        X: Rows,
        y: Rows,
        *,
        error: float,
        delta: float = 0.05,
        coverage_groups: Rows | None = None,
    ) -> Self:
        """Choose the rows that estimates ``accept``, from rows used for nothing else so far.

        See `plausibly.evaluate.calibrate_abstention`. Fitting or calibrating again drops the rule.
        """
        check_is_fitted(self)
        require_paired(X=X, y=y, coverage_groups=coverage_groups)
        outputs = self._checked_outputs(X, coverage_groups)
        with in_own_words():
            self.calibration_ = calibrate_abstention(
                self.calibration_, outputs, y, error=error, delta=delta, groups=coverage_groups
            )
        return self

    def predict_estimate(
        self, X: Rows, *, coverage_groups: Rows | None = None
    ) -> ProbabilityEstimate:
        """Return the confidence, the credal set, decisions and all else that an estimate has."""
        outputs = self._checked_outputs(X, coverage_groups)
        with in_own_words():
            return self.calibration_.predict(outputs, groups=coverage_groups).indexed_like(X)

    def predict_proba(self, X: Rows, *, coverage_groups: Rows | None = None) -> np.ndarray:
        """Return the calibrated chance of each of ``classes_``."""
        return self.predict_estimate(X, coverage_groups=coverage_groups).probabilities

    def predict(self, X: Rows, *, coverage_groups: Rows | None = None) -> np.ndarray:
        """Return the class of largest calibrated chance.

        That is the estimate's ``label`` wherever its confidence is above one half. A row that a
        rule accepts always gets the label, since that is what the rule vouches for.
        """
        estimate = self.predict_estimate(X, coverage_groups=coverage_groups)
        columns = estimate.probabilities.argmax(axis=1)
        if estimate.acceptance is not None:
            columns = np.where(estimate.accept, estimate.label_index, columns)
        return self.classes_[columns]

    def _checked_outputs(self, X: Rows, coverage_groups: Rows | None) -> np.ndarray:
        self._check_new_rows(X, coverage_groups, None)
        return self._outputs(self._members[0], X)

    def _read(self, *arguments: Any, **options: Any) -> tuple[Rows, dict[str, Rows]]:
        with renaming(weights="sample_weight"):
            return super()._read(*arguments, **options)

    def _read_targets(self, y: Rows, model: Model | None) -> np.ndarray:
        return self._read_labels(y, model)[0]

    def _calibration(
        self, X: Rows, rows: list[np.ndarray], outputs: list[np.ndarray], y: Rows, **beside: Any
    ) -> ProbabilityCalibration:
        options: dict[str, Any] = {"classes": self.classes_, "exact": self.exact}
        options |= {"groups": beside.get("groups"), "sample_weight": beside.get("weights")}
        return calibrate_probabilities(np.concatenate(outputs), y, **options)
