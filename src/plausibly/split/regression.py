"""Split conformal prediction for real targets."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from plausibly._arrays.chunks import map_rows
from plausibly._arrays.libraries import (
    Array,
    home_of,
    like,
    namespace,
    on_host,
    to_numpy,
    widest_float,
)
from plausibly._arrays.precision import PRECISIONS, coarser, precision_of
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._inputs.dask_collections import gathered, is_dask
from plausibly._inputs.frames import in_order
from plausibly._inputs.numbers import require_shape
from plausibly.prediction.real import RealPrediction
from plausibly.reference.table import Reference
from plausibly.split.calibration import Calibration, require_alike
from plausibly.split.regression_functions import SplitFunctions
from plausibly.split.regression_inputs import (
    SCORES,
    Outputs,
    as_score_name,
    checked_copy,
    read_targets,
    scale_in_order,
    several_columns,
)
from plausibly.split.regression_scores import observed_scores


def calibrate_regression(
    predictions: Any,
    targets: Any,
    *,
    score: str = "absolute",
    scale: Any = None,
    groups: Any = None,
    weights: Any = None,
) -> "RealCalibration":
    """Calibrate a regression model on rows that it was not trained on.

    A value y for a new row gets ``p(y) = (1 + #{i : s_i >= s(y)}) / (n + 1)``. If new and
    calibration rows are exchangeable, the region ``{p > alpha}`` holds the truth with probability
    at least ``1 - alpha``, on average over both.

    Parameters
    ----------
    predictions
        (rows,), or (rows, targets). For quantiles, a further axis holds the low and the high one.
    targets
        (rows,), or (rows, targets) for a box that holds all of a row's targets at once. Its score
        is the largest of theirs.
    score
        "absolute" is ``|y - prediction|``. "signed" spends ``alpha / 2`` on each side, for skewed
        or biased errors. "quantile" (or "cqr") is ``max(low - y, y - high)``.
    scale
        A positive number that divides each score, so that harder rows get wider regions. Several
        targets take (rows, targets), (rows, 1) or (targets,). It must not be fitted on these rows.
    groups
        A name for each row, to guarantee coverage within each group.
    weights
        For covariate shift: each row's density ratio of new to calibration inputs.

    Examples
    --------
    >>> calibration = calibrate_regression([1.0, 2.0, 3.0, 4.0], [1.5, 1.0, 3.25, 6.0])
    >>> calibration.predict([10.0]).region(0.4)
    Region([9, 11])
    """
    score = as_score_name(score, scale is not None)
    predictions, targets, scale, groups, weights = gathered(
        predictions, targets, scale, groups, weights
    )
    quantiles, signed = score == "quantile", score == "signed"
    columns = several_columns(predictions)
    names = several_columns(targets)
    if columns is not None and not quantiles and (names is None or set(names) & set(columns)):
        names = columns
    truth = read_targets(targets, names)
    target_shape = tuple(truth.shape[1:])
    scale = scale_in_order(scale, names)
    outputs = Outputs.read(predictions, scale, target_shape, quantiles)
    require_shape(truth, (outputs.predictions.shape[0], *target_shape), "targets")
    wide = "float64" in (precision_of(outputs.predictions), precision_of(truth))
    working = "float64" if wide else "float32"
    scores = map_rows(
        partial(observed_scores, signed=signed),
        checked_copy(to_numpy(truth), working, "targets"),
        *_in_numpy(outputs).band(working),
        row_cells=4 * max((1, *target_shape)),
    )
    calibration = RealCalibration.of_scores(
        scores,
        groups=groups,
        weights=weights,
        parts=np.broadcast_to(np.arange(2), scores.shape) if signed else None,
        part_count=1 + signed,
        precision=outputs.precision,
        score=score,
        score_precision=working,
        scaled=scale is not None,
        target_shape=target_shape,
        target_names=names,
        columns=columns,
    )
    return replace(calibration, size=len(scores)) if signed else calibration


def _in_numpy(outputs: Outputs) -> Outputs:
    if type(outputs.predictions) is np.ndarray:
        return outputs
    scale = None if outputs.scale is None else to_numpy(outputs.scale)
    return replace(outputs, predictions=to_numpy(outputs.predictions), scale=scale)


@pytree("reference")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RealCalibration(Calibration):
    """What `plausibly.calibrate_regression` returns: immutable, and safe to share between threads.

    Attributes
    ----------
    score
        "absolute", "signed" or "quantile". Signed scores fill two strata in each group: the left
        side, then the right.
    score_precision
        "float32" if neither predictions nor targets were in float64.
    scaled
        Whether calibration had a scale, so that `predict` needs one too.
    target_shape
        () for one target, or (targets,).
    target_names, columns
        The names of several targets, and of the predictions' columns, where they came in frames.
    """

    kind = "regression"

    score: str = "absolute"
    score_precision: str = "float64"
    scaled: bool = False
    target_shape: tuple[int, ...] = ()
    target_names: tuple[Any, ...] | None = None
    columns: tuple[Any, ...] | None = None

    @property
    def sides(self) -> int:
        """The number of tails that share alpha."""
        return 2 if self.score == "signed" else 1

    def predict(
        self, predictions: Any, *, scale: Any = None, groups: Any = None, weights: Any = None
    ) -> RealPrediction:
        """Return the prediction for new outputs of the same model.

        Parameters
        ----------
        predictions
            Outputs of the kind that was calibrated on, for many rows or for one. A frame's columns
            are matched by name.
        scale, groups, weights
            One for each row. Each is required if calibration had it.
        """
        if is_dask(predictions):
            from plausibly.split.dask.blockwise import predict_reals

            return predict_reals(self, predictions, scale=scale, groups=groups, weights=weights)
        register_pytrees()
        require_alike("scale", scale, self.scaled)
        outputs = Outputs.read(
            in_order(predictions, self.columns, "predictions"),
            scale_in_order(scale, self.target_names),
            self.target_shape,
            self.score == "quantile",
        )
        given, precision = outputs.predictions, outputs.precision
        xp = namespace(given)
        wide = "float64" in (precision_of(given), self.score_precision)
        working = "float64" if wide and widest_float(xp) == xp.float64 else "float32"
        in_numpy = xp is np or all(
            on_host(values) and not getattr(values, "requires_grad", False)
            for values in (given, outputs.scale, groups, weights)
        )
        low, high, scale = (_in_numpy(outputs) if in_numpy else outputs).band(working)
        rounding = 0.0
        if (precision, working) != (self.precision, self.score_precision):
            rounding = PRECISIONS[coarser(coarser(precision, self.precision), "float32")][0]
        functions = SplitFunctions(
            low,
            high,
            scale,
            self.group_codes(groups, (low.shape[0],), low),
            self.relative_weights(weights, (low.shape[0],), low),
            self._once(self._reference_beside, low, rounding > 0),
            self,
            self.sides,
            rounding,
        )
        home = home_of(given) if in_numpy and xp is not np else None
        return RealPrediction(functions, home, self.target_names, outputs.single)

    def _reference_beside(self, low: Array, mixed: bool) -> Reference:
        """Allow 4 ulps wherever rounding could split a tie with a calibration score."""
        slack = None
        # Devices and compilers each round a product and a sum in their own way.
        if mixed or (self.scaled and type(low) is not np.ndarray):
            spacing = PRECISIONS["float32" if mixed else precision_of(low)][0]
            slack = 4 * spacing * abs(like(self.reference.knots, low))
        return self.reference.beside(low, slack)

    @classmethod
    def restore(cls, reference: Reference, settings: dict[str, Any], score: Any = None) -> Self:
        calibration = super().restore(reference, settings, score)
        if calibration.score not in SCORES:
            raise KeyError(calibration.score)
        return calibration

    def __repr__(self) -> str:
        traits = {
            "scaled": self.scaled,
            f"{max((1, *self.target_shape)):,} targets": bool(self.target_shape),
        }
        return f"RealCalibration(rows: {self.size:,}; score: {self.score}{self._notes(traits)})"
