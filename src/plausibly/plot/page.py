"""One HTML page that tells a non-specialist how far to trust a batch of predictions."""

from importlib.resources import files
from typing import Any

import numpy as np

from plausibly import evaluate
from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.numbers import require_shape
from plausibly.evaluate.outcomes import is_regression, read_truth
from plausibly.evaluate.strata import calibration_of
from plausibly.plot import page_classes, page_coverage, page_real
from plausibly.plot.diagnostics import coverage_curve, set_sizes
from plausibly.plot.markup import Markup, figure, join, tag

HEAD = Markup(
    '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">"
)

FINE_PRINT = (
    "The guarantee is an average over many rows. It does not say that any one row is right with "
    "that probability. It assumes that new rows resemble the calibration rows, and this report "
    "assumes that its rows are independent and were used for neither training nor calibration."
)


def report(
    prediction: Any,
    truth: Any,
    alpha: float,
    *,
    groups: Any = None,
    ids: Any = None,
    calibration: Any = None,
    calibration_size: int | None = None,
    title: str = "How far can these predictions be trusted?",
) -> str:
    """Return a self-contained HTML page, with no scripts and no requests. Save it as UTF-8.

    It says whether the guarantee held, which classes or groups are under-covered, what abstaining
    buys, and which rows are most uncertain. Its verdicts are those of `evaluate.coverage`, whose
    arguments it shares.

    Parameters
    ----------
    ids
        What to call each row; by default its position, counted from 0. The page shows the ids,
        predictions and truth of up to 15 rows.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(99), np.arange(1, 100))
    >>> page = report(calibration.predict(np.zeros(100)), np.arange(1, 101), 0.1)
    >>> "The guarantee held" in page
    True
    """
    noise = {"calibration": calibration, "calibration_size": calibration_size}
    summary = evaluate.coverage(prediction, truth, alpha, groups=groups, **noise)
    calibration = calibration_of(prediction) if calibration is None else calibration
    if ids is not None:
        ids = np.array(ids, object) if isinstance(ids, list | tuple) else to_numpy(ids)
        require_shape(ids, prediction.shape, "ids")
    ids = np.arange(summary.rows) if ids is None else ids.reshape(-1)
    findings: page_real.Findings | page_classes.Findings
    if is_regression(prediction):
        findings = page_real.Findings(prediction, read_truth(prediction, truth), summary)
    else:
        acceptance = getattr(calibration, "acceptance", None)
        findings = page_classes.Findings(
            prediction, read_truth(prediction, truth), summary, acceptance
        )
    answer = findings.answer
    body = join(
        tag("h1", title),
        tag("p", findings.introduction()),
        page_coverage.verdict(summary, answer),
        page_coverage.tiles(summary, findings.headlines()),
        page_coverage.parts(summary.by_class, "class", getattr(calibration, "by_class", False)),
        page_coverage.parts(summary.by_group, "group", _is_by_group(summary, calibration)),
        tag("h2", "What does abstaining buy?"),
        findings.abstention(),
        findings.rows(ids),
        tag("h2", f"How large are the {answer}s?"),
        figure(
            lambda ax: set_sizes(prediction, alpha, ax=ax),
            f"The share of rows with each size of {answer}",
            f"A small {answer} is an informative one. Coverage is not promised for each size.",
        ),
        page_coverage.sizes(summary, answer),
        tag("h2", "Would other levels hold too?"),
        figure(
            lambda ax: coverage_curve(prediction, truth, ax=ax, **noise),
            "Observed and promised coverage at error rates from 1% to 50%",
            "The blue dots should lie in the grey range or above it. A brief dip can be chance.",
        ),
        tag("footer", tag("p", FINE_PRINT), tag("p", page_coverage.method(summary))),
    )
    style = Markup(files(__package__).joinpath("report.css").read_text(encoding="utf-8"))
    head = tag("head", HEAD, tag("title", title), tag("style", style))
    return f"<!DOCTYPE html>\n{tag('html', head, tag('body', body), lang='en')}\n"


def _is_by_group(summary: evaluate.Coverage, calibration: Any) -> bool:
    known = getattr(calibration, "group_names", None) or ()
    table = summary.by_group
    return table is not None and not set(map(str, known)).isdisjoint(map(str, table.names))
