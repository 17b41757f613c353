"""Split conformal prediction on the outputs of real models, checked against crepes.

Usage: python -m experiments.real_outputs DATA_FOLDER
"""

import sys
from pathlib import Path

import crepes
import numpy as np

import plausibly
from experiments import datasets

FILES = {
    "CIFAR-10": "cifar10_ensemble8",
    "CIFAR-100": "cifar100_wide_resnet",
    "20 Newsgroups": "20news_cleanlab",
    "IMDB": "imdb_cleanlab",
}
SCORES = ["lac", "aps", "raps", "saps", "margin"]
ALPHA, SIZE, SPLITS = 0.05, 2000, 10


def one_split(probs, labels, score, seed):
    known, new = np.split(np.random.default_rng(seed).permutation(len(labels)), [SIZE])
    calibration = plausibly.calibrate(probs[known], labels[known], score=score)
    prediction = calibration.predict(probs[new])
    if seed == 0:
        scores = calibration.predict(probs[known]).scores[np.arange(SIZE), labels[known]]
        theirs = (
            crepes.ConformalClassifier().fit(scores).predict_p(prediction.scores, smoothing=False)
        )
        np.testing.assert_array_equal(prediction.p_values, theirs)
    summary = plausibly.evaluate.coverage(prediction, labels[new], ALPHA)
    return summary.coverage, summary.mean_size


def main(folder):
    print("| outputs |", " | ".join(SCORES), "|\n" + "|---" * (1 + len(SCORES)) + "|")
    for name, file in FILES.items():
        probs, labels = datasets.outputs(folder, file)
        probs = probs[0] if probs.ndim == 3 else probs
        means = [
            np.mean([one_split(probs, labels, score, seed) for seed in range(SPLITS)], axis=0)
            for score in SCORES
        ]
        print(f"| {name} |", " | ".join("{:.3f}, {:.2f}".format(*mean) for mean in means), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
