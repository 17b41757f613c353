"""Venn-Abers against isotonic regression refitted in exact fractions."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import plausibly
from plausibly.probabilities import venn_abers

SCORES, LABELS = [1, 2, 2, 3, 4, 4, 5], [0, 1, 0, 0, 1, 1, 1]


def refit(scores, labels, weights, new, label):
    """Pool equal scores, then adjacent violators, and read the fit at the new score."""
    pooled = {}
    for score, hit, weight in zip([*scores, new], [*labels, label], [*weights, 1], strict=True):
        if weight:
            total, mass = pooled.get(score, (0, 0))
            pooled[score] = total + hit * Fraction(weight), mass + Fraction(weight)
    blocks = []
    for score, (total, mass) in sorted(pooled.items()):
        while blocks and blocks[-1][0] / blocks[-1][1] > total / mass:
            earlier = blocks.pop()
            total, mass = total + earlier[0], mass + earlier[1]
        blocks.append((total, mass, score))
    return next(float(total / mass) for total, mass, last in blocks if last >= new)


@pytest.mark.parametrize(
    ("weights", "lower", "upper"),
    [
        (None, "0 0 1/4 1/4 1/4 2/3 3/4 3/4", "2/5 1/2 1/2 1/2 1 1 1 1"),
        ([1, 2, 1, 3, 1, 1, 2], "0 0 2/7 2/7 2/7 2/3 4/5 4/5", "3/8 3/7 3/7 3/7 1 1 1 1"),
    ],
)
def test_worked_values(weights, lower, upper):
    found = venn_abers(SCORES, LABELS, [1, 1.5, 2, 3, 3.5, 4, 5, 6], weights)
    expected = [[float(Fraction(value)) for value in ends.split()] for ends in (lower, upper)]
    np.testing.assert_allclose(found, expected, atol=1e-15)


@pytest.mark.parametrize("choices", [[1], [0, 1, 2, 7], [2.0**-70, 0.125, 1, 1000]])
def test_it_equals_refitting(choices):
    rng = np.random.default_rng(len(choices))
    for rows in [*range(12), *rng.integers(12, 60, 25)]:
        scores = rng.integers(0, 14, rows)
        labels = (rng.random(rows) < rng.choice([0.5, 0.1]) + scores * rng.choice([0, 0.04])) * 1
        weights, new = rng.choice(choices, rows), np.arange(-1, 29) / 2
        known = scores.tolist(), labels.tolist(), weights.tolist()
        expected = [[refit(*known, score, label) for score in new] for label in (0, 1)]
        np.testing.assert_allclose(venn_abers(scores, labels, new, weights), expected, atol=1e-12)


def test_the_end_that_the_label_selects_is_calibrated():
    """Given any bag of rows, each of which is equally likely to be the new one."""
    scores = np.array([0, 1, 1, 2, 3, 3])
    for labels in map(np.array, product([0, 1], repeat=6)):
        ends = [venn_abers(np.delete(scores, i), np.delete(labels, i), scores[i]) for i in range(6)]
        selected = np.round([pair[t] for pair, t in zip(ends, labels, strict=True)], 12)
        for value in set(selected):
            assert labels[selected == value].mean() == pytest.approx(value)


def test_what_peers_get_wrong():
    assert venn_abers([0.2, 0.4], [1, 0], 0.5).upper == 1
    assert venn_abers([1e-20, 1e-18], [0, 1], [1e-20, 1e-18]).upper.tolist() == [0.5, 1]


def test_infinite_scores_tie_with_each_other():
    found = venn_abers([-np.inf, 0, np.inf], [0, 1, 1], [-np.inf, np.inf])
    np.testing.assert_allclose(found, venn_abers([-1, 0, 1], [0, 1, 1], [-1, 1]))


def test_a_hull_that_unravels_one_point_at_a_time():
    """Each rate is above the one before, until a heavy last row pools them all."""
    scores, rates = np.arange(41).repeat(2), np.append(np.arange(1, 41), 0)
    weights = np.stack([rates, np.append(41 - rates[:-1], 5000)], axis=1).ravel()
    known = scores.tolist(), [1, 0] * 41, weights.tolist()
    expected = [[refit(*known, new, label) for new in (0, 20, 40)] for label in (0, 1)]
    np.testing.assert_allclose(venn_abers(scores, known[1], [0, 20, 40], weights), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, np.nan], [0, 1], [1]), "Row 1 of scores"),
        (([1, 2], [0, 2], [1]), "Row 1 of labels"),
        (([1, 2], [0, 1], [np.nan]), "Row 0 of new_scores"),
        (([1, 2], [0, 1], [1], [1, -1]), "Row 1 of weights"),
        (([1, 2], [0, 1], [1], [1, 1e17]), "lost to rounding"),
        (([1, 2], [0], [1]), "labels has shape"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(plausibly.InputError, match=message):
        venn_abers(*arguments)
