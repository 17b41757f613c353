"""``plausibly predict``."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from cyclopts import Parameter

import plausibly
from plausibly._arrays.chunks import part_of_job
from plausibly._inputs.numbers import check_alpha
from plausibly._progress import progress_bar
from plausibly.cli.columns.known import known_layout, target_names
from plausibly.cli.columns.layout import Layout
from plausibly.cli.columns.options import NO_COLUMNS, Columns
from plausibly.cli.commands.labelled import randomness
from plausibly.cli.commands.options import AllowEmpty, Alpha, ModelPath, Seed, TablePath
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
    calibration = plausibly.load(model)
    rng = randomness(calibration, seed)
    written = 0

    def batches(layout: Layout, kept: list[int]) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        nonlocal written
        totals = Totals()
        for rows in layout.table.batches(set(layout.outputs) - set(kept)):
            outputs = layout.read_outputs(rows, totals)
            written += len(outputs)
            # Compiled loops take over once the file has proved long enough to repay loading them.
            with naming_lines(rows, calibrated=True), part_of_job(written * len(layout.outputs)):
                prediction = calibration.predict(outputs, **layout.read_conditions(rows), **rng)
                results = _results(prediction, calibration, alpha, allow_empty)
            yield rows.frame[:, kept], results

    with open_table(table, reading) as source:
        layout = known_layout(source, calibration, columns, None)
        layout.announce()
        # A class column has its p-value to stand for it; an interval is read beside its prediction.
        dropped = set() if layout.classes is None else set(layout.outputs)
        kept = [column for column in range(len(source.header)) if column not in dropped]
        _write(source, kept, batches(layout, kept), output)
    if output is not None:
        say(f"Wrote {count(written, 'row')} to {output}.")


def _results(prediction: Any, calibration: Any, alpha: float, allow_empty: bool) -> pl.DataFrame:
    if calibration.kind == "classification":
        return prediction.to_frame(alpha, allow_empty=allow_empty)
    region = prediction.region(alpha, allow_empty=allow_empty)
    ends = {"lower": region.lower, "upper": region.upper}
    if region.joint:
        targets = enumerate(target_names(calibration))
        ends = {f"{end}_{name}": ends[end][:, at] for at, name in targets for end in ends}
    return pl.DataFrame(ends, nan_to_null=True)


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

    def frames(advance: Any) -> Iterator[pl.DataFrame]:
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
