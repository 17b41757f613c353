"""Outputs and labels in the column types of pandas, Polars and Arrow."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from plausibly import InputError, calibrate, calibrate_regression

NAMES = ["d", "b", "a", "c"]


@pytest.mark.parametrize("dtype", ["Float32", "float32[pyarrow]", "Float64"])
def test_nullable_floats_keep_their_precision(dtype):
    rows = np.tile([0.7, 0.2, 0.1], (19, 1))
    frame = pd.DataFrame(rows).astype(dtype)
    for old, new in [(rows, frame), (frame, rows)]:
        assert calibrate(old, [0] * 19).predict(new).p_values[0, 0] == 1
    frame.iloc[7, 1] = pd.NA
    with pytest.raises(InputError, match="Row 7"):
        calibrate(frame, [0] * 19)


@pytest.mark.parametrize(
    "column",
    [
        lambda names: pd.Series(names, dtype="category"),
        lambda names: pd.Series(names, dtype="string[pyarrow]"),
        lambda names: pl.Series(names, dtype=pl.Enum(sorted(NAMES))),
        lambda names: pl.Series(names, dtype=pl.Categorical),
    ],
)
def test_coded_labels_are_matched_by_name(column, outputs):
    probs, labels = outputs(50)
    names = [NAMES[label] for label in labels]
    found = calibrate(probs, column(names), classes=NAMES).predict(probs).p_values
    assert_array_equal(found, calibrate(probs, labels).predict(probs).p_values)
    with pytest.raises(InputError, match="Row 49 of labels is missing"):
        calibrate(probs, column([*names[:-1], None]), classes=NAMES)


def test_one_row_of_a_frame_is_matched_by_name(outputs):
    probs, labels = outputs(50)
    frame = pd.DataFrame(probs, columns=NAMES)
    calibration = calibrate(frame, np.take(NAMES, labels))
    expected = calibration.predict(probs[0]).p_values
    row = frame.assign(note="text").iloc[0].sort_index()
    assert_array_equal(calibration.predict(row).p_values, expected)
    assert_array_equal(calibration.predict(pd.Series(probs[0])).p_values, expected)
    with pytest.raises(InputError, match="no column for 'b'"):
        calibration.predict(row.drop("b"))


def test_a_series_over_the_targets_is_matched_by_name():
    targets = pd.DataFrame(np.arange(1, 20)[:, None] * [1, 100], columns=["small", "large"])
    scale, center = pd.Series({"large": 100, "small": 1}), pd.Series({"large": 5000, "small": 0})
    calibration = calibrate_regression(0 * targets, targets, scale=scale)
    region = calibration.predict(center, scale=scale).region(0.1)
    assert region.pieces() == [([-18, 3200], [18, 6800])]
    assert region.contains(center)
