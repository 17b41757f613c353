"""Saving and loading, and files of the first release of each kind."""

from dataclasses import replace

import numpy as np
import pytest

import plausibly
from plausibly import evaluate
from plausibly.probabilities import with_probabilities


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
