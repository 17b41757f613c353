"""A site's precision, and that of later rows, never lower a p-value."""

from itertools import product

import numpy as np
import pytest

import plausibly
from plausibly.federated import Plan, merge, summarize, summarize_regression
from plausibly.scores import RAPS

torch = pytest.importorskip("torch")

PRECISIONS = [torch.bfloat16, torch.float16, torch.float32, torch.float64]
EXACT = {"site": "a", "not_private": True}


def votes(rng, rows, classes):
    """Return shares of ten votes, which tie within and between rows, and a label drawn by them."""
    shares = rng.multinomial(10, rng.dirichlet([0.7] * classes, rows)) / 10
    return shares, rng.multinomial(1, shares).argmax(axis=1)


def edges_on(scores):
    """Put an edge on every score, where the least rounding moves a row to another bin."""
    return np.unique([-1e3, *scores[np.isfinite(scores)], 1e3])


def test_votes_in_tenths_from_float16_cover_rows_in_float64(rng):
    probs, labels = votes(rng, 24_000, 5)
    summary = summarize(probs[:4000].astype(np.float16), labels[:4000], score="aps", **EXACT)
    assert merge(summary).predict(probs[4000:]).covers(labels[4000:], 0.1).mean() >= 0.9


@pytest.mark.parametrize("score", ["lac", "aps", RAPS(free_ranks=1), "saps", "margin"], ids=str)
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("form", ["probabilities", "logits", "large logits", "masses"])
def test_classes_in_any_two_precisions(rng, score, binary, form):
    shares, labels = votes(rng, 200, 2 if binary else 4)
    logits = np.log(shares + 0.01)
    outputs = {
        "probabilities": shares[:, 1] if binary else shares,
        "logits": logits[:, 1] - logits[:, 0] if binary else logits,
        "large logits": 5 * (logits[:, 1] - logits[:, 0]) if binary else logits + 30,
        "masses": 7.3 * shares,
    }[form]
    options = {"score": score, "logits": "logits" in form, "normalize": form == "masses"}
    pooled = plausibly.calibrate(outputs, labels, **options)
    least, edges = pooled.predict(outputs).p_value(labels), edges_on(pooled.reference.knots)
    plan = Plan.for_classes(pooled.classes, binary=outputs.ndim == 1, bins=edges, **options)
    for site, later in product(PRECISIONS, repeat=2):
        summary = summarize(torch.tensor(outputs).to(site), labels, plan=plan, **EXACT)
        found = merge(summary).predict(torch.tensor(outputs).to(later)).p_value(labels)
        assert (found.numpy() >= least - 1e-6).all(), (site, later)


@pytest.mark.parametrize("score", ["absolute", "quantile", "signed"])
@pytest.mark.parametrize("scaled", [False, True])
def test_regression_in_any_two_precisions(rng, score, scaled):
    point = rng.integers(-300, 300, 200) / 10
    y, scale = point + rng.integers(-20, 20, 200) / 10, rng.choice([0.3, 0.7, 1.1], 200)
    outputs = point[:, None] + [-0.3, 0.3] if score == "quantile" else point

    def inputs(precision):
        given = {"predictions": outputs} | ({"scale": scale} if scaled else {})
        return {name: torch.tensor(values).to(precision) for name, values in given.items()}

    pooled = plausibly.calibrate_regression(targets=y, score=score, **inputs(torch.float64))
    least = pooled.predict(**inputs(torch.float64)).p_value(y).numpy()
    edges = edges_on(np.asarray(pooled.reference.knots))
    plan = Plan.for_regression(score=score, scaled=scaled, bins=edges)
    for site, later in product(PRECISIONS, repeat=2):
        if score == "signed" and site.itemsize == 2:
            with pytest.raises(plausibly.InputError, match="both sides"):
                summarize_regression(targets=y, plan=plan, **inputs(site), **EXACT)
            continue
        summary = summarize_regression(targets=y, plan=plan, **inputs(site), **EXACT)
        found = merge(summary).predict(**inputs(later)).p_value(y)
        assert (found.numpy() >= least - 1e-6).all(), (site, later)
