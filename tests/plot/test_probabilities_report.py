"""The reliability diagram, and the report's sections on probabilities and on each class."""

import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import plausibly
from plausibly import evaluate, plot
from plausibly.probabilities import with_probabilities

PROBS = [0.9] * 50 + [0.2] * 50
LABELS = ["<b>"] * 35 + ["no"] * 60 + ["<b>"] * 5
CLASSES = ["no", "<b>"]


def lines(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.DOTALL)
    return [re.sub(r"<.*?>", " ", row).split() for row in rows]


def test_the_diagram_draws_each_bin():
    curve = evaluate.reliability(PROBS, LABELS, classes=CLASSES)
    ax = plot.reliability_diagram(curve, ax=Figure().add_subplot())
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[0.2, 0.1], [0.9, 0.7]])
    with pytest.raises(plausibly.InputError, match="reliability"):
        plot.reliability_diagram(PROBS)


def test_the_report_gives_precision_recall_and_the_probabilities_if_there_are_any():
    sets = plausibly.calibrate(PROBS, LABELS, classes=CLASSES)
    page = plot.report(sets.predict(PROBS), LABELS, 0.1)
    assert ["&lt;b&gt;", "40", "50", "70.0%", "87.5%"] in lines(page)
    assert ["no", "60", "50", "90.0%", "75.0%"] in lines(page)
    assert "Log loss" not in page
    page = plot.report(with_probabilities(sets, PROBS, LABELS).predict(PROBS), LABELS, 0.1)
    log_loss = -np.log([0.9, 0.1, 0.8, 0.2]) @ [0.35, 0.15, 0.45, 0.05]
    assert ["the", "model&#39;s", "own", f"{log_loss:.4f}", "0.175", "15.0%"] in lines(page)
