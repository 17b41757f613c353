"""Outputs in another precision than calibration's: valid, and hardly larger than need be."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from plausibly import calibrate, calibrate_regression
from plausibly._arrays.libraries import to_numpy
from plausibly._arrays.precision import rounded
from plausibly.scores import APS, RAPS, SAPS

SCORES = [
    "lac",
    "aps",
    "raps",
    "saps",
    "margin",
    APS(randomized=True),
    RAPS(free_ranks=1),
    SAPS(randomized=True),
]
HALVES = ["float16", "bfloat16"]


def cast(values, precision):
    return torch.as_tensor(values).to(getattr(torch, precision))


@pytest.mark.parametrize("precision", HALVES)
def test_rounding_is_that_of_a_cast(precision, rng):
    values = (rng.normal(size=20_000) * 10.0 ** rng.integers(-9, 4, 20_000)).astype(np.float32)
    values = np.r_[values, 2.0 ** np.arange(-20, 12), 1 + 2.0 ** np.arange(-12, -6)].astype("f4")
    assert_array_equal(rounded(values, precision), to_numpy(cast(values, precision).float()))


def given_as(kind, probs, rng):
    logits = np.log(probs) * rng.uniform(0.2, 3, (len(probs), 1)) + rng.normal(
        0, 8, (len(probs), 1)
    )
    outputs = {"probs": probs, "logits": logits, "masses": 50 * probs, "binary": probs[:, 0]}
    outputs["binary logits"] = logits[:, 0]
    return outputs[kind].astype(np.float32), {
        "logits": "logits" in kind,
        "normalize": kind == "masses",
    }


@pytest.mark.parametrize("precision", HALVES)
@pytest.mark.parametrize("kind", ["probs", "logits", "masses", "binary", "binary logits"])
@pytest.mark.parametrize("score", [*SCORES, lambda probs: 1 - probs], ids=lambda s: str(s)[:9])
def test_rounding_lowers_no_p_value(score, kind, precision, outputs, rng):
    """Validity follows: each way round, the p-values are at least those of one precision alone."""
    probs, labels = outputs(600, 2 if "binary" in kind else 12)
    fine, options = given_as(kind, probs, rng)
    coarse = cast(fine, precision)
    for old, new in [(fine, coarse), (coarse, fine)]:
        calibration = calibrate(old, labels, score=score, rng=0, **options)
        mixed, alike = (to_numpy(calibration.predict(x, rng=1).p_values) for x in (new, old))
        assert (mixed >= alike).all()
        assert (mixed - alike).mean() < 0.04


@pytest.mark.parametrize("score", ["lac", "aps", "raps", "saps", "margin"])
def test_sets_of_a_thousand_classes_stay_small(score, rng):
    logits = rng.normal(0, 3, (1500, 1000)).astype(np.float32)
    labels, half = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), cast(logits, "bfloat16")

    def size(old, new):
        calibration = calibrate(old[:1200], labels[:1200], logits=True, score=score)
        return to_numpy(calibration.predict(new[1200:]).size(0.1)).mean()

    assert size(logits, half) <= 1.08 * size(logits, half.float())
    assert size(half, logits) == size(half, half)


@pytest.mark.parametrize("precision", HALVES)
@pytest.mark.parametrize("score", ["absolute", "signed", lambda center, y: abs(y / center - 1)])
def test_intervals_allow_for_half_a_step_of_predictions_and_scales(score, precision, rng):
    center, scale = rng.uniform(1, 100, (2, 200)).astype(np.float32)
    y = (center + scale * rng.normal(size=200)).astype(np.float32)
    fine, coarse = (center, scale), (cast(center, precision), cast(scale, precision))
    for old, new in [(fine, coarse), (coarse, fine)]:
        calibration = calibrate_regression(old[0], y, scale=old[1], score=score)
        mixed, alike = (calibration.predict(x, scale=s).region(0.2) for x, s in (new, old))
        assert (to_numpy(mixed.lower) <= to_numpy(alike.lower)).all()
        assert (to_numpy(mixed.upper) >= to_numpy(alike.upper)).all()
        assert to_numpy(mixed.size).mean() < 1.03 * to_numpy(alike.size).mean()
