"""Split conformal regression"""

import numpy as np
from crepes import ConformalRegressor as Crepes
from mapie.regression import SplitConformalRegressor
from sklearn.base import BaseEstimator, RegressorMixin

import plausibly
from benchmarks.harness import clock, memory, peak_megabytes, race

ALPHA = 0.1


class Given(RegressorMixin, BaseEstimator):
    """A fitted model that costs nothing: its one feature is its prediction."""

    fitted_ = True
    n_features_in_ = 1

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, 0]


def sample(rows, seed, targets=()):
    rng = np.random.default_rng(seed)
    center, scale = rng.normal(size=(rows, *targets)), rng.lognormal(0, 0.5, (rows, *targets))
    return center, center + scale * rng.standard_t(4, center.shape), scale


def ends(prediction):
    region = prediction.region(ALPHA)
    return region.lower, region.upper


def same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


def races(n, rows):
    """Calibrate, predict and take the intervals, from the arrays on."""
    (center, y, scale), (new, truth, new_scale) = sample(n, 0), sample(rows, 1)
    rank = int(np.ceil((n + 1) * (1 - ALPHA))) - 1
    size = f"{n:,} calibration and {rows:,} new rows"
    large = {"faster": 1} if rows >= 1_000_000 else {}

    def ours():
        return ends(plausibly.calibrate_regression(center, y).predict(new))

    def plain():
        half = np.partition(np.abs(y - center), rank)[rank]
        return new - half, new + half

    def mapie():
        model = SplitConformalRegressor(Given(), confidence_level=1 - ALPHA, prefit=True)
        return model.conformalize(center[:, None], y).predict_interval(new[:, None])[1][..., 0].T

    def crepes():
        return Crepes().fit(y - center).predict_int(new, confidence=1 - ALPHA).T

    for name, peer in [("NumPy", plain), ("MAPIE", mapie), ("crepes", crepes)]:
        yield race(f"intervals, {size}", ours, peer, name=name, check=same, **large)

    groups, new_groups = np.arange(n) % 10, np.random.default_rng(2).integers(0, 10, rows)

    def ours_by_group():
        calibration = plausibly.calibrate_regression(center, y, scale=scale, groups=groups)
        return ends(calibration.predict(new, scale=new_scale, groups=new_groups))

    def crepes_by_group():
        model = Crepes().fit(y - center, sigmas=scale, bins=groups)
        return model.predict_int(new, sigmas=new_scale, bins=new_groups, confidence=1 - ALPHA).T

    work = f"scaled intervals in 10 groups, {size}"
    yield race(work, ours_by_group, crepes_by_group, name="crepes", check=same, **large)

    def plain_p_values():
        below = np.searchsorted(np.sort(np.abs(y - center)), np.abs(truth - new))
        return (n + 1 - below) / (n + 1)

    def our_p_values():
        return plausibly.calibrate_regression(center, y).predict(new).p_value(truth)

    yield race(f"p-values, {size}", our_p_values, plain_p_values, name="NumPy", check=same, **large)


def features(rows):
    """Time each option from a ready calibration of 10,000 rows."""
    (center, y, scale), (new, truth, new_scale) = sample(10_000, 3), sample(rows, 4)
    (centers, ys, _), (several, _, _) = sample(10_000, 5, (3,)), sample(rows, 6, (3,))
    band, new_band = (
        c[:, None] + s[:, None] * [-1, 1] for c, s in [(center, scale), (new, new_scale)]
    )
    plain = plausibly.calibrate_regression(center, y)
    signed = plausibly.calibrate_regression(center, y, score="signed")
    quantile = plausibly.calibrate_regression(band, y, score="quantile")
    weighted = plausibly.calibrate_regression(center, y, weights=scale)
    joint = plausibly.calibrate_regression(centers, ys)
    work = {
        "signed intervals": lambda: ends(signed.predict(new)),
        "quantile intervals": lambda: ends(quantile.predict(new_band)),
        "weighted intervals": lambda: ends(weighted.predict(new, weights=new_scale)),
        "boxes of 3 targets": lambda: ends(joint.predict(several)),
        "bounds on the distribution function": lambda: plain.predict(new).credal_set.cdf(truth),
        "MMI": lambda: quantile.predict(new_band).mmi_pi,
    }
    for name, call in work.items():
        yield clock(f"{name}, {rows:,} row{'s' * (rows > 1)}", call)


def rows():
    for n, new in [(1000, 100), (10_000, 1_000_000), (100_000, 10_000_000)]:
        yield from races(n, new)
    for new in [1, 100_000, 1_000_000]:
        yield from features(new)
    code = (
        "import numpy as np, plausibly; a = np.random.default_rng(0).uniform(1, 2, (3, 100_000))\n"
        "plausibly.calibrate_regression(a[0], a[1], weights=a[2]).predict(a[0], weights=a[2])"
        ".region(0.1)"
    )
    yield memory("weighted intervals, 100,000 rows by 100,000", peak_megabytes(code), under=100)
