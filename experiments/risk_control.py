"""What each promise of `plausibly.risk` costs on real outputs, beside MAPIE's defaults.

Usage: python -m experiments.risk_control DATA_FOLDER
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from mapie.risk_control import BinaryClassificationController, MultiLabelClassificationController

import plausibly
from plausibly import evaluate, risk

DELTA, SPLITS, PEER_SPLITS = 0.1, 200, 8
"""MAPIE's controller for several labels takes a second a split, so it sees only the first few."""

THRESHOLDS = {
    "IMDB": {"recall": 0.95, "false_positive_rate": 0.05, "precision": 0.95},
    "credit default": {"recall": 0.8, "false_positive_rate": 0.1, "precision": 0.6},
    "20 Newsgroups, class 0": {"recall": 0.8, "false_positive_rate": 0.01, "precision": 0.8},
    "CIFAR-10, cats": {"recall": 0.9, "false_positive_rate": 0.01, "precision": 0.9},
}


def binary_outputs(folder):
    for name, file, column in [
        ("IMDB", "imdb_cleanlab", 1),
        ("credit default", "credit_default", 1),
        ("20 Newsgroups, class 0", "20news_cleanlab", 0),
        ("CIFAR-10, cats", "cifar10_ensemble8", 3),
    ]:
        data = np.load(folder / f"{file}.npz")
        probs = data["probs"][0] if data["probs"].ndim == 3 else data["probs"]
        yield name, probs if probs.ndim == 1 else probs[:, column], data["labels"] == column


def splits(rows, size, count=SPLITS):
    return [
        np.split(np.random.default_rng(seed).permutation(rows), [size]) for seed in range(count)
    ]


def mapie_flags(probs, labels, new_probs, promise, level):
    name = "fpr" if promise == "false_positive_rate" else promise
    fitted = BinaryClassificationController(lambda p: np.c_[1 - p, p], name, level, 1 - DELTA)
    if fitted.calibrate(probs, labels).best_predict_param is None:
        return np.full(len(new_probs), promise == "recall")
    return fitted.predict(new_probs) == 1


def thresholds(folder):
    print(
        "| outputs | promise | kept at | broken in | measured | plausibly | MAPIE |\n"
        + "|---" * 7
        + "|"
    )
    for name, probs, labels in binary_outputs(folder):
        for promise, level in THRESHOLDS[name].items():
            results = []
            for known, new in splits(len(labels), 2000):
                rule = plausibly.calibrate_threshold(
                    probs[known], labels[known], delta=DELTA, **{promise: level}
                )
                theirs = mapie_flags(probs[known], labels[known], probs[new], promise, level)
                # The calibration rows are drawn from the whole file, so that is what was promised.
                kept = getattr(evaluate.threshold_rates(rule, probs, labels), promise)
                counted = ~labels[new] if promise == "recall" else labels[new]
                results.append(
                    [kept, rule.predict(probs[new])[counted].mean(), theirs[counted].mean()]
                )
            kept, ours, theirs = np.transpose(results)
            broken = kept > level if promise == "false_positive_rate" else kept < level
            measured = "false positive rate" if promise == "recall" else "recall"
            print(
                f"| {name} | {promise.replace('_', ' ')} {level} | {np.nanmean(kept):.3f} | "
                f"{broken.mean():.1%} | {measured} | {ours.mean():.3f} | {theirs.mean():.3f} |"
            )


def sets(folder):
    data = np.load(folder / "goemotions_multilabel.npz")
    probs, labels = data["probs"], data["labels"].astype(bool)
    print(
        "\n| promise | recall | precision | labels kept | "
        f"in the first {PEER_SPLITS} splits | MAPIE there |\n" + "|---" * 6 + "|"
    )
    for loss, level, delta, peer in [
        ("recall", 0.9, None, {"method": "crc"}),
        ("recall", 0.9, DELTA, {"method": "rcps", "confidence_level": 1 - DELTA}),
        ("precision", 0.6, DELTA, {"method": "ltt", "confidence_level": 1 - DELTA}),
    ]:
        ours, theirs = [], []
        for known, new in splits(len(labels), 1000):
            prediction = plausibly.calibrate_risk(probs[known], labels[known], loss=loss).predict(
                probs[new]
            )
            rates = evaluate.set_risk(prediction, labels[new], 1 - level, delta=delta)
            ours.append([rates.recall, rates.precision, rates.kept])
            if len(theirs) < PEER_SPLITS:
                fitted = MultiLabelClassificationController(
                    lambda p: p, loss, target_level=level, **peer
                )
                kept = fitted.calibrate(probs[known], labels[known]).predict(probs[new])
                theirs.append(kept.sum() / len(new))
        cells = [*np.nanmean(ours, axis=0), np.mean(ours[:PEER_SPLITS], axis=0)[2], np.mean(theirs)]
        how = "on average" if delta is None else f"at delta {delta}"
        print(f"| {loss} {level} {how} |", " | ".join(f"{cell:.3f}" for cell in cells), "|")


def selection(folder):
    print("\n| outputs | false discovery rate | power |\n|---|---|---|")
    for name, probs, good in binary_outputs(folder):
        results = []
        for known, new in splits(len(good), 2000):
            found = risk.discoveries(risk.selection_p_values(probs[known], good[known], probs[new]))
            results.append(
                [(found & ~good[new]).sum() / max(1, found.sum()), found[good[new]].mean()]
            )
        print(f"| {name} |", " | ".join(f"{mean:.3f}" for mean in np.mean(results, axis=0)), "|")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for table in (thresholds, sets, selection):
        table(Path(sys.argv[1]))
