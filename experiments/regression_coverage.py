"""Coverage and width of split, CV+ and full conformal ridge regression on four public data sets.

``python -m experiments.regression_coverage DATA_FOLDER [--splits N]``
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from experiments.datasets import regression_table
from plausibly import ConformalRegressor, PlausiblyWarning, full

ALPHA = 0.1
PENALTY = 1.0
TRAINING_ROWS = (30, 100, 400)
SCALING_ROWS = 100
TEST_ROWS = 200

METHODS = {
    "split, 25%": ConformalRegressor(Ridge(PENALTY), calibration_size=0.25),
    "split, 30%": ConformalRegressor(Ridge(PENALTY), calibration_size=0.3),
    "split, 50%": ConformalRegressor(Ridge(PENALTY), calibration_size=0.5),
    "CV+, 10 folds": ConformalRegressor(Ridge(PENALTY), cv=10),
    "full": full.Ridge(PENALTY),
}

DATA = {
    "airfoil": ("airfoil (dB)", 1),
    "energy": ("energy (heating load)", 1),
    "wine": ("red wine (grades)", 1),
    "housing": ("California housing ($1,000)", 1000),
}


def one_split(X, y, n, seed):
    """Return the coverage and the mean width of each method."""
    order = np.random.default_rng(seed).permutation(len(y))
    scaling, test, training, _ = np.split(order, np.cumsum([SCALING_ROWS, TEST_ROWS, n]))
    # Scaling by rows of its own keeps the training and test rows exchangeable.
    standardise = StandardScaler().fit(X[scaling]).transform
    known, new = standardise(X[training]), standardise(X[test])
    regions = [
        model.fit(known, y[training]).predict_credal(new).region(ALPHA)
        for model in METHODS.values()
    ]
    return [(region.contains(y[test]).mean(), region.size.mean()) for region in regions]


def with_error(values, digits):
    return f"{values.mean():.{digits}f} ± {values.std(ddof=1) / len(values) ** 0.5:.{digits}f}"


def cell(coverage, width):
    if np.isinf(width).all():
        return "whole line"
    digits = max(0, 2 - int(np.log10(np.median(width))))
    return f"{100 * coverage.mean():.1f}%, {with_error(width, digits)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=200)
    arguments = parser.parse_args()
    # Too few calibration rows give the whole line, which the table reports.
    warnings.simplefilter("ignore", PlausiblyWarning)
    print("| data | training rows |", " | ".join(METHODS), "|")
    print("|---" * (2 + len(METHODS)) + "|")
    worst = 0.0
    for key, (name, unit) in DATA.items():
        X, y = regression_table(arguments.folder, key)
        y = y / unit
        for n in TRAINING_ROWS:
            results = np.array([one_split(X, y, n, seed) for seed in range(arguments.splits)])
            cells = [cell(*method) for method in results.transpose(1, 2, 0)]
            print(f"| {name} | {n} |", " | ".join(cells), "|", flush=True)
            worst = max(worst, results[..., 0].std(axis=0, ddof=1).max() / arguments.splits**0.5)
    print(f"\nThe standard error of every coverage is at most {100 * worst:.2f} points.")


if __name__ == "__main__":
    main()
