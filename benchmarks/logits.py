"""Logits, small batches and tables, against the lines that a user would write by hand."""

import tracemalloc
import warnings
from math import ceil

import numpy as np
import torch

import plausibly
from benchmarks.harness import Row, clock, race
from benchmarks.inputs import classifier_outputs

ALPHA = 0.1


def logits_and_labels(rows, classes, seed=0):
    """Return float32 logits whose softmax is right, and their labels."""
    generator = torch.Generator().manual_seed(seed)
    logits = 3 * torch.randn(rows, classes, generator=generator)
    return logits, torch.multinomial(logits.softmax(1), 1, generator=generator)[:, 0]


def quantile(scores):
    return scores.kthvalue(ceil((len(scores) + 1) * (1 - ALPHA))).values


def threshold_by_hand(logits, labels):
    return quantile(-torch.log_softmax(logits, 1)[torch.arange(len(labels)), labels])


def nearly_equal(ours, theirs):
    """By hand, float32 moves a few classes over the threshold, and a row may be left empty."""
    filled = theirs.any(1)
    assert (ours[filled] != theirs[filled]).float().mean() < 1e-4


def in_a_running_server(call):
    for _ in range(12_000):
        call()


def lac(rows, classes, faster, dtype=torch.float32):
    known, labels = logits_and_labels(500, classes, seed=1)
    known, new = known.to(dtype), logits_and_labels(rows, classes)[0].to(dtype)
    calibration = plausibly.calibrate(known, labels, logits=True)
    least = -threshold_by_hand(known.float(), labels)

    def ours():
        return calibration.predict(new).region(ALPHA)

    if new.numel() < 100_000:
        in_a_running_server(ours)
    return race(
        f"a LAC region, {rows:,} x {classes:,}, {str(dtype).removeprefix('torch.')}",
        ours,
        lambda: torch.log_softmax(new, 1, dtype=torch.float32) >= least,
        name="PyTorch",
        check=nearly_equal,
        faster=faster,
    )


def calibrating(classes):
    logits, labels = logits_and_labels(2000, classes)
    return race(
        f"calibrate, 2,000 x {classes:,}",
        lambda: plausibly.calibrate(logits, labels, logits=True).reference.threshold(ALPHA),
        lambda: threshold_by_hand(logits, labels),
        name="PyTorch",
        check=lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=1e-5),
        faster=1.5,
    )


def aps(rows, classes):
    known = logits_and_labels(300, classes, seed=1)
    calibration = plausibly.calibrate(*known, logits=True, score="aps")
    new, most = logits_and_labels(rows, classes)[0], calibration.reference.threshold(ALPHA)

    def by_hand():
        descending, order = new.softmax(1).sort(1, descending=True)
        inside = descending.cumsum(1) - descending <= most
        return torch.empty_like(inside).scatter_(1, order, inside)

    return race(
        f"an APS region, {rows:,} x {classes:,}",
        lambda: calibration.predict(new).region(ALPHA),
        by_hand,
        name="PyTorch",
        check=nearly_equal,
        faster=15,
    )


def peak_memory(rows, classes):
    calibration = plausibly.calibrate(*logits_and_labels(500, classes, seed=1), logits=True)
    new = logits_and_labels(rows, classes)[0].numpy()
    calibration.predict(new).region(ALPHA)
    tracemalloc.start()
    calibration.predict(new).region(ALPHA)
    share = tracemalloc.get_traced_memory()[1] / new.nbytes
    tracemalloc.stop()
    work = f"peak memory of a region, {rows:,} x {classes:,}"
    return Row(work, f"{share:.2f} times the input", target="1.4 times", met=share <= 1.4)


def tables():
    calibration = plausibly.calibrate(*classifier_outputs(2000, 10, np.float32, seed=1))
    new = classifier_outputs(1_000_000, 10, np.float32)[0]
    yield clock("sets, 1,000,000 x 10", lambda: calibration.predict(new).sets(ALPHA), under=0.25)
    yield clock(
        "to_frame for pandas, 1,000,000 x 10",
        lambda: calibration.predict(new).to_frame(ALPHA, backend="pandas"),
        under=0.25,
    )


def intervals():
    predictions, targets = np.random.default_rng(0).normal(size=(2, 2000))
    calibration, new = plausibly.calibrate_regression(predictions, targets), predictions[:100]
    return clock(
        "intervals of 100 rows", lambda: calibration.predict(new).region(ALPHA), under=8e-6
    )


def admissible_actions():
    rng = np.random.default_rng(0)
    probs = rng.dirichlet(np.full(100, 0.5), 2200)
    labels = (probs.cumsum(axis=1)[:, :-1] < rng.random((2200, 1))).sum(axis=1)
    with warnings.catch_warnings(action="ignore"):  # So vague a model never finds some classes.
        contour = plausibly.calibrate(probs[:2000], labels[:2000]).predict(probs[2000:]).contour
    sets, errors = plausibly.credal.Possibility(contour), 1 - np.eye(100)
    losses = {
        "0-1 loss": errors,
        "abstention too": np.r_[errors, np.full((1, 100), 0.7)],
        "a random loss": rng.random((100, 100)),
    }
    for name, loss in losses.items():
        yield clock(
            f"e_admissibility, 200 x 100, {name}",
            lambda loss=loss: plausibly.credal.e_admissibility(sets, loss),
        )


def rows():
    for shape in [(10_000, 1000), (400, 50_257), (1_000_000, 10)]:
        yield lac(*shape, faster=2.5)
    for shape in [(64, 1000), (2000, 100), (1, 50_257)]:
        yield lac(*shape, faster=1)
    for dtype in (torch.float16, torch.bfloat16):
        yield lac(10_000, 1000, 1, dtype)
    yield from map(calibrating, (1000, 50_257))
    yield peak_memory(10_000, 1000)
    yield aps(4000, 1000)
    yield aps(80, 50_257)
    yield from tables()
    yield intervals()
    yield from admissible_actions()
