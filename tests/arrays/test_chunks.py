import numpy as np
import pytest

from plausibly._arrays.chunks import for_chunks, map_batch, map_rows, transpose
from plausibly._saved.files import atomic_write


def test_chunks_give_the_whole_result(rng):
    values = rng.random((40, 1000, 9))
    low, doubled = map_batch(lambda rows: (rows.min(axis=1), 2 * rows), values)
    np.testing.assert_array_equal(low, values.min(axis=-1))
    np.testing.assert_array_equal(doubled, 2 * values)
    np.testing.assert_array_equal(transpose(values.reshape(-1, 9)), values.reshape(-1, 9).T)


def test_nested_calls_do_not_deadlock():
    values = np.ones((8, 300_000))
    sums = map_rows(lambda rows: map_rows(np.negative, rows.reshape(-1)).sum()[None], values)
    assert sums.tolist() == [-300_000] * 8


def test_the_first_failure_is_raised():
    def work(chunk):
        if chunk.start >= 3:
            raise ValueError(chunk.start)

    with pytest.raises(ValueError, match=r"^3$"):
        for_chunks(work, 100, 1, chunk_cells=1)


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")

    def interrupted():
        with atomic_write(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"old"]
