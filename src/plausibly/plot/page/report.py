"""One HTML page that tells a non-specialist how far to trust a batch of predictions."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plausibly import evaluate
from plausibly._arrays.libraries import to_numpy
from plausibly._inputs.errors import InputError, Option
from plausibly._inputs.index import index_of, require_same_order
from plausibly._inputs.numbers import require_shape
from plausibly._inputs.types import Data, Names
from plausibly.evaluate.arguments import Calibrated
from plausibly.evaluate.judged import Judged
from plausibly.evaluate.writing import number
from plausibly.plot.canvas import percent, shortened
from plausibly.plot.page import class_findings, coverage_findings, real_findings
from plausibly.plot.page.evidence import Evidence
from plausibly.prediction.base import Prediction

if TYPE_CHECKING:
    from jinja2 import Environment


class Section(NamedTuple):
    """A template, whether it applies to the evidence, and the values that it needs from that."""

    template: str
    applies: Callable[[Evidence], bool] = lambda evidence: True
    findings: Callable[[Evidence], Mapping[str, object]] = lambda evidence: {}


SECTIONS = [
    Section("class_introduction", class_findings.applies),
    Section("real_introduction", real_findings.applies, real_findings.targets),
    Section("classes_never_found", class_findings.applies, class_findings.never_found),
    Section("verdict"),
    Section("class_headlines", class_findings.applies, class_findings.headlines),
    Section("real_headlines", real_findings.applies, real_findings.headlines),
    Section("breakdown", lambda rows: bool(rows.summary.by_class), coverage_findings.by_class),
    Section("breakdown", lambda rows: bool(rows.summary.by_group), coverage_findings.by_group),
    Section("by_feature", real_findings.has_features, real_findings.by_feature),
    Section("real_distribution", real_findings.has_distribution, real_findings.distribution),
    Section("class_precision", class_findings.applies, class_findings.by_class),
    Section("class_probabilities", class_findings.has_probabilities, class_findings.probabilities),
    Section("class_abstention", class_findings.applies, class_findings.abstention),
    Section("real_abstention", real_findings.applies, real_findings.abstention),
    Section("class_rows", class_findings.applies, class_findings.uncertain_rows),
    Section("real_rows", real_findings.applies, real_findings.uncertain_rows),
    Section("sizes", findings=coverage_findings.sizes),
    Section("levels", findings=coverage_findings.levels),
]


@cache
def environment() -> "Environment":
    """Return the templates, with the filters and macros that they use."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    # Jinja's own `string` would trust a user's object that claims to be HTML.
    templates.filters.update(text=str, grouped="{:,}".format, shortened=shortened)
    templates.filters.update(number=number, percent=percent)
    templates.globals["show"] = templates.get_template("macros.html").module
    return templates


def report(
    prediction: Prediction,
    truth: Names,
    alpha: float,
    *,
    groups: Names | None = None,
    clusters: Names | None = None,
    ignore: Hashable | None = None,
    features: Data | None = None,
    ids: Names | None = None,
    calibration: Calibrated | None = None,
    calibration_size: int | None = None,
    title: str = "How far can these predictions be trusted?",
) -> str:
    """Return a self-contained HTML page, with no scripts and no requests. Save it as UTF-8.

    It says whether the guarantee held, which classes or groups are under-covered, what abstaining
    buys, and which rows are most uncertain. Its verdicts are those of `evaluate.coverage`, whose
    arguments it shares.

    Parameters
    ----------
    features
        Columns in whose bins to look for low coverage, as `evaluate.conditional_coverage` does.
    ids
        What to call each row; by default its pandas index, or else its position from 0. The page
        shows the ids, predictions and truth of up to 15 rows.

    Examples
    --------
    >>> calibration = plausibly.calibrate_regression(np.zeros(99), np.arange(1, 100))
    >>> page = report(calibration.predict(np.zeros(100)), np.arange(1, 101), 0.1)
    >>> "The guarantee held" in page
    True
    """
    noise: dict[str, Any] = {"calibration": calibration, "calibration_size": calibration_size}
    require_same_order(index_of(truth), "truth", ids=ids, groups=groups)
    summary = evaluate.coverage(
        prediction, truth, alpha, groups=groups, clusters=clusters, ignore=ignore, **noise
    )
    require_same_order(prediction.index, "prediction", ids=ids)
    ids = prediction.index if ids is None and prediction.shape else ids
    if ids is not None:
        ids = np.array(ids, object) if isinstance(ids, list | tuple) else to_numpy(ids)
        require_shape(ids, prediction.shape, "ids")
    judged = Judged.of_prediction(prediction, truth, ignore, clusters)
    if features is not None and judged.rows is not None:
        raise InputError(Option("features"), " needs a truth in every row. Drop the others.")
    ids = np.arange(prod(prediction.shape)).reshape(prediction.shape) if ids is None else ids
    prediction, truth, ids = judged.take(prediction), judged.truth, judged.take(ids).reshape(-1)
    if judged.clusters is not None:
        noise["clusters"] = judged.clusters.reshape(prediction.shape)
    basis = (calibration or prediction).basis
    evidence = Evidence(prediction, truth, summary, basis, ids, noise, features)
    answer = "set" if class_findings.applies(evidence) else "interval"
    page = {"summary": summary, "answer": answer, "whole_units": judged.whole_units}
    sections = [
        environment().get_template(f"{template}.html").render(page, **findings(evidence))
        for template, applies, findings in SECTIONS
        if applies(evidence)
    ]
    return environment().get_template("page.html").render(page, title=title, sections=sections)
