"""``plausibly predict``."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import polars as pl
from cyclopts import Parameter

from plausibly._arrays.chunks import part_of_job
from plausibly._inputs.numbers import check_alpha
from plausibly._progress import progress_bar
from plausibly.cli.columns.known import known_layout
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import NO_COLUMNS, Columns
from plausibly.cli.commands.draws import table_generator
from plausibly.cli.commands.options import AllowEmpty, Alpha, ModelPath, Seed, TablePath
from plausibly.cli.model import load_model
from plausibly.cli.paths import check_output
from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import AS_FOUND, Reading
from plausibly.cli.tables.table import Table, position_names
from plausibly.cli.tables.totals import Totals
from plausibly.cli.tables.writing import is_parquet, write_table
from plausibly.cli.terminal import count, say
from plausibly.cli.wording import naming_lines


def predict(
    model: ModelPath,
    table: TablePath = Path("-"),
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    alpha: Alpha = 0.1,
    allow_empty: AllowEmpty = False,
    seed: Seed = None,
    columns: Columns = NO_COLUMNS,
    reading: Reading = AS_FOUND,
) -> None:
    """Add a set of classes and its uncertainty, or an interval, to each row of a table.

    The table may be larger than memory. Columns are found by the names that they had at
    calibration.

    Parameters
    ----------
    output
        A .csv, .tsv, .csv.gz or .parquet file. By default, CSV goes to standard output.
    """
    output = None if str(output) == "-" else output
    check_alpha(alpha)
    check_output(output, [model, table])
    is_parquet(output)
    saved = load_model(model, seed)
    written = 0

    def batches(layout: Layout, kept: list[int]) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        nonlocal written
        totals, draws = Totals(), {}
        for rows in layout.table.batches(set(layout.plain_numbers) - set(kept)):
            outputs = layout.read_outputs(rows, totals)
            if saved.randomized and not written:
                draws = {"rng": table_generator(seed, table, layout, rows)}
            written += len(outputs)
            # Compiled loops take over once the file has proved long enough to repay loading them.
            cells = written * len(layout.listed or layout.outputs)
            with naming_lines(rows.place, calibrated=True), part_of_job(cells):
                conditions = layout.read_conditions(rows) | draws
                prediction = saved.calibration.predict(outputs, **conditions)
                results = saved.results(prediction, alpha, allow_empty)
            yield rows.frame[:, kept], results

    with open_table(table, reading) as source:
        layout = known_layout(source, saved, columns, None)
        layout.announce()
        # A class column has its p-value to stand for it; an interval is read beside its prediction.
        dropped = set() if layout.classes is None else set(layout.outputs)
        kept = [column for column in range(len(source.header)) if column not in dropped]
        _write(source, kept, batches(layout, kept), output)
    if output is not None:
        say(f"Wrote {count(written, 'row')} to {output}.")


def _write(
    table: Table,
    kept: list[int],
    batches: Iterator[tuple[pl.DataFrame, pl.DataFrame]],
    output: Path | None,
) -> None:
    first = next(batches)
    header = [table.header[column] for column in kept]
    for name in first[1].columns:
        while table.names.find(name):
            name = f"conformal_{name}"
        header.append(name)
    names = position_names(len(header))
    # A bar would be drawn over rows that go to the same terminal.
    show = None if output or not sys.stdout.isatty() else False

    def frames(advance: Callable[[int], None]) -> Iterator[pl.DataFrame]:
        done = 0
        for others, results in chain([first], batches):
            results.columns = names[len(kept) :]
            others.columns = names[: len(kept)]
            yield others.hstack(results) if kept else results
            if table.progress is not None:
                advance(step := int(1000 * table.progress()) - done)
                done += step

    with progress_bar("Predicting", table.progress and 1000, show=show) as advance:
        write_table(header, frames(advance), output)
