import json
from itertools import product

import numpy as np
import pytest
from scipy.stats import rankdata, sem

from plausibly import InputError
from plausibly.evaluate import compare


def p_value_by_flipping_signs(differences):
    differences = differences[differences != 0]
    ranks = rankdata(np.abs(differences))
    totals = np.array(list(product([-1, 1], repeat=ranks.size))) @ ranks
    return np.mean(np.abs(totals) >= abs(np.sign(differences) @ ranks))


@pytest.mark.parametrize("steps", [[3, -1, 4, 8, 5, -9, 2, 6], [1, 1, 0, 2, -1, 2, 3, 1]])
def test_statistics_match_their_definitions(rng, steps):
    base, differences = rng.random(8), np.array(steps) / 1000
    result = compare({"new": base + differences, "old": base}, baseline="old")
    assert result.mean["old"] == pytest.approx(base.mean())
    assert result.standard_error["old"] == pytest.approx(sem(base))
    assert result.difference["new"] == pytest.approx(differences.mean())
    assert result.difference_error["new"] == pytest.approx(sem(differences))
    assert result.p_value["new"] == pytest.approx(p_value_by_flipping_signs(differences))
    assert (result.higher["new"], result.lower["new"]) == (
        sum(differences > 0),
        sum(differences < 0),
    )


def test_holm_counts_every_measure_but_the_baseline(rng):
    base = rng.random(10)
    result = compare({"base": base, "up": base + rng.random(10), "same": base + 0.1 - 0.1})
    assert result.p_value == pytest.approx({"base": 1, "up": 2 / 1024, "same": 1})
    assert result.adjusted_p_value == pytest.approx({"base": 1, "up": 4 / 1024, "same": 1})
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["seeds"] == 10


def test_a_bar_in_a_name_stays_in_its_cell():
    assert r"| \|set\| | 150.0 ± 50.0 |" in compare({"|set|": [1, 2]}).to_markdown(
        scale=100, digits=1
    )


@pytest.mark.parametrize(
    "results", [{}, {"a": [1]}, {"a": [1, 2], "b": [1, 2, 3]}, {"a": [[1, 2]]}, {"a": [1, np.nan]}]
)
def test_unpaired_results_are_refused(results):
    with pytest.raises(InputError):
        compare(results)


def test_an_unknown_baseline_is_refused():
    with pytest.raises(InputError, match="'b' is not among"):
        compare({"a": [1, 2]}, baseline="b")
