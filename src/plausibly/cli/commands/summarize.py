"""``plausibly summarize``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from cyclopts import Group, Parameter

from plausibly import federated
from plausibly._inputs.errors import InputError
from plausibly.cli.columns.classes import by_options, conformed
from plausibly.cli.columns.fresh import is_regression, labelled_layout, spelled
from plausibly.cli.columns.known import with_known_classes
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.commands.draws import generator
from plausibly.cli.commands.labelled import Labelled, read_fresh, with_labelled_classes
from plausibly.cli.commands.options import (
    USUAL_SCORING,
    Output,
    Scoring,
    Seed,
    TablePath,
    given,
    refuse,
)
from plausibly.cli.model import ClassOutputs
from plausibly.cli.paths import check_output
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines


@Parameter(name="*", group=Group("Privacy and bins", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Release:
    """The terms on which counts leave the site.

    Parameters
    ----------
    epsilon
        The privacy budget (default: 1). Every summary that is released spends it again.
    not_private
        Release the exact counts, which protects nobody.
    plan
        A plan, or another site's summary, whose score, classes and bins to follow.
    bins
        The number of bins, on which all sites must agree.
    score_range
        The size of a very large error, or the lowest and highest score. Regression and precomputed
        scores need it. It is public, so do not take it from these rows.
    """

    epsilon: float | None = None
    not_private: bool = False
    plan: Path | None = None
    bins: int | None = None
    score_range: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None


USUAL_RELEASE = Release()


def summarize(
    table: TablePath = Path("-"),
    /,
    *,
    output: Output,
    site: str,
    truth: Truth = NO_TRUTH,
    columns: Columns = NO_COLUMNS,
    scoring: Scoring = USUAL_SCORING,
    release: Release = USUAL_RELEASE,
    seed: Seed = None,
    reading: Reading = AS_FOUND,
) -> None:
    """Summarize one site's labelled rows with differential privacy, for merge.

    The summary is a small JSON file of noisy counts. --seed never affects that noise. Nothing
    else in it may depend on the rows, so classes need --classes or --plan, and the table is read by
    its header and the options alone.

    Parameters
    ----------
    output
        The JSON file to write.
    site
        A name that no other site uses.
    """
    check_output(output, [table, release.plan])
    refuse(given(columns, "group", "weight"), "a summary")
    if release.not_private:
        refuse(given(release, "epsilon"), "--not-private")
    plan, private = None, not release.not_private
    regression = is_regression(truth, columns)
    if release.plan is not None:
        refuse(given(release, "bins", "score_range"), "--plan")
        plan = federated.Plan.load(release.plan)
        if (plan.kind == "regression") != regression:
            option = "--target" if plan.kind == "regression" else "--label"
            raise InputError(f"{release.plan} is a plan for {plan.kind}. Pass {option}.")
        scoring = _following(plan, scoring)
    elif private and not (regression or columns.classes):
        raise InputError(
            "The classes of a private summary are public, so they must not be found from its "
            "rows. Name them with --classes, as in --classes cat,dog, or pass --plan."
        )
    scoring.check_seed(seed)
    with open_table(table, reading, private=private) as source:
        if regression:
            data = read_fresh(source, truth, columns, scoring)
        else:
            layout = labelled_layout(source, truth, columns)
            data = _read_classes(layout, columns, scoring, plan, private)
    terms = {"site": site, **given(release, "epsilon", "not_private")}
    with naming_lines(data.rows.place):
        if data.layout.classes is None:
            summary = _of_targets(data, scoring, release, plan, terms)
        else:
            summary = _of_classes(
                data, scoring, release, plan, terms | {"rng": generator(seed, site)}
            )
    summary.save(output)
    privacy = f"with epsilon {summary.epsilon:g}" if summary.private else "exactly, WITHOUT privacy"
    say(f"Summarized {count(summary.rows, 'row')} {privacy}. Wrote {output}.")


def _read_classes(
    layout: Layout, columns: Columns, scoring: Scoring, plan: federated.Plan | None, private: bool
) -> Labelled:
    """Read the classes of the plan, or else in an order and spelling that all sites arrive at."""
    if plan is not None:
        planned = ClassOutputs(plan.settings["classes"], plan.settings["binary"], scoring.logits)
        return Labelled.of(with_known_classes(layout, planned, columns))
    rows = None
    if private:
        layout = by_options(layout, columns, names=(), logits=scoring.logits)
    else:
        layout, rows, _ = with_labelled_classes(layout, columns, scoring)
    layout = spelled(layout, labels=())
    classes: Any = layout.classes
    return Labelled.of(layout if layout.is_binary else conformed(layout, sorted(classes)), rows)


def _following(plan: federated.Plan, scoring: Scoring) -> Scoring:
    """Take from the plan what was left out. The library refuses what contradicts it."""
    score = plan.settings["score"]
    planned = {"score": score}
    if plan.kind == "classification":
        planned = {name: plan.settings[name] for name in ("logits", "normalize")}
        if scoring.score in (None, score["name"]):
            planned |= {"score" if name == "name" else name: score[name] for name in score}
    return replace(Scoring(**planned), **given(scoring, *vars(scoring)))


def _bins(release: Release) -> dict[str, Any]:
    ends = release.score_range
    return given(release, "bins") | {"score_range": ends[0] if ends and len(ends) == 1 else ends}


def _of_classes(
    data: Labelled, scoring: Scoring, release: Release, plan: Any, terms: dict[str, Any]
) -> federated.Summary:
    options = {"classes": data.layout.classes, **scoring.for_classes()}
    binary = data.outputs.ndim == 1
    plan = plan or federated.Plan.for_classes(binary=binary, **options, **_bins(release))
    return federated.summarize(data.outputs, data.truth, plan=plan, **options, **terms)


def _of_targets(
    data: Labelled, scoring: Scoring, release: Release, plan: Any, terms: dict[str, Any]
) -> federated.Summary:
    names, score = data.layout.names()["truth"], scoring.for_regression()
    scaled = bool(data.layout.scale)
    plan = plan or federated.Plan.for_regression(
        score=score, scaled=scaled, targets=names, **_bins(release)
    )
    # With their names in the plan, targets that two sites list in different orders cannot merge.
    named = isinstance(plan.settings["targets"], list)
    targets = (
        pl.DataFrame(data.truth.reshape(-1, len(names)), names, orient="row")
        if named
        else data.truth
    )
    return federated.summarize_regression(
        data.outputs, targets, plan=plan, score=score, scale=data.conditions.get("scale"), **terms
    )
