"""The outputs of a scikit-learn classifier that has no probabilities."""

from typing import Any

import numpy as np

from plausibly._inputs.errors import InputError, Option


def class_margins(model: Any, X: Any) -> np.ndarray:
    """Return ``decision_function`` with a column for each class, as logits have."""
    if not hasattr(model, "decision_function"):
        raise InputError(
            f"{type(model).__name__} has neither predict_proba nor decision_function. "
            "Use a classifier that scores every class."
        )
    margins = np.asarray(model.decision_function(X), np.float64)
    if margins.ndim == 1:
        return np.column_stack([-margins, margins]) / 2
    # Three classes make three pairs, so the shape does not give one-versus-one margins away.
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    for name, value in parameters.items():
        if name.endswith("decision_function_shape") and value == "ovo":
            raise InputError(
                "Scores are needed for each class, not each pair. Set ", Option(name, "ovr"), "."
            )
    return margins
