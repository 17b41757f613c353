"""Indexing, looping over, copying and changing results, in every array library."""

import copy
import pickle
from itertools import islice

import jax
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_array_equal

from plausibly import calibrate, calibrate_regression
from plausibly._arrays.libraries import library_of, to_numpy


@pytest.fixture
def predictions(outputs, asarray):
    probs, labels = outputs(50)
    return [
        calibrate(probs, labels).predict(asarray(probs[:5])),
        calibrate_regression(probs[:, 0], probs[:, 1]).predict(asarray(probs[:5, 0])),
    ]


def test_a_prediction_survives_pickling_and_copying(predictions):
    for prediction in predictions:
        for twin in (pickle.loads(pickle.dumps(prediction)), copy.deepcopy(prediction)):
            assert library_of(twin.uncertainty) == library_of(prediction.uncertainty)
            assert_array_equal(to_numpy(twin.uncertainty), to_numpy(prediction.uncertainty))


def test_a_loop_over_the_rows_ends(predictions):
    region = predictions[1].region(0.1)
    for batch in (*predictions, region):
        assert len(list(islice(batch, 9))) == 5
    with pytest.raises(IndexError):
        region.pieces(5)


@pytest.mark.parametrize(
    "rows", [slice(None, None, -2), [4, 0], pd.Series([1, 2]), np.arange(5) > 2]
)
def test_rows_are_chosen_as_in_numpy(predictions, rows):
    region = predictions[1].region(0.1)
    assert_array_equal(to_numpy(region[rows].lower), to_numpy(region.lower)[rows])
    for prediction in predictions:
        expected = to_numpy(prediction.credibility)[rows]
        assert_array_equal(to_numpy(prediction[rows].credibility), expected)


def test_a_prediction_from_a_compiled_function_knows_its_last_row(outputs):
    probs, labels = outputs(20)
    prediction = jax.jit(calibrate(probs, labels).predict)(probs)
    for rows in (20, [0, 20]):
        with pytest.raises(IndexError):
            prediction[rows]


def test_changing_a_tensor_of_scores_changes_no_region(outputs):
    probs, labels = outputs(50)
    calibration = calibrate(probs, labels)
    prediction = calibration.predict(torch.tensor(probs))
    prediction.scores.neg_()
    assert_array_equal(prediction.region(0.1), calibration.predict(probs).region(0.1))


def test_a_result_first_read_inside_jit_is_good_outside(outputs):
    probs, labels = outputs(50)
    new = jax.numpy.asarray(probs[:5])
    classes = calibrate(probs, labels).predict(new)
    reals = calibrate_regression(probs[:, 0], probs[:, 1]).predict(new[:, 0])
    inside = jax.jit(lambda: (classes.uncertainty, reals.point))()
    assert_array_equal(inside, (classes.uncertainty, reals.point))
