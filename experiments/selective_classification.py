"""How well each measure ranks a classifier's errors: the area under the accuracy-rejection curve.

``python -m experiments.selective_classification DATA_FOLDER``
"""

import plausibly
from experiments import datasets
from experiments.measures import MEASURES, areas, command_line, print_comparisons, split
from experiments.models import fashion_outputs

CALIBRATION_ROWS = 2000


def data_sets(folder):
    """Yield each name, its probabilities and its labels."""
    probs, labels = datasets.outputs(folder, "cifar10_ensemble8")
    yield "CIFAR-10", probs[0], labels
    yield "CIFAR-100, Wide ResNet", *datasets.outputs(folder, "cifar100_wide_resnet")
    probs, labels = datasets.outputs(folder, "cifar100_netcal3")
    yield "CIFAR-100, DenseNet", probs[2], labels
    yield "20 Newsgroups", *datasets.outputs(folder, "20news_cleanlab")
    yield "Fashion-MNIST", *fashion_outputs(folder)


def one_split(probs, labels, seed, measures):
    """Calibrate on random rows, and return each measure's area on the others."""
    known, new = split(len(labels), seed, min(CALIBRATION_ROWS, len(labels) // 2))
    prediction = plausibly.calibrate(probs[known], labels[known]).predict(probs[new])
    correct = prediction.label == labels[new]
    doubts = {name: measure(prediction) for name, measure in measures.items()}
    return areas(doubts, correct) | {"random order (accuracy)": correct.mean()}


def main():
    folder, seeds = command_line(__doc__)
    results = {
        name: [one_split(probs, labels, seed, MEASURES) for seed in seeds]
        for name, probs, labels in data_sets(folder)
    }
    print_comparisons(results, "`uncertainty`")


if __name__ == "__main__":
    main()
