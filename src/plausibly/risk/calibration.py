"""Sets of labels and masks of pixels, with a bound on what they lose."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np

from plausibly._arrays.indexing import choose
from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, Home, home_of, on_host, to_numpy
from plausibly._inputs.dask_collections import gathered
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.frames import make_frame
from plausibly._inputs.index import Index, index_at, index_of
from plausibly._inputs.names import name_array, preview
from plausibly._inputs.numbers import as_finite, check_alpha
from plausibly._inputs.parameters import check_choice
from plausibly._inputs.types import Backend, Data, Names
from plausibly._saved.archive import Savable
from plausibly.prediction import class_tables
from plausibly.prediction.batch import shape_text
from plausibly.risk.cutting import at_least, rank
from plausibly.risk.label_columns import LabelReader, Truth
from plausibly.risk.loss_curves import FalseShares, RisingLosses, false_shares, precision_candidates
from plausibly.risk.losses import LossFunction, LossName, miss_steps, own_steps, recall_steps
from plausibly.split.samples import named_batches


def calibrate_risk(
    probs: Data,
    labels: Names,
    *,
    loss: LossName | LossFunction = "recall",
    classes: Iterable[Hashable] | None = None,
    logits: bool = False,
    ignore: Hashable | None = None,
    thresholds: Data | None = None,
) -> "RiskCalibration":
    """Calibrate a multilabel or segmentation model on rows that it was not trained on.

    A label of probability s gets ``p = (1 + sum of L_i with every label <= s dropped) / (n + 1)``.
    If new and calibration rows are exchangeable, keeping the labels with ``p > alpha`` has an
    expected loss of at most alpha, at every alpha. See `RiskCalibration.threshold` for a promise
    with high probability.

    Parameters
    ----------
    probs
        (rows, labels), or masks of shape (rows, height, width) and the like. scikit-learn's list
        with an array for each label is read too.
    labels
        True or false for each probability, or each row's list of label names.
    loss
        "recall" is the share of a row's true labels that are dropped, and "miss" is 1 if any is.
        Both are 0 for a row without labels. "precision" is the share of kept labels that are
        false, among the rows that keep any; it needs ``delta``. Or a function of two NumPy masks,
        the kept and the true labels, that returns a loss between 0 and 1 for each row. It must be
        0 when all labels are kept, and never fall as they are dropped.
    classes
        The name of each column. By default a frame's column names, or else 0, 1, 2 and so on.
    logits
        Whether the outputs are logits, or other scores that are larger for true labels.
    ignore
        The value in ``labels`` that means unknown, such as 255. Such entries count as neither kept
        nor true, and nor do masked ones.
    thresholds
        Those to try, chosen without looking at these rows: for "precision", or for a loss of your
        own on large masks. Other thresholds are exact.

    Examples
    --------
    >>> probs = [[0.9, 0.6, 0.1], [0.8, 0.3, 0.1], [0.7, 0.4, 0.2], [0.5, 0.3, 0.1]]
    >>> labels = [["a", "b"], ["a"], ["a", "b", "c"], ["a", "b"]]
    >>> calibration = calibrate_risk(probs, labels, classes=["a", "b", "c"])
    >>> calibration.threshold(0.3), calibration.predict([[0.6, 0.25, 0.35]]).sets(0.3)
    (0.3, [['a', 'c']])
    """
    return calibrate_risk_batches(
        [(probs, labels)],
        loss=loss,
        classes=classes,
        logits=logits,
        ignore=ignore,
        thresholds=thresholds,
    )


def calibrate_risk_batches(
    batches: Iterable[Any],
    *,
    loss: LossName | LossFunction = "recall",
    classes: Iterable[Hashable] | None = None,
    logits: bool = False,
    ignore: Hashable | None = None,
    thresholds: Data | None = None,
) -> "RiskCalibration":
    """`calibrate_risk` on a stream of ``(probs, labels)``, whose masks may differ in size.

    For a recall it keeps the probability of each true label or pixel, and nothing else.

    >>> calibrate_risk_batches(([[0.9, 0.1]], [[True, False]]) for _ in range(50)).size
    50
    """
    if not callable(loss):
        check_choice(loss, "loss", get_args(LossName))
    grid = None if thresholds is None else np.unique(to_numpy(as_finite(thresholds, "thresholds")))
    if grid is not None and (loss in ("recall", "miss") or grid.size == 0):
        raise InputError(
            Option("thresholds"), " lists some for a precision or a loss of your own. Leave it out."
        )
    first, named = named_batches(batches, "probs", "labels")
    reader, precisions = LabelReader.infer(first.pop("probs"), classes, logits, ignore), set()

    def labelled() -> Iterator[tuple[np.ndarray, Truth]]:
        rows, any_true = 0, False
        for number, batch in enumerate(named):
            try:
                probs, truth, precision = reader.labelled(**gathered(batch))
            except InputError as error:
                raise error.in_block(number, rows, {}) from None
            rows, any_true = rows + len(probs), any_true or bool(truth.true.any())
            if len(probs):
                precisions.add(precision)
                if len(precisions) > 1:
                    raise InputError("The batches must agree in precision.")
                yield probs, truth
        if rows == 0:
            raise InputError("There are no calibration rows. Pass at least one.")
        if not (any_true or callable(loss)):
            raise InputError("No calibration row has a true label. Pass some that do.")

    curves: RisingLosses | FalseShares
    if loss == "precision":
        grid = precision_candidates(reader.logits) if grid is None else grid
        curves = FalseShares(grid, np.concatenate([false_shares(grid, *one) for one in labelled()]))
    else:
        steps = partial(own_steps, loss, grid) if callable(loss) else _STEPS[loss]
        curves = RisingLosses.of((steps(*one) for one in labelled()), zero_or_one=loss == "miss")
    return RiskCalibration(reader=reader, curves=curves, loss=loss, calibrated_in=precisions.pop())


_STEPS = {"recall": recall_steps, "miss": miss_steps}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RiskCalibration(Savable):
    """What `plausibly.calibrate_risk` returns. It is immutable.

    Attributes
    ----------
    loss
        Its name or its function. A function is not saved: it is "own" after loading, and
        predictions stay the same.
    calibrated_in
        The floating-point precision of the outputs that were calibrated on.
    """

    kind = "risk"

    reader: LabelReader
    curves: RisingLosses | FalseShares
    loss: LossName | LossFunction | Literal["own"]
    calibrated_in: str
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of calibration rows."""
        return self.curves.size

    @property
    def loss_name(self) -> str:
        """The name of the loss, which is "own" for a function."""
        return "own" if callable(self.loss) else self.loss

    @lazy
    def classes(self) -> np.ndarray | None:
        """The name of each column, or None for masks."""
        return None if self.reader.table is None else name_array(self.reader.table.classes)

    def threshold(self, alpha: float, *, delta: float | None = None) -> float:
        """Return the least probability, or logit, of a label that is kept.

        Without ``delta`` the loss is at most alpha on average over new and calibration rows. With
        it, and for independent rows, the mean loss of new rows is at most alpha with probability
        ``1 - delta`` over the calibration rows. That is shown by the exact binomial test for
        "miss", and by betting for the others.
        """
        levels = check_alpha(alpha), None if delta is None else check_alpha(delta, "delta")
        threshold = self._thresholds.get(levels)
        if threshold is None:
            threshold = self.curves.threshold(*levels)
            if np.isfinite(threshold) and len(self._thresholds) < 256:
                self._thresholds[levels] = threshold
        return threshold

    def predict(self, probs: Data) -> "RiskPrediction":
        """Return the prediction for new outputs of the same model."""
        values, precision = self.reader.outputs(probs)
        copy = to_numpy(values).copy() if on_host(values) else values * 1
        index = index_of(probs) if copy.ndim == 2 else None
        return RiskPrediction(self, copy, precision, home_of(values), index)

    @lazy
    def _thresholds(self) -> dict[tuple[float, float | None], float]:
        return {}

    def __repr__(self) -> str:
        labels = "masks" if self.classes is None else f"labels: {preview(self.classes)}"
        return f"RiskCalibration(rows: {self.size:,}; {labels}; loss: {self.loss_name})"


