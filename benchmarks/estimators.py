"""scikit-learn estimators"""

import numpy as np
from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut

import plausibly
from benchmarks.harness import clock, memory, peak_megabytes, race

ALPHA = 0.1
SLICE = 500
"""MAPIE holds a table of all training rows by all new ones, so it gets no more new rows."""


def sample(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 10))
    return (
        X,
        X.sum(axis=1) + rng.standard_t(4, rows),
        np.argmax(X[:, :5] + rng.gumbel(size=(rows, 5)), 1),
    )


def ends(model, X):
    region = model.predict_credal(X).region(ALPHA)
    return np.stack([region.lower, region.upper], axis=1)


def same_start(ours, theirs):
    np.testing.assert_allclose(ours[: len(theirs)], theirs, rtol=1e-9, atol=1e-9)


def cv_plus(n, rows, cv, name, **target):
    """Both times include the linear models' own, which can only lower the ratio."""
    (X, y, _), (new, _, _) = sample(n, 0), sample(rows, 1)
    ours = plausibly.ConformalRegressor(Ridge(), cv=cv).fit(X, y)
    mapie = CrossConformalRegressor(Ridge(), confidence_level=1 - ALPHA, cv=cv)
    mapie.fit_conformalize(X, y)
    part = new[: SLICE if n <= 10_000 else SLICE // 5]
    work = f"{name}, {n:,} training and {rows:,} new rows"
    options = {"check": same_start, "peer_share": len(part) / rows}

    def plain():
        fold = np.empty(n, int)
        for number, (_, held_out) in enumerate(cv.split(X)):
            fold[held_out] = number
        old = [model.predict(X[fold == k]) for k, model in enumerate(ours.estimators_)]
        errors, rank = np.abs(y - np.concatenate(old)), int(ALPHA * (n + 1)) - 1

        def predict():
            table = np.stack([model.predict(part) for model in ours.estimators_], axis=1)[:, fold]
            lower, upper = (np.partition(side * table - errors, rank)[:, rank] for side in (1, -1))
            return np.stack([lower, -upper], axis=1)

        return predict

    def peer():
        return mapie.predict_interval(part)[1][..., 0]

    yield race(work, lambda: ends(ours, new), peer, name="MAPIE", **options, **target)
    yield race(work, lambda: ends(ours, new), plain(), name="NumPy", **options)


def split(rows):
    (X, y, labels), (new, _, _) = sample(4000, 2), sample(rows, 3)
    regressor, classifier = Ridge().fit(X[:2000], y[:2000]), LogisticRegression()
    classifier.fit(X[:2000], labels[:2000])
    ours = plausibly.ConformalRegressor(regressor).calibrate(X[2000:], y[2000:])
    mapie = SplitConformalRegressor(regressor, confidence_level=1 - ALPHA)
    mapie.conformalize(X[2000:], y[2000:])
    yield race(
        f"split intervals with the model, {rows:,} rows",
        lambda: ours.predict_credal(new).region(ALPHA),
        lambda: mapie.predict_interval(new)[1],
        name="MAPIE",
        check=lambda region, theirs: same_start(region.upper, theirs[:, 1, 0]),
    )
    sets = plausibly.ConformalClassifier(classifier).calibrate(X[2000:], labels[2000:])
    mapie_sets = SplitConformalClassifier(classifier, confidence_level=1 - ALPHA)
    mapie_sets.conformalize(X[2000:], labels[2000:])
    yield race(
        f"split sets with the model, {rows:,} rows",
        lambda: sets.predict_credal(new).region(ALPHA, allow_empty=True),
        lambda: mapie_sets.predict_set(new)[1][..., 0],
        name="MAPIE",
        check=nearly_same_sets,
    )


def nearly_same_sets(ours, theirs):
    # MAPIE's rank differs by one or two.
    assert np.mean(ours[: len(theirs)] != theirs) < 0.005


def cross_conformal(rows):
    (X, _, labels), (new, _, _) = sample(10_000, 4), sample(rows, 5)
    ours = plausibly.ConformalClassifier(LogisticRegression(), cv=KFold(5)).fit(X, labels)
    mapie = CrossConformalClassifier(LogisticRegression(), confidence_level=1 - ALPHA, cv=KFold(5))
    mapie.fit_conformalize(X, labels)
    yield race(
        f"cross-conformal sets, 10,000 training and {rows:,} new rows",
        lambda: ours.predict_credal(new).region(ALPHA, allow_empty=True),
        lambda: mapie.predict_set(new[:SLICE], agg_scores="crossval")[1][..., 0],
        name="MAPIE",
        check=nearly_same_sets,
        peer_share=min(1, SLICE / rows),
    )


def rows():
    yield from cv_plus(100, 10, KFold(5), "CV+ in 5 folds")
    yield from cv_plus(10_000, 1000, KFold(5), "CV+ in 5 folds", faster=10)
    yield from cv_plus(10_000, 1000, KFold(10), "CV+ in 10 folds", faster=10)
    yield from cv_plus(100_000, 10_000, KFold(10), "CV+ in 10 folds", faster=10)
    yield from cv_plus(500, 500, LeaveOneOut(), "jackknife+")
    for new in [10, 100_000, 1_000_000]:
        yield from split(new)
    for new in [10, 10_000, 100_000]:
        yield from cross_conformal(new)
    (X, y, _), (new, truth, _) = sample(10_000, 6), sample(1000, 7)
    model = plausibly.ConformalRegressor(Ridge(), cv=10)
    yield clock("fitting CV+ in 10 folds, 10,000 rows", lambda: model.fit(X, y))
    yield clock("CV+ p-values, 1,000 new rows", lambda: model.predict_credal(new).p_value(truth))
    yield clock(
        "CV+ bounds on the distribution function, 1,000 new rows",
        lambda: model.predict_credal(new).credal_set.cdf(truth),
    )
    yield clock("CV+ MMI, 100 new rows", lambda: model.predict_credal(new[:100]).mmi_pi)
    code = (
        "import numpy as np, plausibly; from sklearn.linear_model import Ridge\n"
        "X = np.random.default_rng(0).normal(size=(100_000, 10))\n"
        "model = plausibly.ConformalRegressor(Ridge(), cv=10).fit(X[:, 1:], X[:, 0])\n"
        "model.predict_credal(X[:, 1:]).region(0.1)"
    )
    yield memory("CV+, 100,000 training rows by 100,000 new", peak_megabytes(code), under=500)
