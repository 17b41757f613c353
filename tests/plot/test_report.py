import os
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup
from matplotlib import pyplot

import plausibly
from plausibly import InputError, PlausiblyWarning, evaluate, plot
from plausibly.prediction.acceptance import Acceptance

NAMES = ["<script>document.title='ran'</script>", '"><img src=x>', "</td></table>&amp;", "猫 $x^^$"]


class Page(HTMLParser):
    """The elements, the text and the table lines of a page."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.text, self.lines, self.in_cell = [], "", [], False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "tr":
            self.lines.append([])
        if tag == "td":
            self.lines[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag != "td"

    def handle_data(self, data):
        self.text += data
        if self.in_cell:
            self.lines[-1][-1] += data

    def line(self, first):
        return next(line for line in self.lines if line[:1] == [first])


def classified(rng, rows, classes=4):
    probs = rng.dirichlet([0.2] * classes, rows)
    return probs, rng.multinomial(1, probs).argmax(axis=1)


@pytest.fixture(scope="module")
def awkward_page():
    probs, columns = classified(np.random.default_rng(0), 600)
    labels = np.array(NAMES)[columns]
    prediction = plausibly.calibrate(probs[:300], labels[:300], classes=NAMES).predict(probs[300:])
    ids = [f"<iframe>{row}" for row in range(300)]
    return plot.report(prediction, labels[300:], 0.1, groups=labels[:300], ids=ids, title=NAMES[0])


def assert_names_are_text(page):
    assert all(name in page.text for name in [*NAMES, "<iframe>"])
    assert not {"script", "iframe", "link", "a"} & {tag for tag, _ in page.elements}
    sources = [attributes["src"] for _, attributes in page.elements if "src" in attributes]
    assert len(sources) == 3
    assert all(source.startswith("data:image/svg+xml") for source in sources)


def test_names_stay_text_and_nothing_is_fetched(awkward_page):
    assert_names_are_text(Page(awkward_page))
    assert not pyplot.get_fignums()


@pytest.mark.skipif(not shutil.which("chromium"), reason="no Chromium")
def test_a_browser_reads_names_as_text(awkward_page, tmp_path):
    (tmp_path / "report.html").write_text(awkward_page, encoding="utf-8")
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={tmp_path / 'profile'}"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags), (tmp_path / "report.html").as_uri()]
    run = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", timeout=120)
    assert_names_are_text(Page(run.stdout))


def test_numbers_are_those_of_the_rows(rng, asarray):
    calibration = plausibly.calibrate(*classified(rng, 1000))
    calibration = evaluate.calibrate_abstention(calibration, *classified(rng, 2000), error=0.1)
    probs, labels = classified(rng, 500)
    ids = pd.Series([f"id{row}" for row in range(500)], index=rng.permutation(500))
    page = Page(plot.report(calibration.predict(asarray(probs)), asarray(labels), 0.1, ids=ids))
    prediction = calibration.predict(probs)
    correct, accept = prediction.label == labels, prediction.accept
    assert "The guarantee held" in page.text
    assert f"for {prediction.region(0.1)[np.arange(500), labels].mean():.1%} of 500" in page.text
    assert f"answers {accept.sum()} rows" in page.text
    assert f"gets {1 - correct[accept].mean():.1%} of them wrong" in page.text
    surest = correct[np.argsort(prediction.uncertainty)[:400]]
    avoided = 1 - np.sum(~surest) / np.sum(~correct)
    assert page.line("20%") == ["20%", "400", f"{surest.mean():.1%}", f"{avoided:.1%}"]
    row = prediction.uncertainty.argmax()
    _, _, guess, members, truth, _ = page.line(f"id{row}")
    assert (int(guess), int(truth)) == (prediction.label[row], labels[row])
    assert sorted(map(int, members.split(", "))) == prediction.sets(0.1)[row]


def test_a_hundred_honest_classes_raise_no_alarm(rng):
    probs, labels = classified(rng, 8000, 100)
    prediction = plausibly.calibrate(probs[:5000], labels[:5000], by_class=True).predict(
        probs[5000:]
    )
    page = plot.report(prediction, labels[5000:], 0.1)
    assert evaluate.coverage(prediction, labels[5000:], 0.1).by_class.coverage.min() < 0.75
    assert "None that these rows can show" in page
    assert "▼" not in page


def test_a_shifted_group_and_a_broken_rule_are_named(rng):
    calibration = plausibly.calibrate(*classified(rng, 1000))
    calibration = replace(calibration, acceptance=Acceptance(0.5, 0.05, 0.05))
    (probs, labels), groups = classified(rng, 1000), np.repeat(["east", "west"], 500)
    labels[500:] = rng.integers(4, size=500)
    page = Page(plot.report(calibration.predict(probs), labels, 0.1, groups=groups))
    assert "The guarantee did not hold" in page.text
    assert "1 of 2: west." in page.text
    assert "misses the aim" in page.text
    assert "▼" in page.line("west")[3]
    assert "▼" not in page.line("east")[3]


def test_regression_reports_what_setting_wide_intervals_aside_buys(rng, asarray):
    scale = 1.0 + rng.permutation(800)
    targets = scale * rng.normal(size=800)
    calibration = plausibly.calibrate_regression(np.zeros(400), targets[:400], scale=scale[:400])
    scale, targets = scale[400:], targets[400:]
    prediction = calibration.predict(asarray(np.zeros(400)), scale=asarray(scale))
    page = Page(plot.report(prediction, targets, 0.1))
    assert page.line("50%")[1::2] == [
        "200",
        f"{np.abs(targets[np.argsort(scale)[:200]]).mean():.0f}",
    ]
    assert page.line(str(scale.argmax()))[3] == f"{targets[scale.argmax()]:,.0f}"


def test_equal_boxes_list_the_largest_errors(rng):
    targets = rng.normal(size=(200, 2))
    prediction = plausibly.calibrate_regression(np.zeros((200, 2)), targets).predict(0 * targets)
    targets[17, 1] = 50
    page = Page(plot.report(prediction, targets, 0.1))
    assert "every interval has the same size" in page.text
    assert page.line("17")[-1] == "no"


def test_too_little_calibration_is_explained():
    prediction = plausibly.calibrate_regression(np.zeros(5), np.arange(5)).predict([0.0])
    with pytest.warns(PlausiblyWarning):
        page = plot.report(prediction, [0], 0.1)
    assert "too few calibration rows" in page
    assert "of the intervals are unbounded" in page


def test_one_row_is_called_a_weak_check_and_the_page_is_reproducible(rng):
    prediction = plausibly.calibrate(*classified(rng, 100)).predict([0.97, 0.01, 0.01, 0.01])
    page = plot.report(prediction, 0, 0.1)
    assert "weak check" in page
    assert page == plot.report(prediction, 0, 0.1)
    with pytest.raises(InputError, match="ids has shape"):
        plot.report(prediction, 0, 0.1, ids=["a", "b"])


def test_a_long_name_is_shortened_and_kept_whole_in_its_title():
    name = '"><' + "x" * 500
    page = plot.report(plausibly.ClassPrediction.from_p_values([[1.0]]), [0], 0.1, ids=[name])
    assert ("bdi", {"title": name}) in Page(page).elements
    assert Page(page).line(f'"><{"x" * 37}…{"x" * 39}')


def test_text_that_claims_to_be_html_stays_text():
    name = Markup("<script>")
    prediction = plausibly.ClassPrediction.from_p_values([[1.0]])
    page = Page(plot.report(prediction, [0], 0.1, ids=[name], groups=[name], title=name))
    assert "script" not in {tag for tag, _ in page.elements}
    assert page.line("<script>")


def test_a_class_that_is_never_found_is_named_first(rng):
    positive = rng.uniform(0, 0.038, 4000)
    probs, labels = (
        np.c_[1 - positive, positive],
        np.where(rng.random(4000) < positive, "ill", "ok"),
    )
    calibration = plausibly.calibrate(probs[:2000], labels[:2000], classes=["ok", "ill"])
    text = Page(plot.report(calibration.predict(probs[2000:]), labels[2000:], 0.05)).text
    assert text.index("The model never finds the class ill") < text.index("The guarantee held")
    assert f"wrong for all {np.sum(labels[2000:] == 'ill')} such rows" in text
    probs[2000 + np.argmax(labels[2000:] == "ill")] = 0, 1
    assert "never finds" not in plot.report(calibration.predict(probs[2000:]), labels[2000:], 0.05)


def test_ids_with_the_index_of_the_truth_in_another_order_are_refused():
    prediction, truth = plausibly.ClassPrediction.from_p_values(np.eye(2)), pd.Series([0, 1])
    with pytest.raises(InputError, match="ids has the same index as truth"):
        plot.report(prediction, truth, 0.1, ids=truth[::-1])
