"""What the logistic learners share: two classes, and answers from a logit."""

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from plausibly._inputs.errors import InputError
from plausibly._inputs.names import preview


class BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose logit is that of the second of ``classes_``."""

    def _read_labels(self, y: np.ndarray) -> np.ndarray:
        """Set ``classes_``, and return the labels as 0 and 1."""
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            found = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise InputError(
                f"Only binary classification is supported. y has {found} "
                f"({preview(self.classes_)}); pass rows of exactly two."
            )
        return codes.astype(float)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def both_probabilities(logits: np.ndarray) -> np.ndarray:
    """Return a column for each of the two classes."""
    return expit(np.column_stack([-logits, logits]))
