"""Split conformal prediction for real targets."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from plausibly._arrays.lazy import lazy
from plausibly._arrays.libraries import Array, home_of, like, namespace, on_host, widest_float
from plausibly._arrays.precision import HALF, PRECISIONS, precision_of
from plausibly._arrays.pytrees import pytree, register_pytrees
from plausibly._inputs.dask_collections import is_dask, no_rows
from plausibly._inputs.errors import InputError
from plausibly._inputs.numbers import checked_copy
from plausibly._inputs.types import Data, Names, Seed
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.real_restricted import restricted
from plausibly.prediction.support import Limits, Support, Transform
from plausibly.reference import Reference
from plausibly.scores.real import Absolute, Residual, Signed
from plausibly.scores.real_scorer import RealScorer, in_numpy
from plausibly.scores.registry import OWN, RealScoreLike, score_name
from plausibly.split.arrivals import Arrivals
from plausibly.split.calibration import Calibration
from plausibly.split.regression_atoms import Residuals
from plausibly.split.regression_functions import SplitFunctions
from plausibly.split.samples import Sample, named_batches


def calibrate_regression(
    predictions: Data,
    targets: Data,
    *,
    score: RealScoreLike = "absolute",
    scale: Data | None = None,
    groups: Names | None = None,
    weights: Data | None = None,
    bounds: Limits | None = None,
    integer: bool = False,
    transform: Transform | None = None,
    joint: bool = True,
    smooth: bool = False,
) -> "RealCalibration":
    """Calibrate a regression model on rows that it was not trained on.

    A value y for a new row gets ``p(y) = (1 + #{i : s_i >= s(y)}) / (n + 1)``. If new and
    calibration rows are exchangeable, the region ``{p > alpha}`` holds the truth with probability
    at least ``1 - alpha``, on average over both.

    Parameters
    ----------
    predictions
        In the shape of the targets. A further axis holds quantiles, or a mean and a deviation.
    targets
        (rows,), or (rows, targets) for a box that holds all of a row's targets at once. Its score
        is the largest of theirs.
    score
        "absolute" is ``|y - prediction|``. "signed" spends ``alpha / 2`` on each side, for skewed
        or biased errors. "quantile" (or "cqr") is ``max(low - y, y - high)`` for two quantiles,
        and `scores.Quantiles` for more, with the median in the middle. "deviation" is
        ``|y - mean| / deviation``. Or a `scores.RealScore`, or a function of the predictions and y.
    scale
        A positive number that divides each score, so that harder rows get wider regions. Several
        targets take (rows, targets), (rows, 1) or (targets,). It must not be fitted on these rows.
    groups
        A name for each row, or several columns of them, to guarantee coverage within each group.
    weights
        For covariate shift: each row's density ratio of new to calibration inputs.
    bounds
        The least and the greatest possible target, such as ``(0, None)``. Regions end there.
    integer
        Whether the targets are whole numbers. A region then shrinks to the integers in it.
    transform
        "log", "log1p", or a rising function and its inverse. Scores, and so any ``scale``, are on
        the transformed scale, while predictions, targets and results are in the original units.
    joint
        If false, the targets may have any shape, and every entry is a row, as a pixel is.
    smooth
        Whether to break ties at random, which makes raw coverage exactly ``1 - alpha``.

    Examples
    --------
    >>> calibration = calibrate_regression([1.0, 2.0, 3.0, 4.0], [1.5, 1.0, 3.25, 6.0])
    >>> calibration.predict([10.0]).region(0.4)
    Region([9, 11])
    """
    batch = {"predictions": predictions, "targets": targets, "groups": groups, "weights": weights}
    support = Support.of(bounds, integer=integer, transform=transform)
    given, scaled = (no_rows(predictions), no_rows(targets)), scale is not None
    scorer = RealScorer.infer(*given, score=score, scaled=scaled, joint=joint, support=support)
    return _calibration(scorer, [batch | {"scale": scale}], smooth)


def calibrate_regression_batches(
    batches: Iterable[Any],
    *,
    score: RealScoreLike = "absolute",
    bounds: Limits | None = None,
    integer: bool = False,
    transform: Transform | None = None,
    joint: bool = True,
    smooth: bool = False,
) -> "RealCalibration":
    """`calibrate_regression` on a stream of batches, keeping a few numbers for each row.

    A batch is ``(predictions, targets)``, optionally followed by groups, weights and scale, or a
    dictionary with those keys.

    >>> calibrate_regression_batches(([1.0, 2.0], [1.5, 1.0]) for _ in range(50)).size
    100
    """
    first, named = named_batches(batches, "predictions", "targets", "groups", "weights", "scale")
    given, scaled = (first["predictions"], first["targets"]), first.get("scale") is not None
    support = Support.of(bounds, integer=integer, transform=transform)
    scorer = RealScorer.infer(*given, score=score, scaled=scaled, joint=joint, support=support)
    return _calibration(scorer, named, smooth)


def _calibration(
    scorer: RealScorer, batches: Iterable[dict[str, Any]], smooth: bool
) -> "RealCalibration":
    observed, groups, weights, precision = sample = Sample.of(scorer, batches)
    return RealCalibration(
        scorer=scorer,
        reference=Reference.of(observed.scores, groups, weights, smooth=bool(smooth)),
        arrivals=Arrivals.of(sample),
        precision=precision,
        score_precision=precision_of(observed.scores),
        residuals=Residuals.of(observed.misses, groups, weights) if observed.misses else None,
    )


@pytree("reference")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RealCalibration(Calibration):
    """What `plausibly.calibrate_regression` returns.

    Attributes
    ----------
    score_precision
        "float32" if neither predictions nor targets were in float64.
    residuals
        The signed residuals of a single target, for the predictive distribution, or None.
    """

    kind = "regression"

    scorer: RealScorer
    score_precision: str = "float64"
    residuals: Residuals | None = None

    def __post_init__(self) -> None:
        register_pytrees()

    def _as_pytree(self) -> Self:
        return replace(super()._as_pytree(), residuals=None)

    @property
    def scaled(self) -> bool:
        """Whether calibration had a scale, so that `predict` needs one too."""
        return self.scorer.scaled

    @property
    def target_shape(self) -> tuple[int, ...]:
        """() for one target, or (targets,)."""
        return self.scorer.target_shape

    @property
    def target_names(self) -> tuple[Hashable, ...] | None:
        """The names of several targets, where they came in a frame."""
        return self.scorer.target_names

    def predict(
        self,
        predictions: Data,
        *,
        scale: Data | None = None,
        groups: Names | None = None,
        weights: Data | None = None,
        rng: Seed | None = None,
    ) -> RealPrediction:
        """Return the prediction for new outputs of the same model.

        Parameters
        ----------
        predictions
            Outputs of the kind that was calibrated on. Leading axes are a batch, and a frame's
            columns are matched by name.
        scale, groups, weights
            One for each row. Each is required if calibration had it.
        rng
            A seed or a generator, required by smoothing.
        """
        is_alone = self._is_plain and scale is groups is weights is None
        if is_alone and _is_vector_of_doubles(predictions):
            center = checked_copy(predictions, "float64", "predictions")
            rest = self.reference.beside(center), self.scorer, 0.0, self.residuals
            return RealPrediction(SplitFunctions(center, None, None, None, None, None, *rest))
        beside = {"groups": groups, "weights": weights}
        if is_dask(predictions):
            return self._deferred(rng, predictions=predictions, scale=scale, **beside)
        outputs, draws = self._read(predictions, rng, scale, **beside)
        given, xp = outputs.values, namespace(outputs.values)
        wide = "float64" in (self.score_precision, precision_of(given))
        working = "float64" if wide and widest_float(xp) == xp.float64 else "float32"
        to_host = xp is not np and all(
            on_host(values) and not getattr(values, "requires_grad", False)
            for values in (given, outputs.scale, groups, weights, draws)
        )
        band = self.scorer.band(in_numpy(outputs) if to_host else outputs, working)
        low, high, scale = self.scorer.transformed(band)
        rounding = 0.0
        if (outputs.precision, working) != (self.precision, self.score_precision):
            # A cast moves a value by half a step at most.
            halves = {outputs.precision, self.precision}.intersection(HALF)
            rounding = PRECISIONS["float32"][0] + sum(PRECISIONS[half][0] / 2 for half in halves)
        reference = self.reference
        if error := self._relative_error(low, rounding, scale is not None):
            reference = reference.beside(low, _share_of, error)
        else:
            reference = reference.beside(low)
        codes, ratios = reference.place(outputs.shape or (1,), low, groups, weights)
        noise = like(draws, low)[..., 1] * 1 if reference.smooth else None
        codes, ratios, noise = [x if x is None else x.reshape(-1) for x in (codes, ratios, noise)]
        high = None if high is low else high
        functions = SplitFunctions(
            low, high, scale, codes, ratios, noise, reference, self.scorer, rounding, self.residuals
        )
        point = None if low is band.low else self.scorer.score.center(band)
        return RealPrediction(
            restricted(functions, self.scorer.support, point),
            self.scorer.target_names,
            None if len(outputs.shape) == 1 else outputs.shape,
            home=home_of(given) if to_host else None,
            index=outputs.index,
        )

    def updated(
        self,
        predictions: Data,
        targets: Data,
        *,
        scale: Data | None = None,
        groups: Names | None = None,
        weights: Data | None = None,
        window: int | None = None,
    ) -> Self:
        """Return what `calibrate_regression` gives for the former rows followed by these.

        A ``window`` keeps only that many of the latest rows.

        >>> first = calibrate_regression([0, 0, 0], [90, 1, 2])
        >>> first.updated([0], [3], window=3).predict([10]).region(0.25)
        Region([7, 13])
        """
        batch = {"predictions": predictions, "targets": targets, "scale": scale}
        grown, (observed, named, ratios, _) = self._with_rows(
            batch | {"groups": groups, "weights": weights}, window
        )
        if len(observed.scores) and precision_of(observed.scores) != self.score_precision:
            raise InputError(
                f"The calibration's errors were {self.score_precision}, and these are not. Give "
                "the targets the type that they had, so that equal errors get equal scores."
            )
        if self.residuals is None:
            return grown
        joined = self.residuals.joined(Residuals(observed.misses, named, ratios), window)
        rows = grown.arrivals or joined  # Both must number the groups alike.
        return replace(grown, residuals=Residuals.of(joined.batches, rows.groups, rows.weights))

    @lazy
    def _is_plain(self) -> bool:
        """Whether a row is one double, and nothing else. A server's small calls mostly are."""
        scorer = self.scorer
        return (
            self.precision == self.score_precision == "float64"
            and type(scorer.score) in (Absolute, Signed)
            and not (scorer.row_shape or scorer.scaled or scorer.support.restricts)
            and not (self.smooth or self.weighted or self.group_names is not None)
        )

    def _relative_error(self, low: Array, rounding: float, scaled: bool) -> float:
        """Allow a score 4 ulps wherever rounding could split a tie, and what it does to a scale."""
        if rounding:
            divided = scaled or not isinstance(self.score, Residual)
            return max(4 * PRECISIONS["float32"][0], 1.01 * rounding if divided else 0)
        if scaled and type(low) is not np.ndarray:
            # Devices and compilers each round a product and a sum in their own way.
            return 4 * PRECISIONS[precision_of(low)][0]
        return 0.0

    def __repr__(self) -> str:
        name = self.score if score_name(self.score) == OWN else score_name(self.score)
        traits = {"scaled": self.scaled} | {f"{n:,} targets": True for n in self.target_shape}
        traits |= dict.fromkeys(self.scorer.support.traits, True)
        return f"RealCalibration(rows: {self.size:,}; score: {name}{self._notes(traits)})"


def _is_vector_of_doubles(values: object) -> bool:
    return type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64


def _share_of(knots: Array, share: float) -> Array:
    return share * abs(knots)
