"""Pool-based active learning: asking for the labels of the rows that a model doubts most."""

from collections.abc import Hashable, Iterable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import indexable

from plausibly._arrays.lazy import lazy
from plausibly._inputs.class_columns import as_classes
from plausibly._inputs.errors import InputError
from plausibly._inputs.frames import row_count
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.names import as_names, encode_labels, preview
from plausibly._inputs.numbers import require_shape
from plausibly._inputs.pairing import require_paired
from plausibly._inputs.parameters import check_choice, check_count
from plausibly.estimators.active.ledger import Ledger
from plausibly.estimators.active.priorities import MEASURES, Measure, Ranker, first_by
from plausibly.estimators.folds import take_rows
from plausibly.estimators.protocols import Model, Rows
from plausibly.estimators.training import fitted_copy
from plausibly.scores.registry import ScoreLike, as_score


def read_labelled(X: Rows, y: Rows, source: str, name: str) -> np.ndarray:
    """Return the labels of some rows, refusing any number but one for each."""
    if not row_count(X):
        raise InputError(f"There are no rows for {name}. Pass at least one.")
    require_paired(**{source: X, name: y})
    labels = as_names(y, name)
    require_shape(labels, (row_count(X),), name)
    return labels


class ActiveLearner:
    """Chooses which rows of a pool to label next: `ask` for rows, then `tell` their labels.

    The first rows are drawn at random, some to train and some to calibrate. After those it asks for
    the largest ``measure``. Ties go to the smallest gap between the two lowest scores, and then to
    chance.

    The choice is a heuristic, with no guarantee of beating random choice. Nor is any row of the
    pool fit to calibrate `model`: the labelled ones shaped it, and those left are the easy ones.
    For regions with coverage, calibrate on random rows that were kept out of the pool.

    Parameters
    ----------
    estimator
        A scikit-learn classifier or pipeline with ``predict_proba``, or else ``decision_function``,
        whose values are read as logits. It is cloned; give it a ``random_state`` to repeat a run.
    pool
        Every row that may be labelled, in any form that the estimator takes. It is not copied.
    measure
        "uncertainty", "mmi_tv", "mmi_pi", "random", or a function from a `ClassPrediction` to one
        number for each row. A large pool reaches the function in blocks.
    initial_size
        How many training rows to draw before the measure takes over. Rows told unasked count.
    calibration_size
        How many rows to draw for calibration. "random" needs none.
    calibration
        ``(X, y)``: labelled rows outside the pool, to calibrate on instead.
    classes
        The possible labels, so that `tell` refuses a misspelt one.
    score
        As in `plausibly.calibrate`.
    random_state
        A seed or a generator for the random choices.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.linspace(-1, 1, 1000)[:, None]
    >>> learner = ActiveLearner(LogisticRegression(), X)
    >>> for count in (70, 5, 5):
    ...     rows = learner.ask(count)
    ...     learner.tell(rows, np.where(X[rows, 0] > 0, "right", "left"))
    >>> learner
    ActiveLearner(pool: 1,000 rows; labelled: 80; open: 920; asking by uncertainty)
    >>> learner.model.predict([[-0.5], [0.5]]).tolist()
    ['left', 'right']
    """

    def __init__(
        self,
        estimator: Model,
        pool: Rows,
        *,
        measure: Literal["uncertainty", "mmi_tv", "mmi_pi", "random"] | Measure = "uncertainty",
        initial_size: int = 20,
        calibration_size: int = 50,
        calibration: tuple[Rows, Rows] | None = None,
        classes: Iterable[Hashable] | None = None,
        score: ScoreLike = "lac",
        random_state: int | np.random.Generator | None = 0,
    ) -> None:
        self.estimator, (self.pool,) = clone(estimator), indexable(pool)
        self.initial_size = check_count(initial_size, "initial_size", 2)
        self._measure_name = getattr(measure, "__name__", measure)
        self._measure = (
            measure if callable(measure) else MEASURES[check_choice(measure, "measure", MEASURES)]
        )
        self._score = as_score(score)
        reserved, size = check_count(calibration_size, "calibration_size", 1), row_count(self.pool)
        if self._measure is None or calibration is not None:
            reserved = 0
        if self._measure is not None:
            _check_rankable(estimator, size, self.initial_size, reserved)
        names = None if classes is None else as_classes(classes)
        self._calibration = None if calibration is None else _read_calibration(calibration, names)
        generator = np.random.default_rng(random_state)
        turns = range(self.initial_size, self.initial_size + reserved)
        self._ledger = Ledger(generator.permutation(size), turns, names)
        self._seed = int(generator.integers(2**63))

    def ask(self, count: int = 1) -> np.ndarray:
        """Return the positions of the rows to label next, the most wanted first.

        Asking changes nothing: the same rows come back until they are told or skipped. There are
        fewer than ``count`` only when the pool runs out.
        """
        count = check_count(count, "count", 1)
        ledger = self._ledger
        rows = np.flatnonzero(ledger.open)
        if rows.size and self._asks_by_measure():
            return rows[first_by([*self._priorities, ledger.turn[rows]], count)]
        can_wait = ~ledger.calibrating[rows] | (not self._can_train())
        return rows[first_by([can_wait, ledger.turn[rows]], count)]

    def tell(self, rows: ArrayLike, labels: Rows | Hashable) -> None:
        """Record the labels of any rows, asked for or not. Telling a row again corrects it."""
        if (index := index_of(self.pool)) is not None:
            require_same_order(
                index[self._ledger.positions(rows)], "pool.iloc[rows]", labels=labels
            )
        self._ledger.record(rows, labels)
        self._forget_models()

    def skip(self, rows: ArrayLike) -> None:
        """Never ask for these rows again, and forget any label that they have."""
        self._ledger.drop(rows)
        self._forget_models()

    @property
    def rows(self) -> np.ndarray:
        """The positions of the labelled rows, in the order that they were first told."""
        return np.fromiter(self._ledger.labels, np.intp)

    @property
    def labels(self) -> np.ndarray:
        """The label of each of `rows`."""
        return np.array(list(self._ledger.labels.values()))

    @property
    def remaining(self) -> int:
        """The number of rows that are neither labelled nor skipped."""
        return int(np.count_nonzero(self._ledger.open))

    @lazy
    def model(self) -> Model:
        """A clone of the estimator, fitted on every labelled row of the pool when first needed."""
        rows, labels = self._ledger.labelled()
        if len(classes := np.unique(labels)) < 2:
            raise InputError(
                f"A model needs two classes, and the labels so far hold [{preview(classes)}]. "
                "Ask for more rows and tell their labels."
            )
        return self._fit(rows, labels)

    def __repr__(self) -> str:
        return (
            f"ActiveLearner(pool: {row_count(self.pool):,} rows; "
            f"labelled: {len(self._ledger.labels):,}; open: {self.remaining:,}; "
            f"asking {f'by {self._measure_name}' if self._asks_by_measure() else 'at random'})"
        )

    def _fit(self, rows: np.ndarray, labels: np.ndarray) -> Model:
        return fitted_copy(self.estimator, take_rows(self.pool, rows), labels, {})

    def _forget_models(self) -> None:
        for name in ("model", "_labelled", "_priorities"):
            self.__dict__.pop(name, None)

    @lazy
    def _labelled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labelled rows, their labels, and whether each trains the model that chooses."""
        rows, labels = self._ledger.labelled()
        return rows, labels, self._ledger.trains(rows, labels)

    def _can_train(self) -> bool:
        _, labels, trains = self._labelled
        return bool(trains.sum() >= self.initial_size) and len(np.unique(labels)) > 1

    def _asks_by_measure(self) -> bool:
        """Whether the measure chooses the next rows."""
        awaited = self._ledger.open & self._ledger.calibrating
        can_calibrate = self._calibration is not None or not self._labelled[2].all()
        return bool(self._measure and can_calibrate and self._can_train() and not awaited.any())

    @lazy
    def _priorities(self) -> np.ndarray:
        """What the open rows are ordered by."""
        assert self._measure is not None
        rows, labels, trains = self._labelled
        if self._calibration is None:
            model = self._fit(rows[trains], labels[trains])
            X, y = take_rows(self.pool, rows[~trains]), labels[~trains]
        else:
            model, (X, y) = self.model, self._calibration
        ranker = Ranker.of(model, X, y, score=self._score, seed=self._seed + len(rows))
        return ranker.priorities(self.pool, np.flatnonzero(self._ledger.open), self._measure)


def _read_calibration(
    calibration: tuple[Rows, Rows], classes: tuple[Hashable, ...] | None
) -> tuple[Rows, np.ndarray]:
    if not (isinstance(calibration, tuple | list) and len(calibration) == 2):
        raise InputError("calibration must be (X, y). For a number, pass calibration_size=.")
    labels = read_labelled(*calibration, "calibration[0]", "calibration[1]")
    if classes is not None:
        encode_labels(labels, classes, "calibration[1]")
    return calibration[0], labels


def _check_rankable(estimator: Model, size: int, initial_size: int, calibration_size: int) -> None:
    if not (hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise InputError(
            f"{type(estimator).__name__} has neither predict_proba nor decision_function, so its "
            "doubt cannot be measured. Pass a classifier that has one."
        )
    if size <= initial_size + calibration_size:
        raise InputError(
            f"The pool has {size} rows, and the first {initial_size + calibration_size} are drawn "
            "at random, which leaves nothing to choose. Lower initial_size or calibration_size."
        )
