"""What a summary gives away. Its noise cannot be seeded, so each bound here is 7 sigma or more."""

import json
import sys

import numpy as np
import pytest

from plausibly import InputError
from plausibly.federated import Plan, summarize, summarize_regression
from plausibly.federated.privacy_noise import mechanism, variance

pytest.importorskip("opendp")

PROBS, LABELS = [[0.9, 0.1], [0.3, 0.7]], [0, 1]


@pytest.mark.parametrize("epsilon", [1e-6, 0.1, 0.3, 1 / 3, 0.7, 1.0, 7.0, 1e12])
def test_opendp_accounts_for_the_claimed_epsilon(epsilon):
    spent = mechanism(epsilon).map(2)
    assert epsilon * (1 - 1e-12) <= spent <= epsilon


@pytest.mark.parametrize("options", [{}, {"logits": True}, {"score": "aps"}, {"score": "saps"}])
def test_replacing_a_row_moves_the_counts_by_at_most_two(rng, options):
    probs, labels = rng.dirichlet(np.ones(5), 50), rng.choice(5, 50)
    probs = np.log(probs) if "logits" in options else probs
    before = summarize(probs, labels, site="a", not_private=True, **options).counts
    moves = set()
    for row in range(20):
        changed = probs.copy()
        changed[row] = rng.dirichlet(np.full(5, 0.1)) * (1000 if "logits" in options else 1)
        after = summarize(changed, labels, site="a", not_private=True, **options).counts
        moves.add(int(abs(np.subtract(before, after)).sum()))
    assert max(moves) == 2


@pytest.mark.parametrize("epsilon", [None, 0.2])
def test_the_noise_is_on_by_default_fresh_and_of_the_stated_size(epsilon):
    options = {"site": "a", "plan": Plan.for_classes([0, 1], bins=1024), "rng": 0}
    exact = summarize(PROBS, LABELS, not_private=True, **options)
    noisy = [summarize(PROBS, LABELS, epsilon=epsilon, **options) for _ in range(10)]
    noise = np.array([summary.counts for summary in noisy]) - exact.counts
    assert len(np.unique(noise, axis=0)) == 10
    assert noisy[0].epsilon == (epsilon or 1.0)
    assert noise.var() == pytest.approx(variance(epsilon or 1.0), rel=0.2)
    assert abs(noise.mean()) < 0.08 * noise.std()


def public_part(summary):
    fields = json.loads(summary.to_json())
    return {name: value for name, value in fields.items() if name not in ("counts", "rows")}


def test_only_counts_and_rows_depend_on_the_data(rng):
    mild, wild = rng.normal(size=(40, 3)), (500 * rng.normal(size=(7, 3))).astype(np.float16)
    first = summarize(mild, rng.choice(3, 40), site="a", logits=True)
    assert public_part(first) == public_part(summarize(wild, [2] * 7, site="a", logits=True))
    first, second = (
        summarize_regression(x[:, 0], x[:, 1], scale=abs(x[:, 2]), site="a", score_range=5)
        for x in (mild, wild)
    )
    assert public_part(first) == public_part(second)
    assert set(vars(first)) == {"site", "rows", "epsilon", "plan", "counts"}


def test_without_opendp_there_is_no_weaker_noise(monkeypatch):
    monkeypatch.setitem(sys.modules, "opendp.measurements", None)
    with pytest.raises(ImportError, match=r"pip install 'plausibly\[privacy\]'"):
        summarize(PROBS, LABELS, site="a")
    exact = summarize(PROBS, LABELS, site="a", not_private=True)
    assert (sum(exact.counts), exact.private) == (2, False)
    assert "NOT private" in repr(exact)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[({"epsilon": bad}, "epsilon=") for bad in (0, -1, np.inf, np.nan, "1", True)],
        ({"epsilon": 1.0, "not_private": True}, "no epsilon"),
        ({"not_private": "no"}, "True or False"),
        ({"score": lambda probs: -probs / probs.max()}, "score='precomputed'"),
        ({"score": "precomputed"}, "score_range="),
        *[({"site": bad}, "must be a name") for bad in ("", " ", "a\nb", "\x1b[2J", 7, "a" * 201)],
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        summarize(PROBS, LABELS, **{"site": "a"} | options)


@pytest.mark.parametrize("score_range", [None, 0, -1, (2, 1), (0, np.inf), np.nan, (0, 1, 2)])
def test_regression_needs_a_public_range(score_range):
    with pytest.raises(InputError, match="score_range="):
        summarize_regression([1], [2], site="a", score_range=score_range)
