"""Counterexamples of docs/theory.md, and a check that all that the page names exists."""

import re
from functools import reduce
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import plausibly
from plausibly import ClassPrediction, credal, full

TESTS = Path(__file__).parents[1]
PAGE = (TESTS.parent / "docs" / "theory.md").read_text(encoding="utf-8")


def test_every_function_on_the_page_exists():
    names = re.findall(r"`(?:plausibly\.)?(\w+(?:\.\w+)*)`", PAGE)
    dotted = [name for name in names if "." in name or f"`plausibly.{name}`" in PAGE]
    assert len(dotted) > 50
    for name in dotted:
        assert reduce(getattr, name.split("."), plausibly) is not None


def test_every_test_on_the_page_exists():
    named = re.findall(r"`([\w/]+\.py)::(\w+)`", PAGE)
    assert len(named) == PAGE.count("::") > 50
    for path, name in named:
        assert f"\ndef {name}(" in (TESTS / path).read_text(encoding="utf-8"), (path, name)


def test_every_numbered_statement_is_on_the_page():
    cells = " ".join(line.split("|")[1] for line in PAGE.splitlines() if line.startswith("|"))
    lists = re.findall(r"(?:Definition|Theorem|Lemma|Proposition)s? ((?:\d+(?:, | and )?)+)", cells)
    assert set(map(int, re.findall(r"\d+", " ".join(lists)))) == set(range(1, 35))


def test_the_two_highest_density_regions_differ():
    assert not credal.Hull([np.full(10, 0.1)]).plausible_outcomes(0.1).any()
    members = [[0.1, 0.2, 0.6, 0.1], [0.3, 0.2, 0.2, 0.3]]
    small, large = (credal.Hull(members[:count]).highest_density_region(0.2) for count in (1, 2))
    assert (np.flatnonzero(small).tolist(), np.flatnonzero(large).tolist()) == ([1, 2], [0, 2, 3])


def test_the_score_of_example_1_has_the_wrong_sign():
    data, candidates = [0.3, 0.4, 0.6, 0.7], [0, 0.35, 0.5, 1]
    right = full.p_values(data, lambda bag, y: (y - bag.mean()) ** 2, candidates)
    printed = full.p_values(data, lambda bag, y: -((y - bag.mean()) ** 2), candidates)
    np.testing.assert_allclose([right, printed], [[0.2, 0.8, 1, 0.2], [1, 0.4, 0.2, 1]])


def test_tied_scores_give_a_p_value_of_one():
    assert full.p_values([3, 3, 3], lambda bag, y: abs(y - bag.mean()), [3]) == 1


def test_only_a_point_mass_is_additive_and_maxitive():
    events = np.array(list(product([False, True], repeat=3)))
    for others in product([0, 0.25, 1], repeat=2):
        upper = credal.Possibility([1, *others]).upper(events)
        assert np.allclose(upper, events @ [1, *others]) == (others == (0, 0))


def test_noise_on_p_values_breaks_coverage():
    calibration = plausibly.calibrate_regression(np.zeros(999), np.arange(1, 1000))
    p_values = calibration.predict(np.zeros(1000)).p_value(np.arange(1000) + 0.5)
    assert np.mean(p_values <= 0.05) == 0.05
    assert stats.laplace.cdf(0.05 - p_values, scale=0.2).mean() == pytest.approx(0.127, abs=1e-3)


def test_a_contour_gives_away_the_calibration_scores(rng):
    scores = np.sort(rng.random(9))
    credal_set = plausibly.calibrate_regression(np.zeros(9), scores).predict([0.0]).credal_set
    jumps = [credal_set.plausible_outcomes(k / 10).upper[0] for k in range(9, 0, -1)]
    np.testing.assert_allclose(jumps, scores)


def test_the_choquet_integral_of_a_negative_function():
    ignorance, f = credal.Possibility([1, 1]), np.array([-1.0, 0.0])
    assert credal.choquet(f, ignorance) == -1
    assert ignorance.lower(f >= 1) - ignorance.lower(-f >= 1) == 0


def test_the_choquet_integral_may_fall_short_of_the_lower_expectation():
    hull, f = credal.Hull([[0.5, 0, 0.5], [0, 1, 0]]), [0, 1, 2]
    assert (credal.choquet(f, hull), hull.lower_expectation(f)) == pytest.approx((0.5, 1))


def test_mmi_pi_is_not_monotone():
    prediction = ClassPrediction.from_p_values([[1, 0.5], [1, 0.9], [1, 1]])
    np.testing.assert_allclose(prediction.mmi_pi, [0.25, 0.09, 0], atol=1e-12)


def test_stretching_hides_an_input_that_fits_no_class():
    prediction = ClassPrediction.from_p_values([[0.01, 0.01]])
    assert prediction.mmi_pi < prediction.mmi_tv == 0.01
    assert prediction.uncertainty == 1


def test_the_imprecision_of_split_regression():
    prediction = plausibly.calibrate_regression(np.zeros(9), np.arange(1, 10)).predict([0.0])
    printed = 1 + np.mean((1 - np.ceil(10 * (1 - np.arange(0.05, 1, 0.1)))) / 10)
    assert (prediction.mmi_pi[0], printed) == pytest.approx((0.45, 0.55))
