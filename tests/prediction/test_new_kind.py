"""A kind of prediction that the library has never met works with metrics, figures and Dask."""

from dataclasses import dataclass, replace

import dask.array as da
import numpy as np

import plausibly
from plausibly import evaluate, plot
from plausibly._inputs.numbers import require_shape
from plausibly.prediction.outcomes import Outcomes
from plausibly.reference import Reference
from plausibly.split.dask.deferred import defer

REFERENCE = Reference.of(np.arange(1.0, 100))


def angle_between(a, b):
    return abs((a - b + 180) % 360 - 180)


@dataclass(frozen=True, eq=False)
class Arcs(plausibly.Prediction):
    """Directions on a compass, whose regions are arcs."""

    bearings: np.ndarray

    basis = REFERENCE.basis
    _groups = None

    @property
    def shape(self):
        return self.bearings.shape

    @property
    def uncertainty(self):
        return self.size(0.5)

    def read_truth(self, truth):
        require_shape(np.asarray(truth), self.shape, "truth")
        return np.asarray(truth, float)

    def p_value(self, truth):
        return REFERENCE.p_values(angle_between(self.bearings, self.read_truth(truth)))

    plausibility = p_value

    def region(self, alpha, *, allow_empty=False):
        return (self.bearings[:, None] + np.array([-1, 1]) * REFERENCE.threshold(alpha)) % 360

    def covers(self, truth, alpha, *, allow_empty=False):
        return angle_between(self.bearings, self.read_truth(truth)) <= REFERENCE.threshold(alpha)

    def size(self, alpha, *, allow_empty=False):
        return np.full(self.shape, 2 * REFERENCE.threshold(alpha))

    def _columns(self, region, backend):
        return {"start": region[:, 0], "end": region[:, 1]}

    def _take(self, rows):
        return replace(self, bearings=self.bearings[rows])


BEARINGS, TRUTH = np.full(100, 350.0), (350 + np.arange(1.0, 101)) % 360


def test_metrics_and_figures_need_no_edit():
    prediction = Arcs(BEARINGS)
    summary = evaluate.coverage(prediction, TRUTH, 0.1, groups=np.arange(100) % 2)
    assert (summary.coverage, summary.mean_size, summary.calibration_size) == (0.9, 180, 99)
    assert evaluate.coverage_curve(prediction, TRUTH, [0.1, 0.3]).coverage.tolist() == [0.9, 0.7]
    assert plot.set_sizes(prediction).get_xlabel() == "size of the region"
    assert "The guarantee held" in plot.report(prediction, TRUTH, 0.1)
    assert isinstance(prediction.outcomes(TRUTH, 0.1), Outcomes)


def test_dask_needs_no_edit():
    scorer = plausibly.calibrate_regression([0], [1]).scorer
    arguments = {"predictions": da.from_array(BEARINGS, 30)}
    deferred = defer(lambda predictions: Arcs(predictions), scorer, arguments, None)
    assert deferred.covers(TRUTH, 0.1).sum().compute() == 90
    assert deferred.to_frame(0.1).compute().iloc[99].tolist() == [260, 80]
