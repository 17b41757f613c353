"""Private summaries, and merging them.

No peer does this, so each step is set against its own non-private counterpart or timed alone.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import plausibly
from benchmarks.harness import clock, race
from benchmarks.inputs import classifier_outputs
from plausibly.federated import Plan, Summary, merge, summarize, summarize_regression


def same_rows(summary, calibration):
    assert summary.rows == calibration.size


def nearly_the_same_region(merged, pooled):
    assert (merged >= pooled).all()
    assert merged.sum() <= 1.25 * pooled.sum()


def summaries():
    for count in [1000, 100_000, 1_000_000]:
        probs, labels = classifier_outputs(count, 10)
        for work, ours, peer, data in [
            ("summarize", summarize, plausibly.calibrate, (probs, labels)),
            (
                "summarize_regression",
                partial(summarize_regression, score_range=10),
                plausibly.calibrate_regression,
                (probs[:, 0].copy(), labels * 1.0),
            ),
        ]:
            yield race(
                f"`{work}`, {count:,} rows",
                partial(ours, *data, site="north"),
                partial(peer, *data),
                name=f"`{peer.__name__}`",
                check=same_rows,
            )


def merges():
    plan = Plan.for_classes(range(100))
    for count in [5, 100, 1000]:
        counts = np.random.default_rng(0).multinomial(1000, np.ones(plan.bins) / plan.bins, count)
        sites = [Summary(str(k), 1000, 1 + k / count, plan, counts[k]) for k in range(count)]
        yield clock(f"`merge`, {count:,} sites with an epsilon each", partial(merge, sites))
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{summary.site}.json") for summary in sites]
            for summary, file in zip(sites, files, strict=True):
                file.write_text(summary.to_json())
            yield clock(f"`merge`, {count:,} files", partial(merge, files))


def regions():
    probs, labels = classifier_outputs(5000, 100, seed=1)
    merged = merge(summarize(probs, labels, site="north", not_private=True))
    pooled = plausibly.calibrate(probs, labels)
    for count in [100, 10_000, 100_000]:
        new = classifier_outputs(count, 100, seed=2)[0]
        yield race(
            f"merged region, {count:,} x 100",
            lambda new=new: merged.predict(new).region(0.1),
            lambda new=new: pooled.predict(new).region(0.1),
            name="pooled calibration",
            check=nearly_the_same_region,
        )


def rows():
    yield from summaries()
    yield from merges()
    yield from regions()
