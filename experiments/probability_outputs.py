"""The model outputs that `experiments.probabilities` is run on."""

import warnings

import numpy as np
import polars as pl
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from experiments import datasets

MODELS = {
    "logistic": lambda: LogisticRegression(max_iter=200),
    "naive Bayes": GaussianNB,
    "neighbours": lambda: KNeighborsClassifier(10),
    "forest": lambda: RandomForestClassifier(random_state=0),
    "boosting": lambda: HistGradientBoostingClassifier(max_iter=30, random_state=0),
    "network": lambda: MLPClassifier((64,), learning_rate_init=0.01, max_iter=60, random_state=0),
}


def _two_columns(positive):
    return np.stack([1 - positive, positive], axis=1)


def stored(folder):
    """Yield the name, probabilities and labels of every stored classifier's outputs."""
    for file, title in [("cifar10_ensemble8", "CIFAR-10"), ("cifar100_netcal3", "CIFAR-100")]:
        with np.load(folder / f"{file}.npz") as ensemble:
            for model, probs in zip(ensemble["models"], ensemble["probs"], strict=True):
                yield f"{title}, {model}", probs, ensemble["labels"]
    yield "CIFAR-100, Wide ResNet", *datasets.outputs(folder, "cifar100_wide_resnet")
    yield "20 Newsgroups", *datasets.outputs(folder, "20news_cleanlab")
    masses, labels = datasets.outputs(folder, "imagenet16h_vgg19_unnormalised")
    yield "ImageNet-16H", masses / masses.sum(axis=1, keepdims=True), labels
    yield "IMDB", *datasets.outputs(folder, "imdb_cleanlab")
    positive, labels = datasets.outputs(folder, "credit_default")
    yield "credit default", _two_columns(positive), labels
    rain = pl.read_csv(folder / "streams" / "rain_classes.csv.gz")
    yield "rain", rain["p0", "p1"].to_numpy(), rain["label"].to_numpy()


def trained(folder, names):
    """Yield the same for models trained here, on at most 10,000 rows that they did not see."""
    features, prices = datasets.regression_table(folder, "housing")
    fifths = np.searchsorted(np.quantile(prices, [0.2, 0.4, 0.6, 0.8]), prices)
    tables = {
        "letter": (*datasets.table(folder, "letter"), 3000),
        "pendigits": (*datasets.table(folder, "pendigits"), 500),
        "optdigits": (*datasets.table(folder, "optdigits"), 400),
        "price fifths": (features, fifths, 2000),
        "top price fifth": (features, (fifths == 4).astype(int), 2000),
    }
    if {"clothes", "shirts"} & set(names):
        pixels, kinds = datasets.fashion_mnist(folder, "t10k")
        components = PCA(40, random_state=0).fit_transform(pixels)
        tables["clothes"] = components, kinds, 2000
        tables["shirts"] = components, np.isin(kinds, [0, 6]).astype(int), 2000
    for table in names:
        X, y, size = tables[table]
        train, rest = np.split(
            np.random.default_rng(0).permutation(len(y))[: size + 10_000], [size]
        )
        X = StandardScaler().fit(X[train]).transform(X)
        for name, make in MODELS.items():
            with warnings.catch_warnings(action="ignore"):  # Some stop before they converge.
                model = make().fit(X[train], y[train])
            yield f"{table}, {name}", model.predict_proba(X[rest]), y[rest]


def simulated():
    """Yield true probabilities, on which any fit can only lose."""
    rng = np.random.default_rng(0)
    for classes, concentration in [(2, 0.3), (10, 0.1), (100, 0.005)]:
        probs = rng.dirichlet([concentration] * classes, 10_000)
        yield f"true chances of {classes} classes", probs, rng.multinomial(1, probs).argmax(axis=1)
