"""Credal sets, from ensembles of 10 members.

probly needs Python 3.12, so it runs in the interpreter named by ``PROBLY_PYTHON``, in which
probly and PyTorch are installed. Every time includes building the set from its arrays.
"""

import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import wasserstein_distance

from benchmarks.harness import Row, clock, duration, race, timed
from plausibly import credal

PROBLY = """
import sys, time, numpy, torch
from probly.quantification.measure import credal_set as measures
from probly.representation.credal_set.torch import TorchConvexCredalSet

measure, path = getattr(measures, sys.argv[1]), sys.argv[2]
members = torch.tensor(numpy.load(path))
measure(TorchConvexCredalSet(tensor=members[:2, :, :3].softmax(-1)), base=2)
times = []
while sum(times) < 2:
    start = time.perf_counter()
    values = measure(TorchConvexCredalSet(tensor=members), base=2)
    times.append(time.perf_counter() - start)
numpy.save(path, values.numpy())
print(min(times))
"""


def ensemble(rows, classes, seed=7):
    """Return (rows, 10, classes): members that share most of their logits."""
    rng = np.random.default_rng(seed)
    logits = rng.standard_normal((rows, 10, classes), np.float32)
    logits += 2.5 * rng.standard_normal((rows, 1, classes), np.float32)
    return softmax(logits.astype(float), axis=-1)


def hull(members):
    return credal.Hull(members, member_axis=1)


def against_probly(work, measure, name, members, *, faster, exact):
    ours, seconds = timed(lambda: measure(hull(members)))
    target = f"{faster}x faster"
    if not (python := os.environ.get("PROBLY_PYTHON")):
        return Row(work, duration(seconds), "probly not run: PROBLY_PYTHON is unset", "", target)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "values.npy")
        np.save(path, members)
        peer_seconds = float(subprocess.check_output([python, "-c", PROBLY, name, path]))
        shortfall = ours - np.load(path)
    # An optimiser that stops early can only fall short of the maximum.
    assert (np.abs(shortfall) if exact else -shortfall).max() < 1e-8
    error = "" if exact else f", short by up to {shortfall.max():.1g} bits"
    gain = peer_seconds / seconds
    peer = f"probly {duration(peer_seconds)}{error}"
    return Row(work, duration(seconds), peer, f"{gain:,.0f}x faster", target, gain >= faster)


def targets():
    for classes in 10, 100:
        work, members = f"hull upper entropy, 1,000 x {classes}", ensemble(1000, classes)
        yield against_probly(
            work, credal.upper_entropy, "upper_entropy", members, faster=10, exact=False
        )
    work, members = "hull Hartley, 1,000 x 10", ensemble(1000, 10)
    yield against_probly(
        work, credal.hartley, "generalized_hartley", members, faster=500, exact=True
    )
    members = ensemble(100_000, 10)
    low, high = members.min(axis=1), members.max(axis=1)
    yield clock(
        "interval lower entropy, exact, 100,000 x 10",
        lambda: credal.lower_entropy(credal.ProbabilityIntervals(low, high)),
        under=2,
    )
    members = np.tile(ensemble(10_000, 100), (10, 1, 1))
    yield clock("hull MMI, 100,000 x 100", lambda: credal.mmi(hull(members)), under=0.5)


def possibility_measures(rows, classes):
    rng = np.random.default_rng(7)
    contour, f = rng.random((rows, classes)) ** 3, rng.normal(size=(rows, classes))
    contour /= contour.max(axis=1, keepdims=True)
    as_belief = credal.Possibility(contour[:2]).to_belief()
    as_set = as_belief if classes <= 100 else credal.Possibility(contour[:2])
    for name, measure in {
        "upper entropy": lambda s: credal.upper_entropy(s),
        "Hartley": lambda s: credal.hartley(s),
        "integral of one function": lambda s: credal.choquet(f[0], s),
        "integral of a function for each row": lambda s: credal.choquet(f[: len(s)], s),
    }.items():
        yield race(
            f"possibility {name}, {rows:,} x {classes:,}",
            lambda measure=measure: measure(credal.Possibility(contour)),
            lambda: np.sort(contour, axis=1),
            name="numpy.sort",
            check=lambda ours, _, measure=measure: assert_allclose(ours[:2], measure(as_set)),
            within=3,
        )


