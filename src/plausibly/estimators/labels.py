"""What the wrappers of a classifier share: its labels, its classes and its probabilities."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from plausibly._inputs.class_columns import as_classes
from plausibly._inputs.names import encode_labels, factorize, name_array, positions
from plausibly.estimators.base import HeldOutEstimator
from plausibly.estimators.outputs import Member, class_probabilities, classes_of
from plausibly.estimators.protocols import Model, Rows


@dataclass(eq=False, repr=False, kw_only=True)
class HeldOutClassifier(ClassifierMixin, HeldOutEstimator[np.ndarray]):
    """Calibrates a classifier's probabilities, which have a column for each of ``classes_``."""

    classes: Iterable[Hashable] | None = None

    def _read_labels(self, y: Rows, model: Model | None) -> tuple[np.ndarray, np.ndarray]:
        """Set ``classes_``. Return the labels, and their positions among the distinct ones."""
        labels = self._as_vector(y)
        names, codes = factorize(labels, "y")  # It names the row of a missing label.
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        if self.classes is not None:
            self.classes_ = np.sort(name_array(as_classes(self.classes)))
        elif model is None:
            self.classes_ = np.unique(labels)
        elif self._trained_from is None:
            self.classes_ = classes_of(model)
        if self.classes is not None or _are_coded_otherwise(names, as_classes(self.classes_)):
            encode_labels(labels, self.classes_, "y")  # It refuses the first that is no class.
        return labels, codes

    def _outputs(self, member: Member, X: Rows) -> np.ndarray:
        return class_probabilities(member.model, member.view(X), self.classes_)


def _are_coded_otherwise(labels: list[Hashable], classes: tuple[Hashable, ...]) -> bool:
    """Whether these are not new classes but the same ones, all renamed or all off by one."""
    shifted = [[k + step for k in classes if isinstance(k, int | float)] for step in (-1, 1)]
    return labels in shifted or bool((positions(labels, classes) < 0).all())
