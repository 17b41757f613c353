"""Draw the manual's images: ``python examples/figures.py [FOLDER]``, by default docs/images.

The digits are scikit-learn's copy of the UCI handwritten digits (E. Alpaydin and C. Kaynak).
redaction.png comes from redact_names.py.
"""

import re
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import plausibly
from plausibly import credal, evaluate, plot

ALPHA = 0.1
DOCS = Path(__file__).parents[1] / "docs"


def digits():
    """Return unseen images, their prediction and their labels, from a model of 100 examples."""
    images, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(labels))
    train, held_out, test = np.split(order, [100, 800])
    model = LogisticRegression(max_iter=1000).fit(images[train] / 16, labels[train])
    probs = model.predict_proba(images / 16)
    calibration = plausibly.calibrate(probs[held_out], labels[held_out])
    return images[test].reshape(-1, 8, 8), calibration.predict(probs[test]), labels[test]


def overview(images, prediction, labels):
    """Draw the least and the most uncertain of the rows whose set holds one class."""
    single = np.flatnonzero(prediction.region(ALPHA).sum(axis=1) == 1)
    ranked = single[np.argsort(prediction.uncertainty[single], kind="stable")]
    sheet = Figure(figsize=(9, 2.9), layout="constrained")
    for panel, row in zip(sheet.subfigures(1, 2, wspace=0.04), ranked[[0, -1]], strict=True):
        picture, bars = panel.subplots(1, 2, width_ratios=[1, 4])
        picture.imshow(images[row], cmap="gray_r")
        picture.set_axis_off()
        plot.profile(prediction, row, ALPHA, truth=labels[row], most=5, ax=bars)
        bars.set_xlabel("p-value")
        (member,) = prediction.sets(ALPHA)[row]
        uncertainty = prediction.uncertainty[row]
        panel.suptitle(f"{1 - ALPHA:.0%} set {{{member}}}, uncertainty {uncertainty:.3f}")
    return sheet


def diagnostics(prediction, labels):
    sheet = Figure(figsize=(10, 6.4), layout="constrained")
    axes = sheet.subplots(2, 2).flat
    plot.coverage_curve(prediction, labels, ax=next(axes))
    plot.coverage_by(evaluate.coverage(prediction, labels, 0.05), "class", ax=next(axes))
    plot.set_sizes(prediction, 0.02, ax=next(axes))
    measures = {
        "uncertainty": prediction.uncertainty,
        "mmi_tv": prediction.mmi_tv,
        "set size": prediction.region(ALPHA).sum(axis=1),
    }
    correct = evaluate.is_correct(prediction, labels)
    curves = {name: evaluate.rejection_curve(values, correct) for name, values in measures.items()}
    plot.rejection_curves(curves, ax=next(axes))
    return sheet


def regression():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 6, 800)
    center, scale = np.sin(x), 0.1 + x / 10
    y = rng.normal(center, scale)
    calibration = plausibly.calibrate_regression(center[:500], y[:500], scale=scale[:500])
    prediction = calibration.predict(center[500:], scale=scale[500:])
    sheet = Figure(figsize=(10, 3.3), layout="constrained")
    left, right = sheet.subplots(1, 2, width_ratios=[2, 3])
    plot.contour(prediction, 0, ALPHA, truth=y[500], ax=left)
    plot.band(prediction, x[500:], [ALPHA, 0.5], truth=y[500:], ax=right)
    return sheet


def simplex():
    names = ["cat", "dog", "fox"]
    sets = {
        "possibility": credal.Possibility([1, 0.4, 0.2], outcomes=names),
        "hull": credal.Hull([[0.1, 0.2, 0.7], [0.3, 0.1, 0.6], [0.2, 0.4, 0.4]], outcomes=names),
        "contamination": credal.Contamination([0.15, 0.75, 0.1], 0.2, outcomes=names),
    }
    sheet = Figure(figsize=(4.4, 3.4), layout="constrained")
    plot.simplex(list(sets.values()), labels=list(sets), ax=sheet.add_subplot())
    return sheet


def worked_job(name):
    """Run the code of a worked job's page, and return the figure that it draws."""
    page, variables = (DOCS / "jobs" / f"{name}.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        exec(code, variables)
    return variables["figure"]


def main(folder):
    images, prediction, labels = digits()
    sheets = {
        "overview": overview(images, prediction, labels),
        "diagnostics": diagnostics(prediction, labels),
        "regression": regression(),
        "simplex": simplex(),
        "review-queue": worked_job("review-queue"),
        "forecast": worked_job("forecast"),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, sheet in sheets.items():
        path = folder / f"{name}.png"
        sheet.savefig(path, dpi=150 if name == "overview" else 100)
        # A palette makes the file a third of the size.
        Image.open(path).convert("RGB").quantize(256).save(path, optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else DOCS / "images")
