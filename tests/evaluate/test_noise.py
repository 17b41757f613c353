import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import betabinom, binom

from plausibly import InputError
from plausibly.evaluate import coverage_band
from plausibly.prediction.noise import Noise

levels = st.sampled_from([0.013, 0.05, 0.1, 0.37, 0.9])


def assert_is_central_band(band, law, rows, tail=0.005):
    low, high = (round(end * rows) for end in band)
    assert law.cdf(low - 1) <= tail + 1e-9 < law.cdf(low) + 2e-9
    assert law.sf(high) <= tail + 1e-9 < law.sf(high - 1) + 2e-9


@given(st.integers(1, 5000), st.integers(80, 5000), levels)
def test_band_is_that_of_the_beta_binomial(rows, size, alpha):
    misses = int((alpha + 1e-12) * (size + 1))
    band = coverage_band(rows, alpha, calibration_size=size)
    assert_is_central_band(band, betabinom(rows, size + 1 - misses, misses), rows)


@given(st.integers(1, 10**7), levels)
def test_band_without_a_calibration_size_is_binomial(rows, alpha):
    assert_is_central_band(coverage_band(rows, alpha), binom(rows, 1 - alpha), rows)


@pytest.mark.parametrize("size", [10, 30, 1000])
def test_far_tails_are_exact(size):
    misses = (size + 1) // 10
    band = coverage_band(20_000, 0.1, calibration_size=size, confidence=1 - 2e-6)
    assert_is_central_band(band, betabinom(20_000, size + 1 - misses, misses), 20_000, 1e-6)


def test_too_few_calibration_rows_cover_everything():
    assert coverage_band(50, 0.1, calibration_size=5) == (1, 1)
    assert coverage_band(50, 0.1, calibration_size=0) == (1, 1)


def simulate_coverage(rng, size, rows, alpha, trials=20_000):
    rank = size + 1 - int((alpha + 1e-12) * (size + 1))
    thresholds = np.sort(rng.random((trials, size)), axis=1)[:, rank - 1]
    return rng.binomial(rows, thresholds)


def test_split_calibration_leaves_the_band_as_often_as_stated(rng):
    covered = simulate_coverage(rng, 100, 5000, 0.1) / 5000
    low, high = coverage_band(5000, 0.1, calibration_size=100, confidence=0.9)
    assert np.mean(covered < low) == pytest.approx(0.05, abs=0.006)
    assert np.mean(covered > high) == pytest.approx(0.05, abs=0.006)
    assert np.mean(covered < coverage_band(5000, 0.1, confidence=0.9)[0]) > 0.3


def test_band_of_rows_from_unequal_strata(rng):
    sizes, rows = np.array([25, 60, 300]), np.array([2000, 1000, 500])
    covered = sum(simulate_coverage(rng, *pair, 0.1) for pair in zip(sizes, rows, strict=True))
    noise = Noise(sizes, np.repeat(np.arange(3), rows))
    low, high = noise.overall_bands(3500, [0.1], 0.9)
    assert np.mean(covered / 3500 < low) == pytest.approx(0.05, abs=0.01)
    assert 0.02 < np.mean(covered / 3500 > high) < 0.06  # Two moments miss some of the skew.


@pytest.mark.parametrize(
    "options", [{"rows": 0}, {"alpha": 90}, {"calibration_size": -1}, {"confidence": 95}]
)
def test_bad_arguments_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        coverage_band(**{"rows": 10, "alpha": 0.1} | options)
