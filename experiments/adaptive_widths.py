"""Interval scores and worst-bin coverage of adaptive widths, beside crepes and MAPIE.

``python -m experiments.adaptive_widths DATA_FOLDER [--tables NAME ...]``
"""

import argparse
import logging
import warnings
from collections import defaultdict
from pathlib import Path

import crepes
import numpy as np
from crepes.extras import DifficultyEstimator, MondrianCategorizer
from lightgbm import LGBMRegressor
from mapie.conformity_scores import ResidualNormalisedScore
from mapie.regression import ConformalizedQuantileRegressor, SplitConformalRegressor
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import plausibly
from experiments.regression_tables import NOT_TUNED_ON, TUNED_ON, read
from plausibly.evaluate import conditional_coverage, interval_score

ALPHA = 0.1
FOLDS = KFold(4, shuffle=True, random_state=1)
MODELS = {
    "ridge": Ridge(),
    "forest": RandomForestRegressor(30, max_features=0.5, random_state=0),
    "boosting": LGBMRegressor(verbose=-1, n_jobs=1),
}


def encoder():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )


def ours(model, X, y, new):
    """Yield intervals from the table as it is. The split is the one that the peers get."""
    automatic = {"scale_estimator": "auto"}
    settings = {"constant": {}, "auto": automatic, "recentred": automatic | {"recenter": True}}
    for name, options in settings.items():
        wrapped = plausibly.ConformalRegressor(make_pipeline(encoder(), model), **options)
        region = wrapped.fit(X, y).predict_credal(new).region(ALPHA)
        yield name, (region.lower, region.upper)


def from_crepes(model, errors, training, held_out, new):
    (X, y), (calibration, targets) = training, held_out
    difficulties = {
        "distances": DifficultyEstimator().fit(X, scaler=True),
        "spread of targets": DifficultyEstimator().fit(X, y=y, scaler=True),
        "residuals": DifficultyEstimator().fit(X, residuals=errors, scaler=True),
        "residuals, 10 neighbours": DifficultyEstimator().fit(X, residuals=errors, k=10),
    }
    settings = {name: {"de": one} for name, one in difficulties.items()}
    bins = min(10, len(targets) // 40)
    by_prediction = MondrianCategorizer().fit(calibration, f=model.predict, no_bins=bins)
    by_difficulty = MondrianCategorizer().fit(
        calibration, de=difficulties["residuals"], no_bins=bins
    )
    settings |= {"bins of predictions": {"mc": by_prediction}}
    settings |= {"bins of residuals": {"mc": by_difficulty}}
    settings |= {"predictive system, residuals": settings["residuals"] | {"cps": True}}
    settings |= {
        "predictive system, residuals, bins": settings["residuals"]
        | {"cps": True, "mc": by_prediction}
    }
    for name, options in settings.items():
        wrapped = crepes.WrapRegressor(model).calibrate(calibration, targets, **options)
        yield f"crepes, {name}", wrapped.predict_int(new, confidence=1 - ALPHA).T


def from_mapie(model, errors, training, held_out, new):
    forest = ExtraTreesRegressor(50, min_samples_leaf=5, random_state=0)
    scores = {
        "normalised, by default": ResidualNormalisedScore(random_state=0),
        "normalised, forest of out-of-fold errors": ResidualNormalisedScore(
            forest.fit(training[0], abs(errors)), prefit=True
        ),
    }
    for name, score in scores.items():
        wrapped = SplitConformalRegressor(model, 1 - ALPHA, score).conformalize(*held_out)
        yield f"MAPIE, {name}", wrapped.predict_interval(new)[1][..., 0].T


def quantile_regression(training, held_out, new):
    boosting = LGBMRegressor(objective="quantile", alpha=0.5, verbose=-1, n_jobs=1)
    wrapped = ConformalizedQuantileRegressor(boosting, 1 - ALPHA).fit(*training)
    ends = wrapped.conformalize(*held_out).predict_interval(new, symmetric_correction=True)[1]
    return np.sort(ends[..., 0].T, axis=0)


def intervals(X, y):
    """Return each row's interval by model and method, and its prediction, from the other folds."""
    ends, points = defaultdict(lambda: np.zeros((2, len(y)))), defaultdict(lambda: np.zeros(len(y)))
    for known, test in FOLDS.split(X):
        train, held = (
            known[x] for x in next(ShuffleSplit(1, test_size=0.25, random_state=0).split(known))
        )
        table = encoder().fit(X.iloc[train]).transform(X)
        parts = (table[train], y[train]), (table[held], y[held]), table[test]
        quantiles = quantile_regression(*parts)
        for name, model in MODELS.items():
            fitted = clone(model).fit(*parts[0])
            errors = y[train] - cross_val_predict(model, *parts[0], cv=5)
            points[name][test] = fitted.predict(table[test])
            for method, found in [
                *ours(model, X.iloc[known], y[known], X.iloc[test]),
                *from_crepes(fitted, errors, *parts),
                *from_mapie(fitted, errors, *parts),
                ("MAPIE, quantile regression with boosting", quantiles),
            ]:
                ends[name, method][:, test] = found
    return ends, points


def worst_bin(covered, X, points):
    """Return the worst bin's coverage, by way of regions that cover just these rows."""
    prediction = plausibly.calibrate_regression(np.zeros(99), np.zeros(99)).predict(points)
    truth = np.where(covered, points, points + 1)
    return conditional_coverage(prediction, truth, ALPHA, features=X).worst


def measure(folder, table):
    """Yield a method, a model, and the ratio of interval scores, the coverage and its worst bin."""
    X, y = read(folder, table)
    (ends, points), rng = intervals(X, y), np.random.default_rng(0)
    for (model, method), (lower, upper) in ends.items():
        constant = interval_score(*ends[model, "constant"], y, ALPHA).mean()
        covered = (lower <= y) & (y <= upper)
        ratio = interval_score(lower, upper, y, ALPHA).mean() / constant
        yield method, model, (ratio, covered.mean(), worst_bin(covered, X, points[model]))
    for model in MODELS:
        draws = [worst_bin(rng.random(len(y)) > ALPHA, X, points[model]) for _ in range(10)]
        yield "perfect, by simulation", model, (np.nan, 1 - ALPHA, np.mean(draws))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=[*TUNED_ON, *NOT_TUNED_ON])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for title, tables in {"Tuned on": TUNED_ON, "Not tuned on": NOT_TUNED_ON}.items():
        results = defaultdict(dict)
        for table in (name for name in tables if name in arguments.tables):
            for method, model, figures in measure(arguments.folder, table):
                results[method][table, model] = figures
        print(f"\n{title}\n\n| method | interval score | its worst case | coverage | worst bin |")
        print("|---" * 5 + "|")
        for method, pairs in results.items():
            ratios, coverage, worst = np.array(list(pairs.values())).T
            cells = np.exp(np.log(ratios).mean()), ratios.max(), coverage.mean(), worst.mean()
            print(f"| {method} |", " | ".join(f"{cell:.3f}" for cell in cells), "|", flush=True)
        for method in ("auto", "recentred"):
            cases = (
                f"{' '.join(pair)} {x[0]:.2f} ({x[2]:.2f})" for pair, x in results[method].items()
            )
            print(f"\n{method}:", ", ".join(cases), flush=True)


if __name__ == "__main__":
    main()
