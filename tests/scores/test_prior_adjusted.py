"""The score for long tails."""

import numpy as np
import pandas as pd
import pytest

import plausibly
from plausibly.scores import PriorAdjusted

PROBS = np.array([[0.8, 0.1, 0.1], [0.6, 0.3, 0.1], [0.5, 0.4, 0.1], [0.5, 0.2, 0.3]])
LABELS, NEW, NAMES = [0, 0, 1, 2], np.array([0.63, 0.22, 0.15]), ["cat", "dog", "emu"]


@pytest.mark.parametrize("logits", [False, True])
@pytest.mark.parametrize(
    "prior",
    [
        [0.7, 0.2, 0.1],
        {"emu": 10, "cat": 70, "dog": 20},
        pd.Series([1, 7, 2], index=["emu", "cat", "dog"]),
        pd.Series([1, 7, 2], index=[2, 0, 1]),
    ],
)
def test_worked_values_survive_saving(prior, logits, tmp_path):
    form = np.log if logits else np.asarray
    options = {"classes": NAMES, "score": PriorAdjusted(prior), "logits": logits}
    plausibly.calibrate(form(PROBS), LABELS, **options).save(tmp_path / "file")
    prediction = plausibly.load(tmp_path / "file").predict(form(NEW))
    np.testing.assert_allclose(prediction.p_values, [0.4, 0.4, 0.6])


@pytest.mark.parametrize("types", ["df", "fd", "de", "ed"])
@pytest.mark.parametrize(
    ("row", "prior", "logits"),
    [
        ([0.7, 0.2, 0.1], [1, 900, 3], False),
        ([3.3, 1.1, 0.7], [7, 1, 2], True),
        (0.993, [1, 500], False),
    ],
)
def test_another_precision_keeps_ties(types, row, prior, logits):
    known, new = (np.array([row], dtype) for dtype in types)
    options = {"score": PriorAdjusted(prior), "logits": logits}
    calibration = plausibly.calibrate(known.repeat(19, axis=0), [0] * 19, **options)
    assert calibration.predict(new).p_values[0, 0] == 1


def test_it_evens_out_coverage_on_a_long_tail():
    rng, prior = np.random.default_rng(0), 0.6 ** np.arange(8)
    labels = rng.choice(8, 20_000, p=prior / prior.sum())
    masses = prior * np.exp(2 * (rng.normal(size=(20_000, 8)) + 2 * np.eye(8)[labels]))
    worst = []
    for score in ("lac", PriorAdjusted(prior)):
        calibration = plausibly.calibrate(masses[:2000], labels[:2000], score=score, normalize=True)
        summary = plausibly.evaluate.coverage(
            calibration.predict(masses[2000:]), labels[2000:], 0.1
        )
        assert summary.held
        worst.append(summary.by_class.coverage.min())
    assert worst[0] < 0.7 < 0.85 < worst[1]


def test_sites_can_share_it(tmp_path):
    score, federated = PriorAdjusted([7, 2, 1]), plausibly.federated
    federated.Plan.for_classes(range(3), score=score).save(tmp_path / "plan")
    plan = federated.Plan.load(tmp_path / "plan")
    probs, labels = PROBS.repeat(10, axis=0), np.repeat(LABELS, 10)
    summary = federated.summarize(probs, labels, site="a", plan=plan, not_private=True)
    exact = plausibly.calibrate(probs, labels, score=score).predict(NEW).p_values
    assert (federated.merge([summary]).predict(NEW).p_values >= exact).all()


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ([1, 0, 1], "add 1 to all counts"),
        ([1, 1], "2 values"),
        ([[1, 1, 1]], "shape"),
        ({"cat": 1, "dog": 1, "cow": 1}, "one for each class"),
    ],
)
def test_bad_priors_are_refused(prior, message):
    with pytest.raises(plausibly.InputError, match=message):
        plausibly.calibrate(PROBS, LABELS, classes=NAMES, score=PriorAdjusted(prior))
