"""Calibrated probabilities and the fitted ranking, against their usual rivals.

Usage: python -m experiments.probabilities DATA_FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import plausibly
from experiments import datasets, probability_outputs
from plausibly import credal, evaluate

SPLITS, MOST_TEST_ROWS = 10, 8000
COSTS = np.array([[0, 5], [1, 0]])


def split(rows, size, seed):
    """Return calibration rows and test rows. Small tables give half to each."""
    size = min(size, rows // 2)
    order = np.random.default_rng(seed).permutation(rows)
    return order[:size], order[size : size + MOST_TEST_ROWS]


def temperature_scaled(probs, labels, new):
    """Zeros are raised to half the least positive probability, as they are for our method."""
    floor = max(float(probs[probs > 0].min()) / 2, 5e-324)
    logs, new_logs = (np.log(np.maximum(rows, floor, dtype=float)) for rows in (probs, new))
    rows = np.arange(len(labels))
    power = minimize_scalar(
        lambda b: -log_softmax(b * logs, axis=1)[rows, labels].sum(), bounds=(0.001, 20)
    ).x
    return log_softmax(power * new_logs, axis=1)


def isotonic(probs, labels, new):
    """Each class against the rest, kept from 0 and 1 by half a row so that log loss is finite."""
    least = 0.5 / len(labels)
    fit = IsotonicRegression(y_min=least, y_max=1 - least, out_of_bounds="clip")
    columns = [
        fit.fit(probs[:, k].astype(float), labels == k).predict(new[:, k].astype(float))
        for k in range(probs.shape[1])
    ]
    return np.stack(columns, axis=1) / np.sum(columns, axis=0)[:, None]


def area_above(uncertainty, correct):
    return 1 - evaluate.rejection_curve(uncertainty, correct).area


def accepted(calibration, probs, labels, error):
    """Choose a threshold on half of the rows. Return the share of the rest that it accepts."""
    with warnings.catch_warnings(action="ignore"):  # It may accept nothing.
        rule = evaluate.calibrate_abstention(calibration, probs[::2], labels[::2], error=error)
    return rule.predict(probs[1::2]).accept.mean()


def one_split(probs, labels, size, seed):
    known, new = split(len(labels), size, seed)
    given, outputs, truth = (probs[known], labels[known]), probs[new], labels[new]
    calibration = plausibly.calibrate_probabilities(*given)
    estimate, right = calibration.predict(outputs), outputs.argmax(axis=1) == truth
    lower, upper = estimate.interval(0.1)
    with warnings.catch_warnings(action="ignore"):  # A weak model may never find some class.
        sets = plausibly.calibrate(*given)
    error = np.mean(probs.argmax(axis=1) != labels) / 2
    return {
        "area": area_above(estimate.uncertainty, estimate.label == truth),
        "largest": area_above(-outputs.max(axis=1), right),
        "loss": evaluate.log_loss(estimate, truth),
        "temperature": evaluate.log_loss(temperature_scaled(*given, outputs), truth, logits=True),
        "isotonic": evaluate.log_loss(isotonic(*given, outputs), truth),
        "accepted": accepted(calibration, outputs, truth, error),
        "by p-values": accepted(sets, outputs, truth, error),
        "held": held(lower, upper, estimate.label == truth),
    }


def held(lower, upper, correct):
    """Return the share of rows whose interval holds the accuracy of all test rows that share it."""
    codes = np.unique(lower + 1j * upper, return_inverse=True)[1]
    accuracy = (np.bincount(codes, correct) / np.bincount(codes))[codes]
    return np.mean((lower <= accuracy) & (accuracy <= upper))


def figures(probs, labels, size):
    runs = [one_split(probs, labels, size, seed) for seed in range(SPLITS)]
    mean = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
    rivals = mean["temperature"], mean["isotonic"]
    ratios = [mean["area"] / mean["largest"], *(mean["loss"] / r for r in (*rivals, min(rivals)))]
    return 100 * np.array(
        [*np.subtract(ratios, 1), mean["accepted"], mean["by p-values"], mean["held"]]
    )


def table(title, outputs):
    def line(name, values):
        changes, shares = (f"{v:+.1f}" for v in values[:4]), (f"{v:.0f}" for v in values[4:])
        print("|", " | ".join([name, *changes, *shares]), "|", flush=True)

    print(f"\n| {title} | area | temperature | isotonic | better | accepted | by p-values | held |")
    print("|---" * 8 + "|")
    large, small = [], []
    for name, probs, labels in outputs:
        large.append(figures(probs, labels, 2000))
        small.append(figures(probs, labels, 300))
        line(name, large[-1])
    for size, results in [("2,000", large), ("300", small)]:
        line(f"**mean, {size} rows**", np.mean(results, axis=0))
        line(f"**worst, {size} rows**", np.r_[np.max(results, 0)[:4], np.min(results, 0)[4:]])


def costs(folder):
    """A missed default costs 5, and a false alarm 1."""
    positive, labels = datasets.outputs(folder, "credit_default")
    print("\n| credit default | the model's own | calibrated | conformal, Gamma-minimax |")
    print("|---|---|---|---|")
    for name, probs in [("as given", positive), ("squared", positive**2)]:
        losses = []
        for seed in range(SPLITS):
            known, new = split(len(labels), 2000, seed)
            given = probs[known], labels[known]
            estimate = plausibly.calibrate_probabilities(*given).predict(probs[new])
            with warnings.catch_warnings(action="ignore"):  # This is the use that it warns of.
                conformal = plausibly.calibrate(*given).predict(probs[new]).credal_set
                actions = [(probs[new] > 1 / 6) * 1, estimate.decide(COSTS)]
                actions.append(credal.gamma_minimax(conformal, COSTS))
            losses.append([COSTS[action, labels[new]].mean() for action in actions])
        print(f"| {name} |", " | ".join(f"{loss:.4f}" for loss in np.mean(losses, axis=0)), "|")


def long_tail(folder):
    """Thin out Letter so that its rarest class has a fiftieth of the rows of its commonest."""
    X, y = datasets.table(folder, "letter")
    X, lines = (X - X.mean(axis=0)) / X.std(axis=0), {}
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        kept = rng.random(len(y)) < rng.permutation(np.geomspace(1, 0.02, 26))[y]
        train, known = np.array_split(rng.permutation(np.flatnonzero(kept)), 2)
        probs = LogisticRegression(max_iter=500).fit(X[train], y[train]).predict_proba(X)
        new, prior = np.flatnonzero(~kept), np.bincount(y[train])
        methods = {
            "LAC": {},
            "`by_class=True`": {"by_class": True},
            "`PriorAdjusted`": {"score": plausibly.scores.PriorAdjusted(prior)},
        }
        for name, options in methods.items():
            with warnings.catch_warnings(action="ignore"):  # Rare classes have too few rows.
                calibration = plausibly.calibrate(probs[known], y[known], **options)
                sets, sizes = (calibration.predict(probs[r]).region(0.1) for r in (new, known))
            rows, covered = (
                np.bincount(y[new]),
                np.bincount(y[new], sets[np.arange(len(new)), y[new]]),
            )
            distance = np.mean(abs(covered[rows > 0] / rows[rows > 0] - 0.9))
            lines.setdefault(name, []).append((sizes.sum(axis=1).mean(), 100 * distance))
    print("\n| long tail | set size | distance from 90%, in points |\n|---|---|---|")
    for name, runs in lines.items():
        print("| {} | {:.1f} | {:.1f} |".format(name, *np.mean(runs, axis=0)))


def main(folder):
    costs(folder)
    long_tail(folder)
    table("stored outputs", probability_outputs.stored(folder))
    table("trained here", probability_outputs.trained(folder, ["letter", "pendigits"]))
    others = ["optdigits", "price fifths", "top price fifth"]
    outputs = [*probability_outputs.trained(folder, others), *probability_outputs.simulated()]
    table("held back", outputs)
    table("Fashion-MNIST", probability_outputs.trained(folder, ["clothes", "shirts"]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
