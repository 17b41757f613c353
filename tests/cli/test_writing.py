"""Outputs keep what passes through, and are written whole or not at all."""

import csv
import errno
import gzip
import io
import os
import signal
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import plausibly
from plausibly.cli import main

CLASSES = ["cat", "dog", "émeu"]
PREDICT = [sys.executable, "-m", "plausibly", "predict", "clean.model"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_other_columns_pass_through_unchanged(run, animals):
    others = [["", "x", "x", "set", "conformal_set"], ["007", " 1.50 ", 'a "b",\r\nc', "", "1e3"]]
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([others[0] + CLASSES, others[1] + [1, 0, 0]])
    header, row = cells(run("predict clean.model t.csv").out)
    assert [header[:5], row[:5]] == others
    assert header[5:7] == ["prediction", "conformal_conformal_set"]
    run("predict clean.model t.csv -o out.parquet")
    assert pl.read_parquet("out.parquet").columns[:3] == ["", "x", "x_2"]


def test_formulas_stay_text(run):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(1)", " =1", "\t=1"]
    harmless = ["-2.5", "+1", "-", "a=b"]
    columns = {"=id": formulas + harmless, "label": ["=a", "b"] * 5, "=a": 0.9, "b": 0.1}
    pl.DataFrame(columns).with_columns(pl.col("=id").cast(pl.Categorical)).write_parquet(
        "t.parquet"
    )
    run("calibrate t.parquet -o m")
    header, *rows = cells(run("predict m t.parquet").out)
    assert [row[0] for row in rows] == ["'" + text for text in formulas] + harmless
    assert (header[0], rows[0][header.index("prediction")]) == ("'=id", "'=a")
    run("predict m t.parquet -o out.parquet")
    assert pl.read_parquet("out.parquet")["=id"].to_list() == formulas + harmless


def test_parquet_types_are_kept_or_spelled_out(run, animals):
    others = pl.DataFrame(
        {"^day$": [date(2026, 3, 4)], "*": [["a"]], "blob": [b"\xff"], "wait": [timedelta(1)]}
    )
    others.hstack(animals[:1, CLASSES]).write_parquet("t.parquet")
    run("predict clean.model t.parquet -o out.parquet")
    assert_frame_equal(pl.read_parquet("out.parquet")[:, :4], others)
    assert cells(run("predict clean.model t.parquet").out)[1][:4] == [
        "2026-03-04",
        '["a"]',
        "ff",
        "P1D",
    ]


def test_the_name_chooses_the_format(run, refusal, animals, small_batches):
    expected = run("predict clean.model clean.csv").out
    run("predict clean.model clean.csv -o out.CSV.gz")
    assert gzip.decompress(Path("out.CSV.gz").read_bytes()).decode() == expected
    run("predict clean.model clean.csv -o out.tsv")
    assert_frame_equal(pl.read_csv("out.tsv", separator="\t"), pl.read_csv(expected.encode()))
    assert ".parquet" in refusal("predict clean.model clean.csv -o out.xlsx")
    assert "no folder" in refusal("predict clean.model clean.csv -o absent/out.csv")


@posix
def test_an_input_is_never_overwritten(refusal, animals):
    Path("soft.csv").symlink_to("clean.csv")
    Path("hard.csv").hardlink_to("clean.csv")
    before = Path("clean.csv").read_bytes()
    for command in [
        "calibrate clean.csv -o ./clean.csv",
        "predict clean.model clean.csv -o soft.csv",
        "predict clean.model clean.csv -o hard.csv",
        "evaluate clean.model clean.csv --report clean.model",
        "abstain clean.model clean.csv --error 0.1 -o clean.model",
    ]:
        assert "is also an input" in refusal(command)
    with Path("clean.csv").open("rb") as source, Path("clean.csv").open("ab") as sink:
        both = subprocess.run(PREDICT, stdin=source, stdout=sink, stderr=subprocess.PIPE)
    assert b"is also an input" in both.stderr
    assert Path("clean.csv").read_bytes() == before


def test_a_read_only_output_is_not_replaced(refusal, animals):
    Path("old.csv").write_text("old")
    Path("old.csv").chmod(0o444)
    assert "old.csv: The file is read-only" in refusal("predict clean.model clean.csv -o old.csv")
    with pytest.raises(PermissionError):
        plausibly.load("clean.model").save("old.csv")
    assert Path("old.csv").read_text() == "old"


@posix
def test_a_loop_of_links_is_named(refusal, animals):
    Path("loop.csv").symlink_to("loop.csv")
    for command in ["calibrate loop.csv -o m", "predict clean.model clean.csv -o loop.csv"]:
        assert "loop.csv: Too many levels" in refusal(command)


def test_files_without_an_inode_are_told_apart_by_name(run, refusal, animals, monkeypatch):
    def without_inode(*arguments, stat=os.stat, **options):
        mode, _, *rest = stat(*arguments, **options)
        return os.stat_result([mode, 0, *rest])

    monkeypatch.setattr(os, "stat", without_inode)
    run("calibrate clean.csv -o clean.model")
    assert "is also an input" in refusal(f"calibrate clean.csv -o {Path('clean.csv').resolve()}")


def test_a_pipe_that_claims_to_be_seekable_is_not_believed(run, animals, monkeypatch):
    class WindowsPipe(io.BufferedReader):
        def seekable(self):
            return True

    animals.write_parquet(content := io.BytesIO())
    reader, writer = os.pipe()
    os.write(writer, content.getvalue()), os.close(writer)
    with io.TextIOWrapper(WindowsPipe(io.FileIO(reader))) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert main(["predict", "clean.model", "-o", "out.csv"]) == 0
    assert Path("out.csv").read_text("utf-8") == run("predict clean.model clean.csv").out


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_closed_pipe_on_windows_is_no_error(animals, monkeypatch, command):
    class ClosedPipe(io.FileIO):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    with io.TextIOWrapper(ClosedPipe("pipe", "w")) as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        assert main([command, "clean.model", "clean.csv"]) == 141


def test_an_interruption_while_importing_gives_no_traceback():
    code = """if True:
        import runpy, sys
        def interrupt(event, arguments):
            if event == "import" and arguments[0] in ("cyclopts", "numpy", "polars"):
                raise KeyboardInterrupt
        sys.addaudithook(interrupt)
        runpy.run_module("plausibly", run_name="__main__")
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_late_error_leaves_the_old_output(refusal, animals, small_batches, name):
    Path(name).write_text("old")
    animals[39, "cat"] = 5.0
    animals.write_csv("bad.csv")
    assert "Line 41" in refusal(f"predict clean.model bad.csv -o {name}")
    assert Path(name).read_text() == "old"


@posix
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_leaves_nothing(refusal, make_animals, animals, name):
    import resource

    make_animals(3000).write_csv("t.csv")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        message = refusal(f"predict clean.model t.csv -o {name}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message == f"Error: {name}: File too large."


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_nothing(animals, number):
    # A background job ignores SIGINT, and so would its child unless there is a handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    before = set(Path().iterdir())
    header, rows = Path("clean.csv").read_bytes().split(b"\n", 1)
    with subprocess.Popen(
        [*PREDICT, "-o", "out.parquet"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdin.write(header + b"\n")
        while set(Path().iterdir()) == before:
            process.stdin.write(rows * 1000)
            time.sleep(0.001)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert set(Path().iterdir()) == before


@posix
def test_a_reader_that_stops_early_is_no_error_message(make_animals, animals):
    make_animals(5000).write_csv("t.csv")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PREDICT, "t.csv"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert len(process.stderr.readlines()) == 1
    assert process.returncode == 141


@pytest.mark.parametrize(("stream", "fault"), [("stdin", "No table"), ("stdout", "is closed")])
def test_a_closed_stream_is_named(animals, monkeypatch, capsysbinary, stream, fault):
    with monkeypatch.context() as patch:
        patch.setattr(sys, stream, None)
        assert main(["predict", "clean.model"]) == 1
    assert fault in capsysbinary.readouterr().err.decode()


def test_a_small_job_loads_nothing_slow(animals):
    code = (
        "import sys; from plausibly.cli import main; "
        "main(['calibrate', 'clean.csv', '-o', 'm']); "
        "main(['predict', 'm', 'clean.csv', '-o', 'o']); "
        "print({'numba', 'scipy', 'sklearn', 'matplotlib', 'pandas', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
