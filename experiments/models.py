"""The classifiers that the experiments train for themselves."""

import warnings

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from experiments import datasets


def fit_network(X, y, *, epochs, seed):
    """Train one hidden layer of 128 units for a fixed number of epochs."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return MLPClassifier((128,), max_iter=epochs, random_state=seed).fit(X, y)


def fashion_outputs(folder):
    """Return a network's probabilities for Fashion-MNIST's test images, and their labels."""
    network = fit_network(*datasets.fashion_mnist(folder, "train"), epochs=15, seed=0)
    X, y = datasets.fashion_mnist(folder, "t10k")
    return network.predict_proba(X), y
