"""How well the imprecision of an ensemble's convex hull ranks the errors of its mean.

``python -m experiments.ensembles DATA_FOLDER``
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from experiments import datasets
from experiments.measures import areas, command_line, print_comparisons, split
from plausibly import credal

FORESTS, TREES = 10, 30
MOST_HARTLEY_CLASSES = 20


def doubts(members):
    """Return every measure of probabilities in the shape (model, row, class)."""
    hull = credal.Hull(members.astype(float), member_axis=0)
    entropy = credal.decompose(hull)
    can_enumerate = members.shape[-1] <= MOST_HARTLEY_CLASSES
    return {
        "exact MMI": credal.mmi(hull),
        "its linear bound": credal.mmi_bound(hull),
        **({"Hartley": credal.hartley(hull)} if can_enumerate else {}),
        "entropy difference": entropy.epistemic,
        "mutual information": credal.mutual_information(hull),
        "upper entropy": entropy.total,
        "largest mean probability": -members.mean(axis=0, dtype=float).max(axis=1),
        "random order (accuracy)": np.zeros(members.shape[1]),
    }


def is_right(members, labels):
    return members.mean(axis=0).argmax(axis=1) == labels


def on_random_halves(members, labels, seeds):
    """Score a stored ensemble on another half of its rows for each seed."""
    measures, correct = doubts(members), is_right(members, labels)
    halves = [split(len(labels), seed, len(labels) // 2)[0] for seed in seeds]
    return [
        areas({name: doubt[half] for name, doubt in measures.items()}, correct[half])
        for half in halves
    ]


def forests(X, y, seed):
    """Train forests that differ in their seeds on half of the rows, and score on the others."""
    training, test = split(len(y), seed, len(y) // 2)
    models = [
        RandomForestClassifier(TREES, random_state=FORESTS * seed + k) for k in range(FORESTS)
    ]
    members = np.stack([m.fit(X[training], y[training]).predict_proba(X[test]) for m in models])
    return areas(doubts(members), is_right(members, y[test]))


def main():
    folder, seeds = command_line(__doc__)
    cifar100, labels = datasets.outputs(folder, "cifar100_netcal3")
    cifar10, digits = (
        datasets.outputs(folder, "cifar10_ensemble8"),
        datasets.table(folder, "digits"),
    )
    results = {
        "CIFAR-10, 8 networks": on_random_halves(*cifar10, seeds),
        "CIFAR-100, 3 networks": on_random_halves(cifar100, labels, seeds),
        "CIFAR-100 without LeNet": on_random_halves(cifar100[1:], labels, seeds),
        f"digits, {FORESTS} forests": [forests(*digits, seed) for seed in seeds],
    }
    print_comparisons(results, "exact MMI")


if __name__ == "__main__":
    main()
