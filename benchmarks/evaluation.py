"""Evaluation, abstention, figures and the report"""

import io
import warnings

import numpy as np
from mapie.metrics import classification, regression
from matplotlib.figure import Figure

import plausibly
from benchmarks.harness import clock, race
from plausibly import credal, evaluate, plot


def classified(rng, rows, classes):
    """Return confident outputs, and labels drawn from them."""
    logits = 4 * rng.standard_normal((rows, classes), dtype=np.float32)
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    probs = np.exp(logits - logits.max(axis=1, keepdims=True))
    return probs / probs.sum(axis=1, keepdims=True), labels


def same(ours, theirs):
    np.testing.assert_allclose(ours, np.ravel(theirs), rtol=1e-9)


def curves(rng):
    for rows in (1000, 1_000_000, 10_000_000):
        uncertainty = rng.random(rows)
        correct = rng.random(rows) > 0.3 * uncertainty

        def ours(uncertainty=uncertainty, correct=correct):
            return evaluate.rejection_curve(uncertainty, correct).area

        def plain(uncertainty=uncertainty, correct=correct, rows=rows):
            return np.mean(np.cumsum(correct[np.argsort(uncertainty)]) / np.arange(1, rows + 1))

        yield race(f"rejection curve, {rows:,} rows", ours, plain, name="NumPy", check=same)
        yield clock(
            f"abstention threshold, {rows:,} rows",
            lambda u=uncertainty, c=correct: evaluate.abstention_threshold(u, c, error=0.2),
        )
    tied = np.round(uncertainty, 3)
    yield clock("rejection curve, 10,000,000 distinct rows", ours, under=2)
    yield clock("rejection curve, 10,000,000 rows in 1,001 ties", lambda: ours(tied), under=2)


def class_metrics(rng, rows, classes):
    calibration = plausibly.calibrate(*classified(rng, 5000, classes))
    probs, labels = classified(rng, rows, classes)
    prediction = calibration.predict(probs)
    sets, size = prediction.region(0.1), f"{rows:,} x {classes:,}"

    def ours():
        summary = evaluate.set_coverage(sets, labels, 0.1, calibration_size=5000)
        return summary.coverage, summary.mean_size, summary.by_size.coverage.min()

    def mapie():
        with warnings.catch_warnings(action="ignore"):  # It averages sizes that do not occur.
            return (
                classification.classification_coverage_score(labels, sets[..., None]),
                classification.classification_mean_width_score(sets[..., None]),
                classification.classification_ssc_score(labels, sets[..., None]),
            )

    yield race(
        f"coverage, size and coverage by size, {size}", ours, mapie, name="MAPIE", check=same
    )
    yield clock(
        f"predict, then coverage at 50 levels, {size}",
        lambda: evaluate.coverage_curve(calibration.predict(probs), labels),
    )
    yield clock(
        f"predict, then the HTML report, {size}",
        lambda: plot.report(calibration.predict(probs), labels, 0.1),
    )


def real_metrics(rng, rows):
    center, targets = rng.normal(size=(2, rows))
    half = 1 + rng.random(rows)
    lower, upper = center - half, center + half
    intervals = np.stack([lower, upper], axis=1)[..., None]

    def ours():
        summary = evaluate.interval_coverage(lower, upper, targets, 0.1, calibration_size=5000)
        return summary.coverage, summary.mean_size, summary.interval_score

    def mapie():
        regression.regression_ssc(targets, intervals, num_bins=4)
        return (
            regression.regression_coverage_score(targets, intervals)[0],
            regression.regression_mean_width_score(intervals)[0],
            regression.regression_mwi_score(targets, intervals, 0.9),
        )

    work = f"coverage, width, interval score and coverage by width, {rows:,} rows"
    yield race(work, ours, mapie, name="MAPIE", check=same)


def figures(rng, rows):
    probs, labels = classified(rng, rows, 100)
    classes = plausibly.calibrate(*classified(rng, 5000, 100)).predict(probs)
    x, y = rng.normal(size=(2, rows))
    real = plausibly.calibrate_regression(*rng.normal(size=(2, 5000))).predict(x)
    summary = evaluate.coverage(classes, labels, 0.1)
    curve = evaluate.rejection_curve(classes.uncertainty, evaluate.is_correct(classes, labels))

    def draw():
        sheet = Figure(figsize=(15, 10))
        axes = sheet.subplots(3, 3).flat
        plot.profile(classes, ax=next(axes))
        plot.simplex(credal.Possibility([1, 0.5, 0.2]), ax=next(axes))
        plot.contour(real, ax=next(axes))
        plot.band(real, x, truth=y, ax=next(axes))
        plot.coverage_curve(classes, labels, ax=next(axes))
        plot.coverage_by(summary, ax=next(axes))
        plot.set_sizes(classes, ax=next(axes))
        plot.rejection_curves(curve, ax=next(axes))
        plot.learning_curves(np.arange(50), {"random": rng.random((10, 50))}, ax=next(axes))
        sheet.savefig(io.BytesIO(), format="png")

    yield clock(f"nine figures drawn to PNG, {rows:,} rows of 100 classes", draw)


def rows():
    rng = np.random.default_rng(31)
    yield from curves(rng)
    for shape in [(1000, 10), (100_000, 10), (1_000_000, 10), (25_000, 1000)]:
        yield from class_metrics(rng, *shape)
    for count in (1000, 100_000, 1_000_000):
        yield from real_metrics(rng, count)
    for seeds in (5, 10, 100):
        results = {f"measure {number}": rng.random(seeds) for number in range(10)}
        yield clock(f"compare 10 measures, {seeds} seeds", lambda r=results: evaluate.compare(r))
    for count in (1000, 10_000, 100_000):
        yield from figures(rng, count)
