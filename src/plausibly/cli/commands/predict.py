"""``plausibly predict``."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain
from math import prod
from pathlib import Path
from typing import Any

import polars as pl

from plausibly._arrays.chunks import part_of_job
from plausibly._inputs.numbers import check_alpha
from plausibly._progress import progress_bar
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import NO_COLUMNS, Columns
from plausibly.cli.options import (
    USUAL_ALPHA,
    AllowEmpty,
    Alpha,
    Delta,
    ModelPath,
    Seed,
    TableOutput,
    TablePath,
    given,
    refuse,
    refuse_for_probabilities,
)
from plausibly.cli.paths import check_output
from plausibly.cli.promises.base import Promised, at_levels
from plausibly.cli.real_options import NO_QUESTIONS, Questions
from plausibly.cli.saved_model import load_model
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.tables.totals import Totals
from plausibly.cli.tables.writing import is_parquet, write_table
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines


def predict(
    model: ModelPath,
    table: TablePath = Path("-"),
    /,
    *,
    output: TableOutput = None,
    alpha: Alpha = USUAL_ALPHA,
    delta: Delta = None,
    allow_empty: AllowEmpty = False,
    seed: Seed = None,
    questions: Questions = NO_QUESTIONS,
    columns: Columns = NO_COLUMNS,
    reading: Reading = AS_FOUND,
) -> None:
    """Add a set of classes and its uncertainty, or an interval, to each row of a table.

    The table may be larger than memory. Columns are found by the names that they had at
    calibration. With a file from threshold, risk or screen, it adds what that command says.
    """
    output = None if str(output) == "-" else output
    check_alpha(alpha)
    check_output(output, [model, table])
    is_parquet(output)
    saved = at_levels(load_model(model, seed), alpha, delta, columns, allow_empty=allow_empty)
    region: dict[str, Any] = {"alpha": alpha, "allow_empty": allow_empty}
    if saved.calibration.kind == "probabilities":
        refuse_for_probabilities(alpha, allow_empty=allow_empty)
        region = {}
    if saved.calibration.kind != "regression":
        refuse(given(questions), saved.calibration.kind)
    # A bar would be drawn over rows that go to the same terminal.
    show = None if output or not sys.stdout.isatty() else False
    written = 0

    def answers(layout: Layout, prediction: Any) -> pl.DataFrame:
        if given(questions):
            return questions.answers(prediction, alpha, allow_empty)
        return layout.results(prediction.to_frame(**region))

    def frames(layout: Layout, advance: Callable[[int], None]) -> Iterator[pl.DataFrame]:
        nonlocal written
        totals, draws, done, kept = Totals(), {}, 0, layout.kept
        numbers = set(layout.plain_numbers) - set(kept)
        at_once = isinstance(saved, Promised) and saved.needs_all_rows
        for rows in [source.whole(numbers)] if at_once else source.batches(numbers):
            outputs = layout.read_outputs(rows, totals)
            if not written:
                draws = saved.draws(table, layout, rows)
            written += len(outputs)
            # Compiled loops take over once the file has proved long enough to repay loading them.
            cells = written * prod(outputs.shape[1:])
            with naming_lines(rows.place, calibrated=True), part_of_job(cells):
                if isinstance(saved, Promised):
                    results = saved.results(outputs)
                else:
                    conditions = layout.read_conditions(rows) | draws
                    results = answers(layout, saved.calibration.predict(outputs, **conditions))
            yield rows.frame[:, kept].hstack(results) if kept else results
            if source.progress is not None:
                advance(step := int(1000 * source.progress()) - done)
                done += step

    with open_table(table, reading) as source:
        layout = saved.layout(source, columns)
        layout.announce()
        with progress_bar("Predicting", source.progress and 1000, show=show) as advance:
            first = next(batches := frames(layout, advance))
            write_table(layout.header_of(first), chain([first], batches), output)
    if output is not None:
        say(f"Wrote {count(written, 'row')} to {output}.")
