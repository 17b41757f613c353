"""Each primitive's array form and kernel equal a direct computation, bit for bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from plausibly._arrays import compiler, rows
from plausibly._arrays.lookup import Lookup, count_below
from plausibly._arrays.precision import round_down


def both_ways(function, *arguments):
    results = []
    for least in (np.inf, 0):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(compiler, "LARGE_JOB_CELLS", least)
            patch.setattr(compiler, "_compiled", set())
            results.append(function(*(np.copy(argument) for argument in arguments)))
    np.testing.assert_array_equal(*results)
    return results[0]


any_float = st.floats(allow_nan=False) | st.sampled_from([0.0, 1.0, -1.0, 0.5])


@given(st.lists(st.lists(any_float, max_size=30), min_size=1, max_size=4), st.lists(any_float))
def test_lookup_equals_searchsorted(functions, others):
    knots = [np.append(np.sort(values), np.inf) for values in functions]
    starts = np.cumsum([0, *map(len, knots)])
    every = np.concatenate(knots)
    with np.errstate(over="ignore"):
        x = np.concatenate([others, every, np.nextafter(every, 0), np.nextafter(every, np.inf)])
    lookup = Lookup(every, np.arange(len(every), dtype=float), starts)
    which = np.arange(len(knots))[:, None]
    found = both_ways(lookup, np.tile(x, (len(knots), 1)), which)
    expected = [np.searchsorted(values, x) for values in knots] + starts[:-1, None]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lookup_among_crowded_and_tied_knots(dtype, rng):
    scores = np.concatenate([-1 / (1 + np.exp(rng.normal(0, 20, 9000))), rng.normal(5, 1e-6, 999)])
    knots = np.append(np.sort(scores[::2]), np.inf).astype(dtype)
    lookup = Lookup(knots, np.arange(len(knots), dtype=float), np.array([0, len(knots)]))
    found = both_ways(lookup, scores.astype(dtype))
    np.testing.assert_array_equal(found, np.searchsorted(knots, scores.astype(dtype)))


close = [0.0, 0.25, 0.25 + 2**-54, 0.25 + 2**-53, 1e-310, 1.0]
matrices = arrays(
    float,
    st.tuples(st.integers(1, 5), st.integers(1, 20)),
    elements=st.floats(0, 1) | st.sampled_from(close),
)


@given(matrices)
def test_mass_above_equals_all_pairs(values):
    mass, rank = both_ways(rows.mass_above, values)
    larger = values[:, None, :] > values[:, :, None]
    np.testing.assert_array_equal(rank, larger.sum(axis=2))
    np.testing.assert_allclose(mass, (larger * values[:, None, :]).sum(axis=2), rtol=1e-13)


@given(matrices)
def test_row_statistics(values):
    ordered = np.sort(values, axis=1)
    padded = np.pad(ordered, ((0, 0), (1, 0)), constant_values=-np.inf)
    np.testing.assert_array_equal(both_ways(rows.top_two, values), padded[:, :-3:-1].T)
    np.testing.assert_array_equal(both_ways(rows.least_column, values), values.argmin(axis=1))
    ordered[:, -1] = 1
    squares = (np.diff(ordered, axis=1, prepend=0) ** 2).sum(axis=1)
    np.testing.assert_allclose(both_ways(rows.gap_sum, values), (1 - squares) / 2, atol=1e-14)
    expected = values < 0.1
    expected[np.arange(len(values)), values.argmin(axis=1)] = True
    np.testing.assert_array_equal(both_ways(rows.with_least_column, values < 0.1, values), expected)


def test_sorting_at_every_width(rng):
    for width in range(1, 131):
        values = rng.random((53, width)).round(2)
        np.testing.assert_array_equal(both_ways(rows.sort_rows, values), np.sort(values, axis=1))


def test_float32_masses_agree(rng):
    values = rng.dirichlet(np.full(300, 0.05), 20).astype(np.float32)
    assert both_ways(rows.mass_above, values)[0].dtype == np.float32


@given(st.floats(allow_nan=False))
def test_round_down_gives_the_largest_float32_not_above(value):
    rounded = round_down(np.array([value]), np.float32)[0]
    assert float(rounded) <= value or value < float(np.finfo(np.float32).min)
    with np.errstate(over="ignore"):
        assert value == np.inf or float(np.nextafter(rounded, np.float32(np.inf))) > value


@pytest.mark.parametrize("total", [7, 2**15 - 1, 2**15, 2**26])
@pytest.mark.parametrize("width", [1, 2, 100, 200])
def test_gap_sums_of_counts_are_exact(total, width, rng):
    counts = rng.integers(1, total + 1, (200, width))
    levels = np.sort(counts, axis=1)
    levels[:, -1] = total
    expected = (np.diff(levels, axis=1) * levels[:, :-1]).sum(axis=1)
    found = both_ways(lambda shares: rows.gap_sum(shares, total), counts / total)
    np.testing.assert_array_equal(found, expected / total**2)
    np.testing.assert_allclose(both_ways(rows.gap_sum, counts / total), found, atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "fault", [[0, 0], [np.nan, 0], [np.inf, 0], [np.inf, -np.inf], [0.02, 0], [-0.5, 0.5]]
)
def test_unit_sums(fault, dtype, rng):
    values = rng.dirichlet(np.ones(40), 9).astype(dtype)
    values[4, 7:9] += fault
    valid = both_ways(lambda values: rows.has_unit_sums(values, 0.01, -1e-3), values)
    assert valid == (fault == [0, 0])


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 8, 1000])
def test_counting_by_halves_is_numpys_search(size, rng):
    knots, x = np.sort(rng.normal(size=size).round(1)), rng.normal(size=(4000, 5)).round(1).T
    x[0, :2] = -np.inf, np.inf
    np.testing.assert_array_equal(count_below(knots, x), knots.searchsorted(x))