@dataclass(frozen=True, eq=False, repr=False)
class RiskPrediction:
    """The labels or pixels to keep in each row, at any level.

    Labels do not exclude each other, so there is no credal set. Results come in the library and on
    the device of the input.

    Attributes
    ----------
    index
        The index of the pandas rows that the prediction is for, or None.
    """

    calibration: RiskCalibration
    outputs: Array
    precision: str
    home: Home
    index: Index | None = None

    @lazy
    def p_values(self) -> Array:
        """For each label, the least alpha at which it is dropped."""
        reference = self.calibration.curves.reference
        return self.home.put(rank(reference, -self.outputs, self._precisions))

    def region(self, alpha: float, *, delta: float | None = None) -> Array:
        """Return a mask of the labels from `RiskCalibration.threshold` up. It may be empty."""
        threshold = self.calibration.threshold(alpha, delta=delta)
        in_doubt = self.calibration.loss != "precision"
        return self.home.put(at_least(self.outputs, threshold, self._precisions, in_doubt=in_doubt))

    def sets(self, alpha: float, *, delta: float | None = None) -> list[Any]:
        """Return `region` as lists of label names."""
        return class_tables.nested_sets(to_numpy(self.region(alpha, delta=delta)), self._names)

    def to_frame(
        self, alpha: float = 0.1, *, delta: float | None = None, backend: Backend = "polars"
    ) -> Any:
        """Return a table of each row's set and its size; with p-values, unless there is a delta."""
        table = class_tables.set_columns(
            to_numpy(self.region(alpha, delta=delta)), self._names, backend
        )
        if delta is None:
            table |= class_tables.by_class("p_value", to_numpy(self.p_values), self._names)
        return make_frame(table, backend, self.index)

    @property
    def _precisions(self) -> tuple[str, str]:
        return self.calibration.calibrated_in, self.precision

    @property
    def _names(self) -> np.ndarray:
        if self.calibration.classes is None:
            raise InputError("Pixels have no names. For the masks, call region(alpha).")
        return self.calibration.classes

    def __len__(self) -> int:
        return len(self.outputs)

    def __getitem__(self, rows: Any) -> Self:
        outputs = choose(self.outputs, rows, trailing=1)
        return replace(self, outputs=outputs, index=index_at(self.index, rows))

    def __repr__(self) -> str:
        return (
            f"RiskPrediction({shape_text(self.outputs.shape)}; loss: {self.calibration.loss_name})"
        )
