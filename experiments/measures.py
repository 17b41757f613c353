"""The measures of uncertainty that the classification experiments compare, and their tables."""

import argparse
from operator import attrgetter
from pathlib import Path

import numpy as np

from plausibly import evaluate

LEVELS = (0.01, 0.05, 0.1, 0.2, 0.3)


def set_size(alpha):
    return lambda prediction: prediction.region(alpha).sum(axis=1)


def largest_probability(prediction):
    return prediction.scores.min(axis=1)


def margin(prediction):
    lowest = np.partition(prediction.scores, 1, axis=1).astype(float)
    return lowest[:, 0] - lowest[:, 1]


# Each maps a prediction to a number for every row, larger for more doubt.
IMPRECISION = {f"`{name}`": attrgetter(name) for name in ("uncertainty", "mmi_tv", "mmi_pi")}
SET_SIZES = {f"set size at {alpha}": set_size(alpha) for alpha in LEVELS}
# These read the LAC score, which is minus the probability, and need no calibration.
BASELINES = {"largest probability": largest_probability, "margin": margin}
MEASURES = IMPRECISION | SET_SIZES | BASELINES


def command_line(description):
    """Return the data folder and the seeds."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="described in docs/experiments/index.md")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("a standard error needs at least 2 seeds")
    return arguments.folder, range(arguments.seeds)


def split(rows, seed, *sizes):
    """Deal row numbers at random into parts of these sizes, and a last part of the rest."""
    return np.split(np.random.default_rng(seed).permutation(rows), np.cumsum(sizes))


def areas(doubts, correct):
    """Return the area under the accuracy-rejection curve of each ranking."""
    return {name: evaluate.rejection_curve(doubt, correct).area for name, doubt in doubts.items()}


def compare(runs, baseline):
    """Compare the results of one ``{measure: number}`` for each seed."""
    by_measure = {name: [run[name] for run in runs] for name in runs[0]}
    return evaluate.compare(by_measure, baseline=baseline)


def mark(comparison, name):
    """Say whether a Wilcoxon test at 5% puts the measure above or below the baseline."""
    if comparison.p_value[name] >= 0.05:
        return ""
    return " ▲" if comparison.difference[name] > 0 else " ▼"


def print_table(header, lines):
    for cells in [header, ["---"] * len(header), *lines]:
        print("|", " | ".join(cells), "|")
    print(flush=True)


def print_comparisons(results, baseline=None, *, digits=2):
    """Print percentages with a line for each measure, from ``{column: [run for each seed]}``."""
    comparisons = [compare(runs, baseline) for runs in results.values()]

    def cell(comparison, name):
        if name not in comparison.mean:
            return "n/a"
        mean, error = 100 * comparison.mean[name], 100 * comparison.standard_error[name]
        verdict = mark(comparison, name) if baseline else ""
        return f"{mean:.{digits}f} ± {error:.{digits}f}{verdict}"

    names = dict.fromkeys(name for comparison in comparisons for name in comparison.mean)
    lines = [[name, *(cell(one, name) for one in comparisons)] for name in names]
    print_table(["measure", *results], lines)
