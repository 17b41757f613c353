"""How well each measure tells rows of classes left out of training from the others.

``python -m experiments.foreign_inputs DATA_FOLDER``
"""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score

import plausibly
from experiments import datasets
from experiments.measures import (
    IMPRECISION,
    SET_SIZES,
    command_line,
    largest_probability,
    margin,
    print_comparisons,
    split,
)
from experiments.models import fit_network

FOREIGN_SHARE = 0.3
ALARM_LEVEL = 0.05
MEASURES = {
    "`1 - credibility`": lambda prediction: 1 - prediction.credibility,
    **IMPRECISION,
    **SET_SIZES,
    "lowest score": largest_probability,
    "margin": margin,
}


def data_sets(folder):
    """Yield each name, its features and its labels."""
    for name in ("optdigits", "pendigits", "letter"):
        yield name, *datasets.table(folder, name)
    yield "Fashion-MNIST", *datasets.fashion_mnist(folder, "t10k")


def softmax(X, y, seed):
    """Return a function from rows to outputs, and the score that reads those."""
    return fit_network(X, y, epochs=50, seed=seed).predict_proba, "lac"


def distance(X, y, seed):
    """Return the same for the distance to the nearest training row of each class."""
    members = [X[y == label] for label in np.unique(y)]

    def distances(rows):
        return np.column_stack([pairwise_distances_argmin_min(rows, own)[1] for own in members])

    return distances, "precomputed"


def one_seed(X, y, method, seed):
    """Return each measure's area under the ROC curve, and the rates of low credibility."""
    count = y.max() + 1
    foreign = np.isin(y, split(count, seed, round(FOREIGN_SHARE * count))[0])
    known = np.flatnonzero(~foreign)
    parts = split(len(known), seed, len(known) // 2, len(known) // 4)
    training, calibrating, test = (known[part] for part in parts)
    X = (X - X[training].mean(axis=0)) / X[training].std()
    outputs, score = method(X[training], y[training], seed)
    calibration = plausibly.calibrate(
        outputs(X[calibrating]), y[calibrating], classes=np.unique(y[training]), score=score
    )
    rows = np.append(test, np.flatnonzero(foreign))
    prediction, foreign = calibration.predict(outputs(X[rows])), foreign[rows]
    alarm = prediction.credibility <= ALARM_LEVEL
    rates = {
        "accuracy on known rows": np.mean((prediction.label == y[rows])[~foreign]),
        "known rows flagged": alarm[~foreign].mean(),
        "foreign rows flagged": alarm[foreign].mean(),
    }
    return {name: roc_auc_score(foreign, f(prediction)) for name, f in MEASURES.items()}, rates


def main():
    folder, seeds = command_line(__doc__)
    for method in (softmax, distance):
        areas, rates = {}, {}
        for name, X, y in data_sets(folder):
            runs = [one_seed(X, y, method, seed) for seed in seeds]
            areas[name], rates[name] = zip(*runs, strict=True)
        print(f"## The {method.__name__} score\n")
        print_comparisons(areas, "`1 - credibility`", digits=1)
        print_comparisons(rates, digits=1)


if __name__ == "__main__":
    main()
