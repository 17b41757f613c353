"""A way to run commands in this process, and small tables to run them on."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from plausibly.cli import main

CLASSES = ["cat", "dog", "émeu"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def table(self):
        return pl.read_csv(self.out.encode(), schema_overrides={"id": pl.String})


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, *, status=0, stdin=b""):
        reader, writer = os.pipe()
        os.write(writer, stdin)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            monkeypatch.setattr("sys.stdin", pipe)
            returned = main(shlex.split(line))
        result = Result(returned, *(part.decode() for part in capsysbinary.readouterr()))
        assert returned == status, result.err
        return result

    return run


@pytest.fixture
def refusal(run):
    """Return the message of a command that must fail and leave no new file."""

    def refusal(line):
        before = set(Path().iterdir())
        result = run(line, status=1)
        assert set(Path().iterdir()) == before
        assert result.err.splitlines()[-1].startswith("Error: ")
        return result.err.splitlines()[-1]

    return refusal


@pytest.fixture
def make_animals(rng):
    def make(rows):
        counts = np.array([rng.multinomial(1000, p) for p in rng.dirichlet([0.4] * 3, rows)])
        labels = rng.multinomial(1, counts / 1000).argmax(axis=1)
        return pl.DataFrame(
            {"id": [f"{row:03}" for row in range(1, rows + 1)], "label": np.take(CLASSES, labels)}
            | dict(zip(CLASSES, counts.T / 1000, strict=True))
        )

    return make


@pytest.fixture
def animals(run, make_animals):
    """Class probabilities, saved as clean.csv and calibrated as clean.model."""
    table = make_animals(40)
    table.write_csv("clean.csv", float_precision=3)
    run("calibrate clean.csv --label label -o clean.model")
    return table


@pytest.fixture
def houses(run, rng):
    """Predicted prices, saved as houses.csv and calibrated as houses.model."""
    predicted = rng.normal(0, 2000, 40).round(2)
    table = pl.DataFrame(
        {
            "id": [f"{row:03}" for row in range(40)],
            "price": (predicted + rng.normal(0, 300, 40)).round(2),
            "prediction": predicted,
        }
    )
    table.write_csv("houses.csv", float_precision=2)
    run("calibrate houses.csv --target price -o houses.model")
    return table


@pytest.fixture
def small_batches(monkeypatch):
    """Read a few rows at a time, so that small tables cross many seams."""
    monkeypatch.setattr("plausibly.cli.tables.table.BATCH_CELLS", 30)
    monkeypatch.setattr("plausibly.cli.tables.table.LEAST_BATCH_ROWS", 1)
    monkeypatch.setattr("plausibly.cli.tables.delimited.SAMPLE_ROWS", 6)
