"""``plausibly evaluate``."""

from json import dumps
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from cyclopts import Parameter

import plausibly
from plausibly._inputs.errors import InputError, warn
from plausibly._inputs.names import preview
from plausibly._inputs.numbers import check_alpha
from plausibly.cli.columns.labelled import Labelled
from plausibly.cli.columns.options import (
    COLUMNS,
    NO_COLUMNS,
    NO_TRUTH,
    Columns,
    Several,
    Truth,
    positions,
)
from plausibly.cli.columns.units import unit_codes
from plausibly.cli.options import (
    USUAL_ALPHA,
    AllowEmpty,
    Alpha,
    Delta,
    ModelPath,
    Seed,
    TablePath,
    refuse,
    refuse_for_probabilities,
)
from plausibly.cli.paths import check_output, write_page
from plausibly.cli.promises.base import Promised, at_levels
from plausibly.cli.real_options import REGRESSION, listed_levels
from plausibly.cli.saved_model import load_model
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import say, show
from plausibly.cli.wording import naming_lines
from plausibly.evaluate import (
    Coverage,
    conditional_coverage,
    coverage,
    distribution_scores,
    is_correct,
    rejection_curve,
)
from plausibly.evaluate.probabilities import probability_summary, uncalibrated_summary
from plausibly.prediction.basis import Basis
from plausibly.prediction.classes import ClassPrediction
from plausibly.prediction.neglect import found_classes, warn_if_never_found
from plausibly.probabilities.estimate import ProbabilityEstimate

NOT_HELD = 3


def evaluate(
    model: ModelPath,
    table: TablePath = Path("-"),
    /,
    *,
    alpha: Alpha = USUAL_ALPHA,
    delta: Delta = None,
    check: bool = False,
    json: bool = False,
    report: Path | None = None,
    allow_empty: AllowEmpty = False,
    seed: Seed = None,
    quantiles: Annotated[str | None, Parameter(group=REGRESSION)] = None,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    id: Annotated[str | None, Parameter(group=COLUMNS)] = None,
    clusters: Annotated[str | None, Parameter(group=COLUMNS, alias="--cluster")] = None,
    features: Annotated[Several, Parameter(group=COLUMNS)] = (),
    reading: Reading = AS_FOUND,
) -> int:
    """Check the guarantee on labelled rows that neither training nor calibration used.

    --group breaks the result down by any column, whether or not calibration had groups.

    Parameters
    ----------
    check
        Exit with status 3 if the guarantee did not hold, overall or for a class or group that
        has its own.
    json
        Write the result as JSON.
    report
        Also write a self-contained HTML page to this file.
    quantiles
        Levels such as 0.1,0.5,0.9. Also judge the distribution: CRPS, PIT and these quantiles.
    features
        Columns in whose bins to look for the lowest coverage.
    clusters
        The column that says which rows belong together, such as a patient's or a sentence's. After
        --joint it names the units, as at calibration by default.
    id
        The column that names rows in the report. By default `id`, or else their line numbers.
    """
    check_alpha(alpha)
    check_output(None, [model, table])
    if allow_empty and features:
        refuse(["allow_empty"], "--features")
    if report is not None:
        check_output(report, [model, table], "--report")
        if allow_empty:
            refuse(["allow_empty"], "--report")
    unused = {"allow_empty": allow_empty, "id": id, "target": truth.target}
    unused |= {"quantiles": quantiles, "features": features, "clusters": clusters}
    saved = at_levels(load_model(model, seed), alpha, delta, columns, **unused)
    calibration: Any = saved.calibration
    if calibration.kind == "probabilities":
        refuse_for_probabilities(alpha, check=check, report=report, **unused)
    data, options = saved.read(table, reading, truth, columns)
    if saved.was_made_from(data):
        reused = f"These are the rows that {model} was calibrated on, so they test nothing."
        if check:
            raise InputError(f"{reused} Give --check other rows.")
        warn(reused)
    if isinstance(saved, Promised):
        return 0 if _promise_held(saved, data, report, json) or not check else NOT_HELD
    if calibration.kind == "probabilities":
        with naming_lines(data.rows.place, calibrated=True):
            figures = _ranking(calibration.predict(data.outputs, **options), data.truth)
        show(dumps(figures, indent=2, allow_nan=False) if json else "\n".join(_lines(figures)))
        return 0
    context: dict[str, Any] = {"groups": data.conditions.get("groups"), "calibration": calibration}
    clusters = clusters or calibration.provenance.get("unit")
    together = None if clusters is None else unit_codes(data, str(clusters), "--clusters")
    context["clusters"] = together
    with naming_lines(data.rows.place, calibrated=True):
        prediction = calibration.predict(data.outputs, **options)
        summary = coverage(prediction, data.truth, alpha, allow_empty=allow_empty, **context)
        binned, further = _features(data, features), dict[str, Any]()
        if quantiles is not None:
            levels = list(listed_levels(quantiles, "--quantiles").values())
            further["distribution"] = distribution_scores(
                prediction, data.truth, levels=levels, clusters=together
            )
        if binned is not None:
            further["by_feature"] = conditional_coverage(
                prediction, data.truth, alpha, features=binned, clusters=together
            )
    ranking = _ranking(prediction, data.truth) if isinstance(prediction, ClassPrediction) else {}
    if report is not None:
        context["features"] = binned
        page = plausibly.plot.report(prediction, data.truth, alpha, ids=_ids(data, id), **context)
        write_page(page, report)
    if json:
        parts = {name: part.to_dict() for name, part in further.items()}
        show(dumps(summary.to_dict() | ranking | parts, indent=2, allow_nan=False))
    else:
        show("\n\n".join([*_paragraphs(summary, ranking), *map(repr, further.values())]))
    return NOT_HELD if check and not (summary.held and _each_held(summary, prediction.basis)) else 0


