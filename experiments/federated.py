"""What privacy costs in set size, and what federation gives each of four hospitals.

``python -m experiments.federated DATA_FOLDER``
"""

import argparse
import multiprocessing
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import plausibly
from experiments import datasets
from experiments.measures import print_table
from experiments.measures import split as deal
from plausibly.federated import Plan, bin_count, merge, summarize

ALPHA = 0.1
SITES, SITE_ROWS = 5, 1000


def quality(calibration, probs, labels):
    """Return the coverage and the mean set size."""
    with warnings.catch_warnings(action="ignore", category=plausibly.PlausiblyWarning):
        region = calibration.predict(probs).region(ALPHA)
    return region[np.arange(len(labels)), labels].mean(), region.sum(axis=1).mean()


def with_error(values, digits=3):
    return (
        f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.{digits}f}"
    )


def cifar_split(probs, labels, seed):
    """Return each method's quality on one random division into sites and test rows."""
    known, new = deal(len(labels), seed, SITES * SITE_ROWS)
    parts = np.split(known, SITES)

    def summaries(**options):
        return [summarize(probs[r], labels[r], site=str(k), **options) for k, r in enumerate(parts)]

    tuned = Plan.for_classes(range(probs.shape[1]), bins=bin_count(len(known), sites=SITES))
    default = summaries(epsilon=1)
    calibrations = {
        "pooled rows, not private": plausibly.calibrate(probs[known], labels[known]),
        "exact summaries": merge(summaries(not_private=True)),
        "epsilon 4": merge(summaries(epsilon=4)),
        "epsilon 1 (the default)": merge(default),
        "epsilon 1, `exchangeable=True`": merge(default, exchangeable=True),
        f"epsilon 1, {tuned.bins} bins from `bin_count`": merge(summaries(plan=tuned)),
        "epsilon 0.25": merge(summaries(epsilon=0.25)),
    }
    test = probs[new], labels[new]
    return {name: quality(calibration, *test) for name, calibration in calibrations.items()}


def cifar(folder, splits):
    others, labels = datasets.outputs(folder, "cifar100_netcal3")
    models = {
        "Wide ResNet": datasets.outputs(folder, "cifar100_wide_resnet"),
        "DenseNet": (others[2], labels),
    }
    for model, outputs in models.items():
        runs = [cifar_split(*outputs, seed) for seed in range(splits)]
        results = {name: np.array([run[name] for run in runs]).T for name in runs[0]}
        pooled = next(iter(results.values()))[1]
        lines = [
            [name, with_error(covered, 4), f"{size.mean():.2f}", with_error(size / pooled)]
            for name, (covered, size) in results.items()
        ]
        print_table([f"CIFAR-100, {model}", "coverage", "set size", "over pooled"], lines)


def hospital_splits(folder, splits):
    """Return for each hospital a shared model's calibration and test outputs, split by split."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    features, labels, sites = datasets.heart_disease(folder)
    held = {site: [] for site in dict.fromkeys(sites)}
    for seed in range(splits):
        rng = np.random.default_rng(seed)
        orders = [rng.permutation(np.flatnonzero(sites == site)) for site in held]
        parts = [np.split(rows, [len(rows) // 4, 3 * len(rows) // 4]) for rows in orders]
        training = np.concatenate([part[0] for part in parts])
        model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
        probs = model.fit(features[training], labels[training]).predict_proba(features)
        for site, part in zip(held, parts, strict=True):
            held[site].append([(probs[rows], labels[rows]) for rows in part[1:]])
    return held


def send_summaries(site, own_splits, releases, outbox):
    """At a hospital: write a summary of each split's calibration rows for each kind of release."""
    for split, (known, _) in enumerate(own_splits):
        for release, options in enumerate(releases.values()):
            summarize(*known, site=site, **options).save(outbox / f"{split}-{release}-{site}.json")


def try_calibrations(own_splits, releases, inbox):
    """At a hospital: return (split, method, quality), calibrating alone and then as merged."""
    return [
        [quality(plausibly.calibrate(*known), *new)]
        + [quality(plausibly.load(inbox / f"{split}-{r}"), *new) for r in range(len(releases))]
        for split, (known, new) in enumerate(own_splits)
    ]


def hospitals(folder, splits):
    held = hospital_splits(folder, splits)
    sizes = np.array([len(own[0][0][1]) for own in held.values()])
    tuned = Plan.for_classes([0, 1], bins=bin_count(sizes.sum(), sites=len(held)))
    releases = {
        "exact summaries": {"not_private": True},
        "epsilon 1": {},
        f"epsilon 1, {tuned.bins} bins": {"plan": tuned},
    }
    with ExitStack() as stack:
        post = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        fresh = multiprocessing.get_context("spawn")
        processes = {site: stack.enter_context(ProcessPoolExecutor(1, fresh)) for site in held}
        for site, process in processes.items():
            process.submit(send_summaries, site, held[site], releases, post).result()
        for split, release in np.ndindex(splits, len(releases)):
            files = [post / f"{split}-{release}-{site}.json" for site in held]
            merge(files).save(post / f"{split}-{release}")
        jobs = [
            processes[site].submit(try_calibrations, held[site], releases, post) for site in held
        ]
        results = np.array([job.result() for job in jobs])
    mixture = np.average(results, axis=0, weights=sizes + 1)
    names = [
        f"{site} ({rows})"
        for site, rows in zip([*held, "mixture"], [*sizes, sizes.sum()], strict=True)
    ]
    lines = [
        [
            name,
            *(
                f"{with_error(covered)} ({size.mean():.2f})"
                for covered, size in runs.transpose(1, 2, 0)
            ),
        ]
        for name, runs in zip(names, [*results, mixture], strict=True)
    ]
    print_table(["hospital (calibration rows)", "alone", *releases], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=200)
    arguments = parser.parse_args()
    cifar(arguments.folder, arguments.splits)
    hospitals(arguments.folder, arguments.splits)


if __name__ == "__main__":
    main()
