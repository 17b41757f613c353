"""The command line, from start to exit, beside Polars reading the input and writing the output"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import plausibly
from benchmarks.harness import Row, clock, duration, memory, peak_megabytes
from benchmarks.inputs import classifier_outputs
from plausibly.cli import main

STREAMED_ROWS, PIECE_ROWS = 20_000_000, 250_000


def outputs(rows, classes, seed=0):
    probs, labels = classifier_outputs(rows, classes, np.float32, seed)
    table = pl.DataFrame(probs, [f"p_{name}" for name in range(classes)])
    return table.with_columns(label=labels).with_row_index("id")


def run(line):
    """Run a command in this process, without its messages."""
    with (
        contextlib.redirect_stderr(io.StringIO()) as messages,
        contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())),
    ):
        assert main(line.split()) == 0, messages.getvalue()


def once(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def ratio(ours, peer):
    return f"{ours / peer:.2f}x slower" if ours > peer else f"{peer / ours:.2f}x faster"


def first_start():
    outputs(1000, 10, seed=1).write_csv("small.csv")
    command = [sys.executable, "-m", "plausibly", "predict", "model", "small.csv", "-o", "out.csv"]
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
    return clock(
        "predict, 1,000 x 10, a new process with no compiled code",
        lambda: subprocess.run(command, check=True, capture_output=True, env=empty_cache),
        under=1,
    )


def streaming(kind):
    piece, copies = outputs(PIECE_ROWS, 10, seed=1).drop("label"), STREAMED_ROWS // PIECE_ROWS
    read, write = getattr(pl, f"read_{kind}"), getattr(pl.DataFrame, f"write_{kind}")
    source, target = Path(f"large.{kind}"), Path(f"out.{kind}")
    write(pl.concat([piece] * copies), source)
    arguments = ["predict", "model", str(source), "-o", str(target)]
    code = f"from plausibly.cli import main; assert not main({arguments})"
    megabytes, ours = once(lambda: peak_megabytes(code))

    result = read(target, n_rows=PIECE_ROWS)
    given = read(source, n_rows=PIECE_ROWS).drop("id").to_numpy()
    expected = plausibly.load("model").predict(given).to_frame(0.1)
    assert_frame_equal(result.drop("id", "set"), expected.drop("set"), check_exact=True)
    target.unlink()

    whole = pl.concat([result.rechunk()] * copies)
    _, peer = once(lambda: (read(source).height, write(whole, target)))
    source.unlink(), target.unlink()
    work = f"predict, {STREAMED_ROWS:,} x 10, {kind}"
    polars = f"Polars {duration(peer)}"
    yield Row(work, duration(ours), polars, ratio(ours, peer), "within 2x", ours < 2 * peer)
    yield memory(f"{work}: peak memory", megabytes, under=1000)


def wide():
    outputs(200, 20_000).write_csv("wide.csv")
    seconds = once(lambda: run("calibrate wide.csv -o other"))[1]
    yield Row("calibrate, 200 x 20,000, csv, once started", duration(seconds))
    ours = once(lambda: run("predict other wide.csv -o out.csv"))[1]
    result = pl.read_csv("out.csv")
    peer = once(lambda: (pl.read_csv("wide.csv"), result.write_csv("out.csv")))[1]
    work = "predict, 200 x 20,000, csv, once started"
    yield Row(work, duration(ours), f"Polars {duration(peer)}", ratio(ours, peer))


def other_commands():
    lines = {
        "calibrate": "calibrate table.csv -o other",
        "predict": "predict other table.csv -o out.csv",
        "evaluate": "evaluate other table.csv --json",
    }
    for rows, classes in [(1000, 10), (25_000, 10), (250_000, 10), (2000, 1000)]:
        outputs(rows, classes).write_csv("table.csv")
        for name, line in lines.items():
            seconds = once(lambda line=line: run(line))[1]
            yield Row(f"{name}, {rows:,} x {classes:,}, csv, once started", duration(seconds))
    table = outputs(25_000, 10, seed=2)
    table.write_csv("commas.csv", separator=";", decimal_comma=True)
    table.write_csv("table.csv.gz", compression="gzip")
    table.write_excel("table.xlsx")
    table.select(target="p_0", prediction="p_1").write_csv("real.csv")
    for name, line in {
        "predict, decimal commas": "predict model commas.csv -o out.csv",
        "predict, gzip": "predict model table.csv.gz -o out.csv",
        "predict, xlsx": "predict model table.xlsx -o out.csv",
        "abstain": "abstain model table.csv.gz --error 0.2 -o other",
        "summarize, exact": "summarize table.csv.gz --site a --not-private -o a.json",
        "calibrate, regression": "calibrate real.csv --target target -o other",
        "predict, regression": "predict other real.csv -o out.csv",
    }.items():
        seconds = once(lambda line=line: run(line))[1]
        yield Row(f"{name}, 25,000 rows, once started", duration(seconds))


def rows():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        outputs(5000, 10).write_parquet("calibration.parquet")
        run("calibrate calibration.parquet -o model")
        yield first_start()
        yield from streaming("parquet")
        yield from streaming("csv")
        yield from other_commands()
        yield from wide()
