"""Files from pandas, Arrow and Spark keep every value, or are refused by name."""

import bz2
import gzip
import io
import pickle
import sqlite3
import tarfile
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from plausibly.cli.tables.opening import open_table
from plausibly.cli.tables.options import Reading

pytestmark = pytest.mark.usefixtures("houses")
POLARS_1 = pl.__version__ < "2"


def passed_through(run, path="t"):
    run(f"predict houses.model {path} -o out.parquet")
    return pq.read_table("out.parquet").drop_columns(["prediction", "lower", "upper"])


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_a_named_index_of_consecutive_ids_is_kept(run, small_batches, monkeypatch, write):
    monkeypatch.setattr("plausibly.cli.tables.typed.SAMPLE_ROWS", 4)
    frame = pd.DataFrame({"prediction": np.arange(40.0)}, pd.RangeIndex(100, 180, 2, name="nº"))
    getattr(frame, write)("t")
    assert passed_through(run).to_pydict() == {"nº": list(frame.index)}
    getattr(frame.reset_index(drop=True), write)("t")
    assert passed_through(run).column_names == []


def test_far_dates_from_spark_are_kept(run, refusal):
    far = [datetime(9999, 12, 31), datetime(1, 1, 1)]
    columns = {"until": far, "spans": [[{"to": day}] for day in far]}
    fine = pa.array([1, 2], pa.timestamp("ns"))
    table = pa.table(columns | {"fine": fine, "prediction": [1.0, 2.0]})
    pq.write_table(table, "t", use_deprecated_int96_timestamps=True, store_schema=False)
    if POLARS_1:
        assert "may change the timestamps in 'until'" in refusal("predict houses.model t")
        return
    written = passed_through(run)
    assert written.select(list(columns)).to_pydict() == columns
    assert written["fine"].combine_chunks() == fine
    assert "\n9999-12-31T00:00:00.000000," in run("predict houses.model t").out


@pytest.mark.parametrize("zone", ["+05:30", "-03:30"])
def test_a_timestamp_keeps_its_offset(run, zone):
    frame = pd.DataFrame({"at": pd.to_datetime([f"2026-03-04T01:00{zone}"]), "prediction": 1.0})
    frame.to_parquet("t")
    assert str(passed_through(run)["at"][0]) == f"2026-03-04 01:00:00{zone}"
    assert f"\n2026-03-04T01:00:00{zone}," in run("predict houses.model t").out


@pytest.mark.parametrize(
    "cells",
    [
        [{"image": b"\xff"}],
        pd.period_range("2026-03", periods=1, freq="M"),
        pd.interval_range(0, 1),
    ],
)
def test_what_has_no_text_passes_to_parquet_only(run, refusal, cells):
    frame = pd.DataFrame({"odd": cells, "prediction": 1.0})
    frame.to_parquet("t")
    if pl.__version__ < "1.36" and not isinstance(cells, list):
        assert "Upgrade Polars" in refusal("predict houses.model t -o out.parquet")
        return
    pd.testing.assert_series_equal(passed_through(run).to_pandas()["odd"], frame["odd"])
    assert "The column 'odd' is of type" in refusal("predict houses.model t -o out.csv")
    assert "column 'odd'" in refusal("predict houses.model t --prediction odd -o out.parquet")


def test_a_decimal_of_too_many_digits_is_named(refusal):
    amount = pa.array([Decimal("1.5")], pa.decimal256(50, 2))
    pq.write_table(pa.table({"amount": amount, "prediction": [1.0]}), "t")
    message = refusal("predict houses.model t")
    assert "'amount' of t holds decimals of 50 digits" in message or (
        POLARS_1 and "Decimal256" in message
    )


def test_a_folder_of_parts_is_one_table(run, refusal):
    for site, part in [("007", 2), ("007", 10), ("008", 0)]:
        Path(f"t/site={site}").mkdir(parents=True, exist_ok=True)
        frame = pd.DataFrame({"prediction": [1.0, 2.0]}, pd.RangeIndex(part, part + 2, name="id"))
        frame.to_parquet(f"t/site={site}/part.{part}.parquet")
    Path("t/_SUCCESS").touch(), Path("t/site=007/.part.2.parquet.crc").write_text("x")
    assert passed_through(run).to_pydict() == {
        "id": [2, 3, 10, 11, 0, 1],
        "site": ["007"] * 4 + ["008"] * 2,
    }
    assert "would be part of t" in refusal("predict houses.model t -o t/out.parquet")
    Path("t/notes.txt").write_text("x")
    assert "notes.txt is not Parquet" in refusal("predict houses.model t")
    Path("t/_delta_log").mkdir()
    assert "Delta Lake" in refusal("predict houses.model t")


def test_a_late_key_of_json_lines_is_kept(run, refusal):
    Path("t").write_text('{"prediction": 1}\n' * 300 + '{"prediction": 1.5, "note": "x"}\n')
    assert run("predict houses.model t").table.row(-1)[:2] == (1.5, "x")
    Path("t").write_text('{"label": "a", "a": 1, "b": 0}\n')
    assert "no order" in refusal("calibrate t --classes a..b -o m")


@pytest.mark.parametrize("line", ['{"prediction": NaN}', '{"prediction": 1,}', '{"predi'])
def test_a_malformed_json_line_is_named(refusal, line):
    Path("t").write_text(f'{{"prediction": 1}}\n\n{line}\n')
    assert "Line 3 of t is not one JSON record" in refusal("predict houses.model t")


def test_a_format_that_is_not_read_is_named(refusal, houses):
    np.save(array := io.BytesIO(), np.ones(3))
    houses.write_avro(avro := io.BytesIO())
    houses.to_pandas().to_stata(stata := io.BytesIO(), version=118)
    with closing(sqlite3.connect("db")) as database:
        database.execute("create table t (x)")
    with tarfile.open("tar", "w") as archive:
        archive.add("houses.csv")
    files = {
        "a NumPy array": array.getvalue(),
        "an Avro file": avro.getvalue(),
        "a Stata file": stata.getvalue(),
        "an SQLite database": Path("db").read_bytes(),
        "a tar archive": gzip.compress(Path("tar").read_bytes()),
        "a Python pickle": pickle.dumps([1]),
        "a JSON document": houses.write_json().encode(),
        "XML or HTML": houses.to_pandas().to_html().encode(),
        "compressed with bzip2": bz2.compress(b"a,b\n"),
        "compressed with Zstandard": pa.compress(b"a,b\n", "zstd", asbytes=True),
    }
    for kind, content in files.items():
        Path("t").write_bytes(content)
        assert f"t is {kind}, which is not read" in refusal("predict houses.model t")


def test_batches_of_long_cells_are_short(monkeypatch):
    monkeypatch.setattr("plausibly.cli.tables.table.BATCH_BYTES", 2**19)
    embeddings = pl.Series("embedding", np.ones((1000, 768), np.float32)).arr.to_list()
    embeddings.to_frame().write_parquet("t")
    with open_table(Path("t"), Reading()) as table:
        heights = [rows.frame.height for rows in table.batches()]
    assert sum(heights) == 1000
    assert max(heights) * 768 * 4 <= 2**19
