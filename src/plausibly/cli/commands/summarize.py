"""``plausibly summarize``."""

from pathlib import Path

from plausibly import federated
from plausibly._inputs.errors import InputError
from plausibly.cli.columns.options import NO_COLUMNS, NO_TRUTH, Columns, Truth
from plausibly.cli.options import (
    USUAL_RELEASE,
    USUAL_SCORING,
    Output,
    Release,
    Scoring,
    Seed,
    TablePath,
    given,
    refuse,
)
from plausibly.cli.paths import check_output
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.tasks import TASKS, task_of
from plausibly.cli.terminal import count, say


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
    task, plan = task_of(truth, columns, scoring, seed), None
    if release.plan is not None:
        refuse(given(release, "bins", "score_range"), "--plan")
        plan = federated.Plan.load(release.plan)
        if plan.kind != task.kind:
            option = TASKS[plan.kind].truth_name
            raise InputError(f"{release.plan} is a plan for {plan.kind}. Pass --{option}.")
    with open_table(table, reading, private=not release.not_private) as source:
        summary = task.summarize(source, site, release, plan)
    summary.save(output)
    privacy = f"with epsilon {summary.epsilon:g}" if summary.private else "exactly, WITHOUT privacy"
    say(f"Summarized {count(summary.rows, 'row')} {privacy}. Wrote {output}.")
