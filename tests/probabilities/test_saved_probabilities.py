"""Saving and loading, and files of the first release of each kind."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import plausibly
from plausibly import evaluate
from plausibly.probabilities import with_probabilities

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("beside_sets", [False, True])
def test_a_loaded_calibration_predicts_the_same(biased, tmp_path, classes, beside_sets):
    probs, labels = biased if classes == 4 else (biased[0][:, 1], biased[1] == 1)
    groups = np.array(["a", "b"])[np.arange(9000) % 2]
    known, options = (probs[:999], labels[:999]), {"groups": groups[:999]}
    if beside_sets:
        calibration = with_probabilities(plausibly.calibrate(*known, **options), *known, **options)
    else:
        calibration = plausibly.calibrate_probabilities(*known, **options)
    calibration = evaluate.calibrate_abstention(
        calibration, probs[999:], labels[999:], error=0.1, groups=groups[999:]
    )
    calibration.save(tmp_path / "file")
    loaded = plausibly.load(tmp_path / "file")
    assert repr(loaded) == repr(calibration)
    tables = [one.predict(probs, groups=groups).to_frame() for one in (calibration, loaded)]
    assert tables[0].equals(tables[1])


def test_arrays_that_do_not_fit_together_are_refused(biased, tmp_path):
    calibration = plausibly.calibrate_probabilities(biased[0][:999], biased[1][:999])
    steps, ranking = calibration.steps, calibration.ranking
    for change in [
        {"steps": replace(steps, knots=steps.knots[::-1])},
        {"steps": replace(steps, starts=steps.starts + 1)},
        {"steps": replace(steps, pairs=steps.pairs + 1)},
        {"group_names": ("a",)},
        {"ranking": replace(ranking, profiles=None)},
    ]:
        replace(calibration, **change).save(tmp_path / "file")
        with pytest.raises(plausibly.InputError, match="do not fit together"):
            plausibly.load(tmp_path / "file")


def test_version_1_of_two_classes():
    """Group a has scores 0.1, 0.2, 0.2, 0.3, 0.4, 0.4, 0.5 with labels n, y, n, n, y, y, y."""
    calibration = plausibly.load(SAVED / "probabilities-1.plausibly")
    estimate = calibration.predict([0.1, 0.2, 0.35, 0.6], groups="a")
    np.testing.assert_allclose(estimate.credal_set.lower("y"), [0, 1 / 4, 1 / 4, 3 / 4])
    np.testing.assert_allclose(estimate.credal_set.upper("y"), [2 / 5, 1 / 2, 1, 1])
    np.testing.assert_allclose(estimate.confidence, [5 / 7, 3 / 5, 4 / 7, 4 / 5])
    assert estimate.label.tolist() == ["n", "n", "y", "y"]


def test_version_1_of_a_fitted_ranking_beside_sets():
    """The first row was right 45 times in 50, and otherwise class 2; the second 25 times.

    Each of five folds holds ten copies of a row. The mean fit scores the first row above four of
    its folds and below one, and the second above three and below two.
    """
    calibration = plausibly.load(SAVED / "with-probabilities-1.plausibly")
    prediction = calibration.predict([[0.6, 0.3, 0.1], [0.1, 0.8, 0.1]])
    np.testing.assert_allclose(prediction.p_values * 101, [[76, 31, 31], [31, 101, 31]])
    hull = prediction.estimate.credal_set
    np.testing.assert_allclose(hull.lower_bounds.diagonal(), [36 / 41, 15 / 31])
    np.testing.assert_allclose(hull.upper_bounds.diagonal(), [10 / 11, 11 / 21])
    np.testing.assert_allclose(prediction.uncertainty, [0.108595, 0.493043], atol=1e-6)
    assert prediction.estimate.probabilities.argsort().tolist() == [[1, 2, 0], [2, 0, 1]]
