"""What the conformal classifier and regressor share: their ways to be calibrated."""

from copy import copy
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator

from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.pairing import require_paired, require_unmasked
from plausibly.estimators.base import HeldOutEstimator, Outputs, require_one_each
from plausibly.estimators.protocols import Rows
from plausibly.estimators.refusals import in_own_words
from plausibly.split.calibration import Calibration


class ConformalEstimator(HeldOutEstimator[Outputs]):
    """A wrapper whose calibration is a reference, which takes weights and further rows."""

    def fit(
        self,
        X: Rows,
        y: Rows,
        *,
        groups: Rows | None = None,
        coverage_groups: Rows | None = None,
        weights: ArrayLike | None = None,
        **fit_params: object,
    ) -> Self:
        """Train copies of the estimator and calibrate them.

        Parameters
        ----------
        groups
            Rows of one group, such as a patient, are never on both sides of a split. They also go
            to an estimator that splits by them, such as a search with ``GroupKFold``.
        coverage_groups
            A name for each row, to guarantee coverage within each group.
        weights
            For covariate shift, without ``cv``: each row's density ratio of new to these inputs.
        **fit_params
            For the estimator's ``fit``, such as ``sample_weight``; cut to the training rows where
            there is one for each row. In a pipeline, those that name no step go to the last.
        """
        is_frozen = isinstance(self.estimator, FrozenEstimator)
        if self.cv is not None and weights is not None and not is_frozen:
            raise InputError("weights need a single split. Leave ", Option("cv"), " out.")
        return self._fit(X, y, groups, coverage_groups, weights, fit_params)

    def calibrate(
        self,
        X: Rows,
        y: Rows,
        *,
        coverage_groups: Rows | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Calibrate a fitted model, which is neither copied nor changed, on rows it has not seen.

        The model is the one that `fit` trained, or else ``estimator`` itself.
        """
        return self._calibrate_fitted(X, y, coverage_groups, weights)

    def updated(
        self,
        X: Rows,
        y: Rows,
        *,
        coverage_groups: Rows | None = None,
        weights: ArrayLike | None = None,
        window: int | None = None,
    ) -> Self:
        """Return a copy, with the same model, that is calibrated on these unseen rows too.

        A ``window`` keeps only that many of the latest calibration rows.
        """
        self._check_new_rows(X, coverage_groups, weights)
        if len(self._members) > 1:
            raise InputError("updated is for one model, and cv trained several. Fit again.")
        require_unmasked(y=y)
        require_paired(X=X, y=require_one_each(X, y, "y"))
        outputs, twin = self._outputs(self._members[0], X), copy(self)
        options = {"groups": coverage_groups, "weights": weights, "window": window}
        with in_own_words():
            twin.calibration_ = self._updated_calibration(outputs, y, **options)
        return twin

    def _updated_calibration(self, outputs: Outputs, y: Rows, **options: Any) -> Calibration:
        raise NotImplementedError
