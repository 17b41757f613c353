"""Whether another function of the p-values ranks errors better than the largest probability.

``python -m experiments.rankings DATA_FOLDER``
"""

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments import datasets
from experiments.measures import (
    MEASURES,
    SET_SIZES,
    command_line,
    compare,
    mark,
    print_table,
    split,
)
from experiments.models import fashion_outputs
from experiments.selective_classification import one_split

BASELINE = "largest probability"


def all_rivals(prediction):
    """Return ``(p_2^3 + ... + p_K^3)^(1/3) / p_1^2``, with the p-values sorted downwards."""
    ascending = np.sort(prediction.p_values, axis=1)
    return np.linalg.norm(ascending[:, :-1], 3, axis=1) / ascending[:, -1] ** 2


def chosen_on(folder):
    """Yield the outputs on which `all_rivals` was picked."""
    probs, labels = datasets.outputs(folder, "cifar10_ensemble8")
    for number, member in enumerate(probs):
        yield f"CIFAR-10, model {number}", member, labels
    yield "CIFAR-100, Wide ResNet", *datasets.outputs(folder, "cifar100_wide_resnet")
    probs, labels = datasets.outputs(folder, "cifar100_netcal3")
    for name, member in zip(["LeNet", "Wide ResNet 16-4", "DenseNet"], probs, strict=True):
        yield f"CIFAR-100, {name}", member, labels
    yield "20 Newsgroups", *datasets.outputs(folder, "20news_cleanlab")


def confirmed_on(folder):
    """Yield outputs on data sets that played no part in that choice."""
    yield "Fashion-MNIST", *fashion_outputs(folder)
    masses, labels = datasets.outputs(folder, "imagenet16h_vgg19_unnormalised")
    yield "ImageNet-16H", masses / masses.sum(axis=1, keepdims=True), labels
    yield "IMDb", *datasets.outputs(folder, "imdb_cleanlab")
    models = {
        "forest": RandomForestClassifier(random_state=0),
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    }
    for name, training_rows in [("optdigits", 500), ("pendigits", 500), ("letter", 5000)]:
        X, y = datasets.table(folder, name)
        training, rest = split(len(y), 0, training_rows)
        for kind, model in models.items():
            probs = model.fit(X[training], y[training]).predict_proba(X[rest])
            yield f"{name}, {kind}", probs, y[rest]


def line(name, probs, labels, seeds):
    measures = MEASURES | {"all rivals": all_rivals}
    comparison = compare([one_split(probs, labels, seed, measures) for seed in seeds], BASELINE)
    best_size = max(SET_SIZES, key=comparison.mean.get)
    gains = [
        f"{100 * comparison.difference[measure]:+.3f} ± "
        f"{100 * comparison.difference_error[measure]:.3f}{mark(comparison, measure)}"
        for measure in (best_size, "`uncertainty`", "all rivals")
    ]
    return [name, f"{100 * comparison.mean[BASELINE]:.2f}", *gains]


def main():
    folder, seeds = command_line(__doc__)
    for title, outputs in [("chosen on", chosen_on), ("checked on", confirmed_on)]:
        header = [title, BASELINE, "best set size", "`uncertainty`", "all rivals"]
        print_table(header, [line(*data, seeds) for data in outputs(folder)])


if __name__ == "__main__":
    main()
