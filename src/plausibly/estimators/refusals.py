"""How the estimators refuse a call: in their own words."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from plausibly._inputs.errors import Option, Part, Row, renaming, rewording
from plausibly._inputs.unlabelled import counting_among

_OWN_NAMES = {
    "groups": "coverage_groups",
    "labels": "y",
    "predictions": "the estimator's predictions",
    "probs": "the estimator's probabilities",
    "scale": "scale_estimator",
    "score": "nonconformity",
    "scores": "the nonconformity scores",
    "targets": "y",
}


@contextmanager
def in_own_words(rows: np.ndarray | None = None) -> Iterator[None]:
    """Reword a calibration's errors for one who called an estimator. It saw these rows of X."""

    def reword(part: Row | Option) -> Part:
        if part.argument in ("logits", "normalize") and isinstance(part, Option):
            return f"them to plausibly.calibrate with {part}"
        return part

    with rewording(reword), counting_among(rows), renaming(**_OWN_NAMES):
        yield
