"""Every score equals its definition, written out one cell at a time."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plausibly
from plausibly import InputError
from plausibly.scores import APS, LAC, RAPS, SAPS, Margin


def aps(row, p, u):
    return sum(q for q in row if q > p) + u * p


def rank(row, p):
    return 1 + sum(q > p for q in row)


def saps(row, p, u):
    return u * p if rank(row, p) == 1 else max(row) + 0.3 * (rank(row, p) - 2 + u)


def margin(row, p, u):
    others = list(row)
    others.remove(p)
    return max(others, default=0) - p


DEFINITIONS = {
    LAC(): lambda row, p, u: -p,
    APS(): aps,
    RAPS(penalty=0.3, free_ranks=2): lambda *a: aps(*a) + 0.3 * max(0, rank(*a[:2]) - 2),
    SAPS(penalty=0.3): saps,
    Margin(): margin,
}


@pytest.mark.parametrize("score", DEFINITIONS, ids=str)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=7).filter(any), st.none() | st.floats(0, 1))
def test_definition(score, counts, u):
    row = np.array(counts) / sum(counts)
    found = score(row[None], None if u is None else np.array([[u]]))[0]
    expected = [DEFINITIONS[score](row, p, u or 0) for p in row]
    np.testing.assert_allclose(found, expected, atol=1e-14)


@pytest.mark.parametrize("score", DEFINITIONS, ids=str)
def test_tensors_get_the_same_scores(score, asarray, outputs):
    probs = outputs(20, 7)[0].round(1).astype(np.float32)
    found = score(asarray(probs))
    assert type(found) is type(asarray(probs))
    np.testing.assert_allclose(found.tolist(), score(probs), atol=1e-6)


def test_lac_keeps_the_order_of_probabilities_that_round_to_one():
    logits = np.array([[gap, 0, -3] for gap in (0, 5, 50, 60, 300)], float)
    with localcontext(prec=200):
        exact = [
            [float(sum(Decimal(z).exp() for z in row).ln() - Decimal(own)) for own in row]
            for row in logits
        ]
    np.testing.assert_allclose(LAC().of_logits(logits), exact, rtol=1e-14)


@pytest.mark.parametrize("score", ["lac", "aps", "raps", "saps", "margin", lambda probs: -probs])
def test_logits_and_masses_give_the_probabilities_result(score, outputs):
    (probs, labels), new = outputs(200), outputs(50)[0]
    expected = plausibly.calibrate(probs, labels, score=score).predict(new).p_values
    from_logits = plausibly.calibrate(np.log(probs) + 3, labels, score=score, logits=True)
    np.testing.assert_array_equal(from_logits.predict(np.log(new)).p_values, expected)
    from_masses = plausibly.calibrate(7 * probs, labels, score=score, normalize=True)
    np.testing.assert_array_equal(from_masses.predict(new / 3).p_values, expected)


@pytest.mark.parametrize(
    ("score", "message"),
    [
        ("hinge", "not one of 'lac'"),
        (lambda probs: probs[:, 0], r"returned shape \(5,\)"),
        (lambda probs: probs * np.nan, "Row 0 of scores"),
    ],
)
def test_bad_scores_are_refused(score, message, outputs):
    with pytest.raises(InputError, match=message):
        plausibly.calibrate(*outputs(5), score=score)
