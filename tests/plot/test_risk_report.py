import re

import numpy as np

import plausibly
from plausibly import evaluate, plot


def text(page):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]*>", "", page, flags=re.DOTALL).split())


def test_a_queue_gets_a_verdict_on_each_promise(rng):
    probs = rng.random(1000)
    labels = rng.random(1000) < probs
    queue = plausibly.calibrate_review(probs, labels, recall=0.9, false_positive_rate=0.1)
    rates = evaluate.threshold_rates(queue, probs, labels)
    page = text(plot.risk_report(rates))
    assert "The guarantee held" in page
    assert f"Recall: {rates.recall:.1%} on {labels.sum()} rows; the promise is at least 90%" in page
    assert f"{rates.reviewed:.1%}of the rows go to a person" in page
    page = text(plot.risk_report(evaluate.threshold_rates(queue, probs, np.zeros(1000))))
    assert "did not hold" in page
    assert "none of these rows bears on that" in page


def test_the_label_that_is_found_least_comes_first_and_is_escaped(rng):
    probs = rng.random((300, 2)) * [1, 0.1]
    labels = rng.random((300, 2)) < probs
    prediction = plausibly.calibrate_risk(probs, labels, classes=["a", "<b>"]).predict(probs)
    page = plot.risk_report(evaluate.set_risk(prediction, labels, 0.1))
    assert page.index("<bdi>&lt;b&gt;") < page.index("<bdi>a")


def test_the_report_leaves_padding_out_and_counts_units(outputs):
    probs, labels = (part.reshape(50, 4, *part.shape[1:]) for part in outputs(200))
    labels[:, 3] = -100
    for joint, counted in [(False, "of 150 rows"), (True, "of 50 rows")]:
        prediction = plausibly.calibrate(probs, labels, ignore=-100, joint=joint).predict(probs)
        page = text(plot.report(prediction, labels, 0.1))
        assert counted in page
        assert ("50 clusters of rows" in page, "whole unit" in page) == (not joint, joint)
