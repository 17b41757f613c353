"""Intervals for forecasts of real targets, which keep their rate on any stream."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from plausibly._arrays.libraries import home_of, to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import as_numbers, require, require_shape, without_single_column
from plausibly._inputs.parameters import check_count
from plausibly._inputs.types import Data, Names, Table
from plausibly.online.long_frames import LongFrame, steps_ahead
from plausibly.online.radii import RadiusFunctions, distance
from plausibly.online.records import RECENT, sort_rings
from plausibly.online.times import spread
from plausibly.online.tracker import LEAST_ALPHA, PATIENCE, Tracker
from plausibly.prediction.real import RealPrediction
from plausibly.prediction.real_restricted import restricted
from plausibly.prediction.support import Limits, Support, Transform
from plausibly.scores.real import Absolute
from plausibly.split.regression import RealCalibration


class Regression(Tracker):
    """Intervals around the forecasts of many series and horizons, with the bound of `Tracker`.

    A forecast is known by its series, its horizon and the time of its target. Given again, it
    gets the same interval; with another prediction, it is revised.

    Parameters
    ----------
    period
        The steps after which the size of the errors repeats itself, such as 24 for hourly data.
    bounds, integer, transform
        What the target can be, and its scale, as for `plausibly.calibrate_regression`.
    calibration
        A calibration of absolute errors. It settles those three, and every new series and horizon
        starts with its scores.
    least_alpha
        The least level that will be asked for. Levels round down to its multiples.
    patience
        A forecast is forgotten once this many later ones of its series and horizon are made.

    Examples
    --------
    >>> tracker = Regression()
    >>> for day in range(20):
    ...     today = tracker.predict([100.0], time=day, scale=1)
    ...     tracker.update([100.0 + day % 5], time=day)
    >>> tracker.predict([200.0], time=20, scale=1).region(0.1)
    Region([196, 204])
    """

    kind = "online regression"

    def __init__(
        self,
        period: int | None = None,
        *,
        bounds: Limits | None = None,
        integer: bool = False,
        transform: Transform | None = None,
        calibration: RealCalibration | None = None,
        least_alpha: float = LEAST_ALPHA,
        patience: int = PATIENCE,
    ) -> None:
        phases = 1 if period is None else check_count(period, "period", 1)
        super().__init__(least_alpha, patience, phases, classes=0)
        self._scaled: bool | None = None
        self.support = Support.of(bounds, integer=integer, transform=transform)
        if calibration is not None:
            self._start_experts(calibration, self._start_from(calibration))

    def _start_experts(self, calibration: RealCalibration, scores: np.ndarray) -> None:
        if type(calibration.score) is not Absolute or calibration.target_shape:
            raise InputError(
                Option("calibration"),
                " must hold the absolute errors of one target. Calibrate with the default score.",
            )
        if self.support.restricts and self.support != calibration.scorer.support:
            raise InputError(
                Option("calibration"), " settles what the target can be. Leave that out here."
            )
        self.support = calibration.scorer.support
        self._scaled, template = calibration.scaled, self._tracks.template
        template["learned"] = min(len(scores), RECENT)
        template["unit"] = template["averages"] = template["errors"] = scores.mean()
        template["largest"] = scores[-1]
        template["root_mean_square"] = np.hypot.reduce(scores) / np.sqrt(len(scores))
        sort_rings(template)

    @property
    def period(self) -> int | None:
        """The period, or None."""
        return period if (period := self._tracks.phases.shape[1]) > 1 else None

    def predict(
        self,
        predictions: Data,
        *,
        time: Names,
        series: Names | None = None,
        horizon: Names = 1,
        scale: Data | None = None,
    ) -> RealPrediction:
        """Return the prediction for forecasts whose targets are not known yet, and remember them.

        Parameters
        ----------
        time
            The time of each target: a whole number or a date. This and the other arguments take
            one value for each row, or one for all.
        series
            A name, or several columns of them.
        horizon
            How many steps ahead the forecast looks.
        scale
            How large an error to expect, in place of the tracker's own estimate.
        """
        return self._forecast(predictions, None, scale, series=series, horizon=horizon, time=time)

    def update(self, targets: Data, *, time: Names, series: Names | None = None) -> None:
        """Learn from targets, at every horizon that has forecast them, in any order.

        A target that is missing, that came before, or that was not forecast changes nothing.
        """
        require_same_order(index_of(targets), "targets", time=time, series=series)
        values = self._targets(targets)
        y = values.reshape(-1)
        self._resolve(
            values.shape,
            series,
            time,
            np.flatnonzero(~np.isnan(y)),
            lambda forecasts, rows: distance(y[rows], forecasts.records["prediction"]),
        )

    def replay(
        self,
        predictions: Data,
        targets: Data,
        *,
        time: Names | None = None,
        series: Names | None = None,
        horizon: Names = 1,
        cutoff: Names | None = None,
        scale: Data | None = None,
    ) -> RealPrediction:
        """Go through a backtest as `predict` and `update` would have, and go on from there.

        Parameters
        ----------
        targets
            NaN where a target is missing, or not known yet.
        time
            By default the rows of each series and horizon are in order, and count from 0.
        cutoff
            The time of the last target that each forecast could know. By default it knows those
            at least ``horizon`` rows earlier in its series and horizon.
        """
        keys = {"series": series, "horizon": horizon, "time": time, "cutoff": cutoff}
        return self._forecast(predictions, self._targets(targets), scale, targets, **keys)

    def replay_frame(
        self, frame: Table, prediction: Hashable | None = None, **columns: Hashable
    ) -> RealPrediction:
        """`replay` a long frame, such as statsforecast's ``cross_validation`` returns.

        Parameters
        ----------
        prediction
            The column of forecasts, if there are several.
        **columns
            The columns of the ``series``, ``time``, ``cutoff``, ``horizon``, ``target`` and
            ``scale``, unless they bear those names or ``unique_id``, ``ds`` and ``y``. The series
            may take a list. Without a horizon, the times of each cutoff are steps 1, 2 and so on.
        """
        long = LongFrame.of(frame, {"prediction": prediction, **columns})
        keys = {role: long.get(role) for role in ("series", "cutoff", "horizon", "scale")}
        if keys["horizon"] is None and keys["cutoff"] is not None:
            keys["horizon"] = steps_ahead(keys["series"], long["time"], keys["cutoff"])
        given = {role: column for role, column in keys.items() if column is not None}
        return self.replay(long["prediction"], long["target"], time=long["time"], **given)

    def predict_frame(
        self, frame: Table, prediction: Hashable | None = None, **columns: Hashable
    ) -> RealPrediction:
        """`predict` for a long frame of coming times, whose columns are as in `replay_frame`."""
        long = LongFrame.of(frame, {"prediction": prediction, **columns})
        keys = {role: long.get(role) for role in ("series", "horizon", "scale")}
        if keys["horizon"] is None:
            keys["horizon"] = steps_ahead(keys["series"], long["time"], long.get("cutoff"))
        return self.predict(long["prediction"], time=long["time"], **keys)

    def update_frame(self, frame: Table, **columns: Hashable) -> None:
        """`update` from a long frame of targets, whose columns are as in `replay_frame`."""
        long = LongFrame.of(frame, {**columns})
        self.update(long["target"], time=long["time"], series=long.get("series"))

    def _targets(self, targets: Data) -> np.ndarray:
        values = _floats(targets, "targets")
        remedy = "A target is a finite number, or NaN if it is missing."
        require(~np.isinf(values), values, "targets", remedy)
        if not self.support.restricts:
            return values
        self.support.require(to_numpy(as_numbers(targets, "targets")))  # In its own precision.
        transformed = self.support.forward(values)
        valid = np.isfinite(transformed) | np.isnan(values)
        require(valid, values, "targets", Option("transform"), " has no finite value there.")
        self.support.require_invertible(values[~np.isnan(values)])
        return transformed

    def _forecast(
        self,
        predictions: Data,
        y: np.ndarray | None,
        scale: Data | None,
        targets: Data | None = None,
        **named: Any,
    ) -> RealPrediction:
        index = index_of(predictions)
        require_same_order(index, "predictions", targets=targets, scale=scale, **named)
        values = _floats(predictions, "predictions")
        require(np.isfinite(values), values, "predictions", "Every value must be a finite number.")
        shape, points = values.shape, self.support.clip(values.reshape(-1))
        centers = self.support.transformed(points, "predictions")
        keys = self._keys(shape, replaying=y is not None, **named)
        scales = self._scales(scale, shape)
        if y is not None:
            require_shape(y, shape, "targets")
        errors = np.nan if y is None else distance(y.reshape(-1), centers)
        self._tracks.learns, scores = scale is None, np.empty((len(centers), 0))
        radii = self._issue(keys, centers, scores, scales, errors, replaying=y is not None)
        self._scaled = scale is not None
        return RealPrediction(
            restricted(RadiusFunctions(centers, radii), self.support, points),
            batch=None if len(shape) == 1 else shape,
            home=home_of(predictions),
            index=index if len(shape) == 1 else None,
        )

    def _scales(self, scale: Data | None, shape: tuple[int, ...]) -> np.ndarray | float:
        if self._scaled is (scale is None):
            had, remedy = ("a", "Pass ") if self._scaled else ("no", "Leave out ")
            raise InputError(f"Rows so far had {had} scale. ", remedy, Option("scale"), ".")
        if scale is None:
            return np.nan
        scales = spread(_floats(scale, "scale"), shape, "scale")
        remedy = "Every value must be a finite number of at least 0."
        require((scales >= 0) & (scales < np.inf), scales, "scale", remedy)
        return scales


def _floats(values: Data, name: str) -> np.ndarray:
    """Return a copy in float64, in which one column is a vector."""
    return without_single_column(to_numpy(as_numbers(values, name)).astype(np.float64))


def replay(
    predictions: Data,
    targets: Data,
    *,
    time: Names | None = None,
    series: Names | None = None,
    horizon: Names = 1,
    cutoff: Names | None = None,
    period: int | None = None,
    scale: Data | None = None,
    bounds: Limits | None = None,
) -> RealPrediction:
    """Return the intervals that a new `Regression` would have given each row of a backtest.

    >>> replay(np.zeros(5), [2, 4, -1, 6, 3], scale=1).region(0.5).upper
    array([inf,  2.,  4.,  2.,  4.])
    """
    keys = {"time": time, "series": series, "cutoff": cutoff}
    tracker = Regression(period, bounds=bounds)
    return tracker.replay(predictions, targets, horizon=horizon, scale=scale, **keys)