def _promise_held(saved: Promised, data: Labelled, report: Path | None, json: bool) -> bool:
    """Show how a promise other than coverage fared."""
    with naming_lines(data.rows.place, calibrated=True):
        rates = saved.rates(data)
    if report is not None:
        write_page(plausibly.plot.risk_report(rates), report)
    show(dumps(rates.to_dict(), indent=2, allow_nan=False) if json else repr(rates))
    return rates.held


def _each_held(summary: Coverage, basis: Basis) -> bool:
    """Whether each class and group that has a guarantee of its own got it, allowing for chance."""
    tables = (basis.class_names and summary.by_class, basis.group_names and summary.by_group)
    if short := [name for table in tables if table for name in table.undercovered]:
        say(f"The guarantee did not hold for {preview(short)}.")
    return not short


def _features(data: Labelled, names: Several) -> pl.DataFrame | None:
    """Return the named columns: as numbers where every filled cell is one, and else as text."""
    rows, columns = data.rows, {}
    for column in positions(rows.table, names, "--features"):
        text = rows.text(column).str.strip_chars().replace("", None)
        numbers = rows.parsed([column], data.layout.notation)[:, 0]
        numeric = np.isnan(numbers).sum() == text.null_count()
        columns[rows.table.header[column]] = numbers if numeric else text
    return pl.DataFrame(columns) if columns else None


def _ids(data: Labelled, name: str | None) -> list[str]:
    table = data.rows.table
    if name is None and len(table.names.find("id")) != 1:
        return [f"{table.unit.lower()} {line}" for line in data.rows.lines]
    column = table.column("id" if name is None else name, "--id")
    return data.rows.text(column).to_list()


def _ranking(
    prediction: ClassPrediction | ProbabilityEstimate, labels: np.ndarray
) -> dict[str, Any]:
    """Return how good the single prediction and any probabilities are, and what abstaining buys."""
    correct = is_correct(prediction, labels)
    if isinstance(prediction, ClassPrediction) and prediction.basis.class_names is None:
        columns = prediction.read_truth(labels)
        found = found_classes(columns, correct, len(prediction.classes))
        warn_if_never_found(prediction.classes.tolist(), columns, found)
    figures: dict[str, Any] = {
        "accuracy": float(correct.mean()),
        "rejection_area": float(rejection_curve(prediction.uncertainty, correct).area),
        "abstention": None,
    }
    if prediction.acceptance is not None:
        accepted = correct[prediction.accept]
        figures["abstention"] = {
            "accepted": len(accepted) / len(correct),
            "error": float((~accepted).mean()) if len(accepted) else None,
            "allowed_error": prediction.acceptance.error,
        }
    if isinstance(estimate := getattr(prediction, "estimate", prediction), ProbabilityEstimate):
        figures["probabilities"] = probability_summary(estimate, labels).to_dict()
        figures["model_probabilities"] = uncalibrated_summary(estimate, labels).to_dict()
    return figures


def _lines(ranking: dict[str, Any]) -> list[str]:
    lines = []
    if ranking:
        lines.append(
            f"accuracy {ranking['accuracy']:.3f}, area under the accuracy-rejection curve "
            f"{ranking['rejection_area']:.3f}"
        )
    if abstention := ranking.get("abstention"):
        line = f"accepted {abstention['accepted']:.3f} of the rows"
        if abstention["error"] is not None:
            line += (
                f", with error {abstention['error']:.3f} (allowed {abstention['allowed_error']:g})"
            )
        lines.append(line)
    for key, name in [("probabilities", "calibrated"), ("model_probabilities", "the model's own")]:
        if found := ranking.get(key):
            loss = np.inf if found["log_loss"] is None else found["log_loss"]
            lines.append(
                f"{name} probabilities: log loss {loss:.4f}, Brier score "
                f"{found['brier_score']:.4f}, calibration error {found['calibration_error']:.3f} "
                f"({found['calibration_error_by_chance']:.3f} by chance)"
            )
    return lines


def _paragraphs(summary: Coverage, ranking: dict[str, Any]) -> list[str]:
    lines = [repr(summary), *_lines(ranking)]
    tables = {"class": summary.by_class, "group": summary.by_group, "size": summary.by_size}
    parts = [f"By {name}\n{table!r}" for name, table in tables.items() if table is not None]
    return ["\n".join(lines), *parts]