def features(rows):
    """Return a call of each feature, on sets of 10 outcomes that are already built."""
    members = ensemble(rows, 10, seed=8)
    s, f, event = hull(members), np.sin(np.arange(10.0)), np.arange(10) < 3
    mean, cdfs = members.mean(axis=1), members.cumsum(axis=-1)
    intervals, doubted = s.to_intervals(), credal.Contamination(mean, 0.1)
    box = credal.PBox(cdfs.min(axis=1), cdfs.max(axis=1))
    possibility = credal.Possibility(mean / mean.max(axis=1, keepdims=True))
    belief, loss = possibility.to_belief(), np.vstack([1 - np.eye(10), np.full(10, 0.3)])
    return {
        "hull: build": partial(hull, members),
        "hull: lower probability": partial(s.lower, event),
        "hull: Choquet integral": partial(credal.choquet, f, s),
        "hull: highest density region": partial(s.highest_density_region, 0.1),
        "hull: condition": partial(s.condition, event),
        "hull: mutual information": partial(credal.mutual_information, s),
        "hull: total variation to intervals": partial(credal.iipm, s, intervals),
        "hull: Hurwicz, 11 actions": partial(credal.hurwicz, s, loss),
        "hull: maximality, 11 actions": partial(credal.maximality, s, loss),
        "intervals: upper entropy": partial(credal.upper_entropy, intervals),
        "intervals: MMI": partial(credal.mmi, intervals),
        "intervals: includes": partial(intervals.includes, s),
        "intervals: conditional expectation": lambda: intervals.condition(event).lower_expectation(
            f
        ),
        "possibility: upper probability": partial(possibility.upper, event),
        "possibility: coarsen, contaminate, union": lambda: possibility.union(
            possibility.coarsen(0.1).contaminate(0.1)
        ),
        "contamination: Kantorovich": partial(credal.iipm, doubted, mean, functions="kantorovich"),
        "belief: expectation": partial(belief.lower_expectation, f),
        "p-box: expectation": partial(box.lower_expectation, f),
    }


def solver_features(rows):
    """The same for the features that solve a program for each row."""
    members = ensemble(rows, 10, seed=9)
    s, loss = hull(members), np.vstack([1 - np.eye(10), np.full(10, 0.3)])
    few, capacity = hull(ensemble(rows, 4, seed=9)), s.to_capacity()
    belief = credal.Contamination(members[:, 0], 0.1).to_belief()
    return {
        "hull: contains": partial(s.contains, members.mean(axis=1)),
        "hull: extreme points": s.extreme_points,
        "hull: E-admissibility, 11 actions": partial(credal.e_admissibility, s, loss),
        "hull: Dudley MMI, 4 outcomes": partial(credal.mmi, few, functions="dudley"),
        "hull: kernel MMI, 4 outcomes": partial(credal.mmi, few, functions="kernel"),
        "belief: upper entropy": partial(credal.upper_entropy, belief),
        "capacity: Möbius transform": capacity.mobius,
        "capacity: 2-monotonicity": capacity.is_two_monotone,
    }


def sample_features(points):
    x, *y = np.random.default_rng(7).normal([[[1]], [[0]], [[2]]], size=(3, points, 2))
    return {
        "specification test": partial(credal.specification_test, x, y),
        "equality test": partial(credal.equality_test, y, y[::-1]),
        "kernel distance": partial(credal.iipm_from_samples, *y, functions="kernel"),
    }


def scaling(build, sizes, unit):
    calls = [build(size) for size in sizes]
    label = " / ".join(f"{size:,}" for size in sizes)
    for name in calls[0]:
        times = [duration(timed(call[name], budget=0.05)[1]) for call in calls]
        yield Row(f"{name}, {label} {unit}", " / ".join(times))


def rows():
    yield from targets()
    for classes in 10, 100, 1000:
        yield from possibility_measures(10_000_000 // classes, classes)
    x, y = np.random.default_rng(7).normal(size=(2, 100_000))
    yield race(
        "Kantorovich between samples on a line, 100,000 points",
        lambda: credal.iipm_from_samples(x, y),
        lambda: wasserstein_distance(x, y),
        name="SciPy",
        check=assert_allclose,
    )
    yield from scaling(features, (1, 5_000, 50_000), "rows")
    yield from scaling(solver_features, (1, 30, 300), "rows")
    yield from scaling(sample_features, (30, 300, 3000), "points")
