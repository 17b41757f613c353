"""Coverage and Winkler scores of the online tracker, against a rolling window and two peers.

``python -m experiments.streams DATA_FOLDER [--no-mapie]``. It needs the ``forecasting`` group.
"""

import argparse
import importlib
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from plausibly import online

PERIODS = {
    "bike_hourly": 24,
    "m4_hourly": 24,
    "oil_daily": None,
    "temperature_daily": None,
    "unemployment_monthly": 12,
}
WINDOWS = {0.1: 100, 0.01: 500}
FIRST_ROW = 40


def tuning_files(folder):
    """Yield a name, a horizon, a period, and the predictions and targets of each series."""
    for name, period in PERIODS.items():
        table = pl.read_csv(folder / "streams" / f"{name}.csv.gz", infer_schema_length=None)
        for (horizon,), rows in table.group_by("horizon", maintain_order=True):
            parts = rows.partition_by("series")
            series = [part["prediction", "target"].cast(float).to_numpy().T for part in parts]
            yield name, horizon, period, series


def held_out():
    """Yield the same for other series, with naive forecasts. The real ones shaped no choice."""

    def load(package, name):
        module = importlib.import_module(f"{package}.{name}")
        return module.load_pandas().data if "statsmodels" in package else module.load()

    stats, rng, rows = "statsmodels.datasets", np.random.default_rng(0), np.arange(6000)
    sources = {
        "stock indices": ([load("arch.data", x)["Close"] for x in ("sp500", "nasdaq")], None, 5),
        "VIX": ([load("arch.data", "vix")["vix"]], None, 5),
        "CO2, weekly": ([load(stats, "co2")["co2"]], 52, 4),
        "El Niño, monthly": ([load(stats, "elnino").to_numpy()[:, 1:].ravel()], 12, 3),
        "core CPI": ([load("arch.data", "core_cpi").iloc[:, 0]], 12, 6),
        "made up: counts": ([rng.poisson(3 + 2.5 * np.sin(rows * 2 * np.pi / 7))], 7, 7),
        "made up: jumps in spread": (
            [np.cumsum(rng.normal(size=6000) * np.array([1, 30, 0.3, 3])[rows // 1500])],
            None,
            5,
        ),
        "made up: rare demand": ([rng.poisson(0.1, 6000)], None, 7),
    }
    for name, (values, period, longest) in sources.items():
        for horizon in (1, longest):
            series = [np.array(y, float) for y in values]
            last = [pl.Series(y, nan_to_null=True).forward_fill().to_numpy() for y in series]
            pairs = [(p[:-horizon], y[horizon:]) for p, y in zip(last, series, strict=True)]
            yield name, horizon, period, pairs


def recent_errors(predictions, targets, horizon, count):
    """Return the last known errors at each row, with NaN where there are fewer."""
    errors = abs(targets - predictions)
    known = np.append(np.zeros(horizon, int), np.cumsum(~np.isnan(errors))[:-horizon])
    padded = np.append(np.full(count, np.nan), errors[~np.isnan(errors)])
    return sliding_window_view(padded, count)[known]


def tracker(predictions, targets, horizon, period, alpha):
    region = online.replay(predictions, targets, horizon=horizon, period=period).region(alpha)
    return region.lower, region.upper


def rolling_window(predictions, targets, horizon, period, alpha):
    errors = np.sort(recent_errors(predictions, targets, horizon, WINDOWS[alpha]))
    sizes = (~np.isnan(errors)).sum(axis=1)
    misses = np.floor(alpha * (sizes + 1) + 1e-9).astype(int)
    radii = np.where(misses > 0, errors[np.arange(len(errors)), sizes - misses.clip(1)], np.inf)
    return predictions - radii, predictions + radii


def statsforecast(windows):
    """Its own rule, on the errors of this many earlier windows. Its default is two."""
    from statsforecast.models import _add_conformal_distribution_intervals as add_intervals

    def method(predictions, targets, horizon, period, alpha):
        errors, level = recent_errors(predictions, targets, horizon, windows), 100 - 100 * alpha
        ends = add_intervals({"mean": predictions}, errors.T, [level])
        return ends[f"lo-{level}"], ends[f"hi-{level}"]

    return method


def mapie_aci(predictions, targets, horizon, period, alpha):
    """With a rolling set of calibration scores, and the step size of its tutorial."""
    from mapie.regression import TimeSeriesRegressor
    from sklearn.linear_model import LinearRegression

    X, start, ends = predictions[:, None], peer_start(targets), np.full((2, len(targets)), np.nan)
    known = np.flatnonzero(~np.isnan(targets[: start - horizon]))
    model = TimeSeriesRegressor(LinearRegression().fit([[0], [1]], [0, 1]), "aci", "prefit")
    model.fit(X[known], targets[known])
    options = {"confidence_level": 1 - alpha}
    for row in range(start, len(targets)):
        past = slice(row - horizon, row - horizon + 1)
        if not np.isnan(targets[past]).any():
            model.adapt_conformal_inference(X[past], targets[past], gamma=0.01, **options)
            model.update(X[past], targets[past])
        ends[:, row] = model.predict(X[[row]], allow_infinite_bounds=True, **options)[1].ravel()
    return ends


def peer_start(targets):
    return min(200, len(targets) // 2)


def judge(method, series, horizon, period, alpha, start=lambda targets: FIRST_ROW):
    """Return each series' Winkler score, coverage, share of infinite intervals, and length.

    An infinite end counts as the largest error known by then, for every method alike.
    """
    figures = []
    for predictions, targets in series:
        lower, upper = method(predictions, targets, horizon, period, alpha)
        rows = ~np.isnan(targets) & (np.arange(len(targets)) >= start(targets))
        covered, infinite = (lower <= targets) & (targets <= upper), np.isinf(upper - lower)
        largest = np.fmax.accumulate(recent_errors(predictions, targets, horizon, 1)[:, 0])
        lower = np.where(np.isinf(lower), predictions - largest, lower)
        upper = np.where(np.isinf(upper), predictions + largest, upper)
        outside = np.maximum(lower - targets, 0) + np.maximum(targets - upper, 0)
        winkler = upper - lower + 2 / alpha * outside
        figures.append([x[rows].mean() for x in (winkler, covered, infinite)] + [len(targets)])
    return np.array(figures).T


def ratio(ours, theirs):
    return np.exp(np.log(ours[0] / theirs[0]).mean())


def table(cases, peers):
    heads = [f"{x} at {alpha}" for alpha in WINDOWS for x in ("coverage", "Winkler")]
    heads += list(peers)
    print("\n| series | horizon |", " | ".join(heads), "|\n" + "|---" * (len(heads) + 2) + "|")
    ratios, gaps, infinite = [], [], []
    for name, horizon, period, series in cases:
        cells, setting = [], (series, horizon, period)
        for alpha in WINDOWS:
            ours = judge(tracker, *setting, alpha)
            ratios.append(ratio(ours, judge(rolling_window, *setting, alpha)))
            gaps += list(abs(ours[1] - 1 + alpha)[ours[3] >= 1000])
            infinite.append(ours[2].mean())
            cells += [f"{ours[1].mean():.3f}", f"{ratios[-1]:.2f}"]
        ours = judge(tracker, *setting, 0.1, peer_start)
        for method in peers.values():
            theirs = judge(method, *setting, 0.1, peer_start)
            cells.append(f"{ratio(ours, theirs):.2f} ({theirs[1].mean():.2f})")
        print(f"| {name} | {horizon} |", " | ".join(cells), "|", flush=True)
    means = np.exp(np.log(ratios).reshape(-1, 2).mean(axis=0)).round(3)
    print(f"\nGeometric means {means}; worst {max(ratios):.3f}")
    print(f"Largest gap in coverage on 1,000 rows or more: {max(gaps):.4f}")
    print("Median share of infinite intervals:", np.median(np.reshape(infinite, (-1, 2)), axis=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-mapie", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    peers = {} if options.no_mapie else {"MAPIE's ACI": mapie_aci}
    peers |= {"statsforecast": statsforecast(2), "with 50 windows": statsforecast(50)}
    table(tuning_files(options.folder), peers)
    table(held_out(), peers)
    rain = pl.read_csv(options.folder / "streams" / "rain_classes.csv.gz")
    sets = online.Classification([0, 1]).replay(rain["p0", "p1"].to_numpy(), rain["label"])
    for alpha in WINDOWS:
        covered, size = sets.covers(rain["label"], alpha).mean(), sets.size(alpha).mean()
        print(f"Rain at {alpha}: coverage {covered:.3f}, {size:.2f} classes")


if __name__ == "__main__":
    main()
