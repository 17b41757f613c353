"""Playing the labeller from known labels, to see what a way of asking would have bought."""

from collections.abc import Hashable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from plausibly._inputs.errors import restored_on_error
from plausibly._inputs.names import factorize, positions
from plausibly._inputs.parameters import check_count
from plausibly._progress import progress_bar
from plausibly.estimators.active.learner import ActiveLearner, read_labelled
from plausibly.estimators.protocols import Rows


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """Test accuracy as labels arrive; `plausibly.plot.learning_curves` draws it.

    Attributes
    ----------
    label_counts
        The number of labelled rows of the pool at each test, calibration rows included.
    accuracy
        That of a model fitted on all of them.
    """

    label_counts: np.ndarray
    accuracy: np.ndarray

    def __repr__(self) -> str:
        first, last = (f"{self.accuracy[k]:.4f} at {self.label_counts[k]:,}" for k in (0, -1))
        return f"LearningCurve(tests: {len(self.accuracy):,}; accuracy {first} labels, {last})"


def simulate_labelling(
    learner: ActiveLearner,
    labels: Rows,
    X_test: Rows,
    y_test: Rows,
    *,
    budget: int,
    batch_size: int = 1,
    test_every: int = 1,
    progress: bool | None = None,
) -> LearningCurve:
    """Answer the learner's questions until it has ``budget`` labels or the pool runs out.

    The learner keeps the labels, so it holds the final model and can be run further. The first
    batch brings it to its ``initial_size``.

    Parameters
    ----------
    labels
        The true label of every row of the pool.
    X_test, y_test
        Rows outside the pool, to measure accuracy on.
    budget
        The number of labels to end with, counting those that the learner already has.
    batch_size
        How many rows to ask for between fits.
    test_every
        Test after every so many batches. The first and the last are always tested.
    progress
        Whether to show a bar. By default it shows on a terminal or in a notebook.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.linspace(-1, 1, 1000)[:, None]
    >>> learner, y = ActiveLearner(LogisticRegression(), X[::2]), X[:, 0] > 0
    >>> curve = simulate_labelling(learner, y[::2], X[1::2], y[1::2], budget=100, batch_size=25)
    >>> curve.label_counts
    array([ 20,  45,  70,  95, 100])
    """
    labels = read_labelled(learner.pool, labels, "pool", "labels")
    truth = factorize(read_labelled(X_test, y_test, "X_test", "y_test"), "y_test")
    batch_size = check_count(batch_size, "batch_size", 1)
    test_every = check_count(test_every, "test_every", 1)
    told = len(learner.rows)
    first = max(told, learner.initial_size)
    last = min(check_count(budget, "budget", first), told + learner.remaining)
    counts, accuracy = [], []
    bar = progress_bar("Labelling", last - told, show=progress)
    with restored_on_error(learner), bar as advance:
        learner._ledger = deepcopy(learner._ledger)  # A failure puts the untouched one back.
        for batch, count in enumerate([*range(first, last, batch_size), last]):
            if count > told:
                rows = learner.ask(count - told)
                learner.tell(rows, labels[rows])
            if batch % test_every == 0 or count == last:
                counts.append(count)
                accuracy.append(_accuracy(learner, X_test, *truth))
            advance(count - told)
            told = count
    return LearningCurve(np.array(counts), np.array(accuracy))


def _accuracy(learner: ActiveLearner, X: Rows, classes: list[Hashable], truth: np.ndarray) -> float:
    # Until a second class turns up, the only one is the prediction.
    seen = np.unique(learner.labels)
    names, guesses = factorize(seen if len(seen) == 1 else learner.model.predict(X), "predictions")
    return float(np.mean(positions(names, classes)[guesses] == truth))
